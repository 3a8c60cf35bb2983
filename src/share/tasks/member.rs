//! The member's heartbeats. An assignment needs no acknowledgement, and a revocation no handover.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::consumer_group_heartbeat::{JOIN, LEAVE};
use gracchus_protocol::messages::share::ShareGroupHeartbeatRequest;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::explain;
use crate::cluster::{Coordinator, Topics};
use crate::runtime::{now, sleep_until};
use crate::share::core::Membership;
use crate::share::shared::Shared;
use crate::{Error, ErrorKind, Result};

const API: ApiKey = ApiKey::ShareGroupHeartbeat;
const MIN_INTERVAL: Duration = Duration::from_millis(20);
/// Half of the usual session timeout, which a member is never told.
const MAX_INTERVAL: Duration = Duration::from_millis(22_500);
/// A new group assigns nothing until it has set its partitions up, and only a heartbeat learns of
/// that. So a member without partitions asks sooner, after this part of the time that it has waited.
const IMPATIENCE: u32 = 2;

struct Member {
    shared: Arc<Shared>,
    coordinator: Coordinator,
    epoch: i32,
    /// The subscription that the group has confirmed. Without one, every field is sent again.
    confirmed: Option<Topics>,
    /// Since when it has waited for its first partitions of that subscription.
    unassigned_since: Option<Instant>,
    next_heartbeat: Instant,
}

pub async fn run(shared: Arc<Shared>) {
    let coordinator = Coordinator::of_member(&shared.cluster.router, shared.config.group.clone());
    let mut member = Member {
        shared: shared.clone(),
        coordinator,
        epoch: JOIN,
        confirmed: None,
        unassigned_since: None,
        next_heartbeat: now(),
    };
    loop {
        let next = member.step().await;
        tokio::select! {
            biased;
            () = shared.wakeups.member.notified() => {}
            () = sleep_until(next) => {}
        }
    }
}

impl Member {
    /// Does what is due, and gives the time for the next step.
    async fn step(&mut self) -> Option<Instant> {
        let subscription = self.shared.lock().subscription().cloned();
        let Some(topics) = subscription else {
            self.leave().await;
            return None;
        };
        let has_changed = self.confirmed.as_ref().is_some_and(|confirmed| *confirmed != topics);
        if (has_changed || now() >= self.next_heartbeat)
            && let Err(error) = self.beat(topics).await
        {
            self.next_heartbeat = self.shared.lock().heartbeat_failed(explain(error), now());
        }
        Some(self.next_heartbeat)
    }

    async fn beat(&mut self, topics: Topics) -> Result<()> {
        let is_full = self.confirmed.take().is_none_or(|confirmed| confirmed != topics);
        let rack = &self.shared.config.rack;
        let request = ShareGroupHeartbeatRequest {
            rack: Some(rack.clone()).filter(|rack| is_full && !rack.is_empty()),
            topic_names: is_full.then(|| topics.iter().cloned().collect()),
            ..self.bare_request(self.epoch)
        };
        let sent = now();
        if self.epoch == JOIN {
            self.shared.lock().set_membership(Membership::Joining);
        }
        if is_full {
            self.unassigned_since.get_or_insert(sent);
        }
        let response = self.coordinator.call(&request).await?;
        if let Some(code) = response.error {
            return Err(self.refusal(code, response.error_message.as_deref()));
        }

        let nameless = || Error::new(ErrorKind::Protocol, "an assigned topic has no id");
        let assigned = response.assignment.map(|it| it.partition_ids().ok_or_else(nameless));
        let assigned = assigned.transpose()?;
        self.unassigned_since.take_if(|_| assigned.as_ref().is_some_and(|it| !it.is_empty()));
        let sooner =
            self.unassigned_since.map_or(Duration::MAX, |since| (sent - since) / IMPATIENCE);
        self.next_heartbeat =
            sent + response.interval.min(sooner).clamp(MIN_INTERVAL, MAX_INTERVAL);
        (self.epoch, self.confirmed) = (response.epoch, Some(topics));
        let mut state = self.shared.lock();
        state.set_membership(Membership::Joined);
        assigned.into_iter().for_each(|partitions| state.assign(partitions));
        Ok(())
    }

    fn refusal(&mut self, code: ErrorCode, detail: Option<&str>) -> Error {
        use ErrorCode::{FencedMemberEpoch, GroupIdNotFound, UnknownMemberId};
        let error = self.coordinator.refusal(API, code).with_detail(detail);
        match code {
            GroupIdNotFound if self.epoch == JOIN => error
                .escalate(ErrorKind::Config, "this id belongs to another kind of group")
                .with_advice("give the share group an id of its own")
                .fatal(),
            FencedMemberEpoch | GroupIdNotFound | UnknownMemberId => {
                self.epoch = JOIN;
                error.retriable(true)
            }
            _ => error,
        }
    }

    /// A group drops a silent member anyway, so a failure is only logged.
    async fn leave(&mut self) {
        if self.shared.lock().membership() == Membership::Outside {
            return;
        }
        let left = self.coordinator.call(&self.bare_request(LEAVE)).await;
        if let Err(error) = left.and_then(|answer| self.coordinator.check(API, answer.error)) {
            tracing::debug!(%error, "could not leave the group");
        }
        (self.epoch, self.confirmed, self.next_heartbeat) = (JOIN, None, now());
        self.shared.lock().set_membership(Membership::Outside);
    }

    fn bare_request(&self, epoch: i32) -> ShareGroupHeartbeatRequest {
        let (group, member_id) =
            (self.shared.config.group.clone(), self.shared.member_id.to_string());
        ShareGroupHeartbeatRequest { group, member_id, epoch, ..Default::default() }
    }
}
