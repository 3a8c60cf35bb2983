//! What a transaction needs of a consumer.

use super::no_group;
use crate::consumer::subscription_state::{Phase, Position};
use crate::offset::Reader;
use crate::{Batch, ConsumedOffsets, Consumer, Error, ErrorKind, Result};

impl Consumer {
    /// What [`commit`](Self::commit) would store, and as whom, for a transaction to commit instead.
    /// Like `commit`, it marks all that a poll has handed out as processed.
    ///
    /// It fails with [`ErrorKind::NotOwner`] if partitions have been lost since the last poll: what
    /// was written for their records must be aborted.
    pub fn consumed(&self) -> Result<ConsumedOffsets> {
        let group = self.shared.config.group.clone().ok_or_else(no_group)?;
        let mut state = self.shared.lock();
        if let Some(lost) = state.lost_unawares(|_| true).first() {
            let error = Error::new(ErrorKind::NotOwner, "the group has taken the partition back");
            return Err(error.with_partition(lost));
        }
        state.subscriptions.partitions_mut().for_each(|(_, partition)| partition.mark_processed());
        let member = state.membership.member.as_ref().filter(|_| state.membership.is_subscribed());
        let member = member.map(|member| Reader {
            id: member.id().to_owned(),
            instance_id: member.instance_id().map(str::to_owned),
            generation: member.generation(),
        });
        Ok(ConsumedOffsets { group, member, offsets: state.processed_offsets(|_, _| true) })
    }

    pub(crate) fn commits_by_hand(&self) -> bool {
        self.shared.config.group.is_some() && !self.shared.config.auto_commit()
    }

    /// Goes back to a batch's first record, unless its partition has changed hands or is behind it.
    pub(crate) fn rewind_to(&self, batch: &Batch) {
        let Position { offset, epoch } = batch.source.position_after(batch.range.start);
        self.shared.update(|state| {
            if let Ok(partition) = state.subscriptions.get_mut(batch.topic_partition())
                && partition.token().same_ownership(batch.source.token)
                && partition.position().is_none_or(|position| position > offset)
            {
                partition.seek(Phase::Fetching(Position { offset, epoch }));
            }
        });
    }
}
