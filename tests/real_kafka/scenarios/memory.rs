use std::time::Duration;

use gracchus::{Consumer, Start};
use test_support::kafka::*;

scenarios!(
    one_budget_holds_for_many_partitions_and_a_slow_reader,
    the_budget_counts_decompressed_bytes,
    paused_partitions_give_up_their_share,
    a_batch_larger_than_the_budget_still_passes,
);

const BUDGET: usize = 512 * 1024;
/// Each broker may send one batch beyond what it was asked for.
const CEILING: usize = BUDGET + BUDGET / 4;

async fn within_budget(kafka: &Backend, topic: &Topic) -> Consumer {
    let builder = kafka.consumer().await.start(Start::Earliest).memory_budget(BUDGET);
    builder.assign(topic.partitions()).unwrap()
}

#[track_caller]
fn assert_budget_holds(consumer: &Consumer) {
    let buffered = consumer.metrics().buffered_bytes();
    assert!(buffered <= CEILING, "{buffered} bytes are buffered, on a budget of {BUDGET}");
}

/// Reads nothing until the consumer has stopped fetching ahead.
async fn let_buffers_fill(consumer: &Consumer) {
    eventually("prefetching to stop", async || {
        let before = consumer.metrics().fetched_bytes();
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_budget_holds(consumer);
        consumer.metrics().buffered_bytes() > 0 && consumer.metrics().fetched_bytes() == before
    })
    .await;
}

async fn read_within_budget(consumer: &mut Consumer, delivered: &mut Delivered, total: i64) {
    while delivered.count() < total {
        delivered.add(&next_batch(consumer, 100).await);
        assert_budget_holds(consumer);
    }
}

async fn one_budget_holds_for_many_partitions_and_a_slow_reader(kafka: Backend) {
    let topic = kafka.empty_topic(90).await;
    kafka.produce_sequence(&topic, 0..1_000).await;
    let mut consumer = within_budget(&kafka, &topic).await;

    let_buffers_fill(&consumer).await;
    let fetched = consumer.metrics().fetched_bytes() as usize;
    assert!(fetched <= CEILING, "{fetched} bytes were fetched before any was read");

    let mut delivered = Delivered::default();
    for total in [100, 30_000, 60_000] {
        read_within_budget(&mut consumer, &mut delivered, total).await;
        let_buffers_fill(&consumer).await;
    }
    read_within_budget(&mut consumer, &mut delivered, 90_000).await;
    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..1_000));
    // The fetcher may still be letting go of the last response.
    eventually("the budget to be free", async || consumer.metrics().buffered_bytes() == 0).await;
}

async fn the_budget_counts_decompressed_bytes(kafka: Backend) {
    let topic = kafka.empty_topic(3).await;
    for partition in topic.partitions() {
        for _ in 0..8 {
            kafka.produce_batch(&partition, "zstd", &NewRecord::repeated([0; 1_000], 100)).await;
        }
    }
    let mut consumer = within_budget(&kafka, &topic).await;

    let mut delivered = Delivered::default();
    read_within_budget(&mut consumer, &mut delivered, 1).await;
    let_buffers_fill(&consumer).await;
    read_within_budget(&mut consumer, &mut delivered, 2_400).await;

    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..800));
}

async fn paused_partitions_give_up_their_share(kafka: Backend) {
    let topic = kafka.backlog(6).await;
    let partitions = topic.partitions();
    let (active, paused) = partitions.split_last().unwrap();
    let mut consumer = within_budget(&kafka, &topic).await;
    consumer.pause([active]).unwrap();
    let_buffers_fill(&consumer).await;

    consumer.pause(paused).unwrap();
    consumer.resume([active]).unwrap();
    let mut delivered = Delivered::default();
    read_within_budget(&mut consumer, &mut delivered, DEPTH).await;
    assert_eq!(delivered, Delivered::of([(active.clone(), 0..DEPTH)]));

    consumer.resume(paused).unwrap();
    read_within_budget(&mut consumer, &mut delivered, 6 * DEPTH).await;
    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..DEPTH));
}

async fn a_batch_larger_than_the_budget_still_passes(kafka: Backend) {
    let topic = kafka.empty_topic(2).await;
    let large = NewRecord::repeated(vec![7; 300_000], 3);
    for partition in topic.partitions() {
        kafka.produce_batch(&partition, "none", &large).await;
        kafka.produce_batch(&partition, "lz4", &large).await;
    }
    kafka.produce_sequence(&topic, 6..1_000).await;

    let mut consumer = within_budget(&kafka, &topic).await;

    assert_reads_all(&mut consumer, &topic, 0..1_000).await;
}
