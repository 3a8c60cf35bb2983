use gracchus::{OffsetResetStrategy, Start};
use test_support::kafka::*;

scenarios!(
    committed_resumes_and_otherwise_starts_at_the_end,
    committed_without_a_commit_follows_the_reset_strategy,
    committed_without_a_group_follows_the_reset_strategy,
    earliest_ignores_commits_and_starts_at_the_first_record_left,
    latest_ignores_commits_and_reads_only_new_records,
    timestamp_starts_at_the_first_record_at_or_after_it,
    timestamp_past_the_last_record_starts_at_the_end,
    offsets_fall_back_to_commits_and_then_to_the_beginning,
);

async fn committed_resumes_and_otherwise_starts_at_the_end(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 777).await;

    let mut consumer = kafka.consumer().await.group(&group).assign(topic.partitions()).unwrap();

    assert_eq!(positions(&consumer).await, [777, DEPTH]);
    assert_reads(&mut consumer, [(topic.partition(0), 777..DEPTH)]).await;
}

async fn committed_without_a_commit_follows_the_reset_strategy(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 777).await;

    let builder = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::Earliest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let expected = [(topic.partition(0), 777..DEPTH), (topic.partition(1), 0..DEPTH)];
    assert_reads(&mut consumer, expected).await;
}

async fn committed_without_a_group_follows_the_reset_strategy(kafka: Backend) {
    let topic = kafka.backlog(2).await;

    let by_default = kafka.consumer().await.assign(topic.partitions()).unwrap();
    let builder = kafka.consumer().await.reset(OffsetResetStrategy::Earliest);
    let earliest = builder.assign(topic.partitions()).unwrap();

    assert_eq!(positions(&by_default).await, [DEPTH, DEPTH]);
    assert_eq!(positions(&earliest).await, [0, 0]);
}

async fn earliest_ignores_commits_and_starts_at_the_first_record_left(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 777).await;
    kafka.delete_records(&topic.partition(1), 1_234).await;

    let builder = kafka.consumer().await.group(&group).start(Start::Earliest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let expected = [(topic.partition(0), 0..DEPTH), (topic.partition(1), 1_234..DEPTH)];
    assert_reads(&mut consumer, expected).await;
}

async fn latest_ignores_commits_and_reads_only_new_records(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 777).await;

    let builder = kafka.consumer().await.group(&group).start(Start::Latest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    assert_eq!(positions(&consumer).await, [DEPTH, DEPTH]);
    kafka.produce_sequence(&topic, DEPTH..DEPTH + 500).await;
    assert_reads_all(&mut consumer, &topic, DEPTH..DEPTH + 500).await;
}

async fn timestamp_starts_at_the_first_record_at_or_after_it(kafka: Backend) {
    let (timeline, group) = (kafka.timeline(2).await, kafka.unique_group());
    let topic = &timeline.topic;
    kafka.commit(&group, &topic.partition(0), 5).await;

    let exact = timeline.time_of(700);
    for (millis, first) in [(0, 0), (exact - 1, 700), (exact, 700), (exact + 1, 701)] {
        let builder = kafka.consumer().await.group(&group).start(Start::Timestamp(millis));
        let mut consumer = builder.assign(topic.partitions()).unwrap();
        assert_reads_all(&mut consumer, topic, first..Timeline::DEPTH).await;
    }
}

async fn timestamp_past_the_last_record_starts_at_the_end(kafka: Backend) {
    let timeline = kafka.timeline(1).await;
    let partition = timeline.topic.partition(0);
    let (just_past, far_in_the_future) = (Timeline::DEPTH, Timeline::DEPTH * 2);
    let mut consumers = Vec::new();
    for millis in [timeline.time_of(just_past), timeline.time_of(far_in_the_future)] {
        let builder = kafka.consumer().await.start(Start::Timestamp(millis));
        let consumer = builder.assign([&partition]).unwrap();
        assert_eq!(positions(&consumer).await, [Timeline::DEPTH]);
        consumers.push(consumer);
    }

    let new = kafka.produce(&partition, &NewRecord::repeated("new", 10)).await;

    for consumer in &mut consumers {
        assert_reads(consumer, [(partition.clone(), new.clone())]).await;
    }
}

async fn offsets_fall_back_to_commits_and_then_to_the_beginning(kafka: Backend) {
    let (topic, group) = (kafka.backlog(3).await, kafka.unique_group());
    kafka.commit(&group, &topic.partition(0), 111).await;
    kafka.commit(&group, &topic.partition(1), 222).await;

    let start = Start::offsets([(topic.partition(0), 5_000)]);
    let builder = kafka.consumer().await.group(&group).start(start);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let expected = [5_000..DEPTH, 222..DEPTH, 0..DEPTH];
    assert_reads(&mut consumer, topic.partitions().into_iter().zip(expected)).await;
}
