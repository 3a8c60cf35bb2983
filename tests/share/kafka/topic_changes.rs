//! Topics that change under a group.

use gracchus::ErrorKind;
use gracchus::share::{ShareConsumer, ShareRecord, Verdict};
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, assert_lock_lost, deliveries, finish, placed, settle};

scenarios!(
    a_missing_topic_is_reported_and_read_once_it_exists,
    new_partitions_are_read,
    a_topic_that_is_created_again_is_read_from_its_start,
    deleted_records_are_passed_over,
);

async fn a_missing_topic_is_reported_and_read_once_it_exists(kafka: Backend) {
    let (present, group) = tokio::join!(kafka.jobs(1, 1), kafka.share_group(&[]));
    let missing = kafka.unique_topic(1);
    let mut member = group.builder().subscribe([&present.name, &missing.name]).unwrap();
    let job = next_despite_unknown_topics(&mut member).await;
    assert_eq!(job.topic(), present.name);
    job.accept();
    let error = next_share_error(&mut member).await;
    assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::UnknownTopic, false), "{error}");
    assert_mentions(&error, &missing.name);
    assert!(!kafka.topic_exists(&missing).await);

    kafka.create_topic(&missing).await;
    kafka.produce(&missing.partition(0), &numbered_jobs(0..1)).await;
    let job = next_despite_unknown_topics(&mut member).await;
    assert_eq!((job.topic(), delivery(&job)), (&*missing.name, (0, 1)));
    eventually("the member to be ready", async || member.health().is_ready()).await;
}

async fn new_partitions_are_read(kafka: Backend) {
    let (mut topic, group) = tokio::join!(kafka.jobs(1, 1), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    let held = next_job(&mut member).await;
    kafka.add_partitions(&mut topic, 2).await;
    for index in [1, 2] {
        kafka.produce(&topic.partition(index), &numbered_jobs(0..1)).await;
    }
    assert_eq!(accept_next(&mut member, 2).await, [(1, 0, 1), (2, 0, 1)]);
    assert_eq!(member.handle().assignment(), topic.partitions());
    settle(held, Verdict::Accept).await.unwrap();
    finish(&kafka, &topic, member).await;
}

async fn a_topic_that_is_created_again_is_read_from_its_start(kafka: Backend) {
    let (mut topic, group) = tokio::join!(kafka.jobs(1, 2), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    accept_next(&mut member, 1).await;
    let old = next_job(&mut member).await;
    kafka.recreate_topic(&mut topic, 1).await;
    kafka.produce_batch(&topic.partition(0), "none", &NewRecord::repeated("new", 2)).await;

    let mut new = Vec::new();
    for _ in 0..2 {
        new.push(next_despite_unknown_topics(&mut member).await);
    }
    assert_eq!(Vec::from_iter(new.iter().map(placed)), deliveries(&topic, 0..2, 1));
    // It has the offset of a new record, which it must not settle.
    assert_lock_lost(&settle(old, Verdict::Reject).await.unwrap_err());
    for job in new {
        assert_eq!(job.value(), Some(&b"new"[..]));
        settle(job, Verdict::Accept).await.unwrap();
    }
    kafka.wait_for_no_share_lag(&group.name, &topic).await;
}

async fn deleted_records_are_passed_over(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(1, 5), kafka.share_group(&[]));
    kafka.produce_batch(&topic.partition(0), "none", &numbered_jobs(5..10)).await;
    let mut member = group.member(&topic);
    let held = next_job(&mut member).await;
    // Kafka would still deliver the deleted records of a batch that is deleted only in part.
    kafka.delete_records(&topic.partition(0), 5).await;

    assert_eq!(accept_next(&mut member, 5).await, deliveries(&topic, 5..10, 1));
    settle(held, Verdict::Accept).await.unwrap();
    finish(&kafka, &topic, member).await;
}

async fn next_despite_unknown_topics(member: &mut ShareConsumer) -> ShareRecord {
    patiently("a record", async {
        loop {
            match member.recv().await {
                Ok(job) => return job.unwrap(),
                Err(error) => assert_eq!(error.kind(), ErrorKind::UnknownTopic, "{error}"),
            }
        }
    })
    .await
}
