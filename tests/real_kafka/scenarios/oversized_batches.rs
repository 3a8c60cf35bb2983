//! A batch that is larger than `max_response_bytes`, beside partitions that are in order.

use gracchus::{ErrorKind, Start};
use test_support::kafka::*;

scenarios!(only_its_partition_gets_the_error_and_a_skip_passes_it);

const LIMIT: usize = 256 * 1024;

async fn only_its_partition_gets_the_error_and_a_skip_passes_it(kafka: Backend) {
    // Each of three brokers leads several partitions, which then share its responses.
    let (topic, group) = (kafka.empty_topic(9).await, kafka.unique_group());
    let stuck = topic.partition(0);
    kafka.produce_sequence(&topic, 0..100).await;
    let oversized =
        kafka.produce_batch(&stuck, "none", &NewRecord::repeated([0; 1_000], 400)).await;
    let client = kafka.client_builder().max_response_bytes(LIMIT).connect().await.unwrap();
    let builder = client.consumer().group(&group).start(Start::Earliest);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    let (mut delivered, mut errors) = (Delivered::default(), Vec::new());
    while delivered.count() < 900 || errors.len() < 2 {
        match patiently("records and errors", consumer.next_batch()).await {
            Ok(batch) => delivered.add(&batch.unwrap()),
            Err(error) => errors.push(error),
        }
        for error in &errors {
            assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
            assert_eq!(error.topic_partition(), Some(&stuck), "{error}");
        }
    }
    assert_eq!(delivered, Delivered::in_each_partition(&topic, 0..100));

    assert_eq!(errors[0].resume_offset(), Some(oversized.end));
    assert!(consumer.skip(&errors[0]));
    let after = kafka.produce(&stuck, &NewRecord::repeated("small", 10)).await;
    assert_reads(&mut consumer, [(stuck, after.clone())]).await;
    consumer.close().await.unwrap();
    let stored = kafka.committed_offsets(&group, &topic).await;
    assert_eq!((stored[0], &stored[1..]), (Some(after.end), &[Some(100); 8][..]));
}
