use gracchus::{ErrorKind, Start};
use test_support::kafka::*;

real_only!(
    a_corrupt_batch_stops_its_partition_alone_until_a_seek,
    a_batch_that_does_not_decompress_is_corrupt,
    unchecked_crcs_let_a_changed_value_through,
);

const VICTIM: &[u8] = b"the value that gets corrupted";
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0];

async fn a_corrupt_batch_stops_its_partition_alone_until_a_seek(kafka: RealKafka) {
    // With more partitions than brokers, a healthy one shares the broken one's fetches.
    let topic = kafka.backlog(6).await;
    let broken = topic.partition(0);
    let batch = [NewRecord::of("before"), NewRecord::of(VICTIM), NewRecord::of("after")];
    let corrupt = kafka.produce_batch(&broken, "none", &batch).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    proxy.corrupt(VICTIM);
    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();

    let (delivered, error) = read_despite_error(&mut consumer, 6 * DEPTH).await;

    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..DEPTH));
    assert_eq!(error.kind(), ErrorKind::CorruptBatch);
    assert_eq!((error.topic_partition(), error.offset()), (Some(&broken), Some(corrupt.start)));
    assert_mentions(&error, &broken);
    assert_mentions(&error, corrupt.start);

    kafka.produce_sequence(&topic, DEPTH..DEPTH + 500).await;
    let (delivered, again) = read_despite_error(&mut consumer, 5 * 500).await;
    let healthy = (1..6).map(|index| (topic.partition(index), DEPTH..DEPTH + 500));
    assert_eq!(delivered, Delivered::of(healthy));
    assert_eq!(again.offset(), error.offset());

    assert_eq!(error.resume_offset(), Some(corrupt.end));
    consumer.seek(&broken, corrupt.end).unwrap();
    assert_reads(&mut consumer, [(broken, corrupt.end..corrupt.end + 500)]).await;
}

async fn a_batch_that_does_not_decompress_is_corrupt(kafka: RealKafka) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let records = NewRecord::repeated("value", 100);
    let before = kafka.produce_batch(&partition, "none", &records).await;
    let corrupt = kafka.produce_batch(&partition, "gzip", &records).await;
    let after = kafka.produce_batch(&partition, "none", &records).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    proxy.corrupt(GZIP_HEADER);
    // The checksum would catch it before the codec does.
    let builder = client.consumer().start(Start::Earliest).check_crcs(false);
    let mut consumer = builder.assign([&partition]).unwrap();

    assert_reads(&mut consumer, [(partition.clone(), before)]).await;
    let error = next_error(&mut consumer).await;

    assert_eq!(error.kind(), ErrorKind::CorruptBatch);
    assert_eq!((error.topic_partition(), error.offset()), (Some(&partition), Some(corrupt.start)));
    consumer.seek(&partition, error.resume_offset().unwrap()).unwrap();
    assert_reads(&mut consumer, [(partition, after)]).await;
}

async fn unchecked_crcs_let_a_changed_value_through(kafka: RealKafka) {
    let partition = kafka.empty_topic(1).await.partition(0);
    kafka.produce(&partition, &[NewRecord::of(VICTIM)]).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    proxy.corrupt(VICTIM);
    let builder = client.consumer().start(Start::Earliest).check_crcs(false);
    let mut consumer = builder.assign([&partition]).unwrap();

    let records = read(&mut consumer, 1).await;

    assert_ne!(records[0].value(), Some(VICTIM));
}
