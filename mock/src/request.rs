//! Requests as a test sees them.

use tokio::time::Instant;

use crate::Api;

/// What a client asked of a broker.
#[derive(Debug, Clone)]
pub struct Request {
    pub(crate) api: Api,
    pub(crate) version: i16,
    pub(crate) broker: i32,
    pub(crate) connection: u64,
    pub(crate) client_id: String,
    pub(crate) received_at: Instant,
    pub(crate) subject: Subject,
}

/// The part of a [`Request`] that comes from its body.
#[derive(Debug, Clone, Default)]
pub(crate) struct Subject {
    pub group: Option<String>,
    pub topics: Vec<String>,
    pub partitions: Vec<(String, i32)>,
    pub offsets: Vec<(String, i32, i64)>,
    /// What an incremental fetch reads, whether it names it or not.
    pub session_partitions: Option<Vec<(String, i32)>>,
    pub has_acknowledgements: bool,
}

impl Subject {
    pub fn of_group(group: &str) -> Self {
        Self { group: Some(group.to_owned()), ..Self::default() }
    }

    pub fn of_topics<'a>(topics: impl IntoIterator<Item = &'a str>) -> Self {
        Self { topics: topics.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }

    pub fn of_partitions<'a>(
        topics: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = i32>)>,
    ) -> Self {
        let mut subject = Self::default();
        for (topic, partitions) in topics {
            partitions.into_iter().for_each(|index| subject.add_partition(topic, index));
        }
        subject
    }

    pub fn add_partition(&mut self, topic: &str, partition: i32) {
        let topic = shortened(topic);
        if !self.topics.iter().rev().any(|known| known == topic) {
            self.topics.push(topic.to_owned());
        }
        self.partitions.push((topic.to_owned(), partition));
    }

    pub fn add_offset(&mut self, topic: &str, partition: i32, offset: i64) {
        self.add_partition(topic, partition);
        self.offsets.push((shortened(topic).to_owned(), partition, offset));
    }
}

/// A name is copied for each partition, so one that is too long to be legal is cut short.
fn shortened(topic: &str) -> &str {
    const KEPT_CHARACTERS: usize = 255;
    if topic.len() <= KEPT_CHARACTERS {
        return topic;
    }
    topic.char_indices().nth(KEPT_CHARACTERS).map_or(topic, |(end, _)| &topic[..end])
}

impl Request {
    /// The kind of request.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The protocol version that it used.
    pub fn version(&self) -> i16 {
        self.version
    }

    /// The id of the broker that received it.
    pub fn broker(&self) -> i32 {
        self.broker
    }

    /// The number of its connection, which no other connection to this cluster has.
    pub fn connection(&self) -> u64 {
        self.connection
    }

    /// The client id in its header; empty if there was none.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// The group that it concerns, or the first of several.
    pub fn group(&self) -> Option<&str> {
        self.subject.group.as_deref()
    }

    /// The topics that it names.
    pub fn topics(&self) -> &[String] {
        &self.subject.topics
    }

    /// The partitions that it names. An incremental fetch names only those that changed; see
    /// [`covered_partitions`](Self::covered_partitions).
    pub fn partitions(&self) -> &[(String, i32)] {
        &self.subject.partitions
    }

    /// The partitions that it names, or for an incremental fetch all those of its session.
    pub fn covered_partitions(&self) -> &[(String, i32)] {
        self.subject.session_partitions.as_deref().unwrap_or(self.partitions())
    }

    /// The offsets that a fetch or a commit names, each with its topic and partition.
    pub fn offsets(&self) -> &[(String, i32, i64)] {
        &self.subject.offsets
    }

    /// Whether it is a fetch that continues a session.
    pub fn is_incremental_fetch(&self) -> bool {
        self.subject.session_partitions.is_some()
    }

    /// Whether it acknowledges records of a share group, in a fetch or by itself.
    pub fn has_acknowledgements(&self) -> bool {
        self.subject.has_acknowledgements
    }

    /// When the broker read it, which is never before it answered the previous request of the
    /// same connection.
    pub fn received_at(&self) -> std::time::Instant {
        self.received_at.into_std()
    }
}
