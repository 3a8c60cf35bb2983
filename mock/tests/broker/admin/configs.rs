use gracchus_mock::Cluster;
use gracchus_mock::codes::*;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::incremental_alter_configs_request::{
    AlterConfigsResource, AlterableConfig,
};
use kafka_protocol::messages::*;

use super::site::{Site, text};

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const CLIENT_METRICS: i8 = 16;
const GROUP: i8 = 32;
const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;
const POLICY: &str = "cleanup.policy";

as_in_kafka!(
    lists_grow_and_shrink,
    groups_and_subscriptions_have_settings,
    flawed_changes_are_refused
);

pub fn change(
    (kind, name): (i8, &str),
    changes: &[(&str, i8, Option<&str>)],
) -> IncrementalAlterConfigsRequest {
    let changes = changes.iter().map(|(key, operation, value)| {
        let change = AlterableConfig::default().with_name(text(key));
        change.with_config_operation(*operation).with_value(value.map(text))
    });
    let resource = AlterConfigsResource::default().with_resource_type(kind);
    let resource = resource.with_resource_name(text(name)).with_configs(changes.collect());
    IncrementalAlterConfigsRequest::default().with_resources(vec![resource])
}

async fn alter(site: &Site, resource: (i8, &str), key: &str, operation: i8, value: &str) {
    let response = site.call(&change(resource, &[(key, operation, Some(value))])).await;
    assert_eq!(response.responses[0].error_code, NONE, "{response:?}");
}

/// The value and its source.
async fn read(site: &Site, (kind, name): (i8, &str), key: &str) -> Option<(String, i8)> {
    let resource = DescribeConfigsResource::default().with_resource_type(kind);
    let resource =
        resource.with_resource_name(text(name)).with_configuration_keys(Some(vec![text(key)]));
    let response =
        site.call(&DescribeConfigsRequest::default().with_resources(vec![resource])).await;
    let entry = response.results[0].configs.first()?;
    Some((entry.value.as_deref()?.to_owned(), entry.config_source))
}

async fn is_listed(site: &Site, (kind, name): (i8, &str)) -> bool {
    let request = ListConfigResourcesRequest::default().with_resource_types(vec![kind]);
    let resources = site.call(&request).await.config_resources;
    resources.iter().any(|it| (it.resource_type, &*it.resource_name) == (kind, name))
}

async fn lists_grow_and_shrink(site: &Site) {
    let name = site.topic("t", 1).await;
    let topic = (TOPIC, name.as_str());
    for (operation, items, expected) in [
        (APPEND, "compact", "delete,compact"),
        (SUBTRACT, "delete,other", "compact"),
        (APPEND, "delete,compact", "compact,delete"),
    ] {
        alter(site, topic, POLICY, operation, items).await;
        site.eventually(async || read(site, topic, POLICY).await, Some((expected.into(), 1))).await;
    }
    assert!(is_listed(site, topic).await && is_listed(site, (BROKER, "1")).await);
}

async fn groups_and_subscriptions_have_settings(site: &Site) {
    let name = site.name("resource");
    for (kind, key, source) in
        [(GROUP, "consumer.session.timeout.ms", 8), (CLIENT_METRICS, "interval.ms", 7)]
    {
        let resource = (kind, name.as_str());
        if kind == CLIENT_METRICS {
            // So that the subscription is for no client.
            alter(site, resource, "match", SET, &format!("client_id={name}")).await;
        }
        alter(site, resource, key, SET, "50000").await;
        site.eventually(async || read(site, resource, key).await, Some(("50000".into(), source)))
            .await;
        site.eventually(async || is_listed(site, resource).await, true).await;
        alter(site, resource, key, DELETE, "").await;
        if kind == CLIENT_METRICS {
            alter(site, resource, "match", DELETE, "").await;
        }
        site.eventually(async || is_listed(site, resource).await, false).await;
    }
    let unknown = ListConfigResourcesRequest::default().with_resource_types(vec![3]);
    site.check("no such type", site.call(&unknown).await.error_code, UNSUPPORTED_VERSION);
}

async fn flawed_changes_are_refused(site: &Site) {
    let (name, missing) = (site.topic("t", 1).await, site.name("missing"));
    let (topic, compact) = ((TOPIC, name.as_str()), (POLICY, SET, Some("compact")));
    for (resource, changes, expected) in [
        (topic, &[("retention.ms", APPEND, Some("1"))][..], INVALID_CONFIG),
        (topic, &[(POLICY, SET, None)], INVALID_REQUEST),
        (topic, &[(POLICY, APPEND, None)], INVALID_REQUEST),
        (topic, &[compact, compact], INVALID_REQUEST),
        ((TOPIC, &missing), &[compact], UNKNOWN_TOPIC_OR_PARTITION),
        ((GROUP, ""), &[("consumer.session.timeout.ms", SET, Some("50000"))], INVALID_REQUEST),
        ((CLIENT_METRICS, ""), &[("interval.ms", SET, Some("50000"))], INVALID_REQUEST),
        ((CLIENT_METRICS, &missing), &[("metrics", APPEND, Some("a"))], INVALID_CONFIG),
        ((BROKER, "99"), &[("log.retention.ms", SET, Some("9000000"))], INVALID_REQUEST),
        ((BROKER, ""), &[("log.retention.ms", SET, Some("9000000"))], NONE),
        ((3, "a"), &[compact], INVALID_REQUEST),
    ] {
        let response = site.call(&change(resource, changes).with_validate_only(true)).await;
        site.check((resource, changes), response.responses[0].error_code, expected);
    }
}

#[tokio::test]
async fn a_broker_has_the_defaults_of_all_brokers_until_it_has_its_own() {
    let cluster = Cluster::start(1).await.unwrap();
    let site = &Site::embedded(&cluster);
    alter(site, (BROKER, ""), "log.retention.ms", SET, "1").await;
    assert_eq!(read(site, (BROKER, "1"), "log.retention.ms").await, Some(("1".into(), 3)));
    alter(site, (BROKER, "1"), "log.retention.ms", SET, "2").await;
    assert_eq!(read(site, (BROKER, "1"), "log.retention.ms").await, Some(("2".into(), 2)));
    assert_eq!(read(site, (BROKER, ""), "log.retention.ms").await, Some(("1".into(), 3)));
}
