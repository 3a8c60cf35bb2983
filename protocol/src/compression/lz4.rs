//! The LZ4 frame format over `lz4_flex`'s block API, which is faster than its frame reader.
//!
//! The frame's own checksums are skipped: the batch's CRC covers the same bytes, and Kafka's
//! first message format wrote a wrong header checksum.

use std::cell::RefCell;

use super::{DecompressError, make_room, malformed};

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const VERSION_MASK: u8 = 0xc0;
const VERSION_1: u8 = 0x40;
const INDEPENDENT_BLOCKS: u8 = 0x20;
const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
const DICTIONARY: u8 = 0x01;
pub(super) const STORED_BLOCK: u32 = 1 << 31;
/// How far a linked block may reach back.
const WINDOW: usize = 64 * 1024;

thread_local! {
    /// Blocks do not state their size, and zeroing the most that one could need costs more than
    /// copying what it did need.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn decompress(
    mut input: &[u8],
    out: &mut Vec<u8>,
    limit: usize,
) -> Result<(), DecompressError> {
    let max_len = out.len().saturating_add(limit);
    SCRATCH.with_borrow_mut(|scratch| {
        loop {
            decompress_frame(&mut input, out, max_len, scratch)?;
            if input.is_empty() {
                return Ok(());
            }
        }
    })
}

fn decompress_frame(
    input: &mut &[u8],
    out: &mut Vec<u8>,
    max_len: usize,
    scratch: &mut Vec<u8>,
) -> Result<(), DecompressError> {
    let frame_start = out.len();
    let (flags, max_block_len) = read_header(input, max_len - frame_start)?;
    if scratch.len() < max_block_len {
        scratch.resize(max_block_len, 0);
    }
    loop {
        let header = u32::from_le_bytes(fixed(input)?);
        if header == 0 {
            break;
        }
        let mut block = input.split_off(..(header & !STORED_BLOCK) as usize).ok_or_else(cut_off)?;
        if header & STORED_BLOCK == 0 {
            let room = &mut scratch[..max_block_len];
            let len = if flags & INDEPENDENT_BLOCKS != 0 {
                lz4_flex::block::decompress_into(block, room)
            } else {
                let window = &out[frame_start.max(out.len().saturating_sub(WINDOW))..];
                lz4_flex::block::decompress_into_with_dict(block, room, window)
            };
            block = &scratch[..len.map_err(malformed)?];
        }
        make_room(out, block.len(), max_len)?;
        out.extend_from_slice(block);
        if flags & BLOCK_CHECKSUMS != 0 {
            fixed::<4>(input)?;
        }
    }
    if flags & CONTENT_CHECKSUM != 0 {
        fixed::<4>(input)?;
    }
    Ok(())
}

/// Gives the frame's flags and the most that one of its blocks decompresses to.
fn read_header(input: &mut &[u8], limit: usize) -> Result<(u8, usize), DecompressError> {
    if fixed(input)? != MAGIC {
        return Err(malformed("it is not an LZ4 frame"));
    }
    let [flags, descriptor] = fixed(input)?;
    let size_class = (descriptor >> 4) & 7;
    if flags & VERSION_MASK != VERSION_1 || flags & DICTIONARY != 0 || size_class < 4 {
        return Err(malformed("the frame header is not one that Kafka allows"));
    }
    if flags & CONTENT_SIZE != 0 && u64::from_le_bytes(fixed(input)?) > limit as u64 {
        return Err(DecompressError::TooLarge);
    }
    let [_header_checksum] = fixed(input)?;
    Ok((flags, 1 << (8 + 2 * size_class)))
}

fn fixed<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], DecompressError> {
    let (head, rest) = input.split_first_chunk().ok_or_else(cut_off)?;
    *input = rest;
    Ok(*head)
}

fn cut_off() -> DecompressError {
    malformed("the frame is cut off")
}
