//! With `auto_store(false)`, the consumer commits only what was stored or acknowledged.

use std::time::Duration;

use gracchus::{CommittedOffset, ConsumerBuilder, ErrorKind, OffsetResetStrategy, Stop};
use test_support::kafka::*;

scenarios!(
    close_commits_nothing_that_was_not_stored,
    a_stored_offset_is_committed_with_its_metadata,
    records_that_a_new_group_never_stored_reach_its_next_member,
    acknowledgements_count_as_stores,
    a_commit_by_hand_is_not_undone_by_an_older_store,
    a_seek_outdates_what_was_read_before_it,
    a_stop_is_committed_once_the_last_record_before_it_is_stored,
);

/// A topic of 50 records, and a consumer that commits only when it gives partitions up.
async fn setup(kafka: &Backend) -> (Topic, String, ConsumerBuilder) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..50).await;
    let builder = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::Earliest);
    (topic, group, builder.auto_store(false).auto_commit_interval(Duration::from_secs(3_600)))
}

async fn close_commits_nothing_that_was_not_stored(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    read(&mut consumer, 20).await;
    consumer.commit_stored().await.unwrap();
    consumer.seek_all_to_end().unwrap();
    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
}

async fn a_stored_offset_is_committed_with_its_metadata(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer = builder.auto_commit(false).assign(topic.partitions()).unwrap();
    read(&mut consumer, 20).await;
    let refusal =
        |partition, at| consumer.store_offset(topic.partition(partition), at).unwrap_err();
    assert_eq!(refusal(0, 21_i64).kind(), ErrorKind::Usage);
    assert_eq!(refusal(1, 0).kind(), ErrorKind::NotOwner);

    let offset = CommittedOffset::new(7).with_metadata("batch 3");
    consumer.store_offset(topic.partition(0), 20).unwrap();
    consumer.store_offset(topic.partition(0), offset.clone()).unwrap();
    consumer.commit_stored().await.unwrap();

    assert_eq!(kafka.commits(&group, &topic).await, [Some(offset)]);
}

async fn records_that_a_new_group_never_stored_reach_its_next_member(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer =
        builder.reset(OffsetResetStrategy::Latest).assign(topic.partitions()).unwrap();
    assert_eq!(consumer.position(topic.partition(0)).await.unwrap(), 50);
    kafka.produce_sequence(&topic, 50..60).await;
    read(&mut consumer, 10).await;
    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(50)]);
}

async fn acknowledgements_count_as_stores(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let mut stream = consumer.stream().unwrap();
    for _ in 0..5 {
        assert!(stream.recv().await.unwrap().unwrap().ack());
    }
    drop(stream);
    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(5)]);
}

async fn a_commit_by_hand_is_not_undone_by_an_older_store(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let records = read(&mut consumer, 20).await;
    consumer.store(records[3].as_record()).unwrap();
    consumer.commit().await.unwrap();
    read(&mut consumer, 5).await;
    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(20)]);
}

async fn a_seek_outdates_what_was_read_before_it(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let before = read(&mut consumer, 20).await;
    assert!(consumer.store(before[15].as_record()).unwrap());
    consumer.seek(topic.partition(0), 2).unwrap();
    read(&mut consumer, 30).await;

    assert!(!consumer.store(before[19].as_record()).unwrap());
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);
}

async fn a_stop_is_committed_once_the_last_record_before_it_is_stored(kafka: Backend) {
    let (topic, group, builder) = setup(&kafka).await;
    let writer = kafka.transactional_producer().await;
    writer.begin().await;
    writer.send(&topic.partition(0), &[NewRecord::of("before a marker")]).await;
    writer.commit().await;
    writer.close().await;
    let builder = builder.stop(Stop::offsets([(topic.partition(0), 52)]));
    let mut consumer = builder.subscribe([&topic.name]).unwrap();
    let records = read(&mut consumer, 51).await;
    assert!(patiently("the end", consumer.recv()).await.unwrap().is_none());
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);

    consumer.store(records[50].as_record()).unwrap();
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(52)]);
}
