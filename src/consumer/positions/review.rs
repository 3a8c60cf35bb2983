//! One pass over the partitions: apply the metadata, and see what each is waiting for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::lookups::{Lookup, Ticket};
use crate::cluster::{Metadata, Route, Topics};
use crate::consumer::ResetCause;
use crate::consumer::state::{Shared, State};
use crate::consumer::subscription_state::Phase;
use crate::{Error, ErrorKind, TopicPartition};

/// What a review leaves to do once the lock is released.
#[derive(Default)]
pub(super) struct Agenda {
    pub needs_metadata: bool,
    pub disputed_topics: Topics,
    pub new_fetchers: Vec<i32>,
    pub lookups: Vec<Lookup>,
    pub next_retry: Option<Instant>,
}

impl State {
    pub(super) fn review(&mut self, shared: &Shared, metadata: &Metadata, now: Instant) -> Agenda {
        let disputed_topics = std::mem::take(&mut self.disputed_topics);
        let mut agenda = Agenda { disputed_topics, ..Agenda::default() };
        if let Some(ended) = metadata.failure.as_ref().filter(|e| e.kind() == ErrorKind::Closed) {
            self.fatal.get_or_insert_with(|| ended.clone());
        }
        let usable = match (shared.interest.is_answered_by(metadata), &metadata.failure) {
            (true, _) => Some(Ok(metadata)),
            (false, failure) => failure.as_ref().map(Err),
        };
        if let Some(usable) = usable {
            agenda.needs_metadata = self.discover(usable, shared, now);
            agenda.needs_metadata |= self.reroute(usable, shared, now);
            self.drop_stale_buffers();
        }
        self.plan_lookups(shared, now, &mut agenda);
        agenda
    }

    /// Gives each partition its leader. Tells whether one has none and is due for another look.
    fn reroute(
        &mut self,
        usable: Result<&Metadata, &Error>,
        shared: &Shared,
        now: Instant,
    ) -> bool {
        let mut unrouted = Vec::new();
        let mut recreated = Vec::new();
        for (partition, state) in self.subscriptions.partitions_mut() {
            let route = match usable {
                Ok(metadata) => metadata.route(partition),
                // An older route is better than none.
                Err(_) if state.route().is_some() => continue,
                Err(failure) => Err(failure.clone()),
            };
            match route {
                Ok(route) if state.is_of_earlier_topic(route) => {
                    recreated.push((partition.clone(), route));
                }
                Ok(route) => state.set_route(route),
                Err(error) => {
                    state.lose_leader();
                    if state.health.waits_until(now).is_none() {
                        let error = usable.ok().and_then(|m| m.failure.clone()).unwrap_or(error);
                        unrouted.push((partition.clone(), state.token(), error));
                    }
                }
            }
            if let Some((replica, until)) = state.preferred_replica().zip(state.preferred_until())
                && (until <= now || !usable.is_ok_and(|m| m.is_live_replica(partition, replica)))
            {
                state.return_to_leader();
            }
        }

        let needs_metadata = !unrouted.is_empty();
        for (partition, token, error) in unrouted {
            // A group takes a deleted topic back by itself, and a pattern drops it.
            let error = if error.is_unknown_topic_or_partition()
                && (self.membership.is_subscribed() || self.discovery.pattern.is_some())
            {
                error.retriable(true)
            } else {
                error
            };
            if !usable.is_ok_and(|metadata| self.forget_if_gone(&partition, metadata, now)) {
                self.fail(&partition, token, error, now, &shared.cluster.backoff);
            }
        }
        for (partition, route) in recreated {
            self.topic_recreated(&partition, route, shared, now);
        }
        needs_metadata
    }

    fn topic_recreated(
        &mut self,
        partition: &TopicPartition,
        route: Route,
        shared: &Shared,
        now: Instant,
    ) {
        let Ok(state) = self.subscriptions.get_mut(partition) else { return };
        if state.reset_strategy().target().is_some() {
            state.set_route(route);
            self.forget_stop(partition, &shared.config);
        } else {
            // The old id stays, so that nothing is fetched and the error repeats until a seek.
            state.lose_leader();
            if state.health.waits_until(now).is_some() {
                return;
            }
            state.rewind();
        }
        self.abandon_position(partition, ResetCause::TopicRecreated, now, &shared.cluster.backoff);
    }

    fn plan_lookups(&mut self, shared: &Shared, now: Instant, agenda: &mut Agenda) {
        let mut committed = Vec::new();
        let (mut resets, mut validations) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        let mut sources = BTreeSet::new();
        let mut timers: Vec<_> =
            self.discovery.lookups().filter_map(|topic| topic.health.waits_until(now)).collect();
        for (partition, state) in self.subscriptions.partitions_mut() {
            sources.extend(state.source());
            let backing_off = state.health.waits_until(now);
            timers.extend(backing_off.or(state.preferred_until().filter(|until| *until > now)));
            if backing_off.is_some() || state.lookup_under_way {
                continue;
            }
            let ticket = || Ticket {
                partition: partition.clone(),
                token: state.token(),
                leader_epoch: state.route().and_then(|route| route.leader_epoch),
            };
            match (state.phase(), state.leader()) {
                // Without a group there is nothing to ask, and an unknown topic is the better error.
                (Phase::Initializing { .. }, leader)
                    if leader.is_some() || shared.commits.is_some() =>
                {
                    committed.push(ticket());
                }
                (Phase::AwaitReset(reset), Some(leader)) => {
                    resets.entry(leader).or_default().push((ticket(), reset.target));
                }
                (Phase::AwaitValidation(position), Some(leader)) => {
                    validations.entry(leader).or_default().push((ticket(), position));
                }
                _ => continue,
            }
            state.lookup_under_way = true;
        }

        agenda.next_retry = timers.into_iter().min();
        agenda.new_fetchers = sources.into_iter().filter(|id| self.brokers.enlist(*id)).collect();
        agenda.lookups.extend((!committed.is_empty()).then_some(Lookup::Committed(committed)));
        agenda.lookups.extend(resets.into_iter().map(|(id, asks)| Lookup::Reset(id, asks)));
        agenda.lookups.extend(validations.into_iter().map(|(id, asks)| Lookup::Validate(id, asks)));
    }
}
