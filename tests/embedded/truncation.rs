//! Logs that lose their tail to an unclean election.

use gracchus::CommittedOffset;
use test_support::embedded::*;

const DIVERGENCE: i64 = 2000;

/// The log grows back beyond its old end, so that only the epoch can tell.
fn diverge(world: &World) {
    world.truncate(TOPIC, 0, DIVERGENCE);
    world.fill(0, BACKLOG);
}

#[test]
fn reading_goes_on_where_the_logs_diverge_under_every_reset_strategy() {
    simulate(async || {
        for strategy in [
            OffsetResetStrategy::Earliest,
            OffsetResetStrategy::Latest,
            OffsetResetStrategy::ByDuration(seconds(60)),
        ] {
            let world = World::new(2, 1, BACKLOG);
            let mut reader = world.reader_with(|c| c.reset(strategy)).await;
            reader.catch_up(&world).await;
            diverge(&world);
            assert_eq!(reader.next_reset().await, (ResetCause::Truncation, BACKLOG, DIVERGENCE));
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn without_a_reset_strategy_truncation_is_an_error_until_a_seek() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut reader = world.reader_with(|c| c.reset(OffsetResetStrategy::None)).await;
        reader.catch_up(&world).await;
        diverge(&world);
        let errors = reader.errors_during(seconds(5)).await;
        assert!((4..=6).contains(&errors.len()), "{errors:?}");
        for error in errors {
            assert_eq!(error.kind(), ErrorKind::LogTruncated);
            assert_eq!((error.offset(), error.resume_offset()), (Some(BACKLOG), Some(DIVERGENCE)));
        }
        reader.seek(0, DIVERGENCE);
        reader.catch_up(&world).await;
    });
}

#[test]
fn prefetched_records_that_were_truncated_are_not_handed_out() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.take(100).await;
        world.truncate(TOPIC, 0, DIVERGENCE);
        sleep(seconds(2)).await;
        reader.run_for(seconds(2)).await;
        assert_eq!(reader.next(0), DIVERGENCE);
        assert_eq!(reader.take_resets(), []);
    });
}

#[test]
fn the_last_epoch_read_outlives_a_time_without_a_leader() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        world.remove_leader(TOPIC, 0);
        reader.run_for(seconds(10)).await;
        world.move_leader(TOPIC, 0, 2);
        diverge(&world);
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, BACKLOG, DIVERGENCE));
        reader.catch_up(&world).await;
    });
}

#[test]
fn truncation_during_a_pause_is_found_at_the_resume() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut reader = world.reader().await;
        reader.catch_up(&world).await;
        reader.pause([(TOPIC, 0)]).unwrap();
        reader.run_for(seconds(2)).await;
        diverge(&world);
        reader.resume([(TOPIC, 0)]).unwrap();
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, BACKLOG, DIVERGENCE));
    });
}

#[test]
fn a_committed_offset_is_checked_against_its_epoch() {
    simulate(async || {
        let world = World::new(2, 1, BACKLOG);
        let mut before = world.group_reader().await;
        before.catch_up(&world).await;
        before.commit().await.unwrap();
        drop(before);
        diverge(&world);
        let mut after = world.group_reader().await;
        assert_eq!(after.next_reset().await, (ResetCause::Truncation, BACKLOG, DIVERGENCE));
        after.catch_up(&world).await;
    });
}

#[test]
fn an_epoch_that_the_log_never_had_follows_the_reset_strategy() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let foreign = CommittedOffset::new(100).with_leader_epoch(50);
        let mut reader = world.reader().await;
        reader.seek_with_epoch((TOPIC, 0), &foreign).unwrap();
        assert_eq!(reader.next_reset().await, (ResetCause::Truncation, 100, 0));

        let mut strict = world.reader_with(|c| c.reset(OffsetResetStrategy::None)).await;
        strict.seek_with_epoch((TOPIC, 0), &foreign).unwrap();
        assert_eq!(strict.next_error().await.kind(), ErrorKind::LogTruncated);
    });
}

#[test]
fn a_broker_without_reliable_epochs_shows_truncation_as_out_of_range() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 2, 1, BACKLOG);
        let mut reader = world.reader_with(|c| c.reset(OffsetResetStrategy::Latest)).await;
        reader.catch_up(&world).await;
        world.truncate(TOPIC, 0, DIVERGENCE);
        assert_eq!(reader.next_reset().await, (ResetCause::OutOfRange, BACKLOG, DIVERGENCE));
    });
}
