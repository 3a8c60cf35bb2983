//! Every kind of config.

use gracchus::ErrorKind;
use gracchus::admin::{Admin, ConfigChanges, ConfigEntry, ConfigResource, ConfigResourceKind};
use serde_json::{Value, json};
use test_support::kafka::*;

scenarios!(a_list_is_appended_to_and_subtracted_from);

mod judged {
    use super::*;

    real_only!(
        java_agrees_on_every_kind_of_config,
        a_kind_of_config_that_a_broker_lacks_names_the_release
    );
}

/// The test brokers do not log through Log4j, so it knows only this logger and the root.
const LOGGER: &str = "org.apache.kafka.server.logger.LoggingController";

async fn wait_for(admin: &Admin, resource: &ConfigResource, key: &str, value: Option<&str>) {
    eventually(key, async || {
        let described = admin.describe_configs([resource.clone()]).await.all();
        described.is_ok_and(|it| it[resource].get(key).and_then(ConfigEntry::value) == value)
    })
    .await;
}

async fn a_list_is_appended_to_and_subtracted_from(kafka: Backend) {
    const KEY: &str = "cleanup.policy";
    let admin = kafka.client().await.admin();
    let topic = ConfigResource::Topic(kafka.empty_topic(1).await.name);
    let alter = async |changes| admin.alter_configs([(topic.clone(), changes)]).await.all();

    // Twice, as after a lost answer.
    for _ in 0..2 {
        alter(ConfigChanges::new().append(KEY, "compact")).await.unwrap();
    }
    wait_for(&admin, &topic, KEY, Some("delete,compact")).await;
    alter(ConfigChanges::new().subtract(KEY, "delete")).await.unwrap();
    wait_for(&admin, &topic, KEY, Some("compact")).await;

    let both = ConfigChanges::new().append(KEY, "delete").subtract(KEY, "compact");
    assert_mentions(&alter(both).await.unwrap_err(), "two kinds");
    let partial = ConfigChanges::new().append(KEY, "delete");
    assert_mentions(&admin.replace_configs([(topic, partial)]).await.all().unwrap_err(), "whole");
}

/// In Java's words.
fn explained(entry: &ConfigEntry) -> Value {
    let source = match &*format!("{:?}", entry.source()) {
        "Topic" => "DYNAMIC_TOPIC_CONFIG",
        "Group" => "DYNAMIC_GROUP_CONFIG",
        "Broker" => "DYNAMIC_BROKER_CONFIG",
        "AllBrokers" => "DYNAMIC_DEFAULT_BROKER_CONFIG",
        "BrokerFile" => "STATIC_BROKER_CONFIG",
        "BrokerLogger" => "DYNAMIC_BROKER_LOGGER_CONFIG",
        "ClientMetrics" => "DYNAMIC_CLIENT_METRICS_CONFIG",
        "Default" => "DEFAULT_CONFIG",
        _ => "UNKNOWN",
    };
    json!({
        "value": entry.value(),
        "source": source,
        "type": format!("{:?}", entry.config_type()).to_uppercase(),
        "synonyms": Vec::from_iter(entry.synonyms().iter().map(|it| it.name())),
        "documentation": entry.documentation(),
    })
}

async fn java_agrees_on_every_kind_of_config(kafka: RealKafka) {
    use ConfigResource::*;
    let admin = kafka.client().await.admin();
    let (topic, name) = (kafka.empty_topic(1).await.name, kafka.unique_group());
    // The brokers are shared, so their settings here are ones that no other test feels.
    let cases = [
        (Topic(topic.clone()), "TOPIC", &*topic, "retention.ms", ["900000", "800000"]),
        (Group(name.clone()), "GROUP", &name, "share.auto.offset.reset", ["earliest", "latest"]),
        (ClientMetrics(name.clone()), "CLIENT_METRICS", &name, "interval.ms", ["90000", "80000"]),
        (Broker(2), "BROKER", "2", "max.connections", ["900000", "800000"]),
        (AllBrokers, "BROKER", "", "max.connections.per.ip", ["900000", "800000"]),
        (BrokerLoggers(2), "BROKER_LOGGER", "2", LOGGER, ["FATAL", "ERROR"]),
    ];
    for (resource, kind, name, key, [first, second]) in cases {
        let alter = async |changes| admin.alter_configs([(resource.clone(), changes)]).await.all();
        alter(ConfigChanges::new().set(key, first)).await.unwrap();
        eventually("Java to read the same", async || {
            let theirs =
                kafka.ask_java("explain_configs", json!({"type": kind, "name": name})).await;
            let ours = &admin.explain_configs([resource.clone()]).await.all().unwrap()[&resource];
            let ours = ours.iter().map(|(key, entry)| (key.clone(), explained(entry)));
            theirs[key]["value"] == first && theirs == Value::from_iter(ours)
        })
        .await;
        let change =
            json!({"type": kind, "name": name, "key": key, "change": "SET", "value": second});
        kafka.ask_java("alter_config", change).await;
        wait_for(&admin, &resource, key, Some(second)).await;

        let kinds = [
            ConfigResourceKind::Topic,
            ConfigResourceKind::Group,
            ConfigResourceKind::ClientMetrics,
            ConfigResourceKind::Broker,
            ConfigResourceKind::BrokerLoggers,
        ];
        eventually("both to list it", async || {
            let theirs = kafka.ask_java("config_resources", json!({"type": kind})).await;
            let ours = admin.list_config_resources(kinds).await.unwrap();
            let is_listed = resource != AllBrokers;
            [ours.contains(&resource), theirs.as_array().unwrap().contains(&name.into())]
                == [is_listed; 2]
        })
        .await;
        alter(ConfigChanges::new().unset(key)).await.unwrap();
    }
}

async fn a_kind_of_config_that_a_broker_lacks_names_the_release(kafka: RealKafka) {
    let (admin, name) = (kafka.client().await.admin(), kafka.unique_group());
    let described = admin.describe_configs([ConfigResource::Group(name)]).await.all();
    if kafka.is_at_least(4, 0) {
        assert!(described.unwrap().values().all(|entries| !entries.is_empty()));
    } else {
        let error = described.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert_mentions(&error, "Kafka 4.0");
    }
}
