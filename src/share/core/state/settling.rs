//! Settling records, and losing their locks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::share::AcknowledgeType;

use super::{Stage, State};
use crate::share::core::acknowledgements::{Acknowledgements, Receipt, Run, Verdict};
use crate::share::core::acquisition::{Acquisition, Lock};
use crate::share::core::effects::Waiter;
use crate::share::core::offsets::Offsets;
use crate::share::core::outcomes::Flush;
use crate::{Error, ErrorKind, Result};

impl State {
    /// Each acquired offset must be settled once. The types of the API see to that.
    #[inline]
    pub fn settle(
        &mut self,
        lock: &Lock,
        offsets: impl IntoIterator<Item = Offsets>,
        verdict: Verdict,
        receipt: Option<&Arc<Receipt>>,
    ) {
        self.settle_as(lock, offsets, verdict.on_the_wire(), receipt);
    }

    #[inline]
    pub(super) fn settle_as(
        &mut self,
        lock: &Lock,
        offsets: impl IntoIterator<Item = Offsets>,
        kind: AcknowledgeType,
        receipt: Option<&Arc<Receipt>>,
    ) {
        let runs = offsets.into_iter().map(|offsets| Run { offsets, kind });
        let (Some(acquisition), None) = (self.ledger.get(lock), lock.loss()) else {
            return self.settle_too_late(lock, runs.collect(), receipt);
        };
        let had_unsent = acquisition.has_unsent();
        runs.for_each(|run| acquisition.settle(run));
        receipt.into_iter().for_each(|receipt| acquisition.add_receipt(receipt.clone()));
        if receipt.is_some() || had_unsent != acquisition.has_unsent() {
            self.effects.wake(Waiter::Sessions);
        }
    }

    #[cold]
    fn settle_too_late(&mut self, lock: &Lock, runs: Vec<Run>, receipt: Option<&Arc<Receipt>>) {
        if let Some(acquisition) = self.ledger.get(lock) {
            runs.iter().for_each(|run| acquisition.settle(run.clone()));
            if acquisition.is_over() {
                self.ledger.remove(lock);
            }
        }
        if let Some(why) = lock.loss() {
            let receipts = Vec::from_iter(receipt.cloned());
            let failed = Acknowledgements { runs, receipts, is_in_doubt: false };
            self.outcomes.fail(lock.id, failed, why, &mut self.effects);
        }
    }

    /// Releases records that the application has dropped. A loop that never accepts would otherwise
    /// use up every record's deliveries in silence.
    pub fn drop_unsettled(&mut self, lock: &Lock, offsets: impl IntoIterator<Item = Offsets>) {
        let is_news = self.stage == Stage::Open && lock.loss().is_none();
        if is_news && !std::mem::replace(&mut self.has_warned_of_dropping, true) {
            tracing::warn!(
                group = &*self.config.group,
                "a record was dropped unsettled, which releases it and spends one of its deliveries; \
                 call accept, release or reject (this is logged once)"
            );
        }
        self.settle(lock, offsets, Verdict::Release, None);
    }

    pub fn time_left(&mut self, lock: &Lock, now: Instant) -> Duration {
        let acquisition = self.ledger.get(lock).filter(|_| lock.loss().is_none());
        acquisition.map_or(Duration::ZERO, |it| it.lasts_until().saturating_duration_since(now))
    }

    /// Has all that is settled sent at once. Gives the receipts to wait for.
    pub fn begin_flush(&mut self) -> (Flush, Vec<Arc<Receipt>>) {
        self.effects.wake(Waiter::Sessions);
        let receipts = self.ledger.all_mut().flat_map(Acquisition::new_receipts).collect();
        (self.outcomes.begin_flush(), receipts)
    }

    pub fn end_flush(&mut self, flush: Flush) -> Result<()> {
        self.outcomes.end_flush(flush)
    }

    pub(super) fn expire_locks(&mut self, now: Instant) {
        let has_expired = |it: &mut Acquisition| it.expires().is_some_and(|expires| expires <= now);
        let renew_for = self.config.renew_locks_for;
        self.lose_locks(has_expired, |acquisition| {
            let held = now.saturating_duration_since(acquisition.terms.since);
            let advice = match acquisition.terms.renew_for == renew_for {
                true => "raise renew_locks_for or the group's share.record.lock.duration.ms",
                false => "the broker does not renew it, so raise the group's share.record.lock.duration.ms",
            };
            lock_lost(format!("the lock expired {held:.1?} after the record was acquired")).with_advice(advice)
        });
    }

    pub(super) fn lose_locks(
        &mut self,
        mut is_lost: impl FnMut(&mut Acquisition) -> bool,
        why: impl Fn(&Acquisition) -> Error,
    ) {
        let (mut last_loss, mut records) = (None, 0u64);
        for acquisition in self.ledger.all_mut() {
            if acquisition.is_lost() || !is_lost(acquisition) {
                continue;
            }
            let why = why(acquisition).with_partition(&acquisition.terms.partition);
            records = records.saturating_add(acquisition.unsettled());
            let unsent = acquisition.lose(why.clone());
            self.outcomes.fail(acquisition.lock.id, unsent, &why, &mut self.effects);
            last_loss = Some(why);
        }
        if let Some(why) = last_loss {
            if records > 0 {
                tracing::warn!(records, "unsettled records have lost their locks: {why}");
            }
            self.metrics.lost_locks = self.metrics.lost_locks.saturating_add(records);
            self.discard_lost_arrivals();
            self.ledger.remove_finished();
            self.effects.wake(Waiter::Watchers);
            self.effects.wake(Waiter::Sessions);
        }
    }

    pub(super) fn discard_lost_arrivals(&mut self) {
        for mut arrival in std::mem::take(&mut self.inbox) {
            if arrival.lock.loss().is_none() {
                self.inbox.push_back(arrival);
            } else {
                let offsets = arrival.abandon().unknown;
                self.settle_as(&arrival.lock, offsets, AcknowledgeType::Release, None);
            }
        }
    }
}

pub(super) fn lock_lost(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::LockLost, message)
}

/// For a loss that `cause` has brought about.
pub(super) fn lock_lost_by(cause: &Error, summary: &str) -> Error {
    cause.clone().escalate(ErrorKind::LockLost, summary).retriable(false)
}
