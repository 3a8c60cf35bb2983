use gracchus::{ErrorKind, Start};
use test_support::kafka::*;

scenarios!(
    a_batch_that_inflates_past_the_limit_is_refused_and_can_be_skipped,
    a_response_over_the_limit_is_refused,
    a_low_response_limit_does_not_stop_an_ordinary_backlog,
);

const LIMIT: usize = 256 * 1024;

async fn a_batch_that_inflates_past_the_limit_is_refused_and_can_be_skipped(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    let builder = kafka.consumer().await.start(Start::Earliest).max_decompressed_bytes(LIMIT);
    let mut consumer = builder.assign([&partition]).unwrap();
    let kilobytes = |count| NewRecord::repeated([0; 1_000], count);

    for codec in CODECS.into_iter().filter(|&codec| codec != "none") {
        let under = kafka.produce_batch(&partition, codec, &kilobytes(200)).await;
        let over = kafka.produce_batch(&partition, codec, &kilobytes(300)).await;

        assert_reads(&mut consumer, [(partition.clone(), under)]).await;
        let error = next_error(&mut consumer).await;
        assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{codec}: {error}");
        assert_eq!((error.topic_partition(), error.offset()), (Some(&partition), Some(over.start)));
        assert_eq!(error.resume_offset(), Some(over.end));
        assert_mentions(&error, "max_decompressed_bytes");
        consumer.seek(&partition, over.end).unwrap();
    }
}

async fn a_response_over_the_limit_is_refused(kafka: Backend) {
    let partition = kafka.empty_topic(1).await.partition(0);
    kafka.produce(&partition, &[NewRecord::of(vec![0; 2 * LIMIT])]).await;
    let after = kafka.produce(&partition, &NewRecord::repeated("small", 10)).await;
    let client = kafka.client_builder().max_response_bytes(LIMIT).connect().await.unwrap();
    let mut consumer = client.consumer().start(Start::Earliest).assign([&partition]).unwrap();

    let error = next_error(&mut consumer).await;

    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert_mentions(&error, "max_response_bytes");
    consumer.seek(&partition, after.start).unwrap();
    assert_reads(&mut consumer, [(partition, after)]).await;
}

async fn a_low_response_limit_does_not_stop_an_ordinary_backlog(kafka: Backend) {
    let topic = kafka.backlog(2).await;
    let client = kafka.client_builder().max_response_bytes(LIMIT).connect().await.unwrap();

    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();

    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;
}
