//! Waiting for what a deserializer must fetch before it can parse a record.

use std::fmt;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use crate::cluster::Backoff;
use crate::{Error, ErrorKind, OwnedRecord, Result, TopicPartition};

type Cause = Box<dyn std::error::Error + Send + Sync>;
type Fetching = BoxFuture<'static, Result<(), Unavailable>>;

/// A wait is first reported after this long, and then again as often.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);
/// A report that is not repeated for this long is of a wait that has been given up.
pub(crate) const REPORT_LIFETIME: Duration = Duration::from_secs(3);

/// Something that a [`Deserializer`](crate::Deserializer) must fetch before it can parse a record,
/// such as a schema. See [`Deserializer::missing`](crate::Deserializer::missing).
pub struct Missing(Box<dyn FnMut() -> Fetching + Send>);

impl Missing {
    /// Each call of `fetch` makes one attempt, and keeps the result where the deserializer will
    /// find it. An attempt may be cancelled.
    pub fn new<F>(mut fetch: impl FnMut() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), Unavailable>> + Send + 'static,
    {
        Self(Box::new(move || Box::pin(fetch())))
    }
}

impl fmt::Debug for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Missing").finish_non_exhaustive()
    }
}

/// Why what is [`Missing`] could not be fetched. It is logged, so it must hold no secret.
#[derive(Debug)]
pub struct Unavailable {
    cause: Cause,
    is_outage: bool,
}

impl Unavailable {
    /// A failure that may pass by itself. It is retried for as long as it takes.
    pub fn outage(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { cause: cause.into(), is_outage: true }
    }

    /// A failure that somebody must mend, such as a wrong password. The application gets it as an
    /// error of kind [`Deserializer`](ErrorKind::Deserializer), and the record stays unfinished.
    pub fn fault(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { cause: cause.into(), is_outage: false }
    }
}

/// One record's wait for what is missing.
pub(crate) struct Wait {
    missing: Missing,
    partition: TopicPartition,
    offset: i64,
    earlier_waits: u32,
}

impl Wait {
    /// `earlier_waits` counts those since a record was last parsed. A record may need a few things,
    /// but a deserializer that is never content must not make its reader spin.
    pub(crate) fn new(missing: Missing, record: &OwnedRecord, earlier_waits: u32) -> Self {
        let (partition, offset) = (record.topic_partition().clone(), record.offset());
        Self { missing, partition, offset, earlier_waits }
    }

    /// Fetches until that succeeds or meets a fault. While it goes on, `report` is given the reason
    /// several times in each `patience`, and `None` once the wait is over.
    pub(crate) async fn fetch(
        self,
        backoff: &Backoff,
        patience: Duration,
        mut report: impl FnMut(Option<Error>),
    ) -> Result<()> {
        const WAITS_WITHOUT_PAUSE: u32 = 2;
        let Self { mut missing, partition, offset, earlier_waits } = self;
        let error = |why: &dyn fmt::Display| {
            Error::new(ErrorKind::Deserializer, format!("the record cannot be parsed yet: {why}"))
                .with_partition(&partition)
                .with_offset(offset)
        };
        let period = (patience / 4).clamp(Duration::from_millis(10), REPORT_INTERVAL);
        let mut reports = interval_at(Instant::now() + period, period);
        reports.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut reason = error(&"what it needs is being fetched").retriable(true);
        let mut pause = earlier_waits.checked_sub(WAITS_WITHOUT_PAUSE);
        loop {
            let (delay, fetch) = (pause.map(|failures| backoff.delay(failures)), &mut missing.0);
            let mut attempt = pin!(async move {
                if let Some(delay) = delay {
                    sleep(delay).await;
                }
                fetch().await
            });
            let outcome = loop {
                tokio::select! {
                    biased;
                    outcome = &mut attempt => break outcome,
                    _ = reports.tick() => report(Some(reason.clone())),
                }
            };
            let Err(Unavailable { cause, is_outage }) = outcome else {
                report(None);
                return Ok(());
            };
            reason = error(&cause).retriable(is_outage).with_source(cause);
            if !is_outage {
                report(Some(reason.clone()));
                return Err(reason);
            }
            tracing::debug!("{reason}");
            pause = Some(pause.map_or(0, |failures| failures.saturating_add(1)));
        }
    }
}

/// The wait of a stream, which goes on where it was when a call for the next record is cancelled.
#[derive(Default)]
pub(crate) struct Waiting {
    /// The mutex is never locked. It lets the stream be `Sync`.
    wait: Option<Mutex<BoxFuture<'static, Result<()>>>>,
    earlier_waits: u32,
}

impl Waiting {
    /// Takes what was missing, if anything was, when `record` was parsed.
    #[inline]
    pub(crate) fn needed(
        &mut self,
        missing: Option<Missing>,
        record: &OwnedRecord,
    ) -> Option<Wait> {
        let earlier_waits = std::mem::take(&mut self.earlier_waits);
        let wait = Wait::new(missing?, record, earlier_waits);
        self.earlier_waits = earlier_waits.saturating_add(1);
        Some(wait)
    }

    pub(crate) fn begin(&mut self, wait: impl Future<Output = Result<()>> + Send + 'static) {
        self.wait = Some(Mutex::new(Box::pin(wait)));
    }

    /// It is ready at once if there is no wait.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let Some(wait) = &mut self.wait else { return Poll::Ready(Ok(())) };
        let outcome =
            ready!(wait.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().poll(cx));
        self.wait = None;
        Poll::Ready(outcome)
    }
}
