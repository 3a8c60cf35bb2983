//! Locks that expire, and locks that are renewed.

use std::time::{Duration, Instant};

use gracchus::share::{ShareConsumer, Verdict};
use test_support::kafka::*;
use test_support::share::*;
use tokio::time::sleep;

use super::{assert_lock_lost, finish, settle, while_idle};

scenarios!(a_lock_lasts_as_long_as_it_is_renewed);

/// Long enough for a renewal to be in time on a busy machine.
const LOCK: Duration = Duration::from_secs(2);
const LOCKS: GroupConfig = ("share.record.lock.duration.ms", "2000");

/// The cases mostly wait, so they run side by side.
async fn a_lock_lasts_as_long_as_it_is_renewed(kafka: Backend) {
    let topic = kafka.jobs(1, 1).await;
    tokio::join!(
        without_renewal_it_expires(&kafka, &topic),
        a_late_acceptance_does_not_settle_the_next_delivery(&kafka, &topic),
        renewal_keeps_the_record_from_others(&kafka, &topic),
        renewal_ends_at_its_limit(&kafka, &topic),
        a_group_may_forbid_renewal(&kafka, &topic),
    );
}

async fn without_renewal_it_expires(kafka: &Backend, topic: &Topic) {
    let group = kafka.share_group(&[LOCKS]).await;
    let member = group.builder().renew_locks_for(Duration::ZERO).subscribe([&topic.name]).unwrap();
    assert_eq!(hold_until_another_gets_it(&group, topic, member, LOCK).await, 0);
}

async fn a_late_acceptance_does_not_settle_the_next_delivery(kafka: &Backend, topic: &Topic) {
    let builder = kafka.share_group(&[LOCKS]).await.builder().renew_locks_for(Duration::ZERO);
    let mut member = builder.subscribe([&topic.name]).unwrap();
    let (first, second) = (next_job(&mut member).await, next_job(&mut member).await);
    assert_eq!([delivery(&first), delivery(&second)], [(0, 1), (0, 2)]);

    assert_lock_lost(&settle(first, Verdict::Accept).await.unwrap_err());
    second.release();
    assert_eq!(delivery(&next_job(&mut member).await), (0, 3));
}

async fn renewal_keeps_the_record_from_others(kafka: &Backend, topic: &Topic) {
    let group = kafka.share_group(&[LOCKS]).await;
    let mut holder = group.member(topic);
    let job = next_job(&mut holder).await;
    let mut other = group.member(topic);
    while_idle(&mut other, sleep(LOCK * 3 / 2)).await;

    assert!(!job.lock().is_lost());
    settle(job, Verdict::Accept).await.unwrap();
    assert!(holder.metrics().renewals() > 0 && other.metrics().fetches() > 0);
    finish(kafka, topic, other).await;
}

async fn renewal_ends_at_its_limit(kafka: &Backend, topic: &Topic) {
    let (group, limit) = (kafka.share_group(&[LOCKS]).await, LOCK * 5 / 4);
    let member = group.builder().renew_locks_for(limit).subscribe([&topic.name]).unwrap();
    assert!(hold_until_another_gets_it(&group, topic, member, limit).await > 0);
}

async fn a_group_may_forbid_renewal(kafka: &Backend, topic: &Topic) {
    let group = kafka.share_group(&[LOCKS, ("share.renew.acknowledge.enable", "false")]).await;
    assert_eq!(hold_until_another_gets_it(&group, topic, group.member(topic), LOCK).await, 0);
}

/// Gives the number of renewals that the broker confirmed.
async fn hold_until_another_gets_it(
    group: &ShareGroup,
    topic: &Topic,
    mut holder: ShareConsumer,
    at_least: Duration,
) -> u64 {
    let asked = Instant::now();
    let job = next_job(&mut holder).await;
    let mut other = group.member(topic);
    assert_eq!(delivery(&next_job(&mut other).await), (0, 2));
    assert!(asked.elapsed() >= at_least, "it came again after {:?}", asked.elapsed());

    assert_lock_lost(&patiently("the news of the loss", job.lock().lost()).await);
    let late = settle(job, Verdict::Accept).await.unwrap_err();
    assert_lock_lost(&late);
    assert_mentions(&late, "expired");
    assert_eq!(late.topic_partition(), Some(&topic.partition(0)));
    let metrics = holder.metrics();
    assert_eq!((metrics.lost_locks(), metrics.failed_acknowledgements()), (1, 1));
    assert_lock_lost(&holder.close().await.unwrap_err());
    metrics.renewals()
}
