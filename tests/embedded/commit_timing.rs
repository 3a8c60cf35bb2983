//! What is committed must not depend on how far the lookups in the background have got.

use std::time::Duration;

use gracchus::{Consumer, ConsumerBuilder};
use test_support::embedded::*;

const END: i64 = 100;
const NOTHING: [i64; 0] = [];
/// Before any lookup has been answered, and long after.
const WAITS: [Duration; 2] = [Duration::ZERO, seconds(60)];

async fn in_group(world: &World) -> ConsumerBuilder {
    world.client().connect().await.unwrap().consumer().group(GROUP)
}

async fn assigned(world: &World) -> Consumer {
    in_group(world).await.assign(world.partitions()).unwrap()
}

/// Unlike `sleep`, it gives no other task a turn if the time is zero.
async fn wait(time: Duration) {
    if !time.is_zero() {
        sleep(time).await;
    }
}

fn slow_lookups(world: &World) {
    world.inject(Fault::on(Api::ListOffsets).delay(seconds(3)));
}

fn looked_up_starts() -> impl Iterator<Item = (Start, i64)> {
    [(Start::Committed, END), (Start::Earliest, 0), (Start::Latest, END), (Start::Timestamp(0), 0)]
        .into_iter()
}

#[test]
fn a_start_that_was_looked_up_is_not_committed_without_a_poll() {
    let cases = looked_up_starts().flat_map(|(start, _)| WAITS.map(|time| (start.clone(), time)));
    simulate_each(cases, async |(start, time)| {
        let world = World::new(1, 1, END);
        let consumer = in_group(&world).await.start(start).assign(world.partitions()).unwrap();
        wait(time).await;
        consumer.commit().await.unwrap();
        consumer.close().await.unwrap();
        assert_eq!(world.commits(0), NOTHING, "after {time:?}");
    });
}

#[test]
fn a_committed_offset_that_was_only_looked_up_is_not_written_back() {
    simulate_each(WAITS.into_iter(), async |time| {
        let world = World::new(1, 1, END);
        world.set_committed(GROUP, TOPIC, 0, 5);
        let consumer = assigned(&world).await;
        wait(time).await;
        world.set_committed(GROUP, TOPIC, 0, 50);
        consumer.commit().await.unwrap();
        consumer.close().await.unwrap();
        assert_eq!(world.commits(0), [5, 50], "after {time:?}");
    });
}

#[test]
fn a_start_that_was_looked_up_is_committed_once_its_position_was_awaited() {
    simulate_each(looked_up_starts(), async |(start, offset)| {
        let world = World::new(1, 1, END);
        let consumer = in_group(&world).await.start(start).assign(world.partitions()).unwrap();
        assert_eq!(consumer.position((TOPIC, 0)).await.unwrap(), offset);
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [offset]);
    });
}

#[test]
fn a_start_that_is_looked_up_while_a_poll_waits_is_committed() {
    simulate(async || {
        let world = World::new(1, 1, END);
        let mut reader = Reader::new(assigned(&world).await);
        reader.run_for(seconds(10)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(END));
    });
}

#[test]
fn a_poll_does_not_count_for_a_partition_that_is_assigned_after_it() {
    simulate_each(WAITS.into_iter(), async |time| {
        let world = World::new(1, 2, END);
        let mut reader = Reader::new(in_group(&world).await.assign([(TOPIC, 0)]).unwrap());
        reader.run_for(seconds(1)).await;
        reader.assign(world.partitions()).unwrap();
        wait(time).await;
        reader.commit().await.unwrap();
        reader.close().await.unwrap();
        let stored = [0, 1].map(|partition| world.committed(GROUP, TOPIC, partition));
        assert_eq!(stored, [Some(END), None], "after {time:?}");
    });
}

#[test]
fn close_stores_a_seek_in_a_topic_that_is_still_being_looked_up() {
    simulate_each(WAITS.into_iter(), async |time| {
        let world = World::new(1, 2, END);
        let consumer = in_group(&world).await.assign_topics([TOPIC]).unwrap();
        consumer.seek((TOPIC, 0), 7).unwrap();
        wait(time).await;
        consumer.close().await.unwrap();
        let stored = [0, 1].map(|partition| world.committed(GROUP, TOPIC, partition));
        assert_eq!(stored, [Some(7), None], "after {time:?}");
    });
}

#[test]
fn a_commit_covers_a_restored_checkpoint_without_a_poll() {
    simulate_each(WAITS.into_iter(), async |time| {
        let world = World::new(1, 1, END);
        let mut first = world.reader().await;
        first.take(7).await;
        let consumer = in_group(&world).await.auto_commit(false).restore(first.checkpoint());
        let consumer = consumer.assign(world.partitions()).unwrap();
        wait(time).await;
        consumer.commit().await.unwrap();
        assert_eq!(world.commits(0), [7], "after {time:?}");
    });
}

#[test]
fn a_commit_that_waits_for_the_lookup_of_a_seek_does_not_overwrite_a_later_one() {
    simulate(async || {
        let world = World::new(1, 1, END);
        slow_lookups(&world);
        let reader = world.group_reader().await;
        reader.seek_to_end(world.partitions()).unwrap();
        let (waiting, later) = (reader.commit(), reader.commit_offsets([((TOPIC, 0), 5)]));
        waiting.await.unwrap();
        later.await.unwrap();
        sleep(seconds(10)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(5));
    });
}

#[test]
fn a_commit_after_a_seek_to_the_beginning_does_not_cover_records_read_after_the_call() {
    simulate(async || {
        let world = World::new(1, 1, END);
        let mut reader = world.group_reader().await;
        reader.catch_up(&world).await;
        slow_lookups(&world);
        reader.seek_to_beginning(world.partitions()).unwrap();
        let commit = reader.commit();
        reader.expect(0, 0);
        reader.take(10).await;
        commit.await.unwrap();
        assert_eq!(world.commits(0), [0]);
    });
}

#[test]
fn close_waits_for_the_slow_lookup_of_a_seek() {
    simulate_each(WAITS.into_iter(), async |time| {
        let world = World::new(1, 2, END);
        slow_lookups(&world);
        let consumer = assigned(&world).await;
        consumer.seek_to_beginning([(TOPIC, 0)]).unwrap();
        consumer.seek_to_end([(TOPIC, 1)]).unwrap();
        wait(time).await;
        consumer.close().await.unwrap();
        let stored = [0, 1].map(|partition| world.committed(GROUP, TOPIC, partition));
        assert_eq!(stored, [Some(0), Some(END)], "after {time:?}");
    });
}

#[test]
fn a_commit_and_close_fail_in_time_if_the_lookup_of_a_seek_never_ends() {
    simulate(async || {
        let world = World::new(1, 1, END);
        world.inject(Fault::on(Api::ListOffsets).hang());
        let client = world.client().api_timeout(seconds(5)).connect().await.unwrap();
        let consumer = client.consumer().group(GROUP).close_timeout(seconds(5));
        let consumer = consumer.assign(world.partitions()).unwrap();
        consumer.seek_to_end(world.partitions()).unwrap();
        timeout(seconds(6), consumer.commit()).await.unwrap().unwrap_err();
        timeout(seconds(6), consumer.close()).await.unwrap().unwrap_err();
        assert_eq!(world.commits(0), NOTHING);
    });
}
