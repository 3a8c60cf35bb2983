//! Opens what producers compressed. `None` means malformed or too large.

use std::borrow::Cow;
use std::io::Read;

use bytes::Buf;

const LIMIT: usize = 128 << 20;

pub(crate) fn decompress(codec: i16, input: &[u8]) -> Option<Cow<'_, [u8]>> {
    let output = match codec {
        0 => return Some(input.into()),
        1 => gzip(input),
        2 => snappy(input),
        3 => lz4(input),
        4 => zrip::decompress_with_limit(input, LIMIT).ok(),
        _ => None,
    };
    output.filter(|output| output.len() <= LIMIT).map(Cow::Owned)
}

fn gzip(input: &[u8]) -> Option<Vec<u8>> {
    let mut output = Vec::new();
    flate2::read::MultiGzDecoder::new(input)
        .take(LIMIT as u64 + 1)
        .read_to_end(&mut output)
        .ok()?;
    Some(output)
}

/// Java frames its blocks as xerial does; librdkafka writes one bare block.
fn snappy(input: &[u8]) -> Option<Vec<u8>> {
    let block = |block: &[u8], room: usize| {
        let fits = snap::raw::decompress_len(block).ok()? <= room;
        fits.then(|| snap::raw::Decoder::new().decompress_vec(block).ok())?
    };
    let Some(mut input) = input.strip_prefix(b"\x82SNAPPY\0") else {
        return block(input, LIMIT);
    };
    let _versions = input.try_get_u64().ok()?;
    let mut output = Vec::new();
    while !input.is_empty() {
        let len = input.try_get_u32().ok()? as usize;
        output.extend(block(input.split_off(..len)?, LIMIT - output.len())?);
    }
    Some(output)
}

/// Walks the frame by hand, since format 0 has a wrong header checksum that libraries refuse.
fn lz4(input: &[u8]) -> Option<Vec<u8>> {
    const BLOCK_CHECKSUMS: u8 = 0x10;
    const CONTENT_SIZE: u8 = 0x08;
    const STORED: u32 = 1 << 31;

    let mut input = input.strip_prefix(b"\x04\x22\x4d\x18")?;
    let [flags, descriptor] = input.try_get_u16().ok()?.to_be_bytes();
    let size_and_checksum = if flags & CONTENT_SIZE == 0 { 1 } else { 9 };
    input.split_off(..size_and_checksum)?;
    let mut scratch = vec![0; 256 << (2 * ((descriptor >> 4) & 7))];
    let mut output = Vec::new();
    while output.len() <= LIMIT {
        let len = input.try_get_u32_le().ok()?;
        if len == 0 {
            return Some(output);
        }
        let mut block = input.split_off(..(len & !STORED) as usize)?;
        if len & STORED == 0 {
            let len = lz4_flex::block::decompress_into(block, &mut scratch).ok()?;
            block = &scratch[..len];
        }
        output.extend_from_slice(block);
        if flags & BLOCK_CHECKSUMS != 0 {
            input.split_off(..4)?;
        }
    }
    None
}
