//! What a broker's answer does to the acknowledgements and renewals that were in flight.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::{ApiKey, ErrorCode};

use super::State;
use super::settling::lock_lost_by;
use crate::cluster::policy::{self, Action};
use crate::share::core::acknowledgements::Acknowledgements;
use crate::share::core::acquisition::{Errand, Lock};
use crate::share::core::offsets::PartitionId;
use crate::{Error, Result};

/// A broker takes or refuses all that a request says of one partition.
pub(super) type Answers = BTreeMap<PartitionId, Result<()>>;

impl State {
    pub(super) fn apply_answers(
        &mut self,
        broker: i32,
        answers: &Answers,
        lock_timeout: Duration,
        latency: Duration,
        now: Instant,
    ) {
        let mut carried = BTreeMap::<PartitionId, Vec<Arc<Lock>>>::new();
        for it in self.ledger.all().filter(|it| it.terms.broker == broker && it.is_in_flight()) {
            carried.entry(it.terms.partition_id).or_default().push(it.lock.clone());
        }
        if !carried.is_empty() {
            self.metrics.acknowledge_latency.record(latency);
        }
        for (id, locks) in carried {
            let omitted = || Err(policy::omission(ApiKey::ShareAcknowledge));
            let answer = answers.get(&id).cloned().unwrap_or_else(omitted);
            for lock in &locks {
                match &answer {
                    Ok(()) => self.confirm(lock, lock_timeout, now),
                    Err(error) => self.refuse(lock, error, locks.len() == 1, now),
                }
            }
        }
        self.ledger.remove_finished();
    }

    fn confirm(&mut self, lock: &Lock, lock_timeout: Duration, now: Instant) {
        let Some(acquisition) = self.ledger.get(lock) else { return };
        acquisition.is_suspect = false;
        match acquisition.take_in_flight() {
            Some((Errand::Settle, sent)) => self.outcomes.confirm(sent, &mut self.effects),
            Some((Errand::Renew, _)) => {
                let told = Some(lock_timeout).filter(|it| !it.is_zero());
                acquisition.restart_lock(now, told.unwrap_or(acquisition.terms.lock_timeout));
                self.metrics.renewals =
                    self.metrics.renewals.saturating_add(acquisition.unsettled());
            }
            None => {}
        }
    }

    fn refuse(&mut self, lock: &Lock, error: &Error, was_alone: bool, now: Instant) {
        let Some(acquisition) = self.ledger.get(lock) else { return };
        let Some((errand, mut sent)) = acquisition.take_in_flight() else { return };
        let error = error.clone().with_partition(&acquisition.terms.partition);
        sent.is_in_doubt |= policy::leaves_doubt(ApiKey::ShareAcknowledge, &error);
        let action = error.error_code().map(|code| policy::action(ApiKey::ShareAcknowledge, code));
        let is_not_locked = error.error_code() == Some(ErrorCode::InvalidRecordState);

        if let Some(why) = lock.loss().filter(|_| acquisition.is_lost()) {
            self.outcomes.fail(lock.id, sent, why, &mut self.effects);
        } else if action == Some(Action::Refresh) {
            self.lose(lock, sent, leadership_ended(&error));
        } else if is_not_locked && !was_alone {
            acquisition.is_suspect = true;
            acquisition.retry(sent, now, |_| Duration::ZERO);
        } else if error.is_retriable() {
            acquisition.retry(sent, now, |failures| self.troubles.delay(failures));
        } else if errand == Errand::Renew {
            // A group may forbid renewals, and the lock is then good until it expires.
            tracing::warn!("cannot renew a lock: {error}");
            acquisition.stop_renewing();
        } else if is_not_locked {
            self.lose(lock, sent, lock_lost_by(&error, "the lock had ended"));
        } else {
            self.outcomes.fail(lock.id, sent, &error, &mut self.effects);
        }
    }

    fn lose(&mut self, lock: &Lock, sent: Acknowledgements, why: Error) {
        self.outcomes.fail(lock.id, sent, &why, &mut self.effects);
        self.lose_locks(|acquisition| acquisition.lock.id == lock.id, |_| why.clone());
    }
}

pub(super) fn leadership_ended(cause: &Error) -> Error {
    lock_lost_by(cause, "the lock ended with the broker's leadership")
}
