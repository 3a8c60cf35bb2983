//! The lock around a share consumer's state, through which the API and the tasks reach it.
//!
//! Under the lock there is no await, no decoding and no call of the application's code, apart from
//! its `tracing` subscriber. When the [`Guard`] is dropped, it unlocks and then wakes those whom the
//! changes concern.

mod observed;

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Wake, Waker};

use tokio::sync::Notify;
use tracing::Instrument;

use self::observed::Observed;
pub use self::observed::Reporting;
use super::config::Config;
use super::core::{Effects, HandedOut, ShareMetrics, State, Waiter};
use crate::Error;
use crate::cluster::{Cluster, Interest};
use crate::health::Health;
use crate::runtime::{DropAlarm, Task, lock, now};

pub struct Shared {
    pub config: Arc<Config>,
    pub cluster: Arc<Cluster>,
    pub member_id: Arc<str>,
    /// Keeps the metadata of the subscribed topics fresh.
    pub interest: Interest,
    pub wakeups: Arc<Wakeups>,
    pub observed: Observed,
    span: tracing::Span,
    state: Mutex<State>,
    records: AtomicU64,
    redelivered: AtomicU64,
}

/// The first two wake one task each, and are remembered if it is busy. The others wake all who
/// wait at that moment, so call `notified` on them before looking at the state.
#[derive(Default)]
pub struct Wakeups {
    pub review: Notify,
    pub member: Notify,
    pub sessions: Notify,
    pub watchers: Notify,
    pub memory_freed: Notify,
}

/// Records are dropped without the lock, so the memory budget has a waker of its own.
impl Wake for Wakeups {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.memory_freed.notify_waiters();
    }
}

/// Access to the state. The effects of its transitions are applied when this is dropped.
pub struct Guard<'a> {
    shared: &'a Shared,
    state: Option<MutexGuard<'a, State>>,
}

impl Shared {
    pub fn new(cluster: Arc<Cluster>, config: Config) -> Self {
        let (config, wakeups) = (Arc::new(config), Arc::new(Wakeups::default()));
        let member_id = cluster.backoff.random(new_member_id);
        let (retries, on_freeing) = (cluster.backoff.fork(), wakeups.clone().into());
        let state = State::new(config.clone(), member_id.clone(), retries, on_freeing, now());
        Self {
            span: tracing::info_span!("share_consumer", group = &*config.group),
            observed: Observed::new(&cluster, config.group.clone()),
            interest: cluster.interest(),
            state: Mutex::new(state),
            records: AtomicU64::new(0),
            redelivered: AtomicU64::new(0),
            config,
            cluster,
            member_id,
            wakeups,
        }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_> {
        Guard { shared: self, state: Some(lock(&self.state)) }
    }

    /// Only the reader calls this, so a load and a store will do.
    #[inline]
    pub fn count_handed_out(&self, records: usize, delivery_count: u32) {
        let add = |total: &AtomicU64| {
            total.store(total.load(Ordering::Relaxed) + records as u64, Ordering::Relaxed);
        };
        add(&self.records);
        if delivery_count > 1 {
            add(&self.redelivered);
        }
    }

    pub fn handed_out(&self) -> HandedOut {
        let [records, redelivered] =
            [&self.records, &self.redelivered].map(|it| it.load(Ordering::Relaxed));
        HandedOut { records, redelivered }
    }

    pub fn metrics(&self) -> ShareMetrics {
        self.lock().metrics(self.handed_out())
    }

    pub fn health(&self) -> Health {
        self.lock().health(self.handed_out(), now())
    }

    /// Waits until `holds` does. It is asked again whenever the watchers are woken.
    pub async fn wait_until(&self, holds: impl Fn() -> bool) {
        loop {
            let changed = self.wakeups.watchers.notified();
            if holds() {
                return;
            }
            changed.await;
        }
    }

    /// Runs `work` in the background. If it does not reach its end, every waiter gets an error.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Task {
        let shared = self.clone();
        let alarm = DropAlarm::new(move || shared.lock().task_died(Error::task_ended(name)));
        Task::spawn(&self.cluster.runtime, alarm.disarm_after(work).instrument(self.span.clone()))
    }

    fn apply(&self, effects: Effects) {
        if !effects.leader_hints.is_empty() {
            self.interest.apply_hints(&effects.leader_hints, &[]);
        }
        effects.disputed_topics.iter().for_each(|topic| self.interest.dispute(topic));
        if effects.refreshes_metadata {
            self.interest.refresh();
        }
        let Wakeups { review, member, sessions, watchers, .. } = &*self.wakeups;
        for (waiter, notify) in [(Waiter::Review, review), (Waiter::Member, member)] {
            if effects.wakes(waiter) {
                notify.notify_one();
            }
        }
        for (waiter, notify) in [(Waiter::Sessions, sessions), (Waiter::Watchers, watchers)] {
            if effects.wakes(waiter) {
                notify.notify_waiters();
            }
        }
        effects.wakers.into_iter().for_each(Waker::wake);
    }
}

/// Kafka 4.1 takes only a UUID in Base64, whose last character holds just two bits.
fn new_member_id(rng: &mut fastrand::Rng) -> Arc<str> {
    String::from_iter((0..21).map(|_| rng.alphanumeric()).chain(['A'])).into()
}

impl Deref for Guard<'_> {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        self.state.as_ref().expect("only a drop unlocks")
    }
}

impl DerefMut for Guard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("only a drop unlocks")
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(effects) = self.state.take().and_then(|mut state| state.take_effects()) {
            self.shared.apply(effects);
        }
    }
}
