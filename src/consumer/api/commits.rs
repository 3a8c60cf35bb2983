//! Committing offsets, and reading the ones that are committed.

use std::collections::BTreeMap;

use super::commit_handle::Commit;
use super::consumer::Consumer;
use super::queries;
use crate::runtime::now;
use crate::{CommittedOffset, ConsumedOffsets, Error, Result, TopicPartition};

impl Consumer {
    /// Commits the position of every partition that has one: all that has been handed out.
    /// Where records are acknowledged, it commits each partition's finished prefix.
    ///
    /// A start that the consumer has looked up by itself counts only once a poll or
    /// [`position`](Self::position) has followed. A seek counts at once.
    ///
    /// The commit is queued by this call, not by awaiting it, and commits are stored in the order
    /// of their calls. See [`Commit`] for how to leave it in the background.
    pub fn commit(&self) -> Commit {
        Commit::queue(&self.shared, |state| state.commit(now()))
    }

    /// Like [`commit`](Self::commit), for offsets of your choice: each is the next record to read.
    /// They may be lower than before, and move no position. A group member can commit only
    /// partitions that it owns.
    pub fn commit_offsets(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<CommittedOffset>)>,
    ) -> Commit {
        let offsets =
            offsets.into_iter().map(|(partition, offset)| checked(partition, offset.into()));
        let offsets: Result<BTreeMap<_, _>> = offsets.collect();
        Commit::queue(&self.shared, |state| match offsets {
            Ok(offsets) => state.commit_offsets(offsets, now()),
            Err(error) => state.refuse_commit(error),
        })
    }

    /// Asks the group for its offsets, once the commits called before this have ended. A partition
    /// without one is left out. They need not be assigned. Cancelling it changes nothing.
    pub async fn committed(
        &self,
        partitions: impl IntoIterator<Item: Into<TopicPartition>>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        queries::committed(&self.shared, TopicPartition::all_checked(partitions)?).await
    }

    /// What [`commit`](Self::commit) would store, and as whom, for a transaction to commit instead.
    /// Like `commit`, it marks all that a poll has handed out as processed.
    ///
    /// It fails with [`NotOwner`](crate::ErrorKind::NotOwner) if partitions have been lost since the last poll: what
    /// was written for their records must be aborted.
    ///
    /// For each record to take effect once, a transaction must end before its member's partitions
    /// move. [`Transactor`](crate::Transactor) follows these rules by itself:
    ///
    /// - Commit or abort on [`Event::Revoking`](crate::Event::Revoking), and abort on
    ///   [`Event::Lost`](crate::Event::Lost), before the next poll.
    /// - `next_batch` and `recv` pass over those events, so end the transaction before each call.
    /// - End it before `unsubscribe` too.
    /// - Do not read from a stream, which hands partitions over without waiting for a transaction.
    pub fn consumed(&self) -> Result<ConsumedOffsets> {
        self.shared.lock().consumed()
    }
}

/// For a `Transactor`.
impl Consumer {
    /// Its producer must have fenced any predecessor by now.
    pub(crate) fn begin_transacting(&self) -> Result<()> {
        if self.shared.config.group.is_none() || self.shared.lock().auto_commits() {
            return Err(Error::config("the consumer needs a group, and auto-commit off"));
        }
        self.shared.lock().begin_transacting();
        Ok(())
    }

    pub(crate) fn transaction_committed(&self) {
        self.shared.lock().transaction_committed();
    }

    pub(crate) fn rewind_transaction(&self) {
        self.shared.lock().rewind_transaction();
    }
}

pub(super) fn checked(
    partition: impl Into<TopicPartition>,
    offset: CommittedOffset,
) -> Result<(TopicPartition, CommittedOffset)> {
    let partition = TopicPartition::checked(partition)?;
    let problem = match &offset {
        CommittedOffset { offset: ..0, .. } => "cannot commit a negative offset",
        _ if offset.metadata.len() > i16::MAX as usize => {
            "commit metadata is limited to 32,767 bytes"
        }
        _ => return Ok((partition, offset)),
    };
    Err(Error::usage(problem).with_partition(&partition))
}
