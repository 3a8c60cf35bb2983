//! What a member does about each code that a coordinator can answer with.

use codes::*;
use test_support::embedded::*;
use test_support::team::on_world::*;

fn each_api() -> impl Iterator<Item = (Protocol, Api)> {
    Protocol::ALL
        .into_iter()
        .flat_map(|protocol| protocol.apis().iter().map(move |api| (protocol, *api)))
}

/// A reading member whose next `times` requests to `api` meet `code`.
async fn meeting(protocol: Protocol, api: Api, code: i16, times: usize) -> (Team<World>, Member) {
    println!("{api:?} meets {code}");
    let team = Team::new(protocol);
    let mut member = team.reading_member("a").await;
    team.clear_requests();
    let fault = team.inject(Fault::on(api).times(times).error(code));
    if api != protocol.heartbeat() {
        member.subscribe([TOPIC, "missing"]).unwrap();
    }
    while fault.hits() == 0 {
        member.run_for(millis(500)).await;
    }
    (team, member)
}

#[test]
fn a_coordinator_that_is_elsewhere_or_loading_goes_unnoticed() {
    simulate(async || {
        for (protocol, api) in each_api() {
            for code in [NOT_COORDINATOR, COORDINATOR_NOT_AVAILABLE, COORDINATOR_LOAD_IN_PROGRESS] {
                let (team, mut member) = meeting(protocol, api, code, 3).await;
                member.run_for(seconds(5)).await;
                team.assert_reading([&mut member]).await;
                assert_eq!((member.lost.len(), team.repeats()), (0, 0));
                let looked_again = team.sent(Api::FindCoordinator).len() >= 3;
                assert_eq!(looked_again, code != COORDINATOR_LOAD_IN_PROGRESS);
            }
        }
    });
}

#[test]
fn a_rebalance_in_progress_is_joined() {
    simulate(async || {
        for (protocol, api) in
            each_api().filter(|(protocol, _)| Protocol::CLASSIC.contains(protocol))
        {
            let (team, mut member) = meeting(protocol, api, REBALANCE_IN_PROGRESS, 1).await;
            member.run_for(seconds(5)).await;
            team.assert_reading([&mut member]).await;
            assert_eq!((member.lost.len(), team.repeats()), (0, 0));
            assert_eq!(member.revoked.is_empty(), protocol == Protocol::Cooperative);
            assert!(member.metrics().rebalances() > 1);
        }
    });
}

#[test]
fn a_member_that_the_group_disowns_loses_its_partitions_and_rejoins() {
    simulate(async || {
        for (protocol, api) in each_api() {
            let disowning: &[i16] = match api {
                Api::JoinGroup => &[UNKNOWN_MEMBER_ID],
                Api::ConsumerGroupHeartbeat => {
                    &[UNKNOWN_MEMBER_ID, FENCED_MEMBER_EPOCH, GROUP_ID_NOT_FOUND]
                }
                _ => &[UNKNOWN_MEMBER_ID, ILLEGAL_GENERATION],
            };
            for &code in disowning {
                let (team, mut member) = meeting(protocol, api, code, 1).await;
                member.run_for(seconds(1)).await;
                let had_let_go = protocol == Protocol::Eager && api != Api::Heartbeat;
                assert_eq!(numbers(&member.lost), if had_let_go { vec![] } else { vec![0, 1] });
                assert_eq!(team.sent(Api::OffsetCommit).is_empty(), !had_let_go);
                team.assert_reading([&mut member]).await;

                let keeps_id = code == ILLEGAL_GENERATION || api == Api::ConsumerGroupHeartbeat;
                assert!(!keeps_id || team.members(GROUP).len() == 1);
            }
        }
    });
}

#[test]
fn a_refusal_is_reported_every_second_until_it_ends() {
    simulate(async || {
        for (protocol, api) in each_api() {
            let refusals: &[i16] = match api {
                Api::Heartbeat => &[GROUP_AUTHORIZATION_FAILED, UNKNOWN_SERVER_ERROR],
                Api::ConsumerGroupHeartbeat => &[
                    GROUP_AUTHORIZATION_FAILED,
                    TOPIC_AUTHORIZATION_FAILED,
                    UNRELEASED_INSTANCE_ID,
                    GROUP_MAX_SIZE_REACHED,
                    INVALID_REQUEST,
                ],
                _ => &[
                    GROUP_AUTHORIZATION_FAILED,
                    INCONSISTENT_GROUP_PROTOCOL,
                    INVALID_SESSION_TIMEOUT,
                    INVALID_GROUP_ID,
                    GROUP_MAX_SIZE_REACHED,
                ],
            };
            for &code in refusals {
                let (team, mut member) = meeting(protocol, api, code, 5).await;
                member.run_for(seconds(7)).await;
                let reported = Vec::from_iter(member.errors.drain(..).map(|error| error.code()));
                assert_eq!(reported, [Some(code); 5]);
                team.assert_reading([&mut member]).await;
                assert_eq!((member.lost.len(), team.repeats()), (0, 0));
            }
        }
    });
}

#[test]
fn an_expelled_member_stays_out_until_it_subscribes_again() {
    simulate(async || {
        for (protocol, api) in each_api() {
            let expelling: &[i16] = match api {
                Api::ConsumerGroupHeartbeat => &[
                    FENCED_INSTANCE_ID,
                    UNSUPPORTED_ASSIGNOR,
                    UNSUPPORTED_VERSION,
                    INVALID_REGULAR_EXPRESSION,
                ],
                _ => &[FENCED_INSTANCE_ID],
            };
            for &code in expelling {
                let (team, mut member) = meeting(protocol, api, code, 1).await;
                member.run_for(seconds(1)).await;
                team.clear_requests();
                member.run_for(seconds(10)).await;
                assert!(member.errors.len() > 15);
                assert!(member.errors.drain(..).all(|error| error.code() == Some(code)));
                assert!(member.owned.is_empty() && team.sent(api).is_empty());

                member.subscribe([TOPIC]).unwrap();
                team.assert_reading([&mut member]).await;
            }
        }
    });
}

#[test]
fn no_lasting_error_makes_a_member_spin() {
    for (protocol, api) in each_api() {
        simulate(async move || {
            for code in [
                NOT_COORDINATOR,
                COORDINATOR_LOAD_IN_PROGRESS,
                REBALANCE_IN_PROGRESS,
                UNKNOWN_MEMBER_ID,
                ILLEGAL_GENERATION,
                FENCED_MEMBER_EPOCH,
                MEMBER_ID_REQUIRED,
                GROUP_AUTHORIZATION_FAILED,
            ] {
                let (team, mut member) = meeting(protocol, api, code, usize::MAX).await;
                member.run_for(seconds(10)).await;
                team.clear_requests();
                member.run_for(seconds(10)).await;
                let count = team.sent(api).len();
                assert!(count <= 25, "{count} requests in ten seconds");
            }
        });
    }
}

#[test]
fn a_cooperative_member_keeps_its_partitions_while_its_joins_are_refused() {
    simulate(async || {
        let (protocol, code) = (Protocol::Cooperative, COORDINATOR_LOAD_IN_PROGRESS);
        let (team, mut member) = meeting(protocol, Api::JoinGroup, code, 100).await;
        member.run_for(seconds(120)).await;
        team.assert_reading([&mut member]).await;
        assert_eq!((member.lost.len(), team.repeats()), (0, 0));
    });
}

#[test]
fn an_assignment_that_comes_before_its_topics_name_counts_once() {
    simulate(async || {
        let world = World::new(1, 2, 10);
        let client = world.client().connect().await.unwrap();
        world.inject(Fault::on(Api::Metadata).times(3).error(LEADER_NOT_AVAILABLE));
        let builder =
            client.consumer().group(GROUP).group_protocol(gracchus::GroupProtocol::Consumer);
        let mut consumer = builder.subscribe([TOPIC]).unwrap();
        assert!(matches!(consumer.poll().await.unwrap(), Event::Assigned(_)));
        assert_eq!(consumer.metrics().rebalances(), 1);
    });
}
