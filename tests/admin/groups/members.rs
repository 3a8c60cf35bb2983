//! Removing members, on both brokers.

use gracchus::{ErrorKind, GroupProtocol};
use gracchus_mock::codes;
use test_support::kafka::*;

use super::{described, joined};

scenarios!(all_classic_members_are_removed, all_kip_848_members_are_removed);

async fn all_classic_members_are_removed(kafka: Backend) {
    all_are_removed(kafka, GroupProtocol::Classic).await;
}

async fn all_kip_848_members_are_removed(kafka: Backend) {
    all_are_removed(kafka, GroupProtocol::Consumer).await;
}

async fn all_are_removed(kafka: Backend, protocol: GroupProtocol) {
    let (admin, group) = (kafka.client().await.admin(), kafka.unique_group());
    let unknown = admin.remove_all_group_members(&group).await.unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::UnknownGroup);

    let topic = kafka.empty_topic(1).await;
    let builder = kafka.consumer().await.group(&group).group_protocol(protocol);
    let member = joined(builder.instance_id("one"), &topic.name).await;
    member.commit_offsets([(topic.partition(0), 0)]).await.unwrap();
    let info = described(&admin, &group).await.members()[0].clone();
    assert_eq!(info.subscription(), [topic.name.as_str()]);
    // A static member stays in its group when it closes.
    member.close().await.unwrap();

    let stranger = admin.remove_group_members(&group, ["two"]).await.unwrap().all().unwrap_err();
    assert_eq!(stranger.code(), Some(codes::UNKNOWN_MEMBER_ID));
    assert_mentions(&stranger, "has no member \"two\"");
    let checked = admin.validate_only().remove_all_group_members(&group).await.unwrap();
    assert_mentions(&checked.all().unwrap_err(), "cannot be validated");

    let removed = admin.remove_all_group_members(&group).await.unwrap().all().unwrap();
    assert!(removed.keys().eq([info.id()]), "{removed:?}");
    assert!(described(&admin, &group).await.members().is_empty());
    assert!(admin.remove_all_group_members(&group).await.unwrap().is_empty());
}
