//! Logs with offsets that hold no record for the application, and logs in every codec.

use futures_util::future::join_all;
use gracchus::share::{AcquireMode, ShareRecord};
use gracchus::{Isolation, Start, Stop, TopicPartition};
use test_support::kafka::oracle::now_millis;
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, deliveries, finish, while_idle};

scenarios!(
    markers_and_aborted_records_leave_no_lag,
    an_open_transaction_holds_back_only_a_committed_reader,
    compaction_leaves_no_lag,
    every_codec_gives_the_records_that_a_consumer_gets,
);

const COMMITTED: GroupConfig = ("share.isolation.level", "read_committed");

async fn markers_and_aborted_records_leave_no_lag(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    let partition = topic.partition(0);
    let (one, other) = tokio::join!(kafka.transactional_producer(), kafka.transactional_producer());
    let three = numbered_jobs(0..3);
    // The log begins and ends with aborted records, and two transactions interleave between them.
    one.begin().await;
    one.send(&partition, &three).await;
    one.abort().await;
    wait_for_end(&kafka, &partition, 4).await;
    tokio::join!(one.begin(), other.begin());
    for producer in [&one, &other, &one] {
        producer.send(&partition, &three).await;
    }
    tokio::join!(one.commit(), other.abort());
    wait_for_end(&kafka, &partition, 15).await;
    kafka.produce(&partition, &three).await;
    one.begin().await;
    one.send(&partition, &three).await;
    one.abort().await;
    tokio::join!(one.close(), other.close(), wait_for_end(&kafka, &partition, 22));

    let committed = read_log(&kafka, &topic, Isolation::ReadCommitted).await;
    let all = read_log(&kafka, &topic, Isolation::ReadUncommitted).await;
    assert_eq!(offsets(&committed), [4, 5, 6, 10, 11, 12, 15, 16, 17]);
    assert_eq!(all.len(), 18);
    let released = tokio::join!(
        assert_every_way_gives(&kafka, &topic, &[COMMITTED], &committed),
        assert_every_way_gives(&kafka, &topic, &[], &all),
    );
    assert_eq!(released, (0, 0));
}

async fn an_open_transaction_holds_back_only_a_committed_reader(kafka: Backend) {
    let (topic, producer) = tokio::join!(kafka.jobs(1, 1), kafka.transactional_producer());
    producer.begin().await;
    producer.send(&topic.partition(0), &numbered_jobs(1..3)).await;
    let mut careful = kafka.share_group(&[COMMITTED]).await.member(&topic);
    let mut hasty = kafka.share_group(&[]).await.member(&topic);
    assert_eq!(accept_next(&mut careful, 1).await, [(0, 0, 1)]);
    let early = while_idle(&mut careful, accept_next(&mut hasty, 3)).await;
    assert_eq!(early, deliveries(&topic, 0..3, 1));

    producer.commit().await;
    assert_eq!(accept_next(&mut careful, 2).await, deliveries(&topic, 1..3, 1));
    wait_for_end(&kafka, &topic.partition(0), 4).await;
    tokio::join!(producer.close(), finish(&kafka, &topic, careful), finish(&kafka, &topic, hasty));
}

async fn compaction_leaves_no_lag(kafka: Backend) {
    const SURVIVORS: [i64; 5] = [2, 5, 6, 11, 16];
    let (topic, producer) = tokio::join!(kafka.compacted_topic(), kafka.transactional_producer());
    let partition = topic.partition(0);
    // These are so old that the marker at the end starts a new segment.
    let timestamp = Some(now_millis() - 3_600_000);
    let keyed = |keys: &str, bytes: usize| {
        let value = NewRecord::of("v".repeat(bytes));
        Vec::from_iter(keys.bytes().map(|key| NewRecord {
            key: Some(vec![key]),
            timestamp,
            ..value.clone()
        }))
    };
    // Only the last record with the key `-` survives.
    kafka.produce_batch(&partition, "none", &keyed("--a--bc", 1)).await;
    // Each of these is a batch. Kafka removes two, and keeps a producer's last as an empty one.
    kafka.produce(&partition, &keyed("---", 20_000)).await;
    kafka.produce_batch(&partition, "lz4", &keyed("-d--", 1)).await;
    kafka.produce_batch(&partition, "none", &keyed("---", 1)).await;
    // Compaction also removes aborted records, so nothing but a marker follows the last survivor.
    producer.begin().await;
    producer.send(&partition, &keyed("xyz", 1)).await;
    producer.abort().await;
    tokio::join!(producer.close(), wait_for_end(&kafka, &partition, 21));

    let mut survivors = Vec::new();
    eventually("compaction", async || {
        kafka.hasten_compaction(&partition);
        survivors = read_log(&kafka, &topic, Isolation::ReadUncommitted).await;
        offsets(&survivors) == SURVIVORS
    })
    .await;
    // A hole after the last batch of a response is released once, as nothing shows it to be a hole.
    tokio::join!(
        assert_every_way_gives(&kafka, &topic, &[], &survivors),
        assert_every_way_gives(&kafka, &topic, &[COMMITTED], &survivors),
    );
}

async fn every_codec_gives_the_records_that_a_consumer_gets(kafka: Backend) {
    let topic = kafka.empty_topic(1).await;
    for codec in CODECS {
        let record = |number: usize| NewRecord {
            key: number.is_multiple_of(2).then(|| number.to_string().into()),
            value: (number != 3).then(|| codec.repeat(number * 50).into()),
            headers: vec![("codec".into(), Some(codec.into())), ("null".into(), None)],
            timestamp: None,
        };
        kafka.produce_batch(&topic.partition(0), codec, &Vec::from_iter((0..7).map(record))).await;
    }
    let expected = read_log(&kafka, &topic, Isolation::ReadUncommitted).await;
    assert_eq!(expected.len(), 7 * CODECS.len());
    assert_eq!(assert_every_way_gives(&kafka, &topic, &[], &expected).await, 0);
}

/// The ways cut the log at different places. Each has a group of its own, which ends without lag.
/// Gives how many offsets were released.
async fn assert_every_way_gives(
    kafka: &Backend,
    topic: &Topic,
    configs: &[GroupConfig<'_>],
    expected: &[RecordFields],
) -> u64 {
    use AcquireMode::{BatchOptimized, RecordLimit};
    let ways = [(RecordLimit, 1), (RecordLimit, 4), (BatchOptimized, 2), (BatchOptimized, 500)];
    let read = async |way @ (mode, max_records)| {
        let builder = kafka.share_group(configs).await.builder();
        let builder = builder.acquire_mode(mode).max_records(max_records);
        let mut member = builder.subscribe([&topic.name]).unwrap();
        let mut records = Vec::new();
        while records.len() < expected.len() {
            let batch = patiently("a batch", member.next_batch()).await.unwrap().unwrap();
            assert_eq!(batch.delivery_count(), 1, "{way:?}: {batch:?}");
            let jobs = Vec::from_iter(batch);
            records.extend(jobs.iter().map(|job| RecordFields::from(&**job)));
            jobs.into_iter().for_each(ShareRecord::accept);
        }
        assert_eq!(records, expected, "{way:?}");
        let handle = member.handle();
        finish(kafka, topic, member).await;
        assert_eq!(handle.metrics().accepted(), expected.len() as u64, "{way:?}");
        handle.metrics().released()
    };
    join_all(ways.map(read)).await.into_iter().sum()
}

async fn wait_for_end(kafka: &Backend, partition: &TopicPartition, end: i64) {
    let observer = kafka.consumer().await.isolation(Isolation::ReadCommitted).build().unwrap();
    let ends = async || observer.end_offsets([partition]).await.unwrap();
    eventually("the markers", async || ends().await[partition] == end).await;
}

/// What an ordinary consumer gets.
async fn read_log(kafka: &Backend, topic: &Topic, isolation: Isolation) -> Vec<RecordFields> {
    let builder = kafka.consumer().await.isolation(isolation);
    let builder = builder.start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    let mut records = Vec::new();
    while let Some(record) = patiently("the log's end", consumer.recv()).await.unwrap() {
        records.push(RecordFields::from(&record));
    }
    records
}

fn offsets(records: &[RecordFields]) -> Vec<i64> {
    records.iter().map(|record| record.offset).collect()
}
