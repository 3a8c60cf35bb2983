//! The calls that read or change `SubscriptionState`, by the number of partitions.

use divan::Bencher;
use gracchus::{Client, Consumer, Start};
use gracchus_mock::Cluster;
use tokio::runtime::Builder;

const PARTITIONS: [i32; 3] = [10, 1000, 10_000];

/// The runtime stands still during `work`, so that only the calls themselves are timed.
fn with_consumer(partitions: i32, work: impl FnOnce(&Consumer)) {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let (_cluster, consumer) = runtime.block_on(async {
        let cluster = Cluster::start(1).await.unwrap();
        cluster.create_topic("orders", partitions);
        let client = Client::connect(cluster.bootstrap()).await.unwrap();
        let all = (0..partitions).map(|partition| ("orders", partition));
        let consumer = client.consumer().start(Start::Earliest).assign(all).unwrap();
        consumer.position(("orders", partitions - 1)).await.unwrap();
        (cluster, consumer)
    });
    work(&consumer);
}

#[divan::bench(args = PARTITIONS)]
fn seek(bencher: Bencher<'_, '_>, partitions: i32) {
    with_consumer(partitions, |consumer| {
        bencher.bench_local(|| consumer.seek(("orders", 5), 0).unwrap());
    });
}

#[divan::bench(args = PARTITIONS)]
fn pause_and_resume(bencher: Bencher<'_, '_>, partitions: i32) {
    with_consumer(partitions, |consumer| {
        bencher.bench_local(|| {
            consumer.pause([("orders", 5)]).unwrap();
            consumer.resume([("orders", 5)]).unwrap();
        });
    });
}

#[divan::bench(args = PARTITIONS)]
fn snapshot(bencher: Bencher<'_, '_>, partitions: i32) {
    with_consumer(partitions, |consumer| bencher.bench_local(|| consumer.state()));
}

#[divan::bench(args = PARTITIONS)]
fn checkpoint(bencher: Bencher<'_, '_>, partitions: i32) {
    with_consumer(partitions, |consumer| bencher.bench_local(|| consumer.checkpoint()));
}
