use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};

use super::admin::operations;
use super::{Call, Handler, broker_ids, text, topic_name};
use crate::codes;
use crate::request::Subject;
use crate::state::State;
use crate::state::brokers::Brokers;
use crate::state::partition::NO_EPOCH;
use crate::state::topics::{Topic, TopicKey, is_legal_name};

const TOP_LEVEL_ERROR_SINCE: i16 = 13;

impl Handler for MetadataRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let state = call.shared.state();
        let keys = named(self, call.version).unwrap_or_default();
        Subject {
            topics: keys.iter().map(|key| state.topics.label(key)).collect(),
            ..Subject::default()
        }
    }

    async fn handle(self, call: &Call<'_>) -> MetadataResponse {
        let response = MetadataResponse::default().with_throttle_time_ms(call.throttle_ms());
        if let (Err(code), TOP_LEVEL_ERROR_SINCE..) = (call.check_top_level(), call.version) {
            return response.with_error_code(code);
        }
        let state = &mut *call.shared.state();
        let keys = named(&self, call.version)
            .unwrap_or_else(|| state.topics.names().cloned().map(TopicKey::Name).collect());
        let may_create = self.allow_auto_topic_creation && state.auto_create_topics;
        let allowed =
            operations::if_asked(self.include_topic_authorized_operations, operations::TOPIC);
        let topics = keys.iter().map(|key| {
            describe_topic(state, call, key, may_create)
                .map(|it| it.with_topic_authorized_operations(allowed))
                .unwrap_or_else(|code| {
                    let topic = MetadataResponseTopic::default().with_error_code(code);
                    match key {
                        TopicKey::Name(name) => topic.with_name(Some(topic_name(name))),
                        TopicKey::Id(id) => topic.with_name(None).with_topic_id(*id),
                    }
                })
        });
        let response = response.with_topics(topics.collect());
        let brokers = state.brokers.reachable().map(|broker| {
            MetadataResponseBroker::default()
                .with_node_id(broker.id.into())
                .with_host(text(&broker.address.host))
                .with_port(broker.address.port.into())
                .with_rack(Some(text(&broker.rack)))
        });
        let asked = self.include_cluster_authorized_operations;
        response
            .with_cluster_authorized_operations(operations::if_asked(asked, operations::CLUSTER))
            .with_brokers(brokers.collect())
            .with_cluster_id(Some(text(&state.cluster_id)))
            .with_controller_id(state.brokers.reachable().next().map_or(-1, |it| it.id).into())
    }
}

/// `None` asks for all topics, which version 0 says with an empty list.
fn named(request: &MetadataRequest, version: i16) -> Option<Vec<TopicKey>> {
    let topics = request.topics.as_ref().filter(|topics| version > 0 || !topics.is_empty())?;
    let keys = topics.iter().map(|topic| {
        TopicKey::new(topic.name.as_ref().map_or("", |name| name.as_str()), topic.topic_id)
    });
    Some(keys.collect())
}

fn describe_topic(
    state: &mut State,
    call: &Call<'_>,
    key: &TopicKey,
    may_create: bool,
) -> Result<MetadataResponseTopic, i16> {
    let name = topic_name(state.topics.name(key)?);
    call.check_topic(&name)?;
    if !is_legal_name(&name) {
        return Err(codes::INVALID_TOPIC_EXCEPTION);
    }
    if may_create && state.topics.get(&name).is_err() {
        state.create_topic(&name, state.default_partitions).map_err(|refusal| refusal.code)?;
    }
    let topic = state.topics.get(&name)?;
    topic.check_visible()?;
    let partitions = (0..topic.partitions.len() as i32).map(|index| {
        let injected = call.check_partition(&name, index).err();
        describe_partition(&state.brokers, topic, index, injected)
    });
    Ok(MetadataResponseTopic::default()
        .with_error_code(topic.error.unwrap_or(codes::NONE))
        .with_topic_id(topic.id)
        .with_partitions(partitions.collect())
        .with_name(Some(name)))
}

pub(super) fn describe_partition(
    brokers: &Brokers,
    topic: &Topic,
    index: i32,
    injected: Option<i16>,
) -> MetadataResponsePartition {
    let partition = &topic.partitions[index as usize];
    let replicas = topic.replicas(index, brokers);
    let (in_sync, offline): (Vec<_>, _) = replicas.iter().partition(|&&id| brokers.get(id).running);
    let leader = partition.running_leader(brokers);
    let (code, leader, epoch) = match leader {
        Some(leader) if injected != Some(codes::LEADER_NOT_AVAILABLE) => {
            (codes::NONE, leader, partition.epoch())
        }
        _ => (codes::LEADER_NOT_AVAILABLE, -1, NO_EPOCH),
    };
    MetadataResponsePartition::default()
        .with_partition_index(index)
        .with_error_code(injected.unwrap_or(code))
        .with_leader_id(leader.into())
        .with_leader_epoch(epoch)
        .with_replica_nodes(broker_ids(replicas))
        .with_isr_nodes(broker_ids(in_sync))
        .with_offline_replicas(broker_ids(offline))
}
