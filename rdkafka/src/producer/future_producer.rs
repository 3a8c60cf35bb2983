//! The producer that reports deliveries through futures.

use std::error::Error;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::base_producer::BaseProducer;
use super::context::{NoCustomPartitioner, PARTITION_UA, Partitioner, ProducerContext};
use super::interface::{Producer, forward_to_inner_producer};
pub use super::record::FutureRecord;
use super::threaded::ThreadedProducer;
use crate::client::{ClientContext, DefaultClientContext, OAuthToken};
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext, RDKafkaLogLevel};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::message::{DeliveryResult, Message, OwnedMessage, Timestamp, ToBytes};
use crate::runtime;
use crate::statistics::Statistics;
use crate::util::{AsyncRuntime, DefaultRuntime, Timeout};

/// How often a send looks for room in a full queue.
const QUEUE_FULL_PAUSE: Duration = Duration::from_millis(100);

/// Where a message was written.
#[derive(Debug, PartialEq, Eq)]
pub struct Delivery {
    /// Its partition.
    pub partition: i32,
    /// Its offset, or -1001 if the broker has not told it, as with `acks=0`.
    pub offset: i64,
    /// Its timestamp, which is the broker's if the topic is set to log append time.
    pub timestamp: Timestamp,
}

/// How a send has ended. A failure comes with a copy of the message.
pub type OwnedDeliveryResult = Result<Delivery, (KafkaError, OwnedMessage)>;

/// The outcome of a message that has been queued. Dropping it does not stop the send.
///
/// If the producer is dropped first, the message fails as purged. The future is cancelled only if its
/// report could not be served.
#[allow(missing_debug_implementations)]
pub struct DeliveryFuture(oneshot::Receiver<OwnedDeliveryResult>);

impl Future for DeliveryFuture {
    type Output = Result<OwnedDeliveryResult, oneshot::Canceled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx)
    }
}

/// The context of a [`FutureProducer`]. It completes the futures, and leaves all else to `C`.
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct FutureProducerContext<C: ClientContext + 'static>(C);

impl<C: ClientContext + 'static> ClientContext for FutureProducerContext<C> {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = C::ENABLE_REFRESH_OAUTH_TOKEN;

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.0.log(level, facility, message);
    }

    fn stats(&self, statistics: Statistics) {
        self.0.stats(statistics);
    }

    fn stats_raw(&self, json: &[u8]) {
        self.0.stats_raw(json);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.0.error(error, reason);
    }

    fn generate_oauth_token(&self, config: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        self.0.generate_oauth_token(config)
    }
}

impl<C, Part> ProducerContext<Part> for FutureProducerContext<C>
where
    C: ClientContext + 'static,
    Part: Partitioner,
{
    type DeliveryOpaque = Box<oneshot::Sender<OwnedDeliveryResult>>;

    fn delivery(&self, result: &DeliveryResult<'_>, future: Self::DeliveryOpaque) {
        let owned = result.as_ref().map_err(|(error, message)| (error.clone(), message.detach()));
        // Nobody may be waiting any more.
        let _ = future.send(owned.map(|written| Delivery {
            partition: written.partition(),
            offset: written.offset(),
            timestamp: written.timestamp(),
        }));
    }
}

/// A producer whose sends can be awaited, under any executor. Clones are cheap, and share one queue.
///
/// Dropping the last clone gives the messages 100 ms more, and purges the rest.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use std::time::Duration;
///
/// use rdkafka::producer::{FutureProducer, FutureRecord};
///
/// # async fn example(config: rdkafka::ClientConfig) -> rdkafka::error::KafkaResult<()> {
/// let producer: FutureProducer = config.create()?;
/// let record = FutureRecord::to("orders").key("customer-7").payload("one book");
/// let written = producer.send(record, Duration::from_secs(5)).await.map_err(|(error, _)| error)?;
/// println!("at offset {} of partition {}", written.offset, written.partition);
/// # Ok(()) }
/// ```
#[must_use = "dropping the producer stops it"]
#[allow(missing_debug_implementations)]
pub struct FutureProducer<C = DefaultClientContext, R = DefaultRuntime, Part = NoCustomPartitioner>
where
    Part: Partitioner,
    C: ClientContext + 'static,
{
    producer: Arc<ThreadedProducer<FutureProducerContext<C>, Part>>,
    _runtime: PhantomData<R>,
}

impl<C: ClientContext + 'static, R> Clone for FutureProducer<C, R> {
    fn clone(&self) -> Self {
        Self { producer: self.producer.clone(), _runtime: PhantomData }
    }
}

impl<R: AsyncRuntime> FromClientConfig for FutureProducer<DefaultClientContext, R> {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultClientContext)
    }
}

impl<C, R> FromClientConfigAndContext<C> for FutureProducer<C, R>
where
    C: ClientContext + 'static,
    R: AsyncRuntime,
{
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        // A future whose success went unreported would never end.
        let base = BaseProducer::open(config, FutureProducerContext(context), true)?;
        Ok(Self { producer: Arc::new(ThreadedProducer::start(base)?), _runtime: PhantomData })
    }
}

impl<C, R> FutureProducer<C, R>
where
    C: ClientContext + 'static,
    R: AsyncRuntime,
{
    /// Queues a message when it is first polled, and waits until it is written or has failed.
    ///
    /// `queue_timeout` limits only the wait for room in a full queue. `message.timeout.ms` limits the
    /// rest. Once the message is queued, cancelling this does not stop the send.
    pub async fn send<K, P, T>(
        &self,
        mut record: FutureRecord<'_, K, P>,
        queue_timeout: T,
    ) -> OwnedDeliveryResult
    where
        K: ToBytes + ?Sized,
        P: ToBytes + ?Sized,
        T: Into<Timeout>,
    {
        const FULL: RDKafkaErrorCode = RDKafkaErrorCode::QueueFull;
        // The clock is read only if the queue is full.
        let (queue_timeout, mut deadline) = (queue_timeout.into(), None);
        let mut has_time = || {
            let deadline = deadline.get_or_insert_with(|| runtime::deadline(queue_timeout));
            deadline.is_none_or(|deadline| Instant::now() < deadline)
        };
        let delivery = loop {
            record = match self.send_result(record) {
                Ok(delivery) => break delivery,
                Err((KafkaError::MessageProduction(FULL), record)) if has_time() => record,
                Err((error, record)) => return Err((error, copy_of(record))),
            };
            R::delay_for(QUEUE_FULL_PAUSE).await;
        };
        delivery.await.expect("a producer that is borrowed serves every report")
    }

    /// Queues a message now, or gives it back if it is refused. It never waits.
    #[allow(clippy::result_large_err)]
    pub fn send_result<'a, K, P>(
        &self,
        record: FutureRecord<'a, K, P>,
    ) -> Result<DeliveryFuture, (KafkaError, FutureRecord<'a, K, P>)>
    where
        K: ToBytes + ?Sized,
        P: ToBytes + ?Sized,
    {
        let (sender, receiver) = oneshot::channel();
        match self.producer.send(record.with_opaque(Box::new(sender))) {
            Ok(()) => Ok(DeliveryFuture(receiver)),
            Err((error, refused)) => Err((error, refused.split_off_opaque().0)),
        }
    }

    /// Serves reports on this thread too, which no program needs to do.
    pub fn poll<T: Into<Timeout>>(&self, timeout: T) {
        self.producer.poll(timeout);
    }
}

fn copy_of<K: ToBytes + ?Sized, P: ToBytes + ?Sized>(
    refused: FutureRecord<'_, K, P>,
) -> OwnedMessage {
    let FutureRecord { topic, partition, payload, key, timestamp, headers } = refused;
    let (payload, key) =
        (payload.map(|it| it.to_bytes().into()), key.map(|it| it.to_bytes().into()));
    let timestamp = timestamp.map_or(Timestamp::NotAvailable, Timestamp::from);
    let partition = partition.unwrap_or(PARTITION_UA);
    OwnedMessage::new(payload, key, topic.into(), timestamp, partition, 0, headers)
}

impl<C, R, Part> Producer<FutureProducerContext<C>, Part> for FutureProducer<C, R, Part>
where
    C: ClientContext + 'static,
    R: AsyncRuntime,
    Part: Partitioner,
{
    forward_to_inner_producer!(FutureProducerContext<C>);
}
