//! How much a member takes from the others.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::share::{AcquireMode, Verdict};
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, deliveries, finish, placed, settle};

scenarios!(
    a_slow_member_leaves_all_other_records_of_three_leaders,
    a_batch_of_so_many_acquires_no_more,
    batch_optimized_acquires_whole_batches,
);

async fn a_slow_member_leaves_all_other_records_of_three_leaders(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(3, 10), kafka.share_group(&[]));
    let leaders = join_all(topic.partitions().iter().map(|it| kafka.leader(it))).await;
    assert_eq!(BTreeSet::from_iter(leaders).len(), 3);
    let mut slow = group.member(&topic);
    let mut held = Vec::new();
    for count in 1..=6 {
        held.push(next_job(&mut slow).await);
        tokio::time::sleep(Duration::from_millis(60)).await;
        assert_eq!(slow.metrics().locked(), count);
    }

    // It leaves the group, so that the other member is given every partition.
    slow.handle().stop_acquiring();
    let mut other = group.member(&topic);
    let mut all = accept_next(&mut other, 24).await;
    all.extend(held.iter().map(placed));
    all.sort_unstable();
    assert_eq!(all, deliveries(&topic, 0..10, 1));
    for job in held {
        settle(job, Verdict::Accept).await.unwrap();
    }
    assert!(slow.recv().await.unwrap().is_none());
    finish(&kafka, &topic, other).await;
}

async fn a_batch_of_so_many_acquires_no_more(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 10), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    let batch = patiently("a batch", member.next_batch_of(4)).await.unwrap().unwrap();
    assert_eq!((batch.len(), member.metrics().locked()), (4, 4));
    assert_eq!(accept_next(&mut group.member(&topic), 6).await, deliveries(&topic, 4..10, 1));
    batch.settle(Verdict::Accept).await.unwrap();
    finish(&kafka, &topic, member).await;
}

async fn batch_optimized_acquires_whole_batches(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 10), kafka.share_group(&[]));
    kafka.produce_batch(&topic.partition(0), "none", &numbered_jobs(10..20)).await;
    let builder = group.builder().acquire_mode(AcquireMode::BatchOptimized).max_records(4);
    let mut member = builder.subscribe([&topic.name]).unwrap();
    let first = patiently("a batch", member.next_batch()).await.unwrap().unwrap();
    assert_eq!((first.len(), member.metrics().locked()), (4, 10));
    assert_eq!(accept_next(&mut group.member(&topic), 10).await, deliveries(&topic, 10..20, 1));

    first.accept();
    assert_eq!(accept_next(&mut member, 6).await, deliveries(&topic, 4..10, 1));
    finish(&kafka, &topic, member).await;
}
