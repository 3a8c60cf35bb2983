//! The lock around a consumer's state, through which the API and the tasks reach it.
//!
//! Under the lock there is no await, no decoding and no call of the application's code. Nobody who
//! holds it thinks about wake-ups either: when the [`Guard`] is dropped, it unlocks and then wakes
//! those whom the changes concern.

mod loan;
mod observed;
mod wakeups;

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub use loan::Loan;
use loan::{Cursor, Lent};
use tracing::Instrument;
use wakeups::Wakeups;

use super::config::Config;
use super::core::{CommitId, Effects, InFlight, Published, Receipt, Scope, Standing, State};
use crate::cluster::{Cluster, Coordinator, Interest};
use crate::observe::{ConsumerInfo, ProcessMetrics};
use crate::runtime::{DropAlarm, Task, lock, now};
use crate::{Error, Result};

pub struct Shared {
    pub config: Arc<Config>,
    pub cluster: Arc<Cluster>,
    pub info: ConsumerInfo,
    pub handlers: OnceLock<ProcessMetrics>,
    /// Keeps the metadata of the assigned topics fresh.
    pub interest: Interest,
    pub wakeups: Wakeups,
    /// The connection for commits and committed offsets, if there is a group.
    coordinator: Option<Coordinator>,
    span: tracing::Span,
    locked: Mutex<Locked>,
    cursor: Cursor,
    watermark: Option<Published>,
}

struct Locked {
    state: State,
    lent: Option<Lent>,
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
    pub fn new(cluster: Arc<Cluster>, config: Config) -> Self {
        let (config, wakeups) = (Arc::new(config), Wakeups::default());
        let state = State::new(config.clone(), cluster.backoff.fork(), wakeups.on_freeing(), now());
        Self {
            span: tracing::info_span!("consumer", group = config.group.as_deref()),
            info: cluster.observer().name_consumer(config.group.clone()),
            handlers: OnceLock::new(),
            interest: cluster.interest(),
            coordinator: config.group.clone().map(|id| Coordinator::of_group(&cluster.router, id)),
            watermark: state.published_watermark(),
            locked: Mutex::new(Locked { state, lent: None }),
            cursor: Cursor::default(),
            config,
            cluster,
            wakeups,
        }
    }

    /// The way to the state. It first moves positions over records that were taken by a shortcut.
    #[inline]
    pub fn lock(&self) -> Guard<'_> {
        let mut guard = self.guard(lock(&self.locked));
        let Locked { state, lent } = &mut *guard.locked;
        if let Some(lent) = lent.take() {
            lent.end(&self.cursor, state);
        }
        state.end_streak();
        guard
    }

    #[inline]
    fn guard<'a>(&'a self, locked: MutexGuard<'a, Locked>) -> Guard<'a> {
        Guard { locked, after_unlocking: AfterUnlocking { shared: self, effects: None } }
    }

    /// Unlike `lock`, it leaves a stream's streak running.
    #[inline(always)]
    pub fn next_of_streak(&self, scope: Scope) -> Option<InFlight> {
        lock(&self.locked).state.next_of_streak(scope)
    }

    /// It leaves a stream's streak running.
    #[inline(always)]
    pub fn acknowledge(&self, InFlight { charged, receipt }: InFlight) -> bool {
        let mut locked = lock(&self.locked);
        let was_wanted = locked.state.acknowledge(receipt);
        let unused = locked.state.offer_to_streak(charged);
        // Few acknowledgements have effects, and a `Guard` would cost each a tenth of its time.
        match locked.state.may_have_effects() {
            true => self.unlock_with_effects(locked),
            false => drop(locked),
        }
        drop(unused);
        was_wanted
    }

    #[cold]
    fn unlock_with_effects(&self, locked: MutexGuard<'_, Locked>) {
        drop(self.guard(locked));
    }

    /// It leaves a stream's streak running.
    #[inline]
    pub fn standing(&self, receipt: Receipt) -> Standing {
        lock(&self.locked).state.standing(receipt)
    }

    /// Like `lock`, for a caller that shows lag to the application, so that it is kept true.
    pub fn lock_to_watch(&self) -> Guard<'_> {
        let mut state = self.lock();
        state.watch_lag();
        state
    }

    #[inline]
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    #[inline]
    pub fn watermark(&self) -> Option<i64> {
        self.watermark.as_ref()?.get()
    }

    /// An error if there is no group.
    pub fn coordinator(&self) -> Result<&Coordinator> {
        self.config.require_group()?;
        Ok(self.coordinator.as_ref().expect("a group has a coordinator"))
    }

    /// Waits until `check` has an answer. It is an error if a background task dies first.
    pub async fn wait_for<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        loop {
            let changed = self.wakeups.watchers.notified();
            let answer = {
                let mut state = self.lock();
                state.check_alive()?;
                check(&mut state)
            };
            match answer {
                Some(answer) => return Ok(answer),
                None => changed.await,
            }
        }
    }

    /// Waits until this commit and all before it have succeeded or failed.
    pub async fn wait_for_commits(&self, last: CommitId) -> Result<()> {
        self.wait_for(|state| state.commits_have_ended(last).then_some(())).await
    }

    /// Runs `work` in the background. If it does not reach its end, every waiter gets an error.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Task {
        let watched = self.death_alarm(name).disarm_after(work);
        Task::spawn(&self.cluster.runtime, watched.instrument(self.span.clone()))
    }

    pub fn death_alarm(self: &Arc<Self>, task: &'static str) -> DropAlarm {
        let shared = self.clone();
        DropAlarm::new(move || shared.lock().task_died(Error::task_ended(task)))
    }

    #[cold]
    fn apply(&self, mut effects: Effects) {
        effects.take_ownership_changes().into_iter().for_each(|change| self.tell_hooks(change));
        effects.disputed_topics().iter().for_each(|topic| self.interest.dispute(topic));
        if effects.refreshes_metadata() {
            self.interest.refresh();
        }
        self.wakeups.wake(effects);
    }
}

impl Guard<'_> {
    /// Lends `recv` the records that follow the one in hand, until the lock is next taken.
    pub fn lend(&mut self) -> Option<Loan> {
        let (loan, lent) = Loan::begin(self.lendable()?, &self.after_unlocking.shared.cursor);
        self.locked.lent = Some(lent);
        Some(loan)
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
        if self.locked.state.may_have_effects() {
            self.collect_effects();
        }
    }
}

impl Guard<'_> {
    #[inline(never)]
    fn collect_effects(&mut self) {
        if let Some(topics) = self.locked.state.take_metadata_topics() {
            self.after_unlocking.shared.interest.set(topics);
        }
        self.after_unlocking.effects = self.locked.state.take_effects();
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
