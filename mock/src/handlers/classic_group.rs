//! JoinGroup, SyncGroup, Heartbeat and LeaveGroup.

use std::ops::RangeInclusive;

use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{
    HeartbeatRequest, HeartbeatResponse, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest,
    LeaveGroupResponse, SyncGroupRequest, SyncGroupResponse,
};
use tokio::time::{Instant, sleep_until};

use super::{Call, Handler, code_of, text};
use crate::codes;
use crate::groups::classic::{Applicant, Held, Joined, SyncOffer, Synced};
use crate::groups::{Claim, millis};
use crate::request::Subject;

/// Kafka's upper limit, and a lower one that suits tests.
const SESSION_TIMEOUTS_MS: RangeInclusive<i32> = 10..=1_800_000;
const REBALANCE_TIMEOUT_SINCE: i16 = 1;
const NULL_PROTOCOL_SINCE: i16 = 7;
const BATCHED_LEAVE_SINCE: i16 = 3;

impl Handler for JoinGroupRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> JoinGroupResponse {
        let response = JoinGroupResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_generation_id(-1)
            .with_protocol_name((call.version < NULL_PROTOCOL_SINCE).then(|| text("")));
        let generation = match join(&self, call).await {
            Ok(Joined::Member(generation)) => generation,
            Ok(Joined::IdRequired(id)) => {
                return response
                    .with_error_code(codes::MEMBER_ID_REQUIRED)
                    .with_member_id(text(&id));
            }
            Err(code) => return response.with_error_code(code).with_member_id(self.member_id),
        };
        let members = generation.members.into_iter().map(|(id, instance_id, metadata)| {
            JoinGroupResponseMember::default()
                .with_member_id(text(&id))
                .with_group_instance_id(instance_id.as_deref().map(text))
                .with_metadata(metadata)
        });
        response
            .with_generation_id(generation.number)
            .with_member_id(text(&generation.member_id))
            .with_leader(text(&generation.leader))
            .with_protocol_type(Some(text(&generation.protocol_type)))
            .with_protocol_name(Some(text(&generation.protocol)))
            .with_skip_assignment(generation.skip_assignment)
            .with_members(members.collect())
    }
}

async fn join(request: &JoinGroupRequest, call: &Call<'_>) -> Result<Joined, i16> {
    call.check()?;
    if !SESSION_TIMEOUTS_MS.contains(&request.session_timeout_ms) {
        return Err(codes::INVALID_SESSION_TIMEOUT);
    }
    let protocols = request.protocols.iter().map(|it| (it.name.to_string(), it.metadata.clone()));
    let applicant = Applicant {
        instance_id: request.group_instance_id.as_deref().map(str::to_owned),
        client_id: call.client_id.to_owned(),
        session_timeout: millis(request.session_timeout_ms),
        rebalance_timeout: millis(match call.version {
            REBALANCE_TIMEOUT_SINCE.. => request.rebalance_timeout_ms,
            _ => request.session_timeout_ms,
        }),
        protocol_type: request.protocol_type.to_string(),
        protocols: protocols.collect(),
    };
    let held = call.shared.change(|state| {
        let now = Instant::now();
        match state.open_group_at(call.broker, &request.group_id, now) {
            Ok((group, _)) if group.consumer.is_empty() => {
                group.classic.join(&request.member_id, applicant, call.version, now)
            }
            // The group has members under KIP-848, or is a share group.
            Ok(_) | Err(codes::GROUP_ID_NOT_FOUND) => Err(codes::INCONSISTENT_GROUP_PROTOCOL),
            Err(code) => Err(code),
        }
    })?;
    wait_for(held, &request.group_id, call).await
}

impl Handler for SyncGroupRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> SyncGroupResponse {
        let response = SyncGroupResponse::default().with_throttle_time_ms(call.throttle_ms());
        match sync(&self, call).await {
            Err(code) => response.with_error_code(code),
            Ok(synced) => response
                .with_protocol_type(Some(text(&synced.protocol_type)))
                .with_protocol_name(Some(text(&synced.protocol)))
                .with_assignment(synced.assignment),
        }
    }
}

async fn sync(request: &SyncGroupRequest, call: &Call<'_>) -> Result<Synced, i16> {
    call.check()?;
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let assignments = request.assignments.iter().map(|it| (&*it.member_id, it.assignment.clone()));
    let offer = SyncOffer {
        protocol_type: request.protocol_type.as_deref(),
        protocol: request.protocol_name.as_deref(),
        assignments: assignments.collect(),
    };
    let held = call.shared.change(|state| {
        let now = Instant::now();
        let group = state.group_at(call.broker, &request.group_id, now)?;
        group.ok_or(codes::UNKNOWN_MEMBER_ID)?.classic.sync(claim, &offer, now)
    })?;
    wait_for(held, &request.group_id, call).await
}

/// Runs the group's timers meanwhile, since one of them may be what brings the answer.
async fn wait_for<T>(mut held: Held<T>, group: &str, call: &Call<'_>) -> Result<T, i16> {
    loop {
        let changed = call.shared.next_change();
        let now = Instant::now();
        let deadline =
            call.shared.state().groups.get(group, now).and_then(|it| it.classic.next_deadline());
        tokio::select! {
            biased;
            answer = &mut held => return answer.unwrap_or(Err(codes::UNKNOWN_MEMBER_ID)),
            () = changed => {}
            () = sleep_until(deadline.unwrap_or(now)), if deadline.is_some() => {}
        }
    }
}

impl Handler for HeartbeatRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> HeartbeatResponse {
        let claim = Claim {
            member_id: &self.member_id,
            instance_id: self.group_instance_id.as_deref(),
            generation: self.generation_id,
        };
        let result = call.check().and_then(|()| {
            let (mut state, now) = (call.shared.state(), Instant::now());
            let group = state.group_at(call.broker, &self.group_id, now)?;
            group.ok_or(codes::UNKNOWN_MEMBER_ID)?.classic.heartbeat(claim, now)
        });
        HeartbeatResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&result))
    }
}

impl Handler for LeaveGroupRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        Subject::of_group(&self.group_id)
    }

    async fn handle(self, call: &Call<'_>) -> LeaveGroupResponse {
        let response = LeaveGroupResponse::default().with_throttle_time_ms(call.throttle_ms());
        match leave(&self, call) {
            Ok(members) => response.with_members(members),
            Err(code) => response.with_error_code(code),
        }
    }
}

fn leave(request: &LeaveGroupRequest, call: &Call<'_>) -> Result<Vec<MemberResponse>, i16> {
    call.check()?;
    call.shared.change(|state| {
        let now = Instant::now();
        let mut group = state.group_at(call.broker, &request.group_id, now)?;
        let mut leave = |id: &str, instance_id| {
            group.as_mut().ok_or(codes::UNKNOWN_MEMBER_ID)?.leave(id, instance_id, now)
        };
        if call.version < BATCHED_LEAVE_SINCE {
            return leave(&request.member_id, None).map(|()| Vec::new());
        }
        let members = request.members.iter().map(|member| {
            let result = leave(&member.member_id, member.group_instance_id.as_deref());
            MemberResponse::default()
                .with_member_id(member.member_id.clone())
                .with_group_instance_id(member.group_instance_id.clone())
                .with_error_code(code_of(&result))
        });
        Ok(members.collect())
    })
}
