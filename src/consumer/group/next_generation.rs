//! A member of a KIP-848 group: each heartbeat says what we own, and its answer what we should.
//!
//! Partitions are taken on only between heartbeats, so none in flight ever understates what we own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::consumer_group_heartbeat::{
    ConsumerGroupHeartbeatRequest, Epoch, PartitionIds,
};
use gracchus_protocol::{ApiKey, TopicId};

use super::context::{Context, Setback};
use super::lease::{heartbeat, renew_lease};
use super::reconcile::Partitions;
use super::subscribe::Subscription;
use crate::cluster::{Coordinator, Metadata, Topics};
use crate::runtime::now;
use crate::{Error, Result, TopicPartition};

const API: ApiKey = ApiKey::ConsumerGroupHeartbeat;
/// Keeps a broker's interval of zero from making us spin.
const MIN_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct NextGeneration {
    /// Ours to choose, and kept for the whole session (KIP-1082).
    member_id: String,
    epoch: Epoch,
    /// Whether the group may have heard of us.
    introduced: bool,
    /// What the group wants us to own, and whether that is yet to be acted on.
    target: PartitionIds,
    target_is_new: bool,
    owned: PartitionIds,
    owned_is_new: bool,
    /// Kept for topics in the target, so that a gap in the metadata revokes nothing.
    names: BTreeMap<TopicId, Arc<str>>,
    /// The subscription that the group has confirmed. Without one, every field is sent again.
    confirmed: Option<Wish>,
    next_heartbeat: Instant,
    /// No heartbeat goes before this, however urgent.
    backing_off_until: Instant,
}

#[derive(Clone, PartialEq)]
enum Wish {
    Topics(Topics),
    Pattern(Arc<str>),
}

impl NextGeneration {
    pub fn new(context: &Context) -> Self {
        let id = context.shared.cluster.backoff.random(|rng| rng.u128(..));
        Self::with_id(format!("{id:032x}"))
    }

    fn with_id(member_id: String) -> Self {
        Self {
            member_id,
            epoch: Epoch::Join,
            introduced: false,
            target: PartitionIds::new(),
            target_is_new: false,
            owned: PartitionIds::new(),
            owned_is_new: false,
            names: BTreeMap::new(),
            confirmed: None,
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
            let subscription = context.subscription();
            let metadata = context.watch(&subscription, &Topics::new());
            let release_deadline = self.reconcile(context, metadata.as_deref());
            let wish = match subscription {
                Subscription::Topics(topics) => Some(Wish::Topics(topics)),
                Subscription::BrokerPattern(pattern) => Some(Wish::Pattern(pattern)),
                pattern => metadata.map(|metadata| Wish::Topics(pattern.topics(&metadata))),
            };
            let Some(wish) = wish.or(self.confirmed.clone()) else {
                // The pattern cannot be matched until the metadata has come.
                if let Err(error) = context.fresh_metadata(&Topics::new()).await {
                    context.note_failure(error);
                }
                continue;
            };

            let has_news = self.owned_is_new || self.confirmed.as_ref() != Some(&wish);
            if has_news || context.take_heartbeat_request() {
                self.next_heartbeat = self.backing_off_until;
            }
            if now() < self.next_heartbeat {
                let deadline = release_deadline.unwrap_or(self.next_heartbeat);
                context.pause(deadline.min(self.next_heartbeat)).await;
                continue;
            }
            match self.beat(context, wish).await {
                Ok(()) => {}
                Err(Setback::Fenced(code)) => {
                    self.start_over();
                    self.backing_off_until = context.fenced(code);
                }
                Err(Setback::Failed(error)) => self.backing_off_until = context.note_failure(error),
                Err(Setback::Expelled(error)) => return error,
            }
        }
    }

    /// Moves towards the target. Gives a deadline while partitions are on their way out.
    fn reconcile(&mut self, context: &Context, metadata: Option<&Metadata>) -> Option<Instant> {
        if let Some(deadline) = context.advance_release() {
            return Some(deadline);
        }
        let known = metadata.into_iter().flat_map(Metadata::existing_topics);
        self.names.extend(known.filter_map(|(name, topic)| Some((topic.id?, name.clone()))));
        let target = &self.target;
        self.names.retain(|id, _| target.range((*id, i32::MIN)..=(*id, i32::MAX)).next().is_some());

        // Topics whose names are not known yet wait, and the rest go ahead.
        let resolved: PartitionIds = target
            .iter()
            .filter(|(id, number)| self.names.contains_key(id) && *number >= 0)
            .copied()
            .collect();
        if !self.target_is_new && resolved == self.owned {
            return None;
        }
        let name =
            |(id, number): &(TopicId, i32)| TopicPartition::shared(self.names[id].clone(), *number);
        let wanted: Partitions = resolved.iter().map(name).collect();
        let revoked = &context.shared.lock().owned() - &wanted;
        if !revoked.is_empty() {
            context.update(|state| state.begin_release(revoked, &context.shared, now()));
            // The update wakes the member, which then looks at whatever the target is by then.
            return Some(now() + MIN_INTERVAL);
        }
        context.update(|state| {
            // A topic whose name arrives late is part of the same assignment.
            state.metrics.rebalances += u64::from(self.target_is_new);
            state.install(wanted, &context.shared);
        });
        (self.owned, self.owned_is_new, self.target_is_new) = (resolved, true, false);
        None
    }

    async fn beat(&mut self, context: &Context, wish: Wish) -> Result<(), Setback> {
        let (config, rack) = (context.config(), &context.shared.config.rack);
        let confirmed = self.confirmed.take();
        let (full, changed) = (confirmed.is_none(), confirmed.as_ref() != Some(&wish));
        let (topics, pattern) = match &wish {
            _ if !changed => (None, None),
            Wish::Topics(topics) => (Some(topics.iter().cloned().collect()), None),
            Wish::Pattern(pattern) => (Some(Vec::new()), Some(&**pattern)),
        };
        let request = ConsumerGroupHeartbeatRequest {
            rack: Some(rack.as_str()).filter(|rack| full && !rack.is_empty()),
            rebalance_timeout: full.then_some(config.max_poll_interval()),
            topics,
            pattern,
            assignor: config.remote_assignor.as_deref().filter(|_| full),
            owned: (full || self.owned_is_new).then_some(&self.owned),
            ..bare_request(context, &self.member_id, self.epoch)
        };
        self.introduced = true;
        let sent = now();
        let response =
            heartbeat(&context.shared, &context.coordinator, &request).await.map_err(explain)?;
        if let Some(code) = response.error {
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

        self.member_id =
            response.member_id.filter(|id| !id.is_empty()).unwrap_or(self.member_id.clone());
        (self.confirmed, self.owned_is_new) = (Some(wish), false);
        let longest = config.session_timeout() / 2;
        self.next_heartbeat = sent + response.interval.clamp(MIN_INTERVAL, longest);
        if self.epoch != Epoch::Current(response.epoch) {
            self.epoch = Epoch::Current(response.epoch);
            let member = context.member(&self.member_id, response.epoch);
            context.update(|state| state.membership.member = Some(member));
        }
        renew_lease(&context.shared, context.session, sent);
        if let Some(target) = response.assignment.filter(|target| *target != self.target) {
            (self.target, self.target_is_new) = (target, true);
        }
        if self.target.iter().any(|(id, _)| !self.names.contains_key(id)) {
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
        let request = bare_request(
            context,
            &self.member_id,
            if stays { Epoch::LeaveForNow } else { Epoch::Leave },
        );
        let refused = via.call(&request).await?.error;
        // A static member that has left for now can only come back as another member.
        *self = Self::new(context);
        refused.map_or(Ok(()), |code| Err(via.refusal(API, code)))
    }
}

fn bare_request<'a>(
    context: &'a Context,
    member_id: &'a str,
    epoch: Epoch,
) -> ConsumerGroupHeartbeatRequest<'a> {
    ConsumerGroupHeartbeatRequest {
        group: &context.coordinator.group,
        member_id,
        epoch,
        instance_id: context.config().instance_id.as_deref(),
        rack: None,
        rebalance_timeout: None,
        topics: None,
        pattern: None,
        assignor: None,
        owned: None,
    }
}

fn explain(error: Error) -> Error {
    let advice = "use GroupProtocol::Classic, or Kafka 4.0 or later";
    error.if_cluster_lacks("the group protocol of KIP-848", advice)
}
