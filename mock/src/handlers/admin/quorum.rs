//! The controllers' quorum. Every broker is a voter, and is caught up while it runs.

use kafka_protocol::messages::describe_quorum_response::{
    Listener, Node, PartitionData, ReplicaState, TopicData,
};
use kafka_protocol::messages::{DescribeQuorumRequest, DescribeQuorumResponse};
use tokio::time::Instant;

use crate::codes;
use crate::handlers::{Call, Handler, text};
use crate::state::brokers::Broker;

const TOPIC: &str = "__cluster_metadata";
const NODES_SINCE: i16 = 2;
/// There is no log of metadata, so this is where it always ends.
const END_OFFSET: i64 = 1;

impl Handler for DescribeQuorumRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeQuorumResponse {
        let response = DescribeQuorumResponse::default().with_error_message(None);
        if let Err(code) = call.check_top_level() {
            return response.with_error_code(code);
        }
        let Some(asked) = self.topics.first() else {
            return response.with_error_code(codes::INVALID_REQUEST);
        };
        let index = asked.partitions.first().map_or(-1, |it| it.partition_index);
        let brokers = &call.shared.state().brokers;
        let now = call.shared.timestamp(Instant::now());
        let partition =
            PartitionData::default().with_partition_index(index).with_error_message(None);
        let partition = match call.check() {
            Err(code) => partition.with_error_code(code),
            Ok(()) if (asked.topic_name.as_str(), index) != (TOPIC, 0) => {
                partition.with_error_code(codes::UNKNOWN_TOPIC_OR_PARTITION)
            }
            Ok(()) => partition
                .with_leader_id(brokers.reachable().next().map_or(-1, |it| it.id).into())
                .with_leader_epoch(1)
                .with_high_watermark(END_OFFSET)
                .with_current_voters(brokers.iter().map(|broker| voter(broker, now)).collect()),
        };
        let topic = TopicData::default().with_topic_name(asked.topic_name.clone());
        let nodes = brokers.iter().filter(|_| call.version >= NODES_SINCE).map(node);
        response
            .with_topics(vec![topic.with_partitions(vec![partition])])
            .with_nodes(nodes.collect())
    }
}

fn voter(broker: &Broker, now: i64) -> ReplicaState {
    let (end_offset, last_heard) = if broker.running { (END_OFFSET, now) } else { (-1, -1) };
    ReplicaState::default()
        .with_replica_id(broker.id.into())
        .with_log_end_offset(end_offset)
        .with_last_fetch_timestamp(last_heard)
        .with_last_caught_up_timestamp(last_heard)
}

fn node(broker: &Broker) -> Node {
    let listener = Listener::default()
        .with_name(text("PLAINTEXT"))
        .with_host(text(&broker.address.host))
        .with_port(broker.address.port);
    Node::default().with_node_id(broker.id.into()).with_listeners(vec![listener])
}
