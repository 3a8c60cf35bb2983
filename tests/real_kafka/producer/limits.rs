//! The sizes and the numbers of a producer's requests.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use test_support::kafka::*;

use super::*;

real_only!(
    no_request_of_several_batches_passes_its_limit,
    batches_shrink_to_fit_a_topics_limit,
    tasks_that_start_together_share_their_lookups,
);

const PRODUCE: i16 = 0;
const METADATA: i16 = 3;

async fn no_request_of_several_batches_passes_its_limit(kafka: RealKafka) {
    // Each of up to three brokers leads more than a request holds.
    let topic = kafka.empty_topic(24).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let lingering = || client.producer().linger(Duration::from_secs(60));
    for (builder, limit) in
        [(lingering(), 1_046_528), (lingering().max_request_bytes(700_000), 700_000)]
    {
        let producer = builder.build().unwrap();
        for partition in (0..24).cycle().take(24 * 20) {
            let record = ProducerRecord::to(&topic.name).partition(partition).value(&[0; 10_000]);
            drop(producer.send(record).await.unwrap());
        }
        producer.close().await.unwrap();

        let largest = proxy.take_request_sizes(PRODUCE).into_iter().max().unwrap();
        assert!((limit - 210_000..=limit).contains(&largest), "{largest} of {limit}");
    }
    assert_eq!(log_length(&kafka, &topic).await, 2 * 24 * 20);
}

async fn batches_shrink_to_fit_a_topics_limit(kafka: RealKafka) {
    const RECORDS: i64 = 300_000;
    let topic = kafka.configured_topic(1, json!({"max.message.bytes": 2_000})).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let producer = client.producer().build().unwrap();

    for number in 0..RECORDS {
        let value = number.to_be_bytes();
        drop(producer.send(ProducerRecord::to(&topic.name).value(&value)).await.unwrap());
    }
    producer.flush().await.unwrap();

    let refused =
        proxy.take_request_sizes(PRODUCE).into_iter().filter(|size| *size > 2_200).count();
    assert!((1..100).contains(&refused), "{refused} requests were too large");
    let builder = kafka.consumer().await.start(gracchus::Start::Earliest);
    let (mut consumer, mut next) = (builder.assign(topic.partitions()).unwrap(), 0_i64);
    while next < RECORDS {
        for record in &next_batch(&mut consumer, usize::MAX).await {
            assert_eq!(record.value().unwrap(), next.to_be_bytes());
            next += 1;
        }
    }
    assert_eq!(log_length(&kafka, &topic).await, RECORDS);
}

async fn tasks_that_start_together_share_their_lookups(kafka: RealKafka) {
    let topic = kafka.empty_topic(3).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let producer = client.producer().build().unwrap();
    proxy.take_request_sizes(METADATA);

    let tasks = (0..256).map(|_| {
        let (producer, name) = (producer.clone(), topic.name.clone());
        tokio::spawn(async move { outcome(&producer, ProducerRecord::to(&name)).await.unwrap() })
    });
    assert!(join_all(tasks).await.iter().all(Result::is_ok));

    let lookups = proxy.take_request_sizes(METADATA).len();
    assert!(lookups <= 3, "{lookups} Metadata requests");
}
