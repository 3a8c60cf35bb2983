//! What all producers can do.

use std::sync::Arc;

use super::context::{DefaultProducerContext, NoCustomPartitioner, Partitioner, ProducerContext};
use super::purge::PurgeConfig;
use crate::client::Client;
use crate::consumer::ConsumerGroupMetadata;
use crate::error::KafkaResult;
use crate::topic_partition_list::TopicPartitionList;
use crate::util::Timeout;

/// Flushing, purging and transactions, for any producer.
///
/// Transactions need the setting `transactional.id`. Their errors say what to do next: make the same
/// call again if one `is_retriable`, abort if `txn_requires_abort`, and drop the producer if it
/// `is_fatal`.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use std::time::Duration;
///
/// use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
///
/// # fn example(producer: BaseProducer) -> rdkafka::error::KafkaResult<()> {
/// let patience = Duration::from_secs(30);
/// producer.init_transactions(patience)?;
/// producer.begin_transaction()?;
/// for topic in ["debits", "credits"] {
///     producer.send(BaseRecord::to(topic).key("7").payload("10")).map_err(|(error, _)| error)?;
/// }
/// producer.commit_transaction(patience)
/// # }
/// ```
pub trait Producer<C = DefaultProducerContext, Part = NoCustomPartitioner>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    /// The client underneath, which can fetch metadata.
    fn client(&self) -> &Client<C>;

    /// The context that the producer was created with.
    fn context(&self) -> &Arc<C> {
        self.client().context()
    }

    /// How many messages have yet to have their report served, plus the errors, logs and statistics
    /// that wait for a poll.
    fn in_flight_count(&self) -> i32;

    /// Sends without lingering, and serves reports until no message is left. It fails only if
    /// `timeout` passes first: a message's own failure goes to its report.
    fn flush<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()>;

    /// Gives messages up. Their reports are served by the next poll or flush.
    fn purge(&self, flags: PurgeConfig);

    /// Fences any earlier producer with this transactional id. It comes once, before any transaction.
    /// After a timeout the work goes on, and another call waits for it.
    fn init_transactions<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()>;

    /// Opens a transaction. Outside one, a transactional producer refuses to send.
    fn begin_transaction(&self) -> KafkaResult<()>;

    /// Makes a group's offsets part of the transaction. Each is the next message to read, and entries
    /// without a number are left out. The group refuses them if it has gone on without the member.
    fn send_offsets_to_transaction<T: Into<Timeout>>(
        &self,
        offsets: &TopicPartitionList,
        cgm: &ConsumerGroupMetadata,
        timeout: T,
    ) -> KafkaResult<()>;

    /// Flushes, and then commits the transaction. Each step may take `timeout`. A commit that has
    /// timed out goes on, and only another call to this can follow it.
    fn commit_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()>;

    /// Purges the queue, waits until all reports have been served, and aborts the transaction. It
    /// serves none itself, so a [`BaseProducer`](super::BaseProducer) must be flushed first or polled
    /// meanwhile. An abort that has timed out is resumed by another call.
    fn abort_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()>;
}

/// The body of an implementation that leaves everything to the producer in the field `producer`.
macro_rules! forward_to_inner_producer {
    ($context:ty) => {
        fn client(&self) -> &$crate::client::Client<$context> {
            self.producer.client()
        }

        fn in_flight_count(&self) -> i32 {
            self.producer.in_flight_count()
        }

        fn flush<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
            self.producer.flush(timeout)
        }

        fn purge(&self, flags: $crate::producer::PurgeConfig) {
            self.producer.purge(flags);
        }

        fn init_transactions<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
            self.producer.init_transactions(timeout)
        }

        fn begin_transaction(&self) -> KafkaResult<()> {
            self.producer.begin_transaction()
        }

        fn send_offsets_to_transaction<T: Into<Timeout>>(
            &self,
            offsets: &$crate::TopicPartitionList,
            cgm: &$crate::consumer::ConsumerGroupMetadata,
            timeout: T,
        ) -> KafkaResult<()> {
            self.producer.send_offsets_to_transaction(offsets, cgm, timeout)
        }

        fn commit_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
            self.producer.commit_transaction(timeout)
        }

        fn abort_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
            self.producer.abort_transaction(timeout)
        }
    };
}
pub(super) use forward_to_inner_producer;
