//! Partitions and topics that appear while a consumer runs.

use std::time::Duration;

use gracchus::{Consumer, ConsumerBuilder, Start};
use test_support::kafka::*;

use super::{BACKLOG, short_backlog};

scenarios!(new_partitions_and_topics_are_read_whole);

async fn new_partitions_and_topics_are_read_whole(kafka: Backend) {
    let (mut old, new) = (short_backlog(&kafka, 1).await, kafka.unique_topic(2));
    let client = kafka.client_builder().metadata_max_age(Duration::from_millis(250));
    let client = client.connect().await.unwrap();
    let from_the_end = || -> [ConsumerBuilder; 2] {
        [Start::Latest, Start::Committed].map(|start| client.consumer().start(start))
    };
    let pattern = format!("{}|{}", old.name, new.name);
    let mut by_topic = from_the_end().map(|builder| builder.assign_topics([&old.name]).unwrap());
    let mut by_pattern = from_the_end().map(|builder| builder.assign_pattern(&pattern).unwrap());
    for consumer in by_topic.iter().chain(&by_pattern) {
        eventually("the start", async || has_started(consumer)).await;
    }

    kafka.add_partitions(&mut old, 1).await;
    kafka.produce(&old.partition(1), &NewRecord::repeated("value", 10)).await;
    kafka.create_topic(&new).await;
    kafka.produce_sequence(&new, 0..BACKLOG).await;

    let added = (old.partition(1), 0..10);
    for consumer in &mut by_topic {
        assert_reads(consumer, [added.clone()]).await;
    }
    for consumer in &mut by_pattern {
        let created = new.partitions().into_iter().map(|partition| (partition, 0..BACKLOG));
        assert_reads(consumer, created.chain([added.clone()])).await;
    }
}

fn has_started(consumer: &Consumer) -> bool {
    consumer.checkpoint().offsets().any(|(_, offset)| offset == Some(BACKLOG))
}
