//! Reads that end by themselves, and checkpoints.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::builder::ConsumerBuilder;
use super::commit_handle::Commit;
use super::consumer::Consumer;
use crate::consumer::config::{OffsetResetStrategy, Start};
use crate::consumer::core::Progress;
use crate::runtime::{now, wall_clock};
use crate::{Checkpoint, Error, Result, Stop, TopicPartition};

impl ConsumerBuilder {
    /// Makes the read end: nothing at or past the stop is delivered or committed, and then
    /// [`Consumer::next_batch`] gives `None`. The reset strategy defaults to `Earliest`.
    ///
    /// A group member ends when the group has committed every partition up to its stop, so with
    /// auto-commit off, call [`Consumer::commit`] as you go.
    pub fn stop(mut self, stop: Stop) -> Self {
        (self.config.stop, self.config.numbered_stops) = (Some(stop), None);
        self
    }

    /// A consumer of exactly these offsets, such as `[(("orders", 0), 100..200)]`, as Spark reads.
    ///
    /// It gives the same records every time, unless the topic is compacted. If retention has taken
    /// some, that is an error of kind [`OffsetOutOfRange`](crate::ErrorKind::OffsetOutOfRange).
    ///
    /// It replaces any start, stop and reset strategy that were set.
    pub fn assign_ranges(
        self,
        ranges: impl IntoIterator<Item = (impl Into<TopicPartition>, Range<i64>)>,
    ) -> Result<Consumer> {
        let (mut starts, mut stops) = (BTreeMap::new(), BTreeMap::new());
        for (partition, Range { start, end }) in ranges {
            let partition = TopicPartition::checked(partition)?;
            if start > end {
                let message = format!("the range {start}..{end} ends before it starts");
                return Err(Error::usage(message).with_partition(&partition));
            }
            if starts.insert(partition.clone(), start).is_some() {
                return Err(Error::usage("it has two ranges").with_partition(&partition));
            }
            stops.insert(partition, end);
        }
        let partitions = starts.keys().cloned().collect();
        let builder = self.start(Start::Offsets(starts)).stop(Stop::Offsets(stops));
        // Unlike an empty `assign`, no ranges at all is a read that has ended.
        let assign = |consumer: &Consumer| consumer.shared.lock().assign(&partitions, now());
        builder.reset(OffsetResetStrategy::None).build_with(assign)
    }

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
    /// How far a bounded read has come, once every assigned partition's start and stop are known.
    /// A group member that is waiting for partitions has none.
    pub fn progress(&self) -> Option<Progress> {
        self.shared.lock().bounded_progress()
    }

    /// A snapshot of the positions: all that has been handed out counts as done. Where records are
    /// acknowledged, it holds each partition's finished prefix instead.
    ///
    /// Store it once the results of those records are stored.
    pub fn checkpoint(&self) -> Checkpoint {
        self.shared.lock().checkpoint(wall_clock())
    }

    /// Commits a checkpoint's offsets to the group once it is safely stored, so that lag monitors
    /// see the job's progress. It is queued like [`commit`](Self::commit).
    ///
    /// Only assigned partitions are committed. A checkpoint that is older than one already given
    /// here, or than the restored one, commits nothing, so a late one never rewinds the group.
    /// Nor does it undo a commit of another kind that was made after it was taken, or commit a
    /// partition whose log has been truncated since.
    pub fn commit_checkpoint(&self, checkpoint: &Checkpoint) -> Commit {
        Commit::queue(&self.shared, |state| state.commit_checkpoint(checkpoint, now()))
    }
}
