//! The producers that report deliveries to their context.

use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gracchus::Leaders;
use slab::Slab;

use super::context::{
    DefaultProducerContext, NoCustomPartitioner, PARTITION_UA, Partitioner, ProducerContext,
};
use super::interface::Producer;
use super::messages::Outgoing;
use super::outbox::{Outbox, Refusal};
use super::purge::PurgeConfig;
pub use super::record::BaseRecord;
use super::settings::Settings;
pub use super::threaded::ThreadedProducer;
use super::transactions::Transactions;
use crate::client::Client;
use crate::config::{ClientConfig, FromClientConfig, FromClientConfigAndContext};
use crate::consumer::ConsumerGroupMetadata;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::logging::warn;
pub use crate::message::DeliveryResult;
use crate::message::ToBytes;
use crate::runtime::{self, Task, lock};
use crate::topic_partition_list::TopicPartitionList;
use crate::types::RDKafkaType;
use crate::util::{Timeout, current_time_millis};

/// How long dropping a producer spends on the reports of what it has purged.
const LAST_FLUSH: Duration = Duration::from_millis(500);

/// A producer that the application must [poll](Self::poll), or else its queue fills up. Messages are
/// sent in the background either way.
///
/// Dropping it purges all its messages, and serves their reports on that thread.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use std::time::Duration;
///
/// use rdkafka::ClientConfig;
/// use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
///
/// # fn example() -> rdkafka::error::KafkaResult<()> {
/// let producer: BaseProducer =
///     ClientConfig::new().set("bootstrap.servers", "localhost:9092").create()?;
/// for order in ["one book", "two pens"] {
///     let record = BaseRecord::to("orders").key("customer-7").payload(order);
///     producer.send(record).map_err(|(error, _record)| error)?;
///     producer.poll(Duration::ZERO);
/// }
/// producer.flush(Duration::from_secs(30))
/// # }
/// ```
pub struct BaseProducer<C = DefaultProducerContext, Part = NoCustomPartitioner>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    _statistics: Option<Task>,
    transactions: Transactions,
    outbox: Arc<Outbox>,
    /// Boxed, so that the producer is `Unpin` whatever they are.
    opaques: Box<Mutex<Slab<C::DeliveryOpaque>>>,
    client: Client<C>,
    _partitioner: PhantomData<Part>,
}

runtime::unwind_safe!(Outbox, Transactions);

impl FromClientConfig for BaseProducer<DefaultProducerContext> {
    fn from_config(config: &ClientConfig) -> KafkaResult<Self> {
        Self::from_config_and_context(config, DefaultProducerContext)
    }
}

impl<C, Part> FromClientConfigAndContext<C> for BaseProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    fn from_config_and_context(config: &ClientConfig, context: C) -> KafkaResult<Self> {
        Self::open(config, context, false)
    }
}

impl<C, Part> BaseProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    /// `needs_every_report` overrides `delivery.report.only.error`.
    pub(super) fn open(
        config: &ClientConfig,
        context: C,
        needs_every_report: bool,
    ) -> KafkaResult<Self> {
        let (checked, kind) = (config.create_native_config()?, RDKafkaType::RD_KAFKA_PRODUCER);
        let client = Client::open(config, checked, kind, Arc::new(context))?;
        let (core, is_custom) =
            (client.core(), client.context().get_custom_partitioner().is_some());
        let mut settings = Settings::read(&core.config, is_custom)?;
        settings.reports_successes |= needs_every_report;

        let (builder, outbox) = (settings.builder(core), Outbox::new(core, settings));
        if outbox.settings.transactional_id.is_none() {
            let built = builder.clone().build();
            let native = built.map_err(|error| KafkaError::ClientCreation(error.to_string()))?;
            outbox.native.get_or_init(|| native);
        }
        let (waking, counting) = (Arc::downgrade(&outbox), Arc::downgrade(&outbox));
        core.notices.on_post(move || waking.upgrade().iter().for_each(|it| it.inbox.wake()));
        let learning = Arc::downgrade(&outbox);
        let _ = core.on_partition_count.set(Box::new(move |topic, count, deadline| {
            learning.upgrade().iter().for_each(|it| it.learn_of(topic, count, deadline));
        }));
        let _statistics = crate::statistics::report(core, move |statistics| {
            counting.upgrade().iter().for_each(|outbox| outbox.fill(statistics));
        });
        let (transactions, opaques) = (Transactions::new(outbox.clone(), builder), Box::default());
        Ok(Self { _statistics, transactions, outbox, opaques, client, _partitioner: PhantomData })
    }

    /// Queues a message, and never waits. If it is refused, the record comes back with the error and
    /// gets no report. `QueueFull` passes once earlier reports have been served.
    #[allow(clippy::result_large_err, clippy::type_complexity)]
    pub fn send<'a, K, P>(
        &self,
        record: BaseRecord<'a, K, P, C::DeliveryOpaque>,
    ) -> Result<(), (KafkaError, BaseRecord<'a, K, P, C::DeliveryOpaque>)>
    where
        K: ToBytes + ?Sized,
        P: ToBytes + ?Sized,
    {
        let ((mut record, opaque), now) = (record.split_off_opaque(), current_time_millis());
        let (key, payload) = (record.key.map(K::to_bytes), record.payload.map(P::to_bytes));
        let opaque = lock(&self.opaques).insert(opaque);
        let mut message = Outgoing {
            partition: record.partition.unwrap_or(PARTITION_UA),
            key,
            payload,
            timestamp: record.timestamp.filter(|millis| *millis != 0).unwrap_or(now),
            headers: &mut record.headers,
            opaque,
        };
        let queued = self.queue(record.topic, &mut message, now);
        queued.map_err(|error| (error, record.with_opaque(lock(&self.opaques).remove(opaque))))
    }

    fn queue(&self, topic: &str, message: &mut Outgoing<'_>, now: i64) -> KafkaResult<()> {
        self.catch_up();
        let mut was_asked = false;
        loop {
            match self.outbox.send(topic, message, now, was_asked) {
                Ok(()) => return Ok(()),
                Err(Refusal::Error(code)) => return Err(KafkaError::MessageProduction(code)),
                Err(Refusal::NulInTopic) => return Ok(CString::new(topic).map(drop)?),
                Err(Refusal::Unpartitioned(leaders)) => {
                    (message.partition, was_asked) =
                        (self.partition(topic, message.key, &leaders), true);
                }
            }
        }
    }

    fn partition(&self, topic: &str, key: Option<&[u8]>, leaders: &Leaders) -> i32 {
        let is_available = |partition| leaders.of(partition).is_some();
        let partitioner = self.client.context().get_custom_partitioner();
        let partitioner = partitioner.expect("the context had a partitioner when it was created");
        partitioner.partition(topic, key, leaders.partition_count(), is_available)
    }

    /// Does what background tasks cannot, because it runs the application's code.
    #[inline]
    fn catch_up(&self) {
        while self.outbox.has_questions()
            && let Some(mut it) = self.outbox.next_question()
        {
            it.answer = self.partition(&it.topic, it.key.as_deref(), &it.leaders);
        }
        if !self.outbox.settings.reports_successes {
            drop(self.take_opaques(self.outbox.take_unreported().into_iter()));
        }
    }

    fn take_opaques(&self, places: impl Iterator<Item = usize>) -> Vec<C::DeliveryOpaque> {
        let mut opaques = lock(&self.opaques);
        places.map(|place| opaques.remove(place)).collect()
    }

    /// Serves delivery reports, errors, logs and statistics on this thread, for the whole of
    /// `timeout`. With a timeout of zero, it serves one batch of reports at most.
    pub fn poll<T: Into<Timeout>>(&self, timeout: T) {
        match timeout.into() {
            Timeout::After(Duration::ZERO) => self.serve_next(),
            timeout => self.serve_until(runtime::deadline(timeout), || false),
        }
    }

    /// The inbox must be woken when `is_over` comes to hold.
    pub(super) fn serve_until(&self, deadline: Option<Instant>, is_over: impl Fn() -> bool) {
        let notices = &self.client.core().notices;
        let has_work = || !notices.is_empty() || self.outbox.has_questions();
        loop {
            self.serve_next();
            if is_over() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return;
            }
            self.outbox.inbox.wait_for_reports(deadline, || has_work() || is_over());
        }
    }

    fn serve_next(&self) {
        self.catch_up();
        self.serve_notices();
        let Some((reports, _serving)) = self.outbox.inbox.take() else { return };
        let opaques = self.take_opaques(reports.messages.opaques());
        let (context, settings) = (self.client.context(), &self.outbox.settings);
        for (result, opaque) in reports.into_results().zip(opaques) {
            if settings.reports_successes || result.is_err() {
                context.delivery(&result, opaque);
            }
        }
    }

    /// Those that come meanwhile are left, so that a flood of them cannot hold up the reports.
    fn serve_notices(&self) {
        let notices = &self.client.core().notices;
        if !notices.is_empty() {
            (0..notices.len()).map_while(|_| notices.pop()).for_each(|it| self.client.serve(&it));
        }
    }

    pub(super) fn outbox(&self) -> &Arc<Outbox> {
        &self.outbox
    }
}

impl<C, Part> Producer<C, Part> for BaseProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    fn client(&self) -> &Client<C> {
        &self.client
    }

    fn in_flight_count(&self) -> i32 {
        let count = self.outbox.inbox.outstanding().messages + self.client.core().notices.len();
        count.try_into().unwrap_or(i32::MAX)
    }

    fn flush<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
        let (inbox, timeout) = (&self.outbox.inbox, timeout.into());
        if !inbox.is_settled() && timeout != Timeout::After(Duration::ZERO) {
            let _hurry = self.outbox.hurry();
            self.serve_until(runtime::deadline(timeout), || inbox.is_settled());
            // A fatal error may have come with the last reports.
            self.serve_notices();
        }
        match inbox.is_settled() {
            true => Ok(()),
            false => Err(KafkaError::Flush(RDKafkaErrorCode::OperationTimedOut)),
        }
    }

    fn purge(&self, flags: PurgeConfig) {
        self.outbox.purge(flags);
    }

    fn init_transactions<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
        self.transactions.init(timeout.into()).map_err(KafkaError::Transaction)
    }

    fn begin_transaction(&self) -> KafkaResult<()> {
        self.transactions.begin().map_err(KafkaError::Transaction)
    }

    fn send_offsets_to_transaction<T: Into<Timeout>>(
        &self,
        offsets: &TopicPartitionList,
        cgm: &ConsumerGroupMetadata,
        timeout: T,
    ) -> KafkaResult<()> {
        self.transactions
            .send_offsets(offsets, cgm, timeout.into())
            .map_err(KafkaError::Transaction)
    }

    fn commit_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
        let timeout = timeout.into();
        self.flush(timeout)?;
        self.transactions.commit(timeout).map_err(KafkaError::Transaction)
    }

    fn abort_transaction<T: Into<Timeout>>(&self, timeout: T) -> KafkaResult<()> {
        self.transactions.abort(timeout.into()).map_err(KafkaError::Transaction)
    }
}

impl<C, Part> Drop for BaseProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    fn drop(&mut self) {
        self.purge(PurgeConfig::default().queue().inflight());
        if self.flush(LAST_FLUSH).is_err() {
            let left = self.outbox.inbox.outstanding().messages;
            warn!("a producer was dropped before the reports of {left} messages were served");
        }
    }
}

impl<C, Part> fmt::Debug for BaseProducer<C, Part>
where
    Part: Partitioner,
    C: ProducerContext<Part>,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BaseProducer")
            .field("name", &self.client.core().name)
            .finish_non_exhaustive()
    }
}
