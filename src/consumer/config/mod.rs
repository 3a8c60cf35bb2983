//! A consumer's settings. The builder fills them in, and they never change once it is built.

mod group;
mod loader;
mod numbered;
mod start;
mod watermarks;

use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::records::DecodeOptions;
pub use group::{GroupConfig, GroupProtocol, MIN_HEARTBEAT_INTERVAL, MIN_SESSION_TIMEOUT};
pub use loader::OffsetLoader;
pub use numbered::NumberedOffsets;
pub use start::{OffsetResetStrategy, Start};
pub use watermarks::{TimeFunction, Watermarks};

use crate::types::Shard;
use crate::{Checkpoint, Error, Result, Stop, TopicPartition};

/// Whether records of unfinished and aborted transactions are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Isolation {
    /// Every record is read.
    #[default]
    ReadUncommitted,
    /// Aborted records are left out, and reading stops at the oldest open transaction.
    ReadCommitted,
}

/// What a consumer takes over from its client.
#[derive(Debug, Clone, Default)]
pub struct ClientConfig {
    pub api_timeout: Duration,
    pub metadata_max_age: Duration,
    pub max_response_bytes: usize,
    /// Whether a large batch may be decompressed on another thread.
    pub may_offload: bool,
    /// Whether a second core may decompress batches before they are asked for.
    pub may_work_ahead: bool,
}

#[derive(Debug, Clone)]
pub struct Config {
    pub client: ClientConfig,
    pub group: Option<Arc<str>>,
    pub membership: GroupConfig,
    pub start: Start,
    pub stop: Option<Stop>,
    pub numbered_starts: Option<NumberedOffsets>,
    pub numbered_stops: Option<NumberedOffsets>,
    /// Whether partitions and topics that appear later are assigned too.
    pub discovers_partitions: bool,
    pub restored: Option<Arc<Checkpoint>>,
    pub uses_checkpoints: bool,
    pub loader: Option<OffsetLoader>,
    pub shard: Shard,
    pub watermarks: Option<Watermarks>,
    pub merges_by_timestamp: bool,
    pub max_in_flight: usize,
    pub drain_timeout: Duration,
    pub stuck_after: Option<Duration>,
    pub reset: Option<OffsetResetStrategy>,
    pub isolation: Isolation,
    pub auto_commit: Option<bool>,
    pub auto_commit_interval: Duration,
    pub auto_store: bool,
    pub caught_up_events: bool,
    pub rack: String,
    pub memory_budget: usize,
    pub max_poll_records: usize,
    pub fetch_min_bytes: usize,
    pub fetch_max_bytes: usize,
    pub max_partition_fetch_bytes: usize,
    pub fetch_max_wait: Duration,
    pub decode: DecodeOptions,
    pub stall_timeout: Option<Duration>,
    pub close_timeout: Duration,
    pub push_metrics: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            client: ClientConfig::default(),
            group: None,
            membership: GroupConfig::default(),
            start: Start::default(),
            stop: None,
            numbered_starts: None,
            numbered_stops: None,
            discovers_partitions: true,
            restored: None,
            uses_checkpoints: false,
            loader: None,
            shard: Shard::WHOLE,
            watermarks: None,
            merges_by_timestamp: false,
            max_in_flight: 1000,
            drain_timeout: Duration::from_secs(30),
            stuck_after: None,
            reset: None,
            isolation: Isolation::default(),
            auto_commit: None,
            auto_commit_interval: Duration::from_secs(5),
            auto_store: true,
            caught_up_events: false,
            rack: String::new(),
            memory_budget: 64 << 20,
            max_poll_records: 2000,
            fetch_min_bytes: 1,
            fetch_max_bytes: 50 << 20,
            max_partition_fetch_bytes: 50 << 20,
            fetch_max_wait: Duration::from_millis(500),
            decode: DecodeOptions { check_crcs: true, max_decompressed_bytes: 128 << 20 },
            stall_timeout: None,
            close_timeout: Duration::from_secs(30),
            push_metrics: true,
        }
    }
}

impl Config {
    pub fn reset(&self) -> OffsetResetStrategy {
        let wants_all = self.uses_checkpoints || self.stop.is_some() || self.loader.is_some();
        let default =
            if wants_all { OffsetResetStrategy::Earliest } else { self.start.default_reset() };
        self.reset.unwrap_or(default)
    }

    /// A bounded read is of what there was when it began.
    pub fn reads_later_partitions(&self) -> bool {
        self.discovers_partitions && self.stop.is_none()
    }

    pub fn time_function(&self) -> Option<&TimeFunction> {
        self.watermarks.as_ref()?.time_of.as_deref()
    }

    pub fn read_committed(&self) -> bool {
        self.isolation == Isolation::ReadCommitted
    }

    pub fn auto_commit(&self) -> bool {
        self.auto_commit.unwrap_or(self.group.is_some())
    }

    pub fn stuck_after(&self) -> Duration {
        self.stuck_after.unwrap_or(self.membership.max_poll_interval())
    }

    pub fn require_group(&self) -> Result<&Arc<str>> {
        self.group.as_ref().ok_or_else(|| {
            Error::usage("committed offsets need a group").with_advice("give the consumer one")
        })
    }

    pub fn require_reading(&self) -> Result<()> {
        match self.membership.coordinates_only {
            true => Err(Error::usage("this consumer only coordinates, and reads nothing")),
            false => Ok(()),
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.group.as_ref().is_some_and(|group| group.trim().is_empty()) {
            return Err(Error::config("the group id is empty"));
        }
        if self.auto_commit() && self.group.is_none() {
            return Err(Error::config("auto-commit needs a group to commit to"));
        }
        Error::require_above_zero([
            ("auto_commit_interval", self.auto_commit_interval.is_zero()),
            ("max_in_flight_per_partition", self.max_in_flight == 0),
            ("memory_budget", self.memory_budget == 0),
            ("max_poll_records", self.max_poll_records == 0),
            ("fetch_max_bytes", self.fetch_max_bytes == 0),
            ("max_partition_fetch_bytes", self.max_partition_fetch_bytes == 0),
            ("max_decompressed_bytes", self.decode.max_decompressed_bytes == 0),
            ("stuck_after", self.stuck_after.is_some_and(|limit| limit.is_zero())),
            ("stall_timeout", self.stall_timeout.is_some_and(|timeout| timeout.is_zero())),
            ("idle_after", self.watermarks.iter().any(|it| it.idle_after == Some(Duration::ZERO))),
        ])?;
        if !self.shard.is_valid() {
            let message = format!("there is no shard {}", self.shard);
            return Err(Error::config(message)
                .with_advice("shards count from 0 to one less than their number"));
        }
        if self.loader.is_some() && self.start != Start::Committed {
            return Err(Error::config(
                "an offset loader takes the place of Start::Committed, and of no other start",
            ));
        }
        self.restored
            .iter()
            .try_for_each(|checkpoint| checkpoint.check_restorable_in(self.shard))?;
        if self.membership.coordinates_only && self.stop.is_some() {
            return Err(Error::config("a consumer that only coordinates cannot reach a stop"));
        }
        if self.merges_by_timestamp && self.stop.is_none() {
            return Err(Error::config(
                "merging by timestamp would wait for every silent partition",
            )
            .with_advice("give the read a stop, or use aligned watermarks"));
        }
        self.stop.iter().try_for_each(|stop| self.check_stop(stop))?;
        self.membership.check()?;
        self.start.check()
    }

    fn check_stop(&self, stop: &Stop) -> Result<()> {
        if let Stop::Offsets(offsets) = stop {
            TopicPartition::all_checked::<Vec<_>>(offsets.keys())?;
        }
        let problem = match stop {
            Stop::Timestamp(..0) => "the stop timestamp is before 1970",
            Stop::Offsets(offsets) if offsets.values().any(|at| *at < 0) => {
                "a stop offset is negative"
            }
            Stop::Committed if self.group.is_none() => "Stop::Committed needs a group",
            _ => return Ok(()),
        };
        Err(Error::config(problem))
    }
}
