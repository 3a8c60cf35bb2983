use gracchus::{CommittedOffset, Consumer, ErrorKind, Event, OffsetResetStrategy};
use test_support::kafka::*;

scenarios!(
    the_next_consumer_resumes_from_an_awaited_commit,
    a_commit_takes_the_positions_when_it_is_called,
    a_dropped_commit_goes_on,
    a_dropped_commit_that_fails_becomes_an_event,
    chosen_offsets_keep_their_metadata_and_move_no_position,
    oversized_metadata_fails_its_partition_alone,
    the_last_commit_wins_even_if_it_rewinds,
    close_sends_the_commits_still_queued,
    committing_without_a_group_is_refused,
);

const OFFSET_METADATA_TOO_LARGE: i16 = 12;

async fn committing_by_hand(kafka: &Backend, group: &str, topic: &Topic) -> Consumer {
    let builder = kafka.consumer().await.group(group).auto_commit(false);
    builder.reset(OffsetResetStrategy::Earliest).assign(topic.partitions()).unwrap()
}

fn oversized(offset: i64) -> CommittedOffset {
    CommittedOffset::new(offset).with_metadata("x".repeat(5_000))
}

async fn the_next_consumer_resumes_from_an_awaited_commit(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    let (read, paused) = (topic.partition(0), topic.partition(1));
    let mut first = committing_by_hand(&kafka, &group, &topic).await;
    first.pause([&paused]).unwrap();
    first.seek(&paused, 77).unwrap();
    assert_reads(&mut first, [(read.clone(), 0..1_234)]).await;

    first.commit().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(1_234), Some(77)]);
    assert_eq!(first.state().partition(&read).unwrap().committed(), Some(1_234));
    assert_eq!(first.metrics().commits(), 1);
    let mut second = committing_by_hand(&kafka, &group, &topic).await;
    assert_reads(&mut second, [(read, 1_234..DEPTH), (paused, 77..DEPTH)]).await;
}

async fn a_commit_takes_the_positions_when_it_is_called(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_by_hand(&kafka, &group, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..100).await;

    let commit = consumer.commit();
    assert_reads_all(&mut consumer, &topic, 100..200).await;
    commit.await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(100)]);
}

async fn a_dropped_commit_goes_on(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let mut consumer = committing_by_hand(&kafka, &group, &topic).await;
    assert_reads_all(&mut consumer, &topic, 0..100).await;

    drop(consumer.commit());

    eventually("the commit", async || kafka.committed_offsets(&group, &topic).await == [Some(100)])
        .await;
}

async fn a_dropped_commit_that_fails_becomes_an_event(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let mut consumer = committing_by_hand(&kafka, &group, &topic).await;

    drop(consumer.commit_offsets([(topic.partition(0), oversized(0))]));

    let error = poll_until(&mut consumer, "a failed commit", |outcome| match outcome {
        Ok(Event::CommitFailed(error)) => Some(error.clone()),
        _ => None,
    })
    .await;
    assert_eq!(error.failures()[0].code(), Some(OFFSET_METADATA_TOO_LARGE));
    assert_eq!(consumer.metrics().commit_failures(), 1);
}

async fn chosen_offsets_keep_their_metadata_and_move_no_position(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    let mut consumer = committing_by_hand(&kafka, &group, &topic).await;
    consumer.assign([topic.partition(0)]).unwrap();
    assert_reads(&mut consumer, [(topic.partition(0), 0..10)]).await;
    let owned = CommittedOffset::new(500).with_metadata("before\0after").with_leader_epoch(0);
    let unowned = CommittedOffset::new(600).with_metadata("grüße");
    let chosen = [(topic.partition(0), owned.clone()), (topic.partition(1), unowned.clone())];

    consumer.commit_offsets(chosen.clone()).await.unwrap();

    assert_eq!(kafka.commits(&group, &topic).await, [Some(owned), Some(unowned)]);
    assert_eq!(consumer.committed(topic.partitions()).await.unwrap(), chosen.into());
    assert_reads(&mut consumer, [(topic.partition(0), 10..20)]).await;
}

async fn oversized_metadata_fails_its_partition_alone(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(3).await, kafka.unique_group());
    let consumer = committing_by_hand(&kafka, &group, &topic).await;
    let offsets = [CommittedOffset::new(10), oversized(20), CommittedOffset::new(30)];

    let outcome = consumer.commit_offsets(topic.partitions().into_iter().zip(offsets)).await;

    let error = outcome.unwrap_err();
    let [failure] = error.failures() else { panic!("expected one failure in {error:?}") };
    assert_eq!(failure.topic_partition(), Some(&topic.partition(1)));
    assert_eq!(failure.code(), Some(OFFSET_METADATA_TOO_LARGE));
    assert_mentions(&error, topic.partition(1));
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(10), None, Some(30)]);
}

async fn the_last_commit_wins_even_if_it_rewinds(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let consumer = committing_by_hand(&kafka, &group, &topic).await;
    let offsets = (1..=40).flat_map(|step| [1_000 + step, 100 - step]);

    let commits: Vec<_> =
        offsets.map(|offset| consumer.commit_offsets([(topic.partition(0), offset)])).collect();

    // The order of the calls counts, and not that of the awaits.
    for commit in commits.into_iter().rev() {
        commit.await.unwrap();
    }
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(60)]);
}

async fn close_sends_the_commits_still_queued(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let consumer = committing_by_hand(&kafka, &group, &topic).await;
    for offset in [300_i64, 200, 100] {
        drop(consumer.commit_offsets([(topic.partition(0), offset)]));
    }

    consumer.close().await.unwrap();

    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(100)]);
}

async fn committing_without_a_group_is_refused(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    let consumer = kafka.consumer().await.assign(topic.partitions()).unwrap();

    let by_hand = consumer.commit_offsets([(topic.partition(0), 0_i64)]).await.unwrap_err();
    let automatic = kafka.consumer().await.auto_commit(true).build().unwrap_err();

    assert_eq!((by_hand.kind(), automatic.kind()), (ErrorKind::Usage, ErrorKind::Config));
    assert_mentions(&by_hand, "group");
    assert_mentions(&automatic, "group");
}
