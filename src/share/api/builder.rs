//! A share consumer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::consumer::ShareConsumer;
use super::handle::checked_topics;
use crate::Result;
use crate::cluster::Cluster;
use crate::runtime::FOREVER;
use crate::share::config::{AcquireMode, Config};

const LONGEST_FETCH_WAIT: Duration = Duration::from_secs(2);

/// The settings of a [`ShareConsumer`]. It comes from
/// [`Client::share_consumer`](crate::Client::share_consumer).
///
/// Where a new group starts, its isolation, the length of its locks and its limit of deliveries are
/// configs of the group, which the brokers keep. Default sizes and timings may be tuned in any release.
///
/// ```no_run
/// use std::time::Duration;
///
/// # fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let an_hour = Duration::from_secs(3600);
/// let jobs = client.share_consumer("renderers").renew_locks_for(an_hour).subscribe(["jobs"])?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct ShareConsumerBuilder {
    cluster: Arc<Cluster>,
    pub(super) config: Config,
}

impl ShareConsumerBuilder {
    pub(crate) fn new(cluster: Arc<Cluster>, group: &str) -> Self {
        Self { cluster, config: Config::new(group) }
    }

    /// How many records a fetch acquires. The default is [`AcquireMode::RecordLimit`].
    pub fn acquire_mode(mut self, mode: AcquireMode) -> Self {
        self.config.acquire_mode = mode;
        self
    }

    /// The most records that are acquired at once, and the most in one batch. With 1,
    /// [`recv`](ShareConsumer::recv) never acquires a record ahead, however quick its caller.
    ///
    /// By default a batch has up to 500 records, and a caller that keeps up can earn 20,000 at once.
    pub fn max_records(mut self, records: usize) -> Self {
        let records = records.min(i32::MAX as usize);
        (self.config.max_batch_records, self.config.max_acquired_records) = (records, records);
        self
    }

    /// For how long the lock of an unsettled record is kept alive. It then expires within the group's
    /// lock duration, and the record is delivered again. The default is 5 minutes, and zero turns
    /// renewals off. Kafka 4.1 cannot renew.
    pub fn renew_locks_for(mut self, limit: Duration) -> Self {
        self.config.renew_locks_for = limit.min(FOREVER);
        self
    }

    /// How long one record may be unsettled, or the application may go without asking for records,
    /// before [`ShareConsumer::health`] says that it is not alive. In the second case the member
    /// also leaves the group until it is next asked. The default is 5 minutes, or
    /// [`renew_locks_for`](Self::renew_locks_for) if that is longer.
    pub fn stuck_after(mut self, limit: Duration) -> Self {
        self.config.stuck_after = Some(limit.min(FOREVER));
        self
    }

    /// The member's rack, which the group's assignor is told of.
    pub fn rack(mut self, rack: impl Into<String>) -> Self {
        self.config.rack = rack.into();
        self
    }

    /// Nothing is acquired while unsettled records take this much memory. A single batch that is
    /// larger still passes. The default is 64 MiB.
    pub fn memory_budget(mut self, bytes: usize) -> Self {
        self.config.memory_budget = bytes;
        self
    }

    /// The most that one fetch asks for. The default is 50 MiB, within the memory budget.
    pub fn fetch_max_bytes(mut self, bytes: usize) -> Self {
        self.config.fetch_max_bytes = bytes;
        self
    }

    /// How long a broker may hold a fetch that it has no records for. The default is 500 ms. More
    /// than 2 s is not used, because such a fetch cannot be called back, and `close` waits for it.
    ///
    /// A fetch is not held while it could delay an acknowledgement, or keep another broker from being
    /// asked. An idle broker is then asked again after a fifth of this time at most.
    pub fn fetch_max_wait(mut self, wait: Duration) -> Self {
        self.config.fetch_max_wait = wait.min(LONGEST_FETCH_WAIT);
        self
    }

    /// Whether each batch's checksum is verified. The default is on.
    pub fn check_crcs(mut self, enabled: bool) -> Self {
        self.config.decode.check_crcs = enabled;
        self
    }

    /// The most that one batch may decompress to. The default is 128 MiB.
    pub fn max_decompressed_bytes(mut self, bytes: usize) -> Self {
        self.config.decode.max_decompressed_bytes = bytes;
        self
    }

    /// The longest that [`ShareConsumer::close`] takes. The default is 30 s.
    pub fn close_timeout(mut self, timeout: Duration) -> Self {
        self.config.close_timeout = timeout.min(FOREVER);
        self
    }

    /// A member of the group that reads these topics. It joins in the background.
    pub fn subscribe(
        mut self,
        topics: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<ShareConsumer> {
        self.config.check()?;
        // A response that is refused for its size has still spent a delivery of each of its records.
        let most = (self.cluster.config.dialer.max_response_bytes / 2).max(1);
        self.config.fetch_max_bytes = self.config.fetch_max_bytes.min(most);
        ShareConsumer::start(self.cluster, self.config, checked_topics(topics)?)
    }
}

impl fmt::Debug for ShareConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShareConsumerBuilder").field(&self.config).finish()
    }
}
