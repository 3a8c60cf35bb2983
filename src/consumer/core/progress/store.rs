//! Stored offsets, for an application that says by itself what it has finished.

use std::time::{Duration, Instant};

use super::{CommitKind, ProgressTracker};
use crate::CommittedOffset;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;

/// One partition's.
#[derive(Default)]
pub struct Store {
    /// What the application stored last, or the commit by hand that has overtaken it.
    offset: Option<CommittedOffset>,
    /// The position before the first record that a poll handed out.
    polled_from: Option<Position>,
    has_moved_back: bool,
    /// The offset after the last record that a poll handed out.
    polled_until: Option<i64>,
    /// The offset that was stored last, or any higher one that was committed by hand since.
    covered_until: Option<i64>,
    /// Whether the last record came from a stream, whose acknowledgements take the place of stores.
    is_streamed: bool,
}

/// An application that should store offsets, and never does, is told so once.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Reminder {
    #[default]
    NothingPolled,
    Polled,
    /// Records had been polled by this time.
    PolledBy(Instant),
    /// It has stored, committed by hand, or been told.
    Needless,
}

impl ProgressTracker {
    pub fn store(&mut self, ownership: Ownership, offset: CommittedOffset) {
        self.partitions[ownership].store.set(offset);
        self.reminder = Reminder::Needless;
    }

    pub fn note_commit_by_hand(&mut self, ownership: Ownership, offset: &CommittedOffset) {
        self.partitions[ownership].store.note_commit_by_hand(offset);
        if self.reminder != Reminder::NothingPolled {
            self.reminder = Reminder::Needless;
        }
    }

    pub fn stored(&self, ownership: Ownership) -> Option<&CommittedOffset> {
        self.partitions[ownership].store.offset.as_ref()
    }

    /// Takes the place of `committable` for [`CommitKind::Stored`]. Once every polled record is
    /// covered, a commit also passes what was acknowledged, and what lies before a stop.
    pub fn committable_by_store(
        &self,
        of: Ownership,
        at: Position,
        is_at_stop: bool,
    ) -> Option<Position> {
        let store = &self.partitions[of].store;
        let stored = store.offset.as_ref().map(|stored| self.finished_prefix(of, stored.into()));
        let goes_further = store.covers_all_polls() && (store.is_streamed || is_at_stop);
        let further = self.committable(of, at, CommitKind::Automatic).filter(|_| goes_further);
        further.into_iter().chain(stored).max_by_key(|position| position.offset)
    }

    /// While nothing is stored, a commit of where reading began covers no record. It is needed where
    /// the next reader would otherwise begin later: at a reset that `may_skip`, or at an offset of
    /// the group's that the position has since fallen behind.
    pub fn unstored_start(
        &self,
        of: Ownership,
        at: Position,
        committed: Option<i64>,
        may_skip: bool,
    ) -> Option<Position> {
        let store = Some(&self.partitions[of].store).filter(|it| it.covered_until.is_none())?;
        let start = self.committable(of, at, CommitKind::Automatic)?.or_earlier(store.polled_from);
        let is_needed = committed.map_or(may_skip, |committed| {
            committed == start.offset || (committed > start.offset && store.has_moved_back)
        });
        is_needed.then_some(start)
    }

    /// Says yes at most once, when the application has stored less than it was handed.
    pub fn is_first_commit_past_store(&mut self) -> bool {
        let lags = |store: &Store| store.offset.is_some() && !store.covers_all_polls();
        let is_first = !self.has_committed_past_store
            && self.partitions.values_mut().any(|work| lags(&work.store));
        self.has_committed_past_store |= is_first;
        is_first
    }

    /// Says yes at most once, when nothing has been stored within `patience` of the first records.
    /// Without a time it does not wait.
    pub fn reminds_to_store(&mut self, now: Option<Instant>, patience: Duration) -> bool {
        match (self.reminder, now) {
            (Reminder::NothingPolled | Reminder::Needless, _) => return false,
            (Reminder::Polled, Some(now)) => self.reminder = Reminder::PolledBy(now),
            (Reminder::PolledBy(then), Some(now)) if now < then + patience => {}
            _ => self.reminder = Reminder::Needless,
        }
        self.reminder == Reminder::Needless
    }
}

impl Store {
    /// `from` is the position before the batch, and `until` the offset after its last record.
    pub fn note_batch(&mut self, from: Position, until: i64) {
        if std::mem::take(&mut self.is_streamed) && self.covers_all_polls() {
            // Records that are still in flight hold this back, as they do any commit.
            self.offset = Some(from.into());
        }
        self.polled_from.get_or_insert(from);
        self.polled_until = Some(until);
    }

    pub fn note_streamed_record(&mut self) {
        self.is_streamed = true;
    }

    fn set(&mut self, offset: CommittedOffset) {
        self.covered_until = Some(offset.offset);
        self.offset = Some(offset);
    }

    /// An older stored offset must not take the group back afterwards. It is replaced and not
    /// dropped, since this commit may fail.
    fn note_commit_by_hand(&mut self, committed: &CommittedOffset) {
        self.covered_until = self.covered_until.max(Some(committed.offset));
        if let Some(stored) = self.offset.as_mut().filter(|it| it.offset <= committed.offset) {
            *stored = committed.clone();
        }
    }

    /// The offsets from `to` on will be handed out again, perhaps with other records.
    pub fn moved_back(&mut self, to: Position) {
        if self.offset.as_ref().map(|stored| stored.offset).or(self.covered_until)
            >= Some(to.offset)
        {
            self.offset = Some(to.into());
        }
        self.polled_from = self.polled_from.map(|from| from.or_earlier(to));
        self.has_moved_back = true;
        self.polled_until = self.polled_until.min(Some(to.offset));
        self.covered_until = self.covered_until.min(Some(to.offset));
    }

    fn covers_all_polls(&self) -> bool {
        self.polled_until <= self.covered_until
    }
}
