//! How the watermark moves under polls, and across checkpoints.

use gracchus::{Checkpoint, ErrorKind, OffsetResetStrategy, Stop};
use test_support::kafka::eventually;

use super::*;

scenarios!(
    the_watermark_follows_the_slowest_partition,
    a_bounded_read_ends_with_the_final_watermark,
    a_restore_goes_on_from_the_stored_watermark,
    a_function_gives_the_event_time,
    shards_merge_to_their_lowest_watermark,
    a_member_follows_the_partitions_that_it_has,
    a_partition_that_is_added_holds_the_watermark,
);

async fn reader(kafka: &Backend) -> ConsumerBuilder {
    kafka.consumer().await.start(Start::Earliest).watermarks(usual())
}

async fn the_watermark_follows_the_slowest_partition(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000, 3000, 2995], &[1500]]).await;
    let mut consumer = reader(&kafka).await.assign_topics([&topic.name]).unwrap();
    assert_eq!(consumer.watermark(), None);
    assert_eq!(poll_to(&mut consumer, 1490).await, [0; 0]);

    kafka.produce(&topic.partition(1), &at([1490, 1491, 7, 5000])).await;
    assert_eq!(poll_to(&mut consumer, 2990).await, [1490, 7]);
    assert_eq!(consumer.watermark_of(topic.partition(1)), Some(4990));
    assert_eq!(consumer.state().partition(topic.partition(0)).unwrap().watermark(), Some(2990));
}

async fn a_bounded_read_ends_with_the_final_watermark(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[100], &[], &[5000, 6000, 7000]]).await;
    let builder = reader(&kafka).await.max_poll_records(1);
    let mut consumer = builder.clone().stop(Stop::Latest).assign_topics([&topic.name]).unwrap();
    consumer.pause([topic.partition(2)]).unwrap();
    assert_eq!(consumer.recv().await.unwrap().unwrap().event_time(), Some(100));
    let has_ended = async || consumer.watermark_of(topic.partition(1)) == Some(i64::MAX);
    eventually("the empty partition to end", has_ended).await;
    consumer.resume([topic.partition(2)]).unwrap();
    // The partitions that have ended hold nothing back.
    poll_to(&mut consumer, 5990).await;
    poll_to(&mut consumer, i64::MAX).await;
    assert!(matches!(consumer.poll().await.unwrap(), Event::End));

    let checkpoint = consumer.checkpoint();
    assert_eq!(checkpoint.watermark(), Some(5990));
    let builder = builder.restore(checkpoint);
    let mut again = builder.clone().stop(Stop::Latest).assign_topics([&topic.name]).unwrap();
    poll_to(&mut again, i64::MAX).await;
    for (index, time) in [(0, 8000), (1, 9000)] {
        kafka.produce(&topic.partition(index), &at([time])).await;
    }
    assert_eq!(poll_to(&mut builder.assign_topics([&topic.name]).unwrap(), 6990).await, [0; 0]);
}

async fn a_restore_goes_on_from_the_stored_watermark(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000], &[2000]]).await;
    let mut first = reader(&kafka).await.assign_topics([&topic.name]).unwrap();
    poll_to(&mut first, 990).await;
    let stored = first.checkpoint().to_bytes();
    assert!(stored.starts_with(b"gracchus-checkpoint 2\n"));
    let stored = Checkpoint::from_bytes(&stored).unwrap();

    kafka.produce(&topic.partition(0), &at([990, 3000])).await;
    let builder = reader(&kafka).await.restore(stored.clone());
    let mut second = builder.assign_topics([&topic.name]).unwrap();
    assert_eq!(second.watermark(), Some(990));
    poll_to(&mut second, 990).await;
    // Partition 1 has no new record, and still counts with its stored time.
    assert_eq!(poll_to(&mut second, 1990).await, [990]);

    let plain = kafka.consumer().await.restore(stored);
    for consumer in [plain.clone().build().unwrap(), plain.assign_topics([&topic.name]).unwrap()] {
        assert!(consumer.checkpoint().to_bytes().starts_with(b"gracchus-checkpoint 1\n"));
        assert_eq!(consumer.checkpoint().offsets().flat_map(|it| it.1).sum::<i64>(), 2);
    }
}

async fn a_function_gives_the_event_time(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    let values = ["-500", "none", "-300", "-400", "panic"].map(NewRecord::of);
    kafka.produce_batch(&topic.partition(0), "lz4", &values[..4]).await;
    let watermarks = usual().event_time(|record| match str::from_utf8(record.value()?).ok()? {
        "panic" => panic!("as the test wants"),
        text => text.parse().ok(),
    });
    let builder = reader(&kafka).await.watermarks(watermarks).max_poll_records(1);
    let mut consumer = builder.assign_topics([&topic.name]).unwrap();
    for (time, is_late) in
        [(Some(-500), false), (None, false), (Some(-300), false), (Some(-400), true)]
    {
        let record = patiently("a record", consumer.next_batch()).await.unwrap().unwrap();
        let record = record.get(0).unwrap();
        assert_eq!((record.event_time(), consumer.is_late(record)), (time, is_late));
        assert_eq!(record.to_copy().event_time(), time);
    }
    let stored = Checkpoint::from_bytes(&consumer.checkpoint().to_bytes()).unwrap();
    assert_eq!(stored.watermark(), Some(-310));

    kafka.produce(&topic.partition(0), &values[4..]).await;
    let error = patiently("the error", consumer.recv()).await.unwrap_err();
    assert!(error.is_fatal() && error.to_string().contains("at offset 4: the event-time function"));
    assert_eq!(consumer.checkpoint().offsets().next().unwrap().1, Some(4));
}

async fn shards_merge_to_their_lowest_watermark(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000], &[2000]]).await;
    let mut checkpoints = Vec::new();
    for index in 0..3 {
        let mut shard = reader(&kafka).await.shard(index, 3).assign_topics([&topic.name]).unwrap();
        while shard.checkpoint().to_bytes().windows(7).any(|word| word == b"pending") {
            tokio::time::sleep(millis(10)).await;
        }
        if let Some(partition) = shard.assignment().pop() {
            poll_to(&mut shard, 990 + 1000 * i64::from(partition.partition())).await;
        }
        checkpoints.push(shard.checkpoint());
    }
    for _ in 0..3 {
        checkpoints.rotate_left(1);
        assert_eq!(Checkpoint::merge(checkpoints.clone()).unwrap().watermark(), Some(990));
    }
    let builder = reader(&kafka).await.restore(Checkpoint::merge(checkpoints).unwrap());
    poll_to(&mut builder.assign([topic.partition(1)]).unwrap(), 1990).await;
}

async fn a_member_follows_the_partitions_that_it_has(kafka: Backend) {
    let topic = topic_of(&kafka, &[&[1000], &[2000]]).await;
    let builder = (kafka.consumer().await.group(kafka.unique_group()))
        .reset(OffsetResetStrategy::Earliest)
        .heartbeat_interval(millis(100))
        .watermarks(usual().aligned(millis(100)));
    let mut first = builder.clone().subscribe([&topic.name]).unwrap();
    poll_to(&mut first, 990).await;

    let mut second = builder.subscribe([&topic.name]).unwrap();
    let share = async {
        while first.assignment().len() != 1 || second.assignment().len() != 1 {
            let _ = timeout(millis(20), async { tokio::join!(first.poll(), second.poll()) }).await;
        }
    };
    patiently("a partition for each", share).await;
    kafka.produce(&first.assignment()[0], &at([3000])).await;
    kafka.produce(&second.assignment()[0], &at([4000])).await;
    assert_eq!(poll_to(&mut first, 2990).await, [0; 0]);
    assert_eq!(poll_to(&mut second, 3990).await, [0; 0]);
    assert_eq!(first.watermark_of(&second.assignment()[0]), None);
}

async fn a_partition_that_is_added_holds_the_watermark(kafka: Backend) {
    let mut topic = topic_of(&kafka, &[&[1000]]).await;
    let client = kafka.client_builder().metadata_max_age(millis(200)).connect().await.unwrap();
    let builder = client.consumer().start(Start::Earliest).watermarks(usual());
    let mut consumer = builder.assign_topics([&topic.name]).unwrap();
    poll_to(&mut consumer, 990).await;
    kafka.add_partitions(&mut topic, 1).await;
    while !matches!(patiently("it", consumer.poll()).await.unwrap(), Event::Assigned(_)) {}

    kafka.produce(&topic.partition(0), &at([5000])).await;
    patiently("a record", consumer.recv()).await.unwrap();
    poll_for(&mut consumer, 100).await;
    kafka.produce(&topic.partition(1), &at([2000])).await;
    assert_eq!(poll_to(&mut consumer, 1990).await, [0; 0]);
}

#[tokio::test(start_paused = true)]
async fn records_that_are_given_back_or_sought_do_not_count() {
    let clicks = Clicks::new(1, 1);
    clicks.write(0, [1000, 2000, 3000]);
    let mut consumer = clicks.read(usual()).await;
    let batch = consumer.next_batch().await.unwrap().unwrap();
    consumer.give_back(&batch, 1);
    let restoring = clicks.consumer().await.watermarks(usual()).restore(consumer.checkpoint());
    assert_eq!(poll_for(&mut restoring.assign_topics([CLICKS]).unwrap(), 100).await, [2000, 3000]);

    assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 2);
    consumer.seek((CLICKS, 0), 0).unwrap();
    assert_eq!(poll_for(&mut consumer, 1000).await, [1000, 2000, 3000]);
    consumer.seek((CLICKS, 0), 0).unwrap();
    assert_eq!((consumer.watermark(), consumer.watermark_of((CLICKS, 0))), (Some(2990), None));
}

#[tokio::test(start_paused = true)]
async fn records_that_recv_takes_without_the_lock_count() {
    let clicks = Clicks::new(1, 1);
    clicks.write(0, (1..=100).map(|n| n * 100));
    let mut consumer = clicks.read(usual()).await;
    for _ in 0..50 {
        consumer.recv().await.unwrap();
    }
    assert_eq!(consumer.watermark_of((CLICKS, 0)), Some(4990));
    assert!(matches!(consumer.poll().await.unwrap(), Event::Watermark(4990)));
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_has_not_been_found_holds_the_watermark() {
    let clicks = Clicks::new(1, 1);
    clicks.write(0, [1000]);
    let builder = clicks.consumer().await.watermarks(usual());
    let mut consumer = builder.assign_topics([CLICKS, "views"]).unwrap();
    while consumer.recv().await.is_ok() {}
    assert_eq!((consumer.watermark(), consumer.watermark_of((CLICKS, 0))), (None, Some(990)));
}

#[tokio::test(start_paused = true)]
async fn a_restored_partition_that_was_never_read_and_is_gone_is_dropped() {
    let clicks = Clicks::new(1, 1);
    clicks.write(0, [1000]);
    let unread = clicks.consumer().await.assign([(CLICKS, 0), (CLICKS, 1)]).unwrap().checkpoint();
    let builder = clicks.consumer().await.restore(unread).watermarks(usual());
    let mut consumer = builder.assign_topics([CLICKS]).unwrap();
    let began = tokio::time::Instant::now();
    while !matches!(consumer.poll().await, Ok(Event::Watermark(990))) {
        assert!(began.elapsed() < millis(20_000), "{:?}", consumer.assignment());
    }
    // One stale broker's word is not enough.
    assert!(began.elapsed() >= millis(10_000));
    assert_eq!(consumer.assignment(), [(CLICKS, 0).into()]);
}

#[tokio::test(start_paused = true)]
async fn extreme_times_and_durations_do_not_overflow() {
    let clicks = Clicks::new(1, 2);
    clicks.write(0, [1, 2]);
    clicks.write(1, [2, 1]);
    let extreme =
        |record: gracchus::Record| Some([i64::MIN, i64::MAX][record.timestamp()? as usize - 1]);
    for (duration, watermark) in [(Duration::MAX, -1), (millis(0), i64::MAX - 1)] {
        let watermarks = Watermarks::bounded_out_of_orderness(duration).aligned(duration);
        let mut consumer =
            clicks.read(watermarks.idle_after(Duration::MAX).event_time(extreme)).await;
        poll_to(&mut consumer, watermark).await;
        let stored = consumer.checkpoint();
        assert_eq!(Checkpoint::from_bytes(&stored.to_bytes()).unwrap(), stored);
    }
}

#[tokio::test(start_paused = true)]
async fn misuse_is_named() {
    let clicks = Clicks::new(1, 1);
    let builder = clicks.consumer().await;
    let error = builder.clone().watermarks(usual().idle_after(millis(0))).build().unwrap_err();
    assert_eq!(error.to_string(), "idle_after must be above zero");
    let error = builder.clone().merge_by_timestamp(true).build().unwrap_err();
    assert!(
        error.kind() == ErrorKind::Config && error.to_string().contains("give the read a stop")
    );

    let plain = builder.assign_topics([CLICKS]).unwrap();
    let error = plain.handle().watermark_reaches(0).await.unwrap_err();
    assert!(error.to_string().contains("makes no watermarks"), "{error}");
    assert!(plain.handle().align_with(None).unwrap_err().to_string().contains("not aligned"));
}
