//! Java's `Admin` and producer on the other side.

use gracchus::admin::{TransactionFilter, TransactionToAbort};
use gracchus::{ErrorKind, Settings};
use serde_json::{Value, json};
use test_support::kafka::*;
use test_support::programs::ask_secure_cluster;

use super::*;

real_only!(
    we_describe_what_java_does,
    java_sees_what_we_abort,
    we_see_what_java_aborts_and_fences,
    javas_producer_is_fenced_on_any_kafka,
    transactions_need_permission,
);

fn place(partition: &TopicPartition) -> Value {
    json!({"topic": partition.topic(), "partition": partition.partition()})
}

async fn ask_producer(kafka: &RealKafka, method: &str, name: &str) -> Result<Value, String> {
    oracle::try_ask(kafka.bootstrap(), &format!("producer_{method}"), json!({"name": name})).await
}

/// Java's producer of this name and transactional id writes to each partition.
async fn open_in_java(kafka: &RealKafka, topic: &Topic) -> String {
    let name = kafka.unique_group();
    let configs = json!({"transactional.id": name, "transaction.timeout.ms": 123_000, "retry.backoff.ms": 10});
    kafka.ask_java("producer_open", json!({"name": name, "configs": configs})).await;
    ask_producer(kafka, "begin", &name).await.unwrap();
    let records =
        Vec::from_iter((0..topic.partition_count * 2).map(|it| json!({"partition": it / 2})));
    kafka
        .ask_java("producer_send", json!({"name": name, "topic": topic.name, "records": records}))
        .await;
    name
}

async fn we_describe_what_java_does(kafka: RealKafka) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(3).await);
    kafka.produce_sequence(&topic, 0..5).await;
    let id = open_in_java(&kafka, &topic).await;

    let ours = described(&admin, &id).await;
    let name = |at: &TopicPartition| format!("{}-{}", at.topic(), at.partition());
    let fields = json!({
        "state": ours.state(),
        "producer_id": ours.producer_id(),
        "epoch": ours.producer_epoch(),
        "timeout_ms": ours.timeout().as_millis() as u64,
        "start_time": ours.start_time(),
        "coordinator": ours.coordinator(),
        "partitions": Vec::from_iter(ours.partitions().iter().map(name)),
    });
    assert_eq!(
        fields,
        kafka.ask_java("describe_transaction", json!({"transactional_id": id})).await
    );
    assert_eq!(ours.partitions(), topic.partitions());

    let ids = [ours.producer_id()];
    let listed = admin.list_transactions(TransactionFilter::new().producer_ids(ids)).await.unwrap();
    let [it] = &listed[..] else { panic!("{listed:?}") };
    let fields = json!({it.transactional_id(): [it.producer_id(), it.state(), it.coordinator()]});
    assert_eq!(fields, kafka.ask_java("list_transactions", json!({"producer_ids": ids})).await);

    for (partition, producers) in admin.describe_producers(topic.partitions()).await.all().unwrap()
    {
        let fields = Value::from_iter(producers.iter().map(|it| {
            json!({
                "producer_id": it.producer_id(),
                "epoch": it.producer_epoch(),
                "last_sequence": it.last_sequence(),
                "last_timestamp": it.last_timestamp(),
                "coordinator_epoch": it.coordinator_epoch().unwrap_or(-1),
                "start_offset": it.transaction_start_offset().unwrap_or(-1),
            })
        }));
        assert_eq!(fields, kafka.ask_java("describe_producers", place(&partition)).await);
        assert_eq!(open_offsets(&admin, &partition).await, [5]);
    }
    ask_producer(&kafka, "abort", &id).await.unwrap();
    ask_producer(&kafka, "close", &id).await.unwrap();
}

async fn java_sees_what_we_abort(kafka: RealKafka) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(2).await);
    let id = open_in_java(&kafka, &topic).await;
    kafka.produce_sequence(&topic, 0..1).await;
    let open = described(&admin, &id).await;

    let aborts = [
        TransactionToAbort::starting_at(topic.partition(0), 0),
        TransactionToAbort::of_producer(
            topic.partition(1),
            open.producer_id(),
            open.producer_epoch(),
            0,
        ),
    ];
    admin.abort_transactions(aborts).await.all().unwrap();
    for partition in topic.partitions() {
        let read = kafka.ask_java("read_committed", place(&partition)).await;
        assert_eq!(Vec::from_iter(read.as_array().unwrap().iter().map(|it| &it["offset"])), [2]);
    }

    only(admin.terminate_transactions([&id]).await).unwrap();
    let seen = kafka.ask_java("describe_transaction", json!({"transactional_id": id})).await;
    assert_eq!((&seen["state"], &seen["partitions"]), (&json!("Empty"), &json!([])));
    ask_producer(&kafka, "close", &id).await.unwrap();
}

async fn we_see_what_java_aborts_and_fences(kafka: RealKafka) {
    let (client, topic, id) =
        (kafka.client().await, kafka.empty_topic(1).await, kafka.unique_group());
    let (admin, partition) = (client.admin(), topic.partition(0));
    let producer = with_open_transaction(&client, &id, &partition).await;
    let (open, mut fields) = (described(&admin, &id).await, place(&partition));
    fields["producer_id"] = open.producer_id().into();
    fields["epoch"] = open.producer_epoch().into();
    fields["coordinator_epoch"] = 0.into();

    kafka.ask_java("abort_transaction", fields).await;
    let left = only(admin.describe_producers([&partition]).await).unwrap();
    assert_eq!((left[0].transaction_start_offset(), left[0].coordinator_epoch()), (None, Some(0)));

    let fenced = kafka.ask_java("fence_producer", json!({"transactional_id": id})).await;
    let now = described(&admin, &id).await;
    assert_eq!(fenced, json!([now.producer_id(), now.producer_epoch()]));
    assert_eq!(producer.commit_transaction().await.unwrap_err().kind(), ErrorKind::Fenced);
}

async fn javas_producer_is_fenced_on_any_kafka(kafka: RealKafka) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(1).await);
    let id = open_in_java(&kafka, &topic).await;
    kafka.produce_sequence(&topic, 0..1).await;

    assert!(only(admin.fence_producers([&id]).await).unwrap().producer_epoch() > 0);

    let thrown = ask_producer(&kafka, "commit", &id).await.unwrap_err();
    assert!(thrown.starts_with("ProducerFencedException"), "{thrown}");
    let read = kafka.ask_java("read_committed", place(&topic.partition(0))).await;
    assert_eq!(Vec::from_iter(read.as_array().unwrap().iter().map(|it| &it["offset"])), [2]);
    ask_producer(&kafka, "close", &id).await.unwrap();
}

async fn transactions_need_permission(kafka: RealKafka) {
    let address = ask_secure_cluster("address sasl_plaintext");
    let login = [
        ("bootstrap.servers", &*address),
        ("security.protocol", "SASL_PLAINTEXT"),
        ("sasl.mechanism", "PLAIN"),
        ("sasl.username", "nobody"),
        ("sasl.password", "nobody-secret"),
    ];
    let settings =
        login.iter().fold(Settings::new(), |all, (key, value)| all.set(*key, *value).unwrap());
    let (admin, name) = (settings.client().connect().await.unwrap().admin(), kafka.unique_group());
    let abort = TransactionToAbort::starting_at((&*name, 0), 0);
    for error in [
        only(admin.describe_transactions([&name]).await).unwrap_err(),
        only(admin.fence_producers([&name]).await).unwrap_err(),
        only(admin.describe_producers([(&*name, 0)]).await).unwrap_err(),
        only(admin.abort_transactions([abort]).await).unwrap_err(),
    ] {
        assert_eq!(
            (error.kind(), error.may_be_written()),
            (ErrorKind::Authorization, false),
            "{error}"
        );
    }
}
