//! Transactions, under the older protocol and under KIP-890's.

use std::collections::BTreeSet;
use std::sync::Arc;

use gracchus_protocol::messages::Member;
use gracchus_protocol::messages::offset_commit::{CommitOutcome, PartitionCommit};
use gracchus_protocol::messages::transactions::*;
use gracchus_protocol::{ApiKey, ErrorCode, Topic};
use tokio::sync::Mutex;

use super::Producer;
use super::builder::Config;
use super::state::Shared;
use crate::cluster::{Cluster, Coordinator};
use crate::{ConsumedOffsets, Error, ErrorKind, Recovery, Result, TopicPartition};

#[derive(Debug, Clone, Default)]
pub(super) enum Phase {
    #[default]
    Ready,
    Open,
    /// No more is sent, and the commit waits for what has been.
    Flushing,
    /// The coordinator may have been told, so the other ending is no longer possible.
    Committing,
    Aborting,
    MustAbort(Error),
    Dead(Error),
}

impl Phase {
    pub fn failure(&self) -> Option<&Error> {
        match self {
            Self::MustAbort(error) | Self::Dead(error) => Some(error),
            _ => None,
        }
    }

    pub fn check_open(&self) -> Result<()> {
        match self {
            Self::Open => Ok(()),
            Self::Ready => {
                Err(Error::usage("no transaction is open").with_advice("begin one first"))
            }
            Self::MustAbort(error) | Self::Dead(error) => Err(error.clone().in_doubt(false)),
            _ => {
                Err(Error::usage("the transaction is ending")
                    .with_advice("finish its commit or abort"))
            }
        }
    }

    /// Notes a failure for good, and gives the error with what the application must do.
    pub fn fail(&mut self, error: Error) -> Error {
        use ErrorCode::*;
        let fatal = error.recovery() == Some(Recovery::GiveUp)
            || error.kind() == ErrorKind::Closed
            || matches!(
                error.error_code(),
                Some(
                    ProducerFenced | InvalidProducerIdMapping | TransactionalIdAuthorizationFailed
                )
            );
        let error = error.with_recovery(if fatal { Recovery::GiveUp } else { Recovery::Abort });
        match self {
            Self::Dead(_) => {}
            _ if fatal => *self = Self::Dead(error.clone()),
            Self::Open | Self::Flushing | Self::Committing => {
                *self = Self::MustAbort(error.clone())
            }
            _ => {}
        }
        error
    }
}

pub(super) struct Transactional {
    pub id: Arc<str>,
    pub kip_890: bool,
    coordinator: Coordinator,
    /// Held for each exchange with the coordinator, so that none overtakes another.
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// Whether the coordinator may know of the transaction, and whether it surely does.
    announced: bool,
    confirmed: bool,
    /// Set once it has ended, while only a new epoch is still needed.
    ended: bool,
    /// The link to the group that offsets were last sent to.
    group: Option<Arc<Coordinator>>,
}

impl Transactional {
    pub async fn begin(
        cluster: &Arc<Cluster>,
        id: Arc<str>,
        config: &Config,
    ) -> Result<(Self, Identity)> {
        let coordinator = Coordinator::of_transaction(cluster.clone(), id.clone());
        let mut this = Self { id, kip_890: false, coordinator, progress: Mutex::default() };
        let mut retry = cluster.retry("starting a transactional producer");
        loop {
            let attempt = async {
                let version = match this.coordinator.call(&TransactionVersionRequest).await {
                    Err(error) if error.kind() == ErrorKind::Unsupported => 0,
                    answer => answer?.map_err(|code| this.refusal(ApiKey::ApiVersions, code))?,
                };
                Ok((version, this.init(config, None).await?))
            };
            if let Some((version, identity)) = retry.attempt(attempt).await? {
                this.kip_890 = version >= 2;
                return Ok((this, identity));
            }
        }
    }

    async fn init(&self, config: &Config, current: Option<Identity>) -> Result<Identity> {
        let (transactional_id, transaction_timeout) = (Some(&*self.id), config.transaction_timeout);
        let request = InitProducerIdRequest { transactional_id, transaction_timeout, current };
        self.coordinator
            .call(&request)
            .await?
            .map_err(|code| self.refusal(ApiKey::InitProducerId, code))
    }

    /// What would only abort a transaction if a leader said it is final from its coordinator.
    fn refusal(&self, api: ApiKey, code: ErrorCode) -> Error {
        let error = self.coordinator.refusal(api, code);
        match code {
            ErrorCode::InvalidProducerEpoch | ErrorCode::ProducerFenced => error
                .escalate(
                    ErrorKind::Fenced,
                    "fenced by a newer producer or by the transaction timeout",
                )
                .with_recovery(Recovery::GiveUp),
            ErrorCode::InvalidTxnState => error.with_recovery(Recovery::GiveUp),
            _ => error,
        }
    }
}

/// The most telling error of a response with one for each partition.
fn worst(outcomes: Vec<Topic<CommitOutcome>>, refusal: impl Fn(ErrorCode) -> Error) -> Result<()> {
    let errors =
        Topic::flatten(outcomes).filter_map(|(topic, CommitOutcome { partition, error })| {
            Some(refusal(error?).with_partition(&TopicPartition { topic, partition }))
        });
    let rank = |error: &Error| {
        (error.error_code() == Some(ErrorCode::OperationNotAttempted), error.is_retriable())
    };
    errors.min_by_key(rank).map_or(Ok(()), Err)
}

/// Under the older protocol, tells the coordinator of each partition before its first write.
pub(super) async fn enlist(shared: Arc<Shared>) {
    let Some(transactional) = shared.transactional.as_ref().filter(|t| !t.kip_890) else { return };
    let mut failures = 0;
    loop {
        let sendable = shared.sendable.notified();
        let mut progress = transactional.progress.lock().await;
        let (waiting, identity) = {
            let state = shared.lock();
            let waiting = state.partitions().filter(|p| !p.in_transaction && p.oldest().is_some());
            (waiting.map(|p| p.name.clone()).collect::<BTreeSet<_>>(), state.identity)
        };
        let Some(identity) = identity.filter(|_| !waiting.is_empty()) else {
            drop(progress);
            sendable.await;
            continue;
        };

        progress.announced = true;
        let topics = Topic::group(waiting.iter().map(|p| (&p.topic, p.partition)));
        let request =
            AddPartitionsToTxnRequest { transactional_id: &transactional.id, identity, topics };
        let outcomes = transactional.coordinator.call(&request).await;
        let added = outcomes.and_then(|all| {
            worst(all, |code| transactional.refusal(ApiKey::AddPartitionsToTxn, code))
        });
        progress.confirmed |= added.is_ok();
        shared.update(|state| match &added {
            Ok(()) => state.each_partition(|p, _| p.in_transaction |= waiting.contains(&p.name)),
            Err(error) if error.is_retriable() => {
                state.each_partition(|p, _| p.last_error = Some(error.clone()))
            }
            Err(error) => state.fail_all(error),
        });
        drop(progress);
        if added.is_err() {
            tokio::time::sleep(shared.cluster.backoff.delay(failures) / 4).await;
        }
        failures = if added.is_ok() { 0 } else { failures.saturating_add(1) };
    }
}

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
        let mut retry = self.shared.cluster.retry("sending offsets to a transaction");
        loop {
            let attempt = async {
                if !kip_890 && let Some(code) = transactional.coordinator.call(&add).await? {
                    return Err(transactional.refusal(ApiKey::AddOffsetsToTxn, code));
                }
                worst(group.call(&commit).await?, |code| {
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
            if retry.attempt(attempt).await.map_err(|error| self.judge(error))?.is_some() {
                progress.confirmed = true;
                return Ok(());
            }
        }
    }

    /// Waits for the transaction's sends, and commits it. If it is cancelled or its error says to
    /// retry, call it again: the commit may have happened, so aborting is refused.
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
            progress.announced || self.shared.lock().partitions().any(|p| p.in_transaction);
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
        if self.shared.lock().partitions().any(|partition| partition.has_gap()) {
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
