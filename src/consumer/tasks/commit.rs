//! The task that sends the queued commits, and the one that queues auto-commits.

use std::sync::Arc;

use tokio::time::{sleep, timeout_at};

use crate::cluster::Coordinator;
use crate::consumer::core::{CommitRequest, CommitStep, GroupMember};
use crate::consumer::shared::Shared;
use crate::runtime::{now, sleep_until};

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
    let sending = coordinator.commit_offsets(member, offsets.collect());
    if let Ok(outcomes) = timeout_at(request.deadline.into(), sending).await {
        shared.lock().commit_answered(request, outcomes, now());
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
