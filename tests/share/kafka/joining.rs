//! A group's first member.

use std::time::Duration;

use gracchus::{ErrorKind, OffsetResetStrategy};
use test_support::kafka::*;
use test_support::share::*;

use super::while_idle;

scenarios!(a_new_group_starts_at_the_latest_record, the_id_of_a_consumer_group_is_refused);

async fn a_new_group_starts_at_the_latest_record(kafka: Backend) {
    let (topic, client) = tokio::join!(kafka.jobs(1, 3), kafka.client());
    let mut member = client.share_consumer(kafka.unique_group()).subscribe([&topic.name]).unwrap();
    let handle = member.handle();
    while_idle(&mut member, eventually("a fetch", async || handle.metrics().fetches() > 0)).await;

    // Kafka may answer the first fetches before it has chosen the start, and then skips these too.
    let write = async {
        loop {
            kafka.produce(&topic.partition(0), &[NewRecord::of("new")]).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        job = next_job(&mut member) => assert_eq!(job.value(), Some(&b"new"[..])),
        () = write => {}
    }
}

async fn the_id_of_a_consumer_group_is_refused(kafka: Backend) {
    let (topic, client) = tokio::join!(kafka.jobs(1, 1), kafka.client());
    let group = kafka.unique_group();
    let builder = client.consumer().group(&group).reset(OffsetResetStrategy::Earliest);
    let mut consumer = builder.subscribe([&topic.name]).unwrap();
    read(&mut consumer, 1).await;

    let mut member = client.share_consumer(&group).subscribe([&topic.name]).unwrap();
    let error = next_share_error(&mut member).await;
    assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::Config, true), "{error}");
    assert_mentions(&error, "another kind of group");
    assert_mentions(&error, &group);
    assert!(!member.health().is_alive());
    patiently("closing", member.close()).await.unwrap();
    consumer.close().await.unwrap();
}
