//! Deciding what to ask one broker for next.

use std::time::{Duration, Instant};

use super::budget::Account;
use super::session::Wanted;
use crate::TopicPartition;
use crate::consumer::builder::Config;
use crate::consumer::state::State;
use crate::consumer::streams::Delivery;

/// A long poll cannot be interrupted, so it is kept short while a partition may soon join it.
const WAIT_DURING_LOOKUP: Duration = Duration::from_millis(20);
const WAIT_DURING_PAUSE: Duration = Duration::from_millis(100);

/// Where records are acknowledged, partitions move at their own pace. Each then prefetches this
/// many responses at most, so that a slow one cannot take the others' room.
const MAX_STREAMED_DEPTH: usize = 2;
const MIN_STREAMED_PARTITION_BYTES: usize = 64 * 1024;
/// If slow partitions fill the budget all the same, data that has waited this long gives way.
const EVICT_STREAMED_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Order {
    pub wanted: Vec<Wanted>,
    pub max_wait: Duration,
    pub max_bytes: usize,
    pub partition_max_bytes: usize,
    /// Whether partitions get copies of their data rather than share the response.
    pub keep_apart: bool,
}

pub(super) enum Plan {
    Fetch(Order),
    /// Nothing can be fetched until something changes, or until this time.
    Wait(Option<Instant>),
    /// The same, or until the application has read more.
    Full(Option<Instant>),
    /// Partitions gave up their data, which may have made room.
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
        config: &Config,
        now: Instant,
    ) -> Plan {
        let (mut max_wait, streamed) = (config.fetch_max_wait, self.delivery != Delivery::Polled);
        let within_budget = self.brokers.allowance(account, account.used(), size);
        // Only the application can free what it is working on, so that must not keep a partition
        // that holds nothing from its next response.
        let allowance = within_budget.or_else(|| {
            let spare = streamed.then(|| self.buffers.spare_bytes(account))?;
            self.brokers.allowance(account, spare, size)
        });
        let (mut wanted, mut wake_at) = (Vec::new(), None::<Instant>);
        let (mut has_partitions, mut held_back, mut starved, mut capped) =
            (false, false, false, false);
        for (partition, state) in self.subscriptions.partitions_mut() {
            let Some(route) = state.route().filter(|_| state.source() == Some(broker)) else {
                continue;
            };
            has_partitions = true;
            state.set_aside &= state.keeps_own_pace(config.max_in_flight);
            let holds_nothing = within_budget.is_none()
                && streamed
                && state.in_flight() == 0
                && !self.buffers.holds(partition, state.token());
            if state
                .stop_offset()
                .is_some_and(|stop| state.position().is_some() && state.fetch_offset >= stop)
            {
                state.health.forget_outage();
            } else if state.is_withheld() {
                max_wait = max_wait.min(WAIT_DURING_PAUSE);
            } else if let Some(at) = state.health.waits_until(now) {
                max_wait = max_wait.min(at - now + Duration::from_millis(1));
                wake_at = Some(wake_at.map_or(at, |earliest| earliest.min(at)));
            } else if !state.is_fetchable() {
                max_wait = max_wait.min(WAIT_DURING_LOOKUP);
            } else if streamed
                && let Some(since) = self.buffers.full_since(partition, MAX_STREAMED_DEPTH)
            {
                state.health.forget_outage();
                // One that has been full for long is slow, and in no hurry for more.
                max_wait = max_wait.min((now - since).clamp(WAIT_DURING_LOOKUP, WAIT_DURING_PAUSE));
                capped = true;
            } else if state.set_aside {
                state.health.forget_outage();
                max_wait = max_wait.min(WAIT_DURING_PAUSE);
                capped = true;
            } else if allowance.is_none() || (within_budget.is_none() && !holds_nothing) {
                // It is the application that holds things up now, not the cluster.
                state.health.forget_outage();
                max_wait = max_wait.min(WAIT_DURING_PAUSE);
                held_back = true;
                starved |= streamed && !self.buffers.holds(partition, state.token());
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
            Some(max_bytes) if !wanted.is_empty() => {
                let partition_max_bytes = self.partition_max_bytes(config);
                Plan::Fetch(Order {
                    wanted,
                    max_wait,
                    max_bytes,
                    partition_max_bytes,
                    keep_apart: streamed,
                })
            }
            _ if held_back => match self.make_room(account, size, config, starved.then_some(now)) {
                Plan::Full(until) => Plan::Full(until.into_iter().chain(wake_at).min()),
                plan => plan,
            },
            _ if capped => Plan::Full(wake_at),
            _ => Plan::Wait(wake_at),
        }
    }

    fn partition_max_bytes(&self, config: &Config) -> usize {
        if self.delivery == Delivery::Polled {
            return config.max_partition_fetch_bytes;
        }
        // Its queue, what is in flight, and the response on its way.
        let parts = (MAX_STREAMED_DEPTH + 2) * self.subscriptions.assigned().count();
        (config.memory_budget / parts)
            .max(MIN_STREAMED_PARTITION_BYTES)
            .min(config.max_partition_fetch_bytes)
    }

    /// Paused partitions keep their data unless it would block the broker even after the
    /// application has read all the rest. `starved_at` is set if a stream has nothing to read.
    fn make_room(
        &mut self,
        account: &Account,
        size: usize,
        config: &Config,
        starved_at: Option<Instant>,
    ) -> Plan {
        let paused = |p: &TopicPartition| self.subscriptions.get(p).is_ok_and(|p| p.is_paused());
        let (evicted, pinned) = self.buffers.held_by(account, paused);
        if evicted.is_empty() || self.brokers.allowance(account, pinned, size).is_some() {
            let Some(now) = starved_at else { return Plan::Full(None) };
            let (all, limit) = (&mut self.subscriptions, config.max_in_flight);
            let is_overdue = |arrived| now >= arrived + EVICT_STREAMED_AFTER;
            if !self.buffers.set_slow_aside(account, all, limit, is_overdue) {
                return Plan::Full(Some(now + EVICT_STREAMED_AFTER / 2));
            }
        } else {
            for partition in &evicted {
                if let Ok(state) = self.subscriptions.get_mut(partition) {
                    tracing::debug!(%partition, "dropping prefetched data that is in the way");
                    state.rewind();
                }
            }
        }
        self.drop_stale_buffers();
        Plan::Evicted
    }
}
