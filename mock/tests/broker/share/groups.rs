//! Membership, and what administrators see of it.

use bytes::Buf;
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Cluster, Versions};
use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::*;

use super::member::*;
use super::queue::{self, GROUP, Queue};
use crate::admin::site::{Site, text};
use crate::support::*;

as_in_kafka!(
    members_join_share_and_leave,
    a_group_is_of_one_kind,
    an_empty_group_is_moved_and_deleted,
    flawed_settings_are_refused,
);

async fn members_join_share_and_leave(site: &Site) {
    let queue = Queue::new(
        site,
        &[("share.session.timeout.ms", "60000"), ("share.heartbeat.interval.ms", "7000")],
    )
    .await;
    let joined = site.call(&queue.join("a")).await;
    site.check("interval", joined.heartbeat_interval_ms, 7000);
    site.check("shared", &joined.assignment.unwrap().topic_partitions[0].partitions, &vec![0]);
    let epoch = joined.member_epoch;
    site.check("no news", site.call(&queue.heartbeat("a", epoch)).await.assignment, None);

    let describe =
        ShareGroupDescribeRequest::default().with_group_ids(vec![queue.group.clone().into()]);
    let mut group = site.call(&describe).await.groups.remove(0);
    site.check("state", (&*group.group_state, &*group.assignor_name), ("Stable", "simple"));
    group.members.sort_by(|a, b| a.member_id.cmp(&b.member_id));
    site.check(
        "members",
        Vec::from_iter(group.members.iter().map(|it| &*it.member_id)),
        vec!["a", "founder"],
    );
    site.check("topic", &group.members[0].assignment.topic_partitions[0].topic_name, &queue.topic);

    let elsewhere =
        |request: ShareGroupHeartbeatRequest| request.with_group_id(site.name("new").into());
    let cases = [
        (queue.heartbeat("a", epoch + 1), FENCED_MEMBER_EPOCH),
        (queue.heartbeat("b", epoch), UNKNOWN_MEMBER_ID),
        (queue.heartbeat("b", -1), UNKNOWN_MEMBER_ID),
        (queue.heartbeat("a", -2), INVALID_REQUEST),
        (queue.heartbeat("b", 0), INVALID_REQUEST),
        (queue.join("b").with_subscribed_topic_names(Some(Vec::new())), INVALID_REQUEST),
        (queue.join("b").with_rack_id(Some(text(""))), INVALID_REQUEST),
        (queue.join(""), INVALID_REQUEST),
        (queue.join(&"x".repeat(37)), INVALID_REQUEST),
        (elsewhere(queue.heartbeat("a", 1)), GROUP_ID_NOT_FOUND),
        (queue.heartbeat("a", -1), NONE),
        (queue.heartbeat("a", epoch), UNKNOWN_MEMBER_ID),
    ];
    for (request, code) in cases {
        site.check(&request, site.call(&request).await.error_code, code);
    }
    let first = site.call(&elsewhere(queue.join("a"))).await.assignment;
    site.check("the first assignment", first.map(|it| it.topic_partitions.len()), Some(0));
}

async fn a_group_is_of_one_kind(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    let (share, consumers) = (GroupId(queue.group.clone()), GroupId(site.name("consumers")));
    let beat = |group: &GroupId| crate::groups::first_heartbeat().with_group_id(group.clone());
    site.check("consumer", site.call(&beat(&share)).await.error_code, GROUP_ID_NOT_FOUND);
    let join = crate::groups::join().with_group_id(share.clone());
    site.check("classic", site.call(&join).await.error_code, INCONSISTENT_GROUP_PROTOCOL);
    let mut commit = crate::requests::commit_of(0, 0, "").with_group_id(share.clone());
    commit.topics[0].name = queue.topic.clone();
    site.check(
        "commit",
        site.call_in(9, &commit).await.topics[0].partitions[0].error_code,
        GROUP_ID_NOT_FOUND,
    );

    site.eventually(async || site.call(&beat(&consumers)).await.error_code, NONE).await;
    let join = queue.join("a").with_group_id(consumers.clone());
    site.check("share", site.call(&join).await.error_code, GROUP_ID_NOT_FOUND);
    let describe = ShareGroupDescribeRequest::default().with_group_ids(vec![consumers.clone()]);
    site.check("describe", site.call(&describe).await.groups[0].error_code, GROUP_ID_NOT_FOUND);
    let list = ListGroupsRequest::default().with_types_filter(vec![text("share")]);
    let listed = site.call(&list).await.groups;
    let ours = listed.iter().filter(|it| [&share, &consumers].contains(&&it.group_id));
    let ours = ours.map(|it| (&*it.group_type, &*it.protocol_type, &*it.group_state));
    site.check("list", Vec::from_iter(ours), vec![("share", "share", "Stable")]);
}

/// The start offset and the lag of the one partition, if the group has it.
pub async fn offsets(queue: &Queue<'_>) -> Vec<(i64, i64)> {
    let group = DescribeShareGroupOffsetsRequestGroup::default().with_topics(None);
    let groups = vec![group.with_group_id(queue.group.clone().into())];
    let mut peer = queue.site.connect().await;
    peer.send(&frame(&DescribeShareGroupOffsetsRequest::default().with_groups(groups), 1)).await;
    let body = raw_response(&mut peer).await;
    // After the topic's id come the count, the index, the start offset, the epoch and the lag.
    let id_at = body.windows(16).position(|it| it == queue.topic_id.as_bytes());
    Vec::from_iter(id_at.map(|at| ((&body[at + 21..]).get_i64(), (&body[at + 33..]).get_i64())))
}

pub fn alteration(
    group: GroupId,
    topic: TopicName,
    index: i32,
    offset: i64,
) -> AlterShareGroupOffsetsRequest {
    let partition = AlterShareGroupOffsetsRequestPartition::default().with_partition_index(index);
    let topic = AlterShareGroupOffsetsRequestTopic::default().with_topic_name(topic);
    let topic = topic.with_partitions(vec![partition.with_start_offset(offset)]);
    AlterShareGroupOffsetsRequest::default().with_group_id(group).with_topics(vec![topic])
}

pub fn deletion(group: GroupId, topic: TopicName) -> DeleteShareGroupOffsetsRequest {
    let topics = vec![DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(topic)];
    DeleteShareGroupOffsetsRequest::default().with_group_id(group).with_topics(topics)
}

async fn an_empty_group_is_moved_and_deleted(site: &Site) {
    let queue = Queue::new(site, &[("share.session.timeout.ms", "60000")]).await;
    let id = GroupId(queue.group.clone());
    queue.write(&[6]).await;
    site.check("before a fetch", offsets(&queue).await, vec![(-1, -1)]);
    let mut a = queue.member("a").await;
    a.fetch(9).await;
    a.acknowledge(&[(1, 2, &[ACCEPT, REJECT])]).await;
    site.check("lag", offsets(&queue).await, vec![(0, 4)]);

    let alter = async |group: &GroupId, index| {
        let response = site.call(&alteration(group.clone(), queue.topic.clone(), index, 4)).await;
        (response.error_code, response.responses.first().map(|it| it.partitions[0].error_code))
    };
    let delete = async |group: &GroupId| {
        let response = site.call(&deletion(group.clone(), queue.topic.clone())).await;
        (response.error_code, response.responses.first().map(|it| it.error_code))
    };
    let delete_group = DeleteGroupsRequest::default().with_groups_names(vec![id.clone()]);
    site.check("alter", alter(&id, 0).await, (NON_EMPTY_GROUP, None));
    site.check("delete", delete(&id).await, (NON_EMPTY_GROUP, None));
    site.check(
        "delete group",
        site.call(&delete_group).await.results[0].error_code,
        NON_EMPTY_GROUP,
    );
    a.epoch = CLOSE;
    a.acknowledge(&[(0, 0, &[ACCEPT]), (3, 5, &[ACCEPT])]).await;
    site.call(&queue.heartbeat("founder", -1)).await;
    site.check("no partition", alter(&id, 7).await, (NONE, Some(UNKNOWN_TOPIC_OR_PARTITION)));
    site.check("alter", alter(&id, 0).await, (NONE, Some(NONE)));
    site.check("altered", offsets(&queue).await, vec![(4, 2)]);
    site.check("delete", delete(&id).await, (NONE, Some(NONE)));
    site.check("deleted", offsets(&queue).await, vec![]);
    site.check("again", delete(&id).await, (NONE, Some(UNKNOWN_TOPIC_OR_PARTITION)));
    site.check("delete group", site.call(&delete_group).await.results[0].error_code, NONE);
    site.check("no group", delete(&id).await, (GROUP_ID_NOT_FOUND, None));
    site.check("creates", alter(&id, 0).await, (NONE, Some(NONE)));
    site.check("created", offsets(&queue).await, vec![(4, 2)]);
}

async fn flawed_settings_are_refused(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    let cases = [
        ("share.auto.offset.reset", "none", INVALID_CONFIG),
        ("share.auto.offset.reset", "by_duration:1h", INVALID_CONFIG),
        ("share.auto.offset.reset", "by_duration:P", INVALID_CONFIG),
        ("share.auto.offset.reset", "by_duration:P1DT", INVALID_CONFIG),
        ("share.auto.offset.reset", "by_duration:P1DT2H3M4.5S", NONE),
        ("share.isolation.level", "committed", INVALID_CONFIG),
        ("share.record.lock.duration.ms", "0", INVALID_CONFIG),
        ("share.delivery.count.limit", "many", INVALID_CONFIG),
        ("share.renew.acknowledge.enable", "yes", INVALID_CONFIG),
    ];
    for (key, value, code) in cases {
        site.check((key, value), queue.try_configure(key, value).await, code);
    }
}

pub fn join(member: &str, topics: &[&str]) -> ShareGroupHeartbeatRequest {
    ShareGroupHeartbeatRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_member_id(text(member))
        .with_subscribed_topic_names(Some(topics.iter().map(|it| text(it).into()).collect()))
}

#[tokio::test]
async fn members_share_partitions_only_if_they_outnumber_them() {
    let cases: [(&[&[&str]], &[&str]); 4] = [
        (&[&["t"], &["t"]], &["t0 t2", "t1"]),
        (&[&["t"] as &[_]; 4], &["t0 t1", "t1 t2", "t2", "t0"]),
        (&[&["t", "u"] as &[_]; 4], &["t0", "t1", "t2", "u0"]),
        (&[&["t", "u"], &["u", "missing"]], &["t0 t1 t2 u0", "u0"]),
    ];
    for (subscriptions, expected) in cases {
        let cluster = cluster(1, 3);
        cluster.create_topic("u", 1);
        let mut peer = Peer::of(&cluster, 1).await;
        for (id, topics) in subscriptions.iter().enumerate().cycle().take(3 * subscriptions.len()) {
            peer.call(&join(&id.to_string(), topics), 1).await;
        }
        let assigned = cluster.members(GROUP).into_iter().map(|member| {
            Vec::from_iter(
                member.assignment().iter().map(|(topic, index)| format!("{topic}{index}")),
            )
            .join(" ")
        });
        assert_eq!(Vec::from_iter(assigned), expected);
    }
}

#[tokio::test]
async fn older_clusters_lack_share_groups_or_their_newer_versions() {
    let cases = [
        (Versions::Latest, Some(2), Some(2)),
        (Versions::Kafka41, Some(1), Some(1)),
        (Versions::Kafka21, None, None),
        (Versions::EventHubs, None, None),
    ];
    for (versions, newest, level) in cases {
        let cluster = Cluster::builder().versions(versions).in_memory();
        let request = ApiVersionsRequest::default()
            .with_client_software_name(text("a"))
            .with_client_software_version(text("1"));
        let served =
            Peer::of(&cluster, 1).await.call(&request, if level.is_some() { 4 } else { 0 }).await;
        let fetch = served.api_keys.iter().find(|it| it.api_key == Api::ShareFetch as i16);
        let feature = served.finalized_features.iter().find(|it| &*it.name == "share.version");
        assert_eq!(
            (fetch.map(|it| it.max_version), feature.map(|it| it.max_version_level)),
            (newest, level)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn level_0_of_the_feature_refuses_members() {
    let cluster = queue::embedded(1);
    let mut a = queue::member(&cluster, 1, "a").await;
    cluster.set_share_version(0);
    assert_eq!(a.peer.call(&join("a", &[TOPIC]), 1).await.error_code, UNSUPPORTED_VERSION);
    assert_eq!(a.glance(&[]).await, "request:35");
    assert_eq!(a.acknowledge(&[]).await, UNSUPPORTED_VERSION);
    cluster.set_share_version(1);
    assert_eq!(a.glance(&[]).await, "");
}
