//! A compacted topic as a map. Start with [`Table`], or with [the manual](crate::manual::tables).

// It is built on the public API: a consumer reads the records, and admin finds the ends of the log.
mod bad_record;
mod builder;
mod changes;
mod checks;
mod entries;
mod follower;
mod handle;
mod parsing;
mod shared;
mod status;

pub use bad_record::{BadRecord, Flaw};
pub use builder::TableBuilder;
pub use changes::{Change, Changes};
pub use handle::Table;
pub use status::Status;
