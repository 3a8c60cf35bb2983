use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::{DecompressError, malformed};

/// Deflate cannot expand by more than this, whatever the trailer claims.
const MAX_RATIO: usize = 1032;

pub fn decompress(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    let claimed = input.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize);
    if claimed <= input.len().saturating_mul(MAX_RATIO) {
        if claimed > limit {
            return Err(DecompressError::TooLarge);
        }
        out.reserve(claimed);
    }
    let mut decoder = MultiGzDecoder::new(input);
    (&mut decoder).take(limit as u64).read_to_end(out).map_err(malformed)?;
    match decoder.read(&mut [0]).map_err(malformed)? {
        0 => Ok(()),
        _ => Err(DecompressError::TooLarge),
    }
}
