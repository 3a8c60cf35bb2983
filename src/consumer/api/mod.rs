//! What the application calls. A method checks its arguments, takes the lock, and calls one
//! transition of the state.

mod assignment;
mod builder;
mod commit_handle;
mod commits;
mod consumer;
mod event_time;
mod group_settings;
mod handle;
mod jobs;
mod poll;
mod queries;
mod reader;
mod seek;
#[cfg(feature = "opentelemetry")]
mod spans;
mod store;
mod streams;
mod subscribe;
mod telemetry;

pub use builder::ConsumerBuilder;
pub use commit_handle::Commit;
pub use consumer::Consumer;
pub use handle::ConsumerHandle;
pub use streams::{
    Deserializer, PartitionStream, PartitionStreams, PendingRecord, RecordStream, Revocation,
    Revocations, TypedRecord, TypedStream,
};
#[cfg(feature = "json")]
pub use streams::{Json, JsonError};
