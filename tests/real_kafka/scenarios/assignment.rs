use gracchus::{ErrorKind, FetchState, OffsetResetStrategy, Start, SubscriptionType};
use test_support::kafka::*;

scenarios!(
    partitions_that_stay_assigned_keep_their_state,
    unsubscribe_forgets_everything,
    calls_on_unassigned_partitions_are_refused,
    the_state_shows_each_offset_of_a_partition,
);

async fn partitions_that_stay_assigned_keep_their_state(kafka: Backend) {
    let topic = kafka.backlog(3).await;
    let [kept, removed, added] = [0, 1, 2].map(|index| topic.partition(index));
    let builder = kafka.consumer().await.start(Start::Earliest);
    let mut consumer = builder.assign([&kept, &removed]).unwrap();
    consumer.pause([&removed]).unwrap();
    assert_reads(&mut consumer, [(kept.clone(), 0..100)]).await;
    consumer.resume([&removed]).unwrap();
    consumer.pause([&kept]).unwrap();
    assert_reads(&mut consumer, [(removed.clone(), 0..100)]).await;

    consumer.assign([&kept, &added]).unwrap();
    assert_eq!(consumer.assignment(), [kept.clone(), added.clone()]);
    assert_reads(&mut consumer, [(added, 0..DEPTH)]).await;

    consumer.assign([&kept, &removed]).unwrap();
    consumer.resume([&kept]).unwrap();
    assert_reads(&mut consumer, [(kept, 100..DEPTH), (removed, 0..DEPTH)]).await;
}

async fn unsubscribe_forgets_everything(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let mut consumer = kafka.consumer().await.start(Start::Earliest).build().unwrap();
    assert_eq!(consumer.state().subscription_type(), SubscriptionType::None);
    consumer.assign(topic.partitions()).unwrap();
    assert_eq!(consumer.state().subscription_type(), SubscriptionType::Manual);
    assert_reads_all(&mut consumer, &topic, 0..100).await;
    consumer.pause(topic.partitions()).unwrap();

    consumer.unsubscribe();

    assert_eq!(consumer.state().subscription_type(), SubscriptionType::None);
    assert_eq!(consumer.assignment(), []);
    assert_eq!(next_error(&mut consumer).await.kind(), ErrorKind::Usage);
    consumer.assign(topic.partitions()).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;
}

async fn calls_on_unassigned_partitions_are_refused(kafka: Backend) {
    let topic = kafka.empty_topic(2).await;
    let (assigned, other) = (topic.partition(0), topic.partition(1));
    let consumer = kafka.consumer().await.assign([&assigned]).unwrap();

    let errors = [
        consumer.seek(&other, 0).unwrap_err(),
        consumer.seek_to_beginning([&other]).unwrap_err(),
        consumer.seek_to_end([&other]).unwrap_err(),
        consumer.pause([&other]).unwrap_err(),
        consumer.resume([&other]).unwrap_err(),
        consumer.lag(&other).unwrap_err(),
        consumer.position(&other).await.unwrap_err(),
    ];

    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
        assert_mentions(&error, &other);
    }
    assert_eq!(consumer.seek(&assigned, -1).unwrap_err().kind(), ErrorKind::Usage);
}

async fn the_state_shows_each_offset_of_a_partition(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let partition = topic.partition(0);
    kafka.delete_records(&partition, 50).await;
    kafka.commit(&group, &partition, 100).await;
    let builder = kafka.consumer().await.group(&group).auto_commit(false);
    let mut consumer = builder.assign([&partition]).unwrap();
    assert_reads_all(&mut consumer, &topic, 100..130).await;
    assert_reads_all(&mut consumer, &topic, 130..131).await;
    consumer.pause([&partition]).unwrap();

    let snapshot = consumer.state();

    let state = snapshot.partition(&partition).unwrap();
    assert_eq!(state.log_start_offset(), Some(50));
    assert_eq!(state.committed(), Some(100));
    assert_eq!(state.processed(), Some(130));
    assert_eq!(state.position(), Some(131));
    assert_eq!(state.high_watermark(), Some(DEPTH));
    assert_eq!(state.fetch_state(), FetchState::Fetching);
    assert_eq!(state.reset_strategy(), OffsetResetStrategy::Latest);
    assert!(state.is_paused());
    assert!(state.leader().is_some());
}
