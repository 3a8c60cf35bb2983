//! A member that ends sends what is settled, and releases the rest.

use gracchus::share::{ShareConsumer, Verdict};
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, assert_lock_lost, finish, settle};

scenarios!(closing_settles_and_releases, dropping_the_consumer_does_the_same);

async fn closing_settles_and_releases(kafka: Backend) {
    assert_ends_cleanly(kafka, async |member| member.close().await.unwrap()).await;
}

async fn dropping_the_consumer_does_the_same(kafka: Backend) {
    assert_ends_cleanly(kafka, async |member| drop(member)).await;
}

async fn assert_ends_cleanly(kafka: Backend, end: impl AsyncFnOnce(ShareConsumer)) {
    // These locks outlast the test's patience, so only a release brings their records again.
    let long_locks = [("share.record.lock.duration.ms", "60000")];
    let (topic, group) = tokio::join!(kafka.jobs(3, 3), kafka.share_group(&long_locks));
    let mut member = group.member(&topic);
    let mut held = Vec::new();
    for job in next_jobs(&mut member, 9).await {
        match job.offset() {
            0 => job.accept(),
            1 => held.push(job),
            _ => job.reject(),
        }
    }
    end(member).await;
    assert!(held.iter().all(|job| job.lock().is_lost()));
    assert_lock_lost(&settle(held.pop().unwrap(), Verdict::Accept).await.unwrap_err());

    let mut next = group.member(&topic);
    assert_eq!(accept_next(&mut next, 3).await, [(0, 1, 2), (1, 1, 2), (2, 1, 2)]);
    finish(&kafka, &topic, next).await;
}
