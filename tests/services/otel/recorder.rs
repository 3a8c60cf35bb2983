//! OpenTelemetry's SDK, exporting to memory.

use std::collections::BTreeMap;

use gracchus::otel::OpenTelemetry;
pub use gracchus::otel::opentelemetry::context::FutureExt as _;
use gracchus::otel::opentelemetry::propagation::TextMapCompositePropagator;
pub use gracchus::otel::opentelemetry::trace::{SpanId, SpanKind, Status, TraceContextExt};
use gracchus::otel::opentelemetry::trace::{Tracer, TracerProvider};
pub use gracchus::otel::opentelemetry::{Context, KeyValue};
use gracchus::{Client, ClientBuilder};
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData};
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};
use opentelemetry_sdk::propagation::{BaggagePropagator, TraceContextPropagator};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracer, SdkTracerProvider, SpanData};

pub const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
pub const WRITER: &str = "b7ad6b7169203331";
pub const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/// A span's or a metric's attributes, without their common prefix.
pub type Attributes = BTreeMap<String, String>;

pub struct Recorder {
    spans: InMemorySpanExporter,
    metrics: InMemoryMetricExporter,
    tracers: SdkTracerProvider,
    meters: SdkMeterProvider,
}

impl Recorder {
    pub fn new() -> Self {
        let (spans, metrics) = (InMemorySpanExporter::default(), InMemoryMetricExporter::default());
        let tracers = SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build();
        let meters = SdkMeterProvider::builder().with_periodic_exporter(metrics.clone()).build();
        Self { spans, metrics, tracers, meters }
    }

    pub fn settings(&self) -> OpenTelemetry {
        let w3c = TextMapCompositePropagator::new(vec![
            Box::new(TraceContextPropagator::new()),
            Box::new(BaggagePropagator::new()),
        ]);
        let settings = OpenTelemetry::global().propagator(w3c);
        settings.tracer_provider(&self.tracers).meter_provider(&self.meters)
    }

    pub async fn client(&self, builder: ClientBuilder) -> Client {
        builder.opentelemetry(self.settings()).connect().await.unwrap()
    }

    pub fn tracer(&self) -> SdkTracer {
        self.tracers.tracer("application")
    }

    /// A context with a span of the application's.
    pub fn request(&self) -> Context {
        Context::new().with_span(self.tracer().start("request"))
    }

    /// Those that have ended, in that order.
    pub fn spans(&self, name: &str) -> Vec<SpanData> {
        let spans = self.spans.get_finished_spans().unwrap();
        spans.into_iter().filter(|span| span.name == name).collect()
    }

    #[track_caller]
    pub fn span(&self, name: &str) -> SpanData {
        let [span] = self.spans(name).try_into().unwrap();
        span
    }

    /// For each set of attributes, a counter's value, or a histogram's count and sum.
    pub fn metric(&self, name: &str, unit: &str) -> BTreeMap<Attributes, (u64, f64)> {
        self.meters.force_flush().unwrap();
        let export = self.metrics.get_finished_metrics().unwrap().pop().unwrap();
        let mut metrics = export.scope_metrics().flat_map(|scope| scope.metrics());
        let metric = metrics.find(|metric| metric.name() == name).unwrap();
        assert_eq!(metric.unit(), unit);
        match metric.data() {
            AggregatedMetrics::U64(MetricData::Sum(sum)) => sum
                .data_points()
                .map(|it| (attributes(it.attributes()), (it.value(), 0.0)))
                .collect(),
            AggregatedMetrics::F64(MetricData::Histogram(histogram)) => {
                let points = histogram.data_points();
                points.map(|it| (attributes(it.attributes()), (it.count(), it.sum()))).collect()
            }
            other => panic!("{name} is {other:?}"),
        }
    }
}

pub fn attributes<'a>(all: impl IntoIterator<Item = &'a KeyValue>) -> Attributes {
    let short = |it: &KeyValue| it.key.as_str().trim_start_matches("messaging.").to_owned();
    all.into_iter().map(|it| (short(it), it.value.to_string())).collect()
}

/// The attributes of an operation on the topic "orders", and `more`.
pub fn of_orders(operation: &str, more: &[(&str, &str)]) -> Attributes {
    let common = [
        ("system", "kafka"),
        ("operation.name", operation),
        ("operation.type", operation),
        ("destination.name", "orders"),
    ];
    common.iter().chain(more).map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

pub fn error_type(span: &SpanData) -> Option<String> {
    let error_type = attributes(&span.attributes).remove("error.type");
    assert_eq!(error_type.is_some(), matches!(span.status, Status::Error { .. }));
    error_type
}

pub fn links(span: &SpanData) -> Vec<String> {
    span.links.iter().map(|link| link.span_context.span_id().to_string()).collect()
}

/// The header that names this span as a parent.
pub fn traceparent(span: &SpanData) -> (String, Option<Vec<u8>>) {
    let (trace, id) = (span.span_context.trace_id(), span.span_context.span_id());
    ("traceparent".into(), Some(format!("00-{trace}-{id}-01").into()))
}
