//! From a consumer to a checkpoint, and back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gracchus_protocol::TopicId;

use super::{Checkpoint, Entry, Place};
use crate::consumer::builder::Config;
use crate::consumer::shard::Shard;
use crate::consumer::subscription_state::{Phase, Position, ResetTarget};
use crate::{
    Commit, Consumer, ConsumerBuilder, Error, ErrorKind, Result, Stop, SubscriptionType,
    TopicPartition, TopicPartitionState,
};

/// What a consumer remembers of its checkpoints.
pub(in crate::consumer) struct Checkpoints {
    last_sequence: u64,
    /// No checkpoint before this may be committed for any partition, nor for these before theirs.
    oldest: u64,
    oldest_by_partition: BTreeMap<TopicPartition, u64>,
    /// The offset of each partition's last commit of any kind, and the last checkpoint before it.
    last_commits: BTreeMap<TopicPartition, (i64, u64)>,
}

impl Checkpoints {
    pub fn new(config: &Config) -> Self {
        let restored = config.restored.as_ref().map_or(0, |checkpoint| checkpoint.sequence);
        Self {
            last_sequence: restored,
            oldest: restored,
            oldest_by_partition: BTreeMap::new(),
            last_commits: BTreeMap::new(),
        }
    }

    pub fn commit_began(&mut self, partition: &TopicPartition, offset: i64) {
        self.last_commits.insert(partition.clone(), (offset, self.last_sequence));
    }

    fn is_overtaken(&self, partition: &TopicPartition, offset: i64, sequence: u64) -> bool {
        let last = self.last_commits.get(partition);
        last.is_some_and(|&(committed, after)| committed > offset && after >= sequence)
    }

    /// Another member may have moved the group on since the checkpoints so far were taken.
    pub fn ownership_began(&mut self, partition: &TopicPartition) {
        self.oldest_by_partition.insert(partition.clone(), self.last_sequence.saturating_add(1));
    }
}

impl Config {
    /// Another job's checkpoint would be dropped whole, and `topics` read from their beginning.
    pub(in crate::consumer) fn check_restored(&self, topics: &BTreeSet<&str>) -> Result<()> {
        let known = || self.restored.iter().flat_map(|checkpoint| checkpoint.topics());
        let (Some(theirs), Some(ours)) = (known().next(), topics.first()) else { return Ok(()) };
        if known().any(|topic| topics.contains(&**topic)) {
            return Ok(());
        }
        let message =
            format!("the checkpoint is of topic {theirs:?}, and knows nothing of {ours:?}");
        Err(Error::new(ErrorKind::BadCheckpoint, message)
            .with_advice("restore this job's own, or none to start afresh"))
    }
}

impl ConsumerBuilder {
    /// Goes on from a checkpoint, which beats the start mode and the group's offsets.
    ///
    /// An assigned partition that it does not know starts at its earliest offset, and one that it
    /// knows but is not assigned is dropped. Its stop offsets hold only if the same
    /// [stop](Self::stop) is asked for. A log that was truncated, or a topic that was created
    /// again, is an [`Event::Reset`](crate::Event::Reset). The reset strategy defaults to `Earliest`.
    ///
    /// [`assign`](Self::assign) and [`assign_topics`](Self::assign_topics) refuse a checkpoint that
    /// is of other topics altogether.
    ///
    /// `None` starts afresh with that same default, so a job can pass whatever it found.
    pub fn restore(mut self, checkpoint: impl Into<Option<Checkpoint>>) -> Self {
        self.config.restored = checkpoint.into().map(Arc::new);
        self.config.uses_checkpoints = true;
        self
    }
}

impl Consumer {
    /// A snapshot of the positions: all that has been handed out counts as done. Where records are
    /// acknowledged, it holds each partition's finished prefix instead.
    ///
    /// Store it once the results of those records are stored.
    pub fn checkpoint(&self) -> Checkpoint {
        let config = &self.shared.config;
        let mut state = self.shared.lock();
        state.checkpoints.last_sequence = state.checkpoints.last_sequence.saturating_add(1);
        let sequence = state.checkpoints.last_sequence;
        let unassigned = state.subscriptions.subscription_type() == SubscriptionType::None;
        if let Some(restored) = config.restored.as_deref().filter(|_| unassigned) {
            let mut own = Checkpoint { sequence, shard: config.shard, ..restored.clone() };
            own.partitions.retain(|partition, _| config.shard.holds(partition));
            return own;
        }

        let restored = config.restored.as_deref();
        // What was new to the restored checkpoint must not fall back to the start mode.
        let pending = |topic: &str| restored.is_none_or(|checkpoint| checkpoint.is_pending(topic));
        let unresolved = state.discovery.topics.iter().filter(|(_, lookup)| !lookup.resolved);
        let pattern_pending = state.discovery.pattern.as_ref().is_some_and(|p| !p.lookup.resolved);
        let partitions = state.subscriptions.partitions().map(|(partition, state)| {
            (partition.clone(), Entry { place: Place::of(state), stop_offset: state.stop_offset() })
        });
        Checkpoint {
            sequence,
            shard: config.shard,
            stop: config.stop.clone(),
            partitions: partitions.collect(),
            pending_topics: unresolved
                .map(|(topic, _)| topic.clone())
                .filter(|t| pending(t))
                .collect(),
            all_pending: (unassigned || pattern_pending) && restored.is_none_or(|c| c.all_pending),
        }
    }

    /// Commits a checkpoint's offsets to the group once it is safely stored, so that lag monitors
    /// see the job's progress. It is queued like [`commit`](Self::commit).
    ///
    /// Only assigned partitions are committed. A checkpoint that is older than one already given
    /// here, or than the restored one, commits nothing, so a late one never rewinds the group.
    /// Nor does it undo a commit of another kind that was made after it was taken.
    pub fn commit_checkpoint(&self, checkpoint: &Checkpoint) -> Commit {
        let mut guard = self.shared.lock();
        let state = &mut *guard;
        let known = &mut state.checkpoints;
        known.oldest = known.oldest.max(checkpoint.sequence);
        // A merged checkpoint may carry a busier shard's number, which must not shut ours out.
        known.last_sequence = known.last_sequence.max(checkpoint.sequence);
        let offsets = checkpoint.partitions.iter().filter_map(|(partition, entry)| {
            let Place::At { offset, leader_epoch: epoch, .. } = entry.place else { return None };
            let oldest = known.oldest_by_partition.get(partition).map_or(0, |oldest| *oldest);
            let offset = offset.min(entry.stop_offset.unwrap_or(offset));
            let is_current = checkpoint.sequence >= known.oldest.max(oldest)
                && !known.is_overtaken(partition, offset, checkpoint.sequence);
            (is_current && state.subscriptions.get(partition).is_ok())
                .then(|| (partition.clone(), Position { offset, epoch }.into()))
        });
        let offsets = offsets.collect();
        self.shared.enqueue(state, offsets, &BTreeSet::new(), self.shared.api_deadline())
    }
}

impl Place {
    fn of(state: &TopicPartitionState) -> Self {
        match (state.finished_prefix(), state.phase()) {
            (Some(Position { offset, epoch }), _) => {
                Self::At { offset, leader_epoch: epoch, topic_id: state.topic_id() }
            }
            (None, Phase::AwaitReset(reset)) => match reset.target.timestamp() {
                Some(millis) => Self::Timestamp(millis),
                None if reset.target == ResetTarget::Latest => Self::Latest,
                None => Self::Earliest,
            },
            (None, Phase::Initializing { fallback: Some(_) }) => Self::CommittedOrEarliest,
            (None, _) => Self::Committed,
        }
    }
}

impl Checkpoint {
    fn is_pending(&self, topic: &str) -> bool {
        self.all_pending || self.pending_topics.contains(topic)
    }

    /// Where a partition starts and in which topic, or `None` if that is for the start mode.
    pub(in crate::consumer) fn start_of(
        &self,
        partition: &TopicPartition,
    ) -> Option<(Phase, Option<TopicId>)> {
        let phase = match self.partitions.get(partition).map(|entry| entry.place) {
            Some(Place::At { offset, leader_epoch: epoch, topic_id }) => {
                return Some((Phase::Fetching(Position { offset, epoch }), topic_id));
            }
            None if self.is_pending(partition.topic()) => return None,
            None | Some(Place::Earliest) => Phase::reset_to(ResetTarget::Earliest),
            Some(Place::Latest) => Phase::reset_to(ResetTarget::Latest),
            Some(Place::Timestamp(millis)) => Phase::reset_to(ResetTarget::Timestamp(millis)),
            Some(Place::Committed) => Phase::Initializing { fallback: None },
            Some(Place::CommittedOrEarliest) => {
                Phase::Initializing { fallback: Some(ResetTarget::Earliest) }
            }
        };
        Some((phase, None))
    }

    pub(in crate::consumer) fn topics(&self) -> impl Iterator<Item = &Arc<str>> {
        let mut previous = None;
        let names = self.partitions.keys().map(|partition| &partition.topic);
        names.filter(move |name| previous.replace(*name) != Some(*name))
    }

    pub(in crate::consumer) fn partitions_of(&self, topic: &Arc<str>) -> impl Iterator<Item = i32> {
        let [first, last] =
            [0, i32::MAX].map(|number| TopicPartition::shared(topic.clone(), number));
        self.partitions.range(first..=last).map(|(partition, _)| partition.partition)
    }

    pub(in crate::consumer) fn stop_offsets(&self, stop: &Stop) -> BTreeMap<TopicPartition, i64> {
        let entries = self.partitions.iter().filter(|_| self.stop.as_ref() == Some(stop));
        entries
            .filter_map(|(partition, entry)| Some((partition.clone(), entry.stop_offset?)))
            .collect()
    }

    /// Partitions that another shard's checkpoint lacks would be read again from their start.
    pub(in crate::consumer) fn check_restorable_in(&self, shard: Shard) -> Result<()> {
        if self.shard == Shard::WHOLE || self.shard == shard {
            return Ok(());
        }
        let message =
            format!("the checkpoint is of shard {}, and this is shard {shard}", self.shard);
        Err(Error::config(message)
            .with_advice("restore Checkpoint::merge of all the old shards' checkpoints"))
    }
}
