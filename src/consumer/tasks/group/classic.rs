//! A member of a classic group: join, sync, then heartbeat until the next rebalance.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::messages::classic_group::{
    CONSUMER_PROTOCOL, HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest,
    LeavingMember, OfferedProtocol, SyncGroupRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode, Qualified};
use tokio::time::sleep;

use super::context::{Context, Setback};
use super::held::call_held;
use super::leader;
use super::lease::{heartbeat, keep_lease};
use crate::assignor::{Assignor, Standing, wire};
use crate::cluster::{Coordinator, Topics};
use crate::consumer::config::GroupConfig;
use crate::consumer::core::{Basis, GroupMember, Partitions, Subscription};
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result};

pub(super) struct Classic {
    assignors: Vec<Arc<dyn Assignor>>,
    /// Whether partitions are kept while joining (KIP-429).
    cooperative: bool,
    member_id: String,
    /// The last assignment and its generation, for sticky assignors.
    last_assigned: Option<(Partitions, i32)>,
    next_heartbeat: Instant,
    rebalance_due: bool,
    /// The application's reason for this rebalance, until a join has been answered.
    reason: Option<String>,
    /// When the rebalance under way began, however many joins it takes.
    rebalancing_since: Option<Instant>,
    /// How many rebalances in a row another has overtaken.
    times_overtaken: u32,
}

/// What a finished rebalance was based on. A change to any of it calls for another.
struct Generation {
    member: GroupMember,
    assigned: Partitions,
    topics: Topics,
    /// Present if this member was the leader.
    led: Option<Basis>,
}

impl Classic {
    pub fn new(config: &GroupConfig) -> Self {
        let assignors = config.assignors();
        Self {
            cooperative: assignors.iter().all(|assignor| assignor.is_cooperative()),
            assignors,
            member_id: String::new(),
            last_assigned: None,
            next_heartbeat: now(),
            rebalance_due: false,
            reason: None,
            rebalancing_since: None,
            times_overtaken: 0,
        }
    }

    /// Returns only when the member is expelled.
    pub async fn take_part(&mut self, context: &mut Context) -> Error {
        let shared = context.shared.clone();
        self.rebalancing_since = None;
        tokio::select! {
            biased;
            expelled = self.generations(context) => expelled,
            never = keep_lease(&shared) => match never {},
        }
    }

    async fn generations(&mut self, context: &mut Context) -> Error {
        loop {
            let retry_at = match self.one_generation(context).await {
                Ok(()) => continue,
                Err(Setback::Fenced(code)) => {
                    if code == ErrorCode::UnknownMemberId {
                        self.member_id.clear();
                    }
                    self.last_assigned = None;
                    context.shared.lock().fence(code, now())
                }
                Err(Setback::Failed(error)) => context.note_failure(error),
                Err(Setback::Expelled(error)) => {
                    if error.error_code() == Some(ErrorCode::FencedInstanceId) {
                        self.member_id.clear();
                    }
                    return explain(error, context.config());
                }
            };
            sleep_until(Some(retry_at)).await;
        }
    }

    async fn one_generation(&mut self, context: &mut Context) -> Result<(), Setback> {
        let began = *self.rebalancing_since.get_or_insert_with(now);
        context.shared.lock().set_joining(false);
        let subscription = context.subscription();
        let keeps = |topic: &str| self.cooperative && subscription.covers(topic);
        let mut leaving = context.shared.lock().owned();
        leaving.retain(|partition| !keeps(partition.topic()));
        self.revoke(context, leaving).await?;
        context.outwait_transaction().await;

        context.shared.lock().set_joining(true);
        let shared = context.shared.clone();
        let Some(mut generation) = self.rebalance(context).await? else { return Ok(()) };
        self.times_overtaken = 0;

        let revoked = &shared.lock().owned() - &generation.assigned;
        shared.lock().set_group_member(generation.member.clone());
        shared.lock().set_joining(false);
        self.last_assigned = Some((generation.assigned.clone(), generation.member.generation()));
        self.next_heartbeat = now() + context.config().heartbeat_interval();
        // Their new owner gets them in the rebalance that our next join begins.
        self.rebalance_due |= !revoked.is_empty();
        self.revoke(context, revoked).await?;
        self.rebalancing_since = None;
        shared.lock().accept_assignment(&generation.assigned, Some(now() - began));
        self.stay(context, &mut generation).await
    }

    async fn revoke(
        &mut self,
        context: &mut Context,
        partitions: Partitions,
    ) -> Result<(), Setback> {
        context.shared.lock().begin_revocation(partitions, now());
        while let Some(deadline) = context.advance_revocation() {
            self.beat_or_pause(context, deadline).await?;
        }
        Ok(())
    }

    /// Heartbeats until a rebalance is called for.
    async fn stay(
        &mut self,
        context: &mut Context,
        generation: &mut Generation,
    ) -> Result<(), Setback> {
        let no_topics = Topics::new();
        while !self.rebalance_due && !context.shared.lock().wants_rebalance() {
            let led_topics = generation.led.as_ref().map_or(&no_topics, Basis::topics);
            let subscription = context.subscription();
            let outdated = match context.watch(&subscription, led_topics) {
                Some(metadata) => {
                    subscription.topics(&metadata) != generation.topics
                        || generation.led.as_mut().is_some_and(|basis| basis.is_outdated(&metadata))
                }
                None => matches!(&subscription, Subscription::Topics(t) if *t != generation.topics),
            };
            if outdated {
                break;
            }
            self.beat_or_pause(context, self.next_heartbeat).await?;
        }
        Ok(())
    }

    async fn beat_or_pause(
        &mut self,
        context: &mut Context,
        deadline: Instant,
    ) -> Result<(), Setback> {
        if now() < self.next_heartbeat && !context.take_heartbeat_request() {
            context.pause(self.next_heartbeat.min(deadline)).await;
            return Ok(());
        }
        let sent = now();
        self.next_heartbeat = sent + context.config().heartbeat_interval();
        let Some(member) = context.shared.lock().group_member() else { return Ok(()) };
        let request = HeartbeatRequest::of(context.coordinator.id(), member.on_the_wire());
        let answer = heartbeat(&context.shared, &context.coordinator, &request).await;
        let setback = match answer.map(|response| response.error) {
            Ok(code @ (None | Some(ErrorCode::RebalanceInProgress))) => {
                self.rebalance_due |= code.is_some();
                context.shared.lock().renew_lease(sent);
                return Ok(());
            }
            Ok(Some(code)) => context.refusal(ApiKey::Heartbeat, code),
            Err(error) => error.into(),
        };
        let Setback::Failed(error) = setback else { return Err(setback) };
        self.next_heartbeat = self.next_heartbeat.min(context.note_failure(error));
        Ok(())
    }

    /// Joins and syncs. `None` means that another rebalance overtook this one.
    async fn rebalance(&mut self, context: &mut Context) -> Result<Option<Generation>, Setback> {
        let topics = match context.subscription() {
            Subscription::Topics(topics) => topics,
            pattern => pattern.topics(&*context.fresh_metadata(&Topics::new()).await?),
        };
        let Some(joined) = self.join(context, &topics).await? else { return Ok(None) };
        let member = context.member(&self.member_id, joined.generation);
        // The group refuses commits of the old generation from now on. The partitions that we kept
        // are ours in the new one too, even if another rebalance overtakes its sync.
        if !context.shared.lock().owned().is_empty() {
            context.shared.lock().set_group_member(member.clone());
        }
        let chosen = self.assignors.iter().find(|assignor| assignor.name() == joined.protocol_name);
        let assignor = chosen.ok_or_else(|| {
            let message =
                format!("the group chose the assignor {:?}, which we lack", joined.protocol_name);
            Error::new(ErrorKind::Protocol, message)
        })?;
        let (assignments, led) = match joined.leader == joined.member_id {
            true => leader::assign(context, &**assignor, &joined).await?,
            false => (Vec::new(), None),
        };

        let request = SyncGroupRequest {
            group: context.coordinator.id().clone(),
            generation: joined.generation,
            member_id: self.member_id.clone(),
            instance_id: context.config().instance_id.clone(),
            protocol_type: Some(CONSUMER_PROTOCOL.to_owned()),
            protocol_name: Some(assignor.name().to_owned()),
            assignments,
        };
        // A follower may have to wait for the leader.
        let request = Qualified::held_for(request, context.config().max_poll_interval());
        let synced = call_held(context, &request, |_| true).await?;
        match synced.error {
            None => {}
            Some(ErrorCode::RebalanceInProgress) => return Ok(self.overtaken(context).await),
            Some(code) => return Err(context.refusal(ApiKey::SyncGroup, code)),
        }
        context.shared.lock().renew_lease(now());
        let mut assigned = wire::read_assignment(&synced.assignment, &joined.leader)?;
        let given = assigned.len();
        assigned.retain(|partition| topics.contains(partition.topic()));
        // A static member that restarts with other topics is given its old partitions. Joining
        // again mends that, but would not mend a leader that keeps assigning them.
        self.rebalance_due = assigned.len() < given && self.last_assigned.is_none();
        Ok(Some(Generation { member, assigned, topics, led }))
    }

    async fn join(
        &mut self,
        context: &Context,
        topics: &Topics,
    ) -> Result<Option<JoinGroupResponse>, Setback> {
        let (config, owned) = (context.config(), context.shared.lock().owned());
        // Taken before the assignors are asked, so that a later request gets newer data sent.
        self.reason = context.shared.lock().take_rebalance_reason().or(self.reason.take());
        let standing =
            Standing::new(topics, &owned, self.last_assigned.as_ref(), &context.shared.config.rack);
        let offer = |assignor: &Arc<dyn Assignor>| {
            let metadata = wire::write_subscription(&**assignor, &standing)?;
            Ok(OfferedProtocol { name: assignor.name().to_owned(), metadata })
        };
        let offers: Vec<_> = self.assignors.iter().map(offer).collect::<Result<_>>()?;
        // The second try is with the id that a coordinator gives before it admits a new member.
        for _ in 0..2 {
            let request = JoinGroupRequest {
                group: context.coordinator.id().clone(),
                session_timeout: config.session_timeout(),
                rebalance_timeout: config.max_poll_interval(),
                member_id: self.member_id.clone(),
                instance_id: config.instance_id.clone(),
                protocol_type: CONSUMER_PROTOCOL.to_owned(),
                protocols: offers.clone(),
                reason: self.reason.clone(),
            };
            let joined = call_held(context, &request, |v| request.is_repeatable_in(v)).await?;
            match joined.error {
                None => {
                    self.member_id.clone_from(&joined.member_id);
                    self.reason = None;
                    return Ok(Some(joined));
                }
                Some(ErrorCode::MemberIdRequired) => self.member_id = joined.member_id,
                Some(ErrorCode::RebalanceInProgress) => break,
                Some(code @ ErrorCode::InconsistentGroupProtocol) => {
                    let names: Vec<_> = offers.iter().map(|offer| &offer.name).collect();
                    let advice =
                        format!("the group has no assignor in common with ours, {names:?}");
                    return Err(context
                        .coordinator
                        .refusal(ApiKey::JoinGroup, code)
                        .with_advice(advice)
                        .into());
                }
                Some(code) => return Err(context.refusal(ApiKey::JoinGroup, code)),
            }
        }
        Ok(self.overtaken(context).await)
    }

    /// Pauses, so that a coordinator that keeps saying so cannot make us spin.
    async fn overtaken<T>(&mut self, context: &Context) -> Option<T> {
        sleep(context.shared.cluster.backoff.delay(self.times_overtaken)).await;
        self.times_overtaken = self.times_overtaken.saturating_add(1);
        None
    }

    pub async fn leave(
        &mut self,
        context: &Context,
        via: &Coordinator,
        for_good: bool,
    ) -> Result<()> {
        self.last_assigned = None;
        if !for_good || self.member_id.is_empty() {
            return Ok(());
        }
        let member_id = std::mem::take(&mut self.member_id);
        let instance_id = context.config().instance_id.clone();
        let members =
            vec![LeavingMember { member_id: member_id.clone(), instance_id, reason: None }];
        let left =
            via.call(&LeaveGroupRequest { group: via.id().clone(), member_id, members }).await?;
        via.check(ApiKey::LeaveGroup, left.error.or(left.members.iter().find_map(|it| it.error)))
    }
}

fn explain(error: Error, config: &GroupConfig) -> Error {
    if config.instance_id.is_none() {
        return error;
    }
    error.if_cluster_lacks("static membership", "set no instance_id, or use Kafka 2.3 or later")
}
