//! A handler that does all that a handler can do, and tells of it.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use gracchus::process::{Attempt, Failure};
use gracchus::{Error, OwnedRecord, TopicPartition};
use test_support::missing::Schemas;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::sleep;

use super::Plan;
use crate::history::{Id, id_of};
use crate::world::millis;

/// Longer than the drain timeout, `max_poll_interval` and `stuck_after`.
const HANG_MILLIS: u64 = 30_000;
/// One record in so many fails every time, if there are dead letters.
const POISON_EVERY: Id = 29;

/// Counts the members that have joined.
pub type MemberId = usize;

pub enum Report {
    Began {
        record: OwnedRecord,
        attempt: u32,
        /// Set unless the member has had the partition, with no seek, since its last try there.
        is_new_ownership: bool,
    },
    /// It has returned, panicked or been dropped.
    Ended {
        record: OwnedRecord,
        is_handled: bool,
    },
    Error(Error),
}

/// One member's.
pub struct Handler {
    pub member: MemberId,
    pub plan: Plan,
    pub reports: UnboundedSender<(MemberId, Report)>,
    /// Once this is set, only poison fails.
    pub is_calm: Arc<AtomicBool>,
    pub rng: Mutex<Rng>,
    pub schemas: Schemas,
    pub last_tries: Mutex<BTreeMap<TopicPartition, Attempt>>,
}

/// Reports the end of a try, however that comes.
struct Try<'a> {
    handler: &'a Handler,
    record: OwnedRecord,
    is_handled: bool,
}

impl Drop for Try<'_> {
    fn drop(&mut self) {
        let (record, is_handled) = (self.record.clone(), self.is_handled);
        self.handler.report(Report::Ended { record, is_handled });
    }
}

impl Handler {
    pub fn report(&self, report: Report) {
        // The scenario has gone only if it has failed.
        let _ = self.reports.send((self.member, report));
    }

    pub async fn handle(self: Arc<Self>, attempt: Attempt) -> Result<(), Failure> {
        if self.is_calm.load(Relaxed) {
            self.schemas.calm_down();
        }
        // Neither result may finish the record, or count against it.
        if let Err(failure) = attempt.parse(self.schemas.clone()) {
            return if self.rng.lock().unwrap().bool() {
                Ok(())
            } else {
                Err(Failure::permanent(failure.to_string()))
            };
        }
        let (record, partition) = (attempt.as_record().to_copy(), attempt.topic_partition());
        let last = self.last_tries.lock().unwrap().insert(partition.clone(), attempt.clone());
        let is_new_ownership = last.is_none_or(|last| last.is_revoked());
        let number = attempt.number();
        self.report(Report::Began { record: record.clone(), attempt: number, is_new_ownership });
        let mut this_try = Try { handler: &self, record, is_handled: false };
        let outcome = self.behave(&attempt).await;
        this_try.is_handled = outcome.is_ok();
        outcome
    }

    async fn behave(&self, attempt: &Attempt) -> Result<(), Failure> {
        let (plan, mut rng) = (self.plan, self.rng.lock().unwrap().fork());
        if plan.has_dead_letters && id_of(attempt.as_record()).is_multiple_of(POISON_EVERY) {
            return Err(if rng.bool() { Failure::permanent("poison") } else { "poison".into() });
        }
        if self.is_calm.load(Relaxed) {
            return Ok(());
        }
        let honours_revocation = rng.bool();
        // Nothing repeats only if every handler ends within the drain timeout.
        let may_hang = plan.has_hangs && (honours_revocation || plan.has_timeout || !plan.clean);
        let duration = match rng.u8(..100) {
            0..20 => 0,
            20..85 => rng.u64(..100),
            98.. if may_hang => HANG_MILLIS,
            _ => rng.u64(..700),
        };
        if duration > 0 {
            tokio::select! {
                biased;
                revoked = attempt.revoked(), if honours_revocation => return Err(revoked),
                () = sleep(millis(duration)) => {}
            }
        }
        // Without dead letters, too many failures would leave no member running.
        match rng.u16(..if plan.has_dead_letters || plan.retries > 0 { 200 } else { 2000 }) {
            0 => Err(Failure::permanent("for good")),
            // Unlike `panic!`, this prints nothing.
            1..5 => resume_unwind(Box::new("on purpose")),
            5..20 => Err("for now".into()),
            _ => Ok(()),
        }
    }
}
