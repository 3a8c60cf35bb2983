//! Beginning a transaction, adding offsets to it, and ending it.

use std::time::Instant;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::transactions::Identity;

use super::State;
use crate::producer::core::partition::Partition;
use crate::producer::core::transaction::{
    EndCall, EndStep, OpenTransaction, Transaction, not_transactional,
};
use crate::{Error, ErrorKind, Result};

impl State {
    pub fn begin_transaction(&mut self) -> Result<()> {
        self.transaction()?.begin()
    }

    /// It does not change while a transaction is open, or a request of one is in flight.
    pub fn has_kip_890(&self) -> bool {
        self.transaction.as_ref().is_some_and(Transaction::has_kip_890)
    }

    pub fn note_cluster_protocol(&mut self, has_kip_890: bool) {
        self.transaction.iter_mut().for_each(|it| it.note_cluster_protocol(has_kip_890));
    }

    /// Offsets are about to be sent. It gives the identity to send them under.
    pub fn begin_sending_offsets(&mut self, now: Instant) -> Result<Option<Identity>> {
        self.check_transaction_is_open()?;
        self.transaction()?.announce(now);
        Ok(self.identity)
    }

    pub fn note_offsets_sent(&mut self) {
        self.transaction.iter_mut().for_each(Transaction::note_offsets_sent);
    }

    pub fn note_offsets_answered(&mut self) {
        self.transaction.iter_mut().for_each(Transaction::note_offsets_answered);
    }

    pub fn check_transaction_is_open(&mut self) -> Result<()> {
        self.transaction()?.check_open()
    }

    /// Takes the outcome of a request that adds to the transaction, and gives it back explained.
    pub fn accept_addition(
        &mut self,
        api: ApiKey,
        outcome: Result<()>,
        now: Instant,
    ) -> Result<()> {
        let transaction = self.transaction()?;
        outcome
            .map(|()| transaction.confirm())
            .map_err(|error| transaction.explain(api, error, now))
    }

    /// A flush must follow before the first step.
    pub fn begin_commit(&mut self) -> Result<EndCall> {
        self.transaction()?.begin_ending(true)
    }

    /// The first step must wait until `may_abort` holds.
    pub fn begin_abort(&mut self) -> Result<EndCall> {
        let call = self.transaction()?.begin_ending(false)?;
        let aborted = Error::new(ErrorKind::Aborted, "the transaction was aborted");
        self.fail_batches(&aborted, |_, _| true);
        self.fail_held(&aborted);
        self.failures.clear();
        Ok(call)
    }

    /// A write that landed after the abort would open a transaction that nothing ends.
    pub fn may_abort(&self) -> bool {
        let is_aborting = self.transaction.as_ref().is_some_and(Transaction::is_aborting);
        self.senders.are_idle() || self.refusal.is_some() || !is_aborting
    }

    /// With the identity to take the step under.
    pub fn next_end_step(&mut self, call: EndCall) -> Result<(EndStep, Option<Identity>)> {
        let has_gap = self.topics.partitions().any(|partition| partition.sequencer().has_gap());
        let transaction = self.transaction()?;
        let had_ended = transaction.has_ended(call);
        let step = transaction.next_step(call, has_gap)?;
        if step == EndStep::Done && !had_ended {
            self.topics.partitions_mut().for_each(Partition::end_transaction);
            self.chore_health.clear();
        }
        Ok((step, self.identity))
    }

    /// Takes the answer to EndTxn, which under KIP-890 brings the next identity.
    pub fn accept_ended(&mut self, answer: Result<Option<Identity>>, now: Instant) -> Result<()> {
        self.transaction()?.told(answer.clone().map(drop), now)?;
        answer.into_iter().flatten().for_each(|identity| self.adopt(identity));
        Ok(())
    }

    pub fn accept_new_epoch(&mut self, answer: Result<Identity>, now: Instant) -> Result<()> {
        let transaction = self.transaction()?;
        let identity =
            answer.map_err(|error| transaction.explain(ApiKey::InitProducerId, error, now))?;
        self.adopt(identity);
        Ok(())
    }

    fn adopt(&mut self, identity: Identity) {
        self.identity = Some(identity);
        self.transaction.iter_mut().for_each(Transaction::note_new_epoch);
        self.topics.partitions_mut().for_each(Partition::restart_numbering);
    }

    /// A call has given up retrying. It gets its error back, with what the application must do.
    pub fn fail_transactional_call(&mut self, error: Error) -> Error {
        let Some(transaction) = &mut self.transaction else { return error };
        let error = transaction.fail_call(error);
        self.fail_rest_of_transaction();
        error
    }

    fn transaction(&mut self) -> Result<&mut Transaction> {
        self.transaction.as_mut().ok_or_else(not_transactional)
    }
}

/// Transactions that are prepared, and committed later.
impl State {
    pub fn stays_under_kip_890(&self) -> bool {
        self.transaction.as_ref().is_some_and(Transaction::stays_under_kip_890)
    }

    pub fn identity(&self) -> Option<Identity> {
        self.identity
    }

    /// Opens a transaction whose only purpose is the new epoch that it will end with.
    pub fn begin_transaction_for_new_epoch(&mut self) -> Result<()> {
        let transaction = self.transaction()?;
        transaction.begin().map(|()| transaction.want_new_epoch())
    }

    pub fn prepare_transaction(
        &mut self,
        now: Instant,
        wall_clock: i64,
    ) -> Result<OpenTransaction> {
        let identity = self.identity;
        self.transaction()?.prepare(identity, now, wall_clock)
    }

    /// The coordinator has committed it. If the producer has failed meanwhile, that does not deny the
    /// commit, and the next transaction tells of it.
    pub fn accept_prepared_commit(&mut self, identity: Option<Identity>, now: Instant) {
        let _ = self.begin_commit().and_then(|call| {
            self.next_end_step(call)?;
            self.accept_ended(Ok(identity), now)?;
            self.next_end_step(call)
        });
    }
}
