//! What any reader of a log needs, however it decides what to read: records, their decoding, and
//! the memory budget.

mod batch;
mod block;
mod budget;
mod charged;
mod decode;
mod record;

pub use batch::{Batch, Records};
pub(crate) use block::PartitionBlock;
pub(crate) use budget::{Account, BlockCharges, Budget, Charge};
pub(crate) use charged::ChargedRecord;
pub(crate) use decode::{BlockSizes, DecodeJob, Decoded, Fetched, unreadable, unreadable_because};
pub use record::{Header, Headers, OwnedRecord, Record, TimestampType};
