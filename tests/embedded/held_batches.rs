//! A polled batch that is in the application's hands while a truncation or a reset moves the position.

use gracchus::Batch;
use test_support::embedded::*;

const HELD: i64 = 30;
const READ: i64 = 100;
const DIVERGENCE: i64 = 80;

/// Has finished the records before `HELD`, holds the rest, and commits every second.
async fn holding(strategy: OffsetResetStrategy) -> (World, Reader, Batch) {
    let world = World::new(2, 1, 0);
    world.append(TOPIC, 0, (0..READ).map(|offset| value(0, offset)));
    let mut reader = world
        .reader_with(|c| c.group(GROUP).auto_commit_interval(seconds(1)).reset(strategy))
        .await;
    reader.take(HELD as usize).await;
    let batch = reader.hold_batch().await;
    assert_eq!(batch.next_offset(), READ);
    (world, reader, batch)
}

async fn truncate(world: &World, reader: &Reader) {
    world.truncate(TOPIC, 0, DIVERGENCE);
    assert_moves_to(reader, DIVERGENCE).await;
}

/// Leaves offsets 200 to 299 in the log.
fn overtake(world: &World) {
    world.fill(0, 200);
    world.delete_records(TOPIC, 0, 200);
}

async fn assert_moves_to(reader: &Reader, offset: i64) {
    sleep(seconds(5)).await;
    assert_eq!(reader.position((TOPIC, 0)).await.unwrap(), offset);
}

async fn assert_highest_commit(world: &World, offset: i64) {
    sleep(seconds(2)).await;
    assert_eq!(world.commits(0).into_iter().max(), Some(offset));
}

#[test]
fn auto_commit_stays_before_the_batch_when_the_log_diverges_inside_it() {
    simulate(async || {
        let (world, mut reader, _batch) = holding(OffsetResetStrategy::Earliest).await;
        truncate(&world, &reader).await;
        assert_highest_commit(&world, HELD).await;

        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, READ, DIVERGENCE));
        reader.run_for(seconds(1)).await;
        assert_highest_commit(&world, DIVERGENCE).await;
    });
}

#[test]
fn auto_commit_stays_before_the_batch_when_retention_overtakes_it() {
    simulate(async || {
        let (world, mut reader, _batch) = holding(OffsetResetStrategy::Earliest).await;
        overtake(&world);
        assert_moves_to(&reader, 200).await;
        assert_highest_commit(&world, HELD).await;

        assert_eq!(reader.next_reset().await, (ResetCause::OutOfRange, READ, 200));
        reader.take(1).await;
        assert_highest_commit(&world, 200).await;
    });
}

#[test]
fn auto_commit_stays_before_the_batch_after_a_reset_to_the_end() {
    simulate(async || {
        let (world, mut reader, _batch) = holding(OffsetResetStrategy::Latest).await;
        overtake(&world);
        assert_moves_to(&reader, 300).await;
        assert_highest_commit(&world, HELD).await;

        reader.run_for(seconds(1)).await;
        assert_highest_commit(&world, 300).await;
    });
}

#[test]
fn a_member_that_stops_polling_after_a_move_leaves_its_batch_to_the_next() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(2, 1, 50);
        let member =
            protocol.quick(world.client().connect().await.unwrap().consumer()).group(GROUP);
        let member = member.reset(OffsetResetStrategy::Earliest).max_poll_interval(seconds(20));
        let member = member.auto_commit_interval(seconds(3600)).subscribe([TOPIC]).unwrap();
        let mut member = Reader::new(member);
        member.take(HELD as usize).await;
        let _batch = member.hold_batch().await;
        world.truncate(TOPIC, 0, 40);
        assert_moves_to(&member, 40).await;

        sleep(seconds(30)).await;
        assert!(world.members(GROUP).is_empty());
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(HELD));
    });
}

#[test]
fn what_counts_the_batch_as_done_stops_at_the_divergence() {
    simulate(async || {
        let (world, reader, _batch) = holding(OffsetResetStrategy::Earliest).await;
        truncate(&world, &reader).await;
        reader.commit().await.unwrap();
        assert_highest_commit(&world, DIVERGENCE).await;
        assert_eq!(checkpointed(&reader), [Some(DIVERGENCE)]);
        assert_eq!(world.commit_in_a_transaction(&reader).await, Some(DIVERGENCE));
    });
}

/// Nothing is stored, or else the old leader epoch tells the next reader of the divergence.
#[test]
fn committing_a_checkpoint_from_before_a_truncation_costs_the_next_reader_nothing() {
    simulate(async || {
        let world = World::new(2, 1, READ);
        let mut reader = world.group_reader().await;
        reader.catch_up(&world).await;
        let checkpoint = reader.checkpoint();
        world.truncate(TOPIC, 0, DIVERGENCE);
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, READ, DIVERGENCE));
        world.fill(0, READ);
        reader.commit_checkpoint(&checkpoint).await.unwrap();

        let mut heir = world.group_reader().await;
        heir.expect(0, heir.next(0).min(DIVERGENCE));
        heir.take(READ as usize).await;
    });
}

#[test]
fn the_committed_offset_is_committed_again_if_it_is_reached_in_a_new_epoch() {
    simulate(async || {
        let world = World::new(2, 1, READ);
        let mut reader = world
            .reader_with(|it| {
                it.group(GROUP).start(Start::Committed).reset(OffsetResetStrategy::Earliest)
            })
            .await;
        reader.catch_up(&world).await;
        reader.commit().await.unwrap();
        world.truncate(TOPIC, 0, DIVERGENCE);
        world.fill(0, READ - DIVERGENCE);
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, READ, DIVERGENCE));
        reader.catch_up(&world).await;
        reader.close().await.unwrap();

        world.fill(0, 1);
        let mut heir = world.group_reader().await;
        heir.expect(0, READ);
        heir.take(1).await;
    });
}

#[test]
fn records_before_the_divergence_can_be_given_back() {
    simulate(async || {
        let (world, mut reader, batch) = holding(OffsetResetStrategy::Earliest).await;
        truncate(&world, &reader).await;
        reader.give_back(&batch, 20);
        assert_eq!(checkpointed(&reader), [Some(HELD + 20)]);

        reader.expect(0, HELD + 20);
        reader.take(10).await;
        reader.close().await.unwrap();
        assert_highest_commit(&world, HELD + 30).await;
    });
}

#[test]
fn close_commits_none_of_what_was_given_back_after_a_truncation() {
    simulate(async || {
        let (world, reader, batch) = holding(OffsetResetStrategy::Earliest).await;
        truncate(&world, &reader).await;
        reader.give_back(&batch, 20);
        reader.close().await.unwrap();
        assert_highest_commit(&world, HELD + 20).await;
    });
}

#[test]
fn giving_back_truncated_records_does_not_move_the_position_past_the_divergence() {
    simulate(async || {
        let (world, reader, batch) = holding(OffsetResetStrategy::Earliest).await;
        world.truncate(TOPIC, 0, DIVERGENCE);
        world.fill(0, 100);
        assert_moves_to(&reader, DIVERGENCE).await;
        reader.give_back(&batch, 60);
        assert_moves_to(&reader, DIVERGENCE).await;
        reader.close().await.unwrap();
        assert_highest_commit(&world, DIVERGENCE).await;
    });
}

#[test]
fn records_that_retention_has_overtaken_can_be_given_back() {
    simulate(async || {
        let (world, reader, batch) = holding(OffsetResetStrategy::Latest).await;
        overtake(&world);
        assert_moves_to(&reader, 300).await;
        reader.give_back(&batch, 20);
        assert_eq!(checkpointed(&reader), [Some(HELD + 20)]);
    });
}

#[test]
fn records_before_a_skipped_batch_can_be_given_back() {
    simulate(async || {
        let world = World::new(1, 1, 150);
        world.corrupt_batch(TOPIC, 0, 50);
        let mut reader = world.group_reader().await;
        let batch = reader.hold_batch().await;
        let error = reader.next_error().await;
        assert!(reader.skip(&error));
        reader.give_back(&batch, HELD as usize);
        reader.commit().await.unwrap();
        assert_eq!(world.commits(0), [HELD]);

        reader.expect(0, HELD);
        reader.take(20).await;
    });
}

#[test]
fn a_skip_counts_at_once_when_the_batches_before_it_are_finished() {
    simulate(async || {
        let world = World::new(1, 1, 150);
        world.corrupt_batch(TOPIC, 0, 50);
        let mut reader = world.reader_with(|c| c.group(GROUP)).await;
        let error = reader.next_error().await;
        assert!(reader.skip(&error));
        sleep(seconds(10)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(100));
    });
}
