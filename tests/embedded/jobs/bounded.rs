//! Bounded reads of logs that change, on clusters that fail.

use gracchus::{GroupProtocol, Isolation, Stop};
use gracchus_mock::Record;
use test_support::embedded::*;

use super::{consumer, read_to_end, stored_checkpoint, whole_topic};

#[test]
fn a_log_whose_very_end_is_compacted_away_ends() {
    simulate(async || {
        for protocol in [None, Some(GroupProtocol::Classic), Some(GroupProtocol::Consumer)] {
            let world = World::new(1, 1, 100);
            let transaction = world.begin_transaction();
            transaction.append(TOPIC, 0, [Record::new("aborted").key("key")]);
            transaction.abort();
            world.compact(TOPIC, 0);
            let builder = consumer(&world).await.group(GROUP).stop(Stop::Latest);
            let mut reader = match protocol {
                Some(it) => Reader::new(builder.group_protocol(it).subscribe([TOPIC]).unwrap()),
                None => whole_topic(builder.isolation(Isolation::ReadCommitted)),
            };
            read_to_end(&mut reader).await;
            assert_eq!(reader.next(0), 100);
            reader.close().await.unwrap();
            assert_eq!(world.commits(0).last(), Some(&102));
        }
    });
}

#[test]
fn nothing_is_delivered_or_committed_until_the_stop_is_known() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        world.inject(Fault::on(Api::ListOffsets).error(codes::NOT_LEADER_OR_FOLLOWER));
        let builder = consumer(&world).await.group(GROUP).stop(Stop::Latest);
        let mut reader = whole_topic(builder.start(Start::offsets([((TOPIC, 0), 0)])));
        reader.run_for(seconds(20)).await;
        assert_eq!((reader.next(0), reader.progress(), world.commits(0)), (0, None, vec![]));
        world.clear_faults();
        read_to_end(&mut reader).await;
        assert_eq!(reader.next(0), 100);
    });
}

#[test]
fn a_missing_committed_stop_is_an_error_that_spares_other_partitions() {
    simulate(async || {
        let world = World::new(1, 2, 100);
        world.set_committed(GROUP, TOPIC, 0, 60);
        let builder = consumer(&world).await.group(GROUP).start(Start::Earliest);
        let mut reader = whole_topic(builder.stop(Stop::Committed));
        let errors = reader.errors_during(seconds(10)).await;
        assert!((5..=15).contains(&errors.len()), "{errors:?}");
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::NoOffset));
        assert_eq!((reader.next(0), reader.next(1), world.commits(1)), (60, 0, vec![]));
    });
}

#[test]
fn retention_that_passes_the_stop_is_reported_and_ends_the_read() {
    simulate(async || {
        let world = World::new(1, 1, 300);
        world.delete_records(TOPIC, 0, 200);
        let builder = consumer(&world).await.group(GROUP).start(Start::offsets([((TOPIC, 0), 0)]));
        let mut reader = whole_topic(builder.stop(Stop::offsets([((TOPIC, 0), 100)])));
        read_to_end(&mut reader).await;
        assert_eq!(reader.take_resets(), [(ResetCause::OutOfRange, 0, 200)]);
        reader.commit_checkpoint(&reader.checkpoint()).await.unwrap();
        reader.close().await.unwrap();
        assert_eq!(world.commits(0), [100]);
    });
}

#[test]
fn a_stop_that_was_found_in_a_deleted_topic_is_found_again() {
    simulate(async || {
        for new_length in [20, 2 * BACKLOG] {
            let world = World::new(1, 1, BACKLOG);
            let mut first = whole_topic(consumer(&world).await.stop(Stop::Latest));
            first.take(500).await;
            let checkpoint = stored_checkpoint(&first);
            world.delete_topic(TOPIC);
            world.create_topic(TOPIC, 1);
            world.fill(0, new_length);
            let builder = consumer(&world).await.stop(Stop::Latest).restore(checkpoint);
            let mut second = whole_topic(builder);
            read_to_end(&mut second).await;
            assert_eq!(second.take_resets(), [(ResetCause::TopicRecreated, 500, 0)]);
            assert_eq!(second.next(0), new_length);
        }
    });
}

#[test]
fn a_stop_that_truncation_took_is_not_waited_for() {
    simulate(async || {
        for left in [200, 1000] {
            let world = World::new(2, 1, BACKLOG);
            let mut first = whole_topic(consumer(&world).await.stop(Stop::Latest));
            first.take(500).await;
            let checkpoint = stored_checkpoint(&first);
            world.truncate(TOPIC, 0, left);
            let builder = consumer(&world).await.stop(Stop::Latest).restore(checkpoint);
            let mut second = whole_topic(builder);
            second.expect(0, 500);
            read_to_end(&mut second).await;
            assert_eq!(second.next(0), left);
        }
    });
}

#[test]
fn a_member_finishes_the_work_of_one_that_has_crashed() {
    simulate(async || {
        for protocol in [GroupProtocol::Classic, GroupProtocol::Consumer] {
            let world = World::new(1, 2, 100);
            // The seed decides the member id.
            let join = async |seed| {
                let client = world.client().replayable(seed).connect().await.unwrap();
                let builder = client.consumer().group(GROUP).group_protocol(protocol);
                Reader::new(builder.stop(Stop::Latest).subscribe([TOPIC]).unwrap())
            };
            let (mut survivor, idle) = (join(1).await, join(2).await);
            sleep(seconds(10)).await;
            world.fill_all(100);
            let early_end = timeout(seconds(20), read_to_end(&mut survivor)).await;
            assert!(early_end.is_err(), "{protocol:?}: {:?}", world.members(GROUP));
            assert_eq!(survivor.next(0) + survivor.next(1), 100);
            drop(idle);
            read_to_end(&mut survivor).await;
            assert_eq!((survivor.next(0), survivor.next(1)), (100, 100));
        }
    });
}

#[test]
fn a_member_that_has_not_joined_has_no_progress() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let builder = consumer(&world).await.group(GROUP).stop(Stop::Latest);
        let member = builder.subscribe([TOPIC]).unwrap();
        assert_eq!(member.progress(), None);
        sleep(seconds(5)).await;
        assert_eq!(member.progress().map(|it| (it.done(), it.total())), Some((0, 100)));
    });
}

#[test]
fn a_read_of_nothing_ends() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let bounded = async || consumer(&world).await.stop(Stop::Latest);
        let no_ranges: [((&str, i32), _); 0] = [];
        let readers = [
            consumer(&world).await.assign_ranges(no_ranges),
            bounded().await.assign_pattern("nothing.*"),
            bounded().await.start(Start::Latest).assign_topics([TOPIC]),
            bounded().await.group(GROUP).subscribe_pattern("nothing.*"),
        ];
        for reader in readers {
            assert!(reader.unwrap().recv().await.unwrap().is_none());
        }
    });
}
