//! What happened in a campaign, as one line of JSON for each fact.

use std::fmt;
use std::ops::Range;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub const PARTITIONS: i32 = 6;
pub const SECOND: u64 = 1_000_000;
/// A topic with one replica, which is now and then deleted and created again. It is written by key.
pub const VOLATILE: &str = "volatile";
pub const KEYS: u8 = 16;
/// The handlers' topic for dead letters, which has one partition.
pub const DEAD_LETTERS: &str = "dead";
/// The share group, which reads the plain topic and the ledger.
pub const SHARERS: &str = "Sharers";
/// Where the brokers list the records that it rejected or that ran out of deliveries.
pub const SHARE_LETTERS: &str = "dlq.sharers";
pub const DELIVERY_LIMIT: u32 = 5;
/// How many handlers one worker may run at once.
pub const CONCURRENCY: usize = 12;

/// Names one process. A restarted one has a new number.
pub type WorkerId = u32;
pub const CONDUCTOR: WorkerId = 0;
/// Names a record or a transaction. A worker's numbers rise, and their high half is its id.
pub type Id = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    /// Written by idempotent producers.
    Plain,
    /// Written in transactions.
    Ledger,
    /// The ledger, copied exactly once by a group.
    Copy,
    /// The ledger, copied exactly once from assigned partitions.
    Mirror,
    /// The ledger, copied exactly once through sinks.
    Sunk,
}

impl Topic {
    pub const ALL: [Self; 5] = [Self::Plain, Self::Ledger, Self::Copy, Self::Mirror, Self::Sunk];

    pub fn is_copy(self) -> bool {
        matches!(self, Self::Copy | Self::Mirror | Self::Sunk)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Ledger => "ledger",
            Self::Copy => "copy",
            Self::Mirror => "mirror",
            Self::Sunk => "sunk",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub Topic, pub i32);

impl Place {
    pub fn of(partition: &gracchus::TopicPartition) -> Self {
        let topic = Topic::ALL.into_iter().find(|topic| topic.name() == partition.topic());
        Self(topic.expect("a topic of the campaign"), partition.partition())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.name(), self.1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Group {
    Eager,
    Cooperative,
    Kip848,
    /// Its members take records from streams, and acknowledge them in any order.
    Streams,
    /// Its members use rdkafka's API.
    Rdkafka,
    Handlers,
    Copiers,
    /// It has no members, and only holds offsets.
    Mirrors,
    /// Likewise, and only to show how far its checkpoints have come.
    Sinkers,
}

impl Group {
    pub const ALL: [Self; 9] = [
        Self::Eager,
        Self::Cooperative,
        Self::Kip848,
        Self::Streams,
        Self::Rdkafka,
        Self::Handlers,
        Self::Copiers,
        Self::Mirrors,
        Self::Sinkers,
    ];

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Idempotent,
    Transactional,
    /// Writes to the volatile topic, idempotently.
    Keyed,
    Copier,
    /// A copier whose partitions go with its seat, so that only fencing keeps two of them apart.
    Mirror,
    /// Like a mirror, with a checkpoint and a sink in place of a `Transactor`.
    Sinker,
    /// Reads the plain topic and the ledger.
    Member(Group),
    /// Runs handlers on the same two topics, in order by key.
    Handler,
    /// A member of the share group.
    Sharer {
        by_batch: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    Accept,
    Reject,
}

/// The end of one delivery of some records to a member of the share group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub place: Place,
    pub offsets: Vec<i64>,
    pub delivery_count: u32,
    pub verdict: Verdict,
}

/// Offsets and the records at them.
pub type Records = Vec<(i64, Id)>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub rss_kib: u64,
    /// Allocated and not yet freed. Unlike the RSS, it owes nothing to the allocator's habits.
    pub heap_kib: u64,
    pub tasks: u64,
    pub sockets: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Started(Role),
    /// A send or a transaction that no later fact settles has an unknown outcome.
    Sending {
        place: Place,
        record: Id,
        transaction: Option<Id>,
    },
    SendingByKey {
        record: Id,
    },
    Written {
        record: Id,
        offset: i64,
    },
    /// Written, at an offset that the producer could not work out.
    Proved {
        record: Id,
    },
    NotWritten {
        record: Id,
    },
    Committed {
        transaction: Id,
    },
    Aborted {
        transaction: Id,
    },

    /// A new ownership of each may begin here, and with it the records since the last commit.
    Assigned(Vec<Place>),
    /// A batch from a poll, or one record from a stream.
    Polled {
        place: Place,
        records: Records,
    },
    /// The member is done with what it polled last.
    Processed,
    /// The member is done with a record from a stream, and is about to tell the client so.
    Acknowledging {
        place: Place,
        offset: i64,
    },
    /// A handler has been called.
    Trying {
        place: Place,
        offset: i64,
        record: Id,
    },
    /// A handler is about to return, or has been cancelled.
    Tried {
        place: Place,
        offset: i64,
        is_handled: bool,
    },
    /// A member of the share group has been handed these.
    Acquired {
        place: Place,
        records: Records,
        delivery_count: u32,
    },
    /// It is about to tell the client. Unless one of the next two follows, the outcome is unknown.
    Settling(Settlement),
    Confirmed(Settlement),
    /// The client says that this surely had no effect.
    NotSettled(Settlement),
    /// A copier has committed a transaction that holds the copy of this record.
    Copied {
        record: Id,
    },
    Usage(Usage),
    /// Something that no fault excuses, such as a crash or a reset.
    Unexpected(String),

    Fault(String),
    Frozen(WorkerId),
    Thawed(WorkerId),
    Ended(WorkerId),
    /// The last fault is over.
    Healed,
    /// A whole partition, as the Java client reads it under `read_committed` at the end.
    Stored {
        place: Place,
        records: Records,
    },
    /// The dead letters, as the Java client reads them at the end.
    DeadLetters(Vec<Id>),
    /// A dead letter that a broker wrote for the share group. Unless the record was rejected, it ran
    /// out of deliveries.
    ShareLetter {
        place: Place,
        offset: i64,
        is_rejected: bool,
    },
    /// How many offsets the share group has not finished at the end, by the brokers' account.
    ShareLag {
        place: Place,
        lag: i64,
    },
    /// The volatile topic's partitions, as the Java client read them before it was deleted or at the end.
    Incarnation {
        created_at: u64,
        /// When the reading began. Writers went on meanwhile.
        read_at: u64,
        partitions: Vec<Records>,
    },
    /// From the broker's own log, in its order and at its time.
    GroupCommit {
        group: Group,
        place: Place,
        offset: i64,
    },
    /// A group's commit lists these as acknowledged. It has that commit's time.
    Listed {
        group: Group,
        place: Place,
        offsets: Range<i64>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Microseconds by the wall clock, which all processes share.
    pub at: u64,
    pub by: WorkerId,
    pub fact: Fact,
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64)
}

pub fn author(id: Id) -> WorkerId {
    (id >> 32) as WorkerId
}

pub fn key_of(record: Id) -> u8 {
    (record % Id::from(KEYS)) as u8
}

/// A record's value: its id, and padding that varies its size.
pub fn encode(record: Id) -> Vec<u8> {
    let mut value = record.to_be_bytes().to_vec();
    value.resize(8 + record as usize % 400, record as u8);
    value
}

pub fn decode(value: &[u8]) -> Option<Id> {
    Some(Id::from_be_bytes(*value.first_chunk()?)).filter(|record| encode(*record) == value)
}
