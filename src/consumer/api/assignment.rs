//! Manual assignment: by partition, by topic or by pattern.

use std::sync::Arc;

use super::consumer::Consumer;
use crate::cluster::Topics;
use crate::consumer::core::{Partitions, Pattern};
use crate::runtime::now;
use crate::types::check_topic_name;
use crate::{Result, TopicPartition};

impl Consumer {
    /// Reads exactly these partitions from now on, with no group membership.
    ///
    /// Those that stay keep their position and pause. New ones begin at the consumer's
    /// [`Start`](crate::Start). With auto-commit, what was processed of those that go is committed.
    /// No partitions at all is [`unsubscribe`](Self::unsubscribe).
    pub fn assign(&self, partitions: impl IntoIterator<Item: Into<TopicPartition>>) -> Result<()> {
        let partitions: Partitions = TopicPartition::all_checked(partitions)?;
        if partitions.is_empty() {
            self.unsubscribe();
            return Ok(());
        }
        self.shared.config.check_offsets_are_placed()?;
        self.shared.lock().assign(&partitions, now())
    }

    /// Like [`assign`](Self::assign), for every partition of these topics.
    ///
    /// The partitions are looked up in the background, and come as
    /// [`Event::Assigned`](crate::Event::Assigned). Any that are added later are read from their
    /// first record, unless the read has a [stop](crate::ConsumerBuilder::stop).
    pub fn assign_topics(&self, topics: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let topics = checked_topics(topics)?;
        if topics.is_empty() {
            self.unsubscribe();
            return Ok(());
        }
        self.shared.config.check_offsets_are_placed()?;
        self.shared.lock().assign_topics(topics, now())
    }

    /// Like [`assign_topics`](Self::assign_topics), for every topic whose whole name matches a
    /// regular expression, now or later. A topic that is deleted is dropped, with a warning.
    ///
    /// It matches as [`subscribe_pattern`](Self::subscribe_pattern) does.
    pub fn assign_pattern(&self, pattern: impl AsRef<str>) -> Result<()> {
        let pattern = Pattern::new(pattern.as_ref())?;
        self.shared.config.check_offsets_are_placed()?;
        self.shared.lock().assign_pattern(&pattern, now())
    }

    /// Gives up all partitions at once, and commits nothing new. A group member leaves in the
    /// background, after the commits that are queued.
    pub fn unsubscribe(&self) {
        self.shared.lock().unsubscribe();
    }

    /// The assigned partitions, in order.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.lock().assignment()
    }
}

pub(super) fn checked_topics(topics: impl IntoIterator<Item: AsRef<str>>) -> Result<Topics> {
    let checked = |name: &str| check_topic_name(name).map(|()| Arc::from(name));
    topics.into_iter().map(|name| checked(name.as_ref())).collect()
}
