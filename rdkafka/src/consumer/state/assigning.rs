//! The application's own assignment: changing it, seeking in it and pausing it.

use std::collections::BTreeSet;

use super::partition::PartitionId;
use super::queue::Item;
use super::{Stage, State};
use crate::consumer::RebalanceProtocol;
use crate::consumer::subscription::is_legal_name;
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::{Entry, Offset, TopicPartitionList};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AssignmentChange {
    Replace,
    Add,
    Remove,
}

type Refusal = (Code, String);

impl State {
    pub fn assignment(&self) -> TopicPartitionList {
        let entries = self.partitions.assigned().map(|partition| Entry {
            offset: partition.assigned_at.unwrap_or(Offset::Invalid),
            ..partition.entry(None)
        });
        entries.collect()
    }

    pub fn positions(&self) -> TopicPartitionList {
        self.partitions.assigned().map(|partition| partition.entry(partition.position)).collect()
    }

    /// A change that is refused changes nothing.
    pub fn reassign(
        &mut self,
        mut change: AssignmentChange,
        mut entries: Vec<Entry>,
    ) -> Result<(), Refusal> {
        if self.stage != Stage::Open || self.has_failed {
            (change, entries) = (AssignmentChange::Replace, Vec::new());
        } else {
            self.check_protocol(change)?;
            self.check_partitions(change, &entries)?;
        }
        let going = match change {
            AssignmentChange::Replace => self.partitions.assigned_ids(),
            AssignmentChange::Add => Vec::new(),
            AssignmentChange::Remove => {
                let find = |entry: Entry| self.partitions.find(&entry.topic, entry.partition);
                entries.drain(..).filter_map(find).collect()
            }
        };
        self.remove_partitions(going);
        entries.into_iter().for_each(|entry| self.add_partition(entry));
        self.note_assignment_changed();
        Ok(())
    }

    fn check_protocol(&self, change: AssignmentChange) -> Result<(), Refusal> {
        let reason = match (self.rebalance_protocol(), change) {
            (RebalanceProtocol::Cooperative, AssignmentChange::Replace) => {
                "in a cooperative group, call incremental_assign or incremental_unassign"
            }
            (RebalanceProtocol::Eager, AssignmentChange::Add | AssignmentChange::Remove) => {
                "in an eager group, call assign or unassign"
            }
            _ => return Ok(()),
        };
        Err((Code::State, reason.into()))
    }

    fn check_partitions(&self, change: AssignmentChange, entries: &[Entry]) -> Result<(), Refusal> {
        let mut seen = BTreeSet::new();
        for Entry { topic, partition, .. } in entries {
            let is_assigned = self.partitions.find_assigned(topic, *partition).is_ok();
            let (code, problem) = match change {
                _ if !seen.insert((topic, partition)) => (Code::InvalidArgument, "is listed twice"),
                AssignmentChange::Add if is_assigned => (Code::Conflict, "is assigned already"),
                AssignmentChange::Remove if !is_assigned => {
                    (Code::InvalidArgument, "is not assigned")
                }
                _ => continue,
            };
            return Err((code, format!("partition {partition} of {topic:?} {problem}")));
        }
        Ok(())
    }

    fn add_partition(&mut self, entry: Entry) {
        let id = self.partitions.find_or_add(&entry.topic, entry.partition);
        self.undo_abandoned_split(id);
        let offset = if entry.offset == Offset::Invalid { Offset::Stored } else { entry.offset };
        let partition = &mut self.partitions[id];
        (partition.assigned_at, partition.stored) = (Some(offset), None);
        partition.is_stopped = false;
        self.restart(id, offset, entry.leader_epoch);
        // The reader would refuse the whole assignment for one of these.
        let (code, problem) = match entry.partition {
            _ if !is_legal_name(&entry.topic) => {
                (Code::InvalidTopic, "no topic can have this name")
            }
            ..0 => (Code::UnknownPartition, "the number is negative"),
            _ => return,
        };
        self.stop_delivering(id);
        let Entry { topic, partition, .. } = entry;
        self.report_error(
            code,
            format!("cannot read partition {partition} of {topic:?}: {problem}"),
        );
    }

    pub(super) fn remove_partitions(&mut self, ids: Vec<PartitionId>) {
        self.commit_on_removal(&ids);
        for id in ids {
            self.stop_delivering(id);
            let partition = &mut self.partitions[id];
            (partition.assigned_at, partition.position, partition.stored) = (None, None, None);
        }
    }

    pub(super) fn stop_delivering(&mut self, id: PartitionId) {
        self.partitions[id].is_stopped = true;
        self.forget_fetched(id);
    }

    pub fn seek(
        &mut self,
        topic: &str,
        number: i32,
        offset: Offset,
        epoch: Option<i32>,
    ) -> Result<(), Code> {
        if number == -1 {
            return Err(Code::InvalidArgument);
        }
        let id = self.partitions.find_assigned(topic, number)?;
        if let Offset::Stored | Offset::Invalid = offset {
            return Err(Code::InvalidArgument);
        }
        self.restart(id, offset, epoch);
        Ok(())
    }

    fn restart(&mut self, id: PartitionId, offset: Offset, epoch: Option<i32>) {
        let partition = &mut self.partitions[id];
        (partition.start, partition.must_restart) = ((offset, epoch), true);
        (partition.position, partition.reported) = (None, None);
        self.forget_fetched(id);
        self.partitions[id].queued_until = match offset {
            Offset::Offset(offset) => Some(offset),
            Offset::Beginning => Some(0),
            _ => None,
        };
    }

    pub(super) fn forget_fetched(&mut self, id: PartitionId) {
        self.extract(id);
        let partition = &mut self.partitions[id];
        (partition.queued_until, partition.eof, partition.is_throttled) = (None, None, false);
        self.queues[partition.queue].throttled.retain(|throttled| *throttled != id);
        self.tell_reader(id);
    }

    pub fn set_paused(&mut self, list: &TopicPartitionList, is_paused: bool) {
        list.update(|entry| {
            let is_known = self.partitions.knows(&entry.topic, entry.partition);
            entry.error = (!is_known).then_some(Code::UnknownPartition);
            let id = is_known.then(|| self.partitions.find_or_add(&entry.topic, entry.partition));
            if let Some(id) = id.filter(|id| self.partitions[*id].is_paused != is_paused) {
                let mut waiting = self.extract(id);
                let partition = &mut self.partitions[id];
                partition.is_paused = is_paused;
                // The log may have grown during the pause, so its end is found and reported anew.
                if let Some(end) = partition.eof.filter(|_| !is_paused && self.rules.reports_eof) {
                    waiting.retain(|fetched| !matches!(fetched.item, Item::End { .. }));
                    (partition.start, partition.must_restart) = ((Offset::Offset(end), None), true);
                }
                waiting.into_iter().for_each(|fetched| self.enqueue(fetched));
                self.tell_reader(id);
            }
        });
    }

    pub(super) fn tell_reader(&mut self, id: PartitionId) {
        self.partitions.mark_changed(id);
        self.wake_driver();
    }
}
