use gracchus::Stop;
use tokio::task::JoinSet;

use super::*;

scenarios!(
    a_task_for_each_partition_reads_to_the_stop,
    a_stream_appears_and_ends_with_its_assignment,
    a_partition_whose_stream_is_dropped_is_offered_again,
);

async fn a_task_for_each_partition_reads_to_the_stop(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 4).await, kafka.unique_group());
    let builder = in_group(&kafka, &group).await.heartbeat_interval(Duration::from_millis(50));
    let mut consumer = builder.stop(Stop::Latest).subscribe([&topic.name]).unwrap();
    let (mut streams, mut tasks) = (consumer.partition_streams().unwrap(), JoinSet::new());
    while let Some(mut stream) = next(&mut streams).await {
        tasks.spawn(async move {
            for offset in 0..BACKLOG {
                let record = next(&mut stream).await.unwrap();
                assert_eq!(record.partition(), stream.topic_partition().partition());
                assert_eq!(record.offset(), offset);
                assert!(record.ack());
            }
            assert!(next(&mut stream).await.is_none());
        });
    }
    assert_eq!(tasks.join_all().await.len(), 4);
    consumer.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(BACKLOG); 4]);
}

async fn a_stream_appears_and_ends_with_its_assignment(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 2).await, kafka.unique_group());
    let mut consumer = in_group(&kafka, &group).await.assign([topic.partition(0)]).unwrap();
    let mut streams = consumer.partition_streams().unwrap();
    let mut first = next(&mut streams).await.unwrap();
    let late = next(&mut first).await.unwrap();
    assert_waits(&mut streams).await;

    consumer.assign([topic.partition(1)]).unwrap();
    let second = next(&mut streams).await.unwrap();
    assert_eq!(second.topic_partition(), &topic.partition(1));
    consumer.assign(topic.partitions()).unwrap();
    let mut successor = next(&mut streams).await.unwrap();
    let again = next(&mut successor).await.unwrap();
    assert_eq!((again.partition(), again.offset()), (0, 0));

    assert!(next(&mut first).await.is_none());
    drop(first);
    assert_waits(&mut streams).await;
    assert!(!late.ack());
    assert!(again.ack());
}

async fn a_partition_whose_stream_is_dropped_is_offered_again(kafka: Backend) {
    let (topic, group) = (short_backlog(&kafka, 1).await, kafka.unique_group());
    let mut consumer = in_group(&kafka, &group).await.assign(topic.partitions()).unwrap();
    let (mut streams, mut held) = (consumer.partition_streams().unwrap(), Vec::new());
    for offset in 0..3 {
        let mut stream = next(&mut streams).await.unwrap();
        let record = next(&mut stream).await.unwrap();
        assert_eq!(record.offset(), offset);
        held.push(record);
        assert_waits(&mut streams).await;
    }
    assert!(held.into_iter().all(|record| record.ack()));
    assert_eq!(checkpointed(&consumer), [Some(3)]);
}
