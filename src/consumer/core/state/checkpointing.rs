//! Taking a checkpoint, and committing one.

use std::collections::BTreeMap;
use std::time::Instant;

use super::State;
use crate::Checkpoint;
use crate::checkpoint::{self, SavedPosition};
use crate::consumer::core::commits::{CommitId, Entry, Offsets};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;
use crate::consumer::core::start;
use crate::consumer::core::subscription_state::SubscriptionType;
use crate::consumer::core::watermarks::WatermarkTracker;

impl State {
    /// `wall_clock` is in milliseconds since the epoch.
    pub fn checkpoint(&mut self, wall_clock: i64) -> Checkpoint {
        let (sequence, shard) = (self.checkpoints.next_sequence(), self.config.shard);
        let restored = self.config.restored.as_deref();
        let is_unassigned = self.subscriptions.subscription_type() == SubscriptionType::None;
        if let Some(restored) = restored.filter(|_| is_unassigned) {
            let mut own = Checkpoint { sequence, shard, ..restored.clone() };
            own.partitions.retain(|partition, _| shard.holds(partition));
            if self.watermarks.is_none() {
                own.forget_event_time();
            }
            return own;
        }

        let partitions = self.subscriptions.assigned().map(|(partition, of)| {
            let (position, stop_offset) =
                (self.saved_position(of, wall_clock), self.bounds.stop(of).offset());
            let largest_time = self.watermarks.as_ref().and_then(|it| it.largest_finished(of));
            (partition.clone(), checkpoint::Entry { position, stop_offset, largest_time })
        });
        // What was new to the restored checkpoint must not fall back to the start mode.
        let pending_topics = self.discovery.pending_topics();
        let pending_topics = pending_topics.filter(|t| restored.is_none_or(|c| c.is_pending(t)));
        Checkpoint {
            sequence,
            shard,
            stop: self.config.stop.clone(),
            watermark: self.watermarks.as_deref().and_then(WatermarkTracker::last_ordinary),
            partitions: partitions.collect(),
            pending_topics: pending_topics.cloned().collect(),
            all_pending: (is_unassigned || self.discovery.has_pending_pattern())
                && restored.is_none_or(|checkpoint| checkpoint.all_pending),
        }
    }

    pub fn commit_checkpoint(&mut self, checkpoint: &Checkpoint, now: Instant) -> CommitId {
        self.checkpoints.note_stored(checkpoint.sequence);
        let entries = checkpoint.partitions.iter().filter_map(|(partition, saved)| {
            let SavedPosition::At { offset, leader_epoch: epoch, topic_id } = saved.position else {
                return None;
            };
            let owner = self.subscriptions.find(partition)?;
            let offset = offset.min(saved.stop_offset.unwrap_or(offset));
            let entry = Entry {
                offset: Position { offset, epoch }.into(),
                topic_id: topic_id.or(self.subscriptions[owner].topic_id()),
                owner: Some(owner),
            };
            let may_commit = self.checkpoints.may_commit(checkpoint.sequence, partition, offset);
            may_commit.then(|| (partition.clone(), entry))
        });
        let offsets = Offsets { entries: entries.collect(), ..Offsets::default() };
        self.enqueue_by_hand(offsets, BTreeMap::new(), now)
    }

    /// While a reset is under way, the old position is saved. Whoever restores it finds out for
    /// itself that it has gone, and no unfinished work is passed over.
    fn saved_position(&self, of: Ownership, wall_clock: i64) -> SavedPosition {
        let state = &self.subscriptions[of];
        let Some(position) = state.position_state().last_known() else {
            return start::to_saved(state.position_state(), wall_clock);
        };
        let Position { offset, epoch } = self.progress.finished_prefix(of, position);
        SavedPosition::At { offset, leader_epoch: epoch, topic_id: state.topic_id() }
    }
}
