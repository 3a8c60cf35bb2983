//! The records beyond a partition's finished prefix that are acknowledged already.
//!
//! A commit can list them, so that the partition's next owner does not repeat them. A list never
//! leaves out an acknowledged record before one that it names: repeating the earlier record alone
//! would put the two out of order.

use std::collections::VecDeque;

use super::ProgressTracker;
use super::ack_list::{self, Anchor, Run};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;

/// How many leader epochs are told apart between a partition's finished prefix and its position.
const MAX_EPOCHS: usize = 1024;
/// Stands for all the epochs beyond that many. Lists end where it begins.
const UNTRACKED_EPOCH: Option<i32> = Some(i32::MIN);

/// One partition's.
#[derive(Default)]
pub struct Acks {
    /// What streams have been through. All of it that is not unfinished is acknowledged.
    streamed: VecDeque<Run>,
    /// What an earlier owner has acknowledged, and streams have yet to pass over.
    inherited: VecDeque<Run>,
    /// Set if commits must list, whatever the application has asked for.
    is_listed: bool,
}

impl Acks {
    /// `first_unfinished` is asked only when a new epoch begins.
    #[inline]
    pub fn note_streamed(&mut self, record: Position, first_unfinished: impl FnOnce() -> i64) {
        let end = record.offset.saturating_add(1);
        match self.streamed.back_mut().filter(|last| last.epoch == record.epoch) {
            Some(last) => last.offsets.end = end,
            None => self.begin_epoch(record, end, first_unfinished()),
        }
    }

    #[cold]
    fn begin_epoch(&mut self, record: Position, end: i64, first_unfinished: i64) {
        let finished = self.streamed.partition_point(|run| run.offsets.end <= first_unfinished);
        self.streamed.drain(..finished);
        self.streamed.truncate(MAX_EPOCHS);
        let start = self.streamed.back().map_or(record.offset, |last| last.offsets.end);
        let epoch = if self.streamed.len() < MAX_EPOCHS { record.epoch } else { UNTRACKED_EPOCH };
        self.streamed.push_back(Run { offsets: start..end, epoch });
    }

    /// Whether an earlier owner has acknowledged the record. They must be asked about in order.
    #[inline]
    pub fn is_inherited(&mut self, record: Position) -> bool {
        while self.inherited.front().is_some_and(|run| run.offsets.end <= record.offset) {
            self.inherited.pop_front();
        }
        let next = self.inherited.front();
        next.is_some_and(|run| run.offsets.start <= record.offset && run.epoch == record.epoch)
    }

    /// Whether noting only the last of one epoch's next records would differ from noting each.
    pub fn must_see_each_record(&self) -> bool {
        !self.inherited.is_empty()
            || self.streamed.back().is_some_and(|last| last.epoch == UNTRACKED_EPOCH)
    }

    /// A poll repeats them. If it stops half way, the rest must repeat too, to stay in order.
    pub fn forget_inherited(&mut self) {
        self.inherited.clear();
    }

    pub fn begin_listing(&mut self) {
        self.is_listed = true;
    }

    /// The offsets from `to` on may hold other records now.
    pub fn moved_back(&mut self, to: i64) {
        for runs in [&mut self.streamed, &mut self.inherited] {
            runs.retain_mut(|run| {
                run.offsets.end = run.offsets.end.min(to);
                !run.offsets.is_empty()
            });
        }
    }

    /// In order. `unfinished` must rise, and nothing from `until` on is known.
    fn runs(&self, unfinished: impl Iterator<Item = i64>, until: i64) -> Vec<Run> {
        let (mut runs, mut unfinished, mut start) = (Vec::new(), unfinished.peekable(), 0);
        for run in self.streamed.iter().chain(&self.inherited) {
            if run.epoch == UNTRACKED_EPOCH {
                break;
            }
            let (epoch, end) = (run.epoch, run.offsets.end.min(until));
            start = run.offsets.start.max(start);
            while let Some(gap) = unfinished.next_if(|offset| *offset < end) {
                runs.push(Run { offsets: start..gap, epoch });
                start = start.max(gap + 1);
            }
            runs.push(Run { offsets: start..end, epoch });
            start = start.max(end);
        }
        runs
    }
}

impl ProgressTracker {
    /// Has every commit list what is acknowledged.
    pub fn keep_acks(&mut self) {
        self.keeps_acks = true;
    }

    pub fn keeps_acks(&self) -> bool {
        self.keeps_acks
    }

    /// The partition starts at the group's offset, which has this metadata.
    pub fn inherit_acks(&mut self, of: Ownership, metadata: &str, anchor: Anchor) {
        if let Some(runs) = ack_list::read(metadata, anchor) {
            let acks = &mut self.partitions[of].acks;
            (acks.inherited, acks.is_listed) = (runs.into(), true);
        }
        self.note_committed_metadata(of, metadata);
    }

    pub fn note_committed_metadata(&mut self, of: Ownership, metadata: &str) {
        let list = if ack_list::is_list(metadata) { metadata } else { "" };
        list.clone_into(&mut self.partitions[of].committed_ack_list);
    }

    /// The list that the group is known to hold.
    pub fn committed_ack_list(&self, of: Ownership) -> &str {
        &self.partitions[of].committed_ack_list
    }

    /// The metadata for a commit. It is empty if there is nothing to list.
    pub fn ack_list(&self, of: Ownership, anchor: Anchor) -> String {
        let work = &self.partitions[of];
        if !self.keeps_acks && !work.acks.is_listed {
            return String::new();
        }
        // Of the records that were dropped, only the first is known.
        let until = work.dropped.map_or(i64::MAX, |first| first.offset);
        let current = work.in_flight.iter().filter(|(number, _)| !work.superseded.contains(number));
        let runs = work.acks.runs(current.map(|(_, record)| record.offset), until);
        ack_list::write(runs, anchor, self.max_ack_list_len())
    }

    /// A broker has refused a list of this length, so all are kept to half of that from now on.
    pub fn note_ack_list_too_long(&mut self, len: usize) {
        self.ack_list_limit = Some(self.max_ack_list_len().min(len / 2));
    }

    pub fn shortened_ack_list(&self, list: &str, anchor: Anchor) -> String {
        let runs = ack_list::read(list, anchor).unwrap_or_default();
        ack_list::write(runs, anchor, self.max_ack_list_len())
    }

    fn max_ack_list_len(&self) -> usize {
        self.ack_list_limit.unwrap_or(ack_list::MAX_LEN)
    }
}
