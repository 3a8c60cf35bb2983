use gracchus_mock::codes::*;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::*;

use super::site::{Site, text};
use crate::groups::{first_heartbeat, join, stable_group};
use crate::requests::commit_of;
use crate::support::*;

as_in_kafka!(a_consumer_group_is_listed_described_and_emptied, a_group_may_have_only_offsets);

async fn group(site: &Site) -> GroupId {
    let group = GroupId(site.name("group"));
    let find = FindCoordinatorRequest::default().with_key(group.0.clone());
    site.eventually(async || site.call_in(3, &find).await.error_code, NONE).await;
    let describe = DescribeGroupsRequest::default().with_groups(vec![group.clone()]);
    site.eventually(async || site.call(&describe).await.groups[0].error_code, GROUP_ID_NOT_FOUND)
        .await;
    group
}

/// The type, the state and the protocol type.
async fn listed(site: &Site, states: &[&str], types: &[&str]) -> Option<String> {
    let request = ListGroupsRequest::default()
        .with_states_filter(states.iter().map(|it| text(it)).collect())
        .with_types_filter(types.iter().map(|it| text(it)).collect());
    let groups = site.call(&request).await.groups;
    let it = groups.iter().find(|it| it.group_id.0 == site.name("group"))?;
    Some(format!("{}/{}/{}", it.group_type, it.group_state, it.protocol_type))
}

fn removal(group: &GroupId, members: &[(&str, Option<&str>)]) -> LeaveGroupRequest {
    let members = members.iter().map(|(id, instance)| {
        MemberIdentity::default()
            .with_member_id(text(id))
            .with_group_instance_id(instance.map(text))
    });
    LeaveGroupRequest::default().with_group_id(group.clone()).with_members(members.collect())
}

async fn a_consumer_group_is_listed_described_and_emptied(site: &Site) {
    let (topic, group) = (site.topic("t", 2).await, &group(site).await);
    // A broker applies changes in order, so after this its coordinator knows the first topic.
    site.topic("later", 1).await;
    let remove = async |members| {
        let response = site.call(&removal(group, members)).await;
        (response.error_code, Vec::from_iter(response.members.iter().map(|it| it.error_code)))
    };
    site.check("no group", remove(&[("", Some("i"))]).await, (NONE, vec![UNKNOWN_MEMBER_ID]));
    let beat = first_heartbeat().with_group_id(group.clone()).with_instance_id(Some(text("i")));
    let beat = beat.with_subscribed_topic_names(Some(vec![topic.clone()]));
    assert_eq!(site.call(&beat).await.error_code, NONE);
    let stable = Some("consumer/Stable/consumer".to_owned());
    site.eventually(async || listed(site, &[], &[]).await, stable.clone()).await;
    site.check("any case", listed(site, &["STABLE"], &["Consumer"]).await, stable);
    site.check("another state", listed(site, &["Empty"], &[]).await, None);
    site.check("another type", listed(site, &[], &["classic"]).await, None);

    let describe = ConsumerGroupDescribeRequest::default().with_group_ids(vec![group.clone()]);
    let found =
        site.call(&describe.with_include_authorized_operations(true)).await.groups.remove(0);
    site.check(
        "group",
        (&*found.assignor_name, found.authorized_operations),
        ("uniform", 0b1101_0100_1000),
    );
    let member = &found.members[0];
    site.check(
        "member",
        (&*member.client_host, &member.subscribed_topic_names),
        ("/127.0.0.1", &vec![topic]),
    );
    site.check("target", &member.target_assignment.topic_partitions[0].partitions, &vec![0, 1]);

    let strangers = &[("", Some("other")), ("other", Some("i")), ("other", None)];
    let refusals = vec![UNKNOWN_MEMBER_ID, FENCED_INSTANCE_ID, UNKNOWN_MEMBER_ID];
    site.check("strangers", remove(strangers).await, (NONE, refusals));
    site.check("by instance", remove(&[("", Some("i"))]).await, (NONE, vec![NONE]));
    site.eventually(async || listed(site, &[], &[]).await, Some("consumer/Empty/consumer".into()))
        .await;
}

async fn a_group_may_have_only_offsets(site: &Site) {
    let (topic, group) = (site.topic("t", 1).await, group(site).await);
    let mut commit = commit_of(0, 1, "").with_group_id(group.clone());
    commit.topics[0].name = topic;
    assert_eq!(site.call_in(9, &commit).await.topics[0].partitions[0].error_code, NONE);
    site.eventually(async || listed(site, &[], &[]).await, Some("classic/Empty/".into())).await;
    let describe = ConsumerGroupDescribeRequest::default().with_group_ids(vec![group]);
    site.check(
        "not of KIP-848",
        site.call(&describe).await.groups[0].error_code,
        GROUP_ID_NOT_FOUND,
    );
}

#[tokio::test(start_paused = true)]
async fn a_classic_group_is_described_in_each_state() {
    let (cluster, mut peer) = stable_group().await;
    let group = GroupId(text("g"));
    let describe = async || {
        let request = DescribeGroupsRequest::default().with_groups(vec![group.clone()]);
        let it = Peer::of(&cluster, 1).await.call(&request, 6).await.groups.remove(0);
        format!("{}/{}/{}", it.group_state, it.protocol_data, it.members.len())
    };
    assert_eq!(describe().await, "Stable/range/1");
    peer.send(&frame(&join().with_group_instance_id(Some(text("i"))), 9)).await;
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    assert_eq!(describe().await, "PreparingRebalance//2");
    peer.receive::<JoinGroupRequest>(9).await.unwrap();
    assert_eq!(describe().await, "CompletingRebalance//1");
    peer.call(&removal(&group, &[("", Some("i"))]), 5).await;
    assert_eq!(describe().await, "Empty//0");
    assert_eq!(
        &*peer.call(&ListGroupsRequest::default(), 5).await.groups[0].protocol_type,
        "consumer"
    );
}
