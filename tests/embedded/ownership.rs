//! Partitions that come and go, and what is committed for them.

use gracchus::ConsumerBuilder;
use test_support::embedded::*;

fn auto_committing(consumer: ConsumerBuilder) -> ConsumerBuilder {
    consumer.group(GROUP).start(Start::Committed).reset(OffsetResetStrategy::Earliest)
}

#[test]
fn a_partition_that_returns_starts_from_what_its_other_owner_committed() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut first = world.reader_with(auto_committing).await;
        first.assign([(TOPIC, 0)]).unwrap();
        first.take(100).await;
        first.assign([(TOPIC, 1)]).unwrap();
        sleep(seconds(1)).await;

        let second = world.group_reader().await;
        second.commit_offsets([((TOPIC, 0), 2000)]).await.unwrap();
        let stored = world.commits(0).len();

        first.assign([(TOPIC, 0)]).unwrap();
        first.expect(0, 2000);
        first.run_for(seconds(20)).await;
        first.close().await.unwrap();
        assert_eq!(world.commits(0)[stored..], [BACKLOG]);
    });
}

#[test]
fn a_partition_that_returns_at_once_waits_for_its_own_slow_commit() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut reader = world.group_reader().await;
        reader.assign([(TOPIC, 0)]).unwrap();
        reader.take(100).await;
        world.inject(Fault::on(Api::OffsetCommit).times(4).error(codes::NOT_COORDINATOR));
        drop(reader.commit());
        reader.assign([(TOPIC, 1)]).unwrap();
        reader.assign([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_batch_in_hand_when_the_timer_fires_comes_again_after_a_crash() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut crashing = world.reader_with(auto_committing).await;
        crashing.take(100).await;
        crashing.take(100).await;
        sleep(seconds(60)).await;
        drop(crashing);
        sleep(seconds(60)).await;
        assert_eq!(world.commits(0), [100]);
        world.group_reader().await.catch_up(&world).await;
    });
}

#[test]
fn buffered_records_of_a_partition_that_left_are_never_handed_out() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut reader = world.reader_with(auto_committing).await;
        while reader.next(0) < 20 {
            reader.take(10).await;
        }
        world.inject(Fault::on(Api::OffsetCommit).delay(seconds(3)));
        let read = reader.next(0);
        reader.assign([(TOPIC, 1)]).unwrap();
        reader.run_for(seconds(10)).await;
        assert_eq!((reader.next(0), reader.next(1)), (read, BACKLOG));
    });
}

#[test]
fn a_partition_that_left_during_a_fetch_is_ignored_and_leaves_the_session() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        let mut reader = world.reader().await;
        reader.run_for(millis(1250)).await;
        reader.assign([(TOPIC, 1)]).unwrap();
        world.fill(0, BACKLOG);
        reader.run_for(seconds(1)).await;
        let fetched = reader.metrics().fetched_bytes();
        world.fill(0, BACKLOG);
        reader.run_for(seconds(5)).await;
        assert_eq!(reader.next(0), 0);
        assert_eq!(reader.metrics().fetched_bytes(), fetched);
        assert_eq!(reader.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn fetching_starts_though_a_commit_that_was_being_retried_fails() {
    simulate(async || {
        let world = World::new(1, 2, BACKLOG);
        let mut reader = world.group_reader().await;
        reader.assign([(TOPIC, 0)]).unwrap();
        reader.take(10).await;
        world.inject(Fault::on(Api::OffsetCommit).error(codes::COORDINATOR_LOAD_IN_PROGRESS));
        let commit = reader.commit();
        sleep(seconds(1)).await;
        reader.assign([(TOPIC, 1)]).unwrap();
        reader.catch_up(&world).await;
        assert_eq!(commit.await.unwrap_err().kind(), ErrorKind::Timeout);
    });
}

#[test]
fn a_topic_that_appears_after_the_assignment_is_read() {
    simulate(async || {
        let world = World::new(2, 2, 0);
        world.delete_topic(TOPIC);
        let consumer = world.client().connect().await.unwrap().consumer().start(Start::Earliest);
        let mut reader = Reader::new(consumer.assign_topics([TOPIC]).unwrap());
        assert_eq!(reader.next_error().await.kind(), ErrorKind::UnknownTopic);
        world.create_topic(TOPIC, 2);
        world.fill_all(BACKLOG);
        reader.run_for(seconds(2)).await;
        assert_eq!((reader.next(0), reader.next(1)), (BACKLOG, BACKLOG));
    });
}

#[test]
fn partitions_that_are_added_later_are_read_from_their_first_record() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let client = world.client().metadata_max_age(seconds(10)).connect().await.unwrap();
        let mut reader = Reader::new(client.consumer().assign_topics([TOPIC]).unwrap());
        reader.run_for(seconds(1)).await;
        world.grow_topic_to(TOPIC, 2);
        world.fill(1, BACKLOG);
        reader.run_for(seconds(11)).await;
        assert_eq!(reader.next(1), BACKLOG);
    });
}
