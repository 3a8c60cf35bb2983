//! Real Kafka, whose plugin parses each push with Java's classes and writes it down.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use gracchus::observe::Histogram;
use gracchus::{Client, Consumer, OffsetResetStrategy, ProducerRecord};
use serde_json::{Value, json};
use test_support::kafka::oracle::{ask, now_millis, unique_name};
use test_support::kafka::run::with_deadline;
use test_support::kafka::{eventually, read};
use test_support::programs::from_tests_run;

const PREFIX: &str = "org.apache.kafka.";
const GAUGE: &str = "GAUGE AS_DOUBLE";
const DELTA: &str = "SUM AGGREGATION_TEMPORALITY_DELTA monotonic AS_DOUBLE";

/// A topic, and a subscription to all metrics of the clients whose ids start with its name.
struct Stage {
    bootstrap: String,
    name: String,
}

impl Stage {
    async fn new(interval: Duration) -> Self {
        let (bootstrap, name) = (from_tests_run("GRACCHUS_EXPORTING_KAFKA"), unique_name("push"));
        let (stage, interval) = (Self { bootstrap, name: name.clone() }, interval.as_millis());
        let clients = format!("client_id={name}.*");
        let configs = json!({"metrics": "*", "interval.ms": interval, "match": clients});
        stage.java("subscribe_to_metrics", json!({"name": name, "configs": configs})).await;
        // A broker applies changes in order, so once it has the topic the subscription is in force.
        stage.java("create_topic", json!({"topic": name, "partitions": 3})).await;
        stage
    }

    async fn java(&self, operation: &str, fields: Value) -> Value {
        ask(&self.bootstrap, operation, fields).await
    }

    fn id(&self, client: &str) -> String {
        format!("{}-{client}", self.name)
    }

    async fn client(&self, name: &str) -> Client {
        Client::builder(&self.bootstrap).client_id(self.id(name)).connect().await.unwrap()
    }

    fn member(&self, client: &Client) -> Consumer {
        let consumer = client.consumer().group(&self.name).instance_id("till-1").rack("rack-1");
        consumer
            .auto_commit(false)
            .reset(OffsetResetStrategy::Earliest)
            .subscribe([&self.name])
            .unwrap()
    }

    fn pushes(&self, client: &str) -> Vec<Value> {
        let file = Path::new(&from_tests_run("GRACCHUS_EXPORTED_METRICS")).join(self.id(client));
        let text = fs::read_to_string(file).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| line.parse().unwrap()).collect()
    }

    /// Each metric that a client has pushed: its name, its kind, its labels and those of its resource.
    fn shapes(&self, client: &str) -> BTreeSet<[String; 4]> {
        let pushes = self.pushes(client);
        let shape = |point: &Value| {
            let resource = BTreeSet::from_iter(point["resource"].as_object().unwrap().keys());
            let [name, kind] = ["name", "kind"].map(|it| point[it].as_str().unwrap().to_owned());
            [name, kind, point["labels"].to_string(), format!("{resource:?}")]
        };
        pushes.iter().flat_map(points).map(shape).collect()
    }
}

fn points(push: &Value) -> &Vec<Value> {
    push["points"].as_array().unwrap()
}

#[track_caller]
fn value(push: &Value, name: &str, kind: &str) -> f64 {
    let named = points(push).iter().filter(|point| point["name"] == format!("{PREFIX}{name}"));
    let [point] = Vec::from_iter(named)[..] else { panic!("not one {name} in {push}") };
    assert_eq!(point["kind"], kind, "{name}");
    point["value"].as_f64().unwrap()
}

#[track_caller]
fn assert_times(push: &Value, name: &str, times: &Histogram) {
    for (ending, time) in [("avg", times.mean()), ("max", times.max())] {
        let pushed = value(push, &format!("{name}.{ending}"), GAUGE);
        assert!((pushed - time.unwrap().as_secs_f64() * 1000.0).abs() < 0.002, "{name}: {pushed}");
    }
}

/// The interval is so long that the last push is the only one, and covers all.
#[test]
#[ignore = "needs a Kafka with an exporter: run tests/run"]
fn the_exporter_gets_the_figures_that_the_application_sees() {
    with_deadline(async {
        let (stage, began) = (Stage::new(Duration::from_secs(3600)).await, now_millis());
        let client = stage.client("ours").await;
        let producer = client.producer().build_transactional(&stage.name).await.unwrap();
        let producer_id = producer.client_instance_id().await.unwrap();
        producer.begin_transaction().unwrap();
        for _ in 0..5 {
            producer.send(ProducerRecord::to(&stage.name).value("v")).await.unwrap().await.unwrap();
        }
        producer.commit_transaction().await.unwrap();
        let produced = producer.metrics();
        producer.close().await.unwrap();
        eventually("the producer's push", async || stage.pushes("ours").len() == 1).await;

        let opened = || client.metrics().traffic().connections_opened() as f64;
        let (opened_before, mut consumer) = (opened(), stage.member(&client));
        let consumer_id = consumer.client_instance_id().await.unwrap();
        read(&mut consumer, 5).await;
        consumer.commit().await.unwrap();
        let (consumed, member) = (consumer.metrics(), consumer.group_member().unwrap());
        let connections = opened() - opened_before;
        consumer.close().await.unwrap();
        eventually("the consumer's push", async || stage.pushes("ours").len() == 2).await;

        let [of_producer, of_consumer] = &stage.pushes("ours").try_into().unwrap();
        assert_times(of_producer, "producer.record.queue.time", produced.queue_time());
        let brokers = client.metrics().brokers().to_vec();
        let latency = &brokers[0].traffic().latency_by_api()[&gracchus::observe::Api::PRODUCE];
        assert_times(of_producer, "producer.node.request.latency", latency);
        assert_eq!(value(of_producer, "producer.produce.throttle.time.max", GAUGE), 0.0);

        let [commits, rebalances] = [consumed.commit_latency(), consumed.rebalance_latency()];
        assert_times(of_consumer, "consumer.coordinator.commit.latency", commits);
        assert_times(of_consumer, "consumer.coordinator.rebalance.latency", rebalances);
        assert_eq!(value(of_consumer, "consumer.coordinator.assigned.partitions", GAUGE), 3.0);
        assert_eq!(value(of_consumer, "consumer.connection.creation.total", DELTA), connections);
        assert!(value(of_consumer, "consumer.fetch.manager.fetch.latency.avg", GAUGE) > 0.0);

        let in_group = json!({
            "client_rack": "rack-1",
            "group_id": stage.name,
            "group_instance_id": "till-1",
            "group_member_id": member.id(),
        });
        let transactional = json!({"transactional_id": stage.name});
        let expected =
            [(of_producer, producer_id, transactional), (of_consumer, consumer_id, in_group)];
        for (push, id, resource) in expected {
            assert_eq!((&push["instance_id"], &push["terminating"]), (&id.into(), &true.into()));
            assert_eq!(push["unknown_fields"], 0);
            for point in points(push) {
                assert_eq!(point["resource"], resource);
                let [start, time] =
                    ["start", "time"].map(|it| point[it].as_i64().unwrap() / 1_000_000);
                assert!((began..=now_millis()).contains(&time), "{point}");
                assert_eq!((began..time).contains(&start), point["kind"] == DELTA, "{point}");
            }
        }
    });
}

#[test]
#[ignore = "needs a Kafka with an exporter: run tests/run"]
fn java_pushes_each_of_our_metrics_in_the_same_shape() {
    with_deadline(async {
        let stage = Stage::new(Duration::from_millis(100)).await;
        let (name, client) = (&stage.name, stage.client("ours").await);
        let (producer, mut consumer) = (client.producer().build().unwrap(), stage.member(&client));
        producer.send(ProducerRecord::to(name).value("v")).await.unwrap().await.unwrap();
        read(&mut consumer, 1).await;
        consumer.commit().await.unwrap();

        let java_id = stage.id("java");
        let configs = json!({"client.id": java_id});
        stage.java("producer_open", json!({"name": name, "configs": configs})).await;
        stage.java("producer_send", json!({"name": name, "topic": name, "records": [{}]})).await;
        let configs = json!({
            "client.id": format!("{java_id}-consumer"),
            "client.rack": "rack-1",
            "group.id": java_id,
            "group.instance.id": "till-1",
            "fetch.max.wait.ms": 10,
        });
        stage.java("consumer_open", json!({"name": name, "configs": configs})).await;
        stage.java("consumer_subscribe", json!({"name": name, "topics": [name]})).await;

        let documented = &documented("Consumer", "consumer") | &documented("Producer", "producer");
        assert_eq!(documented.len(), 20);
        eventually("Java and we to have pushed the manual's metrics alike", async || {
            stage.java("consumer_poll", json!({"name": name, "timeout_ms": 100})).await;
            let javas = &stage.shapes("java") | &stage.shapes("java-consumer");
            let alike = (&stage.shapes("ours") & &javas).into_iter().map(|[name, ..]| name);
            let missing = &documented - &alike.collect();
            println!("not alike yet: {missing:?}");
            missing.is_empty()
        })
        .await;
        let ours = stage.shapes("ours").into_iter().map(|[name, ..]| name);
        assert_eq!(BTreeSet::from_iter(ours), documented);
        for operation in ["producer_close", "consumer_close"] {
            stage.java(operation, json!({"name": name})).await;
        }
    });
}

#[test]
#[ignore = "needs a Kafka with an exporter: run tests/run"]
fn java_pushes_each_metric_of_our_share_consumer_in_the_same_shape() {
    with_deadline(async {
        let stage = Stage::new(Duration::from_millis(100)).await;
        let (name, client) = (&stage.name, stage.client("ours").await);
        client.admin().set_share_group_start(name, OffsetResetStrategy::Earliest).await.unwrap();
        let producer = client.producer().push_metrics(false).build().unwrap();
        producer.send(ProducerRecord::to(name).value("v")).await.unwrap().await.unwrap();
        let mut jobs = client.share_consumer(name).subscribe([name]).unwrap();
        jobs.recv().await.unwrap().unwrap().accept();

        let configs =
            json!({"client.id": stage.id("java"), "group.id": name, "fetch.max.wait.ms": 10});
        stage.java("share_open", json!({"name": name, "topics": [name], "configs": configs})).await;
        let documented = documented("Share consumer", "consumer");
        assert_eq!(documented.len(), 14);
        eventually("Java and we to have pushed the manual's metrics alike", async || {
            stage.java("share_poll", json!({"name": name, "timeout_ms": 100})).await;
            let alike = &stage.shapes("ours") & &stage.shapes("java");
            let missing = &documented - &alike.into_iter().map(|[name, ..]| name).collect();
            println!("not alike yet: {missing:?}");
            missing.is_empty()
        })
        .await;
        let ours = stage.shapes("ours").into_iter().map(|[name, ..]| name);
        assert_eq!(BTreeSet::from_iter(ours), documented);
        stage.java("share_close", json!({"name": name})).await;
    });
}

#[test]
#[ignore = "needs a Kafka with an exporter: run tests/run"]
fn a_running_client_follows_a_change_of_its_subscription() {
    with_deadline(async {
        let stage = Stage::new(Duration::from_millis(100)).await;
        let _producer = stage.client("ours").await.producer().build().unwrap();
        eventually("three pushes", async || stage.pushes("ours").len() >= 3).await;
        let configs = json!({"metrics": format!("{PREFIX}producer.connection.creation.t")});
        stage.java("subscribe_to_metrics", json!({"name": stage.name, "configs": configs})).await;
        let has_narrowed = async || points(stage.pushes("ours").last().unwrap()).len() == 1;
        eventually("a push of that one metric", has_narrowed).await;

        let pushes = stage.pushes("ours");
        let deltas = pushes.iter().map(|it| value(it, "producer.connection.creation.total", DELTA));
        assert_eq!(deltas.sum::<f64>(), 1.0, "its only connection is that of its telemetry");
        assert!(pushes.iter().all(|push| push["instance_id"] == pushes[0]["instance_id"]));
    });
}

/// The names that the manual's table has for a client, in rows such as ``| All | `a.b.avg`, `.max` | … |``.
fn documented(client: &str, role: &str) -> BTreeSet<String> {
    let mut documented = BTreeSet::new();
    for row in include_str!("../../../docs/telemetry.md").lines() {
        if let ["", from, names, ..] = Vec::from_iter(row.split('|').map(str::trim))[..]
            && ["All", client].contains(&from)
        {
            let names = Vec::from_iter(names.split('`').skip(1).step_by(2));
            let (stem, _) = names[0].rsplit_once('.').unwrap();
            let endings = names.iter().map(|name| name.rsplit_once('.').unwrap().1);
            documented.extend(endings.map(|ending| format!("{PREFIX}{role}.{stem}.{ending}")));
        }
    }
    documented
}
