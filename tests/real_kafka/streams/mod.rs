//! Records that are acknowledged, from one stream or from one for each partition.

mod acknowledgements;
mod partitions;
mod rebalances;

use std::time::Duration;

use futures_util::{Stream, StreamExt};
use gracchus::{Consumer, ConsumerBuilder, OffsetResetStrategy, Result};
use test_support::kafka::*;
use tokio::time::timeout;

const BACKLOG: i64 = 500;

async fn short_backlog(kafka: &Backend, partition_count: i32) -> Topic {
    let topic = kafka.empty_topic(partition_count).await;
    kafka.produce_sequence(&topic, 0..BACKLOG).await;
    topic
}

/// Only rebalances and `close` commit by themselves.
async fn in_group(kafka: &Backend, group: &str) -> ConsumerBuilder {
    let builder = kafka.consumer().await.group(group).reset(OffsetResetStrategy::Earliest);
    builder
        .auto_commit_interval(Duration::from_secs(3600))
        .fetch_max_wait(Duration::from_millis(50))
}

async fn next<T>(stream: &mut (impl Stream<Item = Result<T>> + Unpin)) -> Option<T> {
    patiently("the stream", stream.next()).await.transpose().unwrap()
}

async fn take<T>(stream: &mut (impl Stream<Item = Result<T>> + Unpin), count: i64) -> Vec<T> {
    let mut items = Vec::new();
    for _ in 0..count {
        items.push(next(stream).await.expect("the stream has ended"));
    }
    items
}

async fn assert_waits<T: std::fmt::Debug>(stream: &mut (impl Stream<Item = T> + Unpin)) {
    timeout(Duration::from_millis(150), stream.next()).await.unwrap_err();
}

fn checkpointed(consumer: &Consumer) -> Vec<Option<i64>> {
    consumer.checkpoint().offsets().map(|(_, offset)| offset).collect()
}
