//! The methods that all consumers have.

use std::sync::Arc;

use super::{
    CommitMode, ConsumerContext, ConsumerGroupMetadata, DefaultConsumerContext, RebalanceProtocol,
};
use crate::client::Client;
use crate::error::KafkaResult;
use crate::groups::GroupList;
use crate::message::BorrowedMessage;
use crate::metadata::Metadata;
use crate::topic_partition_list::{Offset, TopicPartitionList};
use crate::util::Timeout;

/// What every consumer can do, apart from being polled. A method that takes a timeout blocks.
///
/// Subscribing, assigning and committing all need a `group.id`.
pub trait Consumer<C = DefaultConsumerContext>
where
    C: ConsumerContext,
{
    /// The client under this consumer.
    fn client(&self) -> &Client<C>;

    /// The context that the consumer was created with.
    fn context(&self) -> &Arc<C> {
        self.client().context()
    }

    /// Who the consumer is in its group right now, or `None` without a `group.id`.
    fn group_metadata(&self) -> Option<ConsumerGroupMetadata>;

    /// Joins the group, to read a share of these topics in place of any earlier ones. A name that
    /// begins with `^` is a regular expression.
    fn subscribe(&self, topics: &[&str]) -> KafkaResult<()>;

    /// Stops reading. The next poll revokes the partitions, and the consumer then leaves its group.
    fn unsubscribe(&self);

    /// Reads exactly these partitions, each from its offset in the list. One without an offset
    /// starts at the group's committed offset.
    fn assign(&self, assignment: &TopicPartitionList) -> KafkaResult<()>;

    /// Gives up all partitions. With auto-commit, their stored offsets are committed.
    fn unassign(&self) -> KafkaResult<()>;

    /// Like [`assign`](Self::assign), but adds to the assignment.
    fn incremental_assign(&self, assignment: &TopicPartitionList) -> KafkaResult<()>;

    /// Like [`unassign`](Self::unassign), for these partitions alone.
    fn incremental_unassign(&self, assignment: &TopicPartitionList) -> KafkaResult<()>;

    /// Makes `offset` the next message of an assigned partition. Nothing that was fetched before
    /// is delivered after. It never has to wait.
    fn seek<T: Into<Timeout>>(
        &self,
        topic: &str,
        partition: i32,
        offset: Offset,
        timeout: T,
    ) -> KafkaResult<()>;

    /// Seeks each partition in the list, and gives the list back with each one's error.
    fn seek_partitions<T: Into<Timeout>>(
        &self,
        topic_partition_list: TopicPartitionList,
        timeout: T,
    ) -> KafkaResult<TopicPartitionList>;

    /// Commits these offsets. Each is the next message to read, so one more than the last handled.
    fn commit(
        &self,
        topic_partition_list: &TopicPartitionList,
        mode: CommitMode,
    ) -> KafkaResult<()>;

    /// Commits the stored offsets that are beyond the committed ones. If there are none, a
    /// synchronous commit fails with `NoOffset`.
    fn commit_consumer_state(&self, mode: CommitMode) -> KafkaResult<()>;

    /// Commits the offset after this message, which covers all earlier ones of its partition.
    fn commit_message(&self, message: &BorrowedMessage<'_>, mode: CommitMode) -> KafkaResult<()>;

    /// Notes that the message at `offset` is handled, so that the next commit stores `offset + 1`.
    fn store_offset(&self, topic: &str, partition: i32, offset: i64) -> KafkaResult<()>;

    /// Like [`store_offset`](Self::store_offset), for this message.
    fn store_offset_from_message(&self, message: &BorrowedMessage<'_>) -> KafkaResult<()>;

    /// Stores these offsets as they are, with nothing added. It needs
    /// `enable.auto.offset.store=false`, and fails only if none of them could be stored.
    fn store_offsets(&self, tpl: &TopicPartitionList) -> KafkaResult<()>;

    /// The topics that the consumer is subscribed to.
    fn subscription(&self) -> KafkaResult<TopicPartitionList>;

    /// The assigned partitions, each with the offset that it was assigned at.
    fn assignment(&self) -> KafkaResult<TopicPartitionList>;

    /// Whether the partitions that are being revoked may belong to another member already, so that
    /// it is too late to commit them.
    fn assignment_lost(&self) -> bool;

    /// The group's committed offsets for the assigned partitions.
    fn committed<T>(&self, timeout: T) -> KafkaResult<TopicPartitionList>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// The group's committed offsets for these partitions, which need not be assigned.
    fn committed_offsets<T>(
        &self,
        tpl: TopicPartitionList,
        timeout: T,
    ) -> KafkaResult<TopicPartitionList>
    where
        T: Into<Timeout>;

    /// Like [`offsets_for_times`](Self::offsets_for_times), with one time for all the assigned
    /// partitions.
    fn offsets_for_timestamp<T>(
        &self,
        timestamp: i64,
        timeout: T,
    ) -> KafkaResult<TopicPartitionList>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// Takes a list whose offsets are milliseconds since the epoch. It gives the first offset at or
    /// after each time, or [`Offset::End`] where no message is that new.
    fn offsets_for_times<T>(
        &self,
        timestamps: TopicPartitionList,
        timeout: T,
    ) -> KafkaResult<TopicPartitionList>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// For each assigned partition, the offset after the last message that was handed out. It is
    /// [`Offset::Invalid`] if none has been since the assignment or the last seek.
    fn position(&self) -> KafkaResult<TopicPartitionList>;

    /// See [`Client::fetch_metadata`].
    fn fetch_metadata<T>(&self, topic: Option<&str>, timeout: T) -> KafkaResult<Metadata>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// See [`Client::fetch_watermarks`].
    fn fetch_watermarks<T>(
        &self,
        topic: &str,
        partition: i32,
        timeout: T,
    ) -> KafkaResult<(i64, i64)>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// See [`Client::fetch_group_list`].
    fn fetch_group_list<T>(&self, group: Option<&str>, timeout: T) -> KafkaResult<GroupList>
    where
        T: Into<Timeout>,
        Self: Sized;

    /// Holds back these partitions' messages until they are resumed, even across rebalances.
    fn pause(&self, partitions: &TopicPartitionList) -> KafkaResult<()>;

    /// Lets paused partitions go on from where they stopped.
    fn resume(&self, partitions: &TopicPartitionList) -> KafkaResult<()>;

    /// How partitions change hands in the group, once the consumer has joined it.
    fn rebalance_protocol(&self) -> RebalanceProtocol;
}
