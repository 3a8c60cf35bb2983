//! Answers to the application's questions. Nothing here changes the state.

use std::time::Instant;

use super::State;
use crate::consumer::core::bounds::Progress;
use crate::consumer::core::metrics::ConsumerMetrics;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::snapshot;
use crate::{Result, TopicPartition};

impl State {
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.subscriptions.assigned().map(|(partition, _)| partition.clone()).collect()
    }

    pub fn paused(&self) -> Vec<TopicPartition> {
        let paused =
            self.subscriptions.assigned().filter(|(_, of)| self.subscriptions[*of].is_paused());
        paused.map(|(partition, _)| partition.clone()).collect()
    }

    pub fn lag(&self, partition: &TopicPartition) -> Result<Option<i64>> {
        match self.subscriptions.require(partition) {
            Ok(ownership) => Ok(self.lag_of(ownership)),
            Err(_) if self.discovery.pending_search(partition.topic()).is_some() => Ok(None),
            Err(unassigned) => Err(unassigned),
        }
    }

    pub fn metrics(&self, now: Instant) -> ConsumerMetrics {
        let assigned = self.subscriptions.assigned();
        let lag =
            assigned.filter_map(|(partition, of)| Some((partition.clone(), self.lag_of(of)?)));
        ConsumerMetrics {
            buffered_bytes: self.prefetch.buffered_bytes(),
            outages: self.outage.count(),
            lag: lag.collect(),
            since_last_progress: now - self.last_progress,
            ..self.metrics.clone()
        }
    }

    pub fn bounded_progress(&self) -> Option<Progress> {
        let awaits_partitions = self.follows_group() && self.subscriptions.assigned().len() == 0;
        if !self.bounds.is_bounded() || !self.discovery.is_complete() || awaits_partitions {
            return None;
        }
        Progress::sum(self.subscriptions.assigned().map(|(_, of)| {
            let position = self.subscriptions[of].position()?.offset;
            Some([self.progress.first_offset(of)?, position, self.bounds.stop(of).offset()?])
        }))
    }

    pub fn snapshot(&self, now: Instant) -> snapshot::SubscriptionState {
        let assigned = self.subscriptions.assigned();
        snapshot::SubscriptionState {
            subscription_type: self.subscriptions.subscription_type(),
            assignment: assigned.map(|(p, of)| (p.clone(), self.snapshot_of(of, now))).collect(),
            has_caught_up: self.all_have_caught_up(),
        }
    }

    fn snapshot_of(&self, of: Ownership, now: Instant) -> snapshot::TopicPartitionState {
        let (state, routing) = (&self.subscriptions[of], &self.routing[of]);
        snapshot::TopicPartitionState {
            position: state.position().map(|at| at.offset),
            processed: state.position().map(|at| self.progress.processed(of, at).offset),
            committed: state.committed(),
            stop_offset: self.bounds.stop(of).offset(),
            in_flight: self.progress.in_flight(of),
            first_unfinished: self.first_unfinished(of, now),
            paused: state.is_paused(),
            watermark: self.watermarks.as_ref().and_then(|it| it.of_partition(of)),
            is_idle: self.watermarks.as_ref().is_some_and(|it| it.is_idle(of)),
            has_caught_up: self.has_caught_up(of),
            reset_strategy: state.reset_strategy(),
            fetch_state: state.position_state().fetch_state(),
            log: self.prefetch.log_bounds(of),
            leader: routing.leader(),
            preferred_replica: routing.preferred_replica().map(|(replica, _)| replica),
        }
    }

    pub(super) fn lag_of(&self, of: Ownership) -> Option<i64> {
        let end = self.prefetch.log_bounds(of).end(self.config.read_committed())?;
        Some((end - self.subscriptions[of].position()?.offset).max(0))
    }
}
