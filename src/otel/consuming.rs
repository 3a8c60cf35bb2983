//! Starting the spans of work on records that were read.

use std::fmt;
use std::sync::Arc;

use opentelemetry::trace::{Link, SpanBuilder, SpanKind};
use opentelemetry::{Context, KeyValue};

use super::attributes;
use super::instruments::{Instrumentation, Instruments, link_to};
use super::process_span::ProcessSpan;
use crate::cluster::Cluster;
use crate::{Batch, Record, TopicPartition};

/// As many links as OpenTelemetry's SDK keeps by default.
const MAX_LINKS: usize = 128;

/// Traces the work on a consumer's records, for code that polls or streams by itself. It comes from
/// [`Consumer::spans`](crate::Consumer::spans), and is cheap to clone.
///
/// If the client has not been given [`OpenTelemetry`](super::OpenTelemetry), it records nothing.
///
/// ```no_run
/// # async fn bill(_: &gracchus::OwnedRecord) -> gracchus::Result<()> { Ok(()) }
/// # async fn example(mut consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// let spans = consumer.spans();
/// while let Some(record) = consumer.recv().await? {
///     spans.process(record.as_record()).run(bill(&record)).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ConsumerSpans {
    instruments: Option<Arc<Instruments>>,
    group: Option<KeyValue>,
}

impl ConsumerSpans {
    pub(crate) fn new(cluster: &Cluster, group: Option<&str>) -> Self {
        let instruments = Instrumentation::of(cluster).cloned();
        Self { instruments, group: group.map(attributes::group) }
    }

    /// Starts the span of the work on one record, and counts the record as consumed. The span is a
    /// child of the record's context or, failing that, of the current one. It links to both.
    pub fn process(&self, record: Record<'_>) -> ProcessSpan {
        self.start(record, Context::current, true)
    }

    /// For a handler, whose worker's context has nothing to do with the record.
    #[inline]
    pub(super) fn attempt(&self, record: Record<'_>, is_first: bool) -> ProcessSpan {
        self.start(record, Context::new, is_first)
    }

    /// Starts one span for the work on a whole batch, and counts its records as consumed. The span
    /// is a child of the current context, and links to those of the first 128 records.
    pub fn process_batch(&self, batch: &Batch) -> ProcessSpan {
        let Some(instruments) = &self.instruments else { return ProcessSpan::none() };
        let of_metrics = self.of_metrics(batch.topic_partition());
        instruments.consumed_messages.add(batch.len() as u64, &of_metrics);
        let link = |record: Record<'_>| {
            let mut link = link_to(&self.context_of(record))?;
            link.attributes.push(attributes::offset(record.offset()));
            Some(link)
        };
        let mut about = instruments.about(&of_metrics);
        about.push(attributes::message_count(batch.len()));
        let span = span(batch.topic(), about, batch.iter().take(MAX_LINKS).filter_map(link));
        ProcessSpan::new(instruments, instruments.start(span, &Context::current()), of_metrics)
    }

    /// The context in the record's headers, for a span of your own. It is empty if they have none
    /// that is valid.
    pub fn context_of(&self, record: Record<'_>) -> Context {
        let extract =
            |it: &Arc<Instruments>| it.settings.extract(&Context::new(), record.headers());
        self.instruments.as_ref().map(extract).unwrap_or_default()
    }

    #[inline]
    fn start(&self, record: Record<'_>, ambient: fn() -> Context, is_new: bool) -> ProcessSpan {
        let Some(instruments) = &self.instruments else { return ProcessSpan::none() };
        let of_metrics = self.of_metrics(record.topic_partition());
        if is_new {
            instruments.consumed_messages.add(1, &of_metrics);
        }
        let ambient = ambient();
        let extracted = instruments.settings.extract(&ambient, record.headers());
        let mut links = Vec::from_iter([&extracted, &ambient].into_iter().filter_map(link_to));
        links.dedup();
        let is_tombstone = record.value().is_none();
        let mut about = instruments.about_record(&of_metrics, record.key(), is_tombstone);
        about.push(attributes::offset(record.offset()));
        let parent = if instruments.settings.continues_traces { extracted } else { ambient };
        let context = instruments.start(span(record.topic(), about, links), &parent);
        ProcessSpan::new(instruments, context, of_metrics)
    }

    fn of_metrics(&self, partition: &TopicPartition) -> Vec<KeyValue> {
        let mut all = attributes::operation("process", partition.topic.clone());
        all.push(attributes::partition(partition.partition()));
        all.extend(self.group.clone());
        all
    }
}

fn span(topic: &str, about: Vec<KeyValue>, links: impl IntoIterator<Item = Link>) -> SpanBuilder {
    let span = SpanBuilder::from_name(format!("process {topic}")).with_kind(SpanKind::Consumer);
    span.with_attributes(about).with_links(links.into_iter().collect())
}

impl fmt::Debug for ConsumerSpans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerSpans").field("is_on", &self.instruments.is_some()).finish()
    }
}
