//! `group_offsets` against the records that Kafka writes.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use gracchus::group_offsets::{self, Entry, TOPIC};
use gracchus::{CommittedOffset, Consumer, Start};
use test_support::kafka::*;

real_only!(commits_and_their_tombstones_are_where_they_are_expected);

/// Every record must decode, whichever test wrote it.
async fn next_entry(tail: &mut Consumer) -> (i32, Entry) {
    let record = patiently("a record of the offsets topic", tail.recv()).await.unwrap().unwrap();
    (record.partition(), group_offsets::decode(record.key(), record.value()).unwrap())
}

async fn commits_and_their_tombstones_are_where_they_are_expected(kafka: RealKafka) {
    let (topic, client) = (kafka.empty_topic(2).await, kafka.client().await);
    let partition = topic.partition(1);
    let committed = CommittedOffset::new(42).with_metadata("née").with_leader_epoch(0);
    let prefix = kafka.unique_group();
    let mut groups = BTreeSet::from_iter((0..24).map(|n| format!("{n}-é😀{prefix}{}", n * n)));
    // Its Java hash is `i32::MIN`.
    groups.insert("polygenelubricants".into());
    for group in &groups {
        let java = kafka.java_consumer(serde_json::json!({"group.id": group})).await;
        java.commit_offset(&partition, &committed).await;
        java.close().await;
    }

    let count = client.partitions_for(TOPIC).await.unwrap().len();
    let mut tail = client.consumer().start(Start::Earliest).assign_topics([TOPIC]).unwrap();
    let now = UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let mut unseen = groups.clone();
    while !unseen.is_empty() {
        if let (holder, Entry::Commit(commit)) = next_entry(&mut tail).await {
            assert_eq!(group_offsets::partition_for(commit.group(), count).unwrap(), holder);
            if *commit.topic_partition() == partition {
                assert_eq!(*commit.committed(), committed);
                assert!((now - commit.timestamp()).abs() < 600_000, "{commit:?}");
                unseen.remove(commit.group());
            }
        }
    }

    kafka.delete_topic(&topic).await;

    while !groups.is_empty() {
        if let (_, Entry::Tombstone(tombstone)) = next_entry(&mut tail).await
            && *tombstone.topic_partition() == partition
        {
            groups.remove(tombstone.group());
        }
    }
}
