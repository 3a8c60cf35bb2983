//! Measures the heap of a `Transactor`. Alone in its binary, as the counter is global.

use std::alloc::System;
use std::time::Duration;

use gracchus::{Client, ProducerRecord, Start, Transactor};
use gracchus_mock::Cluster;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const PARTITIONS: i32 = 100;
const RECORDS_PER_PARTITION: usize = 120;
const CONSUMER_BUDGET: usize = 8 << 20;
const PRODUCER_BUDGET: usize = 1 << 20;

#[tokio::test(start_paused = true)]
async fn one_long_transaction_over_many_partitions_stays_within_the_budgets() {
    let cluster = Cluster::in_memory(1);
    cluster.create_topic("input", PARTITIONS);
    cluster.create_topic("output", 1);
    for partition in (0..PARTITIONS).cycle().take(PARTITIONS as usize * RECORDS_PER_PARTITION / 10)
    {
        cluster.append("input", partition, vec![vec![0; 10_000]; 10]);
    }
    let client = Client::builder(cluster.bootstrap()).connector(cluster.connector());
    let client = client.connect().await.unwrap();
    let region = Region::new(ALLOCATOR);

    let consumer = client.consumer().group("job").auto_commit(false).start(Start::Earliest);
    let consumer = consumer.memory_budget(CONSUMER_BUDGET).assign_topics(["input"]).unwrap();
    let producer = client.producer().memory_budget(PRODUCER_BUDGET).build_transactional("job");
    let job = Transactor::new(consumer, producer.await.unwrap()).unwrap();
    let mut job = job.commit_interval(Duration::from_secs(50));
    let (mut left, mut peak) = (PARTITIONS as usize * RECORDS_PER_PARTITION, 0);
    while left > 0 {
        left -= job.next_batch().await.unwrap().unwrap().len();
        // Little is written, since the broker's log is on the same heap.
        job.send(ProducerRecord::to("output").value("summary")).await.unwrap();
        let change = region.change();
        peak = peak.max(change.bytes_allocated.saturating_sub(change.bytes_deallocated));
    }
    assert_eq!(cluster.committed("job", "input", 0), None, "it was not one transaction");
    job.close().await.unwrap();

    println!("the heap grew by {peak} bytes");
    // The broker's copy of a response that is under way counts too.
    assert!(peak < 2 * CONSUMER_BUDGET + PRODUCER_BUDGET, "the heap grew by {peak} bytes");
}
