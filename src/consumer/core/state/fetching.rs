//! Planning fetches, and acting on their responses.

use std::time::Instant;

use gracchus_protocol::messages::fetch::LeaderHint;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::State;
use crate::cluster::Metadata;
use crate::cluster::policy::{self, Action};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::ResetCause;
use crate::consumer::core::ownership::{Ownership, Token};
use crate::consumer::core::prefetch::{Arrival, Arrivals, FetchPlanner, LogBounds, Plan};
use crate::{Error, ErrorKind, TopicPartition};

impl State {
    pub fn new_fetch_planner(&mut self, broker: i32) -> FetchPlanner {
        FetchPlanner::new(broker, self.prefetch.account(broker))
    }

    pub fn plan_fetch(&mut self, planner: &mut FetchPlanner, now: Instant) -> Plan {
        let (prefetch, view) = self.prefetch_with_view();
        let (plan, consequences) = prefetch.plan(planner, view, now);
        consequences.held_up.into_iter().for_each(|of| self.routing.forget_outage(of));
        self.evict(consequences.evicted);
        plan
    }

    pub(super) fn evict(&mut self, ownerships: Vec<Ownership>) {
        for ownership in ownerships {
            let partition = self.subscriptions[ownership].partition();
            tracing::debug!(%partition, "dropping prefetched data that is in the way");
            self.subscriptions.invalidate(ownership);
        }
    }

    /// Gives the new leaders that the broker has named, for the client's metadata to take in.
    pub fn accept_fetch(
        &mut self,
        response: Arrivals,
        metadata: &Metadata,
        now: Instant,
    ) -> Vec<(TopicPartition, LeaderHint)> {
        let Arrivals {
            broker,
            session_id,
            partitions,
            recovering,
            record_bytes,
            is_throttled,
            asked_at,
        } = response;
        let mut hints = Vec::new();
        for arrival in partitions {
            hints.extend(self.accept_partition(broker, arrival, metadata, now));
        }
        recovering.into_iter().for_each(|token| self.note_recovery(token, broker, now));
        if !is_throttled {
            self.confirm_ends(broker);
        }
        self.check_idleness(broker, asked_at, !is_throttled, now);
        if self.prefetch.is_empty() && !self.has_changed_partitions() {
            self.last_progress = now;
        }
        self.metrics.fetches += 1;
        self.metrics.fetched_bytes += record_bytes as u64;
        self.metrics.fetch_sizes.record(record_bytes as u64);
        self.prefetch.note_response(broker, session_id, record_bytes > 0);
        hints
    }

    /// Takes the partitions that a failed request counts against.
    pub fn fail_fetch(&mut self, failures: Vec<(Token, Error)>, now: Instant) {
        for (token, error) in failures {
            if self.subscriptions.is_current(token) {
                self.routing.return_to_leader(token.ownership());
                self.fail(token, error, now);
            }
        }
        self.effects.refresh_metadata();
    }

    /// Gives each open fetch session's broker and id, so that `close` can end them.
    pub fn take_fetch_sessions(&mut self) -> Vec<(i32, i32)> {
        self.prefetch.take_sessions()
    }

    fn accept_partition(
        &mut self,
        broker: i32,
        arrival: Arrival,
        metadata: &Metadata,
        now: Instant,
    ) -> Option<(TopicPartition, LeaderHint)> {
        let (token, ownership) = (arrival.token, arrival.token.ownership());
        // A session tells each watermark once, so they are kept even if a seek has come between.
        if self.subscriptions.get(ownership)?.topic_id() == arrival.topic_id
            && self.routing[ownership].fetch_broker() == Some(broker)
            && arrival.error.is_none()
        {
            self.update_log_bounds(ownership, arrival.log);
        }
        // While a partition moves between replicas, two brokers may answer for one offset.
        if !self.subscriptions.is_current(token)
            || self.prefetch.fetch_offset(ownership) != arrival.offset
        {
            return None;
        }

        let replica = arrival.preferred_replica.filter(|replica| *replica != broker);
        match (arrival.error, replica, arrival.records) {
            (Some(code), ..) => {
                let is_rerouted = self.accept_refusal(broker, token, code, now);
                let partition = self.subscriptions[ownership].partition().clone();
                return arrival.leader_hint.filter(|_| is_rerouted).map(|hint| (partition, hint));
            }
            (None, Some(replica), _) => self.prefer_replica(token, replica, metadata, now),
            (None, None, Some(Err(unreadable))) => self.fail(token, unreadable, now),
            (None, None, Some(Ok(fetched))) => {
                self.prefetch.push(ownership, fetched);
                self.readers.wake_for_records(ownership, &mut self.effects);
            }
            (None, None, None) => {}
        }
        None
    }

    fn update_log_bounds(&mut self, ownership: Ownership, log: LogBounds) {
        self.prefetch.update_log_bounds(ownership, log);
        self.follow_event_time(ownership);
        if log.high_watermark.is_some_and(|end| Some(end) < self.bounds.stop(ownership).offset())
            && self.bounds.doubt(self.subscriptions[ownership].partition())
        {
            self.effects.wake([Waiter::Watchers]);
        }
    }

    fn prefer_replica(&mut self, token: Token, replica: i32, metadata: &Metadata, now: Instant) {
        let partition = self.subscriptions[token.ownership()].partition();
        if metadata.is_live_replica(partition, replica) {
            let until = now + self.config.client.metadata_max_age;
            return self.routing.prefer_replica(token.ownership(), replica, until);
        }
        // The leader answers at once for as long as it prefers another replica, so back off.
        let message = format!("the leader prefers replica {replica}, which is not up");
        self.fail(
            token,
            Error::new(ErrorKind::Unreachable, message).with_partition(partition),
            now,
        );
        self.effects.refresh_metadata();
    }

    /// Tells whether the partition's leader has to be found again.
    fn accept_refusal(&mut self, broker: i32, token: Token, code: ErrorCode, now: Instant) -> bool {
        let ownership = token.ownership();
        let error = policy::refusal(ApiKey::Fetch, code)
            .with_partition(self.subscriptions[ownership].partition())
            .with_offset(self.prefetch.fetch_offset(ownership));
        let is_rerouted = policy::action(ApiKey::Fetch, code) == Action::Refresh;
        if code != ErrorCode::OffsetOutOfRange {
            if is_rerouted {
                self.routing.return_to_leader(ownership);
                self.effects.refresh_metadata();
            }
            self.fail(token, error, now);
        } else if self.routing[ownership].leader() != Some(broker) {
            // A follower may only be behind.
            self.routing.return_to_leader(ownership);
            self.fail(token, error.retriable(true), now);
        } else if self.prefetch.holds(token) {
            // The records that have been fetched are still good, and are delivered first.
            self.routing.health_mut(ownership).back_off(now, &mut self.retries);
        } else {
            self.lose_position(ownership, ResetCause::OutOfRange, false, now);
        }
        is_rerouted
    }

    /// A partition that was failing is well again if this response has not made it back off anew.
    fn note_recovery(&mut self, token: Token, broker: i32, now: Instant) {
        let ownership = token.ownership();
        if self.subscriptions.is_current(token)
            && self.routing[ownership].health().waits_until(now).is_none()
            && self.routing[ownership].fetch_broker() == Some(broker)
        {
            self.routing.health_mut(ownership).clear();
        }
    }
}
