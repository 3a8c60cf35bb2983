//! The consumer, in layers. Each may use only those that are listed after it.
//!
//! - `api` is what the application calls.
//! - `tasks` do the I/O in the background.
//! - `shared` is the lock through which both reach the state.
//! - `core` is that state, and makes every decision.
//! - `config` holds the settings.

mod api;
mod config;
mod core;
mod shared;
mod tasks;

pub use self::api::{
    Commit, Consumer, ConsumerBuilder, ConsumerHandle, Deserializer, PartitionStream,
    PartitionStreams, PendingRecord, RecordStream, Revocation, Revocations, TypedRecord,
    TypedStream,
};
#[cfg(feature = "json")]
pub use self::api::{Json, JsonError};
pub use self::config::{GroupProtocol, Isolation, OffsetResetStrategy, Start, Watermarks};
pub(crate) use self::config::{MIN_SESSION_TIMEOUT, NumberedOffsets};
pub use self::core::{
    ConsumerMetrics, Event, FetchState, GroupMember, Health, OffsetReset, Problem, ProblemKind,
    Progress, ResetCause, SubscriptionState, SubscriptionType, TopicPartitionState, Unfinished,
};
