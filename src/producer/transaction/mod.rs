//! Transactions, under the older protocol and under KIP-890's.

mod coordinator;
mod phase;

use std::sync::Arc;

use coordinator::{Progress, worst};
pub(super) use coordinator::{Transactional, enlist};
use gracchus_protocol::messages::Member;
use gracchus_protocol::messages::offset_commit::PartitionCommit;
use gracchus_protocol::messages::transactions::{
    AddOffsetsToTxnRequest, EndTxnRequest, Identity, TxnOffsetCommitRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};
pub(super) use phase::Phase;

use super::Producer;
use crate::cluster::Coordinator;
use crate::{ConsumedOffsets, Error, ErrorKind, Recovery, Result};

/// Transactions. Each error from these, and from the sends between them, has a
/// [`recovery`](Error::recovery) unless it is a misuse.
impl Producer {
    /// Opens a transaction, which all sends from every clone then belong to.
    pub fn begin_transaction(&self) -> Result<()> {
        self.transactional()?;
        let phase = &mut self.shared.lock().books.phase;
        match phase {
            Phase::Ready => *phase = Phase::Open,
            Phase::MustAbort(error) | Phase::Dead(error) => return Err(error.clone()),
            _ => {
                return Err(
                    Error::usage("a transaction is open already").with_advice("commit or abort it")
                );
            }
        }
        Ok(())
    }

    /// Makes a group's offsets part of the open transaction. If it is cancelled, call it again or
    /// abort.
    pub async fn send_offsets(&self, consumed: &ConsumedOffsets) -> Result<()> {
        let transactional = self.transactional()?;
        let mut progress = transactional.progress.lock().await;
        self.shared.lock().books.phase.check_open()?;
        if consumed.offsets.is_empty() {
            return Ok(());
        }
        let kept = progress.group.take().filter(|group| group.group == consumed.group);
        let new =
            || Arc::new(Coordinator::new(self.shared.cluster.clone(), consumed.group.clone()));
        let group = progress.group.insert(kept.unwrap_or_else(new)).clone();
        let (transactional_id, identity, kip_890) =
            (&*transactional.id, self.identity()?, transactional.kip_890);
        let topics = Topic::group(consumed.offsets.iter().map(|(partition, at)| {
            let (offset, leader_epoch, metadata) = (at.offset, at.leader_epoch, &*at.metadata);
            (
                &partition.topic,
                PartitionCommit { partition: partition.partition, offset, leader_epoch, metadata },
            )
        }));
        let member = consumed.member.as_ref().map(|m| Member {
            id: &m.id,
            instance_id: m.instance_id.as_deref(),
            generation: m.generation,
        });
        let add = AddOffsetsToTxnRequest { transactional_id, identity, group: &consumed.group };
        let commit = TxnOffsetCommitRequest {
            transactional_id,
            identity,
            group: &consumed.group,
            member,
            topics,
            kip_890,
        };

        progress.announced = true;
        let attempt = || async {
            if !kip_890 && let Some(code) = transactional.coordinator.call(&add).await? {
                return Err(transactional.refusal(ApiKey::AddOffsetsToTxn, code));
            }
            worst(group.call(&commit).await.map_err(name_missing_kip_447)?, |code| {
                use ErrorCode::*;
                let error = group.refusal(ApiKey::TxnOffsetCommit, code);
                match code {
                    UnknownMemberId | IllegalGeneration | RebalanceInProgress
                    | StaleMemberEpoch => {
                        error.escalate(ErrorKind::NotOwner, "the group has moved on")
                    }
                    _ => error,
                }
            })
        };
        let retry = self.shared.cluster.retry("sending offsets to a transaction");
        retry.run(attempt).await.map_err(|error| self.judge(error))?;
        progress.confirmed = true;
        Ok(())
    }

    /// Waits for the transaction's sends, and commits it. If it is cancelled or its error says to
    /// retry, call it again. Once the sends have ended the commit may have happened, so aborting is
    /// refused.
    pub async fn commit_transaction(&self) -> Result<()> {
        let transactional = self.transactional()?;
        self.advance(
            |phase| matches!(phase, Phase::Open | Phase::Flushing).then_some(Phase::Flushing),
            |phase| matches!(phase, Phase::Committing),
        )?;
        self.shared.drain().await;
        let mut progress = transactional.progress.lock().await;
        self.advance(
            |phase| matches!(phase, Phase::Flushing).then_some(Phase::Committing),
            |phase| matches!(phase, Phase::Committing),
        )?;
        self.end(transactional, &mut progress, true).await
    }

    /// Aborts the transaction. Its sends that have not ended fail with [`ErrorKind::Aborted`]. If it
    /// is cancelled or its error says to retry, call it again.
    pub async fn abort_transaction(&self) -> Result<()> {
        let transactional = self.transactional()?;
        let may_abort =
            |phase: &Phase| matches!(phase, Phase::Open | Phase::Flushing | Phase::MustAbort(_));
        self.advance(
            |phase| may_abort(phase).then_some(Phase::Aborting),
            |phase| matches!(phase, Phase::Aborting),
        )?;
        self.shared.update(|state| {
            state.fail_all(&Error::new(ErrorKind::Aborted, "the transaction was aborted"));
            state.books.forget_failures();
        });
        // A write that landed after the abort would open a transaction that nothing ends.
        self.shared
            .hurry_until(|state| state.requests_in_flight == 0 || state.refusal.is_some())
            .await;
        self.end(transactional, &mut *transactional.progress.lock().await, false).await
    }

    fn advance(
        &self,
        next: impl Fn(&Phase) -> Option<Phase>,
        is_there: impl Fn(&Phase) -> bool,
    ) -> Result<()> {
        let phase = &mut self.shared.lock().books.phase;
        match next(phase) {
            Some(next) => *phase = next,
            None if is_there(phase) => {}
            None => return phase.check_open(),
        }
        Ok(())
    }

    async fn end(
        &self,
        transactional: &Transactional,
        progress: &mut Progress,
        commit: bool,
    ) -> Result<()> {
        let mut retry = self.shared.cluster.retry(if commit { "committing" } else { "aborting" });
        loop {
            // Another clone's call may have finished while this one waited.
            if matches!(self.shared.lock().books.phase, Phase::Ready) {
                return Ok(());
            }
            let attempt = self.try_end(transactional, progress, commit);
            if retry.attempt(attempt).await.map_err(|error| self.judge(error))?.is_some() {
                break;
            }
        }
        *progress = Progress { group: progress.group.take(), ..Progress::default() };
        self.shared.update(|state| {
            state.each_partition(|partition, _| partition.in_transaction = false);
            if state.books.phase.failure().is_none() {
                state.books.phase = Phase::Ready;
            }
        });
        Ok(())
    }

    async fn try_end(
        &self,
        transactional: &Transactional,
        progress: &mut Progress,
        commit: bool,
    ) -> Result<()> {
        let Transactional { id: transactional_id, kip_890, coordinator, .. } = transactional;
        let adopt = |identity| {
            let mut state = self.shared.lock();
            state.identity = Some(identity);
            state.each_partition(|partition, _| partition.restart_numbering());
        };
        let has_begun =
            progress.announced || self.shared.lock().topics.partitions().any(|p| p.in_transaction);
        if has_begun && !progress.ended {
            let request = EndTxnRequest {
                transactional_id,
                identity: self.identity()?,
                commit,
                kip_890: *kip_890,
            };
            match coordinator.call(&request).await? {
                Ok(next) => next.into_iter().for_each(adopt),
                // The coordinator never heard of it, so there is nothing to abort. Under KIP-890
                // that is no error, and this one means that it was committed.
                Err(ErrorCode::InvalidTxnState) if !commit && !progress.confirmed && !kip_890 => {}
                Err(code) => return Err(transactional.refusal(ApiKey::EndTxn, code)),
            }
            progress.ended = true;
        }
        if self.shared.lock().topics.partitions().any(|partition| partition.has_gap()) {
            adopt(transactional.init(&self.shared.config, Some(self.identity()?)).await?);
        }
        Ok(())
    }

    fn judge(&self, error: Error) -> Error {
        use ErrorKind::*;
        // After an unreadable answer the request may have been applied, so only a repeat is safe.
        let unreadable =
            error.code().is_none() && matches!(error.kind(), Protocol | LimitExceeded | NotKafka);
        if error.is_retriable() || unreadable {
            return error.with_recovery(Recovery::Retry);
        }
        self.shared.update(|state| {
            let error = match state.books.phase {
                // An abort that is refused cannot be mended by another.
                Phase::Aborting => error.with_recovery(Recovery::GiveUp),
                _ => error,
            };
            let error = state.books.phase.fail(error);
            state.fail_all(&error);
            error
        })
    }

    fn transactional(&self) -> Result<&Transactional> {
        let transactional = self.shared.transactional.as_ref();
        transactional.ok_or_else(|| {
            Error::usage("this producer has no transactional id")
                .with_advice("use build_transactional")
        })
    }

    fn identity(&self) -> Result<Identity> {
        self.shared.lock().identity.ok_or_else(|| Error::task_ended("transaction"))
    }
}

fn name_missing_kip_447(error: Error) -> Error {
    let advice = "assign the partitions, or use Kafka 2.5 or later";
    error.if_cluster_lacks("the fencing of a group's members in transactions (KIP-447)", advice)
}
