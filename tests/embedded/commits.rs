//! Commits: their order, their results, and coordinators that move.

use gracchus::CommittedOffset;
use test_support::embedded::*;

fn move_coordinator(world: &World) -> i32 {
    let old = world.coordinator(GROUP);
    world.move_coordinator(GROUP, old % 3 + 1);
    old
}

#[test]
fn a_retried_commit_never_overwrites_a_later_one() {
    simulate(async || {
        let first = || Fault::on(Api::OffsetCommit).times(1);
        for fault in [
            first().error(codes::COORDINATOR_LOAD_IN_PROGRESS),
            first().error(codes::NOT_COORDINATOR),
            first().disconnect(),
            first().lose_reply(),
            first().hang(),
            first().delay(seconds(40)),
            first().delay_reply(seconds(40)),
        ] {
            let world = World::new(3, 1, BACKLOG);
            let reader = world.group_reader().await;
            let fault = world.inject(fault);
            let earlier = reader.commit_offsets([((TOPIC, 0), 2000)]);
            while fault.hits() == 0 {
                sleep(millis(1)).await;
            }
            reader.commit_offsets([((TOPIC, 0), 3000)]).await.unwrap();
            earlier.await.unwrap();
            sleep(seconds(120)).await;
            let stored = world.commits(0);
            assert!(stored.is_sorted() && stored.ends_with(&[3000]), "{stored:?}");
        }
    });
}

#[test]
fn commits_are_stored_in_call_order_when_every_other_reply_is_lost() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let reader = world.group_reader().await;
        let mut commits = Vec::new();
        // Falling offsets show that the latest call wins, and not the highest offset.
        for offset in (1..=50).rev() {
            if offset % 2 == 1 {
                world.inject(Fault::on(Api::OffsetCommit).times(1).lose_reply());
            }
            commits.push(reader.commit_offsets([((TOPIC, 0), offset)]));
            sleep(millis(40)).await;
        }
        for commit in commits {
            commit.await.unwrap();
        }
        let stored = world.commits(0);
        assert!(stored.iter().rev().is_sorted() && stored.ends_with(&[1]), "{stored:?}");
    });
}

#[test]
fn a_commit_that_was_given_up_cannot_land_after_the_next() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let reader = world.group_reader_of(world.client().api_timeout(seconds(5))).await;
        world.inject(Fault::on(Api::OffsetCommit).times(1).delay(seconds(7)));
        let error = reader.commit_offsets([((TOPIC, 0), 2000)]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        reader.commit_offsets([((TOPIC, 0), 3000)]).await.unwrap();
        sleep(seconds(60)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(3000));
    });
}

#[test]
fn the_caller_learns_which_partition_of_a_commit_failed() {
    simulate(async || {
        let world = World::new(1, 3, BACKLOG);
        let reader = world.group_reader().await;
        let denied = codes::TOPIC_AUTHORIZATION_FAILED;
        world.inject(Fault::on(Api::OffsetCommit).partition(TOPIC, 1).error(denied));
        let error = reader.commit_offsets(world.partitions().map(|p| (p, 5))).await.unwrap_err();
        let [failure] = error.failures() else { panic!("{error}") };
        assert_eq!(failure.topic_partition(), Some(&(TOPIC, 1).into()));
        assert_eq!([0, 1, 2].map(|p| world.committed(GROUP, TOPIC, p)), [Some(5), None, Some(5)]);
    });
}

#[test]
fn metadata_with_a_zero_byte_reads_back_whole() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let reader = world.group_reader().await;
        let offset = CommittedOffset::new(5).with_metadata("before\0after");
        reader.commit_offsets([((TOPIC, 0), offset)]).await.unwrap();
        let committed = reader.committed([(TOPIC, 0)]).await.unwrap();
        assert_eq!(committed[&(TOPIC, 0).into()].metadata(), "before\0after");
    });
}

#[test]
fn the_failure_of_a_commit_that_nobody_awaits_is_an_event() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let mut reader = world.group_reader().await;
        reader.take(10).await;
        world.inject(Fault::on(Api::OffsetCommit).error(codes::GROUP_AUTHORIZATION_FAILED));
        drop(reader.commit());
        reader.run_for(seconds(1)).await;
        let [Event::CommitFailed(error)] = &reader.events[..] else {
            panic!("{:?}", reader.events)
        };
        assert_eq!(error.kind(), ErrorKind::Authorization);
    });
}

#[test]
fn auto_commit_restores_an_offset_that_a_commit_in_doubt_may_have_replaced() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let client = world.client().api_timeout(seconds(2));
        let mut reader = world.reader_of(client, |c| c.group(GROUP)).await;
        reader.run_for(seconds(6)).await;
        let lost = world.inject(Fault::on(Api::OffsetCommit).lose_reply());
        reader.commit_offsets([((TOPIC, 0), 7)]).await.unwrap_err();
        lost.remove();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(7));
        reader.run_for(seconds(6)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(BACKLOG));
    });
}

#[test]
fn commits_and_lookups_follow_a_coordinator_that_moves_or_stops() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let reader = world.group_reader().await;
        reader.commit_offsets([((TOPIC, 0), 1)]).await.unwrap();
        move_coordinator(&world);
        reader.commit_offsets([((TOPIC, 0), 2)]).await.unwrap();
        move_coordinator(&world);
        assert_eq!(reader.committed([(TOPIC, 0)]).await.unwrap()[&(TOPIC, 0).into()].offset(), 2);
        world.stop_broker(world.coordinator(GROUP));
        reader.commit_offsets([((TOPIC, 0), 3)]).await.unwrap();
        assert_eq!(world.commits(0), [1, 2, 3]);
    });
}

#[test]
fn a_silent_coordinator_is_left_even_if_calls_give_up_before_the_request_does() {
    simulate(async || {
        let world = World::new(3, 1, BACKLOG);
        let reader = world.group_reader_of(world.client().api_timeout(seconds(5))).await;
        reader.commit_offsets([((TOPIC, 0), 1)]).await.unwrap();
        let old = move_coordinator(&world);
        world.inject(Fault::on_any().broker(old).hang());
        reader.commit_offsets([((TOPIC, 0), 2)]).await.unwrap_err();
        sleep(seconds(60)).await;
        reader.commit_offsets([((TOPIC, 0), 3)]).await.unwrap();
    });
}

#[test]
fn one_broker_that_cannot_name_the_coordinator_does_not_block_commits() {
    simulate(async || {
        for broker in 1..=3 {
            let world = World::new(3, 1, BACKLOG);
            let unavailable = codes::COORDINATOR_NOT_AVAILABLE;
            world.inject(Fault::on(Api::FindCoordinator).broker(broker).error(unavailable));
            world.group_reader().await.commit_offsets([((TOPIC, 0), 1)]).await.unwrap();
        }
    });
}
