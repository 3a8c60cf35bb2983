//! A partition is idle only while its broker says that it has no lag.

use gracchus::Isolation;
use gracchus_mock::{Api, Fault, codes};
use tokio::time::sleep;

use super::*;

scenarios!(silent_partitions_are_left_out, an_open_transaction_is_lag);

mod behind_a_proxy {
    use serde_json::json;
    use test_support::kafka::{Proxy, RealKafka};
    use test_support::proxy::{Harm, Rule};

    use super::*;

    real_only!(a_broker_that_falls_silent_makes_nothing_late);

    async fn a_broker_that_falls_silent_makes_nothing_late(kafka: RealKafka) {
        let topic = kafka.unique_topic(2);
        kafka.ask_java("create_topic", json!({"topic": topic.name, "replicas": [[1], [2]]})).await;
        kafka.produce(&topic.partition(0), &at([1000])).await;
        let (proxy, proxy_port) = Proxy::listen().await.unwrap();
        let client =
            kafka.client_builder().connector(move |_, port| Proxy::dial(proxy_port, 0, port));
        let builder = client.connect().await.unwrap().consumer().start(Start::Earliest);
        let builder = builder.watermarks(usual().idle_after(millis(100)));
        let mut consumer = builder.assign_topics([&topic.name]).unwrap();
        poll_to(&mut consumer, 990).await;

        let second_node = kafka.bootstrap().split(',').nth(1).unwrap();
        let port = second_node.rsplit(':').next().unwrap().parse().ok();
        let meanwhile = async {
            kafka.produce(&topic.partition(1), &at([2000])).await;
            sleep(millis(2000)).await;
            kafka.produce(&topic.partition(0), &at([5000])).await;
            let record = patiently("a record", consumer.recv()).await.unwrap().unwrap();
            assert_eq!(record.event_time(), Some(5000));
            poll_for(&mut consumer, 100).await;
            assert_eq!(consumer.watermark(), Some(990));
        };
        proxy.apply(Rule { harm: Harm::Silence, client: None, port }, meanwhile).await;
        assert_eq!(poll_to(&mut consumer, 1990).await, [0; 0]);
        kafka.delete_topic(&topic).await;
    }
}

async fn silent_partitions_are_left_out(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000], &[], &[2000]]).await;
    let builder = kafka.consumer().await.start(Start::Earliest);
    let watermarks = usual().idle_after(millis(300));
    let mut consumer = builder.watermarks(watermarks).assign_topics([&topic.name]).unwrap();
    // Once all are idle, the highest counts.
    assert_eq!(poll_to(&mut consumer, 1990).await, [0; 0]);
    kafka.produce(&topic.partition(1), &at([1500, 3000])).await;
    assert_eq!(poll_to(&mut consumer, 2990).await, [1500]);
}

async fn an_open_transaction_is_lag(kafka: Backend) {
    let (topic, writer) =
        (topic_of(&kafka, &[&[5000], &[]]).await, kafka.transactional_producer().await);
    writer.begin().await;
    writer.send(&topic.partition(1), &at([1000])).await;
    let builder = kafka.consumer().await.start(Start::Earliest).isolation(Isolation::ReadCommitted);
    let watermarks = usual().idle_after(millis(100));
    let mut consumer = builder.watermarks(watermarks).assign_topics([&topic.name]).unwrap();
    let wait = async {
        while idle_partitions(&consumer).is_empty() {
            poll_for(&mut consumer, 100).await;
        }
    };
    patiently("an idle partition", wait).await;
    poll_for(&mut consumer, 1200).await;
    assert_eq!(consumer.watermark(), None);
    writer.commit().await;
    assert_eq!(poll_to(&mut consumer, 4990).await, [0; 0]);
    writer.close().await;
}

/// Partition 1 is idle, on a broker of its own. A record's time is that of the paused clock.
async fn with_an_idle_partition() -> (Clicks, Consumer) {
    let clicks = Clicks::new(2, 2);
    let watermarks = Watermarks::bounded_out_of_orderness(millis(2000)).idle_after(millis(3000));
    let mut consumer = clicks.read(watermarks).await;
    write_for_seconds(&clicks, &mut consumer, 0..10, &[0]).await;
    assert_eq!((idle_partitions(&consumer), consumer.watermark()), (vec![1], Some(6999)));
    (clicks, consumer)
}

async fn write_for_seconds(
    clicks: &Clicks,
    consumer: &mut Consumer,
    seconds: std::ops::Range<i64>,
    partitions: &[i32],
) -> usize {
    let mut count = 0;
    for second in seconds {
        partitions.iter().for_each(|partition| clicks.write(*partition, [second * 1000]));
        count += poll_for(consumer, 1000).await.len();
    }
    count
}

#[tokio::test(start_paused = true)]
async fn an_outage_makes_nothing_late() {
    let fetches = || Fault::on(Api::Fetch).broker(2);
    let faults = [
        fetches().hang(),
        fetches().disconnect(),
        fetches().delay_reply(millis(20_000)),
        fetches().error(codes::KAFKA_STORAGE_ERROR),
        fetches().throttle(millis(5000)),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let (clicks, mut consumer) = with_an_idle_partition().await;
        let fault = clicks.0.inject(fault);
        let mut count = write_for_seconds(&clicks, &mut consumer, 10..11, &[0]).await;
        count += write_for_seconds(&clicks, &mut consumer, 11..30, &[0, 1]).await;
        fault.remove();
        count += poll_for(&mut consumer, 60_000).await.len();
        assert_eq!((count, consumer.watermark()), (39, Some(26_999)), "fault {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn producers_get_the_whole_timeout_to_catch_up_after_an_outage() {
    let fetches = || Fault::on(Api::Fetch).broker(2);
    for fault in [fetches().disconnect(), fetches().times(1).delay_reply(millis(9500))] {
        let (clicks, mut consumer) = with_an_idle_partition().await;
        let fault = clicks.0.inject(fault);
        write_for_seconds(&clicks, &mut consumer, 10..20, &[0]).await;
        fault.remove();
        write_for_seconds(&clicks, &mut consumer, 20..22, &[0]).await;
        clicks.write(1, [12_000]);
        assert_eq!(poll_for(&mut consumer, 1000).await, [12_000]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_partition_is_not_idle() {
    let (clicks, mut consumer) = with_an_idle_partition().await;
    consumer.pause([(CLICKS, 1)]).unwrap();
    write_for_seconds(&clicks, &mut consumer, 10..20, &[0, 1]).await;
    assert_eq!((idle_partitions(&consumer), consumer.watermark()), (vec![], Some(6999)));
    consumer.resume([(CLICKS, 1)]).unwrap();
    assert_eq!(poll_for(&mut consumer, 1000).await.len(), 10);
}

#[tokio::test(start_paused = true)]
async fn back_pressure_makes_nothing_late_and_hides_no_silence() {
    let clicks = Clicks::new(1, 3);
    for partition in 0..2 {
        (0..40).for_each(|batch| clicks.write(partition, batch * 50..(batch + 1) * 50));
    }
    let builder = clicks.consumer().await.memory_budget(20_000).max_poll_records(50);
    let watermarks = usual().idle_after(millis(1000));
    let mut consumer = builder.watermarks(watermarks).assign_topics([CLICKS]).unwrap();
    for _ in 0..60 {
        let batch = consumer.next_batch().await.unwrap().unwrap();
        assert!(!batch.iter().any(|record| consumer.is_late(record)));
        sleep(millis(5000)).await;
    }
    assert_eq!(idle_partitions(&consumer), [2]);
    assert!(consumer.watermark() > Some(500), "{:?}", consumer.watermark());
}

#[tokio::test(start_paused = true)]
async fn a_followers_word_makes_no_partition_idle() {
    let clicks = Clicks::new(3, 1);
    clicks.write(0, [1000]);
    // With the default age of metadata, the follower stays preferred throughout.
    let client = Client::builder(clicks.0.bootstrap()).connector(clicks.0.connector());
    let builder = client.connect().await.unwrap().consumer().start(Start::Earliest).rack("rack-2");
    let builder = builder.watermarks(usual().idle_after(millis(1000)));
    let mut consumer = builder.assign_topics([CLICKS]).unwrap();
    poll_for(&mut consumer, 5000).await;
    assert_eq!(consumer.state().partition((CLICKS, 0)).unwrap().preferred_replica(), Some(2));
    assert_eq!(idle_partitions(&consumer), [0]);

    clicks.0.inject(Fault::on(Api::ListOffsets).broker(1).hang());
    poll_for(&mut consumer, 2500).await;
    assert_eq!(idle_partitions(&consumer), [0; 0]);
}
