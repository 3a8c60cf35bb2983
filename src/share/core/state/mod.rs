//! The transitions, which are the only code that changes more than one component.

mod answering;
mod confirming;
mod diagnosing;
mod living;
mod planning;
mod reading;
mod settling;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use diagnosing::Attention;
pub use living::Membership;
pub use planning::Plan;
pub use reading::Next;
use reading::Undecided;

use super::arrival::Arrival;
use super::demand::Demand;
use super::effects::{Effects, Waiter};
use super::ledger::Ledger;
use super::metrics::ShareMetrics;
use super::outcomes::Outcomes;
use super::routing::Routing;
use super::session::Session;
use super::troubles::{Subject, Troubles};
use crate::Error;
use crate::cluster::RetrySchedule;
use crate::read::Account;
use crate::share::config::Config;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Open,
    /// Nothing more is acquired, and what has been is still handed out.
    Draining,
    /// All is settled, and the brokers are being told.
    Closing,
    Ended,
}

pub struct State {
    config: Arc<Config>,
    member_id: Arc<str>,
    stage: Stage,
    fatal: Option<Error>,
    has_dead_task: bool,
    has_warned_of_dropping: bool,
    membership: Membership,
    routing: Routing,
    /// Each has a task, which removes it in the end.
    sessions: BTreeMap<i32, Session>,
    turns: u64,
    demand: Demand,
    inbox: VecDeque<Arrival>,
    undecided: Option<Undecided>,
    ledger: Ledger,
    outcomes: Outcomes,
    troubles: Troubles,
    attention: Attention,
    /// Why a record waits for its deserializer, and when that was last said.
    missing: Option<(Error, Instant)>,
    memory: Arc<Account>,
    metrics: ShareMetrics,
    effects: Effects,
}

impl State {
    /// `on_freeing` is woken whenever fetched data is dropped.
    pub fn new(
        config: Arc<Config>,
        member_id: Arc<str>,
        retries: RetrySchedule,
        on_freeing: Waker,
        now: Instant,
    ) -> Self {
        Self {
            config,
            member_id,
            stage: Stage::Open,
            fatal: None,
            has_dead_task: false,
            has_warned_of_dropping: false,
            membership: Membership::Outside,
            routing: Routing::default(),
            sessions: BTreeMap::new(),
            turns: 0,
            demand: Demand::default(),
            inbox: VecDeque::new(),
            undecided: None,
            ledger: Ledger::default(),
            outcomes: Outcomes::default(),
            troubles: Troubles::new(retries),
            attention: Attention::new(now),
            missing: None,
            memory: Account::new(on_freeing),
            metrics: ShareMetrics::default(),
            effects: Effects::default(),
        }
    }

    #[inline]
    pub fn take_effects(&mut self) -> Option<Effects> {
        (!self.effects.is_empty()).then(|| std::mem::take(&mut self.effects))
    }

    /// Every failure to read comes here. Those that will not pass by themselves reach the reader.
    fn fail(&mut self, subject: Subject, error: Error, now: Instant) {
        tracing::debug!(%error, "cannot read");
        if error.is_fatal() {
            self.fail_for_good(error);
        } else if self.troubles.fail(subject, error, now) {
            self.wake_reader();
        }
    }

    fn fail_for_good(&mut self, error: Error) {
        self.fatal.get_or_insert(error.fatal());
        self.effects.wake(Waiter::Member);
        self.wake_reader();
    }

    fn wake_reader(&mut self) {
        let reader = self.demand.end();
        self.effects.wake_all(reader);
    }
}
