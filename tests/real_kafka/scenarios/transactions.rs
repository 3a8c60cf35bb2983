use gracchus::{Consumer, Isolation, Start, TopicPartition};
use test_support::kafka::*;

scenarios!(
    read_committed_waits_for_an_open_transaction,
    read_committed_moves_past_a_long_aborted_tail,
    interleaved_transactions_are_told_apart_from_any_offset,
    read_uncommitted_sees_every_record_and_no_marker,
);

fn records(count: usize) -> Vec<NewRecord> {
    NewRecord::repeated([b'x'; RECORD_BYTES], count)
}

async fn reader(kafka: &Backend, partition: &TopicPartition, isolation: Isolation) -> Consumer {
    // Small fetches start and end in the middle of transactions.
    let builder = kafka.consumer().await.max_partition_fetch_bytes(20_000);
    builder.start(Start::Earliest).isolation(isolation).assign([partition]).unwrap()
}

async fn assert_reads_offsets(
    consumer: &mut Consumer,
    partition: &TopicPartition,
    offsets: &[i64],
) {
    assert_reads(consumer, offsets.iter().map(|&at| (partition.clone(), at..at + 1))).await;
}

async fn read_committed_waits_for_an_open_transaction(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let producer = kafka.transactional_producer().await;
    kafka.produce(&partition, &records(500)).await;
    producer.begin().await;
    producer.send(&partition, &records(500)).await;
    kafka.produce(&partition, &records(500)).await;
    let mut consumer = reader(&kafka, &partition, Isolation::ReadCommitted).await;

    assert_reads(&mut consumer, [(partition.clone(), 0..500)]).await;
    assert_no_records(&mut consumer).await;
    assert_eq!(consumer.lag(&partition).unwrap(), Some(0));
    assert_eq!(consumer.end_offsets([&partition]).await.unwrap()[&partition], 500);
    consumer.seek_to_end([&partition]).unwrap();
    assert_eq!(positions(&consumer).await, [500]);

    producer.commit().await;
    assert_reads(&mut consumer, [(partition.clone(), 500..1_500)]).await;
    assert_skips_to(&mut consumer, &partition, 1_501).await;
    producer.close().await;
}

async fn read_committed_moves_past_a_long_aborted_tail(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&partition, &records(3_000)).await;
    producer.abort().await;
    producer.close().await;
    let mut consumer = reader(&kafka, &partition, Isolation::ReadCommitted).await;

    assert_skips_to(&mut consumer, &partition, 3_001).await;
    assert_eq!(consumer.lag(&partition).unwrap(), Some(0));

    let after = kafka.produce(&partition, &records(5)).await;
    assert_reads(&mut consumer, [(partition, after)]).await;
}

#[derive(Default)]
struct Written {
    kept: Vec<i64>,
    aborted: Vec<i64>,
}

/// Two producers overlap, and take turns to abort. The last record is a kept one.
async fn interleave(kafka: &Backend, partition: &TopicPartition) -> Written {
    let mut producers =
        [kafka.transactional_producer().await, kafka.transactional_producer().await];
    let mut written = Written::default();
    for _ in 0..3 {
        let [committing, aborting]: &[TransactionalProducer; 2] = &producers;
        committing.begin().await;
        aborting.begin().await;
        for _ in 0..2 {
            written.aborted.extend(aborting.send(partition, &records(200)).await);
            written.kept.extend(committing.send(partition, &records(200)).await);
        }
        aborting.abort().await;
        written.kept.extend(committing.send(partition, &records(10)).await);
        committing.commit().await;
        producers.reverse();
    }
    for producer in producers {
        producer.close().await;
    }
    written.kept.extend(kafka.produce(partition, &records(1)).await);
    written
}

async fn interleaved_transactions_are_told_apart_from_any_offset(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let Written { kept, aborted } = interleave(&kafka, &partition).await;
    let mut consumer = reader(&kafka, &partition, Isolation::ReadCommitted).await;
    let end = *kept.last().unwrap();
    let markers = (0..end).filter(|at| !kept.contains(at) && !aborted.contains(at));

    for start in [0, aborted[250], kept[250]].into_iter().chain(markers) {
        consumer.seek(&partition, start).unwrap();
        let expected = &kept[kept.partition_point(|&at| at < start)..];
        assert_reads_offsets(&mut consumer, &partition, expected).await;
    }
}

async fn read_uncommitted_sees_every_record_and_no_marker(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let Written { kept, aborted } = interleave(&kafka, &partition).await;
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    let open = producer.send(&partition, &records(10)).await;
    let mut all = [kept, aborted, open].concat();
    all.sort_unstable();

    let mut consumer = reader(&kafka, &partition, Isolation::ReadUncommitted).await;

    assert_reads_offsets(&mut consumer, &partition, &all).await;
    producer.abort().await;
    producer.close().await;
}
