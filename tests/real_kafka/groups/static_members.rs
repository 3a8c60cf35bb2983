use std::time::Duration;

use gracchus::{ErrorKind, Event};
use test_support::kafka::*;
use test_support::team::on_backend::*;

under_each_protocol!(
    a_restart_brings_the_same_partitions_and_disturbs_nobody,
    a_restart_with_another_topic_reads_that_topic,
    a_static_member_can_be_told_to_leave,
);
scenarios!(a_classic_twin_fences_the_first, a_kip_848_twin_waits_for_the_first);

fn instance(team: &Team, id: &str, topic: &Topic) -> Member {
    team.enrol(team.builder().instance_id(id).subscribe([&topic.name]).unwrap())
}

async fn a_restart_brings_the_same_partitions_and_disturbs_nobody(team: Team) {
    let topic = team.backlog(2).await;
    let mut leader = instance(&team, "a", &topic);
    settle(&mut [&mut leader], &[2]).await;
    let mut other = instance(&team, "b", &topic);
    settle(&mut [&mut leader, &mut other], &[1, 1]).await;
    let (share, revocations) = (leader.assignment(), other.revoked.len());
    let generation = other.group_member().unwrap().generation();

    leader.close().await.unwrap();
    let mut restarted = instance(&team, "a", &topic);
    team.read_to(&mut [&mut restarted, &mut other], &topic, DEPTH).await;
    poll_for(&mut [&mut restarted, &mut other], Duration::from_millis(300)).await;
    assert_eq!(restarted.assignment(), share);
    assert_eq!(restarted.group_member().unwrap().instance_id(), Some("a"));
    assert_eq!(other.revoked.len(), revocations);
    assert_eq!(other.group_member().unwrap().generation(), generation);
}

async fn a_restart_with_another_topic_reads_that_topic(team: Team) {
    let (old, new) = (team.empty_topic(1).await, team.short_backlog(2).await);
    let mut before = instance(&team, "a", &old);
    settle(&mut [&mut before], &[1]).await;
    before.close().await.unwrap();

    let mut after = instance(&team, "a", &new);
    team.read_to(&mut [&mut after], &new, SHORT_BACKLOG).await;
    assert_eq!(after.assignment(), new.partitions());
}

async fn a_static_member_can_be_told_to_leave(team: Team) {
    let topic = team.empty_topic(1).await;
    let builder = team.builder().instance_id("a").leave_on_close(true);
    let mut leaver = team.enrol(builder.subscribe([&topic.name]).unwrap());
    settle(&mut [&mut leaver], &[1]).await;
    leaver.close().await.unwrap();

    let mut heir = team.join(&topic);
    let (mut members, within_any_session) = ([&mut heir], Duration::from_secs(5));
    tokio::time::timeout(within_any_session, settle(&mut members, &[1])).await.unwrap();
}

async fn a_classic_twin_fences_the_first(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Eager).await;
    let topic = team.empty_topic(1).await;
    let mut first = instance(&team, "a", &topic);
    settle(&mut [&mut first], &[1]).await;
    let mut twin = instance(&team, "a", &topic);
    settle(&mut [&mut twin], &[1]).await;

    let event = patiently("the loss", first.consumer.poll()).await.unwrap();
    assert!(matches!(event, Event::Lost(lost) if lost == topic.partitions()));
    for _ in 0..2 {
        let error = next_error(&mut first.consumer).await;
        assert_eq!(error.kind(), ErrorKind::Fenced);
        assert_mentions(&error, "instance id");
    }
    first.close().await.unwrap();
    poll_for(&mut [&mut twin], Duration::from_millis(300)).await;
    assert_eq!((twin.assignment(), twin.revoked), (topic.partitions(), vec![]));
}

async fn a_kip_848_twin_waits_for_the_first(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Kip848).await;
    let topic = team.empty_topic(1).await;
    let mut first = instance(&team, "a", &topic);
    settle(&mut [&mut first], &[1]).await;

    let mut twin = instance(&team, "a", &topic);
    assert_mentions(&next_error(&mut twin.consumer).await, "instance id");
    first.close().await.unwrap();
    eventually("the twin to take over", async || twin.assignment() == topic.partitions()).await;
}
