//! A member of a KIP-848 group: each heartbeat says what we own, and its answer what we should.
//!
//! Partitions are taken on only between heartbeats, so none in flight ever understates what we own.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::messages::consumer_group_heartbeat::{
    ConsumerGroupHeartbeatRequest, JOIN, LEAVE, LEAVE_FOR_NOW, TopicPartitions,
};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::context::{Context, Setback};
use super::lease::heartbeat;
use crate::cluster::{Coordinator, Metadata, Topics};
use crate::consumer::config::MIN_HEARTBEAT_INTERVAL;
use crate::consumer::core::{Reconciliation, Subscription, TargetAssignment};
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

const API: ApiKey = ApiKey::ConsumerGroupHeartbeat;

pub(super) struct Kip848 {
    /// Ours to choose, and kept until we leave (KIP-1082).
    member_id: String,
    epoch: i32,
    /// Whether the group may have heard of us.
    introduced: bool,
    target: TargetAssignment,
    /// Whether the group has yet to hear of a change in what we own.
    owned_is_new: bool,
    /// The subscription that the group has confirmed. Without one, every field is sent again.
    confirmed: Option<Subscribed>,
    /// When the member began to join, or to give partitions up, if it has no assignment since.
    rebalancing_since: Option<Instant>,
    next_heartbeat: Instant,
    /// No heartbeat goes before this, however urgent.
    backing_off_until: Instant,
}

/// A subscription as a heartbeat names it. A pattern that the client matches is a list of topics.
#[derive(Clone, PartialEq)]
enum Subscribed {
    Topics(Topics),
    Pattern(Arc<str>),
}

impl Kip848 {
    pub fn new(context: &Context) -> Self {
        let id = context.shared.cluster.backoff.random(|rng| rng.u128(..));
        Self::with_id(format!("{id:032x}"))
    }

    fn with_id(member_id: String) -> Self {
        Self {
            member_id,
            epoch: JOIN,
            introduced: false,
            target: TargetAssignment::default(),
            owned_is_new: false,
            confirmed: None,
            rebalancing_since: Some(now()),
            next_heartbeat: now(),
            backing_off_until: now(),
        }
    }

    fn start_over(&mut self) {
        *self = Self { introduced: self.introduced, ..Self::with_id(self.member_id.clone()) };
    }

    /// Returns only when the member is expelled. It begins owning nothing.
    pub async fn take_part(&mut self, context: &mut Context) -> Error {
        self.start_over();
        loop {
            context.outwait_transaction().await;
            let subscription = context.subscription();
            let metadata = context.watch(&subscription, &Topics::new());
            let revocation_deadline = self.reconcile(context, metadata.as_deref());
            // A revocation that was overdue has ended as a loss.
            if !context.shared.lock().may_address_group() {
                continue;
            }
            let subscribed = match subscription {
                Subscription::Topics(topics) => Some(Subscribed::Topics(topics)),
                Subscription::BrokerPattern(pattern) => Some(Subscribed::Pattern(pattern)),
                pattern => metadata.map(|metadata| Subscribed::Topics(pattern.topics(&metadata))),
            };
            let Some(subscribed) = subscribed.or(self.confirmed.clone()) else {
                // The pattern cannot be matched until the metadata has come.
                if let Err(error) = context.fresh_metadata(&Topics::new()).await {
                    context.note_failure(error);
                }
                continue;
            };

            let has_news = self.owned_is_new || self.confirmed.as_ref() != Some(&subscribed);
            if has_news || context.take_heartbeat_request() {
                self.next_heartbeat = self.backing_off_until;
            }
            if now() < self.next_heartbeat {
                let deadline = revocation_deadline.unwrap_or(self.next_heartbeat);
                context.pause(deadline.min(self.next_heartbeat)).await;
                continue;
            }
            match self.beat(context, subscribed).await {
                Ok(()) => {}
                Err(Setback::Fenced(code)) => {
                    self.start_over();
                    self.backing_off_until = context.shared.lock().fence(code, now());
                }
                Err(Setback::Failed(error)) => self.backing_off_until = context.note_failure(error),
                Err(Setback::Expelled(error)) => return error,
            }
        }
    }

    /// Moves towards the target. Gives a deadline while partitions are on their way out.
    fn reconcile(&mut self, context: &Context, metadata: Option<&Metadata>) -> Option<Instant> {
        loop {
            if let Some(deadline) = context.advance_revocation() {
                return Some(deadline);
            }
            let mut state = context.shared.lock();
            match self.target.reconcile(metadata, &state.owned()) {
                Reconciliation::Reached => {
                    // A member that has joined and got nothing may wait for ever.
                    self.rebalancing_since.take_if(|_| self.epoch != JOIN);
                    return None;
                }
                Reconciliation::Revoke(partitions) => {
                    self.rebalancing_since.get_or_insert_with(now);
                    if !state.begin_revocation(partitions, now()) {
                        return None;
                    }
                }
                Reconciliation::Assign { partitions, is_new_rebalance } => {
                    state.set_assigned_topics(self.target.reached_topics().clone());
                    let took = self.rebalancing_since.take().map(|since| now() - since);
                    let latency = is_new_rebalance.then(|| took.unwrap_or_default());
                    state.accept_assignment(&partitions, latency);
                    self.owned_is_new = true;
                    return None;
                }
            }
        }
    }

    async fn beat(&mut self, context: &Context, subscribed: Subscribed) -> Result<(), Setback> {
        let (config, rack) = (context.config(), &context.shared.config.rack);
        let confirmed = self.confirmed.take();
        let (full, changed) = (confirmed.is_none(), confirmed.as_ref() != Some(&subscribed));
        let (topics, pattern) = match &subscribed {
            _ if !changed => (None, None),
            Subscribed::Topics(topics) => (Some(topics.iter().cloned().collect()), None),
            Subscribed::Pattern(pattern) => (Some(Vec::new()), Some(pattern.to_string())),
        };
        let request = ConsumerGroupHeartbeatRequest {
            rack: Some(rack.clone()).filter(|rack| full && !rack.is_empty()),
            rebalance_timeout: full.then_some(config.max_poll_interval()),
            topic_names: topics,
            topic_regex: pattern,
            assignor: config.remote_assignor.clone().filter(|_| full),
            topic_partitions: (full || self.owned_is_new)
                .then(|| TopicPartitions::group(self.target.reached())),
            ..bare_request(context, &self.member_id, self.epoch)
        };
        self.introduced = true;
        let sent = now();
        let response =
            heartbeat(&context.shared, &context.coordinator, &request).await.map_err(explain)?;
        if let Some(code) = response.error {
            // The group was deleted while we were silent. Joining afresh creates it again.
            if code == ErrorCode::GroupIdNotFound && self.epoch != JOIN {
                return Err(Setback::Fenced(code));
            }
            return Err(match context.refusal(API, code) {
                Setback::Failed(error) => {
                    Setback::Failed(error.with_detail(response.error_message.as_deref()))
                }
                Setback::Expelled(error) => {
                    Setback::Expelled(explain(error.with_detail(response.error_message.as_deref())))
                }
                fenced => fenced,
            });
        }

        let nameless = || Error::new(ErrorKind::Protocol, "an assigned topic has no id");
        let target = response.assignment.map(|it| it.partition_ids().ok_or_else(nameless));
        let target = target.transpose()?;
        self.member_id =
            response.member_id.filter(|id| !id.is_empty()).unwrap_or(self.member_id.clone());
        (self.confirmed, self.owned_is_new) = (Some(subscribed), false);
        let longest = config.session_timeout() / 2;
        self.next_heartbeat = sent + response.interval.min(longest).max(MIN_HEARTBEAT_INTERVAL);
        if self.epoch != response.epoch {
            self.epoch = response.epoch;
            let member = context.member(&self.member_id, response.epoch);
            context.shared.lock().set_group_member(member);
        }
        context.shared.lock().renew_lease(sent);
        if let Some(target) = target {
            self.target.set(target);
        }
        if self.target.lacks_names() {
            context.refresh_metadata();
        }
        Ok(())
    }

    pub async fn leave(
        &mut self,
        context: &Context,
        via: &Coordinator,
        for_good: bool,
    ) -> Result<()> {
        if !std::mem::take(&mut self.introduced) {
            return Ok(());
        }
        let stays = !for_good && context.config().instance_id.is_some();
        let request =
            bare_request(context, &self.member_id, if stays { LEAVE_FOR_NOW } else { LEAVE });
        let refused = via.call(&request).await?.error;
        // A static member that has left for now can only come back as another member.
        *self = Self::new(context);
        via.check(API, refused)
    }
}

fn bare_request(context: &Context, member_id: &str, epoch: i32) -> ConsumerGroupHeartbeatRequest {
    ConsumerGroupHeartbeatRequest {
        group: context.coordinator.id().clone(),
        member_id: member_id.to_owned(),
        epoch,
        instance_id: context.config().instance_id.clone(),
        ..Default::default()
    }
}

fn explain(error: Error) -> Error {
    let advice = "use GroupProtocol::Classic, or Kafka 4.0 or later";
    error.if_cluster_lacks("the group protocol of KIP-848", advice)
}
