//! A commit whose leader epoch the log never had, as after copying offsets between clusters.

use gracchus::{CommittedOffset, Consumer, ErrorKind, OffsetResetStrategy};
use test_support::kafka::*;

scenarios!(
    latest_reads_on_from_the_commit,
    earliest_reads_from_the_beginning,
    none_reports_an_error_and_keeps_the_commit,
);

const COPIED: i64 = 100;

async fn resuming(kafka: &Backend, strategy: OffsetResetStrategy) -> (Topic, String, Consumer) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..1_000).await;
    let builder = kafka.consumer().await.group(&group).reset(strategy);
    let foreign = CommittedOffset::new(COPIED).with_leader_epoch(3);
    let copier = builder.clone().build().unwrap();
    copier.commit_offsets([(topic.partition(0), foreign.clone())]).await.unwrap();
    assert_eq!(kafka.commits(&group, &topic).await, [Some(foreign)]);
    let consumer = builder.assign(topic.partitions()).unwrap();
    (topic, group, consumer)
}

async fn latest_reads_on_from_the_commit(kafka: Backend) {
    let (topic, group, mut consumer) = resuming(&kafka, OffsetResetStrategy::Latest).await;

    assert_reads_all(&mut consumer, &topic, COPIED..150).await;

    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(150)]);
}

async fn earliest_reads_from_the_beginning(kafka: Backend) {
    let (topic, group, mut consumer) = resuming(&kafka, OffsetResetStrategy::Earliest).await;

    let reset = next_reset(&mut consumer).await;

    assert_eq!((reset.old_offset(), reset.new_offset()), (COPIED, 0));
    assert_reads_all(&mut consumer, &topic, 0..50).await;
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(50)]);
}

async fn none_reports_an_error_and_keeps_the_commit(kafka: Backend) {
    let (topic, group, mut consumer) = resuming(&kafka, OffsetResetStrategy::None).await;

    let error = next_error(&mut consumer).await;

    assert_eq!((error.kind(), error.offset()), (ErrorKind::LogTruncated, Some(COPIED)));
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(COPIED)]);
}
