//! What the scenarios share.

pub mod go_between;
mod protocols;
pub mod raw;
mod reader;
mod run;
pub mod wire;
mod world;

use std::time::Duration;

pub use gracchus::{ErrorKind, Event, OffsetResetStrategy, ResetCause, Start};
pub use gracchus_mock::{Api, Cluster, Fault, Versions, codes};
pub use protocols::{PROTOCOLS, ProtocolSettings};
pub use reader::{Reader, checkpointed};
pub use run::{in_real_time, simulate, simulate_each};
pub use tokio::time::{Instant, sleep, timeout};
pub use world::{BACKLOG, GROUP, TOPIC, World, value};

pub const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
