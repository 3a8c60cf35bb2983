//! Reading for transactions, which commit the offsets in the consumer's stead.

use std::collections::BTreeMap;

use super::State;
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::membership::Transactions;
use crate::consumer::core::progress::CommitKind;
use crate::consumer::core::subscription_state::Incarnation;
use crate::types::ReadingMember;
use crate::{ConsumedOffsets, Error, ErrorKind, Result};

impl State {
    /// What `commit` would store, for a transaction to commit instead.
    pub fn consumed(&mut self) -> Result<ConsumedOffsets> {
        let group = self.config.require_group()?.clone();
        if let Some(lost) = self.unseen_losses().min() {
            let error = Error::new(ErrorKind::NotOwner, "the group has taken the partition back");
            return Err(error.with_partition(lost));
        }
        self.progress.finish_batch();
        self.membership.transactions.note_use();
        let member = self.membership.member().filter(|_| self.membership.is_subscribed());
        let member = member.map(|member| ReadingMember {
            id: member.id().to_owned(),
            instance_id: member.instance_id().map(str::to_owned),
            generation: member.generation(),
        });
        let (mut offsets, mut read_from) = (BTreeMap::new(), BTreeMap::new());
        for (partition, of) in self.subscriptions.assigned() {
            let state = &self.subscriptions[of];
            // While a lost position is being reset, the records before it still have their output in
            // the transaction.
            let before_reset = || {
                let lost =
                    state.position_state().last_known().filter(|_| state.position().is_none())?;
                self.progress.transaction_start(of)?;
                Some(self.progress.finished_prefix(of, lost))
            };
            if let Some(position) = self.committable(of, CommitKind::ByHand).or_else(before_reset) {
                offsets.insert(partition.clone(), position.into());
                read_from.insert(partition.clone(), state.topic_id());
            }
        }
        Ok(ConsumedOffsets { group, member, offsets, read_from })
    }

    /// The producer has just fenced its predecessor, which may have committed until then. So each
    /// partition that starts from the group's offset, and has not been read from, asks for it again.
    pub fn begin_transacting(&mut self) {
        self.has_transactor = true;
        self.progress.end_transaction();
        for of in self.ownerships() {
            if self.progress.delivered_until(of).is_none()
                && !matches!(self.subscriptions[of].incarnation(), Incarnation::Replaced(_))
                && let Some(token) = self.subscriptions.load_start_again(of)
            {
                self.progress.add(token, None);
                self.routing.health_mut(of).clear();
            }
        }
    }

    /// Whether the member may join, or say what it owns.
    pub fn may_address_group(&self) -> bool {
        self.membership.transactions != Transactions::OutlastLoss
    }

    /// A poll with no loss left to hear of shows that the transaction from before it has ended.
    pub(super) fn note_poll_after_loss(&mut self) {
        if self.inbox.unseen_losses().next().is_none() {
            self.membership.transactions = Transactions::Used;
            self.effects.wake([Waiter::Member]);
        }
    }

    pub fn transaction_committed(&mut self) {
        self.progress.end_transaction();
    }

    /// Has all that was handed out since the last transaction was committed come again.
    pub fn rewind_transaction(&mut self) {
        for of in self.ownerships() {
            if let Some(start) = self.progress.transaction_start(of) {
                self.move_back(of, start);
            }
        }
        self.progress.end_transaction();
    }
}
