use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use tokio::time::Instant;

use super::{Call, Handler, text};
use crate::codes;
use crate::groups::consumer::{AWAY_EPOCH, Assignor, Heartbeat, JOIN_EPOCH, Partitions, Pattern};
use crate::groups::{Claim, millis};
use crate::request::Subject;

const OWN_MEMBER_ID_SINCE: i16 = 1;
const UNCHANGED_TIMEOUT: i32 = -1;

struct Refusal {
    code: i16,
    message: Option<String>,
}

impl Refusal {
    fn new(code: i16, message: impl Into<String>) -> Self {
        Self { code, message: Some(message.into()) }
    }
}

impl From<i16> for Refusal {
    fn from(code: i16) -> Self {
        Self { code, message: None }
    }
}

impl Handler for ConsumerGroupHeartbeatRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.subscribed_topic_names.iter().flatten().map(|name| name.to_string());
        Subject { topics: topics.collect(), ..Subject::of_group(&self.group_id) }
    }

    async fn handle(self, call: &Call<'_>) -> ConsumerGroupHeartbeatResponse {
        answer(&self, call)
            .unwrap_or_else(|refusal| {
                ConsumerGroupHeartbeatResponse::default()
                    .with_error_code(refusal.code)
                    .with_error_message(refusal.message.as_deref().map(text))
            })
            .with_throttle_time_ms(call.throttle_ms())
    }
}

fn answer(
    request: &ConsumerGroupHeartbeatRequest,
    call: &Call<'_>,
) -> Result<ConsumerGroupHeartbeatResponse, Refusal> {
    call.check()?;
    if let Some(flaw) = flaw(request, call.version) {
        return Err(Refusal::new(codes::INVALID_REQUEST, flaw));
    }
    let beat = to_heartbeat(request, call.client_id)?;
    let (mut state, now) = (call.shared.state(), Instant::now());
    let timers = state.groups.consumer_timers;
    let (group, topics) = state.open_group_at(call.broker, &request.group_id, now)?;
    if !group.classic.is_empty() {
        return Err(Refusal::new(codes::GROUP_ID_NOT_FOUND, "the group has classic members"));
    }
    let answer = group.consumer.heartbeat(&beat, topics, timers.session_timeout, now)?;
    let interval_ms = timers.heartbeat_interval.as_millis().try_into().unwrap_or(i32::MAX);
    Ok(ConsumerGroupHeartbeatResponse::default()
        .with_member_id(Some(text(&answer.member_id)))
        .with_member_epoch(answer.epoch)
        .with_heartbeat_interval_ms(if answer.epoch < JOIN_EPOCH { 0 } else { interval_ms })
        .with_assignment(answer.assignment.map(to_assignment)))
}

fn flaw(request: &ConsumerGroupHeartbeatRequest, version: i16) -> Option<&'static str> {
    let epoch = request.member_epoch;
    let joins = epoch == JOIN_EPOCH;
    let is_blank = |field: &str| field.trim().is_empty();
    let subscribes =
        request.subscribed_topic_names.is_some() || request.subscribed_topic_regex.is_some();
    Some(if is_blank(&request.member_id) && (version >= OWN_MEMBER_ID_SINCE || !joins) {
        "MemberId can't be empty."
    } else if is_blank(&request.group_id) {
        "GroupId can't be empty."
    } else if request.instance_id.as_deref().is_some_and(is_blank) {
        "InstanceId can't be empty."
    } else if request.rack_id.as_deref().is_some_and(is_blank) {
        "RackId can't be empty."
    } else if joins && request.rebalance_timeout_ms == UNCHANGED_TIMEOUT {
        "RebalanceTimeoutMs must be provided in first request."
    } else if joins && !request.topic_partitions.as_ref().is_some_and(Vec::is_empty) {
        "TopicPartitions must be empty when (re-)joining."
    } else if joins && !subscribes {
        "Either SubscribedTopicNames or SubscribedTopicRegex must be non-null when (re-)joining."
    } else if epoch == AWAY_EPOCH && request.instance_id.is_none() {
        "InstanceId can't be null."
    } else if epoch < AWAY_EPOCH {
        "MemberEpoch is invalid."
    } else {
        return None;
    })
}

fn to_heartbeat<'a>(
    request: &'a ConsumerGroupHeartbeatRequest,
    client_id: &'a str,
) -> Result<Heartbeat<'a>, Refusal> {
    let names = request.subscribed_topic_names.as_ref();
    let owned = request.topic_partitions.as_ref().map(|topics| {
        let topics = topics.iter();
        topics.flat_map(|it| it.partitions.iter().map(|&index| (it.topic_id, index))).collect()
    });
    Ok(Heartbeat {
        claim: Claim {
            member_id: &request.member_id,
            instance_id: request.instance_id.as_deref(),
            generation: request.member_epoch,
        },
        client_id,
        rebalance_timeout: (request.rebalance_timeout_ms != UNCHANGED_TIMEOUT)
            .then(|| millis(request.rebalance_timeout_ms)),
        topics: names.map(|names| names.iter().map(|name| name.to_string()).collect()),
        assignor: request.server_assignor.as_deref().map(to_assignor).transpose()?,
        pattern: request.subscribed_topic_regex.as_deref().map(to_pattern).transpose()?,
        owned,
    })
}

fn to_assignor(name: &str) -> Result<Assignor, Refusal> {
    Assignor::named(name).ok_or_else(|| {
        let message =
            format!("ServerAssignor {name} is not supported. Supported assignors: uniform, range.");
        Refusal::new(codes::UNSUPPORTED_ASSIGNOR, message)
    })
}

/// The empty pattern removes the previous one.
fn to_pattern(source: &str) -> Result<Option<Pattern>, Refusal> {
    (!source.is_empty()).then(|| Pattern::new(source)).transpose().map_err(|error| {
        let message =
            format!("SubscribedTopicRegex `{source}` is not a valid regular expression: {error}.");
        Refusal::new(codes::INVALID_REGULAR_EXPRESSION, message)
    })
}

fn to_assignment(partitions: Partitions) -> Assignment {
    let partitions = Vec::from_iter(partitions);
    let topics = partitions.chunk_by(|a, b| a.0 == b.0).map(|of_topic| {
        TopicPartitions::default()
            .with_topic_id(of_topic[0].0)
            .with_partitions(of_topic.iter().map(|&(_, index)| index).collect())
    });
    Assignment::default().with_topic_partitions(topics.collect())
}
