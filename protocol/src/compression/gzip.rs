use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::{DecompressError, make_room, malformed};

/// Deflate cannot expand by more than this, whatever the trailer claims.
const MAX_RATIO: usize = 1032;

pub fn decompress(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    let max_len = out.len().saturating_add(limit);
    let claimed = input.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize);
    if claimed <= input.len().saturating_mul(MAX_RATIO) {
        make_room(out, claimed, max_len)?;
    }
    let mut decoder = MultiGzDecoder::new(input);
    loop {
        // Left to grow the buffer itself, `read_to_end` would double it past the limit.
        let room = out.capacity().min(max_len) - out.len();
        (&mut decoder).take(room as u64).read_to_end(out).map_err(malformed)?;
        let mut next = [0];
        if decoder.read(&mut next).map_err(malformed)? == 0 {
            return Ok(());
        }
        make_room(out, next.len(), max_len)?;
        out.extend(next);
    }
}
