//! Reassignments, elections and log directories.

use gracchus_mock::codes::*;
use gracchus_mock::{Api, Cluster, Fault};
use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::*;

use super::site::{Site, ids, numbers};
use crate::support::*;

as_in_kafka!(flawed_moves_and_elections_are_refused, log_directories_list_what_was_asked_for);

pub fn moving(
    topic: TopicName,
    index: i32,
    to: Option<&[i32]>,
) -> AlterPartitionReassignmentsRequest {
    let partition = ReassignablePartition::default().with_partition_index(index);
    let partitions = vec![partition.with_replicas(to.map(ids))];
    let topic = ReassignableTopic::default().with_name(topic).with_partitions(partitions);
    AlterPartitionReassignmentsRequest::default().with_topics(vec![topic])
}

pub fn election(topic: TopicName, index: i32, kind: i8) -> ElectLeadersRequest {
    let topic = TopicPartitions::default().with_topic(topic).with_partitions(vec![index]);
    ElectLeadersRequest::default().with_election_type(kind).with_topic_partitions(Some(vec![topic]))
}

async fn flawed_moves_and_elections_are_refused(site: &Site) {
    let (topic, missing) = (&site.topic("t", 1).await, &TopicName(site.name("missing")));
    for (topic, index, to, expected) in [
        (topic, 0, Some(&[1][..]), NONE),
        (topic, 0, Some(&[]), INVALID_REPLICA_ASSIGNMENT),
        (topic, 0, Some(&[1, 1]), INVALID_REPLICA_ASSIGNMENT),
        (topic, 0, Some(&[99]), INVALID_REPLICA_ASSIGNMENT),
        (topic, 0, Some(&[-1]), INVALID_REPLICA_ASSIGNMENT),
        (topic, 0, None, NO_REASSIGNMENT_IN_PROGRESS),
        (topic, 1, Some(&[1]), UNKNOWN_TOPIC_OR_PARTITION),
        (topic, -1, None, UNKNOWN_TOPIC_OR_PARTITION),
        (missing, 0, Some(&[1]), UNKNOWN_TOPIC_OR_PARTITION),
    ] {
        let response = site.call(&moving(topic.clone(), index, to)).await;
        site.check((topic, index, to), response.responses[0].partitions[0].error_code, expected);
    }
    for (topic, index, kind, expected) in [
        (topic, 0, 0, ELECTION_NOT_NEEDED),
        (topic, 0, 1, ELECTION_NOT_NEEDED),
        (topic, 1, 0, UNKNOWN_TOPIC_OR_PARTITION),
        (missing, 0, 1, UNKNOWN_TOPIC_OR_PARTITION),
    ] {
        let results =
            site.call(&election(topic.clone(), index, kind)).await.replica_election_results;
        site.check((topic, index, kind), results[0].partition_result[0].error_code, expected);
    }
    site.check(
        "no such kind",
        site.call(&election(topic.clone(), 0, 2)).await.error_code,
        INVALID_REQUEST,
    );
}

async fn log_directories_list_what_was_asked_for(site: &Site) {
    let asked = [site.topic("t", 2).await, TopicName(site.name("missing"))].map(|topic| {
        DescribableLogDirTopic::default().with_topic(topic).with_partitions(vec![1, 1, 2])
    });
    for (asked, expected) in [(asked.to_vec(), vec![(1, 0)]), (vec![], vec![])] {
        let directories =
            site.call(&DescribeLogDirsRequest::default().with_topics(Some(asked))).await.results;
        let replicas = directories.iter().flat_map(|it| &it.topics).flat_map(|it| &it.partitions);
        let sizes = Vec::from_iter(replicas.map(|it| (it.partition_index, it.partition_size)));
        // Every directory is listed, even if it has none of them.
        site.check("replicas", (directories.is_empty(), sizes), (false, expected));
    }
}

async fn reassign(cluster: &Cluster, to: Option<&[i32]>) -> i16 {
    let response = Peer::of(cluster, 1).await.call(&moving(topic(), 0, to), 1).await;
    response.responses[0].partitions[0].error_code
}

async fn elect(cluster: &Cluster, kind: i8) -> i16 {
    let response = Peer::of(cluster, 1).await.call(&election(topic(), 0, kind), 2).await;
    response.replica_election_results[0].partition_result[0].error_code
}

/// The leader, the replicas and those in sync.
async fn placement(cluster: &Cluster) -> (i32, Vec<i32>, Vec<i32>) {
    let request = MetadataRequest::default().with_topics(None);
    let response = Peer::of(cluster, 1).await.call(&request, 12).await;
    let partition = &response.topics[0].partitions[0];
    (partition.leader_id.0, numbers(&partition.replica_nodes), numbers(&partition.isr_nodes))
}

/// The replicas, those being added and those being removed.
async fn in_progress(cluster: &Cluster) -> Option<[Vec<i32>; 3]> {
    let request = ListPartitionReassignmentsRequest::default().with_topics(None);
    let response = Peer::of(cluster, 1).await.call(&request, 0).await;
    let it = &response.topics.first()?.partitions[0];
    Some([&it.replicas, &it.adding_replicas, &it.removing_replicas].map(|ids| numbers(ids)))
}

#[tokio::test]
async fn a_reassignment_moves_the_leader_only_if_it_must() {
    let cluster = &cluster(4, 1);
    assert_eq!(reassign(cluster, Some(&[2, 1])).await, NONE);
    assert_eq!(placement(cluster).await, (1, vec![2, 1], vec![2, 1]));
    assert_eq!([elect(cluster, 0).await, elect(cluster, 0).await], [NONE, ELECTION_NOT_NEEDED]);
    assert_eq!(cluster.leader(TOPIC, 0), Some(2));
    assert_eq!(reassign(cluster, Some(&[4, 3])).await, NONE);
    assert_eq!(
        (placement(cluster).await, in_progress(cluster).await),
        ((4, vec![4, 3], vec![4, 3]), None)
    );

    let same_factor = moving(topic(), 0, Some(&[1])).with_allow_replication_factor_change(false);
    let response = Peer::of(cluster, 1).await.call(&same_factor, 1).await;
    assert_eq!(response.responses[0].partitions[0].error_code, INVALID_REPLICATION_FACTOR);
    cluster.stop_broker(4);
    assert_eq!(placement(cluster).await, (3, vec![4, 3], vec![3]));
    assert_eq!(elect(cluster, 0).await, PREFERRED_LEADER_NOT_AVAILABLE);
}

#[tokio::test]
async fn a_stopped_target_holds_a_reassignment_until_it_starts_or_that_is_cancelled() {
    let cluster = &cluster(3, 1);
    cluster.set_replication(TOPIC, 2);
    cluster.stop_broker(3);
    assert_eq!(reassign(cluster, Some(&[3, 2])).await, NONE);
    assert_eq!(in_progress(cluster).await, Some([vec![3, 2, 1], vec![3], vec![1]]));
    assert_eq!(placement(cluster).await, (1, vec![3, 2, 1], vec![2, 1]));
    assert_eq!(reassign(cluster, None).await, NONE);
    assert_eq!((placement(cluster).await.1, in_progress(cluster).await), (vec![2, 1], None));

    assert_eq!(reassign(cluster, Some(&[3])).await, NONE);
    cluster.start_broker(3);
    assert_eq!(
        (placement(cluster).await, in_progress(cluster).await),
        ((3, vec![3], vec![3]), None)
    );
}

#[tokio::test]
async fn an_election_for_all_reports_only_what_it_tried() {
    let cluster = &cluster(2, 3);
    cluster.remove_leader(TOPIC, 0);
    assert_eq!((elect(cluster, 1).await, cluster.leader(TOPIC, 0)), (NONE, Some(1)));
    cluster.move_leader(TOPIC, 0, 2);
    cluster.move_leader(TOPIC, 1, 1);
    let all = ElectLeadersRequest::default().with_topic_partitions(None);
    let response = Peer::of(cluster, 1).await.call(&all, 2).await;
    let results = response.replica_election_results[0].partition_result.iter();
    assert_eq!(
        Vec::from_iter(results.map(|it| (it.partition_id, it.error_code))),
        [(0, NONE), (1, NONE)]
    );
    assert_eq!([0, 1].map(|index| cluster.leader(TOPIC, index)), [Some(1), Some(2)]);
}

#[tokio::test]
async fn a_rule_for_a_partition_keeps_it_from_moving() {
    let cluster = &cluster(2, 1);
    let rule = Fault::on(Api::AlterPartitionReassignments).partition(TOPIC, 0);
    cluster.inject(rule.error(KAFKA_STORAGE_ERROR));
    assert_eq!(reassign(cluster, Some(&[2])).await, KAFKA_STORAGE_ERROR);
    assert_eq!(cluster.requests()[0].partitions(), [(TOPIC.to_owned(), 0)]);
    assert_eq!(cluster.leader(TOPIC, 0), Some(1));
}

#[tokio::test]
async fn a_replica_is_as_large_as_its_batches_and_only_on_its_brokers() {
    let cluster = &cluster(2, 1);
    cluster.set_replication(TOPIC, 1);
    cluster.append(TOPIC, 0, ["a", "b"]);
    let request = DescribeLogDirsRequest::default().with_topics(None);
    let mut leader = Peer::of(cluster, 1).await;
    let size = leader.fetch(&fetch_of(&[(0, 0)])).await[0].records.as_ref().unwrap().len() as i64;
    let directory = leader.call(&request, 4).await.results.remove(0);
    assert_eq!(directory.topics[0].partitions[0].partition_size, size);
    assert_eq!(directory.total_bytes - directory.usable_bytes, size);
    assert_eq!(Peer::of(cluster, 2).await.call(&request, 4).await.results[0].topics, []);
}

#[tokio::test(start_paused = true)]
async fn a_reader_is_sent_to_its_rack_only_while_a_replica_is_there() {
    let cluster = &cluster(3, 1);
    let fetch = fetch_of(&[(0, 0)]).with_rack_id("rack-3".into());
    let mut leader = Peer::of(cluster, 1).await;
    assert_eq!(leader.fetch(&fetch).await[0].preferred_read_replica.0, 3);
    reassign(cluster, Some(&[1, 2])).await;
    assert_eq!(leader.fetch(&fetch).await[0].preferred_read_replica.0, -1);
}

#[tokio::test]
async fn the_log_keeps_only_the_start_of_a_name_that_is_far_too_long() {
    let cluster = cluster(1, 1);
    let request = election(TopicName("é".repeat(30_000).into()), 0, 0);
    Peer::of(&cluster, 1).await.call(&request, 2).await;
    assert_eq!(cluster.requests()[0].partitions(), [("é".repeat(255), 0)]);
}
