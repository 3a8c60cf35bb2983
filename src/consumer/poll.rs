//! Handing records to the application.
//!
//! Taking records, moving the position and returning are one synchronous step. That is what makes
//! every method here safe to cancel.

use std::mem;
use std::sync::Arc;

use super::fetch::{DecodeJob, Filed, Turn};
use super::state::{Shared, State};
use super::{Batch, Consumer, Event, OwnedRecord, SubscriptionType};
use crate::runtime::now;
use crate::{Error, Result};

/// What one poll leaves for the next.
#[derive(Default)]
pub(super) struct Reader {
    /// A backlog would keep a poll from ever waiting, and so starve the runtime's other tasks.
    owes_yield: bool,
    /// Errors and records alternate, so that neither can crowd out the other.
    records_are_due: bool,
}

enum Step {
    Deliver(Event),
    Decode(DecodeJob),
    Offload(DecodeJob),
    Wait,
}

impl Consumer {
    /// Waits for records or another [`Event`]. Calling it marks all records handed out before as
    /// processed.
    ///
    /// An error about one partition leaves the others going, and comes again about once a second
    /// until a seek or the cluster mends it.
    ///
    /// It is safe to cancel, as in `select!`: no record is lost.
    pub async fn poll(&mut self) -> Result<Event> {
        let event = self.reader.next(&self.shared, self.shared.config.max_poll_records).await?;
        if let Event::CommitFailed(_) = event {
            self.shared.lock().unseen_commit_failure = None;
        }
        Ok(event)
    }

    /// Like [`poll`](Self::poll), but passes over events other than records. It gives `None` only
    /// when a read that has an end has reached it. It is safe to cancel.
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
            if let Event::Records(batch) = self.reader.next(&self.shared, limit).await? {
                return Ok(Some(batch));
            }
        }
    }

    /// Like [`next_batch`](Self::next_batch), for one record. It is safe to cancel.
    pub async fn recv(&mut self) -> Result<Option<OwnedRecord>> {
        Ok(self.next_batch_up_to(1).await?.map(Batch::into_first))
    }
}

impl Reader {
    async fn next(&mut self, shared: &Arc<Shared>, limit: usize) -> Result<Event> {
        if mem::take(&mut self.owes_yield) {
            tokio::task::yield_now().await;
        }
        loop {
            let deliverable = shared.deliverable.notified();
            let step = self.step(shared, &mut shared.lock(), limit);
            match step.inspect_err(|_| self.owes_yield = true)? {
                Step::Deliver(event) => return Ok(event),
                Step::Decode(job) => {
                    self.owes_yield = decode(shared, job);
                    if !self.owes_yield {
                        tokio::task::yield_now().await;
                    }
                }
                Step::Offload(job) => {
                    let (shared, vigil) = (shared.clone(), shared.vigil("decoding"));
                    shared.cluster.runtime.clone().spawn_blocking(move || {
                        decode(&shared, job);
                        shared.deliverable.notify_waiters();
                        vigil.end();
                    });
                }
                Step::Wait => {
                    let _waiting = Waiting::begin(shared);
                    deliverable.await;
                }
            }
        }
    }

    fn step(&mut self, shared: &Shared, state: &mut State, limit: usize) -> Result<Step> {
        state.has_polled = true;
        state.buffers.mark_processed(&mut state.subscriptions);
        if state.note_poll() {
            shared.wake_all();
        }
        if let Some(error) = &state.fatal {
            return Err(error.clone());
        }
        if let Some(event) = state.inbox.next_event() {
            if let Event::Revoking(_) = event {
                state.note_revoking_seen();
            }
            return Ok(Step::Deliver(event));
        }
        if let Some(error) = &state.membership.expelled {
            return Err(error.clone());
        }
        if state.subscriptions.subscription_type() == SubscriptionType::None {
            return Err(Error::usage("the consumer has nothing to read")
                .with_advice("assign or subscribe first"));
        }
        if !self.records_are_due {
            self.take_error(state)?;
        }
        let may_offload = shared.cluster.config.seed.is_none();
        match state.buffers.take_turn(&mut state.subscriptions, limit, may_offload) {
            Turn::Records(batch) => {
                self.records_are_due = false;
                state.metrics.records += batch.len() as u64;
                state.metrics.bytes += batch.source.block.encoded_len(batch.range.clone()) as u64;
                Ok(Step::Deliver(Event::Records(batch)))
            }
            Turn::Decode(job) if job.is_offloaded() => Ok(Step::Offload(job)),
            Turn::Decode(job) => Ok(Step::Decode(job)),
            Turn::Nothing => self.take_error(state).map(|()| Step::Wait),
        }
    }

    fn take_error(&mut self, state: &mut State) -> Result<()> {
        let Some(error) = state.inbox.next_error(&mut state.subscriptions) else { return Ok(()) };
        self.records_are_due = true;
        Err(error)
    }
}

/// Shows the group that an application which waits for records is not stuck.
struct Waiting<'a>(&'a Shared);

impl<'a> Waiting<'a> {
    fn begin(shared: &'a Shared) -> Self {
        shared.lock().membership.waiting_in_poll = true;
        Self(shared)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.lock().membership.waiting_in_poll = false;
    }
}

/// Does a job and files its result. Tells whether that made records ready.
fn decode(shared: &Shared, job: DecodeJob) -> bool {
    let done = job.run(shared.config.decode);
    let mut guard = shared.lock();
    let state = &mut *guard;
    if done.is_ok() {
        state.last_progress = now();
    }
    match state.buffers.finish(done, &mut state.subscriptions) {
        Filed::Records => return true,
        Filed::Nothing => return false,
        Filed::Refetch => {}
        Filed::Unreadable(partition, token, error) => {
            state.fail(&partition, token, error, now(), &shared.cluster.backoff);
        }
    }
    drop(guard);
    shared.wake_all();
    false
}
