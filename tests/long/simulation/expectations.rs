//! What the changes so far make it right for a consumer to say.

use gracchus::{Error, ErrorKind, OffsetReset, Record, ResetCause, TopicPartition};

use crate::history::{History, Written, id_of};
use crate::world::{SeededWorld, TOPICS};

impl SeededWorld {
    pub fn was_deleted(&self, topic: &str) -> bool {
        self.deleted.iter().any(|(partition, _)| partition.topic() == topic)
    }

    /// Whether an offset may have stood for more than one record, or may yet.
    pub fn is_rewritten(&self, partition: &TopicPartition) -> bool {
        self.was_deleted(partition.topic()) || !self.histories[partition].truncations().is_empty()
    }

    /// Every log that the partition has had, the newest first.
    pub fn incarnations(&self, partition: &TopicPartition) -> impl Iterator<Item = &History> {
        let deleted = self.deleted.iter().rev().filter(move |(name, _)| name == partition);
        self.histories.get(partition).into_iter().chain(deleted.map(|(_, history)| history))
    }

    /// The log that a record was written to.
    pub fn origin<'a>(&'a self, record: Record<'a>) -> (&'a History, &'a Written) {
        let (offset, id) = (record.offset(), id_of(record));
        let found = (self.incarnations(record.topic_partition()))
            .find_map(|history| Some((history, history.find(offset, id)?)));
        found.unwrap_or_else(|| panic!("{record:?} has value {id}, which was not written there"))
    }

    pub fn is_deleted(&self, history: &History) -> bool {
        self.deleted.iter().any(|(_, deleted)| deleted.incarnation == history.incarnation)
    }

    pub fn describe(&self, history: &History) -> String {
        let standing = match history.incarnation {
            _ if self.is_deleted(history) => "deleted",
            later if later > TOPICS.len() as u64 => "recreated",
            _ => "original",
        };
        let (History { incarnation, damaged, .. }, truncations) = (history, history.truncations());
        format!("{standing} topic, incarnation {incarnation}, {truncations:?}, damaged {damaged:?}")
    }

    /// Whether the error may be about a topic that has been deleted, whether or not it is back.
    fn is_about_deletion(&self, error: &Error) -> bool {
        let was_deleted = |partition: &TopicPartition| self.was_deleted(partition.topic());
        error.topic_partition().map_or(!self.deleted.is_empty(), was_deleted)
    }

    /// Whether deletions account for every partition that a commit failed for. A member may lose
    /// the partitions of a deleted topic, and then no longer owns them.
    pub fn is_refused_for_deletion(&self, error: &Error) -> bool {
        use ErrorKind::*;
        failures_of(error).iter().all(|failure| {
            matches!(failure.kind(), UnknownPartition | TopicRecreated | NotOwner)
                && self.is_about_deletion(failure)
        })
    }

    /// A reader should hear of damaged bytes and missing partitions as errors, and of nothing else.
    pub fn check_error(&self, error: &Error) {
        use ErrorKind::*;
        let is_expected = match error.kind() {
            Protocol | CorruptBatch | LimitExceeded | NotKafka => true,
            UnknownTopic | UnknownPartition => {
                self.is_about_deletion(error) || error.topic_partition().is_some_and(was_added)
            }
            _ => false,
        };
        assert!(is_expected, "an error that nothing explains: {error:?}");
    }

    /// After a final commit, `close` can only have failures to report that a deletion caused.
    pub fn check_close(&self, closed: gracchus::Result<()>) {
        let Err(error) = closed else { return };
        let is_of_deleted =
            |it: &Error| it.topic_partition().is_some_and(|p| self.was_deleted(p.topic()));
        assert!(failures_of(&error).iter().all(is_of_deleted), "close fails with {error:?}");
    }

    pub fn check_reset(&self, reset: &OffsetReset) {
        let partition = reset.topic_partition();
        let is_expected = match reset.cause() {
            ResetCause::Truncation => self.is_rewritten(partition),
            ResetCause::TopicRecreated => self.was_deleted(partition.topic()),
            _ => true,
        };
        assert!(is_expected, "a reset that nothing explains: {reset}");
    }
}

fn failures_of(error: &Error) -> &[Error] {
    if error.failures().is_empty() { std::slice::from_ref(error) } else { error.failures() }
}

/// A client whose metadata is held up does not know of such a partition.
fn was_added(partition: &TopicPartition) -> bool {
    TOPICS
        .iter()
        .any(|(topic, count)| partition.topic() == *topic && partition.partition() >= *count)
}
