use std::cell::RefCell;

use zrip::DecompressContext;

use super::{DecompressError, malformed};

thread_local! {
    /// Setting up the decoder's tables costs as much as decoding a small batch.
    static CONTEXT: RefCell<DecompressContext> = RefCell::default();
}

pub fn decompress(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
    match CONTEXT.with_borrow_mut(|context| context.decompress_into_with_limit(input, out, limit)) {
        Ok(_) => Ok(()),
        Err(zrip::DecompressError::OutputTooSmall) => Err(DecompressError::TooLarge),
        Err(error) => Err(malformed(error)),
    }
}
