//! Counts allocations while draining a backlog. Alone in its binary, as the counter is global.

use std::alloc::System;
use std::time::Duration;

use gracchus::{Client, Start};
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use test_support::kafka::oracle;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const RECORDS: usize = 200_000;
const RECORD_BYTES: usize = 100;

#[tokio::test]
#[ignore = "needs Kafka: run tests/run"]
async fn draining_allocates_far_less_than_once_per_record() {
    let bootstrap = oracle::bootstrap_from_environment();
    let all_codecs = async {
        for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
            let topic = create_backlog(&bootstrap, codec).await;
            let allocations = allocations_to_drain(&bootstrap, &topic).await;
            println!("{codec}: {allocations} allocations for {RECORDS} records");
            assert!(allocations < RECORDS / 20);
            oracle::ask(&bootstrap, "delete_topic", json!({"topic": topic})).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), all_codecs).await.expect("the test timed out");
}

async fn create_backlog(bootstrap: &str, codec: &str) -> String {
    let topic = oracle::unique_name("topic");
    let configs = json!({"min.insync.replicas": 1});
    let creation = json!({"topic": topic, "partitions": 4, "replication": 1, "configs": configs});
    oracle::ask(bootstrap, "create_topic", creation).await;
    // Lingering fills every batch, so the count does not depend on the producer's pace.
    let configs = json!({"compression.type": codec, "linger.ms": 60_000});
    let sequence =
        json!({"topic": topic, "count": RECORDS, "size": RECORD_BYTES, "configs": configs});
    oracle::ask(bootstrap, "produce_sequence", sequence).await;
    topic
}

async fn allocations_to_drain(bootstrap: &str, topic: &str) -> usize {
    let client = Client::connect(bootstrap).await.unwrap();
    // The consumer fetches from the moment it exists, so that is counted too.
    let region = Region::new(ALLOCATOR);
    let mut consumer = client.consumer().start(Start::Earliest).assign_topics([topic]).unwrap();
    let mut bytes = 0;
    while bytes < RECORDS * RECORD_BYTES {
        for record in &consumer.next_batch().await.unwrap().unwrap() {
            bytes += record.value().unwrap().len() + record.headers().count();
        }
    }
    let change = region.change();
    change.allocations + change.reallocations
}
