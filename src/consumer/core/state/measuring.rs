//! Counting what the tasks have measured, and listing what the hooks are to be told.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Stage, State};
use crate::consumer::core::commits::CommitRequest;
use crate::consumer::core::membership::Partitions;
use crate::consumer::core::metrics::OwnershipChange;
use crate::consumer::core::ownership::Token;
use crate::observe::RebalanceKind;
use crate::read::BlockSizes;
use crate::{Result, TopicPartition};

impl State {
    /// For every Fetch response, whatever it holds.
    pub fn count_fetch_response(&mut self, latency: Duration, throttle_time: Duration) {
        self.metrics.fetch_latency.record(latency);
        if !throttle_time.is_zero() {
            self.metrics.throttle_time.record(throttle_time);
        }
    }

    /// For a fetch or a group's request that has failed, and will be made again.
    pub fn count_retry(&mut self) {
        self.metrics.errors += 1;
        self.metrics.retries += 1;
    }

    /// Gives the records' partition, unless they have been outdated meanwhile.
    pub fn count_decoded(&mut self, token: Token, sizes: &BlockSizes) -> Option<&TopicPartition> {
        self.subscriptions.is_current(token).then(|| {
            self.metrics.decoded_bytes += sizes.bytes as u64;
            self.metrics.uncompressed_bytes += sizes.uncompressed_bytes as u64;
            self.subscriptions[token.ownership()].partition()
        })
    }

    /// Takes the end of a commit request, which has no outcomes if it ran out of time. It tells
    /// whether any of it will be sent again.
    pub fn end_commit_request(
        &mut self,
        request: &CommitRequest,
        outcomes: Option<BTreeMap<TopicPartition, Result<()>>>,
        sent: Instant,
        now: Instant,
    ) -> bool {
        let Some(outcomes) = outcomes else {
            self.metrics.errors += 1;
            return false;
        };
        match outcomes.values().any(Result::is_err) {
            true => self.metrics.errors += 1,
            false => self.metrics.commit_latency.record(now - sent),
        }
        self.commit_answered(request, outcomes, now);
        let is_retried = self.commits.retry_at(now).is_some();
        self.metrics.retries += u64::from(is_retried);
        is_retried
    }

    /// Takes on the group's assignment. If that ends a rebalance, `latency` is how long it took.
    pub fn accept_assignment(&mut self, assignment: &Partitions, latency: Option<Duration>) {
        let partitions = Vec::from_iter(assignment - &self.owned());
        self.take_on(assignment, latency.is_some());
        if self.membership.takes_part() && (latency.is_some() || !partitions.is_empty()) {
            latency.inspect(|latency| self.metrics.rebalance_latency.record(*latency));
            let kind = RebalanceKind::Assigned;
            self.effects.report(OwnershipChange { kind, partitions, latency });
        }
    }

    /// The member leaves its group, or the consumer is dropped, whichever comes first.
    pub(super) fn report_leaving(&mut self) {
        if self.stage != Stage::Ended {
            self.report_revoked(&self.owned());
        }
    }

    pub(super) fn report_revoked(&mut self, partitions: &Partitions) {
        self.report_gone(RebalanceKind::Revoked, partitions);
    }

    pub(super) fn report_lost(&mut self, partitions: &Partitions) {
        self.metrics.lost_partitions += partitions.len() as u64;
        self.report_gone(RebalanceKind::Lost, partitions);
    }

    fn report_gone(&mut self, kind: RebalanceKind, partitions: &Partitions) {
        if !partitions.is_empty() {
            let partitions = partitions.iter().cloned().collect();
            self.effects.report(OwnershipChange { kind, partitions, latency: None });
        }
    }
}
