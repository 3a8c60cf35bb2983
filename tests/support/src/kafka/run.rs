//! Gives each test its runtime, its cluster and its deadline.

use std::time::Duration;

use super::{Backend, OwnCluster, RealKafka};
use crate::logs;

const DEADLINE: Duration = Duration::from_secs(120);

pub fn on_embedded_backend(scenario: impl AsyncFnOnce(Backend)) {
    with_deadline(async {
        // Held here, so that the cluster outlives a scenario's own handle.
        let kafka = Backend::embedded().await;
        scenario(kafka.clone()).await;
    });
}

pub fn on_real_backend(scenario: impl AsyncFnOnce(Backend)) {
    on_real_kafka(async |kafka: RealKafka| scenario(Backend::clone(&kafka)).await);
}

/// A test that fails leaves its topics behind, to be looked at.
pub fn on_real_kafka(test: impl AsyncFnOnce(RealKafka)) {
    let kafka = RealKafka::shared();
    with_deadline(async {
        test(kafka.clone()).await;
        kafka.delete_own_topics().await;
    });
}

pub fn on_own_cluster(test: impl AsyncFnOnce(OwnCluster)) {
    OwnCluster::borrow(|cluster| with_deadline(test(cluster)));
}

pub fn with_deadline(test: impl Future<Output = ()>) {
    logs::capture();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.unwrap().block_on(async { tokio::time::timeout(DEADLINE, test).await });
    assert!(outcome.is_ok(), "the test did not end within {DEADLINE:?}");
}
