//! A span around each try of a handler.

use futures_util::{FutureExt, TryFutureExt};

use super::consuming::ConsumerSpans;
use crate::process::{Attempt, Failure};

impl ConsumerSpans {
    /// Calls `handler`, and runs its future, within the span of its record. A timeout drops that
    /// future, so it counts as a cancellation.
    #[inline]
    pub(crate) fn handle<F, E>(
        &self,
        attempt: Attempt,
        handler: &dyn Fn(Attempt) -> F,
    ) -> impl Future<Output = Result<(), Failure>> + use<F, E>
    where
        F: Future<Output = Result<(), E>>,
        E: Into<Failure>,
    {
        let mut span = self.attempt(attempt.as_record(), attempt.number() == 1);
        span.await_outcome();
        let work = span.within(|| handler(attempt));
        span.around(work.err_into()).inspect(move |outcome| span.end_with(outcome))
    }
}
