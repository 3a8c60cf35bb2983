//! Replicas and leaders that move on real Kafka, where Java sees them.

use gracchus::admin::ElectionOutcome::{Elected, NotNeeded};
use gracchus::admin::ReplicationFactorChange::{Allow, Forbid};
use gracchus::admin::{ElectionType, LogDir};
use gracchus::{Client, ErrorKind};
use serde_json::{Value, json};
use test_support::kafka::*;
use test_support::programs::ask_secure_cluster;

real_only!(
    a_partition_moves_and_gets_its_preferred_leader,
    a_move_may_be_forbidden_to_change_the_replication_factor,
    a_replica_moves_between_log_directories,
);

const INVALID_REPLICATION_FACTOR: i16 = 38;
const INVALID_REPLICA_ASSIGNMENT: i16 = 39;
const LOG_DIR_NOT_FOUND: i16 = 57;
const NO_REASSIGNMENT_IN_PROGRESS: i16 = 85;

async fn topic_on(kafka: &RealKafka, replicas: Value) -> Topic {
    let topic = kafka.unique_topic(2);
    let configs = json!({"min.insync.replicas": 1});
    let fields = json!({"topic": topic.name, "replicas": replicas, "configs": configs});
    kafka.ask_java("create_topic", fields).await;
    topic
}

async fn java_sees(kafka: &RealKafka, topic: &Topic, field: &str, value: Value) {
    eventually(field, async || {
        kafka.ask_java("describe_topic", json!({"topic": topic.name})).await[0][field] == value
    })
    .await;
}

async fn a_partition_moves_and_gets_its_preferred_leader(kafka: RealKafka) {
    let topic = topic_on(&kafka, json!([[1, 2], [1, 2]])).await;
    kafka.produce_sequence(&topic, 0..100).await;
    let (admin, [first, second]) =
        (kafka.client().await.admin(), [0, 1].map(|index| topic.partition(index)));

    let started = admin.reassign_partitions([(&first, [3, 1]), (&second, [9, 1])], Allow).await;
    assert!(started[&first].is_ok());
    assert_eq!(started[&second].as_ref().unwrap_err().code(), Some(INVALID_REPLICA_ASSIGNMENT));
    java_sees(&kafka, &topic, "replicas", json!([3, 1])).await;
    let cancelled = admin.cancel_reassignments([&second]).await.all();
    assert_eq!(cancelled.unwrap_err().code(), Some(NO_REASSIGNMENT_IN_PROGRESS));

    let dirs = admin.describe_log_dirs([3]).await.all().unwrap();
    let elsewhere = [((&topic.name, 1, 3), dirs[&3][0].path())];
    let error = admin.alter_replica_log_dirs(elsewhere).await.all().unwrap_err();
    assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::UnknownPartition, false));

    let missing = topic.partition(2);
    let elected = admin.elect_leaders(ElectionType::Preferred, [&first, &second, &missing]).await;
    assert!(matches!((&elected[&first], &elected[&second]), (Ok(Elected), Ok(NotNeeded))));
    assert_eq!(elected[&missing].as_ref().unwrap_err().kind(), ErrorKind::UnknownTopic);
    java_sees(&kafka, &topic, "leader", json!(3)).await;
    admin.delete_topics([&topic.name]).await.all().unwrap();
}

async fn a_move_may_be_forbidden_to_change_the_replication_factor(kafka: RealKafka) {
    let topic = topic_on(&kafka, json!([[1], [1]])).await;
    let (admin, [first, second]) =
        (kafka.client().await.admin(), [0, 1].map(|index| topic.partition(index)));
    let moves = [(&first, vec![2]), (&second, vec![1, 2])];
    let started = admin.reassign_partitions(moves, Forbid).await;
    assert_eq!(started[&second].as_ref().unwrap_err().code(), Some(INVALID_REPLICATION_FACTOR));
    java_sees(&kafka, &topic, "replicas", json!([2])).await;
    admin.delete_topics([&topic.name]).await.all().unwrap();
}

/// The secure node has two directories.
async fn a_replica_moves_between_log_directories(_: RealKafka) {
    let (bootstrap, topic) = (ask_secure_cluster("bootstrap"), oracle::unique_name("topic"));
    let java = async |operation, dir: &str| {
        let fields = json!({"topic": topic, "partition": 0, "broker": 1, "count": 100, "dir": dir});
        oracle::ask(&bootstrap, operation, fields).await
    };
    java("create_topic", "").await;
    java("produce_sequence", "").await;
    let admin = Client::connect(&bootstrap).await.unwrap().admin();
    let replica = (topic.as_str(), 0, 1);
    let logs = async || {
        admin.describe_replica_log_dirs([replica]).await.all().unwrap().pop_first().unwrap().1
    };
    let arrives_in = async |dir: &str| {
        eventually("the move", async || {
            let logs = logs().await;
            logs.future().is_none() && logs.current().is_some_and(|log| log.dir() == dir)
        })
        .await;
    };
    let home = logs().await.current().unwrap().clone();
    let dirs = admin.describe_log_dirs([1]).await.all().unwrap().remove(&1).unwrap();
    let other = dirs.iter().map(LogDir::path).find(|path| *path != home.dir()).unwrap();
    let row = json!([{"topic": topic, "partition": 0, "size": home.bytes(), "future": false}]);
    let theirs = java("describe_log_dirs", "").await;
    assert_eq!(theirs[home.dir()]["replicas"], row);
    assert_eq!(theirs[dirs[0].path()]["total"], json!(dirs[0].total_bytes()));

    admin.alter_replica_log_dirs([(replica, other)]).await.all().unwrap();
    arrives_in(other).await;
    assert_eq!(java("describe_log_dirs", "").await[other]["replicas"], row);
    java("move_to_log_dir", home.dir()).await;
    arrives_in(home.dir()).await;

    let refused = admin.alter_replica_log_dirs([(replica, "/none")]).await.all();
    assert_eq!(refused.unwrap_err().code(), Some(LOG_DIR_NOT_FOUND));
    admin.delete_topics([&topic]).await.all().unwrap();
}
