//! What stream processors ask for: checkpoints, shards, discovery, bounded reads, own offsets.

mod awkward_logs;
mod bounded;
mod checkpoints;
mod discovery;
mod loader;
mod zookeeper;

use gracchus::Consumer;
use test_support::kafka::{Backend, Delivered, Topic, patiently};

const BACKLOG: i64 = 300;

async fn short_backlog(kafka: &Backend, partition_count: i32) -> Topic {
    let topic = kafka.empty_topic(partition_count).await;
    kafka.produce_sequence(&topic, 0..BACKLOG).await;
    topic
}

async fn read_to_end(consumer: &mut Consumer) -> Delivered {
    let mut delivered = Delivered::default();
    while let Some(batch) = patiently("the end", consumer.next_batch()).await.unwrap() {
        delivered.add(&batch);
    }
    delivered
}
