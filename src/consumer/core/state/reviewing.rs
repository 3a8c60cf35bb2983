//! The review: one pass over the partitions that applies the metadata and sees what each waits for.

use std::collections::BTreeMap;
use std::time::Instant;

use gracchus_protocol::TopicId;

use super::State;
use crate::cluster::{Metadata, Topics};
use crate::consumer::core::bounds::StopAt;
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::ResetCause;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::lookup::{Lookup, Query};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::{LostPosition, PositionState, ResetReason, ResetTarget};
use crate::consumer::core::subscription_state::Incarnation;
use crate::consumer::core::tail::Tail;
use crate::{Error, ErrorKind};

/// What a review leaves for its task to do.
pub struct Agenda {
    /// The brokers to start fetchers for.
    pub new_fetchers: Vec<i32>,
    pub lookups: Vec<Lookup>,
    /// When to review again, if nothing happens before.
    pub next_review: Option<Instant>,
}

impl State {
    /// The topics to keep metadata of, if they have changed. `None` inside means all topics. The
    /// caller must act on this before the lock is released, so that no review uses older metadata.
    pub fn take_metadata_topics(&mut self) -> Option<Option<Topics>> {
        self.new_metadata_topics.take()
    }

    /// `is_fresh` says whether `metadata` was asked for after the topics last changed.
    pub fn review(&mut self, metadata: &Metadata, is_fresh: bool, now: Instant) -> Agenda {
        if let Some(ended) = metadata.failure.as_ref().filter(|error| error.is_fatal()) {
            self.task_died(ended.clone());
        }
        let usable = if is_fresh { Some(Ok(metadata)) } else { metadata.failure.as_ref().map(Err) };
        if let Some(usable) = usable {
            self.discover(usable, now);
            self.ownerships().into_iter().for_each(|of| self.reroute(of, usable, now));
        }
        let lookups = self.begin_lookups(now);
        let next_review = self.check_for_outage(now).into_iter().chain(self.next_retry(now)).min();

        self.wake_for_discovery();
        self.propagate();
        self.effects.let_sleep(Waiter::Positions);
        Agenda { new_fetchers: self.prefetch.enlist_fetchers(), lookups, next_review }
    }

    /// A search that has ended or failed changes no partition, but `position` and a bounded read
    /// may be waiting for it.
    fn wake_for_discovery(&mut self) {
        self.effects.wake([Waiter::Watchers]);
        self.readers.wake_main(&mut self.effects);
    }

    fn reroute(&mut self, of: Ownership, usable: Result<&Metadata, &Error>, now: Instant) {
        let partition = self.subscriptions[of].partition().clone();
        let route = match usable {
            Ok(metadata) => {
                let topic = metadata.topic(&partition.topic).ok();
                if topic.is_some_and(|it| self.membership.has_other_topic(&partition.topic, it.id))
                {
                    let message = "the group has yet to assign the new topic of this name";
                    let error = Error::new(ErrorKind::UnknownTopic, message);
                    return self.lose_leader(of, error, Some(metadata), now);
                }
                if let Some(topic) =
                    topic.filter(|t| t.partitions.contains_key(&partition.partition))
                    && !self.follow_incarnation(of, topic.id, now)
                {
                    return;
                }
                metadata.route(&partition)
            }
            // An older route is better than none.
            Err(_) if self.routing[of].route().is_some() => return,
            Err(failure) => Err(failure.clone()),
        };
        let route = match route {
            Ok(route) => route,
            Err(error) => return self.lose_leader(of, error, usable.ok(), now),
        };

        // A new leader may lack what the old one sent, so prefetched data goes and the position is
        // checked. A committed offset does not depend on the leader, so its lookup goes on.
        if self.routing.set_route(of, route)
            && !matches!(
                self.subscriptions[of].position_state(),
                PositionState::Initializing { .. }
            )
        {
            self.subscriptions.invalidate(of);
            self.subscriptions.request_validation(of, route.leader_epoch);
        }
        if let Some((replica, until)) = self.routing[of].preferred_replica()
            && (until <= now || !usable.is_ok_and(|m| m.is_live_replica(&partition, replica)))
        {
            self.routing.return_to_leader(of);
        }
    }

    fn lose_leader(
        &mut self,
        of: Ownership,
        error: Error,
        metadata: Option<&Metadata>,
        now: Instant,
    ) {
        self.routing.lose_leader(of);
        let (state, health) = (&self.subscriptions[of], self.routing[of].health());
        if health.waits_until(now).is_some() {
            return;
        }
        self.effects.refresh_metadata();
        let partition = state.partition().clone();
        if metadata.is_some_and(|metadata| {
            self.discovery.is_gone(state, health, metadata, &self.config, now)
        }) {
            tracing::warn!(%partition, "the partition no longer exists, and is dropped");
            return self.remove_partition(&partition);
        }
        let error = metadata.and_then(|metadata| metadata.failure.clone()).unwrap_or(error);
        // A group takes a deleted topic back by itself, and a pattern drops it.
        let will_pass = error.is_unknown_topic_or_partition()
            && (self.membership.is_subscribed() || self.discovery.has_pattern());
        self.fail(state.token(), if will_pass { error.retriable(true) } else { error }, now);
    }

    /// Compares the topic that the partition's offsets belong to with the one that now has its name.
    /// Tells whether the partition may be read from that.
    fn follow_incarnation(&mut self, of: Ownership, id: Option<TopicId>, now: Instant) -> bool {
        let state = &self.subscriptions[of];
        let (incarnation, position) = (state.incarnation(), state.position_state());
        if incarnation == Incarnation::Current(id) {
            return true;
        }
        let old_id = incarnation.last_id().filter(|old| id.is_some_and(|new| new != *old));
        let is_position_outdated = old_id.is_some() && state.topic_id().is_some();
        let lost = position.position().or(position.lost().map(|lost| lost.position));
        let lost = lost.filter(|_| is_position_outdated);
        let target = ResetTarget::of(state.reset_strategy());
        if let (Some(old_id), Some(_), None) = (old_id, lost, target) {
            self.stay_in_replaced_topic(of, old_id, now);
            return false;
        }

        self.subscriptions.set_incarnation(of, Incarnation::Current(id));
        if let Some((position, target)) = lost.zip(target) {
            let lost =
                LostPosition { position, cause: ResetCause::TopicRecreated, may_be_intact: false };
            let token =
                self.move_position(of, PositionState::AwaitReset(target, ResetReason::Lost(lost)));
            self.progress.topic_recreated(token);
            self.watermarks.iter_mut().for_each(|it| it.forget_work(of));
        }
        if old_id.is_some() {
            self.forget_old_topic(of);
        }
        self.follow_stops(of, id);
        true
    }

    /// Without a reset strategy nothing is fetched, and the error repeats until a seek.
    fn stay_in_replaced_topic(&mut self, of: Ownership, old_id: TopicId, now: Instant) {
        self.routing.lose_leader(of);
        if self.routing[of].health().waits_until(now).is_none() {
            self.subscriptions.set_incarnation(of, Incarnation::Replaced(old_id));
            self.subscriptions.invalidate(of);
            self.lose_position(of, ResetCause::TopicRecreated, false, now);
        }
    }

    fn forget_old_topic(&mut self, of: Ownership) {
        self.subscriptions.invalidate(of);
        self.subscriptions.set_committed(of, None);
        self.subscriptions.take_earlier_start(of);
        self.prefetch.topic_recreated(of);
        let partition = self.subscriptions[of].partition();
        self.checkpoints.topic_recreated(partition);
        self.inbox.withdraw(&Subject::DroppedRecord(partition.clone()));
        // Its queued commits can be refused now.
        self.effects.wake([Waiter::Committer]);
    }

    fn begin_lookups(&mut self, now: Instant) -> Vec<Lookup> {
        self.has_lookups_behind_commits = false;
        let (mut committed, mut tails) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut resets, mut validations) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for of in self.ownerships() {
            let (state, routing) = (&self.subscriptions[of], &self.routing[of]);
            if routing.health().waits_until(now).is_some() || routing.is_looking_up(state.token()) {
                continue;
            }
            match (state.position_state(), routing.leader()) {
                // With no position, a partition is neither fetched nor committed.
                _ if self.config.membership.coordinates_only => continue,
                // A partition that has come back must see the commit that was made as it left.
                (PositionState::Initializing { .. }, _)
                    if self.commits.holds_up_lookup(state.partition(), of) =>
                {
                    self.has_lookups_behind_commits = true;
                    continue;
                }
                // The topic's id must be known first, or the offset could be applied to another.
                (PositionState::Initializing { .. }, _)
                    if matches!(state.incarnation(), Incarnation::Current(_)) =>
                {
                    committed.push(self.query(of, ()));
                }
                (PositionState::AwaitReset(ResetTarget::Last(count), _), Some(leader)) => {
                    let stop = match self.bounds.stop(of) {
                        StopAt::Unknown => continue,
                        known => known.offset(),
                    };
                    tails.entry(leader).or_default().push(self.query(of, Tail { count, stop }));
                }
                (PositionState::AwaitReset(target, _), Some(leader)) => {
                    resets.entry(leader).or_default().push(self.query(of, target));
                }
                (PositionState::AwaitValidation(position), Some(leader)) => {
                    validations.entry(leader).or_default().push(self.query(of, position));
                }
                _ => continue,
            }
            self.routing.begin_lookup(state.token());
        }
        let committed = (!committed.is_empty()).then_some(Lookup::Committed(committed));
        let resets = resets.into_iter().map(|(leader, queries)| Lookup::Reset { leader, queries });
        let validations =
            validations.into_iter().map(|(leader, queries)| Lookup::Validate { leader, queries });
        let tails = tails.into_iter().map(|(leader, queries)| Lookup::Tail { leader, queries });
        committed.into_iter().chain(resets).chain(tails).chain(validations).collect()
    }

    pub(super) fn query<T>(&self, of: Ownership, about: T) -> Query<T> {
        let state = &self.subscriptions[of];
        Query {
            partition: state.partition().clone(),
            token: state.token(),
            topic_id: state.topic_id(),
            leader_epoch: self.routing[of].leader_epoch(),
            about,
        }
    }

    /// The first time at which a backoff, or the preference for a follower, ends.
    fn next_retry(&self, now: Instant) -> Option<Instant> {
        let of_partitions = self.subscriptions.assigned().filter_map(|(_, of)| {
            let preference = self.routing[of].preferred_replica().map(|(_, until)| until);
            self.routing[of].health().waits_until(now).or(preference.filter(|until| *until > now))
        });
        let of_searches = self.discovery.searches().filter_map(|s| s.health().waits_until(now));
        of_partitions.chain(of_searches).min()
    }

    fn check_for_outage(&mut self, now: Instant) -> Option<Instant> {
        let view = self.view();
        let wanted = self.subscriptions.assigned().filter(|(_, of)| !view.is_withheld(*of));
        let healths = wanted
            .map(|(_, of)| self.routing[of].health())
            .chain(self.discovery.searches().map(|search| search.health()))
            .chain([self.membership.health(), self.bounds.health()]);
        let of_commits = self.commits.outage().filter(|_| self.has_lookups_behind_commits);
        let outages = healths.filter_map(|health| health.outage()).chain(of_commits);
        let oldest = outages.min_by_key(|(since, _)| *since);
        let oldest = oldest.map(|(since, cause)| (since, cause.clone()));
        self.outage.check(oldest, self.config.stall_timeout, &mut self.inbox, now)
    }
}
