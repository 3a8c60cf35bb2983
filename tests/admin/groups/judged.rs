//! Groups on real Kafka, where Java's `Admin` must see the same as we do.

use gracchus::admin::{GroupFilter, GroupInfo, GroupListing, GroupType, MemberInfo};
use gracchus::{CommittedOffset, ErrorKind, GroupProtocol, TopicPartition};
use serde_json::{Value, json};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::*;

use super::{described, joined};

real_only!(
    a_classic_group_of_javas_is_listed_and_described_as_java_does,
    a_kip_848_group_of_javas_is_listed_and_described_as_java_does,
    offsets_of_many_groups_cross_between_java_and_us,
    a_share_group_is_listed_and_deleted,
    java_sees_a_classic_static_member_removed,
    java_sees_a_kip_848_member_removed,
);

pub fn rows(partitions: &[TopicPartition]) -> Value {
    partitions.iter().map(|at| json!({"topic": at.topic(), "partition": at.partition()})).collect()
}

fn description_as_java(group: &GroupInfo) -> Value {
    let member = |it: &MemberInfo| {
        json!({
            "id": it.id(), "instance_id": it.instance_id(), "client_id": it.client_id(),
            "host": it.host(), "epoch": it.epoch(), "assignment": rows(it.assignment()),
            "target": it.target_assignment().map(rows),
        })
    };
    json!({
        "type": format!("{:?}", group.protocol()).to_lowercase(),
        "state": group.state(),
        "assignor": group.assignor(),
        "coordinator": group.coordinator().unwrap().id(),
        "epoch": group.epoch(),
        "target_epoch": group.target_assignment_epoch(),
        "members": Value::from_iter(group.members().iter().map(member)),
    })
}

async fn listed(kafka: &RealKafka, filter: GroupFilter, group: &str) -> Option<GroupListing> {
    let groups = kafka.client().await.admin().list_groups_matching(&filter).await.unwrap();
    groups.into_iter().find(|it| it.id() == group)
}

async fn assert_listed_as_by_java(kafka: &RealKafka, group: &str) {
    let ours = listed(kafka, GroupFilter::all(), group).await.unwrap();
    let ours = json!([{
        "group": ours.id(), "type": ours.group_type().to_string(),
        "protocol_type": ours.protocol_type(), "state": ours.state(),
    }]);
    assert_eq!(ours, kafka.ask_java("list_groups", json!({"groups": [group]})).await);
}

async fn a_classic_group_of_javas_is_listed_and_described_as_java_does(kafka: RealKafka) {
    group_of_javas(kafka, GroupProtocol::Classic, GroupType::Classic).await;
}

async fn a_kip_848_group_of_javas_is_listed_and_described_as_java_does(kafka: RealKafka) {
    group_of_javas(kafka, GroupProtocol::Consumer, GroupType::Consumer).await;
}

async fn group_of_javas(kafka: RealKafka, protocol: GroupProtocol, kind: GroupType) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let (topic, name) = (kafka.empty_topic(3).await, unique_name("consumer"));
    let configs = json!({
        "group.id": group, "group.protocol": kind.to_string(), "client.rack": "west",
        "fetch.max.wait.ms": 10, "enable.metrics.push": false,
    });
    kafka.ask_java("consumer_open", json!({"name": name, "configs": configs})).await;
    kafka.ask_java("consumer_subscribe", json!({"name": name, "topics": [topic.name]})).await;
    eventually("a stable group", async || {
        kafka.ask_java("consumer_poll", json!({"name": name, "timeout_ms": 20})).await;
        let Ok(info) = admin.describe_groups([&group]).await.all() else { return false };
        let owns_all = |member: &MemberInfo| member.assignment() == topic.partitions();
        info[&group].state() == "Stable" && info[&group].members().iter().any(owns_all)
    })
    .await;

    let ours = described(&admin, &group).await;
    let javas = kafka.ask_java("describe_group", json!({"group": group})).await;
    assert_eq!(description_as_java(&ours), javas);
    let member = &ours.members()[0];
    assert_eq!((member.rack(), member.protocol()), (Some("west"), Some(protocol)));
    assert_eq!((member.subscription(), member.broker_pattern()), (&[topic.name.clone()][..], None));

    assert_listed_as_by_java(&kafka, &group).await;
    assert_eq!(listed(&kafka, GroupFilter::consumers(), &group).await.unwrap().group_type(), &kind);
    if kafka.is_at_least(2, 6) {
        assert!(listed(&kafka, GroupFilter::all().states(["STABLE"]), &group).await.is_some());
        assert!(listed(&kafka, GroupFilter::all().states(["empty"]), &group).await.is_none());
    }
    kafka.ask_java("consumer_close", json!({"name": name})).await;
}

async fn offsets_of_many_groups_cross_between_java_and_us(kafka: RealKafka) {
    let (admin, topic) = (kafka.client().await.admin(), kafka.empty_topic(2).await);
    kafka.produce_sequence(&topic, 0..20).await;
    // With more groups than brokers, some share a request.
    let groups = Vec::from_iter((0..4).map(|_| kafka.unique_group()));
    let commit = |offset: i64| CommittedOffset::new(offset).with_metadata(format!("é{offset}"));
    let row = |partition: i32, offset: i64| {
        let (topic, metadata) = (&topic.name, format!("é{offset}"));
        json!({"topic": topic, "partition": partition, "offset": offset, "metadata": metadata,
            "leader_epoch": null})
    };
    for (offset, group) in (0..).zip(&groups) {
        let fields = json!({"group": group, "offsets": [row(0, offset)]});
        kafka.ask_java("alter_group_offsets", fields).await;
        let ours = [(topic.partition(1), commit(10 + offset))];
        admin.alter_group_offsets(group, ours).await.unwrap().all().unwrap();
    }
    let ours = admin.offsets_of_groups(&groups).await.all().unwrap();
    let lags = admin.lag_of_groups(&groups).await.all().unwrap();
    let javas = kafka.ask_java("group_offsets", json!({"groups": groups})).await;
    for (offset, group) in (0..).zip(&groups) {
        assert!(ours[group].values().eq(&[commit(offset), commit(10 + offset)]), "{ours:?}");
        assert_eq!(javas[group], json!([row(0, offset), row(1, 10 + offset)]));
        let lags = lags[group].values().map(|lag| lag.as_ref().unwrap().lag());
        assert_eq!(Vec::from_iter(lags), [20 - offset, 10 - offset]);
    }
    assert_listed_as_by_java(&kafka, &groups[0]).await;
    admin.delete_groups(&groups).await.all().unwrap();
    assert_eq!(kafka.ask_java("list_groups", json!({"groups": groups})).await, json!([]));
}

async fn a_share_group_is_listed_and_deleted(kafka: RealKafka) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let topic = kafka.empty_topic(1).await;
    kafka.ask_java("create_share_group", json!({"group": group, "topic": topic.name})).await;
    assert_listed_as_by_java(&kafka, &group).await;
    assert!(listed(&kafka, GroupFilter::all().types([GroupType::Share]), &group).await.is_some());
    assert!(listed(&kafka, GroupFilter::consumers(), &group).await.is_none());
    let refused = admin.describe_groups([&group]).await.all().unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::UnknownGroup);
    admin.delete_groups([&group]).await.all().unwrap();
    assert_eq!(kafka.ask_java("list_groups", json!({"groups": [group]})).await, json!([]));
}

async fn java_sees_a_classic_static_member_removed(kafka: RealKafka) {
    removal(kafka, GroupProtocol::Classic).await;
}

async fn java_sees_a_kip_848_member_removed(kafka: RealKafka) {
    removal(kafka, GroupProtocol::Consumer).await;
}

async fn removal(kafka: RealKafka, protocol: GroupProtocol) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let topic = kafka.empty_topic(1).await;
    let builder = kafka.consumer().await.group(&group).group_protocol(protocol).instance_id("one");
    let member = joined(builder, &topic.name).await;
    // A classic group without offsets is forgotten soon after its last member.
    member.commit_offsets([(topic.partition(0), 0)]).await.unwrap();
    member.close().await.unwrap();
    let members =
        async || kafka.ask_java("describe_group", json!({"group": group})).await["members"].take();
    assert_eq!(members().await[0]["instance_id"], "one");
    admin.remove_group_members(&group, ["one"]).await.unwrap().all().unwrap();
    assert_eq!(members().await, json!([]));
}
