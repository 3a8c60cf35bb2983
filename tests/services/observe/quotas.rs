//! Real throttling, under a quota for a client id that no other test has.

use std::time::Duration;

use gracchus::Start;
use test_support::kafka::oracle::unique_name;
use test_support::kafka::{RealKafka, eventually, read, run_kafka_script};

use super::*;

real_only!(a_quota_shows_as_throttling_of_writes_and_of_reads);

async fn alter_quota(kafka: &RealKafka, client_id: &str, change: [&str; 2]) {
    let tool = ["tool", "ConfigCommand", "--bootstrap-server", kafka.bootstrap(), "--alter"];
    let client = ["--entity-type", "clients", "--entity-name", client_id];
    run_kafka_script(&[&tool[..], &client, &change].concat()).await;
}

async fn a_quota_shows_as_throttling_of_writes_and_of_reads(kafka: RealKafka) {
    let (topic, client_id) = (kafka.empty_topic(1).await, unique_name("client"));
    let rates = "producer_byte_rate=50000,consumer_byte_rate=50000";
    alter_quota(&kafka, &client_id, ["--add-config", rates]).await;
    let (client, recorder) = watched(kafka.client_builder().client_id(&client_id)).await;

    // A quota allows ten seconds' worth at once. Small steps keep the pause beyond that short.
    let producer = client.producer().build().unwrap();
    let consumer = client.consumer().start(Start::Earliest);
    let mut consumer = consumer.assign([topic.partition(0)]).unwrap();
    eventually("both to be throttled", async || {
        write(&producer, &topic.name, 0..1, 300).await;
        read(&mut consumer, 300).await;
        producer.metrics().throttle_time().count() > 0
            && consumer.metrics().throttle_time().count() > 0
    })
    .await;

    eventually("the hooks and the snapshots to agree", async || {
        let (written, fetched, metrics) =
            (producer.metrics(), consumer.metrics(), client.metrics());
        let heard = |api| {
            let pauses =
                recorder.heard().throttled.clone().into_iter().filter(|it| it.api() == api);
            pauses.map(|it| it.throttle_time()).sum::<Duration>()
        };
        let in_responses =
            |api| recorder.requests(api).iter().map(|it| it.throttle_time()).sum::<Duration>();
        let sums = [written.throttle_time().sum(), fetched.throttle_time().sum()];
        sums == [Api::PRODUCE, Api::FETCH].map(heard)
            && sums == [Api::PRODUCE, Api::FETCH].map(in_responses)
            && metrics.traffic().throttle_time().sum() == sums[0] + sums[1]
    })
    .await;
    let leader = client.partitions_for(&topic.name).await.unwrap()[0].leader();
    assert!(recorder.heard().throttled.iter().all(|it| it.connection().broker() == leader));
    alter_quota(&kafka, &client_id, ["--delete-config", "producer_byte_rate,consumer_byte_rate"])
        .await;
}
