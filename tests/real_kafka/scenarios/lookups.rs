use std::collections::BTreeMap;

use gracchus::{ErrorKind, Start};
use test_support::kafka::*;

scenarios!(
    beginning_and_end_offsets_need_no_assignment,
    offsets_for_times_find_the_first_record_at_or_after,
    committed_leaves_out_partitions_without_a_commit,
    lag_is_the_distance_from_the_position_to_the_end,
    the_client_describes_topics,
);

async fn beginning_and_end_offsets_need_no_assignment(kafka: Backend) {
    let (full, empty) = (kafka.backlog(2).await, kafka.empty_topic(1).await);
    kafka.delete_records(&full.partition(1), 400).await;
    let partitions = [full.partition(0), full.partition(1), empty.partition(0)];
    let consumer = kafka.consumer().await.build().unwrap();

    let beginnings = consumer.beginning_offsets(&partitions).await.unwrap();
    let ends = consumer.end_offsets(&partitions).await.unwrap();

    assert_eq!(beginnings, partitions.iter().cloned().zip([0, 400, 0]).collect());
    assert_eq!(ends, partitions.iter().cloned().zip([DEPTH, DEPTH, 0]).collect());
}

async fn offsets_for_times_find_the_first_record_at_or_after(kafka: Backend) {
    let timeline = kafka.timeline(3).await;
    let partitions = timeline.topic.partitions();
    let time = |offset| timeline.time_of(offset);
    let consumer = kafka.consumer().await.build().unwrap();

    let times = [time(300), time(1_200) + 1, time(Timeline::DEPTH)];
    let found = consumer.offsets_for_times(partitions.iter().zip(times)).await.unwrap();

    let has_epochs = found.values().flatten().all(|found| found.leader_epoch().is_some());
    assert_eq!(has_epochs, kafka.is_at_least(2, 2));
    let found: Vec<_> = found
        .values()
        .map(|found| found.as_ref().map(|at| (at.offset(), at.timestamp())))
        .collect();
    assert_eq!(found, [Some((300, time(300))), Some((1_201, time(1_201))), None]);

    // The protocol would take a negative time for "latest" or "earliest".
    let negative = consumer.offsets_for_times([(&partitions[0], -1)]).await;
    assert_eq!(negative.unwrap_err().kind(), ErrorKind::Usage);
}

async fn committed_leaves_out_partitions_without_a_commit(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(2).await, kafka.unique_group());
    let consumer = kafka.consumer().await.group(&group).build().unwrap();
    assert_eq!(consumer.committed(topic.partitions()).await.unwrap(), BTreeMap::new());

    kafka.commit(&group, &topic.partition(1), 33).await;

    let committed = consumer.committed(topic.partitions()).await.unwrap();
    assert_eq!(committed, BTreeMap::from([(topic.partition(1), 33.into())]));
}

async fn lag_is_the_distance_from_the_position_to_the_end(kafka: Backend) {
    let topic = kafka.backlog(1).await;
    let partition = topic.partition(0);
    let mut consumer = kafka.consumer().await.start(Start::Earliest).assign([&partition]).unwrap();

    assert_reads_all(&mut consumer, &topic, 0..250).await;
    assert_eq!(consumer.lag(&partition).unwrap(), Some(DEPTH - 250));
    assert_reads_all(&mut consumer, &topic, 250..DEPTH).await;
    assert_eq!(consumer.lag(&partition).unwrap(), Some(0));

    kafka.produce_sequence(&topic, DEPTH..DEPTH + 40).await;
    eventually("the lag to grow", async || consumer.lag(&partition).unwrap() == Some(40)).await;
}

async fn the_client_describes_topics(kafka: Backend) {
    let topic = kafka.empty_topic(3).await;
    let client = kafka.client().await;

    let partitions = client.partitions_for(&topic.name).await.unwrap();
    let topics = client.list_topics().await.unwrap();

    assert_eq!(partitions.len(), 3);
    for (info, partition) in partitions.iter().zip(topic.partitions()) {
        assert_eq!(info.topic_partition(), &partition);
        assert!(info.replicas().contains(&info.leader().unwrap()));
        assert!(info.in_sync_replicas().contains(&info.leader().unwrap()));
    }
    let listed = topics.iter().find(|listed| listed.name() == topic.name).unwrap();
    assert_eq!((listed.partitions().len(), listed.is_internal()), (3, false));
}
