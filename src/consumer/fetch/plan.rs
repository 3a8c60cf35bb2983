//! Deciding what to ask one broker for next.

use std::time::{Duration, Instant};

use super::Buffers;
use super::budget::Account;
use super::session::Wanted;
use super::sizing::read_ahead;
use crate::consumer::builder::Config;
use crate::consumer::state::State;
use crate::consumer::streams::Delivery;
use crate::{TopicPartition, TopicPartitionState};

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
    /// Enough waits for a poll. Planning again at each one would visit every partition each time.
    FarAhead {
        until_below: usize,
        or_until: Option<Instant>,
    },
    /// Partitions gave up their data, which may have made room.
    Evicted,
    /// No partition is fetched from this broker any more.
    Retire,
}

/// Why a partition is left out of a fetch.
enum LeftOut {
    FetchedToStop,
    Withheld,
    BackingOff(Instant),
    LookingUp,
    /// Its stream has enough waiting, and may want more after about this long.
    Sated(Duration),
    NoRoom,
}

/// What the budget leaves for one broker.
#[derive(Clone, Copy, PartialEq)]
enum Room {
    ForAll,
    /// Only the application can free what it is working on, so that must not keep a partition that
    /// holds nothing from its next response.
    ForEmptyHanded,
    /// None is wanted until the broker holds less than this.
    FarAhead(usize),
    None,
}

fn left_out(
    (partition, state): (&TopicPartition, &TopicPartitionState),
    buffers: &Buffers,
    streamed: bool,
    room: Room,
    now: Instant,
) -> Option<LeftOut> {
    let stop = state.stop_offset().filter(|_| state.position().is_some());
    let empty_handed = || state.in_flight() == 0 && !buffers.holds(partition, state.token());
    Some(if stop.is_some_and(|stop| state.fetch_offset >= stop) {
        LeftOut::FetchedToStop
    } else if state.is_withheld() {
        LeftOut::Withheld
    } else if let Some(at) = state.health.waits_until(now) {
        LeftOut::BackingOff(at)
    } else if !state.is_fetchable() {
        LeftOut::LookingUp
    } else if streamed && let Some(since) = buffers.full_since(partition, MAX_STREAMED_DEPTH) {
        // One that has been full for long is slow, and in no hurry for more.
        LeftOut::Sated((now - since).clamp(WAIT_DURING_LOOKUP, WAIT_DURING_PAUSE))
    } else if state.set_aside {
        LeftOut::Sated(WAIT_DURING_PAUSE)
    } else if room == Room::ForAll || (room == Room::ForEmptyHanded && empty_handed()) {
        return None;
    } else {
        LeftOut::NoRoom
    })
}

impl LeftOut {
    /// How long the others' long poll may last, given when this one may want to join it.
    fn patience(&self, now: Instant) -> Duration {
        match *self {
            Self::FetchedToStop => Duration::MAX,
            Self::Withheld | Self::NoRoom => WAIT_DURING_PAUSE,
            Self::BackingOff(at) => at - now + Duration::from_millis(1),
            Self::LookingUp => WAIT_DURING_LOOKUP,
            Self::Sated(wait) => wait,
        }
    }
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
        let (room, max_bytes) = self.room(account, size);
        let (mut wanted, mut wake_at) = (Vec::new(), None::<Instant>);
        let [mut has_partitions, mut held_back, mut starved, mut sated] = [false; 4];
        for (partition, state) in self.subscriptions.partitions_mut() {
            let Some(route) = state.route().filter(|_| state.source() == Some(broker)) else {
                continue;
            };
            has_partitions = true;
            state.set_aside &= state.keeps_own_pace(config.max_in_flight);
            let Some(reason) = left_out((partition, state), &self.buffers, streamed, room, now)
            else {
                let recovering = state.health.has_failed();
                max_wait = if recovering { Duration::ZERO } else { max_wait };
                wanted.push(Wanted {
                    partition: partition.clone(),
                    token: state.token(),
                    topic_id: route.topic_id,
                    leader_epoch: route.leader_epoch,
                    offset: state.fetch_offset,
                    recovering,
                    has_backlog: state.log_end(config.read_committed()) > Some(state.fetch_offset),
                });
                continue;
            };
            max_wait = max_wait.min(reason.patience(now));
            match reason {
                LeftOut::BackingOff(at) => wake_at = wake_at.into_iter().chain([at]).min(),
                LeftOut::Withheld | LeftOut::LookingUp => {}
                // It is the application that holds things up now, not the cluster.
                _ => state.health.forget_outage(),
            }
            sated |= matches!(reason, LeftOut::Sated(_));
            if let LeftOut::NoRoom = reason {
                held_back = true;
                starved |= streamed && !self.buffers.holds(partition, state.token());
            }
        }

        if !has_partitions {
            Plan::Retire
        } else if !wanted.is_empty() {
            let is_idle = !wanted.iter().any(|wanted| wanted.has_backlog);
            self.brokers.note_idle(broker, is_idle.then_some(max_bytes));
            let partition_max_bytes = self.partition_max_bytes(config);
            Plan::Fetch(Order {
                wanted,
                max_wait,
                max_bytes,
                partition_max_bytes,
                keep_apart: streamed,
            })
        } else if let Room::FarAhead(until_below) = room {
            Plan::FarAhead { until_below, or_until: wake_at }
        } else if held_back {
            match self.make_room(account, size, config, starved.then_some(now)) {
                Plan::Full(until) => Plan::Full(until.into_iter().chain(wake_at).min()),
                plan => plan,
            }
        } else if sated {
            Plan::Full(wake_at)
        } else {
            Plan::Wait(wake_at)
        }
    }

    /// Also gives how many bytes may be asked for.
    fn room(&self, account: &Account, size: usize) -> (Room, usize) {
        let ahead = read_ahead(size);
        if self.delivery == Delivery::Polled && account.used() >= ahead {
            let limit = ahead + self.paused_data(account).1;
            if account.used() >= limit {
                return (Room::FarAhead(limit), 0);
            }
        }
        if let Some(bytes) = self.brokers.allowance(account, account.used(), size) {
            return (Room::ForAll, bytes);
        }
        let spare = (self.delivery != Delivery::Polled).then(|| self.buffers.spare_bytes(account));
        let bytes = spare.and_then(|spare| self.brokers.allowance(account, spare, size));
        bytes.map_or((Room::None, 0), |bytes| (Room::ForEmptyHanded, bytes))
    }

    /// The paused partitions with data on `account`, and how many bytes they keep alive there.
    fn paused_data(&self, account: &Account) -> (Vec<TopicPartition>, usize) {
        self.buffers.held_by(account, |p| self.subscriptions.get(p).is_ok_and(|p| p.is_paused()))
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
        let (evicted, pinned) = self.paused_data(account);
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
