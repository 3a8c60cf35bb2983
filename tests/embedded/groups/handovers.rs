//! Partitions on their way from one member to another.

use test_support::embedded::*;
use test_support::team::on_world::*;

#[test]
fn a_partition_that_comes_back_starts_from_the_other_members_commit() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut first = team.join_with("a", |c| c.auto_commit_interval(seconds(1))).await;
            team.assert_reading([&mut first]).await;
            let mut second = team.join("b").await;
            settle([&mut first, &mut second], [1, 1]).await;
            team.assert_reading([&mut first, &mut second]).await;

            second.close().await.unwrap();
            settle([&mut first], [2]).await;
            team.assert_reading([&mut first]).await;
            first.close().await.unwrap();
            assert_eq!(team.repeats(), 0);
            assert!(team.commits(0).is_sorted() && team.commits(1).is_sorted());
        }
    });
}

#[test]
fn a_slow_handler_cannot_commit_for_an_ended_ownership_even_once_the_partition_is_back() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut slow = team.reading_member("a").await;
            let in_hand = slow.next_batch().await;
            let partition = (TOPIC, in_hand.partition());
            team.expel(&slow);
            team.set_committed(GROUP, TOPIC, partition.1, team.progress()[partition.1 as usize]);
            sleep(seconds(5)).await;
            assert_eq!(slow.assignment().len(), 2);

            let first_offset = in_hand.get(0).unwrap().offset();
            let late = slow.commit_offsets([(partition, first_offset + 1)]).await;
            assert_eq!(late.unwrap_err().kind(), ErrorKind::NotOwner);
            slow.give_back(&in_hand, 0);
            assert_eq!(slow.position(partition).await.unwrap(), in_hand.next_offset());

            team.assert_reading([&mut slow]).await;
            slow.commit_offsets([(partition, first_offset + 1)]).await.unwrap();
        }
    });
}

#[test]
fn a_commit_of_positions_does_not_pass_for_stored_when_the_partitions_are_lost() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut slow = team.reading_member("a").await;
            team.expel(&slow);
            sleep(seconds(5)).await;
            assert_eq!(slow.commit().await.unwrap_err().kind(), ErrorKind::NotOwner);

            team.assert_reading([&mut slow]).await;
            slow.commit().await.unwrap();
        }
    });
}

#[test]
fn a_commit_that_is_still_retried_ends_with_its_ownership() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let member = team.reading_member("a").await;
            let loading = Fault::on(Api::OffsetCommit).error(codes::COORDINATOR_LOAD_IN_PROGRESS);
            let (loading, commit) = (team.inject(loading), member.commit());
            team.expel(&member);
            sleep(seconds(5)).await;
            loading.remove();
            assert_eq!(commit.await.unwrap_err().kind(), ErrorKind::NotOwner);
            assert_eq!(team.committed_offsets(), [0, 0]);
        }
    });
}

#[test]
fn buffered_records_stay_back_while_the_last_commit_is_in_flight() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut first = team.reading_member("a").await;
            team.inject(Fault::on(Api::OffsetCommit).delay(seconds(10)));
            let mut second = team.join("b").await;
            run_for([&mut first, &mut second], seconds(9)).await;
            assert!(!first.revoked.is_empty() && second.owned.is_empty());

            settle([&mut first, &mut second], [1, 1]).await;
            team.assert_reading([&mut first, &mut second]).await;
            assert_eq!(team.repeats(), 0);
        }
    });
}

#[test]
fn a_fetch_that_brings_a_revoked_partition_is_ignored() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            (0..2).for_each(|partition| team.move_leader(TOPIC, partition, 1));
            let slow_fetch = Fault::on(Api::Fetch).when(from("a")).times(1);
            team.inject(slow_fetch.delay_reply(seconds(20)));
            let mut first = team.reading_member("a").await;
            let mut second = team.join("b").await;
            settle([&mut first, &mut second], [1, 1]).await;
            team.assert_reading([&mut first, &mut second]).await;

            assert_eq!(team.repeats(), 0);
            let last_fetch = team.sent(Api::Fetch).into_iter().rfind(from("a")).unwrap();
            assert_eq!(last_fetch.covered_partitions().len(), 1);
        }
    });
}

#[test]
fn the_batch_in_hand_comes_again_after_a_crash() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut doomed = team.join_with("a", |c| c.auto_commit_interval(seconds(1))).await;
            team.assert_reading([&mut doomed]).await;
            doomed.next_batch().await;
            let mut heir = team.join("b").await;
            sleep(seconds(10)).await;
            drop(doomed);

            settle([&mut heir], [2]).await;
            heir.run_for(seconds(10)).await;
            team.assert_reading([&mut heir]).await;
            assert_eq!(team.repeats(), BATCH);
        }
    });
}

#[test]
fn a_revocation_that_is_never_acknowledged_ends_within_the_poll_interval() {
    simulate(async || {
        for (protocol, sees_it) in Protocol::ALL.into_iter().flat_map(|p| [(p, true), (p, false)]) {
            let team = Team::new(protocol);
            let mut stuck = team.reading_member("a").await;
            let mut heir = team.join("b").await;
            if sees_it {
                stuck.work_until(|member| !member.revoked.is_empty()).await;
            }
            timeout(POLL_INTERVAL + seconds(10), settle([&mut heir], [2])).await.unwrap();
            team.assert_reading([&mut heir]).await;
            assert_eq!(team.repeats(), if sees_it { 0 } else { BATCH });
            assert_eq!(team.member_names(), ["b"]);

            stuck.work_until(|member| member.lost.len() == 2).await;
            settle([&mut stuck, &mut heir], [1, 1]).await;
            team.assert_reading([&mut stuck, &mut heir]).await;
        }
    });
}

#[test]
fn a_cooperative_member_reads_on_while_its_join_is_held_for_longer_than_a_session() {
    simulate(async || {
        let team = Team::new(Protocol::Cooperative);
        let (mut patient, mut slow) = (team.reading_member("a").await, team.join("b").await);
        settle([&mut patient, &mut slow], [1, 1]).await;
        patient.revoked.clear();
        team.inject(Fault::on(Api::OffsetCommit).when(from("b")).hang());
        slow.next_batch().await;
        slow.subscribe(["missing"]).unwrap();
        patient.subscribe([TOPIC, "missing"]).unwrap();

        patient.run_for(SESSION + seconds(10)).await;
        timeout(seconds(1), patient.next_batch()).await.unwrap();
        patient.commit().await.unwrap();
        settle([&mut patient], [2]).await;
        assert!(patient.lost.is_empty() && patient.revoked.is_empty());
    });
}

#[test]
fn an_application_that_waits_for_records_is_not_stuck() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            member.pause(team.partitions()).unwrap();
            member.run_for(POLL_INTERVAL * 2).await;
            sleep(POLL_INTERVAL - seconds(1)).await;
            member.run_for(seconds(1)).await;
            assert_eq!((member.lost.len(), member.metrics().rebalances()), (0, 1));
        }
    });
}
