//! The options of Flink's Kafka connector.

use std::collections::BTreeSet;
use std::time::Duration;

use gracchus::{ProducerRecord, Settings, Start, Stop};
use gracchus_mock::Record;
use tokio::time::timeout;

use super::{assert_mentions, connect, refusal};

#[tokio::test(start_paused = true)]
async fn each_mode_starts_and_stops_where_flink_does() {
    let (from, until) = ("scan.startup.mode=", "scan.bounded.mode=");
    let (earliest, end) = ("earliest-offset", "latest-offset");
    for (start, stop, expected) in [
        (earliest, end, 0..6),
        ("latest-offset", end, 6..6),
        ("group-offsets", end, 4..6),
        ("timestamp\nscan.startup.timestamp-millis=1001", end, 1..6),
        ("specific-offsets\nscan.startup.specific-offsets=partition:0,offset:2", end, 2..6),
        (earliest, "group-offsets", 0..4),
        (earliest, "timestamp\nscan.bounded.timestamp-millis=1003", 0..3),
        (earliest, "specific-offsets\nscan.bounded.specific-offsets=Partition:0, offset: 5;", 0..5),
    ] {
        let (cluster, client) =
            connect(&format!("group.id=job\n{from}{start}\n{until}{stop}")).await;
        cluster.create_topic("clicks", 1);
        cluster.append("clicks", 0, (1000..1006).map(|time| Record::new("x").timestamp(time)));
        cluster.set_committed("job", "clicks", 0, 4);
        let mut consumer = client.consumer().assign_topics(["clicks"]).unwrap();
        let mut offsets = Vec::new();
        while let Some(record) = consumer.recv().await.unwrap() {
            offsets.push(record.offset());
        }
        assert_eq!(offsets, Vec::from_iter(expected), "{start} to {stop}");
    }
}

#[tokio::test(start_paused = true)]
async fn specific_offsets_need_one_topic_unless_the_code_replaces_them() {
    let (_cluster, client) = connect(
        "scan.startup.mode=specific-offsets\nscan.startup.specific-offsets=partition:0,offset:2
         scan.bounded.mode=specific-offsets\nscan.bounded.specific-offsets=partition:0,offset:2",
    )
    .await;
    let error = client.consumer().assign_topics(["orders", "clicks"]).unwrap_err();
    assert_mentions(error, &["scan.startup.specific-offsets (line 2)", "one"]);
    let error = client.consumer().start(Start::Earliest).assign_pattern("o.*").unwrap_err();
    assert_mentions(error, &["scan.bounded.specific-offsets"]);

    let builder = client.consumer().start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = builder.assign_pattern("o.*").unwrap();
    assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 3);
}

#[tokio::test]
async fn a_mode_and_its_detail_need_each_other() {
    let error = refusal("scan.startup.mode=timestamp").await;
    assert_mentions(error, &["scan.startup.mode", "scan.startup.timestamp-millis"]);
    let alone = Settings::new().set("scan.bounded.timestamp-millis", "5").unwrap();
    assert_mentions(alone.warnings().concat(), &["no effect", "scan.bounded.mode"]);
    assert!(alone.set("scan.bounded.mode", "timestamp").unwrap().warnings().is_empty());
    let class = Settings::new().set("sink.partitioner", "com.example.ByTenant").unwrap();
    assert_mentions(class.warnings().concat(), &["sink.partitioner", "cannot run"]);
}

#[tokio::test(start_paused = true)]
async fn new_partitions_are_found_in_time_or_never() {
    for (line, patience, is_found) in [
        ("scan.topic-partition-discovery.interval=10 s", 15, true),
        ("flink.partition-discovery.interval-millis=10000", 15, true),
        (
            "scan.topic-partition-discovery.interval=10 s\npartition.discovery.interval.ms=-1",
            15,
            true,
        ),
        ("", 15, false),
        ("", 900, true),
        ("scan.topic-partition-discovery.interval=0", 900, false),
        ("flink.partition-discovery.interval-millis=-9223372036854775808", 900, false),
    ] {
        let (cluster, client) = connect(&format!("auto.offset.reset=earliest\n{line}")).await;
        let mut consumer = client.consumer().assign_topics(["orders"]).unwrap();
        consumer.next_batch().await.unwrap();
        tokio::time::sleep(Duration::from_secs(2)).await;
        cluster.grow_topic_to("orders", 2);
        cluster.append("orders", 1, ["new"]);
        let found = timeout(Duration::from_secs(patience), consumer.recv()).await;
        assert_eq!(found.is_ok_and(|record| record.is_ok()), is_found, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_partitioner_may_ignore_the_keys() {
    for (line, count) in [
        ("sink.partitioner=fixed", 1..=1),
        ("sink.partitioner=round-robin", 2..=7),
        ("sink.partitioner=default", 2..=7),
        ("partitioner.ignore.keys=true", 1..=1),
    ] {
        let (cluster, client) = connect(line).await;
        cluster.create_topic("clicks", 8);
        let (producer, mut used) = (client.producer().build().unwrap(), BTreeSet::new());
        for key in ["a", "b", "c", "d", "a", "b", "c", "d"] {
            let delivery = producer.send(ProducerRecord::to("clicks").key(key)).await.unwrap();
            used.insert(delivery.await.unwrap().topic_partition().partition());
        }
        assert!(count.contains(&used.len()), "{line}: {used:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_at_the_groups_offsets_skips_no_backlog_where_the_group_has_none() {
    let (_cluster, client) = connect("group.id=new\nscan.startup.mode=group-offsets").await;
    let mut consumer = client.consumer().assign_topics(["orders"]).unwrap();
    assert_eq!(consumer.recv().await.unwrap_err().kind(), gracchus::ErrorKind::NoOffset);
}
