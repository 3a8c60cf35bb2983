//! Records that move between tasks, and are sent on.

use gracchus::records::OwnedProducerRecord;
use gracchus::{ProducerRecord, Start};
use serde_json::json;
use test_support::kafka::*;

use super::owned::headers;

real_only!(java_reads_records_that_were_made_and_forwarded_in_other_tasks);

async fn java_reads_records_that_were_made_and_forwarded_in_other_tasks(kafka: RealKafka) {
    let topic = kafka.empty_topic(2).await;
    let hops = headers(&[("hop", Some("1")), ("trace", None), ("hop", Some("2"))]);
    let original = NewRecord { headers: hops, timestamp: Some(99), ..NewRecord::of("one book") };
    kafka.produce(&topic.partition(0), &[original]).await;
    let consumer = kafka.consumer().await.start(Start::Earliest);
    let record = read(&mut consumer.assign([topic.partition(0)]).unwrap(), 1).await.remove(0);

    let name = topic.name.clone();
    let making = tokio::spawn(async move {
        let forwarded = ProducerRecord::copy_of(record.as_record(), &name).into_owned();
        let made = OwnedProducerRecord::to(name).key(7.to_string()).timestamp(5);
        [forwarded.replace_header("hop", 3.to_string()), made].map(|record| record.partition(1))
    });
    let producer = kafka.client().await.producer().build().unwrap();
    for record in making.await.unwrap() {
        producer.send(record.as_record()).await.unwrap();
    }
    producer.close().await.unwrap();

    let java = kafka.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
    java.assign(&[topic.partition(1)]).await;
    let seen =
        java.read(2).await.into_iter().map(|it| (it.key, it.value, it.headers, it.timestamp));
    let hops = headers(&[("trace", None), ("hop", Some("3"))]);
    assert_eq!(
        Vec::from_iter(seen),
        [
            (None, Some("one book".into()), hops, Some(99)),
            (Some("7".into()), None, vec![], Some(5))
        ]
    );
    java.close().await;
}
