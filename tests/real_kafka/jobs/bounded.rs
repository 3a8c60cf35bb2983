//! Where a bounded read ends, and how it tells its progress.

use gracchus::{ErrorKind, Event, Isolation, Start, Stop};
use test_support::kafka::*;

use super::{BACKLOG, read_to_end, short_backlog};

scenarios!(
    ranges_give_the_same_records_every_time_until_retention_takes_some,
    a_stop_inside_a_batch_is_exact_in_deliveries_commits_and_progress,
    a_stop_that_does_not_exist_yet_is_waited_for,
    an_open_transaction_does_not_hold_up_the_end,
);

async fn ranges_give_the_same_records_every_time_until_retention_takes_some(kafka: Backend) {
    let (topic, client) = (short_backlog(&kafka, 3).await, kafka.client().await);
    let ranges: Vec<_> = topic.partitions().into_iter().zip([17..203, 5..5, 0..BACKLOG]).collect();
    let open = || client.consumer().assign_ranges(ranges.clone()).unwrap();
    assert_eq!(read_to_end(&mut open()).await, Delivered::of(ranges.clone()));

    kafka.produce_sequence(&topic, BACKLOG..2 * BACKLOG).await;
    kafka.delete_records(&topic.partition(0), 17).await;
    kafka.delete_records(&topic.partition(1), 100).await;
    assert_eq!(read_to_end(&mut open()).await, Delivered::of(ranges.clone()));

    kafka.delete_records(&topic.partition(0), 18).await;
    let mut consumer = open();
    let (delivered, error) = read_despite_error(&mut consumer, BACKLOG).await;
    assert_eq!(delivered, Delivered::of([ranges[2].clone()]));
    assert_eq!((error.kind(), error.offset()), (ErrorKind::OffsetOutOfRange, Some(17)));
    assert!(consumer.next_batch().await.is_err(), "an incomplete read must not end");
}

async fn a_stop_inside_a_batch_is_exact_in_deliveries_commits_and_progress(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let partition = topic.partition(0);
    let builder = kafka.consumer().await.group(&group).start(Start::offsets([(&partition, 10)]));
    let builder = builder.stop(Stop::offsets([(&partition, 110)]));
    let mut consumer = builder.assign([&partition]).unwrap();
    for done in (0..100).step_by(25) {
        let progress = consumer.progress().unwrap();
        assert_eq!((progress.done(), progress.total()), (done, 100));
        read(&mut consumer, 25).await;
    }
    for _ in 0..2 {
        assert!(matches!(consumer.poll().await, Ok(Event::End)));
    }
    assert_eq!(consumer.progress().unwrap().done(), 100);

    consumer.seek(&partition, 100).unwrap();
    assert_eq!(read_to_end(&mut consumer).await, Delivered::of([(partition.clone(), 100..110)]));
    consumer.seek(&partition, 200).unwrap();
    assert_eq!(read_to_end(&mut consumer).await.count(), 0);
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(110)]);
}

async fn a_stop_that_does_not_exist_yet_is_waited_for(kafka: Backend) {
    let topic = short_backlog(&kafka, 2).await;
    let listed = topic.partition(0);
    let builder = kafka.consumer().await.stop(Stop::offsets([(&listed, BACKLOG + 5)]));
    let mut consumer = builder.assign_topics([&topic.name]).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..BACKLOG).await;
    assert_no_records(&mut consumer).await;
    kafka.produce_sequence(&topic, BACKLOG..2 * BACKLOG).await;
    assert_eq!(read_to_end(&mut consumer).await, Delivered::of([(listed, BACKLOG..BACKLOG + 5)]));
}

async fn an_open_transaction_does_not_hold_up_the_end(kafka: Backend) {
    let topic = short_backlog(&kafka, 1).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&topic.partition(0), &NewRecord::repeated("open", 5)).await;
    for stop in [Stop::Latest, Stop::Timestamp(i64::MAX)] {
        let builder = kafka.consumer().await.isolation(Isolation::ReadCommitted).stop(stop);
        let delivered = read_to_end(&mut builder.assign_topics([&topic.name]).unwrap()).await;
        assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..BACKLOG));
    }
    producer.abort().await;
    producer.close().await;
}
