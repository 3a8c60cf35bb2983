//! The end of each partition's log: keeping it known, and noticing when the position reaches it.

use std::collections::BTreeMap;
use std::time::Instant;

use super::State;
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::Event;
use crate::consumer::core::lookup::Query;
use crate::consumer::core::ownership::{Ownership, Token};
use crate::consumer::core::subscription_state::SubscriptionType;

/// Catching up.
impl State {
    /// Whether the position has reached the end of the log, or the stop, since the partition was
    /// assigned or last sought. Watchers are woken when it first reaches the end of the log.
    pub(super) fn has_caught_up(&self, of: Ownership) -> bool {
        self.subscriptions[of].has_caught_up() || self.view().is_at_stop(of)
    }

    /// Whether the partitions are known, and each has caught up. A member without partitions has
    /// not, since it cannot tell whether some are on their way from another.
    pub fn all_have_caught_up(&self) -> bool {
        let knows_partitions = match self.subscriptions.subscription_type() {
            SubscriptionType::None => false,
            SubscriptionType::Manual => self.discovery.is_complete(),
            _ => self.subscriptions.assigned().len() > 0,
        };
        knows_partitions && self.subscriptions.assigned().all(|(_, of)| self.has_caught_up(of))
    }

    /// A fetch has been answered. Each partition in it that was not refused now knows its end, and
    /// may be there already.
    pub(super) fn confirm_ends(&mut self, broker: i32) {
        for token in self.prefetch.take_unconfirmed(broker) {
            let of = token.ownership();
            if self.subscriptions.is_current(token)
                && !self.routing[of].health().has_failed()
                && let Some(position) = self.subscriptions[of].position()
            {
                self.prefetch.confirm_end(of, self.config.read_committed());
                self.check_for_log_end(of, position.offset);
                self.follow_event_time(of);
            }
        }
    }

    /// `offset` is the partition's position. A fetch under its token must have been answered.
    #[inline]
    pub(super) fn check_for_log_end(&mut self, of: Ownership, offset: i64) {
        if self.prefetch.is_log_end(of, offset, self.config.read_committed()) {
            self.catch_up_at(of, offset);
        }
    }

    fn catch_up_at(&mut self, of: Ownership, offset: i64) {
        if !self.subscriptions[of].has_caught_up() {
            self.effects.wake([Waiter::Watchers]);
        }
        if self.subscriptions.catch_up_at(of, offset)
            && self.config.caught_up_events
            && !self.readers.is_streamed()
        {
            self.inbox.announce_caught_up(self.subscriptions[of].partition().clone(), offset);
        }
    }

    /// Nothing more is said of a partition once the group is taking it back.
    pub(super) fn next_caught_up(&mut self) -> Option<Event> {
        loop {
            let (partition, offset) = self.inbox.next_caught_up()?;
            let ownership = self.subscriptions.find(&partition);
            if ownership.is_some_and(|of| !self.subscriptions[of].is_pending_revocation()) {
                return Some(Event::CaughtUp { partition, offset });
            }
        }
    }
}

/// The ends of partitions that are not being fetched.
impl State {
    /// Notes that the application looks at lag, and so will again.
    pub fn watch_lag(&mut self) {
        if self.prefetch.watch_lag() {
            self.effects.wake([Waiter::Watchers]);
        }
    }

    /// A consumer with nothing to read sends nothing and sets no timer, unless its lag is watched.
    pub fn follows_log_ends(&self) -> bool {
        let (view, is_watched) = (self.view(), self.prefetch.is_lag_watched());
        !self.config.membership.coordinates_only
            && self.subscriptions.assigned().any(|(_, of)| is_watched || !view.is_withheld(of))
    }

    /// The partitions that have been in no fetch since `since`, by their leader. So are those that
    /// only their leader can call idle.
    pub fn stale_log_ends(&self, since: Instant) -> BTreeMap<i32, Vec<Query<()>>> {
        let mut stale = BTreeMap::<_, Vec<_>>::new();
        for (_, of) in self.subscriptions.assigned() {
            if (self.prefetch.is_unfetched_since(of, since) || self.is_silent_on_follower(of))
                && let Some(leader) = self.routing[of].leader()
            {
                stale.entry(leader).or_default().push(self.query(of, ()));
            }
        }
        stale
    }

    /// An end is dropped if a fetch may have told a newer one since it was asked for.
    pub fn accept_log_ends(&mut self, ends: Vec<(Token, i64)>, asked_at: Instant, now: Instant) {
        for (token, end) in ends {
            let of = token.ownership();
            if !self.subscriptions.is_current(token) {
                continue;
            }
            self.check_follower(of, end, asked_at, now);
            if self.prefetch.is_unfetched_since(of, asked_at) {
                self.prefetch.set_log_end(of, end, self.config.read_committed());
                self.follow_event_time(of);
                // The others may now wait for it, and have to make room.
                if self.alignment.is_some() {
                    self.prefetch.activate(of);
                    self.effects.wake([Waiter::Fetchers]);
                }
            }
        }
    }
}
