//! Share groups (KIP-932), which make topics into a queue of jobs.
//!
//! Members share partitions. Each record goes to one of them under a lock, and is then accepted,
//! released or rejected by itself. Start with [`ShareConsumer`], or with
//! [the manual's page](crate::manual::share_groups).

// Each layer may use only those that follow it here: `api`, `tasks`, `shared`, `core`, `config`.
mod api;
mod config;
mod core;
mod shared;
mod tasks;

pub use self::api::{
    Confirmation, RecordLock, ShareBatch, ShareConsumer, ShareConsumerBuilder, ShareHandle,
    ShareRecord, ShareRecords, TypedShareConsumer, TypedShareRecord,
};
pub use self::config::AcquireMode;
pub use self::core::{ShareMetrics, Verdict};
