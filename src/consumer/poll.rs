//! Handing records to the application.
//!
//! Taking records, moving the position and returning are one synchronous step. That is what makes
//! every method here safe to cancel.

use std::mem;
use std::sync::Arc;

use tokio::task::yield_now;

use super::decoding::{decode, offload, work_ahead};
use super::fetch::{DecodeJob, Hold, Rules, Turn};
use super::loan::Loan;
use super::state::{Shared, State};
use super::streams::Delivery;
use super::{Batch, Consumer, Event, OwnedRecord, SubscriptionType};
use crate::runtime::{now, sleep_until};
use crate::{Error, Result, TopicPartition};

/// What one poll leaves for the next.
#[derive(Default)]
pub(super) struct Reader {
    /// A backlog would keep a poll from ever waiting, and so starve the runtime's other tasks.
    owes_yield: bool,
    /// Errors and records alternate, so that neither can crowd out the other.
    records_are_due: bool,
    loan: Option<Loan>,
}

/// Whose records a reader takes.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    All,
    Only(&'a TopicPartition),
    /// Partitions have readers of their own, and this one takes the rest: events and errors.
    Nothing,
}

pub(super) enum Step {
    Records(Batch, Option<Arc<Hold>>),
    News(Event),
    Decode(DecodeJob),
    Wait,
    End,
}

impl Consumer {
    /// Waits for records or another [`Event`]. Calling it marks all records handed out before as
    /// processed.
    ///
    /// An error about one partition leaves the others going, and comes again about once a second
    /// until a seek or the cluster mends it. After one that [is fatal](Error::is_fatal), stop polling.
    ///
    /// It is safe to cancel, as in `select!`: no record is lost. A poll that is cancelled while it
    /// waits has still marked the earlier records as processed.
    pub async fn poll(&mut self) -> Result<Event> {
        let event = self.reader.next(&self.shared, self.shared.config.max_poll_records).await?;
        if let Event::CommitFailed(_) = event {
            self.shared.lock().unseen_commit_failure = None;
        }
        Ok(event)
    }

    /// Like [`poll`](Self::poll), but passes over events other than records. It gives `None` only
    /// at the end of a bounded read. It is safe to cancel.
    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.next_batch_up_to(usize::MAX).await
    }

    /// Like [`next_batch`](Self::next_batch), with at most `limit` records. The position moves
    /// over those alone. It is safe to cancel.
    pub async fn next_batch_up_to(&mut self, limit: usize) -> Result<Option<Batch>> {
        if limit == 0 {
            return Err(Error::usage("a batch cannot be limited to 0 records"));
        }
        let limit = limit.min(self.shared.config.max_poll_records);
        loop {
            match self.reader.next(&self.shared, limit).await? {
                Event::Records(batch) => return Ok(Some(batch)),
                Event::End => return Ok(None),
                _ => {}
            }
        }
    }

    /// Like [`next_batch`](Self::next_batch), for one record. It is safe to cancel.
    #[inline]
    pub async fn recv(&mut self) -> Result<Option<OwnedRecord>> {
        if let Some(loan) = &mut self.reader.loan
            && let Some(record) = loan.take(&self.shared.cursor)
        {
            return Ok(Some(record));
        }
        Ok(self.next_batch_up_to(1).await?.map(Batch::into_first))
    }
}

impl Reader {
    async fn next(&mut self, shared: &Arc<Shared>, limit: usize) -> Result<Event> {
        self.loan = None;
        if self.take_yield() {
            // A poll that is cancelled during the yield has still been called.
            shared.lock().finish_last_batch();
            yield_now().await;
        }
        loop {
            let deliverable = shared.deliverable.notified();
            match self.polled_step(shared, limit).inspect_err(|_| self.owe_yield())? {
                Step::Records(batch, _) => return Ok(Event::Records(batch)),
                Step::News(event) => return Ok(event),
                Step::End => {
                    self.owe_yield();
                    return Ok(Event::End);
                }
                Step::Decode(job) => {
                    if !self.decode(shared, job) {
                        yield_now().await;
                    }
                }
                Step::Wait => {
                    let waiting = shared.wait_as_reader(&shared.lock(), deliverable);
                    waiting.await;
                }
            }
        }
    }

    fn polled_step(&mut self, shared: &Arc<Shared>, limit: usize) -> Result<Step> {
        let mut state = shared.lock();
        if state.delivery != Delivery::Polled {
            return Err(Error::usage("this consumer's records come from its stream").fatal());
        }
        let step = self.step(shared, &mut state, Scope::All, limit)?;
        let job_ahead = state.begin_working_ahead(shared);
        if limit == 1 && matches!(step, Step::Records(..)) {
            self.loan = state.lend(&shared.cursor);
        }
        drop(state);
        if let Some(job) = job_ahead {
            work_ahead(shared, job);
        }
        Ok(step)
    }

    pub fn owe_yield(&mut self) {
        self.owes_yield = true;
    }

    pub fn take_yield(&mut self) -> bool {
        mem::take(&mut self.owes_yield)
    }

    pub fn step(
        &mut self,
        shared: &Shared,
        state: &mut State,
        scope: Scope<'_>,
        limit: usize,
    ) -> Result<Step> {
        if let Some(error) = &state.fatal {
            return Err(error.clone());
        }
        if !matches!(scope, Scope::Only(_))
            && let Some(event) = state.begin_poll(shared)?
        {
            return Ok(Step::News(event));
        }
        if !self.records_are_due {
            self.take_error(state, scope)?;
        }
        let rules = Rules {
            limit,
            may_offload: shared.cluster.may_offload(),
            max_in_flight: (state.delivery != Delivery::Polled)
                .then_some(shared.config.max_in_flight),
        };
        let (buffers, subscriptions) = (&mut state.buffers, &mut state.subscriptions);
        let turn = match scope {
            Scope::All => buffers.take_turn(subscriptions, rules),
            Scope::Only(partition) => buffers.take_from(partition, subscriptions, rules),
            Scope::Nothing => Turn::Nothing,
        };
        match turn {
            Turn::Records(batch, hold) => {
                self.records_are_due = false;
                state.metrics.count(&batch);
                Ok(Step::Records(batch, hold))
            }
            Turn::Decode(job) => Ok(Step::Decode(job)),
            Turn::Nothing => {
                if let Scope::Only(partition) = scope
                    && let Ok(ours) = state.subscriptions.get_mut(partition)
                    && ours.in_flight() < shared.config.max_in_flight
                    && mem::take(&mut ours.set_aside)
                {
                    state.brokers.wake_fetchers();
                }
                self.take_error(state, scope)?;
                let at_end = match scope {
                    Scope::Only(p) => state.subscriptions.get(p).is_ok_and(|p| p.is_finished()),
                    Scope::All | Scope::Nothing => state.is_at_end(),
                };
                Ok(if at_end { Step::End } else { Step::Wait })
            }
        }
    }

    fn take_error(&mut self, state: &mut State, scope: Scope<'_>) -> Result<()> {
        let Some(error) = state.inbox.next_error(&mut state.subscriptions, scope) else {
            return Ok(());
        };
        self.records_are_due = true;
        Err(error)
    }

    /// Does a job here or on another thread. Gives `false` if it took time and brought no records,
    /// and then the caller should let other tasks run.
    pub fn decode(&mut self, shared: &Arc<Shared>, job: DecodeJob) -> bool {
        if !job.is_offloaded() {
            self.owes_yield = decode(shared, job);
            return self.owes_yield;
        }
        offload(shared, job);
        true
    }
}

impl State {
    fn finish_last_batch(&mut self) {
        self.buffers.mark_processed(&mut self.subscriptions);
    }

    /// The application is back for more. Gives any event that must come before records.
    fn begin_poll(&mut self, shared: &Shared) -> Result<Option<Event>> {
        self.has_polled = true;
        self.finish_last_batch();
        if self.note_poll() {
            shared.wake_all();
        }
        if let Some(event) = self.inbox.next_event() {
            if let Event::Revoking(_) = event {
                self.note_revoking_seen();
            }
            return Ok(Some(event));
        }
        if let Some(error) = &self.membership.expelled {
            return Err(error.clone().fatal());
        }
        if self.subscriptions.subscription_type() == SubscriptionType::None {
            let error = Error::usage("the consumer has nothing to read");
            return Err(error.with_advice("assign or subscribe first").fatal());
        }
        Ok(None)
    }
}

impl Shared {
    /// A reader with a group wakes now and then, since only polling shows that it is still there.
    pub(super) fn wait_as_reader<F: Future<Output = ()>>(
        &self,
        state: &State,
        deliverable: F,
    ) -> impl Future<Output = ()> + use<F> {
        let in_group = self.config.group.is_some()
            && state.subscriptions.subscription_type() != SubscriptionType::Manual;
        let wake_at = in_group.then(|| now() + self.config.membership.max_poll_interval() / 10);
        async move {
            tokio::select! { biased; () = deliverable => {}, () = sleep_until(wake_at) => {} }
        }
    }
}
