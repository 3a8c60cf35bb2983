//! A member that has read a topic, and is paused while that is deleted and created again.

use std::time::Duration;

use gracchus::{Consumer, Error, ErrorKind};
use test_support::kafka::*;
use test_support::team::on_backend::*;
use tokio::time::timeout;

under_each_protocol!(close_stores_no_old_offset, a_revocation_stores_no_old_offset);
scenarios!(
    a_commit_of_an_old_offset_fails,
    a_commit_of_an_old_checkpoint_fails,
    auto_commit_stores_no_old_offset,
);

const OLD: i64 = 50;
/// Longer than the old topic, so that offsets alone reveal nothing.
const NEW: i64 = 80;

async fn old_topic(kafka: &Backend) -> Topic {
    let topic = kafka.empty_topic(2).await;
    kafka.produce_sequence(&topic, 0..OLD).await;
    topic
}

/// The last poll finishes the records, and outlasts the fetch that could tell of the deletion.
async fn finish_and_pause(consumer: &mut Consumer, topic: &Topic) {
    assert_reads_all(consumer, topic, 0..OLD).await;
    consumer.pause(topic.partitions()).unwrap();
    assert_no_records(consumer).await;
}

async fn recreate(kafka: &Backend, topic: &Topic) {
    kafka.delete_topic(topic).await;
    kafka.create_topic(topic).await;
    kafka.produce_sequence(topic, 0..NEW).await;
}

/// A commit of 0 is right too, since it is where the new topic starts.
async fn assert_nothing_is_passed(team: &Team, topic: &Topic) {
    let stored = team.committed_offsets(&team.group, topic).await;
    assert!(stored.iter().flatten().all(|offset| *offset == 0), "the new topic has {stored:?}");
}

/// A broker that refuses the old id does not say whether the name has a new topic.
#[track_caller]
fn assert_refused_as_outdated(error: &Error) {
    let kinds = [ErrorKind::TopicRecreated, ErrorKind::UnknownPartition];
    assert!(kinds.contains(&error.kind()), "{error:?}");
}

async fn assert_the_next_member_reads_it_all(team: &Team, topic: &Topic) {
    assert_nothing_is_passed(team, topic).await;
    let mut heir = team.builder().subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut heir, topic, 0..NEW).await;
    heir.close().await.unwrap();
    assert_eq!(team.committed_offsets(&team.group, topic).await, [Some(NEW); 2]);
}

async fn paused_member(team: Team) -> (Team, Topic, Consumer) {
    let team = team.with_default_metadata_age().await;
    let topic = old_topic(&team).await;
    let mut member = team.builder().subscribe([&topic.name]).unwrap();
    finish_and_pause(&mut member, &topic).await;
    (team, topic, member)
}

async fn close_stores_no_old_offset(team: Team) {
    let (team, topic, member) = paused_member(team).await;
    recreate(&team, &topic).await;

    member.close().await.err().iter().for_each(assert_refused_as_outdated);

    assert_the_next_member_reads_it_all(&team.with_default_metadata_age().await, &topic).await;
}

async fn a_revocation_stores_no_old_offset(team: Team) {
    let (team, topic, mut member) = paused_member(team).await;
    recreate(&team, &topic).await;

    // A client of its own keeps what the newcomer learns of the topic from the first member.
    let team = team.with_default_metadata_age().await;
    let mut newcomer = team.builder().subscribe([&topic.name]).unwrap();
    let first = tokio::select! {
        batch = next_batch(&mut newcomer, 1) => batch.get(0).unwrap().offset(),
        never = async { loop { drop(member.poll().await) } } => never,
    };

    assert_eq!(first, 0);
}

async fn paused_reader(kafka: Backend) -> (Team, Topic, Consumer) {
    let team = Team::on(kafka, Protocol::Eager).await.with_default_metadata_age().await;
    let topic = old_topic(&team).await;
    let mut reader = team.bare_builder().assign(topic.partitions()).unwrap();
    finish_and_pause(&mut reader, &topic).await;
    (team, topic, reader)
}

async fn a_commit_of_an_old_offset_fails(kafka: Backend) {
    let (team, topic, reader) = paused_reader(kafka).await;
    recreate(&team, &topic).await;

    let outcome = reader.commit_offsets([(topic.partition(0), OLD)]).await;

    assert_nothing_is_passed(&team, &topic).await;
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn a_commit_of_an_old_checkpoint_fails(kafka: Backend) {
    let (team, topic, reader) = paused_reader(kafka).await;
    let checkpoint = reader.checkpoint();
    recreate(&team, &topic).await;

    let outcome = reader.commit_checkpoint(&checkpoint).await;

    assert_nothing_is_passed(&team, &topic).await;
    assert_refused_as_outdated(&outcome.unwrap_err());
}

async fn auto_commit_stores_no_old_offset(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Eager).await.with_default_metadata_age().await;
    let topic = old_topic(&team).await;
    let builder = team.bare_builder().auto_commit_interval(Duration::from_millis(10));
    let mut reader = builder.assign(topic.partitions()).unwrap();
    assert_reads_all(&mut reader, &topic, 0..OLD).await;
    reader.pause(topic.partitions()).unwrap();
    let is_idle =
        async || team.committed_offsets(&team.group, &topic).await.iter().any(Option::is_some);
    eventually("the commit of what came before the last batch", is_idle).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    recreate(&team, &topic).await;

    // This poll finishes the last batch, and lasts many intervals.
    let polling = async { while reader.next_batch().await.is_err() {} };
    timeout(Duration::from_millis(500), polling).await.unwrap_err();

    assert_nothing_is_passed(&team, &topic).await;
}
