//! Groups' offsets as data: the records of Kafka's `__consumer_offsets` topic.
//!
//! Read [`TOPIC`] like any other and [`decode`] each record. Commits that are made in transactions
//! can be aborted, so use [`ReadCommitted`](crate::Isolation::ReadCommitted). The `tail_commits`
//! example does all this.

#[cfg(test)]
mod tests;

use bytes::Bytes;
use gracchus_protocol::group_offsets::{Key, MAX_VALUE_VERSION, Value, decode_key, decode_value};
use gracchus_protocol::{DecodeError, key_hash};

use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

/// The topic in which brokers keep groups' offsets. It appears when the first group does.
pub const TOPIC: &str = "__consumer_offsets";

/// What a record of [`TOPIC`] says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry {
    /// A group committed an offset.
    Commit(OffsetCommit),
    /// A group's offset expired or was deleted.
    Tombstone(OffsetTombstone),
    /// Something that is not about offsets, such as a group's members.
    #[non_exhaustive]
    Other {
        /// The number that begins the record's key.
        record_type: i16,
    },
}

/// One partition's commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OffsetCommit {
    group: String,
    partition: TopicPartition,
    committed: CommittedOffset,
    timestamp: i64,
    expire_timestamp: Option<i64>,
}

impl OffsetCommit {
    /// The group that committed.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The partition that the offset is in.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The offset, with its leader epoch and metadata.
    pub fn committed(&self) -> &CommittedOffset {
        &self.committed
    }

    /// When the broker took the commit, in milliseconds since the epoch.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// When the commit expires, if it says. Only old clients and brokers set this.
    pub fn expire_timestamp(&self) -> Option<i64> {
        self.expire_timestamp
    }
}

/// The removal of one partition's commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OffsetTombstone {
    group: String,
    partition: TopicPartition,
}

impl OffsetTombstone {
    /// The group that had committed.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The partition that the offset was in.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }
}

/// Decodes a record of [`TOPIC`], as `decode(record.key(), record.value())`.
///
/// A malformed record is an error of kind [`Protocol`](ErrorKind::Protocol), and a commit in a
/// format newer than version 4 one of kind [`Unsupported`](ErrorKind::Unsupported).
pub fn decode(key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Entry> {
    let key = Bytes::copy_from_slice(key.unwrap_or_default());
    let (group, partition) = match decode_key(&key).map_err(|cause| malformed("key", cause))? {
        Key::Other { record_type } => return Ok(Entry::Other { record_type }),
        Key::Commit { group, topic, partition } => {
            (group.to_owned(), TopicPartition::new(topic, partition))
        }
    };
    let Some(value) = value.map(Bytes::copy_from_slice) else {
        return Ok(Entry::Tombstone(OffsetTombstone { group, partition }));
    };
    match decode_value(&value).map_err(|cause| malformed("value", cause))? {
        Value::Commit { offset, leader_epoch, metadata, commit_timestamp, expire_timestamp } => {
            let committed = CommittedOffset { offset, leader_epoch, metadata: metadata.into() };
            let timestamp = commit_timestamp;
            let commit = OffsetCommit { group, partition, committed, timestamp, expire_timestamp };
            Ok(Entry::Commit(commit))
        }
        Value::Newer { version } => Err(Error::new(
            ErrorKind::Unsupported,
            format!("a commit record is of version {version}, above {MAX_VALUE_VERSION}"),
        )),
    }
}

fn malformed(part: &str, cause: DecodeError) -> Error {
    Error::new(ErrorKind::Protocol, format!("the {part} of a {TOPIC} record is malformed: {cause}"))
}

/// The partition of [`TOPIC`] that holds a group, by Kafka's own rule.
///
/// `partition_count` is that topic's, as [`partitions_for`](crate::Client::partitions_for) gives
/// it. Zero is an error.
pub fn partition_for(group: impl AsRef<str>, partition_count: usize) -> Result<i32> {
    let count = i32::try_from(partition_count).ok().filter(|count| *count > 0);
    let count = count
        .ok_or_else(|| Error::usage(format!("{TOPIC} cannot have {partition_count} partitions")))?;
    let java_hash = key_hash::java_string(group.as_ref());
    // Kafka takes the magnitude of `i32::MIN` as zero.
    Ok(java_hash.checked_abs().unwrap_or(0) % count)
}
