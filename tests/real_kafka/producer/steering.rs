//! Records without a key avoid a broker that does not answer, and keep to their rack.

use std::collections::BTreeSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use test_support::kafka::*;
use test_support::proxy::{Harm, Proxy, Rule};

use super::*;

real_only!(a_silent_broker_gets_few_records, records_keep_to_the_rack_as_javas_do);

const VALUE: [u8; 1000] = [0; 1000];

/// Node 1 leads partitions 0 and 3, and so on.
async fn placed_topic(kafka: &RealKafka) -> Topic {
    let topic = kafka.unique_topic(6);
    let replicas = [[1], [2], [3], [1], [2], [3]];
    let configs = json!({"min.insync.replicas": 1});
    let fields = json!({"topic": topic.name, "replicas": replicas, "configs": configs});
    kafka.ask_java("create_topic", fields).await;
    topic
}

/// Every leader has taken a record from it, so none will refuse the next.
async fn warmed_up(builder: ProducerBuilder, topic: &Topic) -> Producer {
    let producer = builder.batch_bytes(16 * 1024).build().unwrap();
    let records = (0..6).map(|partition| ProducerRecord::to(&topic.name).partition(partition));
    outcomes(&producer, records).await.into_iter().for_each(|written| drop(written.unwrap()));
    producer
}

async fn a_silent_broker_gets_few_records(kafka: RealKafka) {
    let (topic, (proxy, client)) = (placed_topic(&kafka).await, Proxy::connect(&kafka).await);
    let producer = warmed_up(client.producer(), &topic).await;
    let first_node = kafka.bootstrap().split(',').next().unwrap();
    let port = first_node.rsplit(':').next().unwrap().parse().ok();

    let mut deliveries = Vec::new();
    let sending = async {
        for round in 0..150 {
            for _ in 0..20 {
                let record = ProducerRecord::to(&topic.name).value(&VALUE);
                deliveries.push(producer.send(record).await.unwrap());
            }
            // However loaded the machine is, the other nodes keep up with this pace.
            let paced = ProducerRecord::to(&topic.name).partition(1 + round % 2);
            outcome(&producer, paced).await.unwrap();
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    proxy.apply(Rule { harm: Harm::SilenceAnswers, client: None, port }, sending).await;

    let mut by_node = [0; 3];
    for delivery in deliveries {
        let written = patiently("a send to end", delivery).await.unwrap();
        by_node[written.topic_partition().partition() as usize % 3] += 1;
    }
    println!("records by node: {by_node:?}");
    assert!(2 * by_node[0] < by_node[1].min(by_node[2]));
    kafka.delete_topic(&topic).await;
}

async fn records_keep_to_the_rack_as_javas_do(kafka: RealKafka) {
    let topic = placed_topic(&kafka).await;
    let builder = producer_builder(&kafka).await.rack("rack-2").rack_aware_partitioning(true);
    let producer = warmed_up(builder, &topic).await;
    let ours = outcomes(&producer, vec![ProducerRecord::to(&topic.name).value(&VALUE); 200]).await;
    let ours = ours.into_iter().map(|written| written.unwrap().topic_partition().partition());
    assert_eq!(BTreeSet::from_iter(ours), [1, 4].into());

    let records = vec![json!({"value": BASE64_STANDARD.encode(VALUE)}); 200];
    let configs = json!({"client.rack": "rack-2", "partitioner.rack.aware": true});
    let fields = json!({"topic": topic.name, "records": records, "configs": configs});
    let javas = kafka.ask_java("produce", fields).await;
    let is_near = |index: usize| matches!(javas[index]["partition"].as_i64(), Some(1 | 4));
    assert!((0..200).all(is_near), "{javas}");
    kafka.delete_topic(&topic).await;
}
