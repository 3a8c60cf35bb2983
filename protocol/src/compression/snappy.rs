//! Snappy comes as one raw block (librdkafka) or in snappy-java's framing (Java).

use super::{DecompressError, make_room, malformed};

const FRAMING_MAGIC: &[u8] = b"\x82SNAPPY\0";
/// Two version numbers, which some clients write little-endian, so they are not checked.
const FRAMING_VERSIONS_LEN: usize = 8;
/// A three-byte copy yields at most 64 bytes.
const MAX_RATIO: usize = 22;

pub fn decompress(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    let max_len = out.len().saturating_add(limit);
    let Some(framed) = input.strip_prefix(FRAMING_MAGIC) else {
        return decompress_block(input, out, max_len);
    };
    let cut_off = || malformed("the framing is cut off");
    let mut rest = framed.get(FRAMING_VERSIONS_LEN..).ok_or_else(cut_off)?;
    while !rest.is_empty() {
        let (len, after) = rest.split_first_chunk().ok_or_else(cut_off)?;
        rest = after;
        let block = rest.split_off(..u32::from_be_bytes(*len) as usize).ok_or_else(cut_off)?;
        decompress_block(block, out, max_len)?;
    }
    Ok(())
}

fn decompress_block(
    block: &[u8],
    out: &mut Vec<u8>,
    max_len: usize,
) -> Result<(), DecompressError> {
    let start = out.len();
    let len = snap::raw::decompress_len(block).map_err(malformed)?;
    if len > block.len().saturating_mul(MAX_RATIO) {
        return Err(malformed("a block claims more bytes than it can hold"));
    }
    make_room(out, len, max_len)?;
    out.resize(start + len, 0);
    snap::raw::Decoder::new().decompress(block, &mut out[start..]).map_err(malformed)?;
    Ok(())
}
