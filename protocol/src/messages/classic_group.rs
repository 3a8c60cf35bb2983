//! The classic group protocol: JoinGroup, SyncGroup, Heartbeat and LeaveGroup.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages as theirs;

use super::{Member, text};
use crate::writer::saturating_millis;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Writer};

const PROTOCOL_TYPE: &str = "consumer";

#[derive(Debug, Clone)]
pub struct JoinGroupRequest<'a> {
    pub group: &'a str,
    /// Empty until the coordinator has given one.
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    /// Each assignor's name and subscription, the most wanted first.
    pub assignors: Vec<(&'a str, Bytes)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinGroupResponse {
    pub error: Option<ErrorCode>,
    pub generation: i32,
    pub assignor: String,
    pub leader: String,
    /// A static leader that has come back keeps the group's assignment as it is (KIP-814).
    pub skip_assignment: bool,
    pub member_id: String,
    /// Empty for all but the leader.
    pub members: Vec<JoinedMember>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinedMember {
    pub member_id: String,
    pub instance_id: Option<String>,
    pub subscription: Bytes,
}

impl JoinGroupRequest<'_> {
    /// Before KIP-394, each join without an id adds a member to the group.
    pub fn is_repeatable_in(&self, version: i16) -> bool {
        version >= 4 || !self.member_id.is_empty()
    }
}

impl Request for JoinGroupRequest<'_> {
    const KEY: ApiKey = ApiKey::JoinGroup;
    type Response = JoinGroupResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        if self.instance_id.is_some() { 5..=9 } else { 1..=9 }
    }

    fn hold_time(&self) -> Duration {
        self.rebalance_timeout
    }

    fn encode(&self, w: &mut Writer) {
        let protocol = |(name, subscription): &(&str, Bytes)| {
            theirs::join_group_request::JoinGroupRequestProtocol::default()
                .with_name(text(name))
                .with_metadata(subscription.clone())
        };
        let request = theirs::JoinGroupRequest::default()
            .with_group_id(text(self.group).into())
            .with_session_timeout_ms(saturating_millis(self.session_timeout))
            .with_rebalance_timeout_ms(saturating_millis(self.rebalance_timeout))
            .with_member_id(text(self.member_id))
            .with_group_instance_id(self.instance_id.map(text))
            .with_protocol_type(text(PROTOCOL_TYPE))
            .with_protocols(self.assignors.iter().map(protocol).collect());
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<JoinGroupResponse, DecodeError> {
        r.throttle(2, 3)?;
        let (error, generation) = (r.error()?, r.i32()?);
        let _protocol_type = r.since(7, Reader::nullable_str)?;
        Ok(JoinGroupResponse {
            error,
            generation,
            assignor: r.str()?.to_owned(),
            leader: r.str()?.to_owned(),
            skip_assignment: r.since(9, Reader::bool)?,
            member_id: r.str()?.to_owned(),
            members: r.structs(|r| {
                Ok(JoinedMember {
                    member_id: r.str()?.to_owned(),
                    instance_id: r.since(5, Reader::nullable_string)?,
                    subscription: r.bytes()?,
                })
            })?,
        })
    }
}

#[derive(Debug, Clone)]
pub struct SyncGroupRequest<'a> {
    pub group: &'a str,
    pub member: Member<'a>,
    pub assignor: &'a str,
    /// Each member's id and assignment. Empty from all but the leader.
    pub assignments: Vec<(String, Bytes)>,
    /// How long a follower may have to wait for the leader.
    pub rebalance_timeout: Duration,
}

impl Request for SyncGroupRequest<'_> {
    const KEY: ApiKey = ApiKey::SyncGroup;
    type Response = Result<Bytes, ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        if self.member.instance_id.is_some() { 3..=5 } else { 0..=5 }
    }

    fn hold_time(&self) -> Duration {
        self.rebalance_timeout
    }

    fn encode(&self, w: &mut Writer) {
        let assignment = |(member_id, assignment): &(String, Bytes)| {
            theirs::sync_group_request::SyncGroupRequestAssignment::default()
                .with_member_id(text(member_id))
                .with_assignment(assignment.clone())
        };
        let mut request = theirs::SyncGroupRequest::default()
            .with_group_id(text(self.group).into())
            .with_generation_id(self.member.generation)
            .with_member_id(text(self.member.id))
            .with_group_instance_id(self.member.instance_id.map(text))
            .with_assignments(self.assignments.iter().map(assignment).collect());
        if w.version() >= 5 {
            request.protocol_type = Some(text(PROTOCOL_TYPE));
            request.protocol_name = Some(text(self.assignor));
        }
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        let error = r.error()?;
        let _protocol_type_and_name = r.since(5, |r| Ok((r.nullable_str()?, r.nullable_str()?)))?;
        let assignment = r.bytes()?;
        Ok(error.map_or(Ok(assignment), Err))
    }
}

#[derive(Debug, Clone)]
pub struct HeartbeatRequest<'a> {
    pub group: &'a str,
    pub member: Member<'a>,
}

impl Request for HeartbeatRequest<'_> {
    const KEY: ApiKey = ApiKey::Heartbeat;
    type Response = Option<ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        if self.member.instance_id.is_some() { 3..=4 } else { 0..=4 }
    }

    fn encode(&self, w: &mut Writer) {
        let request = theirs::HeartbeatRequest::default()
            .with_group_id(text(self.group).into())
            .with_generation_id(self.member.generation)
            .with_member_id(text(self.member.id))
            .with_group_instance_id(self.member.instance_id.map(text));
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        r.error()
    }
}

#[derive(Debug, Clone)]
pub struct LeaveGroupRequest<'a> {
    pub group: &'a str,
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
}

impl Request for LeaveGroupRequest<'_> {
    const KEY: ApiKey = ApiKey::LeaveGroup;
    type Response = Option<ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=5
    }

    fn encode(&self, w: &mut Writer) {
        let mut request =
            theirs::LeaveGroupRequest::default().with_group_id(text(self.group).into());
        if w.version() >= 3 {
            let member = theirs::leave_group_request::MemberIdentity::default()
                .with_member_id(text(self.member_id))
                .with_group_instance_id(self.instance_id.map(text));
            request.members = vec![member];
        } else {
            request.member_id = text(self.member_id);
        }
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        let error = r.error()?;
        let member_errors = r.since(3, |r| {
            r.structs(|r| {
                let _ids = (r.str()?, r.nullable_str()?);
                r.error()
            })
        })?;
        Ok(error.or(member_errors.into_iter().flatten().next()))
    }
}
