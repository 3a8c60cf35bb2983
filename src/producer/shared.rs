//! The lock around a producer's state, through which the API and the tasks reach it.
//!
//! Under the lock there is no await, no compression and no call of the application's code. When the
//! [`Guard`] is dropped, it unlocks and then wakes those whom the changes concern.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use gracchus_protocol::messages::transactions::Identity;
use tokio::sync::Notify;
use tracing::Instrument;

use super::config::Config;
use super::core::{Effects, EndedBatch, State, Waiter};
use crate::Error;
use crate::cluster::{Cluster, Interest};
use crate::observe::{BatchEnded, Hooks, ProducerInfo, ProducerReport, Report, Reporter};
use crate::pacer::Pacer;
use crate::runtime::{DropAlarm, Task, lock, now};

pub struct Shared {
    pub config: Arc<Config>,
    pub cluster: Arc<Cluster>,
    pub info: ProducerInfo,
    /// Keeps the metadata of the topics that have been sent to fresh.
    pub interest: Interest,
    pub wakeups: Wakeups,
    locked: Mutex<Locked>,
}

/// One for each kind of `Waiter`.
#[derive(Default)]
pub struct Wakeups {
    pub senders: Notify,
    pub review: Notify,
    pub lookups: Notify,
    pub chores: Notify,
    watchers: Notify,
}

struct Locked {
    state: State,
    pacer: Pacer,
}

/// Access to the state. The effects of its transitions are applied when this is dropped.
pub struct Guard<'a> {
    // Fields are dropped in order, so the lock is released before the effects are applied.
    locked: MutexGuard<'a, Locked>,
    after_unlocking: AfterUnlocking<'a>,
}

struct AfterUnlocking<'a> {
    shared: &'a Shared,
    effects: Option<Effects>,
}

impl Shared {
    pub fn new(cluster: Arc<Cluster>, config: Config, identity: Option<Identity>) -> Self {
        let config = Arc::new(Config { has_hooks: cluster.observer().has_hooks(), ..config });
        let transactional_id = config.transactional.as_ref().map(|it| it.id.clone());
        let state = State::new(config.clone(), identity, cluster.backoff.fork());
        Self {
            info: cluster.observer().name_producer(transactional_id),
            interest: cluster.interest(),
            wakeups: Wakeups::default(),
            locked: Mutex::new(Locked { state, pacer: Pacer::default() }),
            config,
            cluster,
        }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_> {
        let after_unlocking = AfterUnlocking { shared: self, effects: None };
        Guard { locked: lock(&self.locked), after_unlocking }
    }

    /// Waits until `check` has an answer. It is asked whenever `Waiter::Watchers` is woken.
    pub async fn wait_for<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.wakeups.watchers.notified();
            if let Some(answer) = check(&mut self.lock()) {
                return answer;
            }
            changed.await;
        }
    }

    /// Runs `work` in the background. If it does not reach its end, every send fails.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Task {
        let shared = self.clone();
        let alarm = DropAlarm::new(move || shared.lock().shut_down(Error::task_ended(name)));
        let watched = alarm.disarm_after(work).instrument(tracing::info_span!("producer"));
        Task::spawn(&self.cluster.runtime, watched)
    }

    /// Few sends have effects, and the rest are quicker with this out of their way.
    #[cold]
    fn apply(&self, mut effects: Effects) {
        if let Some(rest) = effects.take_rest() {
            self.tell_hooks(rest.ended);
            rest.disputed_topics.iter().for_each(|topic| self.interest.dispute(topic));
            if rest.refreshes_metadata {
                self.interest.refresh();
            }
            rest.completed.iter().for_each(|completion| completion.wake());
            rest.wakers.into_iter().for_each(Waker::wake);
        }
        let Wakeups { senders, review, lookups, chores, watchers } = &self.wakeups;
        for (waiter, many) in [(Waiter::Senders, senders), (Waiter::Watchers, watchers)] {
            effects.wakes(waiter).then(|| many.notify_waiters());
        }
        for (waiter, one) in
            [(Waiter::Review, review), (Waiter::Lookups, lookups), (Waiter::Chores, chores)]
        {
            effects.wakes(waiter).then(|| one.notify_one());
        }
    }

    fn tell_hooks(&self, batches: Vec<EndedBatch>) {
        // The clock is read once, so that a slow hook adds nothing to the next batch's latency.
        let mut ended = None;
        for batch in batches {
            self.cluster.observer().tell(Hooks::on_batch_ended, || BatchEnded {
                producer: self.info.clone(),
                partition: batch.partition,
                records: batch.records,
                bytes: batch.bytes,
                uncompressed_bytes: batch.uncompressed_bytes,
                attempts: batch.sends.count,
                queue_time: batch.sends.queue_time,
                latency: *ended.get_or_insert_with(now) - batch.created,
                outcome: batch.outcome,
            });
        }
    }
}

impl Reporter for Shared {
    fn report(&self) -> Report {
        let (producer, metrics) = (self.info.clone(), self.lock().metrics());
        Report::Producer(Box::new(ProducerReport { producer, metrics }))
    }
}

impl Guard<'_> {
    /// Whether the caller has kept the runtime to itself, so that the senders need their turn.
    #[inline]
    pub fn must_yield(&mut self) -> bool {
        self.locked.pacer.must_yield(&self.after_unlocking.shared.cluster.runtime)
    }
}

impl Deref for Guard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.locked.state
    }
}

impl DerefMut for Guard<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.locked.state
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(effects) = self.locked.state.take_effects() {
            self.after_unlocking.effects = Some(effects);
        }
    }
}

impl Drop for AfterUnlocking<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(effects) = self.effects.take() {
            self.shared.apply(effects);
        }
    }
}
