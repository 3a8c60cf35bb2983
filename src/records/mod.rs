//! Records that own their bytes: one to send, and one that a test builds as if it had been read.

mod built;
mod to_send;

pub use built::OwnedRecordBuilder;
pub use to_send::OwnedProducerRecord;
