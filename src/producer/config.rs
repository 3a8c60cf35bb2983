//! A producer's settings.

use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol as protocol;

use super::partitioner::Partitioner;
use crate::{Error, ErrorKind, Result};

/// The most that Azure Event Hubs takes. Kafka takes a hundred times as much.
const DEFAULT_MAX_REQUEST_BYTES: usize = 1_046_528;
/// No less than a request takes besides its batches and the ids in its header.
const REQUEST_FRAMING: usize = 48;
/// No less than a request takes for one batch besides the batch itself.
const MAX_BATCH_FRAMING: usize = 300;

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
    /// With Zstandard, at level 3 by default.
    Zstd,
}

impl Compression {
    pub(crate) fn codec(self) -> Option<protocol::Compression> {
        match self {
            Self::None => None,
            Self::Gzip => Some(protocol::Compression::Gzip),
            Self::Snappy => Some(protocol::Compression::Snappy),
            Self::Lz4 => Some(protocol::Compression::Lz4),
            Self::Zstd => Some(protocol::Compression::Zstd),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Config {
    pub acks: Acks,
    pub idempotent: Option<bool>,
    pub linger: Duration,
    /// Whether a batch lingers even while its broker has no request to answer.
    pub always_lingers: bool,
    pub batch_bytes: usize,
    pub batch_records: i32,
    pub codec: Option<protocol::Compressor>,
    pub partitioner: Partitioner,
    /// `None` leaves it to the partitioner.
    pub adaptive: Option<bool>,
    pub availability_timeout: Option<Duration>,
    pub rack: String,
    pub is_rack_aware: bool,
    pub delivery_timeout: Duration,
    /// How often batches that have lingered and cannot be sent are closed, if they are.
    pub timeout_precision: Option<Duration>,
    pub max_retries: u32,
    pub memory_budget: usize,
    pub max_record_bytes: usize,
    pub max_request_bytes: Option<usize>,
    pub create_topics: bool,
    pub unknown_topic_timeout: Option<Duration>,
    pub transaction_timeout: Duration,
    pub close_timeout: Duration,
    pub push_metrics: bool,
    pub client_id_len: usize,
    /// Whether the client has hooks, which are told of each batch.
    pub has_hooks: bool,
    pub transactional: Option<Transactional>,
}

#[derive(Debug, Clone)]
pub struct Transactional {
    pub id: Arc<str>,
    /// Whether the cluster had KIP-890 when the producer was built. The state follows later changes.
    pub has_kip_890: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            acks: Acks::All,
            idempotent: None,
            linger: Duration::from_millis(5),
            always_lingers: false,
            // Four of these fit a request.
            batch_bytes: 255 * 1024,
            batch_records: i32::MAX,
            codec: None,
            partitioner: Partitioner::default(),
            adaptive: None,
            availability_timeout: None,
            rack: String::new(),
            is_rack_aware: false,
            delivery_timeout: Duration::from_secs(120),
            timeout_precision: None,
            max_retries: u32::MAX,
            memory_budget: 32 << 20,
            max_record_bytes: 1 << 20,
            max_request_bytes: None,
            create_topics: true,
            unknown_topic_timeout: None,
            transaction_timeout: Duration::from_secs(60),
            close_timeout: Duration::from_secs(30),
            push_metrics: true,
            client_id_len: 0,
            has_hooks: false,
            transactional: None,
        }
    }
}

impl Config {
    pub fn is_idempotent(&self) -> bool {
        self.idempotent.unwrap_or(self.acks == Acks::All)
    }

    pub fn is_adaptive(&self) -> bool {
        self.adaptive.unwrap_or(self.partitioner.is_javas())
    }

    /// What a request has for its batches and their framing.
    pub fn room_in_request(&self) -> usize {
        let id_len = self.transactional.as_ref().map_or(0, |transactional| transactional.id.len());
        let limit = self.max_request_bytes.unwrap_or(DEFAULT_MAX_REQUEST_BYTES);
        limit.saturating_sub(REQUEST_FRAMING + self.client_id_len + id_len)
    }

    /// A batch size above the default size of a request stands, but one that was given limits it.
    pub fn batch_bytes(&self) -> usize {
        let fitting = self.room_in_request().saturating_sub(MAX_BATCH_FRAMING);
        self.max_request_bytes.map_or(self.batch_bytes, |_| self.batch_bytes.min(fitting))
    }

    pub fn check(&self) -> Result<()> {
        Error::require_above_zero([
            ("memory_budget", self.memory_budget == 0),
            ("batch_records", self.batch_records == 0),
            ("delivery_timeout_precision", self.timeout_precision == Some(Duration::ZERO)),
            ("max_record_bytes", self.max_record_bytes == 0),
            ("max_request_bytes", self.max_request_bytes == Some(0)),
            ("transaction_timeout", self.transaction_timeout.is_zero()),
        ])?;
        if self.is_idempotent() && self.acks != Acks::All {
            return Err(Error::config("idempotence needs Acks::All"));
        }
        if self.delivery_timeout <= self.linger {
            return Err(Error::config("delivery_timeout must be longer than linger"));
        }
        if self.is_rack_aware && self.rack.trim().is_empty() {
            return Err(Error::config("rack_aware_partitioning needs a rack"));
        }
        match self.codec.map(protocol::Compressor::codec).filter(|codec| !codec.is_built()) {
            Some(codec) => {
                Err(Error::new(ErrorKind::Unsupported, format!("this build lacks {codec}"))
                    .with_advice(format!("enable the feature \"{codec}\"")))
            }
            None => Ok(()),
        }
    }
}
