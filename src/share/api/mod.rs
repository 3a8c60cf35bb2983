//! What the application calls.

mod batch;
mod builder;
mod confirmation;
mod consumer;
mod handle;
mod holding;
mod reader;
mod record;
mod typed;
mod watching;

pub use batch::{ShareBatch, ShareRecords};
pub use builder::ShareConsumerBuilder;
pub use confirmation::Confirmation;
pub use consumer::ShareConsumer;
pub use handle::ShareHandle;
pub use holding::RecordLock;
pub use record::ShareRecord;
pub use typed::{TypedShareConsumer, TypedShareRecord};
