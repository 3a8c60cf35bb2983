//! The end of a consumer. `close` calls the first five of these in order.

use std::time::Instant;

use super::{Stage, State};
use crate::consumer::core::commits::{CommitId, Offsets};
use crate::consumer::core::progress::CommitKind;
use crate::{Error, ErrorKind, Result};

impl State {
    /// Ends the streams, and counts the batch in hand as finished.
    pub fn begin_closing(&mut self) {
        self.progress.finish_batch();
        self.ownerships().into_iter().for_each(|of| self.progress.revoke(of));
        self.stage = Stage::Closing;
        self.wake_everyone();
    }

    pub fn has_records_in_flight(&self) -> bool {
        self.subscriptions.assigned().any(|(_, of)| self.progress.in_flight(of) > 0)
    }

    /// Gives a commit to wait for, unless there is no group. It ends after all earlier ones.
    pub fn commit_on_closing(&mut self, deadline: Instant) -> Option<CommitId> {
        self.ownerships().into_iter().for_each(|of| self.progress.seal(of));
        self.config.group.as_ref()?;
        let mut offsets = Offsets::default();
        if self.auto_commits() {
            self.warn_if_never_stored(None);
            let kind = self.background_kind();
            offsets = self.offsets_to_commit(kind, |of| !self.is_committed(of));
            // A seek stores nothing.
            if kind != CommitKind::Stored {
                self.await_seeks(&mut offsets, kind);
            }
        }
        // A loss that comes later shows in this commit's own outcome, if it matters at all.
        let message = "the partition was lost before the last work on it was committed";
        let lost = |partition| Error::new(ErrorKind::NotOwner, message).with_partition(partition);
        offsets.failures.extend(self.unseen_losses().map(lost));
        let id = self.enqueue(offsets, deadline);
        self.reports.open_handle(id);
        Some(id)
    }

    pub fn begin_leaving(&mut self) {
        self.membership.begin_leaving(self.commits.last_id());
        self.wake_for_lifecycle();
    }

    /// A failed commit or a dropped record that the application has not heard of.
    pub fn unheard_failure(&mut self) -> Result<()> {
        if let Some(failure) = self.reports.unheard().filter(|_| self.config.group.is_some()) {
            return Err(failure);
        }
        self.inbox
            .take_dropped_record()
            .map_or(Ok(()), |error| Err(self.update_resume_offset(error)))
    }

    /// Streams and their records may outlive the consumer, and must not keep its buffers alive.
    pub fn end(&mut self) {
        self.report_leaving();
        self.stage = Stage::Ended;
        self.unsubscribe();
        self.wake_everyone();
    }

    pub fn check_not_ended(&self) -> Result<()> {
        match self.stage {
            Stage::Open | Stage::Closing => Ok(()),
            Stage::Ended => Err(Error::new(ErrorKind::Closed, "the consumer has been closed")),
        }
    }

    /// A background task has ended when it should not have. Everyone who waits gets `error`.
    pub fn task_died(&mut self, error: Error) {
        if self.fatal.is_none() {
            self.fatal = Some(error);
            self.wake_everyone();
        }
    }

    fn wake_everyone(&mut self) {
        self.wake_for_lifecycle();
        self.readers.wake_all(&mut self.effects);
        self.reports.wake_handles(&mut self.effects);
    }
}
