//! Which records are out, and so how far each partition is finished.

use std::collections::BTreeMap;

use crate::TopicPartition;
use crate::consumer::subscription_state::{Position, Token};
use crate::consumer::{SubscriptionState, TopicPartitionState};

#[derive(Default)]
pub(in crate::consumer) struct Ledger {
    accounts: BTreeMap<TopicPartition, Account>,
}

/// One unbroken run of deliveries. It grows with the work in flight, not with the work done.
struct Account {
    run: Token,
    /// Offsets and their leader epochs.
    in_flight: BTreeMap<i64, Option<i32>>,
    /// The first record that was dropped unacknowledged. Nothing past it is finished.
    abandoned: Option<Position>,
}

/// What became of a record that came back.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Settled {
    /// Whether the partition had been at its limit of records in flight.
    pub made_room: bool,
    pub drained: bool,
    /// Whether it is the earliest record so far to have been dropped.
    pub first_abandoned: bool,
}

impl Account {
    fn publish(&self, state: &mut TopicPartitionState) {
        let oldest =
            self.in_flight.first_key_value().map(|(&offset, &epoch)| Position { offset, epoch });
        let unfinished = oldest.into_iter().chain(self.abandoned).min_by_key(|at| at.offset);
        state.set_unfinished(unfinished, self.in_flight.len());
    }
}

impl Ledger {
    pub(super) fn hand_out(
        &mut self,
        partition: &TopicPartition,
        state: &mut TopicPartitionState,
        at: Position,
    ) {
        let run = state.token();
        let account = match self.accounts.get_mut(partition).filter(|a| a.run.same_run(run)) {
            Some(account) => account,
            None => {
                let fresh = Account { run, in_flight: BTreeMap::new(), abandoned: None };
                self.accounts.remove(partition);
                self.accounts.entry(partition.clone()).or_insert(fresh)
            }
        };
        account.in_flight.insert(at.offset, at.epoch);
        account.publish(state);
    }

    /// `None` if the record's run has ended, by a seek or with its ownership.
    pub(super) fn settle(
        &mut self,
        subscriptions: &mut SubscriptionState,
        (partition, run, offset): (&TopicPartition, Token, i64),
        acknowledged: bool,
        limit: usize,
    ) -> Option<Settled> {
        let state = subscriptions.get_mut(partition).ok().filter(|s| s.token().same_run(run))?;
        let account = self.accounts.get_mut(partition)?;
        let made_room = account.in_flight.len() >= limit;
        let epoch = account.in_flight.remove(&offset)?;
        let first_abandoned =
            !acknowledged && account.abandoned.is_none_or(|at| offset < at.offset);
        if first_abandoned {
            account.abandoned = Some(Position { offset, epoch });
        }
        account.publish(state);
        Some(Settled { made_room, drained: account.in_flight.is_empty(), first_abandoned })
    }

    pub fn drop_stale(&mut self, subscriptions: &SubscriptionState) {
        self.accounts.retain(|partition, account| {
            subscriptions.get(partition).is_ok_and(|state| state.token().same_run(account.run))
        });
    }
}
