//! A producer with a thread that polls it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::base_producer::BaseProducer;
use super::context::{DefaultProducerContext, NoCustomPartitioner, Partitioner, ProducerContext};
use super::interface::{Producer, forward_to_inner_producer};
use super::outbox::Outbox;
use super::record::BaseRecord;
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext};
use crate::error::{KafkaError, KafkaResult};
use crate::logging::warn;
use crate::message::ToBytes;
use crate::util::Timeout;

/// The real crate's thread takes up to this long to stop. Programs that never flush count on that for
/// their last messages.
const LAST_POLL: Duration = Duration::from_millis(100);

/// A [`BaseProducer`] with a thread of its own that serves its delivery reports. Clones share both.
///
/// Dropping the last clone gives the messages 100 ms more, and purges the rest.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use std::time::Duration;
///
/// use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
///
/// # fn example(config: rdkafka::ClientConfig) -> rdkafka::error::KafkaResult<()> {
/// let producer: ThreadedProducer<DefaultProducerContext> = config.create()?;
/// let record = BaseRecord::to("orders").key("customer-7").payload("one book");
/// producer.send(record).map_err(|(error, _record)| error)?;
/// producer.flush(Duration::from_secs(30))
/// # }
/// ```
#[must_use = "dropping the producer stops it"]
#[allow(missing_debug_implementations)]
pub struct ThreadedProducer<C, Part: Partitioner = NoCustomPartitioner>
where
    C: ProducerContext<Part> + 'static,
{
    // Fields are dropped in order, so the thread has let go of the producer before this one does.
    poller: Arc<Poller>,
    producer: Arc<BaseProducer<C, Part>>,
}

struct Poller {
    thread: Option<JoinHandle<()>>,
    must_stop: Arc<AtomicBool>,
    outbox: Arc<Outbox>,
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.must_stop.store(true, Ordering::Release);
        self.outbox.inbox.wake();
        // A callback may drop the last clone. Its thread then closes the producer when it returns.
        let other = self.thread.take().filter(|it| it.thread().id() != thread::current().id());
        if other.is_some_and(|thread| thread.join().is_err()) {
            warn!("the producer's polling thread had ended with a panic");
        }
    }
}

impl FromClientConfig for ThreadedProducer<DefaultProducerContext, NoCustomPartitioner> {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultProducerContext)
    }
}

impl<C, Part> FromClientConfigAndContext<C> for ThreadedProducer<C, Part>
where
    Part: Partitioner + Send + Sync + 'static,
    C: ProducerContext<Part> + 'static,
{
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        Self::start(BaseProducer::from_config_and_context(config, context)?)
    }
}

impl<C, Part> ThreadedProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part> + 'static,
{
    pub(super) fn start(producer: BaseProducer<C, Part>) -> KafkaResult<Self>
    where
        Part: Send + Sync + 'static,
    {
        let (producer, must_stop) = (Arc::new(producer), Arc::new(AtomicBool::new(false)));
        let (polled, is_stopping) = (producer.clone(), must_stop.clone());
        let poll = move || {
            polled.serve_until(None, || is_stopping.load(Ordering::Acquire));
            let (inbox, deadline) = (&polled.outbox().inbox, Instant::now() + LAST_POLL);
            polled.serve_until(Some(deadline), || inbox.is_settled());
        };
        let spawned = thread::Builder::new().name("producer polling thread".into()).spawn(poll);
        let thread = spawned.map_err(|error| {
            KafkaError::ClientCreation(format!("cannot start the polling thread: {error}"))
        })?;
        let poller = Poller { thread: Some(thread), must_stop, outbox: producer.outbox().clone() };
        Ok(Self { poller: Arc::new(poller), producer })
    }

    /// Queues a message, as [`BaseProducer::send`] does.
    #[allow(clippy::result_large_err, clippy::type_complexity)]
    pub fn send<'a, K, P>(
        &self,
        record: BaseRecord<'a, K, P, C::DeliveryOpaque>,
    ) -> Result<(), (KafkaError, BaseRecord<'a, K, P, C::DeliveryOpaque>)>
    where
        K: ToBytes + ?Sized,
        P: ToBytes + ?Sized,
    {
        self.producer.send(record)
    }

    /// Serves reports on this thread too, which no program needs to do.
    pub fn poll<T: Into<Timeout>>(&self, timeout: T) {
        self.producer.poll(timeout);
    }
}

impl<C, Part> Producer<C, Part> for ThreadedProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part> + 'static,
{
    forward_to_inner_producer!(C);
}

impl<C: ProducerContext + 'static> Clone for ThreadedProducer<C> {
    fn clone(&self) -> Self {
        Self { poller: self.poller.clone(), producer: self.producer.clone() }
    }
}
