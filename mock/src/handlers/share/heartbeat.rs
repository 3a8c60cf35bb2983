use kafka_protocol::messages::share_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};
use tokio::time::Instant;

use super::{MAX_MEMBER_ID_LEN, by_topic};
use crate::codes;
use crate::groups::consumer::{JOIN_EPOCH, LEAVE_EPOCH, Partitions};
use crate::groups::share::Heartbeat;
use crate::handlers::{Call, Handler, outcome, text};
use crate::request::Subject;
use crate::state::{Refusal, refuse};

impl Handler for ShareGroupHeartbeatRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let topics = self.subscribed_topic_names.iter().flatten().map(|name| name.to_string());
        Subject { topics: topics.collect(), ..Subject::of_group(&self.group_id) }
    }

    async fn handle(self, call: &Call<'_>) -> ShareGroupHeartbeatResponse {
        let result = answer(&self, call);
        let (code, message) = outcome(&result);
        result
            .unwrap_or_default()
            .with_error_code(code)
            .with_error_message(message)
            .with_throttle_time_ms(call.throttle_ms())
    }
}

fn answer(
    request: &ShareGroupHeartbeatRequest,
    call: &Call<'_>,
) -> Result<ShareGroupHeartbeatResponse, Refusal> {
    call.check()?;
    let (mut state, now) = (call.shared.state(), Instant::now());
    state.features.check_share_groups()?;
    if let Some(flaw) = flaw(request) {
        return refuse(codes::INVALID_REQUEST, flaw);
    }
    let names = request.subscribed_topic_names.as_ref();
    let beat = Heartbeat {
        member_id: &request.member_id,
        epoch: request.member_epoch,
        client_id: call.client_id,
        rack: request.rack_id.as_deref(),
        topics: names.map(|names| names.iter().map(|name| name.to_string()).collect()),
    };
    let timers = state.share_configs(&request.group_id).timers;
    let creates = beat.epoch == JOIN_EPOCH;
    let (group, topics) = state.share_group_at(call.broker, &request.group_id, creates, now)?;
    let answer = group.heartbeat(beat, topics, timers.session_timeout, now)?;
    let interval_ms = timers.heartbeat_interval.as_millis().try_into().unwrap_or(i32::MAX);
    Ok(ShareGroupHeartbeatResponse::default()
        .with_member_id(Some(text(&answer.member_id)))
        .with_member_epoch(answer.epoch)
        .with_heartbeat_interval_ms(if answer.epoch == LEAVE_EPOCH { 0 } else { interval_ms })
        .with_assignment(answer.assignment.map(to_assignment)))
}

fn flaw(request: &ShareGroupHeartbeatRequest) -> Option<&'static str> {
    let is_blank = |field: &str| field.trim().is_empty();
    let subscribes = request.subscribed_topic_names.as_ref().is_some_and(|it| !it.is_empty());
    Some(if is_blank(&request.member_id) || request.member_id.len() > MAX_MEMBER_ID_LEN {
        "a member id has 1 to 36 bytes"
    } else if is_blank(&request.group_id) {
        "the group id is empty"
    } else if request.rack_id.as_deref().is_some_and(is_blank) {
        "the rack is empty"
    } else if request.member_epoch == JOIN_EPOCH && !subscribes {
        "a member that joins must name its topics"
    } else if request.member_epoch < LEAVE_EPOCH {
        "the member epoch is below -1"
    } else {
        return None;
    })
}

fn to_assignment(partitions: Partitions) -> Assignment {
    let topics = by_topic(partitions.into_iter().map(|id| (id, id.1))).into_iter();
    let topics = topics
        .map(|(id, indexes)| TopicPartitions::default().with_topic_id(id).with_partitions(indexes));
    Assignment::default().with_topic_partitions(topics.collect())
}
