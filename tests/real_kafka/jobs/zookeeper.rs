//! The example that starts from offsets in ZooKeeper, and goes on with commits in Kafka.

use std::process::Output;

use test_support::kafka::{RealKafka, Topic, built_example, patiently};
use test_support::programs::from_tests_run;
use tokio::process::Command;
use tokio_zookeeper::{Acl, CreateMode, ZooKeeper};

real_only!(offsets_come_from_zookeeper_until_kafka_has_them, a_doubtful_zookeeper_reads_nothing);

/// Writes a node with any parents that it lacks.
async fn write(path: &str, data: &'static str) {
    let address = from_tests_run("GRACCHUS_ZOOKEEPER").parse().unwrap();
    let (zookeeper, _watcher) = ZooKeeper::connect(&address).await.unwrap();
    for end in path.match_indices('/').skip(1).map(|(at, _)| at).chain([path.len()]) {
        let created =
            zookeeper.create(&path[..end], &b""[..], Acl::open_unsafe(), CreateMode::Persistent);
        let _exists_already = created.await.unwrap();
    }
    zookeeper.set_data(path, None, data.as_bytes()).await.unwrap().unwrap();
}

async fn run(kafka: &RealKafka, topic: &Topic, group: &str, zookeeper: &str) -> Output {
    let mut command = Command::new(built_example("zookeeper_offsets").await);
    command.args([&topic.name, "-b", kafka.bootstrap(), "--zookeeper", zookeeper]);
    command.args(["--group", group, "--until-end"]).kill_on_drop(true);
    patiently("the example", command.output()).await.unwrap()
}

/// The partition and the offset of each record, in order.
fn places(output: &Output) -> Vec<&str> {
    assert!(output.status.success(), "{output:?}");
    let mut places =
        Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines().map(|it| &it[..3]));
    places.sort();
    places
}

async fn offsets_come_from_zookeeper_until_kafka_has_them(kafka: RealKafka) {
    let (topic, group) = (kafka.empty_topic(5).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..3).await;
    for (partition, offset) in [(0, "2"), (1, "3\r\n"), (2, "0"), (3, "-1")] {
        write(&format!("/kafka/consumers/{group}/offsets/{}/{partition}", topic.name), offset)
            .await;
    }
    kafka.commit(&group, &topic.partition(2), 2).await;
    let zookeeper = format!("{}/kafka", from_tests_run("GRACCHUS_ZOOKEEPER"));
    let first = run(&kafka, &topic, &group, &zookeeper).await;
    assert_eq!(places(&first), ["0 2", "2 2", "3 0", "3 1", "3 2", "4 0", "4 1", "4 2"]);
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(3); 5]);

    kafka.produce_sequence(&topic, 3..4).await;
    let without_zookeeper = run(&kafka, &topic, &group, "").await;
    assert_eq!(places(&without_zookeeper), ["0 3", "1 3", "2 3", "3 3", "4 3"]);
}

async fn a_doubtful_zookeeper_reads_nothing(kafka: RealKafka) {
    let (topic, zookeeper) = (kafka.empty_topic(1).await, from_tests_run("GRACCHUS_ZOOKEEPER"));
    kafka.produce_sequence(&topic, 0..3).await;
    for (data, address, cause) in [
        (Some("two"), &*zookeeper, "/0 holds no offset"),
        (None, &*zookeeper, "ZooKeeper has no /consumers/"),
        (Some("2"), "no port", "no ZooKeeper answers"),
    ] {
        let group = kafka.unique_group();
        if let Some(data) = data {
            write(&format!("/consumers/{group}/offsets/{}/0", topic.name), data).await;
        }
        let output = run(&kafka, &topic, &group, address).await;
        assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
    }
}
