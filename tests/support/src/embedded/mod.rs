//! For tests on the embedded broker, most of them under faults and on a paused clock.

pub mod go_between;
pub mod raw;
mod reader;
mod run;
pub mod wire;
mod world;

use std::time::Duration;

pub use gracchus::{ErrorKind, Event, OffsetResetStrategy, ResetCause, Start};
pub use gracchus_mock::{Api, Cluster, Fault, Versions, codes};
pub use reader::{Reader, checkpointed};
pub use run::{in_real_time, simulate, simulate_each};
pub use tokio::time::{Instant, sleep, timeout};
pub use world::{BACKLOG, GROUP, TOPIC, World, value};

pub use crate::team::Protocol;

pub const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
