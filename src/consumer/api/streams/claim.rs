//! The rule that a consumer has one stream, or one set of partition streams, at a time.

use std::sync::Arc;

use crate::Result;
use crate::consumer::shared::Shared;

/// The right to hand out a consumer's records. Dropping it lets the consumer make another stream.
pub struct Claim {
    pub shared: Arc<Shared>,
}

impl Claim {
    pub fn new(shared: &Arc<Shared>) -> Result<Self> {
        shared.lock().begin_streaming()?;
        Ok(Self { shared: shared.clone() })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shared.lock().end_streaming();
    }
}
