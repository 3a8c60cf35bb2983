//! What each error code of Fetch, ListOffsets, OffsetCommit and OffsetFetch leads to.

use codes::*;
use test_support::embedded::*;

/// A code that no release of Kafka has.
const FROM_THE_FUTURE: i16 = 9999;

/// Gives how often metadata was asked for on account of `code`.
async fn fetch_recovers_from(code: i16) -> usize {
    let world = World::new(1, 1, BACKLOG);
    let mut reader = world.reader().await;
    reader.catch_up(&world).await;
    let fault = world.inject(Fault::on(Api::Fetch).times(3).error(code));
    world.clear_requests();
    reader.run_for(seconds(1)).await;
    world.fill(0, BACKLOG);
    reader.catch_up(&world).await;
    assert_eq!(fault.hits(), 3, "code {code}");
    world.sent(Api::Metadata).len()
}

#[test]
fn fetch_errors_that_refresh_the_metadata() {
    simulate(async || {
        for code in [
            NOT_LEADER_OR_FOLLOWER,
            FENCED_LEADER_EPOCH,
            REPLICA_NOT_AVAILABLE,
            KAFKA_STORAGE_ERROR,
            OFFSET_NOT_AVAILABLE,
            UNKNOWN_TOPIC_OR_PARTITION,
            UNKNOWN_TOPIC_ID,
            INCONSISTENT_TOPIC_ID,
        ] {
            assert!(fetch_recovers_from(code).await > 0, "code {code}");
        }
    });
}

#[test]
fn fetch_errors_that_are_only_retried() {
    simulate(async || {
        for code in [UNKNOWN_LEADER_EPOCH, UNKNOWN_SERVER_ERROR] {
            assert_eq!(fetch_recovers_from(code).await, 0, "code {code}");
        }
    });
}

#[test]
fn fetch_errors_that_are_raised_while_other_partitions_go_on() {
    simulate(async || {
        for (code, kind) in [
            (TOPIC_AUTHORIZATION_FAILED, ErrorKind::Authorization),
            (CORRUPT_MESSAGE, ErrorKind::Broker),
            (UNSUPPORTED_COMPRESSION_TYPE, ErrorKind::Unsupported),
            (FROM_THE_FUTURE, ErrorKind::Broker),
        ] {
            let world = World::new(1, 2, BACKLOG);
            let fault = world.inject(Fault::on(Api::Fetch).partition(TOPIC, 0).error(code));
            let mut reader = world.reader().await;
            let errors = reader.errors_during(seconds(10)).await;
            assert!((8..=11).contains(&errors.len()), "{errors:?}");
            for error in errors {
                assert_eq!((error.kind(), error.code()), (kind, Some(code)));
                assert_eq!(error.topic_partition(), Some(&(TOPIC, 0).into()));
            }
            assert_eq!((reader.next(0), reader.next(1)), (0, BACKLOG));
            fault.remove();
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn records_fetched_before_an_error_are_delivered_before_it() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::Fetch).skip(1).error(TOPIC_AUTHORIZATION_FAILED));
        let mut reader = world.reader().await;
        sleep(seconds(5)).await;
        assert_eq!(reader.next_error().await.offset(), Some(BACKLOG));
        assert_eq!(reader.next(0), BACKLOG);
    });
}

#[test]
fn out_of_range_follows_the_reset_strategy_once_fetched_records_are_read() {
    simulate(async || {
        for (strategy, to) in [
            (OffsetResetStrategy::Earliest, Some(2 * BACKLOG)),
            (OffsetResetStrategy::Latest, Some(3 * BACKLOG)),
            (OffsetResetStrategy::None, None),
        ] {
            let world = World::new(1, 1, BACKLOG);
            world.inject(Fault::on(Api::Fetch).skip(1).times(1).delay(seconds(2)));
            let mut reader = world.reader_with(|c| c.reset(strategy)).await;
            sleep(seconds(1)).await;
            world.fill(0, 2 * BACKLOG);
            world.delete_records(TOPIC, 0, 2 * BACKLOG);
            sleep(seconds(5)).await;
            if let Some(to) = to {
                assert_eq!(reader.next_reset().await, (ResetCause::OutOfRange, BACKLOG, to));
            } else {
                let error = reader.next_error().await;
                assert_eq!(error.kind(), ErrorKind::OffsetOutOfRange);
                assert_eq!(error.offset(), Some(BACKLOG));
                reader.seek(0, 2 * BACKLOG);
            }
            reader.catch_up(&world).await;
        }
    });
}

#[test]
fn list_offsets_errors_are_retried_unless_they_are_about_permission() {
    simulate(async || {
        for code in [OFFSET_NOT_AVAILABLE, NOT_LEADER_OR_FOLLOWER, UNKNOWN_SERVER_ERROR] {
            let world = World::new(1, 1, BACKLOG);
            world.inject(Fault::on(Api::ListOffsets).times(3).error(code));
            let mut reader = world.reader().await;
            reader.catch_up(&world).await;
            world.inject(Fault::on(Api::ListOffsets).times(3).error(code));
            assert_eq!(reader.end_offsets([(TOPIC, 0)]).await.unwrap().len(), 1);
        }
        let world = World::new(1, 1, BACKLOG);
        world.inject(Fault::on(Api::ListOffsets).error(TOPIC_AUTHORIZATION_FAILED));
        let mut reader = world.reader().await;
        assert_eq!(reader.next_error().await.kind(), ErrorKind::Authorization);
        assert_eq!(reader.position((TOPIC, 0)).await.unwrap_err().kind(), ErrorKind::Authorization);
    });
}

/// Gives the result, and how many commits and coordinator lookups it took.
async fn commit_meeting(code: i16) -> (gracchus::Result<()>, usize, usize) {
    let world = World::new(1, 1, BACKLOG);
    let mut reader = world.group_reader().await;
    reader.take(10).await;
    world.clear_requests();
    world.inject(Fault::on(Api::OffsetCommit).times(2).error(code));
    let result = reader.commit().await;
    assert_eq!(world.committed(GROUP, TOPIC, 0), result.is_ok().then_some(10), "code {code}");
    reader.catch_up(&world).await;
    (result, world.sent(Api::OffsetCommit).len(), world.sent(Api::FindCoordinator).len())
}

#[test]
fn commit_errors_that_find_the_coordinator_again() {
    simulate(async || {
        for code in [NOT_COORDINATOR, COORDINATOR_NOT_AVAILABLE, REQUEST_TIMED_OUT] {
            let outcome = commit_meeting(code).await;
            assert!(matches!(outcome, (Ok(()), 3, 2)), "code {code}: {outcome:?}");
        }
    });
}

#[test]
fn commit_errors_that_are_only_retried() {
    simulate(async || {
        for code in [COORDINATOR_LOAD_IN_PROGRESS, UNKNOWN_TOPIC_OR_PARTITION, UNKNOWN_TOPIC_ID] {
            let outcome = commit_meeting(code).await;
            assert!(matches!(outcome, (Ok(()), 3, 0)), "code {code}: {outcome:?}");
        }
    });
}

#[test]
fn commit_errors_that_are_raised() {
    simulate(async || {
        for code in [
            REBALANCE_IN_PROGRESS,
            UNKNOWN_MEMBER_ID,
            ILLEGAL_GENERATION,
            STALE_MEMBER_EPOCH,
            FENCED_INSTANCE_ID,
            GROUP_AUTHORIZATION_FAILED,
            TOPIC_AUTHORIZATION_FAILED,
            OFFSET_METADATA_TOO_LARGE,
            INVALID_COMMIT_OFFSET_SIZE,
            UNKNOWN_SERVER_ERROR,
            FROM_THE_FUTURE,
        ] {
            let (result, commits, _) = commit_meeting(code).await;
            let error = result.unwrap_err();
            assert_eq!((error.code(), error.is_retriable(), commits), (Some(code), false, 1));
        }
    });
}

#[test]
fn offset_fetch_errors_that_are_retried() {
    simulate(async || {
        let thrice = || Fault::on(Api::OffsetFetch).times(3);
        for versions in [Versions::Latest, Versions::Kafka21] {
            for (fault, lookups) in [
                (thrice().top_level_error(NOT_COORDINATOR), 4),
                (thrice().top_level_error(COORDINATOR_NOT_AVAILABLE), 4),
                (thrice().top_level_error(COORDINATOR_LOAD_IN_PROGRESS), 1),
                (thrice().error(NOT_COORDINATOR), 4),
                (thrice().error(UNSTABLE_OFFSET_COMMIT), 1),
                (thrice().error(UNKNOWN_TOPIC_OR_PARTITION), 1),
            ] {
                let world = World::speaking(versions, 1, 1, BACKLOG);
                world.set_committed(GROUP, TOPIC, 0, 1234);
                world.inject(fault);
                world.group_reader().await.catch_up(&world).await;
                assert_eq!(world.sent(Api::FindCoordinator).len(), lookups);
            }
        }
    });
}

#[test]
fn offsets_that_cannot_be_loaded_never_lead_to_a_reset() {
    simulate(async || {
        let always = || Fault::on(Api::OffsetFetch);
        for (fault, raised) in [
            (always().top_level_error(GROUP_AUTHORIZATION_FAILED), Some(ErrorKind::Authorization)),
            (always().error(TOPIC_AUTHORIZATION_FAILED), Some(ErrorKind::Authorization)),
            (always().top_level_error(UNKNOWN_SERVER_ERROR), Some(ErrorKind::Broker)),
            (always().error(FROM_THE_FUTURE), Some(ErrorKind::Broker)),
            (always().error(UNSTABLE_OFFSET_COMMIT), None),
            (always().top_level_error(COORDINATOR_LOAD_IN_PROGRESS), None),
            (always().disconnect(), None),
            (always().hang(), None),
            (Fault::on(Api::FindCoordinator).error(COORDINATOR_NOT_AVAILABLE), None),
        ] {
            let world = World::new(1, 1, BACKLOG);
            world.set_committed(GROUP, TOPIC, 0, 1234);
            world.inject(fault);
            let mut reader = world.group_reader().await;
            let errors = reader.errors_during(seconds(90)).await;
            assert_eq!(errors.first().map(gracchus::Error::kind), raised);
            assert!(raised.is_some() || matches!(reader.events[..], [Event::Outage(_)]));
            assert!(world.sent(Api::ListOffsets).is_empty() && world.sent(Api::Fetch).is_empty());
            world.clear_faults();
            reader.errors_during(seconds(35)).await;
            assert_eq!(reader.next(0), BACKLOG);
        }
    });
}
