use std::time::Duration;

use gracchus::{
    CommittedOffset, Consumer, ErrorKind, Event, OffsetResetStrategy, ResetCause, Start,
    TopicPartition,
};
use test_support::kafka::*;

scenarios!(
    each_strategy_picks_a_start_without_an_event,
    none_reports_the_missing_offset_while_other_partitions_go_on,
    each_strategy_recovers_from_a_seek_past_the_end,
    each_strategy_recovers_from_a_commit_whose_records_were_deleted,
    none_reports_out_of_range_until_a_seek,
    records_deleted_during_a_read_are_reported_as_a_gap,
    a_reset_is_logged_as_a_warning_with_its_gap,
    a_commit_past_the_end_of_its_epoch_is_a_truncation,
    none_reports_a_truncation_as_an_error,
);

const END: i64 = Timeline::DEPTH;

/// Each strategy that moves by itself, and where it leads.
fn strategies(timeline: &Timeline, log_start: i64) -> [(OffsetResetStrategy, i64); 4] {
    let since_the_last_record = Duration::from_secs(60);
    [
        (OffsetResetStrategy::Earliest, log_start),
        (OffsetResetStrategy::Latest, END),
        (OffsetResetStrategy::ByDuration(timeline.age_of(1_500)), 1_500),
        (OffsetResetStrategy::ByDuration(since_the_last_record), END),
    ]
}

async fn assert_resets(consumer: &mut Consumer, partition: &TopicPartition, from: i64, to: i64) {
    let reset = next_reset(consumer).await;
    assert_eq!(reset.topic_partition(), partition);
    assert_eq!(
        (reset.cause(), reset.old_offset(), reset.new_offset()),
        (ResetCause::OutOfRange, from, to)
    );
    assert_eq!(positions(consumer).await, [to]);
    assert_reads(consumer, [(partition.clone(), to..END)]).await;
}

async fn each_strategy_picks_a_start_without_an_event(kafka: Backend) {
    let timeline = kafka.timeline(1).await;
    let partition = timeline.topic.partition(0);
    let mut started = Vec::new();
    for (strategy, first) in strategies(&timeline, 0) {
        let builder = kafka.consumer().await.group(kafka.unique_group()).reset(strategy);
        let consumer = builder.assign([&partition]).unwrap();
        assert_eq!(positions(&consumer).await, [first], "{strategy:?}");
        started.push((consumer, first));
    }

    kafka.produce(&partition, &[NewRecord::of("new")]).await;

    for (mut consumer, first) in started {
        match consumer.poll().await.unwrap() {
            Event::Records(batch) => assert_eq!(batch.get(0).unwrap().offset(), first),
            other => panic!("expected records, got {other:?}"),
        }
    }
}

async fn none_reports_the_missing_offset_while_other_partitions_go_on(kafka: Backend) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    let (known, unknown) = (topic.partition(0), topic.partition(1));
    kafka.commit(&group, &known, 100).await;
    let builder = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::None);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let (delivered, error) = read_despite_error(&mut consumer, DEPTH - 100).await;

    assert_eq!(delivered, Delivered::of([(known, 100..DEPTH)]));
    assert_eq!((error.kind(), error.topic_partition()), (ErrorKind::NoOffset, Some(&unknown)));
    assert_mentions(&error, &unknown);
    let position = patiently("an error", consumer.position(&unknown)).await;
    assert_eq!(position.unwrap_err().kind(), ErrorKind::NoOffset);

    consumer.seek(&unknown, 9_000).unwrap();
    assert_reads(&mut consumer, [(unknown, 9_000..DEPTH)]).await;
}

async fn each_strategy_recovers_from_a_seek_past_the_end(kafka: Backend) {
    let timeline = kafka.timeline(1).await;
    let partition = timeline.topic.partition(0);
    for (strategy, target) in strategies(&timeline, 0) {
        let mut consumer = kafka.consumer().await.reset(strategy).assign([&partition]).unwrap();
        consumer.seek(&partition, END + 1).unwrap();
        assert_resets(&mut consumer, &partition, END + 1, target).await;
    }
}

async fn each_strategy_recovers_from_a_commit_whose_records_were_deleted(kafka: Backend) {
    let (timeline, group) = (kafka.timeline(1).await, kafka.unique_group());
    let partition = timeline.topic.partition(0);
    kafka.commit(&group, &partition, 100).await;
    kafka.delete_records(&partition, 600).await;
    for (strategy, target) in strategies(&timeline, 600) {
        let builder = kafka.consumer().await.group(&group).auto_commit(false).reset(strategy);
        let mut consumer = builder.assign([&partition]).unwrap();
        assert_resets(&mut consumer, &partition, 100, target).await;
    }
}

async fn none_reports_out_of_range_until_a_seek(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let partition = topic.partition(0);
    kafka.delete_records(&partition, 600).await;
    let builder = kafka.consumer().await.reset(OffsetResetStrategy::None);
    let mut consumer = builder.assign([&partition]).unwrap();

    for offset in [599, DEPTH + 1] {
        consumer.seek(&partition, offset).unwrap();
        let error = next_error(&mut consumer).await;
        assert_eq!(error.kind(), ErrorKind::OffsetOutOfRange);
        assert_eq!((error.topic_partition(), error.offset()), (Some(&partition), Some(offset)));
    }
    assert_eq!(next_error(&mut consumer).await.kind(), ErrorKind::OffsetOutOfRange);

    consumer.seek_to_beginning([&partition]).unwrap();
    assert_reads_all(&mut consumer, &topic, 600..DEPTH).await;
}

async fn records_deleted_during_a_read_are_reported_as_a_gap(kafka: Backend) {
    let partition = kafka.backlog(1).await.partition(0);
    let builder = kafka.consumer().await.start(Start::Earliest).memory_budget(128 * 1024);
    let mut consumer = builder.assign([&partition]).unwrap();
    assert_reads(&mut consumer, [(partition.clone(), 0..10)]).await;

    kafka.delete_records(&partition, 10_000).await;

    // What was fetched before the deletion may still come.
    let mut delivered = Delivered::default();
    let reset = loop {
        match patiently("a reset", consumer.poll()).await.unwrap() {
            Event::Records(batch) => delivered.add(&batch),
            Event::Reset(reset) => break reset,
            _ => {}
        }
    };
    assert_eq!(delivered, Delivered::of([(partition.clone(), 10..reset.old_offset())]));
    assert_eq!((reset.cause(), reset.new_offset()), (ResetCause::OutOfRange, 10_000));
    assert_reads(&mut consumer, [(partition, 10_000..DEPTH)]).await;
}

async fn a_reset_is_logged_as_a_warning_with_its_gap(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    kafka.delete_records(&topic.partition(0), 7_654).await;
    let start = Start::offsets([(topic.partition(0), 4_321)]);
    let builder = kafka.consumer().await.group(&group).start(start);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    next_reset(&mut consumer).await;

    let lines = logged_lines_with(&topic.name);
    // Only the consumer's span can bring the group into the line.
    let wanted = ["WARN", "4321", "7654", &group];
    assert!(lines.iter().any(|line| wanted.iter().all(|text| line.contains(text))), "{lines:#?}");
}

/// A position that claims more records of the current epoch than the log has.
async fn consumer_beyond_its_epoch(kafka: &Backend, strategy: OffsetResetStrategy) -> Consumer {
    let partition = kafka.backlog(1).await.partition(0);
    let builder = kafka.consumer().await.start(Start::Earliest).reset(strategy);
    let mut consumer = builder.assign([&partition]).unwrap();
    let epoch = read(&mut consumer, 1).await[0].leader_epoch().unwrap();
    let commit = CommittedOffset::new(DEPTH + 500).with_leader_epoch(epoch);
    consumer.seek_with_epoch(&partition, &commit).unwrap();
    consumer
}

async fn a_commit_past_the_end_of_its_epoch_is_a_truncation(kafka: Backend) {
    let mut consumer = consumer_beyond_its_epoch(&kafka, OffsetResetStrategy::Earliest).await;

    let reset = next_reset(&mut consumer).await;

    assert_eq!(reset.cause(), ResetCause::Truncation);
    assert_eq!((reset.old_offset(), reset.new_offset()), (DEPTH + 500, DEPTH));
}

async fn none_reports_a_truncation_as_an_error(kafka: Backend) {
    let mut consumer = consumer_beyond_its_epoch(&kafka, OffsetResetStrategy::None).await;

    let error = next_error(&mut consumer).await;

    assert_eq!(error.kind(), ErrorKind::LogTruncated);
    assert_eq!(error.topic_partition(), consumer.assignment().first());
    assert_mentions(&error, DEPTH);
}
