//! Group requests that go unanswered, and coordinators that move.

use gracchus_mock::Corruption;
use test_support::embedded::*;
use test_support::team::on_world::*;

#[test]
fn a_group_forms_though_one_request_of_any_kind_goes_astray() {
    for protocol in Protocol::ALL {
        let mishaps: [fn(Fault) -> Fault; 4] = [
            |fault| fault.lose_reply(),
            |fault| fault.disconnect(),
            |fault| fault.hang(),
            |fault| fault.corrupt(Corruption::Truncate(1)),
        ];
        let others = [Api::FindCoordinator, Api::OffsetFetch, Api::OffsetCommit];
        for (api, mishap) in
            protocol.apis().iter().chain(&others).flat_map(|api| mishaps.map(|m| (*api, m)))
        {
            simulate(async move || {
                for skip in 0..4 {
                    let team = Team::new(protocol);
                    let mut first = team.reading_member("a").await;
                    let fault = mishap(Fault::on(api).skip(skip).times(1));
                    println!("{fault:?}");
                    team.inject(fault);
                    let mut second = team.join("b").await;
                    settle([&mut first, &mut second], [1, 1]).await;
                    run_for([&mut first, &mut second], seconds(3)).await;
                    for member in [&mut first, &mut second] {
                        member.errors.retain(|error| error.kind() != ErrorKind::Protocol);
                    }
                    team.assert_reading([&mut first, &mut second]).await;

                    assert_eq!((first.lost.len(), team.repeats()), (0, 0));
                }
            });
        }
    }
}

#[test]
fn a_join_or_sync_on_a_dead_connection_is_repeated_within_the_session() {
    let mishaps: [fn(Fault) -> Fault; 2] = [Fault::hang, |fault| fault.delay_reply(seconds(3600))];
    let requests = [(Api::JoinGroup, 0), (Api::JoinGroup, 1), (Api::SyncGroup, 0)];
    simulate(async move || {
        for (protocol, (api, skip)) in
            Protocol::CLASSIC.into_iter().flat_map(|p| requests.map(|r| (p, r)))
        {
            for mishap in mishaps {
                let team = Team::new(protocol);
                team.inject(mishap(Fault::on(api).skip(skip).times(1)));
                timeout(SESSION + seconds(5), team.reading_member("a")).await.unwrap();
                assert_eq!(team.member_names(), ["a"]);
            }
        }
    });
}

#[test]
fn a_long_rebalance_is_no_outage_and_adds_no_phantom_member() {
    simulate(async || {
        for versions in [Versions::Latest, Versions::Kafka21] {
            let team = Team::speaking(versions, Protocol::Eager);
            let mut busy = team.reading_member("a").await;
            team.clear_requests();
            let mut waiting = team.join("b").await;
            waiting.run_for(POLL_INTERVAL - seconds(10)).await;
            assert!(waiting.owned.is_empty() && team.sent(Api::JoinGroup).len() <= 4);
            assert_eq!(team.member_names(), ["a", "b"]);

            timeout(seconds(3), settle([&mut busy, &mut waiting], [1, 1])).await.unwrap();
            team.assert_reading([&mut busy, &mut waiting]).await;
            assert_eq!((waiting.metrics().outages(), team.repeats()), (0, 0));
        }
    });
}

#[test]
fn joins_that_are_never_answered_are_an_outage() {
    simulate(async || {
        let team = Team::new(Protocol::Eager);
        let silence = team.inject(Fault::on(Api::JoinGroup).hang());
        let mut member = team.join("a").await;
        member.run_for(POLL_INTERVAL + SESSION + seconds(3)).await;
        assert_eq!(member.metrics().outages(), 1);
        silence.remove();
        team.assert_reading([&mut member]).await;
    });
}

#[test]
fn a_coordinator_that_moves_stops_or_falls_silent_costs_no_rebalance() {
    simulate(async || {
        let troubles: [fn(&World, i32); 3] = [
            |world, old| world.move_coordinator(GROUP, old % 3 + 1),
            |world, old| world.stop_broker(old),
            |world, old| {
                world.inject(Fault::on_any().broker(old).when(|r| r.group().is_some()).hang());
                world.move_coordinator(GROUP, old % 3 + 1);
            },
        ];
        for (protocol, trouble) in Protocol::ALL.into_iter().flat_map(|p| troubles.map(|t| (p, t)))
        {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            let identity = member.group_member();
            trouble(&team, team.coordinator(GROUP));
            member.run_for(SESSION * 2).await;

            member.commit().await.unwrap();
            team.assert_reading([&mut member]).await;
            assert_eq!((member.group_member(), team.repeats()), (identity, 0));
        }
    });
}

#[test]
fn a_coordinator_that_moves_in_the_middle_of_a_rebalance_causes_no_repeat() {
    simulate(async || {
        for (protocol, after) in
            Protocol::ALL.into_iter().flat_map(|p| [0, 1, 2, 3].map(|s| (p, s)))
        {
            let team = Team::new(protocol);
            let mut first = team.reading_member("a").await;
            team.inject(Fault::on_any().when(|r| r.group().is_some()).delay(millis(200)));
            let mut second = team.join("b").await;
            run_for([&mut first, &mut second], seconds(after) + millis(700)).await;
            team.stop_broker(team.coordinator(GROUP));

            settle([&mut first, &mut second], [1, 1]).await;
            team.assert_reading([&mut first, &mut second]).await;
            assert_eq!((first.lost.len(), team.repeats()), (0, 0));
        }
    });
}

#[test]
fn a_member_that_is_cut_off_stops_reading_before_another_starts_and_rejoins_later() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut severed = team.reading_member("a").await;
            let to_coordinator = Fault::on_any().when(|r| r.group().is_some() && from("a")(r));
            let cut = team.inject(to_coordinator.hang());
            let mut heir = team.join("b").await;
            run_for([&mut severed, &mut heir], SESSION - HEARTBEAT * 2).await;
            assert!(severed.lost.is_empty());
            while heir.assignment().is_empty() {
                sleep(millis(1)).await;
            }
            assert_eq!(severed.assignment(), []);
            settle([&mut severed, &mut heir], [0, 2]).await;
            assert_eq!(numbers(&severed.lost), [0, 1]);

            cut.remove();
            settle([&mut severed, &mut heir], [1, 1]).await;
            team.assert_reading([&mut severed, &mut heir]).await;
        }
    });
}

#[test]
fn a_member_outlives_an_outage_of_the_whole_cluster_without_spinning() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.reading_member("a").await;
            member.commit().await.unwrap();
            member.pause(team.partitions()).unwrap();
            (1..=3).for_each(|broker| team.stop_broker(broker));
            member.run_for(SESSION * 2).await;
            assert_eq!((numbers(&member.lost), member.metrics().outages()), (vec![0, 1], 1));

            (1..=3).for_each(|broker| team.start_broker(broker));
            timeout(SESSION + seconds(5), team.assert_reading([&mut member])).await.unwrap();
            assert_eq!(team.repeats(), 0);
        }
    });
}

#[test]
fn heartbeats_do_not_depend_on_metadata() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            let mut member = team.join("a").await;
            member.consumer.unsubscribe();
            member.subscribe_pattern(TOPIC).unwrap();
            team.assert_reading([&mut member]).await;
            team.inject(Fault::on(Api::Metadata).hang());
            team.inject(Fault::on(protocol.heartbeat()).times(1).disconnect());
            member.run_for(SESSION * 2).await;
            assert!(member.lost.is_empty());
        }
    });
}
