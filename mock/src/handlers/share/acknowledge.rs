use std::collections::BTreeMap;

use kafka_protocol::messages::share_acknowledge_response::{
    NodeEndpoint, PartitionData, ShareAcknowledgeTopicResponse,
};
use kafka_protocol::messages::{ShareAcknowledgeRequest, ShareAcknowledgeResponse};

use super::{Named, acknowledge_all, by_topic, identify, leader_hint, lock_timeout_ms, subject};
use crate::codes;
use crate::handlers::{Call, Handler, outcome, text};
use crate::request::Subject;
use crate::state::share::Acknowledgement;
use crate::state::share::sessions::{CLOSE_EPOCH, OPEN_EPOCH};
use crate::state::{Refusal, State, refuse};

impl Handler for ShareAcknowledgeRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        subject(&call.shared.state(), &self.group_id, &named(self))
    }

    async fn handle(self, call: &Call<'_>) -> ShareAcknowledgeResponse {
        let result = call.shared.change(|state| answer(state, call, &self));
        let (code, message) = outcome(&result);
        result
            .unwrap_or_default()
            .with_error_code(code)
            .with_error_message(message)
            .with_throttle_time_ms(call.throttle_ms())
    }
}

fn named(request: &ShareAcknowledgeRequest) -> Named<'_> {
    let partitions = request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| {
            let all = partition.acknowledgement_batches.iter().map(|it| Acknowledgement {
                first: it.first_offset,
                last: it.last_offset,
                types: &it.acknowledge_types,
            });
            ((topic.topic_id, partition.partition_index), all.collect())
        })
    });
    partitions.collect()
}

fn answer(
    state: &mut State,
    call: &Call<'_>,
    request: &ShareAcknowledgeRequest,
) -> Result<ShareAcknowledgeResponse, Refusal> {
    call.check_top_level()?;
    state.features.check_share_groups()?;
    let member = identify(call, &request.group_id, &request.member_id)?;
    if request.share_session_epoch == OPEN_EPOCH {
        return refuse(codes::INVALID_SHARE_SESSION_EPOCH, "only a fetch opens a session");
    }
    state.shares.sessions.advance(&member, request.share_session_epoch)?;
    let renews = matches!(call.newer_fields.asked[..], [1..=255]);
    let results = acknowledge_all(state, call, &member, &named(request), renews);
    if request.share_session_epoch == CLOSE_EPOCH {
        state.close_share_session(&member);
    }
    call.newer_fields.answer(&lock_timeout_ms(state, &member).to_be_bytes());

    let mut leaders = BTreeMap::new();
    let partitions = results.iter().map(|(&id, result)| {
        let (code, message) = outcome(result);
        let mut data = PartitionData::default().with_partition_index(id.1);
        if let Some((leader, epoch)) = leader_hint(state, id, code) {
            (data.current_leader.leader_id, data.current_leader.leader_epoch) = (leader.id, epoch);
            leaders.insert(leader.id, leader);
        }
        (id, data.with_error_code(code).with_error_message(message))
    });
    let topics = by_topic(partitions).into_iter().map(|(id, partitions)| {
        ShareAcknowledgeTopicResponse::default().with_topic_id(id).with_partitions(partitions)
    });
    let endpoints = leaders.values().map(|broker| {
        NodeEndpoint::default()
            .with_node_id(broker.id.into())
            .with_host(text(&broker.address.host))
            .with_port(broker.address.port.into())
            .with_rack(Some(text(&broker.rack)))
    });
    Ok(ShareAcknowledgeResponse::default()
        .with_responses(topics.collect())
        .with_node_endpoints(endpoints.collect()))
}
