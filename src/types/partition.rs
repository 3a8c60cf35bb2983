//! Naming a partition.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use crate::{Error, Result};

const MAX_TOPIC_NAME_LEN: usize = 249;

/// One partition of one topic. It is cheap to clone, and `("orders", 0)` converts into it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TopicPartition {
    pub(crate) topic: Arc<str>,
    pub(crate) partition: i32,
}

impl TopicPartition {
    /// Names a partition, which need not exist.
    pub fn new(topic: impl AsRef<str>, partition: i32) -> Self {
        Self::shared(topic.as_ref().into(), partition)
    }

    pub(crate) fn shared(topic: Arc<str>, partition: i32) -> Self {
        Self { topic, partition }
    }

    /// The topic's name.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition's number, from 0.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// Refuses a partition that no cluster could have.
    pub(crate) fn checked(partition: impl Into<Self>) -> Result<Self> {
        let partition = partition.into();
        check_topic_name(&partition.topic)?;
        if partition.partition < 0 {
            return Err(Error::usage("partitions are numbered from 0").with_partition(&partition));
        }
        Ok(partition)
    }

    pub(crate) fn all_checked<C: FromIterator<Self>>(
        partitions: impl IntoIterator<Item: Into<Self>>,
    ) -> Result<C> {
        partitions.into_iter().map(Self::checked).collect()
    }
}

pub(crate) fn check_topic_name(name: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if matches!(name, "" | "." | "..")
        || name.len() > MAX_TOPIC_NAME_LEN
        || !name.bytes().all(allowed)
    {
        return Err(Error::usage(format!("{name:?} is not a topic name"))
            .with_advice("use 1 to 249 ASCII letters, digits, '.', '_' and '-'"));
    }
    Ok(())
}

impl Ord for TopicPartition {
    fn cmp(&self, other: &Self) -> Ordering {
        // Partitions of one topic mostly share its name, and each poll looks some up.
        let same_name = Arc::ptr_eq(&self.topic, &other.topic);
        let by_topic = if same_name { Ordering::Equal } else { self.topic.cmp(&other.topic) };
        by_topic.then(self.partition.cmp(&other.partition))
    }
}

impl PartialOrd for TopicPartition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: AsRef<str>> From<(T, i32)> for TopicPartition {
    fn from((topic, partition): (T, i32)) -> Self {
        Self::new(topic, partition)
    }
}

impl From<&TopicPartition> for TopicPartition {
    fn from(partition: &TopicPartition) -> Self {
        partition.clone()
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}", self.topic, self.partition))
    }
}

impl fmt::Debug for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
