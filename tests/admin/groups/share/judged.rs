//! Share groups on real Kafka, where Java's `Admin` must see the same as we do.

use gracchus::admin::{Admin, ShareMemberInfo};
use serde_json::{Value, json};
use test_support::kafka::*;

use super::{member, progress, work_off};
use crate::groups::judged::rows;

real_only!(a_group_is_described_as_java_does, start_offsets_and_lag_cross_between_java_and_us);

async fn description_as_java(admin: &Admin, group: &str) -> Value {
    let group = admin.describe_share_groups([group]).await.all().unwrap().remove(group).unwrap();
    let member = |it: &ShareMemberInfo| {
        json!({
            "id": it.id(), "client_id": it.client_id(), "host": it.host(), "rack": it.rack(),
            "epoch": it.epoch(), "assignment": rows(it.assignment()),
        })
    };
    json!({
        "state": group.state(),
        "coordinator": group.coordinator().unwrap().id(),
        "epoch": group.epoch(),
        "target_epoch": group.target_assignment_epoch(),
        "members": Value::from_iter(group.members().iter().map(member)),
    })
}

async fn a_group_is_described_as_java_does(kafka: RealKafka) {
    let (client, group, topic) =
        (kafka.client().await, kafka.unique_group(), kafka.empty_topic(3).await);
    let member = member(&client, &group, &topic.name).await;
    eventually("all partitions", async || member.handle().assignment().len() == 3).await;
    let javas = kafka.ask_java("describe_share_group", json!({"group": group})).await;
    assert_eq!(javas["members"][0]["assignment"], rows(&topic.partitions()));
    assert_eq!(description_as_java(&client.admin(), &group).await, javas);
    member.close().await.unwrap();
}

async fn start_offsets_and_lag_cross_between_java_and_us(kafka: RealKafka) {
    let (client, group, topic) =
        (kafka.client().await, kafka.unique_group(), kafka.empty_topic(2).await);
    kafka.produce_sequence(&topic, 0..20).await;
    let admin = client.admin();
    let javas = async || kafka.ask_java("share_group_offsets", json!({"group": group})).await;
    let ours = async || {
        let offsets = admin.share_group_offsets(&group).await.unwrap().all().unwrap();
        Value::from_iter(offsets.iter().map(|(at, it)| {
            json!({"topic": at.topic(), "partition": at.partition(), "offset": it.start_offset(),
                "lag": it.lag(), "leader_epoch": it.leader_epoch()})
        }))
    };
    let offsets = json!([{"topic": topic.name, "partition": 0, "offset": 17}]);
    kafka.ask_java("alter_share_group_offsets", json!({"group": group, "offsets": offsets})).await;
    admin
        .alter_share_group_offsets(&group, [(topic.partition(1), 15)])
        .await
        .unwrap()
        .all()
        .unwrap();
    assert_eq!(progress(&admin, &group).await, [(Some(17), Some(3)), (Some(15), Some(5))]);
    assert_eq!(ours().await, javas().await);

    work_off(&client, &group, &topic.name, 8).await;
    eventually("no lag", async || progress(&admin, &group).await.iter().all(|it| it.1 == Some(0)))
        .await;
    assert_eq!(ours().await, javas().await);

    admin.delete_share_group_offsets(&group, [&topic.name]).await.unwrap().all().unwrap();
    assert_eq!(javas().await, json!([]));
    admin
        .alter_share_group_offsets(&group, [(topic.partition(0), 1)])
        .await
        .unwrap()
        .all()
        .unwrap();
    kafka
        .ask_java("delete_share_group_offsets", json!({"group": group, "topic": topic.name}))
        .await;
    assert_eq!(ours().await, json!([]));
}
