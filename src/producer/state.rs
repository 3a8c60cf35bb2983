//! What a producer and its tasks share, behind one short lock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use gracchus_protocol::messages::transactions::Identity;
use tokio::sync::Notify;
use tracing::Instrument;

use super::builder::Config;
use super::delivery::{Completion, Outcome};
use super::partition::{Batch, Partition};
use super::topics::Topics;
use super::transaction::{Phase, Transactional};
use crate::cluster::{Cluster, Interest};
use crate::pacer::Pacer;
use crate::runtime::{DropAlarm, Task, lock};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// Further failures that nobody has seen are only logged until the next flush.
const MAX_UNSEEN_FAILURES: usize = 1000;

pub(super) struct Shared {
    pub config: Config,
    pub cluster: Arc<Cluster>,
    pub interest: Interest,
    pub transactional: Option<Transactional>,
    state: Mutex<State>,
    /// Wakes the senders.
    pub sendable: Notify,
    /// Wakes the task that finds leaders and keeps deadlines.
    pub review: Notify,
    /// Wakes the task that gets the producer its id.
    pub identity_wanted: Notify,
    /// Wakes callers who wait for room or for a flush.
    pub settled: Notify,
}

#[derive(Default)]
pub(super) struct State {
    pub topics: Topics,
    /// Partitions whose lookup has just failed, so that a flood of sends to one fails fast. Each
    /// stands for the later ones of its topic too.
    pub missing: BTreeMap<TopicPartition, (Instant, Error)>,
    pub books: Books,
    pub identity: Option<Identity>,
    pub next_serial: u64,
    /// Callers who wait for batches to end. While there are any, none lingers.
    pub hurrying: usize,
    pub requests_in_flight: usize,
    /// Whether a delivery timer runs. It ends before that of any new batch would.
    pub has_timer: bool,
    /// Brokers whose senders will look at their partitions within a linger, and need no waking.
    pub looking_soon: BTreeSet<i32>,
    /// Why no more is sent, for good.
    pub refusal: Option<Error>,
    pub pacer: Pacer,
}

/// What the end of a batch changes outside its partition.
#[derive(Default)]
pub(super) struct Books {
    pub buffered_bytes: usize,
    pub transactional: bool,
    pub phase: Phase,
    /// With each one's number of records.
    failures: Vec<(Arc<Completion>, i32, Error)>,
}

impl Books {
    pub fn end(&mut self, batch: &Batch, outcome: Outcome) {
        self.buffered_bytes -= batch.charge();
        let Outcome::Failed(mut error) = outcome else { return batch.completion.complete(outcome) };
        if self.transactional {
            error = self.phase.fail(error);
        }
        if error.kind() != ErrorKind::Aborted {
            tracing::warn!(records = batch.records.count(), "a send failed: {error}");
            if self.failures.len() == MAX_UNSEEN_FAILURES {
                self.failures.retain(is_unseen);
            }
            if self.failures.len() < MAX_UNSEEN_FAILURES {
                self.failures.push((
                    batch.completion.clone(),
                    batch.records.count(),
                    error.clone(),
                ));
            }
        }
        batch.completion.complete(Outcome::Failed(error));
    }

    pub fn forget_failures(&mut self) {
        self.failures.clear();
    }
}

fn is_unseen((completion, records, _): &(Arc<Completion>, i32, Error)) -> bool {
    completion.seen.load(Ordering::Relaxed) < *records
}

impl State {
    pub fn each_partition(&mut self, mut visit: impl FnMut(&mut Partition, &mut Books)) {
        self.topics.partitions_mut().for_each(|partition| visit(partition, &mut self.books));
    }

    pub fn fail_all(&mut self, error: &Error) {
        self.each_partition(|partition, books| partition.fail_oldest(None, error, books));
    }

    pub fn take_unseen_failures(&mut self) -> Result<()> {
        let unseen = self.books.failures.drain(..).filter(is_unseen).map(|(.., error)| error);
        Error::combine(unseen.collect()).map_or(Ok(()), Err)
    }
}

impl Shared {
    pub fn new(
        cluster: Arc<Cluster>,
        config: Config,
        transactional: Option<Transactional>,
    ) -> Self {
        let books = Books { transactional: transactional.is_some(), ..Books::default() };
        Self {
            interest: cluster.interest(),
            config,
            cluster,
            transactional,
            state: Mutex::new(State { books, ..State::default() }),
            sendable: Notify::new(),
            review: Notify::new(),
            identity_wanted: Notify::new(),
            settled: Notify::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Makes a change, and wakes everyone.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.sendable.notify_waiters();
        self.review.notify_one();
        self.settled.notify_waiters();
        result
    }

    pub fn shut_down(&self, reason: Error) {
        self.update(|state| {
            state.fail_all(&reason);
            state.refusal.get_or_insert(reason);
        });
    }

    /// Waits until `done` holds, and lets no batch linger meanwhile.
    pub async fn hurry_until(&self, done: impl Fn(&State) -> bool) {
        struct Hurrying<'a>(&'a Shared);
        impl Drop for Hurrying<'_> {
            fn drop(&mut self) {
                self.0.lock().hurrying -= 1;
            }
        }
        self.lock().hurrying += 1;
        let _hurrying = Hurrying(self);
        self.sendable.notify_waiters();
        loop {
            let settled = self.settled.notified();
            if done(&self.lock()) {
                return;
            }
            settled.await;
        }
    }

    /// Waits for the batches that exist now to end.
    pub async fn drain(&self) {
        let first_later = self.lock().next_serial;
        let is_later = |partition: &Partition| {
            partition.oldest().is_none_or(|(serial, _)| serial >= first_later)
        };
        self.hurry_until(|state| state.topics.busy().all(|(_, partition)| is_later(partition)))
            .await;
    }

    /// Runs `work` in the background. If it does not reach its end, every send fails.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Task {
        let shared = self.clone();
        let alarm = DropAlarm::new(move || shared.shut_down(Error::task_ended(name)));
        Task::spawn(
            &self.cluster.runtime,
            alarm.disarm_after(work).instrument(tracing::info_span!("producer")),
        )
    }
}
