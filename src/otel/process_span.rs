//! The span of the work on a record or a batch.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::Either;
use opentelemetry::context::FutureExt;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};

use super::attributes;
use super::instruments::Instruments;
use crate::runtime::now;

const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A span from [`ConsumerSpans`](super::ConsumerSpans). It borrows nothing, so it can go to another
/// task with its record. It ends when it is dropped, and its duration then goes into the metrics.
///
/// ```no_run
/// # fn bill(_: gracchus::Record<'_>) -> std::io::Result<()> { Ok(()) }
/// # fn example(spans: gracchus::otel::ConsumerSpans, batch: gracchus::Batch) {
/// for record in &batch {
///     let mut span = spans.process(record);
///     let _current = span.context().attach();
///     if let Err(error) = bill(record) {
///         span.fail(&error);
///     }
/// }
/// # }
/// ```
#[must_use = "the span ends when it is dropped"]
pub struct ProcessSpan(Option<Box<Started>>);

struct Started {
    instruments: Arc<Instruments>,
    context: Context,
    began: Instant,
    of_metrics: Vec<KeyValue>,
    stage: Stage,
}

enum Stage {
    /// Its owner works in it, and says if that fails.
    Open,
    /// It waits for the outcome of a future.
    Running,
    Ended,
}

impl ProcessSpan {
    #[inline]
    pub(super) fn none() -> Self {
        Self(None)
    }

    pub(super) fn new(
        instruments: &Arc<Instruments>,
        context: Context,
        of_metrics: Vec<KeyValue>,
    ) -> Self {
        let (instruments, began) = (instruments.clone(), now());
        Self(Some(Box::new(Started {
            instruments,
            context,
            began,
            of_metrics,
            stage: Stage::Open,
        })))
    }

    /// Runs `work` with the span as the current one, so that its sends continue the trace. The span
    /// ends with it, and as a failure if it gives an error, panics or is cancelled.
    pub async fn run<T, E: fmt::Display>(
        mut self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.await_outcome();
        let outcome = self.around(work).await;
        self.end_with(&outcome);
        outcome
    }

    /// The context that has this span, to make current or to use as a parent. If nothing is
    /// recorded, it is the current one.
    pub fn context(&self) -> Context {
        self.0.as_ref().map_or_else(Context::current, |started| started.context.clone())
    }

    /// Ends the span as a failure. The error's text goes into it, up to 1,024 characters.
    pub fn fail(&mut self, error: &(impl fmt::Display + ?Sized)) {
        if let Some(started) = &mut self.0 {
            let text = error.to_string().chars().take(MAX_DESCRIPTION_CHARS).collect();
            started.end(Some(("Handler", text)));
        }
    }

    /// From now on, a span that is dropped before `end_with` counts as cancelled.
    #[inline]
    pub(super) fn await_outcome(&mut self) {
        if let Some(Started { stage: stage @ Stage::Open, .. }) = self.0.as_deref_mut() {
            *stage = Stage::Running;
        }
    }

    #[inline]
    pub(super) fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        let _current = self.0.as_ref().map(|started| started.context.clone().attach());
        work()
    }

    /// Makes the span current whenever `work` is polled.
    #[inline]
    pub(super) fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        match &self.0 {
            Some(started) => Either::Left(work.with_context(started.context.clone())),
            None => Either::Right(work),
        }
    }

    #[inline]
    pub(super) fn end_with<T>(&mut self, outcome: &Result<T, impl fmt::Display>) {
        match outcome {
            Ok(_) => self.0.iter_mut().for_each(|started| started.end(None)),
            Err(error) => self.fail(error),
        }
    }
}

impl Started {
    /// A failure is its type and its description. Only the first call counts.
    fn end(&mut self, failure: Option<(&'static str, String)>) {
        if let Stage::Ended = std::mem::replace(&mut self.stage, Stage::Ended) {
            return;
        }
        let span = self.context.span();
        if let Some((error_type, description)) = failure {
            span.set_status(Status::error(description));
            span.set_attribute(attributes::error_type(error_type));
            self.of_metrics.push(attributes::error_type(error_type));
        }
        let seconds = now().saturating_duration_since(self.began).as_secs_f64();
        self.instruments.process_duration.record(seconds, &self.of_metrics);
        span.end();
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.end(match self.stage {
            _ if std::thread::panicking() => Some(("Handler", "the work panicked".into())),
            Stage::Running => Some(("Cancelled", "the work was cancelled".into())),
            Stage::Open | Stage::Ended => None,
        });
    }
}

impl fmt::Debug for ProcessSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessSpan").finish_non_exhaustive()
    }
}
