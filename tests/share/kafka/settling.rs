//! Accepting, releasing and rejecting.

use std::time::Duration;

use futures_util::future::try_join_all;
use gracchus::share::Verdict;
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, deliveries, finish, placed, settle, while_idle};

scenarios!(
    many_tasks_settle_in_any_order,
    what_is_dropped_is_released,
    a_record_ends_at_the_delivery_limit,
    an_acknowledgement_does_not_wait_for_an_idle_fetch,
);

async fn many_tasks_settle_in_any_order(kafka: Backend) {
    const VERDICTS: [Verdict; 3] = [Verdict::Accept, Verdict::Release, Verdict::Reject];
    let (topic, group) = tokio::join!(kafka.jobs(3, 90), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    let jobs = next_jobs(&mut member, 270).await;
    let tasks = jobs.into_iter().map(|job| {
        tokio::spawn(async move {
            let (verdict, pause) = (VERDICTS[job.offset() as usize % 3], job.offset() * 37 % 90);
            tokio::time::sleep(Duration::from_millis(pause as u64)).await;
            settle(job, verdict).await.unwrap();
        })
    });
    try_join_all(tasks).await.unwrap();

    let mut released = deliveries(&topic, 0..90, 2);
    released.retain(|(_, offset, _)| offset % 3 == 1);
    assert_eq!(accept_next(&mut member, 90).await, released);
    let metrics = member.metrics();
    assert_eq!((metrics.accepted(), metrics.released(), metrics.rejected()), (180, 90, 90));
    assert_eq!((metrics.locked(), metrics.buffered_bytes(), metrics.errors()), (0, 0, 0));
    finish(&kafka, &topic, member).await;
}

async fn what_is_dropped_is_released(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 6), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    let record = next_job(&mut member).await;
    let batch = member.next_batch_of(2).await.unwrap().unwrap();
    let mut rest = member.next_batch().await.unwrap().unwrap().into_iter();
    let first_of_the_rest = rest.next().unwrap();
    assert_eq!(placed(&first_of_the_rest), (0, 3, 1));
    first_of_the_rest.accept();
    drop((record, batch, rest));

    // The member stays, so it is not the end of its session that releases them.
    let again = accept_next(&mut group.member(&topic), 5).await;
    assert_eq!(again, [0, 1, 2, 4, 5].map(|offset| (0, offset, 2)));
    assert_eq!(member.metrics().lost_locks(), 0);
    finish(&kafka, &topic, member).await;
}

async fn a_record_ends_at_the_delivery_limit(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 2), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    for count in 1..=5 {
        let job = next_job(&mut member).await;
        assert_eq!(delivery(&job), (0, count));
        settle(job, Verdict::Release).await.unwrap();
    }
    assert_eq!(accept_next(&mut member, 1).await, [(0, 1, 1)]);
    finish(&kafka, &topic, member).await;
}

async fn an_acknowledgement_does_not_wait_for_an_idle_fetch(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 1), kafka.share_group(&[]));
    // A fetch that waited at the broker would outlast the test's patience.
    let builder = group.builder().fetch_max_wait(Duration::from_secs(100));
    let mut member = builder.subscribe([&topic.name]).unwrap();
    let (job, handle) = (next_job(&mut member).await, member.handle());
    let enough = handle.metrics().fetches() + 3;
    while_idle(&mut member, async {
        eventually("empty fetches", async || handle.metrics().fetches() >= enough).await;
        settle(job, Verdict::Accept).await.unwrap();
    })
    .await;

    kafka.produce(&topic.partition(0), &numbered_jobs(1..2)).await;
    assert_eq!(accept_next(&mut member, 1).await, [(0, 1, 1)]);
}
