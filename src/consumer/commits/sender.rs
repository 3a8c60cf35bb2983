//! The task that sends the queued commits, one request at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use gracchus_protocol::messages::offset_commit::{OffsetCommitRequest, PartitionCommit};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};
use tokio::time::timeout_at;

use super::queue::{CommitQueue, Offsets, Pending};
use super::{Queued, Reply};
use crate::cluster::{Coordinator, PROPAGATION_GRACE, by_partition, policy};
use crate::consumer::Event;
use crate::consumer::state::Shared;
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, GroupMember, Result, TopicPartition};

pub(in crate::consumer) async fn send_in_order(shared: Arc<Shared>, mut queued: Queued) {
    let Some(commits) = &shared.commits else { return };
    let mut queue = CommitQueue::new();
    let mut failures = 0;
    let mut unknown_since = None;
    loop {
        while let Ok(call) = queued.try_recv() {
            queue.push(call);
        }
        let member = {
            let membership = &shared.lock().membership;
            queue.refuse_unowned(|partition, token| membership.still_owns(partition, token));
            membership.member.clone()
        };
        while let Some(call) = queue.pop_finished(now()) {
            shared.report(call);
        }
        let Some(flight) = queue.next_flight() else {
            match queued.recv().await {
                Some(call) => queue.push(call),
                None => return,
            }
            continue;
        };

        let member = member.filter(|_| flight.as_member);

        // A request that is given up on stays ahead of the next one on the connection.
        let sending = timeout_at(flight.deadline.into(), async {
            if !flight.as_member {
                shared.wait_for(|state| (!state.membership.departing).then_some(Ok(()))).await?;
            }
            send(&commits.coordinator, member.as_ref(), &flight.offsets).await
        });
        let Ok(answer) = sending.await else { continue };
        let is_unknown = |code: &Option<_>| *code == Some(ErrorCode::UnknownTopicOrPartition);
        let any_unknown = answer.as_ref().is_ok_and(|codes| codes.values().any(is_unknown));
        unknown_since = any_unknown.then(|| unknown_since.unwrap_or_else(now));
        let unknown_for_long =
            unknown_since.is_some_and(|since| now() >= since + PROPAGATION_GRACE);
        let retry = queue.land(&flight, |partition| {
            match answer.as_ref().map_err(Error::clone)?.get(partition) {
                Some(None) => Ok(()),
                // Retrying until the deadline would hold up every later commit.
                Some(code) if is_unknown(code) && unknown_for_long => Err(unknown_partition()),
                Some(Some(code)) => {
                    let error = commits.coordinator.refusal(ApiKey::OffsetCommit, *code);
                    Err(member
                        .iter()
                        .fold(error, |error, member| shared.judge_refusal(error, member)))
                }
                None => Err(policy::omission(ApiKey::OffsetCommit)),
            }
        });
        if retry {
            let delay = shared.cluster.backoff.delay(failures);
            sleep_until(Some(flight.deadline.min(now() + delay))).await;
            failures = failures.saturating_add(1);
        } else {
            (failures, unknown_since) = (0, None);
        }
    }
}

fn unknown_partition() -> Error {
    Error::new(ErrorKind::UnknownPartition, "cannot commit: the topic or partition does not exist")
        .with_code(ErrorCode::UnknownTopicOrPartition)
}

async fn send(
    coordinator: &Coordinator,
    member: Option<&GroupMember>,
    offsets: &Offsets,
) -> Result<BTreeMap<TopicPartition, Option<ErrorCode>>> {
    let topics = Topic::group(offsets.iter().map(|(partition, committed)| {
        let commit = PartitionCommit {
            partition: partition.partition,
            offset: committed.offset,
            leader_epoch: committed.leader_epoch,
            metadata: &committed.metadata,
        };
        (&partition.topic, commit)
    }));
    let member = member.map(GroupMember::on_the_wire);
    let request = OffsetCommitRequest { group: &coordinator.group, member, topics };
    let outcomes = by_partition(coordinator.call(&request).await?, |outcome| outcome.partition);
    Ok(outcomes.into_iter().map(|(partition, outcome)| (partition, outcome.error)).collect())
}

impl Shared {
    /// A commit that crossed a rebalance is retried in the new generation. Whether the member is
    /// still in the group is for a heartbeat to find out, so a refusal never loses partitions.
    fn judge_refusal(&self, error: Error, sent_as: &GroupMember) -> Error {
        use ErrorCode::*;
        let Some(
            code @ (RebalanceInProgress | IllegalGeneration | UnknownMemberId | StaleMemberEpoch
            | FencedMemberEpoch),
        ) = error.error_code()
        else {
            return error;
        };
        let membership = &mut self.lock().membership;
        membership.heartbeat_due = true;
        self.group_changed.notify_one();
        let overtaken = membership.joining || membership.member.as_ref() != Some(sent_as);
        if overtaken || code == StaleMemberEpoch {
            return error.retriable(true);
        }
        let error = error.escalate(ErrorKind::NotOwner, "the group has moved on");
        error.with_advice("the records since the last commit may be delivered again")
    }

    fn report(&self, call: Pending<Reply>) {
        let result = call.result();
        let mut state = self.lock();
        for (partition, owner) in &call.owners {
            if let Ok(assigned) = state.subscriptions.get_mut(partition)
                && assigned.token().same_ownership(*owner)
            {
                assigned.commit_ended(call.confirmed.get(partition).map(|offset| offset.offset));
            }
        }
        if result.is_err() {
            state.metrics.commit_failures += 1;
        } else if !call.confirmed.is_empty() {
            state.metrics.commits += 1;
            state.unseen_commit_failure = None;
        }
        drop(state);
        self.group_changed.notify_one();
        if let Err(Err(unheard)) = call.reply.send(result) {
            self.report_unheard(unheard);
        }
    }

    pub(super) fn report_unheard(&self, error: Error) {
        tracing::warn!("a commit failed: {error}");
        let mut state = self.lock();
        state.unseen_commit_failure = Some(error.clone());
        state.inbox.mention(Event::CommitFailed(error));
        drop(state);
        self.deliverable.notify_waiters();
    }
}
