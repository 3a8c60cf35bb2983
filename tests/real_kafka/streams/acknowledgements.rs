use std::collections::BTreeSet;

use gracchus::{ErrorKind, Isolation, Stop};
use tokio::task::{JoinSet, yield_now};

use super::*;

scenarios!(
    records_finish_in_any_order_on_many_tasks,
    only_the_finished_prefix_is_committed_across_gaps,
    a_dropped_record_holds_the_commit_back_and_is_reported,
    resuming_after_a_dropped_record_gives_no_earlier_one_up,
    a_partition_at_its_limit_waits_for_an_acknowledgement,
    there_is_one_reader_at_a_time,
);

async fn records_finish_in_any_order_on_many_tasks(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 3).await, kafka.unique_group());
    // So low a limit makes the stream wait for acknowledgements from other threads all the time.
    let builder = in_group(&kafka, &group).await.max_in_flight_per_partition(4).stop(Stop::Latest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let (mut stream, mut tasks) = (consumer.stream().unwrap(), JoinSet::new());
    let mut seen = BTreeSet::new();
    while let Some(record) = next(&mut stream).await {
        assert!(seen.insert((record.partition(), record.offset())), "{record:?} again");
        tasks.spawn(async move {
            for _ in 0..record.offset() * 7 % 11 {
                yield_now().await;
            }
            record.ack()
        });
    }
    consumer.close().await.unwrap();
    assert_eq!(tasks.join_all().await, [true; 3 * BACKLOG as usize]);
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(BACKLOG); 3]);
}

async fn only_the_finished_prefix_is_committed_across_gaps(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let (partition, pair) = (topic.partition(0), NewRecord::repeated("x", 2));
    kafka.produce(&partition, &pair).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &pair).await;
    producer.abort().await;
    producer.begin().await;
    producer.send(&partition, &pair).await;
    producer.commit().await;
    producer.close().await;

    let builder = in_group(&kafka, &group).await.isolation(Isolation::ReadCommitted);
    let mut consumer = builder.stop(Stop::offsets([(&partition, 8)])).assign([&partition]).unwrap();
    let mut stream = consumer.stream().unwrap();
    let mut records = take(&mut stream, 4).await;
    assert!(next(&mut stream).await.is_none());
    for (offset, finished) in [(1, 0), (6, 0), (0, 5), (5, 8)] {
        let index = records.iter().position(|record| record.offset() == offset).unwrap();
        assert!(records.remove(index).ack());
        assert_eq!(checkpointed(&consumer), [Some(finished)]);
        consumer.commit().await.unwrap();
        assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(finished)]);
    }
}

async fn a_dropped_record_holds_the_commit_back_and_is_reported(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let mut consumer = in_group(&kafka, &group).await.assign(topic.partitions()).unwrap();
    let mut stream = consumer.stream().unwrap();
    for record in take(&mut stream, 10).await.into_iter().filter(|record| record.offset() != 3) {
        assert!(record.ack());
    }
    let error = stream.recv().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unacknowledged);
    assert_eq!((error.topic_partition(), error.offset()), (Some(&topic.partition(0)), Some(3)));

    assert!(next(&mut stream).await.unwrap().ack());
    let before_the_seek = next(&mut stream).await.unwrap();
    assert_eq!(checkpointed(&consumer), [Some(3)]);
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(3)]);

    consumer.seek(topic.partition(0), error.resume_offset().unwrap()).unwrap();
    let again = take(&mut stream, 20).await;
    assert!(!before_the_seek.ack());
    assert!(again.into_iter().all(|record| record.ack()));
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(23)]);
}

async fn resuming_after_a_dropped_record_gives_no_earlier_one_up(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let mut consumer = in_group(&kafka, &group).await.assign(topic.partitions()).unwrap();
    let mut stream = consumer.stream().unwrap();
    let mut records = take(&mut stream, 10).await;
    drop(records.remove(7));
    let _still_being_handled = records.remove(2);
    assert!(records.into_iter().all(|record| record.ack()));

    let error = stream.recv().await.unwrap_err();
    assert_eq!((error.offset(), error.resume_offset()), (Some(7), Some(2)));
    consumer.seek(topic.partition(0), error.resume_offset().unwrap()).unwrap();
    consumer.commit().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(2)]);
}

async fn a_partition_at_its_limit_waits_for_an_acknowledgement(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 2).await, kafka.unique_group());
    let builder = in_group(&kafka, &group).await.max_in_flight_per_partition(5);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let mut stream = consumer.stream().unwrap();
    let mut held = take(&mut stream, 10).await;
    assert_waits(&mut stream).await;
    assert!(consumer.state().partitions().all(|(_, state)| state.in_flight() == 5));

    let mut newest = held.pop().unwrap();
    let partition = newest.partition();
    for offset in 5..BACKLOG {
        assert!(newest.ack());
        newest = next(&mut stream).await.unwrap();
        assert_eq!((newest.partition(), newest.offset()), (partition, offset));
    }
    assert_eq!(checkpointed(&consumer), [Some(0); 2]);
}

async fn there_is_one_reader_at_a_time(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let mut consumer = in_group(&kafka, &group).await.assign(topic.partitions()).unwrap();
    read(&mut consumer, 5).await;
    let mut stream = consumer.stream().unwrap();
    let held = next(&mut stream).await.unwrap();
    assert_eq!(consumer.stream().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(consumer.partition_streams().unwrap_err().kind(), ErrorKind::Usage);
    drop(stream);
    assert_eq!(consumer.poll().await.unwrap_err().kind(), ErrorKind::Usage);

    assert!(next(&mut consumer.stream().unwrap()).await.unwrap().ack());
    assert_eq!(checkpointed(&consumer), [Some(5)]);
    assert!(held.ack());
    assert_eq!(checkpointed(&consumer), [Some(7)]);
}
