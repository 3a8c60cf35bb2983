//! Settings reach the client, its consumers and its producers.

use gracchus::{OffsetResetStrategy, ProducerRecord};
use gracchus_mock::Api;

use super::connect;

#[tokio::test(start_paused = true)]
async fn a_consumer_starts_from_the_settings() {
    let text = "client.id=till\ngroup.id=billing\nauto.offset.reset=smallest\nmax.poll.records=2";
    let (cluster, client) = connect(text).await;
    let mut consumer = client.consumer().subscribe(["orders"]).unwrap();
    assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 2);
    consumer.close().await.unwrap();

    assert_eq!(cluster.committed("billing", "orders", 0), Some(2));
    assert!(cluster.requests().iter().all(|request| request.client_id() == "till"));
}

#[tokio::test(start_paused = true)]
async fn calls_on_a_builder_win() {
    let (cluster, client) =
        connect("group.id=a\nauto.offset.reset=none\nenable.auto.commit=false").await;
    let builder = client.consumer().group("b").reset(OffsetResetStrategy::Earliest);
    let mut consumer = builder.auto_commit(true).subscribe(["orders"]).unwrap();
    consumer.next_batch().await.unwrap();
    consumer.close().await.unwrap();

    assert_eq!(["a", "b"].map(|group| cluster.committed(group, "orders", 0)), [None, Some(3)]);
}

#[tokio::test(start_paused = true)]
async fn auto_commit_in_a_shared_file_does_not_stop_a_consumer_without_a_group() {
    let (_cluster, client) = connect("enable.auto.commit=true\nauto.offset.reset=earliest").await;
    let mut consumer = client.consumer().assign_topics(["orders"]).unwrap();
    assert_eq!(consumer.next_batch().await.unwrap().unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_producer_starts_from_the_settings() {
    let (cluster, client) =
        connect("acks=1\nqueue.buffering.max.ms=700\nmessage.max.bytes=99").await;
    let (producer, began) = (client.producer().build().unwrap(), tokio::time::Instant::now());
    let record = ProducerRecord::to("orders");
    producer.send(record.clone().value(&[0; 100])).await.unwrap_err();
    producer.send(record.value("d")).await.unwrap().await.unwrap();

    assert!(began.elapsed().as_millis() >= 700);
    assert!(cluster.requests().iter().all(|request| request.api() != Api::InitProducerId));
}
