//! A share consumer's settings. The builder fills them in, and they never change once it is built.

use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::records::DecodeOptions;

use crate::{Error, Result};

const FIVE_MINUTES: Duration = Duration::from_secs(5 * 60);

/// How many records a fetch acquires. Each acquisition spends one of a record's deliveries, and
/// keeps it from the other members.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum AcquireMode {
    /// No more than the application can start. Kafka 4.1 rounds that up to whole batches.
    #[default]
    RecordLimit,
    /// Every call asks each broker for 500 records, or for
    /// [`max_records`](crate::share::ShareConsumerBuilder::max_records). That is rounded up to whole
    /// batches as they were written, which is less work for the brokers.
    BatchOptimized,
}

#[derive(Debug, Clone)]
pub struct Config {
    pub group: Arc<str>,
    pub acquire_mode: AcquireMode,
    pub max_batch_records: usize,
    /// The most that a quick application can earn.
    pub max_acquired_records: usize,
    pub renew_locks_for: Duration,
    pub stuck_after: Option<Duration>,
    pub rack: String,
    pub memory_budget: usize,
    pub fetch_max_bytes: usize,
    pub fetch_max_wait: Duration,
    pub decode: DecodeOptions,
    pub close_timeout: Duration,
    pub push_metrics: bool,
}

impl Config {
    pub fn new(group: &str) -> Self {
        Self {
            group: group.into(),
            acquire_mode: AcquireMode::default(),
            max_batch_records: 500,
            max_acquired_records: 20_000,
            renew_locks_for: FIVE_MINUTES,
            stuck_after: None,
            rack: String::new(),
            memory_budget: 64 << 20,
            fetch_max_bytes: 50 << 20,
            fetch_max_wait: Duration::from_millis(500),
            decode: DecodeOptions { check_crcs: true, max_decompressed_bytes: 128 << 20 },
            close_timeout: Duration::from_secs(30),
            push_metrics: true,
        }
    }

    pub fn stuck_after(&self) -> Duration {
        self.stuck_after.unwrap_or(self.renew_locks_for.max(FIVE_MINUTES))
    }

    pub fn check(&self) -> Result<()> {
        if self.group.trim().is_empty() {
            return Err(Error::config("the group id is empty"));
        }
        Error::require_above_zero([
            ("max_records", self.max_batch_records == 0),
            ("memory_budget", self.memory_budget == 0),
            ("fetch_max_bytes", self.fetch_max_bytes == 0),
            ("max_decompressed_bytes", self.decode.max_decompressed_bytes == 0),
            ("stuck_after", self.stuck_after().is_zero()),
        ])
    }
}
