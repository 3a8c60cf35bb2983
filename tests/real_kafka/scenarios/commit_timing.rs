//! What is committed before the first poll.

use std::time::Duration;

use gracchus::{Consumer, ConsumerBuilder, Start};
use test_support::kafka::*;

scenarios!(
    close_stores_a_seek_without_a_poll,
    auto_commit_stores_a_seek_without_a_poll,
    a_commit_without_a_poll_stores_nothing_before_or_after_the_lookup,
    a_commit_stores_a_start_that_was_given,
    a_commit_stores_where_a_seek_to_either_end_leads,
    close_stores_where_a_seek_to_either_end_leads,
);

const END: i64 = 100;

async fn short_topic(kafka: &Backend, partition_count: i32) -> (Topic, String, ConsumerBuilder) {
    let (topic, group) = (kafka.empty_topic(partition_count).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..END).await;
    let builder = kafka.consumer().await.group(&group);
    (topic, group, builder.auto_commit_interval(Duration::from_secs(3_600)))
}

fn seek_to_either_end(builder: ConsumerBuilder, topic: &Topic) -> Consumer {
    let consumer = builder.assign(topic.partitions()).unwrap();
    consumer.seek_to_beginning([topic.partition(0)]).unwrap();
    consumer.seek_to_end([topic.partition(1)]).unwrap();
    consumer
}

async fn close_stores_a_seek_without_a_poll(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 2).await;
    let consumer = builder.assign(topic.partitions()).unwrap();
    consumer.seek(topic.partition(0), 7).unwrap();

    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(7), None]);
}

async fn auto_commit_stores_a_seek_without_a_poll(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 2).await;
    let builder = builder.auto_commit_interval(Duration::from_millis(10));
    let consumer = builder.assign(topic.partitions()).unwrap();

    consumer.seek(topic.partition(0), 7).unwrap();

    let is_stored = async || kafka.committed_offsets(&group, &topic).await == [Some(7), None];
    eventually("a commit of the seek alone", is_stored).await;
}

async fn a_commit_without_a_poll_stores_nothing_before_or_after_the_lookup(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 1).await;
    let (partition, consumer) = (topic.partition(0), builder.assign(topic.partitions()).unwrap());
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);

    let is_looked_up =
        async || consumer.state().partition(&partition).unwrap().position().is_some();
    eventually("the lookup", is_looked_up).await;
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [None]);

    assert_eq!(positions(&consumer).await, [END]);
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(END)]);
}

async fn a_commit_stores_a_start_that_was_given(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 2).await;
    let builder = builder.start(Start::offsets([(topic.partition(0), 7)]));
    let consumer = builder.assign(topic.partitions()).unwrap();

    consumer.commit().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(7), None]);
}

async fn a_commit_stores_where_a_seek_to_either_end_leads(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 2).await;
    let consumer = seek_to_either_end(builder, &topic);

    consumer.commit().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(0), Some(END)]);
}

async fn close_stores_where_a_seek_to_either_end_leads(kafka: Backend) {
    let (topic, group, builder) = short_topic(&kafka, 2).await;

    seek_to_either_end(builder, &topic).close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(0), Some(END)]);
}
