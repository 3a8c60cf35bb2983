//! Acting on a Fetch response, partition by partition.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use gracchus_protocol::messages::fetch::{FetchedPartition, LeaderHint};
use gracchus_protocol::records::RecordSet;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::budget::Charge;
use super::decode::{Fetched, unreadable};
use super::session::Wanted;
use crate::cluster::policy::{self, Action};
use crate::consumer::ResetCause;
use crate::consumer::state::{Shared, State};
use crate::{Error, ErrorKind, TopicPartition};

/// About what it takes to queue one partition's data, so that tiny responses are bounded too.
pub(super) const QUEUE_ENTRY_BYTES: usize = 256;

/// One partition's part of a response. Its batch headers are walked before the lock is taken.
pub(super) struct Arrival<'a> {
    wanted: &'a Wanted,
    answer: FetchedPartition,
    records: Option<crate::Result<RecordSet>>,
    /// The size of its own copy, if it is not to keep the whole frame alive.
    copied: Option<usize>,
}

impl<'a> Arrival<'a> {
    pub fn new(
        wanted: &'a Wanted,
        mut answer: FetchedPartition,
        read_committed: bool,
        copy: bool,
    ) -> Self {
        let bytes = std::mem::take(&mut answer.records);
        let copied = copy.then_some(bytes.len());
        let bytes = if copy { Bytes::copy_from_slice(&bytes) } else { bytes };
        let aborted = if read_committed { std::mem::take(&mut answer.aborted) } else { Vec::new() };
        let records = (answer.error.is_none() && !bytes.is_empty()).then(|| {
            RecordSet::new(bytes, wanted.offset, aborted)
                .map_err(|e| unreadable(&wanted.partition, e))
        });
        Self { wanted, answer, records, copied }
    }

    pub fn largest_batch(&self) -> usize {
        self.records.iter().flatten().map(RecordSet::largest_batch).sum()
    }
}

/// What a response leaves to do once the lock is released.
#[derive(Default)]
pub(super) struct Effects {
    pub has_records: bool,
    pub needs_review: bool,
    pub needs_metadata: bool,
    pub hints: Vec<(TopicPartition, LeaderHint)>,
}

/// One response being applied.
pub(super) struct Applying<'a> {
    pub shared: &'a Shared,
    pub broker: i32,
    pub frame: Arc<Charge>,
    pub now: Instant,
    pub effects: Effects,
}

impl Applying<'_> {
    pub fn apply(&mut self, state: &mut State, arrival: Arrival<'_>) {
        let Arrival { wanted, answer, records, copied } = arrival;
        let Wanted { partition: name, token, .. } = wanted;
        let Ok(partition) = state.subscriptions.get_mut(name) else { return };
        // A session tells each watermark once, so they are kept even from a stale answer.
        if answer.error.is_none() && partition.source() == Some(self.broker) {
            partition.high_watermark = answer.high_watermark.or(partition.high_watermark);
            partition.last_stable_offset =
                answer.last_stable_offset.or(partition.last_stable_offset);
            partition.log_start_offset = answer.log_start_offset.or(partition.log_start_offset);
            if answer.high_watermark.is_some_and(|end| Some(end) < partition.stop_offset()) {
                self.effects.needs_review |= state.bounds.doubt(name, &self.shared.config);
            }
        }
        // While a partition moves between replicas, two brokers may answer for one offset.
        if partition.token() != *token || partition.fetch_offset != wanted.offset {
            return;
        }
        if let Some(code) = answer.error {
            return self.refused(state, wanted, code, answer.leader_hint);
        }

        if let Some(replica) = answer.preferred_replica.filter(|replica| *replica != self.broker) {
            let cluster = &self.shared.cluster;
            if self.shared.interest.latest().is_live_replica(name, replica) {
                partition.prefer_replica(replica, self.now + cluster.config.metadata_max_age);
            } else {
                // The leader answers at once for as long as it prefers another replica.
                let message = format!("the leader prefers replica {replica}, which is not up");
                let error = Error::new(ErrorKind::Unreachable, message).with_partition(name);
                state.fail(name, *token, error, self.now, &cluster.backoff);
                self.effects.needs_metadata = true;
            }
            self.effects.needs_review = true;
            return;
        }

        match records {
            Some(Err(error)) => {
                self.effects.needs_review = true;
                return state.fail(name, *token, error, self.now, &self.shared.cluster.backoff);
            }
            Some(Ok(set)) => {
                partition.fetch_offset = set.end_offset();
                let own = |bytes| Arc::new(self.frame.account.charge(bytes + QUEUE_ENTRY_BYTES));
                let frame = copied.map_or_else(|| self.frame.clone(), own);
                state.buffers.push(name, *token, Fetched { set, frame, arrived: self.now });
                self.effects.has_records = true;
            }
            None => {}
        }
        self.recovered(state, wanted);
    }

    /// An incremental response leaves out partitions that are well and have nothing new.
    pub fn recovered(&mut self, state: &mut State, wanted: &Wanted) {
        if wanted.recovering
            && let Some(partition) = state.subscriptions.current(&wanted.partition, wanted.token)
            && partition.health.waits_until(self.now).is_none()
            && partition.source() == Some(self.broker)
        {
            partition.health = Default::default();
            self.effects.needs_review = true;
        }
    }

    fn refused(
        &mut self,
        state: &mut State,
        wanted: &Wanted,
        code: ErrorCode,
        hint: Option<LeaderHint>,
    ) {
        let Wanted { partition: name, token, .. } = wanted;
        let backoff = &self.shared.cluster.backoff;
        let Some(partition) = state.subscriptions.current(name, *token) else { return };
        self.effects.needs_review = true;

        let error =
            policy::refusal(ApiKey::Fetch, code).with_partition(name).with_offset(wanted.offset);
        if code == ErrorCode::OffsetOutOfRange {
            if partition.leader() != Some(self.broker) {
                // A follower may only be behind.
                partition.return_to_leader();
                state.fail(name, *token, error.retriable(true), self.now, backoff);
            } else if state.buffers.holds(name, *token) {
                // Records already fetched are still good.
                partition.health.back_off(self.now, backoff);
            } else {
                state.abandon_position(name, ResetCause::OutOfRange, self.now, backoff);
            }
            return;
        }
        if policy::action(ApiKey::Fetch, code) == Action::Refresh {
            partition.return_to_leader();
            self.effects.needs_metadata = true;
            self.effects.hints.extend(hint.map(|hint| (name.clone(), hint)));
        }
        state.fail(name, *token, error, self.now, backoff);
    }
}
