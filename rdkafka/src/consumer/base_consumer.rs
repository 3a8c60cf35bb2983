//! The consumer that blocks.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use super::polling::{Poller, Turn, set_nonempty_callback};
use super::shared::Shared;
use super::state::{MAIN, QueueId};
use super::{ConsumerContext, DefaultConsumerContext, driver, statistics};
use crate::client::Client;
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext};
use crate::error::{KafkaError, KafkaResult};
use crate::message::BorrowedMessage;
use crate::runtime::{self, Task};
use crate::types::RDKafkaType;
use crate::util::Timeout;

/// A consumer that is read by calling [`poll`](Self::poll), from one thread or from several.
///
/// Dropping it blocks. It revokes its partitions, commits the stored offsets if auto-commit is on,
/// and leaves its group.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::consumer::{BaseConsumer, Consumer};
/// use rdkafka::{ClientConfig, Message};
///
/// let consumer: BaseConsumer = ClientConfig::new()
///     .set("bootstrap.servers", "localhost:9092")
///     .set("group.id", "billing")
///     .create()?;
/// consumer.subscribe(&["orders"])?;
/// for message in &consumer {
///     println!("{:?}", message?.payload());
/// }
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
pub struct BaseConsumer<C = DefaultConsumerContext>
where
    C: ConsumerContext,
{
    pub(super) shared: Arc<Shared>,
    pub(super) client: Client<C>,
    _statistics: Option<Task>,
}

impl FromClientConfig for BaseConsumer {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultConsumerContext)
    }
}

impl<C: ConsumerContext> FromClientConfigAndContext<C> for BaseConsumer<C> {
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        let (checked, kind) = (config.create_native_config()?, RDKafkaType::RD_KAFKA_CONSUMER);
        let client = Client::open(config, checked, kind, Arc::new(context))?;
        let (shared, reader) = driver::start(client.core())
            .map_err(|error| KafkaError::ClientCreation(error.to_string()))?;
        let woken = Arc::downgrade(&shared);
        client.core().notices.on_post(move || {
            if let Some(shared) = woken.upgrade() {
                shared.change(|state| state.note_notice());
            }
        });
        Ok(Self { _statistics: statistics::report(&shared, reader), shared, client })
    }
}

impl<C: ConsumerContext> BaseConsumer<C> {
    /// Waits up to `timeout` for a message or an error, and runs the callbacks that are due.
    ///
    /// Unless the timeout is [`Timeout::Never`], it also gives `None` straight after a rebalance
    /// or commit callback. An error leaves the consumer working, unless it is
    /// [`MessageConsumptionFatal`](KafkaError::MessageConsumptionFatal).
    #[inline]
    pub fn poll<T: Into<Timeout>>(&self, timeout: T) -> Option<KafkaResult<BorrowedMessage<'_>>> {
        Poller::new(self, MAIN).block(timeout.into())
    }

    /// An iterator that polls, and so never ends.
    pub fn iter(&self) -> Iter<'_, C> {
        Iter(self)
    }

    /// Sends a partition's messages to a queue of their own, those that wait already included.
    /// A queue that is not read holds back no other.
    ///
    /// Keep polling the consumer too, since only that runs its callbacks. Call this again whenever
    /// the partition is assigned anew. It gives `None` for a negative partition.
    pub fn split_partition_queue(
        self: &Arc<Self>,
        topic: &str,
        partition: i32,
    ) -> Option<PartitionQueue<C>> {
        let queue = self.shared.change(|state| state.split(topic, partition))?;
        Some(PartitionQueue { consumer: self.clone(), queue })
    }

    /// Begins to close the consumer without waiting. Go on polling until it is
    /// [`closed`](Self::closed).
    pub fn close_queue(&self) -> KafkaResult<()> {
        self.shared.require_group().map_err(KafkaError::ConsumerQueueClose)?;
        self.shared.change(|state| state.begin_closing());
        Ok(())
    }

    /// Whether [`close_queue`](Self::close_queue) has done its work.
    pub fn closed(&self) -> bool {
        self.shared.change(|state| state.is_closed())
    }

    /// Has `f` called whenever a poll would find something where it would have found nothing.
    ///
    /// It may be called on one of the client's own threads, so it must be quick, and must not call
    /// the consumer. Waking the thread that polls is what it is for.
    pub fn set_nonempty_callback<F>(&mut self, f: F)
    where
        F: Fn() + Send + Sync + 'static,
    {
        set_nonempty_callback(&self.shared, MAIN, f);
    }

    pub(super) fn base(&self) -> &Self {
        self
    }
}

impl<C: ConsumerContext> Drop for BaseConsumer<C> {
    fn drop(&mut self) {
        self.shared.change(|state| {
            state.begin_closing();
            state.set_nonempty_callback(MAIN, None)
        });
        if self.shared.require_group().is_err() {
            return;
        }
        let mut poller = Poller::new(self, MAIN);
        let closed = poll_fn(|cx| {
            while !matches!(poller.turn(Some(cx.waker())), Turn::Empty) {}
            if self.closed() { Poll::Ready(()) } else { Poll::Pending }
        });
        runtime::park_on(closed, None);
    }
}

impl<C: ConsumerContext> fmt::Debug for BaseConsumer<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = self.shared.member.group();
        f.debug_struct("BaseConsumer").field("group_id", &group).finish_non_exhaustive()
    }
}

/// The messages and errors of a [`BaseConsumer`], without end.
pub struct Iter<'a, C>(&'a BaseConsumer<C>)
where
    C: ConsumerContext;

impl<'a, C: ConsumerContext> Iterator for Iter<'a, C> {
    type Item = KafkaResult<BorrowedMessage<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.poll(Timeout::Never)
    }
}

impl<C: ConsumerContext> fmt::Debug for Iter<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Iter").field(self.0).finish()
    }
}

impl<'a, C: ConsumerContext> IntoIterator for &'a BaseConsumer<C> {
    type Item = KafkaResult<BorrowedMessage<'a>>;
    type IntoIter = Iter<'a, C>;

    fn into_iter(self) -> Iter<'a, C> {
        self.iter()
    }
}

/// The messages of one partition, from [`BaseConsumer::split_partition_queue`]. It keeps the
/// consumer open.
pub struct PartitionQueue<C>
where
    C: ConsumerContext,
{
    pub(super) consumer: Arc<BaseConsumer<C>>,
    pub(super) queue: QueueId,
}

impl<C: ConsumerContext> PartitionQueue<C> {
    /// Waits up to `timeout` for the partition's next message or error.
    #[inline]
    pub fn poll<T: Into<Timeout>>(&self, timeout: T) -> Option<KafkaResult<BorrowedMessage<'_>>> {
        Poller::new(&self.consumer, self.queue).block(timeout.into())
    }

    /// Like [`BaseConsumer::set_nonempty_callback`], for this queue.
    pub fn set_nonempty_callback<F>(&mut self, f: F)
    where
        F: Fn() + Send + Sync + 'static,
    {
        set_nonempty_callback(&self.consumer.shared, self.queue, f);
    }
}

impl<C: ConsumerContext> Drop for PartitionQueue<C> {
    fn drop(&mut self) {
        self.consumer.shared.change(|state| state.release_split(self.queue));
    }
}

impl<C: ConsumerContext> fmt::Debug for PartitionQueue<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartitionQueue").field("consumer", &self.consumer).finish_non_exhaustive()
    }
}
