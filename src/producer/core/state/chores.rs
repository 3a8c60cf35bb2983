//! What must be asked of the cluster before batches can go: a producer id or, before KIP-890, a
//! partition's place in the transaction.

use std::time::Instant;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::transactions::Identity;

use super::State;
use crate::cluster::policy::{self, Action};
use crate::producer::core::effects::Waiter;
use crate::producer::core::partition::Involvement;
use crate::producer::core::topics::PartitionIndex;
use crate::{Error, Result, TopicPartition};

pub enum Chore {
    /// Its outcome goes to `accept_identity`.
    GetIdentity,
    /// Its outcome goes to `accept_added`.
    AddPartitions(Identity, Vec<TopicPartition>),
    Wait(Option<Instant>),
}

impl State {
    pub(super) fn lacks_identity(&self) -> bool {
        self.identity.is_none() && self.config.is_idempotent()
    }

    pub(super) fn adds_partitions(&self) -> bool {
        self.transaction.as_ref().is_some_and(|transaction| !transaction.has_kip_890())
    }

    /// For an id that a leader refuses, or whose epochs have run out.
    pub(super) fn give_up_identity(&mut self) {
        self.identity = None;
        self.effects.wake(Waiter::Chores);
    }

    pub fn next_chore(&mut self, now: Instant) -> Chore {
        if let Some(until) = self.chore_health.waits_until(now) {
            return Chore::Wait(Some(until));
        }
        if self.lacks_identity() && self.budget.used() > 0 {
            return Chore::GetIdentity;
        }
        let Some(identity) = self.identity.filter(|_| self.adds_partitions()) else {
            return Chore::Wait(None);
        };
        let outside = self.topics.busy().filter(|(_, it)| it.involvement() == Involvement::None);
        let outside = Vec::from_iter(outside.map(|(_, partition)| partition.name().clone()));
        if outside.is_empty() {
            return Chore::Wait(None);
        }
        self.transaction.iter_mut().for_each(|transaction| transaction.announce(now));
        Chore::AddPartitions(identity, outside)
    }

    pub fn accept_identity(&mut self, answer: Result<Identity>, now: Instant) {
        match answer {
            Ok(identity) => {
                self.identity = Some(identity);
                self.finish_chore();
            }
            Err(error)
                if error.code().is_some() && !error.is_retriable() && !error.is_lockout() =>
            {
                let advice =
                    "allow idempotent writes in the cluster's ACLs, or turn idempotence off";
                self.fail_chore(error.with_advice(advice), now);
            }
            Err(error) => self.fail_chore(error, now),
        }
    }

    pub fn accept_added(
        &mut self,
        partitions: &[TopicPartition],
        answer: Result<()>,
        now: Instant,
    ) {
        let Some(transaction) = &mut self.transaction else { return };
        if let Err(error) = answer {
            let action =
                error.error_code().map(|it| policy::action(ApiKey::AddPartitionsToTxn, it));
            if action == Some(Action::Refresh) {
                self.effects.refresh_metadata();
            }
            let error = transaction.explain(ApiKey::AddPartitionsToTxn, error, now);
            let error = if error.is_fatal() { transaction.fail(error) } else { error };
            return self.fail_chore(error, now);
        }
        transaction.confirm();
        for added in partitions {
            if let Some(topic) = self.topics.find(&added.topic) {
                let at = PartitionIndex { topic, partition: added.partition as usize };
                self.topics[at].mark_added_to_transaction();
            }
        }
        self.finish_chore();
    }

    fn finish_chore(&mut self) {
        self.chore_health.clear();
        self.effects.wake(Waiter::Senders);
    }

    fn fail_chore(&mut self, error: Error, now: Instant) {
        if error.is_retriable() {
            return drop(self.chore_health.fail(error, now, &mut self.retries));
        }
        self.chore_health.back_off(now, &mut self.retries);
        match error.is_fatal() {
            true => self.shut_down(error),
            false => self.fail_batches(&error, |_, _| true),
        }
    }
}
