//! Commits of a member that the coordinator refuses.

use codes::*;
use test_support::embedded::*;
use test_support::team::on_world::*;

#[test]
fn a_commit_is_retried_through_errors_that_pass() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            for code in [
                NOT_COORDINATOR,
                COORDINATOR_NOT_AVAILABLE,
                REQUEST_TIMED_OUT,
                COORDINATOR_LOAD_IN_PROGRESS,
                UNKNOWN_TOPIC_OR_PARTITION,
                UNKNOWN_TOPIC_ID,
                STALE_MEMBER_EPOCH,
            ] {
                team.assert_reading([&mut member]).await;
                team.inject(Fault::on(Api::OffsetCommit).times(2).error(code));
                member.commit().await.unwrap();
                assert_eq!(team.committed_offsets(), team.progress());
            }
        }
    });
}

#[test]
fn a_refused_commit_fails_and_costs_no_partition() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            for (code, kind) in [
                (REBALANCE_IN_PROGRESS, ErrorKind::NotOwner),
                (ILLEGAL_GENERATION, ErrorKind::NotOwner),
                (UNKNOWN_MEMBER_ID, ErrorKind::NotOwner),
                (FENCED_INSTANCE_ID, ErrorKind::Fenced),
                (GROUP_AUTHORIZATION_FAILED, ErrorKind::Authorization),
                (OFFSET_METADATA_TOO_LARGE, ErrorKind::Broker),
                (INVALID_COMMIT_OFFSET_SIZE, ErrorKind::Broker),
            ] {
                team.inject(Fault::on(Api::OffsetCommit).times(1).error(code));
                let error = member.commit_offsets([((TOPIC, 0), 1)]).await.unwrap_err();
                assert_eq!((error.kind(), error.code()), (kind, Some(code)));
                team.assert_reading([&mut member]).await;
            }
            assert!(member.lost.is_empty() && member.revoked.is_empty());
        }
    });
}

#[test]
fn a_commit_that_finds_the_member_expelled_stops_the_reading_at_once() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            sleep(HEARTBEAT / 10).await;
            team.expel(&member);
            assert_eq!(member.commit().await.unwrap_err().kind(), ErrorKind::NotOwner);
            sleep(millis(5)).await;
            member.step().await;
            assert_eq!(numbers(&member.lost), [0, 1]);
        }
    });
}

#[test]
fn a_commit_that_crosses_a_cooperative_rebalance_is_retried_and_keeps_the_partitions() {
    simulate(async || {
        let team = Team::new(Protocol::Cooperative);
        let mut member = team.reading_member("a").await;
        let slow_join = team.inject(Fault::on(Api::JoinGroup).times(1).delay_reply(seconds(5)));
        member.subscribe([TOPIC, "missing"]).unwrap();
        member.work_until(|_| slow_join.hits() > 0).await;

        member.commit().await.unwrap();
        assert!(team.sent(Api::OffsetCommit).len() > 1);
        assert_eq!(team.committed_offsets(), team.progress());
        team.assert_reading([&mut member]).await;
        assert!(member.lost.is_empty() && member.revoked.is_empty());
    });
}

#[test]
fn the_commit_before_a_handover_is_retried() {
    simulate(async || {
        for protocol in Protocol::ALL {
            for code in [NOT_COORDINATOR, STALE_MEMBER_EPOCH] {
                let team = Team::new(protocol);
                let mut first = team.reading_member("a").await;
                team.inject(Fault::on(Api::OffsetCommit).times(5).error(code));
                let mut second = team.join("b").await;
                settle([&mut first, &mut second], [1, 1]).await;
                team.assert_reading([&mut first, &mut second]).await;
                assert_eq!(team.repeats(), 0);
            }
        }
    });
}

#[test]
fn a_commit_that_never_succeeds_holds_up_neither_the_handover_nor_the_fetching() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut first = team.reading_member("a").await;
            team.inject(Fault::on(Api::OffsetCommit).error(COORDINATOR_LOAD_IN_PROGRESS));
            drop(first.commit());
            let mut second = team.join("b").await;
            let handover = settle([&mut first, &mut second], [1, 1]);
            timeout(POLL_INTERVAL, handover).await.unwrap();

            assert!(!std::mem::take(&mut first.errors).is_empty());
            team.assert_reading([&mut first, &mut second]).await;
            assert!(first.lost.is_empty());
        }
    });
}
