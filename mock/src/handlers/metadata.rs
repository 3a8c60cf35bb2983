use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse};

use super::{Call, Handler, text, topic_name};
use crate::codes;
use crate::request::Subject;
use crate::state::State;
use crate::state::brokers::Brokers;
use crate::state::partition::{NO_EPOCH, Partition};
use crate::state::topics::{TopicKey, is_legal_name, preferred_leader};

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
        let topics = keys.iter().map(|key| {
            describe_topic(state, call, key, may_create).unwrap_or_else(|code| {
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
        response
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
    if let Some(code @ (codes::UNKNOWN_TOPIC_OR_PARTITION | codes::UNKNOWN_TOPIC_ID)) = topic.error
    {
        return Err(code);
    }
    let partitions = (0..).zip(&topic.partitions).map(|(index, partition)| {
        let injected = call.check_partition(&name, index).err();
        describe_partition(&state.brokers, index, partition, topic.replication, injected)
    });
    Ok(MetadataResponseTopic::default()
        .with_error_code(topic.error.unwrap_or(codes::NONE))
        .with_topic_id(topic.id)
        .with_partitions(partitions.collect())
        .with_name(Some(name)))
}

fn describe_partition(
    brokers: &Brokers,
    index: i32,
    partition: &Partition,
    replication: Option<usize>,
    injected: Option<i16>,
) -> MetadataResponsePartition {
    // A broker that serves the partition is always listed.
    let is_listed = |&(rank, id): &(usize, i32)| {
        replication.is_none_or(|factor| rank < factor)
            || [partition.leader(), partition.follower].contains(&Some(id))
    };
    let ranked = brokers.ids_from(preferred_leader(index, brokers)).enumerate();
    let replicas: Vec<_> = ranked.filter(is_listed).map(|(_, id)| BrokerId(id)).collect();
    let (in_sync, offline) = replicas.iter().partition(|id| brokers.get(id.0).running);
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
        .with_replica_nodes(replicas)
        .with_isr_nodes(in_sync)
        .with_offline_replicas(offline)
}
