use std::time::Duration;

use gracchus::{Consumer, OffsetResetStrategy};
use test_support::kafka::*;

scenarios!(
    the_interval_commits_only_what_was_processed,
    close_commits_what_was_handed_out,
    close_commits_nothing_when_auto_commit_is_off,
    a_drop_commits_nothing,
    records_given_back_come_again_and_are_not_committed,
);

const NEVER: Duration = Duration::from_secs(3_600);

async fn committing_every(
    interval: Duration,
    kafka: &Backend,
    group: &str,
    topic: &Topic,
) -> Consumer {
    let builder = kafka.consumer().await.group(group).auto_commit_interval(interval);
    builder.reset(OffsetResetStrategy::Earliest).assign(topic.partitions()).unwrap()
}

async fn the_interval_commits_only_what_was_processed(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_every(Duration::from_millis(10), &kafka, &group, &topic).await;
    let is_committed =
        async |offset| kafka.committed_offsets(&group, &topic).await == [Some(offset)];
    assert_reads_all(&mut consumer, &topic, 0..500).await;
    let in_hand = next_batch(&mut consumer, 100).await;

    eventually("a commit of the finished records", async || is_committed(500).await).await;
    assert!(is_committed(500).await, "the batch in hand was committed");

    // Asking for more says that the batch is done, even if no more comes.
    consumer.pause(topic.partitions()).unwrap();
    assert_no_records(&mut consumer).await;
    eventually("a commit of the batch", async || is_committed(in_hand.next_offset()).await).await;
}

async fn close_commits_what_was_handed_out(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_every(NEVER, &kafka, &group, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..321).await;

    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(321)]);
}

async fn close_commits_nothing_when_auto_commit_is_off(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 5).await;
    let builder = kafka.consumer().await.group(&group).auto_commit(false);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    assert_reads_all(&mut consumer, &topic, 5..DEPTH).await;

    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(5)]);
}

async fn a_drop_commits_nothing(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_every(NEVER, &kafka, &group, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;

    drop(consumer);

    let mut successor = committing_every(NEVER, &kafka, &group, &topic).await;
    assert_reads_all(&mut successor, &topic, 0..DEPTH).await;
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
}

async fn records_given_back_come_again_and_are_not_committed(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_every(NEVER, &kafka, &group, &topic).await;

    let batch = next_batch(&mut consumer, 100).await;
    consumer.give_back(&batch, 0);
    let batch = next_batch(&mut consumer, 1).await;
    consumer.give_back(&batch, batch.len());
    assert_reads_all(&mut consumer, &topic, 1..50).await;

    let batch = next_batch(&mut consumer, 100).await;
    assert!(batch.len() > 1);
    consumer.give_back(&batch, 1);
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(51)]);
}
