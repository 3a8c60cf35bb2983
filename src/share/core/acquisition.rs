//! The records of one partition that one fetch has acquired. Their locks began together, and are
//! renewed and lost together.

use std::mem::take;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gracchus_protocol::messages::share::AcknowledgeType;

use super::acknowledgements::{Acknowledgements, Receipt, Run};
use super::offsets::{self, Offsets, PartitionId};
use crate::{Error, TopicPartition};

/// A lock is renewed once this part of it has passed, which leaves time for a second attempt.
const RENEW_AFTER: u32 = 3;

/// The holders' view of an acquisition, which they read without the state.
pub struct Lock {
    pub(super) id: u64,
    loss: OnceLock<Error>,
}

impl Lock {
    pub(super) fn new(id: u64) -> Arc<Self> {
        Arc::new(Self { id, loss: OnceLock::new() })
    }

    /// Why it is too late to settle the records, if it is.
    #[inline]
    pub fn loss(&self) -> Option<&Error> {
        self.loss.get()
    }
}

/// Where and for how long records were acquired.
pub struct Terms {
    pub broker: i32,
    pub partition_id: PartitionId,
    pub partition: TopicPartition,
    pub since: Instant,
    pub lock_timeout: Duration,
    /// Zero if the broker cannot renew.
    pub renew_for: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Standing {
    Locked,
    /// What was unsettled has been released, because the consumer is closing.
    GivenUp,
    /// The broker holds nothing for us. It is remembered only while the application holds records.
    Lost,
}

/// What a request carries for an acquisition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Settle,
    Renew,
}

pub struct Acquisition {
    pub terms: Terms,
    pub lock: Arc<Lock>,
    standing: Standing,
    acquired: Vec<Offsets>,
    settled: Vec<Offsets>,
    unsettled: u64,
    unsent: Acknowledgements,
    /// A renewal carries no acknowledgements.
    in_flight: Option<(Errand, Acknowledgements)>,
    /// Counted from when the answer came, so the broker's lock has surely ended by then.
    expires: Instant,
    renew_at: Option<Instant>,
    retry_at: Option<Instant>,
    failures: u32,
    /// Whether it travels alone. One bad offset makes a broker refuse all of its partition's.
    pub is_suspect: bool,
}

impl Acquisition {
    /// `acquired` ascends, and has no overlaps.
    pub fn new(lock: Arc<Lock>, terms: Terms, acquired: Vec<Offsets>) -> Self {
        let mut new = Self {
            unsettled: acquired.iter().map(offsets::count).sum(),
            expires: terms.since,
            standing: Standing::Locked,
            settled: Vec::new(),
            unsent: Acknowledgements::default(),
            in_flight: None,
            renew_at: None,
            retry_at: None,
            failures: 0,
            is_suspect: false,
            terms,
            lock,
            acquired,
        };
        new.restart_lock(new.terms.since, new.terms.lock_timeout);
        new
    }

    pub fn restart_lock(&mut self, now: Instant, lock_timeout: Duration) {
        self.terms.lock_timeout = lock_timeout;
        self.expires = now + lock_timeout;
        let is_long_enough = self.expires >= self.terms.since + self.terms.renew_for;
        self.renew_at = (!is_long_enough).then(|| now + lock_timeout / RENEW_AFTER);
    }

    /// Has the time for which the lock is renewed begin again.
    pub fn renew_afresh(&mut self, now: Instant) {
        self.terms.since = now;
        if self.expires < now + self.terms.renew_for {
            self.renew_at.get_or_insert(now);
        }
    }

    pub fn stop_renewing(&mut self) {
        (self.renew_at, self.terms.renew_for) = (None, Duration::ZERO);
    }

    /// Notes that the holder has finished with a run, which is sent unless it is too late for that.
    #[inline]
    pub fn settle(&mut self, run: Run) {
        if self.standing != Standing::GivenUp {
            self.unsettled = self.unsettled.saturating_sub(offsets::count(&run.offsets));
            offsets::append(&mut self.settled, run.offsets.clone());
        }
        if self.standing == Standing::Locked {
            self.unsent.push(run);
        }
    }

    /// Has `receipt` filled with the outcome of what is unsent.
    pub fn add_receipt(&mut self, receipt: Arc<Receipt>) {
        self.unsent.receipts.push(receipt);
    }

    /// Gives receipts for all that is settled and has no outcome yet.
    pub fn new_receipts(&mut self) -> impl Iterator<Item = Arc<Receipt>> {
        let in_flight = self.in_flight.as_mut().map(|(_, sent)| sent);
        let open = in_flight.into_iter().chain([&mut self.unsent]).filter(|it| !it.is_empty());
        open.map(|acknowledgements| {
            let receipt = Arc::<Receipt>::default();
            acknowledgements.receipts.push(receipt.clone());
            receipt
        })
    }

    /// Releases what is unsettled. Its holders are too late from now on, for the reason in `why`.
    pub fn give_up(&mut self, why: Error) {
        if self.standing == Standing::Locked {
            for offsets in self.unsettled_offsets() {
                self.settle(Run { offsets, kind: AcknowledgeType::Release });
            }
            self.standing = Standing::GivenUp;
            self.lock.loss.get_or_init(|| why);
        }
    }

    /// Gives the acknowledgements that can no longer be sent. Those in flight await their answer.
    pub fn lose(&mut self, why: Error) -> Acknowledgements {
        self.standing = Standing::Lost;
        self.lock.loss.get_or_init(|| why);
        take(&mut self.unsent)
    }

    pub fn is_lost(&self) -> bool {
        self.standing == Standing::Lost
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.unsettled == 0 && self.unsent.is_empty() && self.in_flight.is_none()
    }

    pub fn unsettled(&self) -> u64 {
        self.unsettled
    }

    pub fn unsettled_offsets(&mut self) -> Vec<Offsets> {
        self.settled.sort_unstable_by_key(|offsets| offsets.start);
        offsets::without(&self.acquired, &self.settled)
    }

    /// Whether we believe that the broker has locked any of these offsets for this acquisition.
    pub fn claims_any(&mut self, others: &[Offsets]) -> bool {
        let span = |all: &[Offsets]| Some(all.first()?.start..all.last()?.end);
        let spans = span(&self.acquired).zip(span(others));
        if self.is_lost() || !spans.is_some_and(|(ours, theirs)| offsets::overlap(&ours, &theirs)) {
            return false;
        }
        let mut claimed = self.unsettled_offsets();
        claimed.extend(self.unsent.runs.iter().map(|run| run.offsets.clone()));
        claimed.sort_unstable_by_key(|offsets| offsets.start);
        offsets::without(&claimed, others) != claimed
    }

    /// Until when the lock can be kept, if nothing goes wrong.
    pub fn lasts_until(&self) -> Instant {
        let renewed = self.renew_at.map(|_| self.terms.since + self.terms.renew_for);
        renewed.unwrap_or(self.expires).max(self.expires)
    }

    pub fn expires(&self) -> Option<Instant> {
        (!self.is_lost()).then_some(self.expires)
    }

    #[inline]
    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Whether somebody waits for the outcome of what is unsent.
    pub fn is_awaited(&self) -> bool {
        !self.unsent.receipts.is_empty()
    }

    /// From when on there is something to send for `errand`.
    pub fn due(&self, errand: Errand) -> Option<Instant> {
        let due = match errand {
            Errand::Settle => self.has_unsent().then_some(self.terms.since),
            Errand::Renew => self.renew_at.filter(|_| self.unsettled > 0 && !self.is_lost()),
        };
        due.map(|due| due.max(self.retry_at.unwrap_or(due)))
    }

    /// A renewal that is nearly due joins one that is, so that they cost few requests.
    pub fn may_join(&self, errand: Errand, now: Instant) -> bool {
        let early = match errand {
            Errand::Renew if self.retry_at.is_none() => self.terms.lock_timeout / RENEW_AFTER / 2,
            _ => Duration::ZERO,
        };
        self.due(errand).is_some_and(|due| due <= now + early)
    }

    /// Gives the runs for a request.
    pub fn send(&mut self, errand: Errand) -> Vec<Run> {
        let (runs, sent) = match errand {
            Errand::Settle => (self.unsent.runs.clone(), take(&mut self.unsent)),
            Errand::Renew => {
                let renewal = |offsets| Run { offsets, kind: AcknowledgeType::Renew };
                (self.unsettled_offsets().into_iter().map(renewal).collect(), Default::default())
            }
        };
        (self.in_flight, self.retry_at) = (Some((errand, sent)), None);
        runs
    }

    pub fn is_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn take_in_flight(&mut self) -> Option<(Errand, Acknowledgements)> {
        self.in_flight.take()
    }

    /// Has `sent` sent again, after a wait that `delay` gives for the number of earlier failures.
    pub fn retry(
        &mut self,
        sent: Acknowledgements,
        now: Instant,
        delay: impl FnOnce(u32) -> Duration,
    ) {
        self.unsent.absorb(sent);
        self.retry_at = Some(now + delay(self.failures));
        self.failures = self.failures.saturating_add(1);
    }
}
