//! The offset store, and the commits that wait for the driver. They reach the group in this order.

use futures_channel::oneshot;

use super::handing_out::Handout;
use super::partition::{Partition, PartitionId, Position};
use super::{Stage, State};
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::{Entry, TopicPartitionList};

pub type CommitResult = Result<(), Code>;

pub enum Request {
    /// Entries without an offset are not sent, and are only shown to the listener.
    Commit(Vec<Entry>, Listener),
    /// A commit that ends without being sent.
    Refused(Code, Listener),
    /// This is dropped once the member has all the commits before it.
    Barrier(#[expect(dead_code, reason = "it speaks by being dropped")] oneshot::Sender<()>),
}

/// Who hears a commit's result.
pub enum Listener {
    Caller(oneshot::Sender<CommitResult>),
    /// The log, if it is a failure.
    Log,
    /// The context's `commit_callback`.
    Context {
        is_periodic: bool,
    },
}

impl State {
    /// With `None`, the partition has no stored offset from now on.
    pub fn store(
        &mut self,
        topic: &str,
        number: i32,
        next: Option<Position>,
        metadata: &str,
    ) -> Result<(), Code> {
        let id = match self.partitions.find_assigned(topic, number) {
            Err(Code::State) if next.is_none() => return Ok(()),
            found => found?,
        };
        let partition = &mut self.partitions[id];
        partition.stored = next;
        metadata.clone_into(&mut partition.stored_metadata);
        Ok(())
    }

    pub fn store_all(&mut self, list: &TopicPartitionList) -> Result<(), Code> {
        if self.rules.auto_store {
            return Err(Code::InvalidArgument);
        }
        let (mut has_stored, mut last_failure) = (false, None);
        list.update(|entry| {
            let next = Position::of(entry);
            entry.error = self.store(&entry.topic, entry.partition, next, &entry.metadata).err();
            has_stored |= entry.error.is_none();
            last_failure = entry.error.or(last_failure);
        });
        last_failure.filter(|_| !has_stored).map_or(Ok(()), Err)
    }

    /// `None` stands for the stored offsets.
    pub fn commit(&mut self, chosen: Option<Vec<Entry>>, listener: Listener) {
        let is_of_store = chosen.is_none();
        let entries = chosen.unwrap_or_else(|| self.uncommitted());
        let refusal = match self.is_assignment_lost() {
            true if is_of_store => Some(Code::AssignmentLost),
            _ if self.has_failed => Some(Code::Fatal),
            _ if !has_offsets(&entries) => Some(Code::NoOffset),
            // The member may have joined again by now, and the group would then take the commit.
            _ if self.is_outside_after_loss() => Some(Code::UnknownMemberId),
            _ => None,
        };
        self.request(match refusal {
            Some(code) => Request::Refused(code, listener),
            None => Request::Commit(entries, listener),
        });
    }

    /// The commit that is due at each interval.
    pub fn auto_commit(&mut self) {
        if !self.is_auto_committing && self.is_settled() {
            let entries = self.uncommitted();
            self.is_auto_committing = self.commit_automatically(entries, true);
        }
    }

    /// Unlike the periodic commit, this one also goes back to where a seek has led.
    pub(super) fn commit_on_removal(&mut self, ids: &[PartitionId]) {
        let entries = ids.iter().map(|id| self.partitions[*id].stored_entry()).collect();
        self.commit_automatically(entries, false);
    }

    fn commit_automatically(&mut self, entries: Vec<Entry>, is_periodic: bool) -> bool {
        let may_commit = self.rules.auto_commit && !self.has_failed && !self.is_assignment_lost();
        let is_due = may_commit && has_offsets(&entries);
        if is_due {
            self.request(Request::Commit(entries, Listener::Context { is_periodic }));
        }
        is_due
    }

    fn uncommitted(&self) -> Vec<Entry> {
        let entry = |partition: &Partition| match (partition.stored, partition.committed) {
            (Some(stored), Some(committed)) if !stored.is_after(committed) => partition.entry(None),
            _ => partition.stored_entry(),
        };
        self.partitions.assigned().map(entry).collect()
    }

    /// It ends once the member has been given every commit that was called before.
    pub fn barrier(&mut self) -> oneshot::Receiver<()> {
        let (passed, barrier) = oneshot::channel();
        self.request(Request::Barrier(passed));
        barrier
    }

    fn request(&mut self, request: Request) {
        if let Stage::Open | Stage::Closing = self.stage {
            self.requests.push(request);
            self.wake_driver();
        }
    }

    /// Each entry has its own error, if it failed.
    pub fn note_commit(&mut self, entries: &[Entry]) {
        for entry in entries.iter().filter(|entry| entry.error.is_none()) {
            let id = self.partitions.find(&entry.topic, entry.partition);
            if let Some((id, position)) = id.zip(Position::of(entry)) {
                self.partitions[id].committed = Some(position);
            }
        }
    }

    pub fn report_commit(&mut self, result: CommitResult, entries: Vec<Entry>, is_periodic: bool) {
        self.is_auto_committing &= !is_periodic;
        self.report(Handout::Committed(Box::new((result, entries.into_iter().collect()))));
    }
}

fn has_offsets(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| Position::of(entry).is_some())
}
