//! Deciding what to ask one broker for next.

use std::time::{Duration, Instant};

use super::budget::Account;
use super::session::Wanted;
use crate::FetchState;
use crate::consumer::state::State;

/// A long poll cannot be interrupted, so it is kept short while a partition may soon join it.
const WAIT_DURING_LOOKUP: Duration = Duration::from_millis(20);
const WAIT_DURING_PAUSE: Duration = Duration::from_millis(100);

pub(super) enum Plan {
    Fetch {
        wanted: Vec<Wanted>,
        max_wait: Duration,
        max_bytes: usize,
    },
    /// Nothing can be fetched until something changes, or until this time.
    Wait(Option<Instant>),
    /// The broker's share of the budget is used up.
    Full,
    /// Paused partitions gave up their data, which may have made room.
    Evicted,
    /// No partition is fetched from this broker any more.
    Retire,
}

impl State {
    pub(super) fn plan_fetch(
        &mut self,
        broker: i32,
        account: &Account,
        size: usize,
        mut max_wait: Duration,
        now: Instant,
    ) -> Plan {
        let allowance = self.brokers.allowance(account, account.used(), size);
        let (mut wanted, mut wake_at) = (Vec::new(), None::<Instant>);
        let (mut has_partitions, mut held_back) = (false, false);
        for (partition, state) in self.subscriptions.partitions_mut() {
            let Some(route) = state.route().filter(|_| state.source() == Some(broker)) else {
                continue;
            };
            has_partitions = true;
            if state.is_withheld() {
                max_wait = max_wait.min(WAIT_DURING_PAUSE);
            } else if let Some(at) = state.health.waits_until(now) {
                max_wait = max_wait.min(at - now + Duration::from_millis(1));
                wake_at = Some(wake_at.map_or(at, |earliest| earliest.min(at)));
            } else if state.fetch_state() != FetchState::Fetching {
                max_wait = max_wait.min(WAIT_DURING_LOOKUP);
            } else if allowance.is_none() {
                // It is the application that holds things up now, not the cluster.
                state.health.forget_outage();
                held_back = true;
            } else {
                let recovering = state.health.has_failed();
                max_wait = if recovering { Duration::ZERO } else { max_wait };
                wanted.push(Wanted {
                    partition: partition.clone(),
                    token: state.token(),
                    topic_id: route.topic_id,
                    leader_epoch: route.leader_epoch,
                    offset: state.fetch_offset,
                    recovering,
                });
            }
        }
        match allowance {
            _ if !has_partitions => Plan::Retire,
            Some(max_bytes) if !wanted.is_empty() => Plan::Fetch { wanted, max_wait, max_bytes },
            None if held_back => self.make_room(account, size),
            _ => Plan::Wait(wake_at),
        }
    }

    /// Paused partitions keep their data unless it would block the broker even after the
    /// application has read all the rest.
    fn make_room(&mut self, account: &Account, size: usize) -> Plan {
        let (paused, pinned) = self.buffers.held_by_paused(account, &self.subscriptions);
        if self.brokers.allowance(account, pinned, size).is_some() {
            return Plan::Full;
        }
        for partition in &paused {
            if let Ok(state) = self.subscriptions.get_mut(partition) {
                tracing::debug!(%partition, "dropping the prefetched data of a paused partition");
                state.rewind();
            }
        }
        self.drop_stale_buffers();
        Plan::Evicted
    }
}
