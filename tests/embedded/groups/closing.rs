//! Closing, unsubscribing and dropping a member.

use test_support::embedded::*;
use test_support::team::on_world::*;
use tokio::runtime::Handle;

#[test]
fn close_keeps_its_deadline_and_reports_the_commit_when_the_cluster_is_gone() {
    simulate(async || {
        let troubles: [fn(&World); 2] = [
            |world| (1..=3).for_each(|broker| world.stop_broker(broker)),
            |world| drop(world.inject(Fault::on_any().hang())),
        ];
        for (protocol, trouble) in Protocol::ALL.into_iter().flat_map(|p| troubles.map(|t| (p, t)))
        {
            let team = Team::new(protocol);
            let mut member = team.join_with("a", |c| c.close_timeout(seconds(5))).await;
            team.assert_reading([&mut member]).await;
            trouble(&team);
            let started = Instant::now();
            assert_eq!(member.close().await.unwrap_err().kind(), ErrorKind::Timeout);
            assert_eq!(started.elapsed(), seconds(5));
        }
    });
}

#[test]
fn a_leave_that_fails_does_not_fail_close() {
    simulate(async || {
        let mishaps: [fn(Fault) -> Fault; 3] =
            [|f| f.hang(), |f| f.lose_reply(), |f| f.error(codes::UNKNOWN_MEMBER_ID)];
        for (protocol, mishap) in Protocol::ALL.into_iter().flat_map(|p| mishaps.map(|m| (p, m))) {
            let team = Team::new(protocol);
            let mut member = team.join_with("a", |c| c.close_timeout(seconds(5))).await;
            team.assert_reading([&mut member]).await;
            team.inject(mishap(Fault::on(Api::LeaveGroup)));
            team.inject(mishap(Fault::on(Api::ConsumerGroupHeartbeat)));
            timeout(seconds(6), member.close()).await.unwrap().unwrap();
            assert_eq!(team.committed_offsets(), team.progress());
        }
    });
}

#[test]
fn a_leave_follows_a_coordinator_that_has_moved_since_the_last_commit() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let member = team.reading_member("a").await;
            member.commit().await.unwrap();
            team.move_coordinator(GROUP, team.coordinator(GROUP) % 3 + 1);
            sleep(seconds(10)).await;
            member.close().await.unwrap();
            assert!(team.member_names().is_empty());
        }
    });
}

#[test]
fn close_leaves_at_once_while_a_join_is_held() {
    simulate(async || {
        let team = Team::new(Protocol::Eager);
        let _busy = team.reading_member("a").await;
        let waiting = team.join("b").await;
        sleep(seconds(5)).await;
        assert_eq!(team.member_names(), ["a", "b"]);

        timeout(seconds(1), waiting.close()).await.unwrap().unwrap();
        assert_eq!(team.member_names(), ["a"]);
    });
}

#[test]
fn close_in_the_middle_of_a_revocation_commits_the_batch_in_hand() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let (leaver, mut heir) = (team.reading_member("a").await, team.join("b").await);
            sleep(seconds(5)).await;
            timeout(seconds(1), leaver.close()).await.unwrap().unwrap();
            timeout(seconds(3), settle([&mut heir], [2])).await.unwrap();
            team.assert_reading([&mut heir]).await;
            assert_eq!(team.repeats(), 0);
        }
    });
}

#[test]
fn a_member_leaves_only_after_the_commits_that_preceded_unsubscribe() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let member = team.reading_member("a").await;
            team.inject(Fault::on(Api::OffsetCommit).times(3).error(codes::NOT_COORDINATOR));
            let as_member = member.commit_offsets([((TOPIC, 0), 1)]);
            member.unsubscribe();
            let as_outsider = member.commit_offsets([((TOPIC, 0), 2)]);

            as_member.await.unwrap();
            timeout(seconds(1), as_outsider).await.unwrap().unwrap();
            assert_eq!((team.commits(0), team.members(GROUP).len()), (vec![1, 2], 0));
        }
    });
}

#[test]
fn dropping_a_member_leaves_no_task_and_no_connection() {
    simulate(async || {
        let tasks_alive = || Handle::current().metrics().num_alive_tasks();
        for (protocol, hangs) in Protocol::ALL.into_iter().flat_map(|p| [(p, false), (p, true)]) {
            let team = Team::new(protocol);
            sleep(SESSION * 3).await;
            let tasks_before = tasks_alive();
            let mut member = team.reading_member("a").await;
            if hangs {
                team.inject(Fault::on_any().hang());
                member.subscribe([TOPIC, "missing"]).unwrap();
                member.run_for(seconds(7)).await;
            }
            drop(member);
            sleep(millis(1)).await;
            assert_eq!(team.open_connections(), 0);
            assert_eq!(team.committed_offsets(), [0, 0]);
            assert!(tasks_alive() <= tasks_before);
        }
    });
}
