//! A producer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol as protocol;

use super::state::Shared;
use super::transaction::Transactional;
use super::{Partitioner, Producer};
use crate::cluster::Cluster;
use crate::runtime::FOREVER;
use crate::{Error, ErrorKind, Result};

/// Keeps a batch well within the 32 bits of its length.
const MAX_BATCH_BYTES: usize = 1 << 30;

/// Who must have a record before it counts as written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Acks {
    /// Every replica that is in sync.
    #[default]
    All,
    /// The leader. A change of leader can lose the record, and a retry can repeat it.
    Leader,
    /// Nobody: it has been written to the socket.
    None,
}

/// How batches are compressed. One that would not shrink goes as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    #[default]
    None,
    /// With gzip, which is the slowest.
    Gzip,
    /// With snappy.
    Snappy,
    /// With LZ4, which is the quickest.
    Lz4,
    /// With Zstandard, at level 3.
    Zstd,
}

#[derive(Debug, Clone)]
pub(super) struct Config {
    pub acks: Acks,
    idempotent: Option<bool>,
    pub linger: Duration,
    /// Whether a batch lingers even while its broker has no request to answer.
    pub always_lingers: bool,
    pub batch_bytes: usize,
    pub codec: Option<protocol::Compression>,
    pub partitioner: Partitioner,
    pub delivery_timeout: Duration,
    pub memory_budget: usize,
    pub max_record_bytes: usize,
    pub create_topics: bool,
    pub transaction_timeout: Duration,
    pub close_timeout: Duration,
}

impl Config {
    pub fn is_idempotent(&self) -> bool {
        self.idempotent.unwrap_or(self.acks == Acks::All)
    }

    fn check(&self) -> Result<()> {
        Error::require_above_zero([
            ("memory_budget", self.memory_budget == 0),
            ("max_record_bytes", self.max_record_bytes == 0),
            ("transaction_timeout", self.transaction_timeout.is_zero()),
        ])?;
        if self.is_idempotent() && self.acks != Acks::All {
            return Err(Error::config("idempotence needs Acks::All"));
        }
        if self.delivery_timeout <= self.linger {
            return Err(Error::config("delivery_timeout must be longer than linger"));
        }
        match self.codec.filter(|codec| !codec.is_built()) {
            Some(codec) => {
                Err(Error::new(ErrorKind::Unsupported, format!("this build lacks {codec}"))
                    .with_advice(format!("enable the feature \"{codec}\"")))
            }
            None => Ok(()),
        }
    }
}

/// The settings of a [`Producer`]. It comes from [`Client::producer`](crate::Client::producer).
///
/// Default sizes and timings may be tuned in any release.
#[derive(Clone)]
#[must_use]
pub struct ProducerBuilder {
    cluster: Arc<Cluster>,
    config: Config,
}

impl ProducerBuilder {
    pub(crate) fn new(cluster: Arc<Cluster>) -> Self {
        let config = Config {
            acks: Acks::All,
            idempotent: None,
            linger: Duration::from_millis(5),
            always_lingers: false,
            batch_bytes: 256 * 1024,
            codec: None,
            partitioner: Partitioner::default(),
            delivery_timeout: Duration::from_secs(120),
            memory_budget: 32 << 20,
            max_record_bytes: 1 << 20,
            create_topics: true,
            transaction_timeout: Duration::from_secs(60),
            close_timeout: Duration::from_secs(30),
        };
        Self { cluster, config }
    }

    /// Who must have a record before it counts as written. The default is [`Acks::All`].
    pub fn acks(mut self, acks: Acks) -> Self {
        self.config.acks = acks;
        self
    }

    /// Whether brokers drop the duplicates that retries would make. The default is on with
    /// [`Acks::All`]. Without it, a partition has one batch in flight at a time, to keep its order.
    pub fn idempotent(mut self, enabled: bool) -> Self {
        self.config.idempotent = Some(enabled);
        self
    }

    /// How long a batch waits for more records. By default it waits only while its broker has a
    /// request to answer, and for 5 ms at most.
    pub fn linger(mut self, linger: Duration) -> Self {
        (self.config.linger, self.config.always_lingers) = (linger.min(FOREVER), true);
        self
    }

    /// The uncompressed size at which a batch is sent at once. The default is 256 KiB.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.config.batch_bytes = bytes.min(MAX_BATCH_BYTES);
        self
    }

    /// How batches are compressed. The default is not at all.
    pub fn compression(mut self, compression: Compression) -> Self {
        self.config.codec = match compression {
            Compression::None => None,
            Compression::Gzip => Some(protocol::Compression::Gzip),
            Compression::Snappy => Some(protocol::Compression::Snappy),
            Compression::Lz4 => Some(protocol::Compression::Lz4),
            Compression::Zstd => Some(protocol::Compression::Zstd),
        };
        self
    }

    /// Where records go that name no partition. The default is Java's, [`Partitioner::murmur2`].
    pub fn partitioner(mut self, partitioner: Partitioner) -> Self {
        self.config.partitioner = partitioner;
        self
    }

    /// How long a queued record is retried before its send fails. The default is 2 minutes.
    pub fn delivery_timeout(mut self, timeout: Duration) -> Self {
        self.config.delivery_timeout = timeout.min(FOREVER);
        self
    }

    /// The most memory that unconfirmed records take. Beyond it, sends wait. The default is 32 MiB.
    pub fn memory_budget(mut self, bytes: usize) -> Self {
        self.config.memory_budget = bytes;
        self
    }

    /// The largest record that is sent, uncompressed. The default is 1 MiB, like a broker's.
    pub fn max_record_bytes(mut self, bytes: usize) -> Self {
        self.config.max_record_bytes = bytes.min(MAX_BATCH_BYTES);
        self
    }

    /// Whether sending to an unknown topic creates it, if the cluster allows that. The default is
    /// on, as in Java.
    pub fn auto_create_topics(mut self, enabled: bool) -> Self {
        self.config.create_topics = enabled;
        self
    }

    /// How long a transaction may stay open before the cluster aborts it. The default is 60 s.
    pub fn transaction_timeout(mut self, timeout: Duration) -> Self {
        self.config.transaction_timeout = timeout.min(FOREVER);
        self
    }

    /// The longest that [`Producer::close`] takes. The default is 30 s.
    pub fn close_timeout(mut self, timeout: Duration) -> Self {
        self.config.close_timeout = timeout.min(FOREVER);
        self
    }

    /// A producer without transactions.
    pub fn build(self) -> Result<Producer> {
        self.config.check()?;
        Ok(Producer::start(Shared::new(self.cluster, self.config, None)))
    }

    /// A producer whose sends are all in transactions. Any earlier producer with this id is fenced,
    /// and its open transaction aborted. Cancelling it may have fenced that one all the same.
    pub async fn build_transactional(self, id: impl Into<String>) -> Result<Producer> {
        let id = id.into();
        self.config.check()?;
        if id.trim().is_empty() {
            return Err(Error::config("the transactional id is empty"));
        }
        if !self.config.is_idempotent() {
            return Err(Error::config("transactions need idempotence and Acks::All"));
        }
        let (transactional, identity) =
            Transactional::begin(&self.cluster, id.into(), &self.config).await?;
        let shared = Shared::new(self.cluster, self.config, Some(transactional));
        shared.lock().identity = Some(identity);
        Ok(Producer::start(shared))
    }
}

impl fmt::Debug for ProducerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProducerBuilder").field(&self.config).finish()
    }
}
