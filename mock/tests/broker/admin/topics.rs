use gracchus_mock::Cluster;
use gracchus_mock::codes::*;
use kafka_protocol::messages::create_partitions_request::{
    CreatePartitionsAssignment, CreatePartitionsTopic,
};
use kafka_protocol::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::*;

use super::site::{Site, ids, numbers};
use crate::support::*;

as_in_kafka!(
    topics_are_described_in_pages,
    flawed_assignments_are_refused,
    topics_are_deleted_by_id
);

fn page(names: &[&TopicName], limit: i32) -> DescribeTopicPartitionsRequest {
    let topics = names.iter().map(|&name| TopicRequest::default().with_name(name.clone()));
    let request = DescribeTopicPartitionsRequest::default().with_topics(topics.collect());
    request.with_response_partition_limit(limit)
}

async fn topics_are_described_in_pages(site: &Site) {
    let (a, c) = (&site.topic("a", 3).await, &site.topic("c", 2).await);
    let (missing, other) = (&TopicName(site.name("b")), &TopicName(site.name("x")));
    let unknown = (UNKNOWN_TOPIC_OR_PARTITION, vec![]);
    for (limit, cursor, topics, next) in [
        (9, None, vec![(NONE, vec![0, 1, 2]), unknown.clone(), (NONE, vec![0, 1])], None),
        (2, None, vec![(NONE, vec![0, 1])], Some((a, 2))),
        (0, None, vec![(NONE, vec![0])], Some((a, 1))),
        (3, None, vec![(NONE, vec![0, 1, 2])], Some((missing, 0))),
        (2, Some((a, 2)), vec![(NONE, vec![2]), unknown.clone(), (NONE, vec![0])], Some((c, 1))),
        (2, Some((c, 0)), vec![(NONE, vec![0, 1])], None),
        (2, Some((c, 7)), vec![(NONE, vec![])], None),
        (2, Some((c, -1)), vec![(INVALID_REQUEST, vec![]); 3], None),
        (2, Some((other, 0)), vec![(INVALID_REQUEST, vec![]); 3], None),
    ] {
        let from = cursor.map(|(name, index)| {
            Cursor::default().with_topic_name(name.clone()).with_partition_index(index)
        });
        let response = site.call(&page(&[c, missing, a], limit).with_cursor(from)).await;
        let found = response.topics.iter().map(|topic| {
            (topic.error_code, topic.partitions.iter().map(|it| it.partition_index).collect())
        });
        let cursor_back =
            response.next_cursor.as_ref().map(|it| (&it.topic_name, it.partition_index));
        site.check((limit, cursor), (found.collect(), cursor_back), (topics, next));
    }
    let described = site.call(&page(&[a], 1)).await.topics.remove(0);
    site.check("operations", described.topic_authorized_operations, 0b1101_1111_1000);
}

fn assigned(name: TopicName, partitions: &[(i32, &[i32])]) -> CreatableTopic {
    let assignments = partitions.iter().map(|(index, replicas)| {
        CreatableReplicaAssignment::default()
            .with_partition_index(*index)
            .with_broker_ids(ids(replicas))
    });
    let topic = CreatableTopic::default().with_name(name).with_assignments(assignments.collect());
    topic.with_num_partitions(-1).with_replication_factor(-1)
}

fn growth(name: TopicName, count: i32, replicas: &[&[i32]]) -> CreatePartitionsRequest {
    let assigned =
        replicas.iter().map(|it| CreatePartitionsAssignment::default().with_broker_ids(ids(it)));
    let topic = CreatePartitionsTopic::default().with_name(name).with_count(count);
    CreatePartitionsRequest::default()
        .with_timeout_ms(30_000)
        .with_topics(vec![topic.with_assignments(Some(assigned.collect()))])
}

async fn flawed_assignments_are_refused(site: &Site) {
    let new = |partitions| assigned(TopicName(site.name("new")), partitions);
    for (topic, expected) in [
        (new(&[(1, &[1]), (0, &[1])]), NONE),
        (new(&[(1, &[1])]), INVALID_REPLICA_ASSIGNMENT),
        (new(&[(0, &[1]), (0, &[1])]), INVALID_REPLICA_ASSIGNMENT),
        (new(&[(0, &[])]), INVALID_REPLICA_ASSIGNMENT),
        (new(&[(0, &[99])]), INVALID_REPLICA_ASSIGNMENT),
        (new(&[(0, &[1])]).with_num_partitions(1), INVALID_REQUEST),
    ] {
        let request = CreateTopicsRequest::default().with_topics(vec![topic.clone()]);
        site.check(
            topic,
            site.call(&request.with_validate_only(true)).await.topics[0].error_code,
            expected,
        );
    }
    let topic = site.topic("t", 1).await;
    for (count, replicas, expected) in [
        (2, &[&[1][..]][..], NONE),
        (3, &[&[1]], INVALID_REPLICA_ASSIGNMENT),
        (2, &[&[99]], INVALID_REPLICA_ASSIGNMENT),
        (1, &[&[1]], INVALID_PARTITIONS),
    ] {
        let request = growth(topic.clone(), count, replicas).with_validate_only(true);
        site.check((count, replicas), site.call(&request).await.results[0].error_code, expected);
    }
}

async fn topics_are_deleted_by_id(site: &Site) {
    let name = site.topic("t", 1).await;
    let describe = async || site.call(&page(&[&name], 1)).await.topics.remove(0);
    let topic =
        DeleteTopicState::default().with_name(None).with_topic_id(describe().await.topic_id);
    let request = DeleteTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(30_000);
    let deleted = site.call(&request).await.responses.remove(0);
    site.check("first", (deleted.error_code, deleted.name), (NONE, Some(name.clone())));
    site.eventually(async || describe().await.error_code, UNKNOWN_TOPIC_OR_PARTITION).await;
    site.check("again", site.call(&request).await.responses[0].error_code, UNKNOWN_TOPIC_ID);
}

#[tokio::test]
async fn new_partitions_have_the_replicas_that_were_asked_for() {
    let cluster = Cluster::in_memory(3);
    let mut peer = Peer::of(&cluster, 1).await;
    let counted = CreatableTopic::default().with_name(TopicName("u".into())).with_num_partitions(2);
    let topics = vec![assigned(topic(), &[(0, &[3, 1])]), counted.with_replication_factor(1)];
    let created = peer.call(&CreateTopicsRequest::default().with_topics(topics), 7).await.topics;
    assert_eq!([created[0].replication_factor, created[1].replication_factor], [2, 1]);
    peer.call(&growth(topic(), 2, &[&[1, 3]]), 3).await;
    let described = peer.call(&page(&[], 9), 0).await.topics;
    let partitions = described.iter().flat_map(|topic| &topic.partitions);
    let found = Vec::from_iter(partitions.map(|it| (it.leader_id.0, numbers(&it.replica_nodes))));
    assert_eq!(found, [(3, vec![3, 1]), (1, vec![1, 3]), (1, vec![1]), (2, vec![2])]);
}
