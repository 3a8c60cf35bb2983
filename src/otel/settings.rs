//! What the application chooses.

use std::fmt;
use std::sync::Arc;

use opentelemetry::InstrumentationScope;
use opentelemetry::global::{self, BoxedTracer};
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Tracer, TracerProvider};

/// Where a client's spans and metrics go, and how trace context is written in headers. Give it to
/// [`ClientBuilder::opentelemetry`](crate::ClientBuilder::opentelemetry).
///
/// ```no_run
/// use gracchus::Client;
/// use gracchus::otel::OpenTelemetry;
/// use opentelemetry_sdk::propagation::TraceContextPropagator;
///
/// # async fn example() -> gracchus::Result<()> {
/// let otel = OpenTelemetry::global().propagator(TraceContextPropagator::new());
/// let client = Client::builder("localhost:9092").opentelemetry(otel).connect().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct OpenTelemetry {
    pub(super) tracer: Arc<BoxedTracer>,
    pub(super) meter: Meter,
    /// `None` stands for the global one.
    propagator: Option<Arc<dyn TextMapPropagator + Send + Sync>>,
    pub(super) records_keys: bool,
    pub(super) continues_traces: bool,
}

impl OpenTelemetry {
    /// Uses the global propagator, and the global providers as they are now, so set those first.
    ///
    /// OpenTelemetry's own default for the propagator does nothing. Set one here or there, or no
    /// header is written or read.
    pub fn global() -> Self {
        Self {
            tracer: Arc::new(global::tracer_with_scope(scope())),
            meter: global::meter_with_scope(scope()),
            propagator: None,
            records_keys: false,
            continues_traces: true,
        }
    }

    /// Gives spans to this provider, and not to the global one.
    pub fn tracer_provider<P>(self, provider: &P) -> Self
    where
        P: TracerProvider<Tracer: Tracer<Span: Send + Sync + 'static> + Send + Sync + 'static>,
    {
        let tracer = BoxedTracer::new(Box::new(provider.tracer_with_scope(scope())));
        Self { tracer: Arc::new(tracer), ..self }
    }

    /// Gives metrics to this provider, and not to the global one.
    pub fn meter_provider(self, provider: &impl MeterProvider) -> Self {
        Self { meter: provider.meter_with_scope(scope()), ..self }
    }

    /// Writes and reads headers with this propagator, and not with the global one.
    pub fn propagator(self, propagator: impl TextMapPropagator + Send + Sync + 'static) -> Self {
        Self { propagator: Some(Arc::new(propagator)), ..self }
    }

    /// Whether a span has its record's key, if that is UTF-8 of at most 256 bytes. The default is
    /// off, since a key may be anyone's data. Values never go into spans.
    pub fn record_keys(self, enabled: bool) -> Self {
        Self { records_keys: enabled, ..self }
    }

    /// Whether work on a record continues the trace in its headers. The default is on.
    ///
    /// Turn it off for topics whose writers you do not trust. A span then only links to the
    /// record's context, so the headers decide nothing about sampling, and their baggage is dropped.
    pub fn continue_traces(self, enabled: bool) -> Self {
        Self { continues_traces: enabled, ..self }
    }

    pub(super) fn with_propagator<T>(
        &self,
        mut work: impl FnMut(&dyn TextMapPropagator) -> T,
    ) -> T {
        match &self.propagator {
            Some(propagator) => work(&**propagator),
            None => global::get_text_map_propagator(work),
        }
    }
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("gracchus").with_version(env!("CARGO_PKG_VERSION")).build()
}

impl fmt::Debug for OpenTelemetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenTelemetry")
            .field("record_keys", &self.records_keys)
            .field("continue_traces", &self.continues_traces)
            .finish_non_exhaustive()
    }
}
