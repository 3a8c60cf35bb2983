use std::time::Duration;

use gracchus::{
    Consumer, ErrorKind, Event, OffsetResetStrategy, ResetCause, Start, TopicPartition,
};
use test_support::kafka::*;

scenarios!(
    a_topic_created_again_is_reported_and_read_from_its_beginning,
    none_reports_a_topic_created_again_as_an_error,
    assign_topics_reads_added_partitions_from_their_beginning,
    an_unknown_topic_is_reported_and_not_created,
    an_unknown_topic_is_read_once_it_exists,
    an_unknown_partition_is_reported_while_the_others_go_on,
);

async fn next_assigned(consumer: &mut Consumer) -> Vec<TopicPartition> {
    poll_until(consumer, "an assignment", |outcome| match outcome {
        Ok(Event::Assigned(partitions)) => Some(partitions.clone()),
        _ => None,
    })
    .await
}

/// Polls past the reports that the topic is missing, which depend on how long it was.
async fn once_the_topic_exists(consumer: &mut Consumer) -> gracchus::Result<Event> {
    patiently("the topic to be found", async {
        loop {
            match consumer.poll().await {
                Err(error) if error.kind() == ErrorKind::UnknownTopic => {}
                Ok(Event::Outage(_) | Event::Recovered) => {}
                outcome => return outcome,
            }
        }
    })
    .await
}

/// The new topic is longer than the position in the old one, so offsets alone reveal nothing.
async fn read_then_recreate(kafka: &Backend, strategy: OffsetResetStrategy) -> (Topic, Consumer) {
    let topic = kafka.empty_topic(1).await;
    kafka.produce_sequence(&topic, 0..500).await;
    let builder = kafka.consumer().await.start(Start::Earliest).reset(strategy);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..500).await;
    kafka.delete_topic(&topic).await;
    kafka.create_topic(&topic).await;
    kafka.produce_sequence(&topic, 0..DEPTH).await;
    (topic, consumer)
}

async fn a_topic_created_again_is_reported_and_read_from_its_beginning(kafka: Backend) {
    let (topic, mut consumer) = read_then_recreate(&kafka, OffsetResetStrategy::Earliest).await;

    let outcome = once_the_topic_exists(&mut consumer).await;

    let Ok(Event::Reset(reset)) = outcome else { panic!("expected a reset, got {outcome:?}") };
    assert_eq!(
        (reset.cause(), reset.old_offset(), reset.new_offset()),
        (ResetCause::TopicRecreated, 500, 0)
    );
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;
}

async fn none_reports_a_topic_created_again_as_an_error(kafka: Backend) {
    let (topic, mut consumer) = read_then_recreate(&kafka, OffsetResetStrategy::None).await;

    let error = once_the_topic_exists(&mut consumer).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::TopicRecreated);
    assert_mentions(&error, &topic.name);
    consumer.seek(topic.partition(0), 20).unwrap();
    assert_reads_all(&mut consumer, &topic, 20..DEPTH).await;
}

async fn assign_topics_reads_added_partitions_from_their_beginning(kafka: Backend) {
    let mut topic = kafka.backlog(2).await;
    let builder = kafka.client_builder().metadata_max_age(Duration::from_millis(200));
    let client = builder.connect().await.unwrap();
    let builder = client.consumer().start(Start::Earliest);
    let mut consumer = builder.assign_topics([topic.name.as_str()]).unwrap();
    assert_eq!(next_assigned(&mut consumer).await, topic.partitions());
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;

    kafka.add_partitions(&mut topic, 1).await;
    let added = kafka.produce(&topic.partition(2), &NewRecord::repeated("added", 500)).await;

    assert_eq!(next_assigned(&mut consumer).await, [topic.partition(2)]);
    assert_eq!(consumer.assignment(), topic.partitions());
    assert_reads(&mut consumer, [(topic.partition(2), added)]).await;
}

async fn an_unknown_topic_is_reported_and_not_created(kafka: Backend) {
    let topic = kafka.unique_topic(1);
    let client = kafka.client().await;
    let mut by_partition = client.consumer().assign(topic.partitions()).unwrap();
    let mut by_topic = client.consumer().assign_topics([topic.name.as_str()]).unwrap();
    let unassigned = client.consumer().build().unwrap();

    let errors = tokio::join!(
        next_error(&mut by_partition),
        next_error(&mut by_topic),
        async { patiently("an error", client.partitions_for(&topic.name)).await.unwrap_err() },
        async {
            patiently("an error", unassigned.end_offsets(topic.partitions())).await.unwrap_err()
        },
    );

    for error in <[_; 4]>::from(errors) {
        assert_eq!(error.kind(), ErrorKind::UnknownTopic, "{error}");
        assert_mentions(&error, &topic.name);
    }
    assert!(!kafka.topic_exists(&topic).await);
}

async fn an_unknown_topic_is_read_once_it_exists(kafka: Backend) {
    let topic = kafka.unique_topic(2);
    let builder = kafka.consumer().await.start(Start::Earliest);
    let mut consumer = builder.assign_topics([topic.name.as_str()]).unwrap();
    assert_eq!(next_error(&mut consumer).await.kind(), ErrorKind::UnknownTopic);

    kafka.create_topic(&topic).await;
    kafka.produce_sequence(&topic, 0..DEPTH).await;

    let outcome = once_the_topic_exists(&mut consumer).await;
    assert!(matches!(outcome, Ok(Event::Assigned(_))), "{outcome:?}");
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;
}

async fn an_unknown_partition_is_reported_while_the_others_go_on(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let (known, unknown) = (topic.partition(0), topic.partition(7));
    let builder = kafka.consumer().await.start(Start::Earliest);
    let mut consumer = builder.assign([&known, &unknown]).unwrap();

    let (delivered, error) = read_despite_error(&mut consumer, DEPTH).await;

    assert_eq!(delivered, Delivered::of([(known, 0..DEPTH)]));
    assert_eq!(
        (error.kind(), error.topic_partition()),
        (ErrorKind::UnknownPartition, Some(&unknown))
    );
    assert_mentions(&error, &unknown);
    let lookup = patiently("an error", consumer.end_offsets([&unknown])).await;
    assert_eq!(lookup.unwrap_err().kind(), ErrorKind::UnknownPartition);
}
