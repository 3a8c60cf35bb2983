//! Positions under pauses, seeks and logs with holes.

use gracchus_mock::Record;
use test_support::embedded::*;

#[test]
fn the_position_moves_past_batches_without_records() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        for _ in 0..200 {
            world.append(TOPIC, 0, (0..5).map(|_| Record::new("replaced").key("key")));
        }
        world.append(TOPIC, 0, [Record::new(value(0, 1000)).key("key")]);
        world.fill(0, BACKLOG);
        world.compact(TOPIC, 0);
        let mut reader = world.reader_with(|c| c.fetch_max_bytes(100)).await;
        reader.expect(0, 1000);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_tiny_fetch_size_serves_every_partition_in_turn() {
    simulate(async || {
        for versions in [Versions::Latest, Versions::EventHubs] {
            let world = World::speaking(versions, 1, 3, BACKLOG);
            let mut reader = world.reader_with(|c| c.fetch_max_bytes(1).memory_budget(1)).await;
            reader.take(300).await;
            assert!((0..3).all(|partition| reader.next(partition) > 0));
            assert!(world.sent(Api::Fetch).len() < 10);
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn after_a_pause_in_the_middle_of_a_fetch_the_next_record_follows() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(10).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(5)).await;
        assert_eq!(reader.next(0), 10);
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_seek_back_survives_pause_and_resume() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(1).await;
        reader.seek(0, 0);
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn the_chosen_start_survives_a_pause_before_the_first_record() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader_with(|c| c.reset(OffsetResetStrategy::Latest)).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(5)).await;
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn resuming_a_partition_that_is_not_paused_changes_nothing() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(10).await;
        reader.resume([(TOPIC, 0)]).unwrap();
        reader.catch_up(&world).await;
        reader.run_for(seconds(2)).await;
        assert_eq!(world.fetch_offsets(0), [0, BACKLOG]);
    });
}

#[test]
fn a_fetch_that_was_under_way_at_a_seek_delivers_nothing() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::Fetch).times(1).delay_reply(seconds(2)));
        let mut reader = world.reader().await;
        reader.run_for(seconds(1)).await;
        reader.seek(0, 1234);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_lookup_that_was_under_way_at_a_seek_moves_nothing() {
    simulate(async || {
        for api in [Api::OffsetFetch, Api::ListOffsets] {
            let world = World::new(1, 1, BACKLOG);
            let slow = world.inject(Fault::on(api).times(1).delay_reply(seconds(2)));
            let mut reader = world.group_reader().await;
            reader.run_for(seconds(1)).await;
            assert_eq!(slow.hits(), 1);
            reader.seek(0, 1234);
            reader.run_for(seconds(5)).await;
            assert_eq!(reader.next(0), BACKLOG);
        }
    });
}

#[test]
fn an_out_of_range_answer_that_was_under_way_at_a_seek_resets_nothing() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::Fetch).times(1).delay_reply(seconds(2)));
        let start = Start::offsets([((TOPIC, 0), 2 * BACKLOG)]);
        let mut reader = world.reader_with(|c| c.start(start)).await;
        reader.run_for(seconds(1)).await;
        reader.seek(0, 1234);
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_record_written_between_the_lookups_of_a_timestamp_is_not_skipped() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [Record::new("old").timestamp(1000)]);
        world.inject(Fault::on(Api::ListOffsets).delay_reply(seconds(2)));
        let mut reader = world.reader_with(|c| c.start(Start::Timestamp(5000))).await;
        reader.expect(0, 1);
        for offset in 1..6 {
            reader.run_for(millis(900)).await;
            world.append(TOPIC, 0, [Record::new(value(0, offset)).timestamp(6000)]);
        }
        reader.catch_up(&world).await;
    });
}

#[test]
fn a_poll_cancelled_at_once_still_finishes_the_last_batch() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(10).await;
        assert!(futures_util::FutureExt::now_or_never(reader.consumer.poll()).is_none());
        assert_eq!(reader.state().partition((TOPIC, 0)).unwrap().processed(), Some(10));
    });
}

#[test]
fn seeking_no_partitions_moves_none() {
    simulate(async || {
        let world = World::new(1, 2, 100);
        let mut reader = world.reader().await;
        reader.seek_to_end(world.partitions().filter(|_| false)).unwrap();
        reader.catch_up(&world).await;
    });
}

#[test]
fn skipping_gives_up_the_damaged_batch_once_and_nothing_else() {
    simulate(async || {
        let world = World::new(1, 1, 200);
        world.corrupt_batch(TOPIC, 0, 50);
        let mut reader = world.reader().await;
        let error = reader.next_error().await;
        assert!(!error.is_fatal() && reader.skip(&error));
        reader.expect(0, 100);
        reader.take(10).await;
        assert!(!reader.skip(&error));
        reader.catch_up(&world).await;

        reader.unsubscribe();
        let error = reader.next_error().await;
        assert!(error.is_fatal() && !reader.skip(&error));
    });
}
