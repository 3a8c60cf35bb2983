//! The task that sends the queued commits, and the one that queues auto-commits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout_at};

use crate::cluster::Coordinator;
use crate::consumer::core::{CommitRequest, CommitStep, GroupMember};
use crate::consumer::shared::Shared;
use crate::observe::{CommitEnded, Hooks};
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result, TopicPartition};

type Outcomes = BTreeMap<TopicPartition, Result<()>>;

pub async fn send_in_order(shared: Arc<Shared>) {
    let Ok(coordinator) = shared.coordinator() else { return };
    loop {
        let step = shared.lock().next_commit(now());
        match step {
            CommitStep::Send(request) => send(&shared, coordinator, &request).await,
            CommitStep::Wait(until) => tokio::select! {
                biased;
                () = shared.wakeups.committer.notified() => {}
                () = sleep_until(until) => {}
            },
        }
    }
}

/// A request that is given up on stays ahead of the next one on the connection, so it cannot
/// overwrite that.
async fn send(shared: &Shared, coordinator: &Coordinator, request: &CommitRequest) {
    let member = request.member.as_ref().map(GroupMember::on_the_wire);
    let offsets = request.entries.iter().map(|(p, entry)| (p, entry.topic_id, &entry.offset));
    let (sent, sending) = (now(), coordinator.commit_offsets(member, offsets.collect()));
    let outcomes = timeout_at(request.deadline.into(), sending).await.ok();
    let (observer, ended) = (shared.cluster.observer(), now());
    let event = observer.has_hooks().then(|| describe(shared, request, &outcomes, ended - sent));
    let cause = outcomes.iter().flatten().find_map(|(_, outcome)| outcome.clone().err());
    if shared.lock().end_commit_request(request, outcomes, sent, ended) {
        observer.count_retry(cause.as_ref().and_then(Error::broker));
    }
    if let Some(event) = event {
        observer.tell(Hooks::on_commit_ended, || event);
    }
}

/// There are no outcomes if the request ran out of time.
fn describe(
    shared: &Shared,
    request: &CommitRequest,
    outcomes: &Option<Outcomes>,
    latency: Duration,
) -> CommitEnded {
    let late = || Err(Error::new(ErrorKind::Timeout, "the commit was not confirmed in time"));
    let error = |partition: &TopicPartition| {
        let outcome = outcomes.as_ref().and_then(|outcomes| outcomes.get(partition).cloned());
        Some((partition.clone(), outcome.unwrap_or_else(late).err()?.with_partition(partition)))
    };
    CommitEnded {
        consumer: shared.info.clone(),
        offsets: request
            .entries
            .iter()
            .map(|(p, entry)| (p.clone(), entry.offset.offset))
            .collect(),
        errors: request.entries.keys().filter_map(error).collect(),
        latency,
    }
}

/// Commits what is finished, on an interval. It needs no poll to do so.
pub async fn auto_commit(shared: Arc<Shared>) {
    loop {
        sleep(shared.config.auto_commit_interval).await;
        let last = shared.lock().auto_commit(now());
        if shared.wait_for_commits(last).await.is_err() {
            return;
        }
    }
}
