//! Measures the heap across cancelled polls. Alone in its binary, as the counter is global.

use std::alloc::System;
use std::time::Duration;

use futures_util::FutureExt;
use gracchus::Client;
use gracchus_mock::Cluster;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[tokio::test(start_paused = true)]
async fn a_million_cancelled_polls_do_not_grow_the_heap() {
    let cluster = Cluster::in_memory(1);
    cluster.create_topic("orders", 1);
    let client = Client::builder(cluster.bootstrap()).connector(cluster.connector());
    let mut consumer = client.connect().await.unwrap().consumer().assign([("orders", 0)]).unwrap();
    let _ = tokio::time::timeout(Duration::from_secs(2), consumer.next_batch()).await;

    let region = Region::new(ALLOCATOR);
    for _ in 0..1000 {
        (0..1000).for_each(|_| assert!(consumer.poll().now_or_never().is_none()));
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    let change = region.change();
    let grown = change.bytes_allocated.saturating_sub(change.bytes_deallocated);
    assert!(grown < 100_000, "{grown} bytes");
}
