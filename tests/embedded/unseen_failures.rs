//! What `close` says of failures that the application has not been told of.

use gracchus::Error;
use test_support::embedded::*;

/// Commits these partitions with nobody waiting, and has the broker refuse them.
async fn fail_unawaited(world: &World, reader: &Reader, partitions: &[i32]) {
    let denied = Fault::on(Api::OffsetCommit).error(codes::TOPIC_AUTHORIZATION_FAILED);
    let denied = world.inject(denied);
    drop(reader.commit_offsets(partitions.iter().map(|partition| ((TOPIC, *partition), 5))));
    sleep(seconds(1)).await;
    assert!(denied.hits() > 0);
    denied.remove();
}

async fn store(reader: &Reader, partition: i32) {
    reader.commit_offsets([((TOPIC, partition), 10)]).await.unwrap();
}

fn names(error: &Error, partition: i32) -> bool {
    let mut all = error.failures().iter().chain([error]);
    all.any(|failure| failure.topic_partition() == Some(&(TOPIC, partition).into()))
}

async fn assert_close_reports(reader: Reader, partition: i32) {
    let error = reader.close().await.expect_err("the failure is hidden");
    assert_eq!(error.kind(), ErrorKind::Authorization);
    assert!(names(&error, partition), "{error}");
}

async fn next_commit_failure(reader: &mut Reader) -> Error {
    loop {
        if let Event::CommitFailed(error) = reader.consumer.poll().await.unwrap() {
            return error;
        }
    }
}

#[test]
fn a_later_commit_of_another_partition_hides_no_failure() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0]).await;
        store(&reader, 1).await;
        assert_close_reports(reader, 0).await;
    });
}

#[test]
fn a_later_commit_of_some_of_the_failed_partitions_hides_no_failure() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0, 1]).await;
        store(&reader, 0).await;
        assert_close_reports(reader, 1).await;
    });
}

#[test]
fn a_later_failure_that_is_mended_hides_no_earlier_one() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0]).await;
        fail_unawaited(&world, &reader, &[1]).await;
        store(&reader, 1).await;
        assert_close_reports(reader, 0).await;
    });
}

#[test]
fn seeing_one_failure_hides_no_other() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let mut reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0]).await;
        fail_unawaited(&world, &reader, &[1]).await;
        let seen = next_commit_failure(&mut reader).await;
        match (0..2).find(|partition| !names(&seen, *partition)) {
            Some(unseen) => assert_close_reports(reader, unseen).await,
            None => reader.close().await.unwrap(),
        }
    });
}

#[test]
fn the_commit_of_close_hides_no_failure_for_a_partition_that_was_given_up() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let mut reader = world.reader_with(|c| c.group(GROUP)).await;
        reader.catch_up(&world).await;
        reader.run_for(seconds(1)).await;
        let denied = Fault::on(Api::OffsetCommit).partition(TOPIC, 0);
        world.inject(denied.error(codes::TOPIC_AUTHORIZATION_FAILED));
        reader.assign([(TOPIC, 1)]).unwrap();
        sleep(seconds(1)).await;
        assert_close_reports(reader, 0).await;
        assert_eq!(world.committed(GROUP, TOPIC, 1), Some(10));
    });
}

#[test]
fn a_failure_that_was_seen_or_mended_does_not_fail_close() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let mut reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0, 1]).await;
        next_commit_failure(&mut reader).await;
        reader.close().await.unwrap();

        let reader = world.group_reader().await;
        fail_unawaited(&world, &reader, &[0, 1]).await;
        store(&reader, 0).await;
        store(&reader, 1).await;
        reader.close().await.unwrap();
    });
}

const POLL_INTERVAL: std::time::Duration = seconds(20);

/// A member with a batch in hand.
async fn working_member(world: &World, protocol: Protocol) -> Reader {
    let member = protocol.quick(world.client().connect().await.unwrap().consumer()).group(GROUP);
    let member = member.reset(OffsetResetStrategy::Earliest).max_poll_interval(POLL_INTERVAL);
    let mut member = Reader::new(member.subscribe([TOPIC]).unwrap());
    member.take(10).await;
    member
}

async fn expel(world: &World) {
    world.expel_member(GROUP, world.members(GROUP)[0].id());
    sleep(seconds(2)).await;
}

#[test]
fn close_fails_if_the_group_dropped_the_member_unseen() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, BACKLOG);
        let member = working_member(&world, protocol).await;
        expel(&world).await;
        assert_eq!(member.close().await.unwrap_err().kind(), ErrorKind::NotOwner);
        assert_eq!(world.committed(GROUP, TOPIC, 0).unwrap_or(0), 0);
        assert!(world.members(GROUP).is_empty());
    });
}

#[test]
fn close_fails_if_the_member_left_unseen_for_want_of_a_poll() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, BACKLOG);
        let member = working_member(&world, protocol).await;
        sleep(2 * POLL_INTERVAL).await;
        assert_eq!(member.close().await.unwrap_err().kind(), ErrorKind::NotOwner);
        assert_eq!(world.committed(GROUP, TOPIC, 0).unwrap_or(0), 0);
    });
}

#[test]
fn a_loss_that_was_seen_does_not_fail_close() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, BACKLOG);
        let mut member = working_member(&world, protocol).await;
        expel(&world).await;
        assert!(matches!(member.consumer.poll().await, Ok(Event::Lost(_))));
        member.close().await.unwrap();
    });
}

#[test]
fn a_member_that_has_committed_since_is_not_held_to_a_partition_that_it_has_given_up() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, BACKLOG);
        world.create_topic("other", 1);
        let mut member = working_member(&world, protocol).await;
        member.subscribe(["other"]).unwrap();
        member.run_for(seconds(30)).await;
        drop(member.commit_offsets([((TOPIC, 0), 5)]));
        member.commit().await.unwrap();
        member.close().await.unwrap();
    });
}
