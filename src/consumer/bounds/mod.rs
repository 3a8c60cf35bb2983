//! Reads that end by themselves.
//!
//! The end is judged by position, not by the last record, so that empty partitions, compacted
//! tails, aborted batches and trailing markers all finish.

mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) use task::run;

use super::builder::Config;
use super::state::State;
use super::subscription_state::{Health, StopAt};
use crate::{Consumer, ConsumerBuilder, Error, OffsetResetStrategy, Result, Start, TopicPartition};

/// Where a read ends. The record at a stop offset is not read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The end of each partition as the read begins. Under `ReadCommitted` that is the start of
    /// the oldest open transaction.
    Latest,
    /// The first record at or after this many milliseconds since the epoch, or else as `Latest`.
    Timestamp(i64),
    /// These offsets, which are waited for if they do not exist yet. A partition that is not listed
    /// stops as `Latest`.
    Offsets(BTreeMap<TopicPartition, i64>),
    /// The group's committed offsets as the read begins. A partition without one is an error.
    Committed,
}

impl Stop {
    /// [`Stop::Offsets`] from pairs, such as `[(("orders", 0), 42)]`.
    pub fn offsets(offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>) -> Self {
        Self::Offsets(offsets.into_iter().map(|(partition, at)| (partition.into(), at)).collect())
    }

    pub(super) fn check(&self, config: &Config) -> Result<()> {
        if let Self::Offsets(offsets) = self {
            TopicPartition::all_checked::<Vec<_>>(offsets.keys())?;
        }
        let problem = match self {
            Self::Timestamp(..0) => "the stop timestamp is before 1970",
            Self::Offsets(offsets) if offsets.values().any(|at| *at < 0) => {
                "a stop offset is negative"
            }
            Self::Committed if config.group.is_none() => "Stop::Committed needs a group",
            _ => return Ok(()),
        };
        Err(Error::config(problem))
    }
}

/// How far a bounded read has come in this consumer's partitions, in offsets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    done: u64,
    total: u64,
}

impl Progress {
    /// The offsets that have been passed, including any that held no record to deliver.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The offsets from where the partitions started to where they stop.
    pub fn total(&self) -> u64 {
        self.total
    }
}

#[derive(Default)]
pub(super) struct Bounds {
    bounded: bool,
    /// Each is found once, so that a partition which comes back keeps its stop.
    stops: BTreeMap<TopicPartition, i64>,
    /// Those that lie beyond their log's end, which may have been truncated since.
    doubted: BTreeSet<TopicPartition>,
    /// Every partition of a group's subscription, once known, and whether the group has read them.
    group_partitions: Option<BTreeSet<TopicPartition>>,
    group_finished: bool,
    pub health: Health,
}

impl Bounds {
    pub fn new(config: &Config) -> Self {
        let Some(stop) = &config.stop else { return Self::default() };
        let mut stops = config.restored.as_ref().map(|c| c.stop_offsets(stop)).unwrap_or_default();
        if let Stop::Offsets(given) = stop {
            stops.extend(given.clone());
        }
        Self { bounded: true, stops, ..Self::default() }
    }

    pub fn stop_of(&self, partition: &TopicPartition) -> StopAt {
        match self.stops.get(partition) {
            Some(offset) => StopAt::Offset(*offset),
            None if self.bounded => StopAt::Unknown,
            None => StopAt::Never,
        }
    }

    /// Has a stop looked up again, if it came from the log. Tells whether it did.
    pub fn doubt(&mut self, partition: &TopicPartition, config: &Config) -> bool {
        config.finds_stop_in_log(partition) && self.doubted.insert(partition.clone())
    }

    pub fn forget_group(&mut self) {
        (self.group_partitions, self.group_finished) = (None, false);
    }
}

impl Config {
    fn finds_stop_in_log(&self, partition: &TopicPartition) -> bool {
        match &self.stop {
            Some(Stop::Latest | Stop::Timestamp(_)) => true,
            Some(Stop::Offsets(given)) => !given.contains_key(partition),
            Some(Stop::Committed) | None => false,
        }
    }
}

impl State {
    /// A stop that was found in one topic means nothing in the next of that name.
    pub(super) fn forget_stop(&mut self, partition: &TopicPartition, config: &Config) {
        if let Ok(assigned) = self.subscriptions.get_mut(partition)
            && config.finds_stop_in_log(partition)
        {
            self.bounds.stops.remove(partition);
            assigned.set_stop(StopAt::Unknown);
        }
    }

    /// A member goes on until the whole group has finished: it may yet be given more partitions.
    pub(super) fn is_at_end(&self) -> bool {
        self.bounds.bounded
            && self.discovery.is_complete()
            && (self.bounds.group_finished || !self.membership.is_subscribed())
            && self.subscriptions.partitions().all(|(_, partition)| partition.is_finished())
    }
}

impl ConsumerBuilder {
    /// Makes the read end: nothing at or past the stop is delivered or committed, and then
    /// [`Consumer::next_batch`] gives `None`. The reset strategy defaults to `Earliest`.
    ///
    /// A group member ends when the group has committed every partition up to its stop, so with
    /// auto-commit off, call [`Consumer::commit`] as you go.
    pub fn stop(mut self, stop: Stop) -> Self {
        self.config.stop = Some(stop);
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
        let partitions: Vec<_> = starts.keys().cloned().collect();
        let builder = self.start(Start::Offsets(starts)).stop(Stop::Offsets(stops));
        builder.reset(OffsetResetStrategy::None).build_with(|consumer| {
            consumer.assign(partitions)?;
            // No ranges at all is a read that has ended, not a lack of assignment.
            consumer.shared.lock().subscriptions.set_type(crate::SubscriptionType::Manual)
        })
    }
}

impl Consumer {
    /// How far a bounded read has come, once every assigned partition's start and stop are known.
    /// A group member that is waiting for partitions has none.
    pub fn progress(&self) -> Option<Progress> {
        let state = self.shared.lock();
        let mut progress = Progress { done: 0, total: 0 };
        for (_, partition) in state.subscriptions.partitions() {
            let (stop, first) = (partition.stop_offset()?, partition.first_position()?);
            let total = stop.abs_diff(first.min(stop));
            let left = stop.abs_diff(partition.position()?.min(stop));
            progress.total = progress.total.saturating_add(total);
            progress.done = progress.done.saturating_add(total.saturating_sub(left));
        }
        let joining = state.membership.is_subscribed()
            && state.subscriptions.assigned().next().is_none()
            && !state.bounds.group_finished;
        (state.bounds.bounded && state.discovery.is_complete() && !joining).then_some(progress)
    }
}
