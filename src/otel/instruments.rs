//! A client's tracer and meters, and what all of its spans have in common.

use std::sync::{Arc, OnceLock};

use opentelemetry::metrics::{Counter, Histogram};
use opentelemetry::trace::{Link, SpanBuilder, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};

use super::attributes;
use super::settings::OpenTelemetry;
use crate::cluster::Cluster;

/// The bounds that the conventions advise, in seconds.
const BUCKETS: [f64; 14] =
    [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0];

/// What a client that has been given [`OpenTelemetry`] keeps among its settings.
#[derive(Clone)]
pub(crate) struct Instrumentation {
    settings: OpenTelemetry,
    /// Made on first use, since the cluster's id is known only once the client has connected.
    instruments: OnceLock<Arc<Instruments>>,
}

pub(crate) struct Instruments {
    pub(super) settings: OpenTelemetry,
    of_client: Vec<KeyValue>,
    pub(super) sent_messages: Counter<u64>,
    pub(super) consumed_messages: Counter<u64>,
    pub(super) operation_duration: Histogram<f64>,
    pub(super) process_duration: Histogram<f64>,
}

impl Instrumentation {
    pub(crate) fn new(settings: OpenTelemetry) -> Self {
        Self { settings, instruments: OnceLock::new() }
    }

    /// `None` if the client has not been given OpenTelemetry.
    #[inline]
    pub(crate) fn of(cluster: &Cluster) -> Option<&Arc<Instruments>> {
        let Self { settings, instruments } = cluster.config.otel.as_ref()?;
        Some(instruments.get_or_init(|| Arc::new(Instruments::new(settings.clone(), cluster))))
    }
}

impl Instruments {
    fn new(settings: OpenTelemetry, cluster: &Cluster) -> Self {
        if settings.with_propagator(|propagator| propagator.fields().next().is_none()) {
            tracing::warn!("OpenTelemetry has no propagator, so no trace goes through headers");
        }
        let counter = |name, description| {
            let counter = settings.meter.u64_counter(name).with_description(description);
            counter.with_unit("{message}").build()
        };
        let histogram = |name, description| {
            let histogram = settings.meter.f64_histogram(name).with_description(description);
            histogram.with_unit("s").with_boundaries(BUCKETS.into()).build()
        };
        let mut of_client = vec![attributes::client_id(&cluster.config.dialer.client_id)];
        of_client.extend(cluster.router.cluster_id().map(attributes::cluster_id));
        Self {
            sent_messages: counter(
                "messaging.client.sent.messages",
                "Records that a producer has tried to send.",
            ),
            consumed_messages: counter(
                "messaging.client.consumed.messages",
                "Records that the application has been given to process.",
            ),
            operation_duration: histogram(
                "messaging.client.operation.duration",
                "The time from the start of a send to its outcome.",
            ),
            process_duration: histogram(
                "messaging.process.duration",
                "The time that the application took to process a record or a batch.",
            ),
            of_client,
            settings,
        }
    }

    /// The attributes of a span about one record: those of its metrics, and more.
    pub(super) fn about_record(
        &self,
        of_metrics: &[KeyValue],
        key: Option<&[u8]>,
        is_tombstone: bool,
    ) -> Vec<KeyValue> {
        let mut all = self.about(of_metrics);
        all.extend(key.filter(|_| self.settings.records_keys).and_then(attributes::key));
        all.extend(is_tombstone.then(attributes::tombstone));
        all
    }

    pub(super) fn about(&self, of_metrics: &[KeyValue]) -> Vec<KeyValue> {
        [of_metrics, &self.of_client].concat()
    }

    /// Gives `parent` with the new span in it.
    pub(super) fn start(&self, span: SpanBuilder, parent: &Context) -> Context {
        parent.with_span(self.settings.tracer.build_with_context(span, parent))
    }
}

/// `None` if the context has no span.
pub(super) fn link_to(context: &Context) -> Option<Link> {
    let span = context.span();
    span.span_context().is_valid().then(|| Link::with_context(span.span_context().clone()))
}
