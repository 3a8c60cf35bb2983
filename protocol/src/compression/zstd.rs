use std::cell::RefCell;

use zrip::DecompressContext;
use zrip::frame::header::parse_frame_header;

use super::{DecompressError, malformed};

/// The decoder may reserve a whole block, and a little more, beyond what it has written.
const WORKING_ROOM: usize = 129 * 1024;

thread_local! {
    /// Setting up the decoder's tables costs as much as decoding a small batch.
    static CONTEXT: RefCell<DecompressContext> = RefCell::default();
}

/// The decoder doubles `out` as it goes, so it may do that only up to half the limit. The rare
/// larger batch starts again in a buffer that never has to grow.
pub fn decompress(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    let start = out.len();
    match decode(input, out, limit / 2) {
        Err(DecompressError::TooLarge) if stated_len(input) <= limit as u64 => {
            out.truncate(start);
            out.try_reserve_exact(limit.saturating_add(WORKING_ROOM))
                .map_err(|_| DecompressError::TooLarge)?;
            decode(input, out, limit)
        }
        outcome => outcome,
    }
}

/// The size of the first frame's content. Java's frames do not state it.
fn stated_len(input: &[u8]) -> u64 {
    parse_frame_header(input).ok().and_then(|header| header.frame_content_size).unwrap_or(0)
}

fn decode(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    match CONTEXT.with_borrow_mut(|context| context.decompress_into_with_limit(input, out, limit)) {
        Ok(_) => Ok(()),
        Err(zrip::DecompressError::OutputTooSmall) => Err(DecompressError::TooLarge),
        Err(error) => Err(malformed(error)),
    }
}
