//! A bounded read that is merged by timestamp.

use std::collections::VecDeque;

use gracchus::{Isolation, Stop};

use super::*;

scenarios!(partitions_are_merged_past_markers_and_aborted_records);

/// Each record's time, partition and offset.
type Order = Vec<(i64, i32, i64)>;

async fn read_up_to(consumer: &mut Consumer, count: usize) -> Order {
    let mut order = Vec::new();
    while order.len() < count
        && let Some(record) = patiently("a record", consumer.recv()).await.unwrap()
    {
        order.push((record.event_time().unwrap(), record.partition(), record.offset()));
    }
    order
}

/// The definition: the lowest of the partitions' next records, again and again.
fn merged(times: &[Vec<i64>]) -> Order {
    let log = |(partition, times): (i32, &Vec<i64>)| {
        VecDeque::from_iter(times.iter().zip(0..).map(|(time, offset)| (*time, partition, offset)))
    };
    let mut logs = Vec::from_iter((0..).zip(times).map(log));
    let next =
        || logs.iter_mut().filter(|log| !log.is_empty()).min_by_key(|log| log[0])?.pop_front();
    std::iter::from_fn(next).collect()
}

async fn partitions_are_merged_past_markers_and_aborted_records(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[10, 30, 20, 60], &[], &[30]]).await;
    let writer = kafka.transactional_producer().await;
    for (time, commits) in [(5, false), (40, true), (50, false)] {
        writer.begin().await;
        writer.send(&topic.partition(2), &at([time])).await;
        if commits { writer.commit().await } else { writer.abort().await }
    }
    writer.close().await;
    let builder = kafka.consumer().await.start(Start::Earliest).isolation(Isolation::ReadCommitted);
    let builder = builder.stop(Stop::offsets([(topic.partition(2), 7)])).merge_by_timestamp(true);
    let order = read_up_to(&mut builder.assign_topics([&topic.name]).unwrap(), usize::MAX).await;
    assert_eq!(order, [(10, 0, 0), (30, 0, 1), (20, 0, 2), (30, 2, 0), (40, 2, 3), (60, 0, 3)]);
}

#[tokio::test(start_paused = true)]
async fn the_order_is_the_same_whatever_the_budget_and_across_a_restore() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let clicks = Clicks::new(rng.usize(1..=3), 6);
        let times = Vec::from_iter((0..6).map(|partition| {
            let step = rng.i64(1..20);
            let times = Vec::from_iter((0..rng.i64(0..120)).map(|n| n * step + rng.i64(0..10)));
            times
                .chunks(rng.usize(1..40))
                .for_each(|batch| clicks.write(partition, batch.to_vec()));
            times
        }));
        let budget = [1, 10_000, 40_000, 64 << 20][seed as usize % 4];
        let builder = clicks.consumer().await.stop(Stop::Latest).memory_budget(budget);
        let builder = builder.merge_by_timestamp(true);
        let mut first = builder.clone().assign_topics([CLICKS]).unwrap();
        let mut order = read_up_to(&mut first, rng.usize(..200)).await;
        let mut second = builder.restore(first.checkpoint()).assign_topics([CLICKS]).unwrap();
        while let Some(batch) = patiently("a batch", second.next_batch()).await.unwrap() {
            order.extend(
                batch.iter().map(|it| (it.timestamp().unwrap(), it.partition(), it.offset())),
            );
        }
        assert_eq!(order, merged(&times), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn decompressed_batches_of_many_partitions_stay_within_the_budget() {
    let (clicks, budget) = (Clicks::new(1, 40), 1 << 20);
    let client = Client::builder(clicks.0.bootstrap()).connector(clicks.0.connector());
    let producer =
        client.connect().await.unwrap().producer().compression(gracchus::Compression::Lz4);
    let producer = producer.linger(millis(1000)).build().unwrap();
    for time in 0..80 {
        let record =
            gracchus::ProducerRecord::to(CLICKS).partition(time % 40).timestamp(time.into());
        producer.send(record.value(&[0; 50_000])).await.unwrap();
    }
    producer.close().await.unwrap();

    let builder = clicks.consumer().await.stop(Stop::Latest).memory_budget(budget);
    let mut consumer = builder.merge_by_timestamp(true).assign_topics([CLICKS]).unwrap();
    for time in 0..80 {
        assert_eq!(read_up_to(&mut consumer, 1).await[0].0, time);
        assert!(consumer.metrics().buffered_bytes() <= budget, "at {time}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_waits_for_every_topic_and_uses_the_function() {
    let clicks = Clicks::new(1, 1);
    clicks.write(0, [1, 3]);
    let backwards = usual().event_time(|record| Some(-record.timestamp()?).filter(|it| *it != -3));
    let builder = clicks.consumer().await.stop(Stop::Latest).watermarks(backwards);
    let mut consumer = builder.merge_by_timestamp(true).assign_topics([CLICKS, "views"]).unwrap();
    consumer.recv().await.unwrap_err();
    clicks.0.create_topic("views", 1);
    clicks.0.append("views", 0, [2, 0].map(|time| Record::new("").timestamp(time)));
    let mut timestamps = Vec::new();
    while let Some(record) = patiently("the end", consumer.recv()).await.unwrap() {
        timestamps.extend(record.timestamp());
    }
    assert_eq!(timestamps, [2, 1, 3, 0]);
}

#[tokio::test(start_paused = true)]
async fn batches_that_do_not_fit_together_are_not_fetched_again_for_each_record() {
    let clicks = Clicks::new(1, 20);
    (0..20).for_each(|partition| clicks.write(partition, 1..=300));
    let builder = clicks.consumer().await.stop(Stop::Latest).memory_budget(400_000);
    let mut consumer = builder.merge_by_timestamp(true).assign_topics([CLICKS]).unwrap();
    assert_eq!(
        read_up_to(&mut consumer, usize::MAX).await,
        merged(&vec![Vec::from_iter(1..=300); 20])
    );
    let (fetched, stored) = (consumer.metrics().fetched_bytes(), 20 * 300 * 110);
    // A quarter of the budget may wait, which is about a tenth of each batch.
    assert!(fetched < 10 * stored, "{fetched} bytes for {stored}");
}
