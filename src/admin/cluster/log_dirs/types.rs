//! What a broker says of its log directories.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use gracchus_protocol::messages::admin::DescribedLogDir;

use crate::{Error, TopicPartition};

/// One broker's copy of a partition. `("orders", 0, 3)` converts to that of partition 0 on broker 3.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionReplica {
    partition: TopicPartition,
    broker: i32,
}

impl PartitionReplica {
    /// The copy of `partition` on the broker with this id.
    pub fn new(partition: impl Into<TopicPartition>, broker: i32) -> Self {
        Self { partition: partition.into(), broker }
    }

    /// The partition.
    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The id of the broker.
    pub fn broker(&self) -> i32 {
        self.broker
    }
}

impl<T: AsRef<str>> From<(T, i32, i32)> for PartitionReplica {
    fn from((topic, partition, broker): (T, i32, i32)) -> Self {
        Self::new(TopicPartition::new(topic, partition), broker)
    }
}

impl From<&Self> for PartitionReplica {
    fn from(replica: &Self) -> Self {
        replica.clone()
    }
}

impl fmt::Display for PartitionReplica {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on broker {}", self.partition, self.broker)
    }
}

/// One of a broker's `log.dirs`.
#[derive(Debug, Clone)]
pub struct LogDir {
    path: Arc<str>,
    error: Option<Error>,
    total_bytes: Option<i64>,
    usable_bytes: Option<i64>,
    is_cordoned: bool,
    replicas: BTreeMap<TopicPartition, ReplicaLog>,
}

impl LogDir {
    pub(super) fn new(error: Option<Error>, dir: DescribedLogDir) -> Self {
        let DescribedLogDir { log_dir, topics, total_bytes, usable_bytes, is_cordoned, .. } = dir;
        let (path, mut replicas) = (Arc::<str>::from(log_dir), BTreeMap::new());
        for topic in topics {
            for it in topic.partitions {
                let (bytes, offset_lag, is_future) = (it.size, it.offset_lag, it.is_future);
                let log = ReplicaLog { dir: path.clone(), bytes, offset_lag, is_future };
                replicas.insert(TopicPartition::shared(topic.name.clone(), it.partition), log);
            }
        }
        Self { path, error, total_bytes, usable_bytes, is_cordoned, replicas }
    }

    /// Its absolute path on the broker.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Why it is offline, if it is. It then lists no replicas.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The size of the volume that it is on. Brokers tell this from Kafka 3.3 on.
    pub fn total_bytes(&self) -> Option<i64> {
        self.total_bytes
    }

    /// The free space of that volume. Brokers tell this from Kafka 3.3 on.
    pub fn usable_bytes(&self) -> Option<i64> {
        self.usable_bytes
    }

    /// Whether it is among the broker's `cordoned.log.dirs`, which take no new replicas.
    pub fn is_cordoned(&self) -> bool {
        self.is_cordoned
    }

    /// The logs in it.
    pub fn replicas(&self) -> &BTreeMap<TopicPartition, ReplicaLog> {
        &self.replicas
    }
}

/// A replica's log in one directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplicaLog {
    dir: Arc<str>,
    bytes: i64,
    offset_lag: i64,
    is_future: bool,
}

impl ReplicaLog {
    /// The path of the directory.
    pub fn dir(&self) -> &str {
        &self.dir
    }

    /// The size of its segments, without their indexes and without what only remote storage has.
    pub fn bytes(&self) -> i64 {
        self.bytes
    }

    /// How many offsets it is behind the high watermark or, if it is a future log, behind the
    /// current one.
    pub fn offset_lag(&self) -> i64 {
        self.offset_lag
    }

    /// Whether it is a copy in the making, which replaces the current log once it has caught up.
    pub fn is_future(&self) -> bool {
        self.is_future
    }
}

/// The logs that a broker has of one partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplicaLogDirs {
    current: Option<ReplicaLog>,
    future: Option<ReplicaLog>,
}

impl ReplicaLogDirs {
    pub(super) fn among(dirs: &[LogDir], partition: &TopicPartition) -> Self {
        let logs = || dirs.iter().filter_map(|dir| dir.replicas.get(partition));
        let find = |is_future| logs().find(|log| log.is_future == is_future).cloned();
        Self { current: find(false), future: find(true) }
    }

    /// The log in use, unless the broker has no such replica or its directory is offline.
    pub fn current(&self) -> Option<&ReplicaLog> {
        self.current.as_ref()
    }

    /// The copy in another directory, while the replica is moving there.
    pub fn future(&self) -> Option<&ReplicaLog> {
        self.future.as_ref()
    }
}
