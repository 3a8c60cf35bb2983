//! The consumer for async code.

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;

use super::base_consumer::{BaseConsumer, PartitionQueue};
use super::polling::{Poller, Turn};
use super::state::MAIN;
use super::{ConsumerContext, DefaultConsumerContext};
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext};
use crate::error::{KafkaError, KafkaResult};
use crate::message::BorrowedMessage;
use crate::util::{AsyncRuntime, DefaultRuntime};

/// A consumer that is read by awaiting [`recv`](Self::recv) or its [`stream`](Self::stream), under
/// any executor. Several tasks may read it at once, and each message goes to one of them.
///
/// Callbacks run in the task that reads. Dropping it blocks, as for a [`BaseConsumer`].
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::consumer::{Consumer, StreamConsumer};
/// use rdkafka::{ClientConfig, Message};
///
/// # async fn example() -> rdkafka::error::KafkaResult<()> {
/// let consumer: StreamConsumer = ClientConfig::new()
///     .set("bootstrap.servers", "localhost:9092")
///     .set("group.id", "billing")
///     .set("enable.auto.offset.store", "false")
///     .create()?;
/// consumer.subscribe(&["orders"])?;
/// loop {
///     let message = consumer.recv().await?;
///     println!("{:?}", message.payload());
///     consumer.store_offset_from_message(&message)?;
/// }
/// # }
/// ```
#[must_use = "a consumer closes as soon as it is dropped"]
pub struct StreamConsumer<C = DefaultConsumerContext, R = DefaultRuntime>
where
    C: ConsumerContext,
{
    base: Arc<BaseConsumer<C>>,
    _runtime: PhantomData<R>,
}

impl<R: AsyncRuntime> FromClientConfig for StreamConsumer<DefaultConsumerContext, R> {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultConsumerContext)
    }
}

impl<C, R> FromClientConfigAndContext<C> for StreamConsumer<C, R>
where
    C: ConsumerContext + 'static,
    R: AsyncRuntime,
{
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        Ok(Self { base: Arc::new(config.create_with_context(context)?), _runtime: PhantomData })
    }
}

impl<C: ConsumerContext + 'static, R> StreamConsumer<C, R> {
    /// The consumer's messages and errors. A stream holds none back, so dropping it loses nothing.
    pub fn stream(&self) -> MessageStream<'_, C> {
        MessageStream(Poller::new(&self.base, MAIN))
    }

    /// The next message or error. It is safe to cancel.
    pub async fn recv(&self) -> Result<BorrowedMessage<'_>, KafkaError> {
        self.stream().first().await
    }

    /// See [`BaseConsumer::split_partition_queue`].
    pub fn split_partition_queue(
        self: &Arc<Self>,
        topic: &str,
        partition: i32,
    ) -> Option<StreamPartitionQueue<C, R>> {
        let queue = self.base.split_partition_queue(topic, partition)?;
        Some(StreamPartitionQueue { queue, _consumer: self.clone() })
    }
}

impl<C: ConsumerContext, R> StreamConsumer<C, R> {
    pub(super) fn base(&self) -> &BaseConsumer<C> {
        &self.base
    }
}

impl<C: ConsumerContext, R> fmt::Debug for StreamConsumer<C, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamConsumer").field(&self.base).finish()
    }
}

/// The messages and errors of a [`StreamConsumer`] or a [`StreamPartitionQueue`], without end.
pub struct MessageStream<'a, C: ConsumerContext>(Poller<'a, C>);

impl<'a, C: ConsumerContext> MessageStream<'a, C> {
    #[inline]
    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<KafkaResult<BorrowedMessage<'a>>> {
        match self.0.turn(Some(cx.waker())) {
            Turn::Result(result) => Poll::Ready(result),
            Turn::Empty => Poll::Pending,
            // Whatever the callback has set in motion in this task gets its turn first.
            Turn::GroupCallback | Turn::OtherCallback => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }

    fn first(mut self) -> impl Future<Output = KafkaResult<BorrowedMessage<'a>>> {
        poll_fn(move |cx| self.poll_message(cx))
    }
}

impl<'a, C: ConsumerContext> Stream for MessageStream<'a, C> {
    type Item = KafkaResult<BorrowedMessage<'a>>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_message(cx).map(Some)
    }
}

impl<C: ConsumerContext> fmt::Debug for MessageStream<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageStream").finish_non_exhaustive()
    }
}

/// The messages of one partition, from [`StreamConsumer::split_partition_queue`]. It keeps the
/// consumer open.
pub struct StreamPartitionQueue<C, R = DefaultRuntime>
where
    C: ConsumerContext,
{
    queue: PartitionQueue<C>,
    _consumer: Arc<StreamConsumer<C, R>>,
}

impl<C: ConsumerContext, R> StreamPartitionQueue<C, R> {
    /// The partition's messages and errors.
    pub fn stream(&self) -> MessageStream<'_, C> {
        MessageStream(Poller::new(&self.queue.consumer, self.queue.queue))
    }

    /// The partition's next message or error. It is safe to cancel.
    pub async fn recv(&self) -> Result<BorrowedMessage<'_>, KafkaError> {
        self.stream().first().await
    }
}

impl<C: ConsumerContext, R> fmt::Debug for StreamPartitionQueue<C, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamPartitionQueue").field(&self.queue).finish()
    }
}
