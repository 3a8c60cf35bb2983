use std::time::Duration;

use gracchus::{ErrorKind, Event};
use test_support::kafka::*;
use test_support::team::on_backend::*;
use tokio::time::{sleep, timeout};

under_each_protocol!(
    a_member_that_stops_polling_loses_its_partitions_and_rejoins_at_the_next_poll,
    close_commits_and_leaves,
);
scenarios!(heartbeats_go_on_while_the_application_is_busy, a_join_waits_for_a_busy_member);

async fn heartbeats_go_on_while_the_application_is_busy(kafka: Backend) {
    let (team, session) = (Team::on(kafka, Protocol::Eager).await, Duration::from_secs(3));
    let topic = team.short_backlog(1).await;
    let consumer = team.builder().session_timeout(session).subscribe([&topic.name]);
    let mut member = team.enrol(consumer.unwrap());
    team.read_to(&mut [&mut member], &topic, 1).await;
    let identity = member.group_member();

    sleep(session + session / 3).await;
    member.commit().await.unwrap();
    team.read_to(&mut [&mut member], &topic, SHORT_BACKLOG).await;
    assert_eq!(member.group_member(), identity);
}

/// It waits for so long that it is repeated twice.
async fn a_join_waits_for_a_busy_member(kafka: Backend) {
    let (team, session) = (Team::on(kafka, Protocol::Eager).await, Duration::from_secs(3));
    let topic = team.short_backlog(2).await;
    let join = || team.builder().session_timeout(session).subscribe([&topic.name]).unwrap();
    let mut busy = team.enrol(join());
    team.read_to(&mut [&mut busy], &topic, 1).await;
    let generation = busy.group_member().unwrap().generation();

    let mut waiting = team.enrol(join());
    poll_for(&mut [&mut waiting], 2 * session).await;
    assert!(waiting.owned.is_empty());
    settle(&mut [&mut busy, &mut waiting], &[1, 1]).await;
    assert_eq!(waiting.group_member().unwrap().generation(), generation + 1);
    team.read_to(&mut [&mut busy, &mut waiting], &topic, SHORT_BACKLOG).await;
}

async fn a_member_that_stops_polling_loses_its_partitions_and_rejoins_at_the_next_poll(team: Team) {
    let topic = team.short_backlog(1).await;
    let builder = team.builder().max_poll_interval(Duration::from_secs(2));
    let mut stuck = builder.subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut stuck, &topic, 0..10).await;
    let in_hand = next_batch(&mut stuck, 10).await;
    eventually("the member to leave", async || stuck.group_member().is_none()).await;

    let mut heir = team.builder().subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut heir, &topic, 10..100).await;
    heir.close().await.unwrap();
    let too_late = stuck.commit_offsets([(topic.partition(0), in_hand.next_offset())]).await;
    assert_eq!(too_late.unwrap_err().kind(), ErrorKind::NotOwner);
    assert_eq!(stuck.group_member(), None);

    assert!(matches!(stuck.poll().await, Ok(Event::Lost(lost)) if lost == topic.partitions()));
    assert_reads_all(&mut stuck, &topic, 100..SHORT_BACKLOG).await;
}

async fn close_commits_and_leaves(team: Team) {
    let topic = team.short_backlog(2).await;
    let mut leaver = team.join(&topic);
    team.read_to(&mut [&mut leaver], &topic, 1).await;
    leaver.close().await.unwrap();

    let mut heir = team.join(&topic);
    let within_any_session = Duration::from_secs(5);
    timeout(within_any_session, settle(&mut [&mut heir], &[2])).await.unwrap();
    team.read_to(&mut [&mut heir], &topic, SHORT_BACKLOG).await;
}
