//! A leader that watches where replicas are.

use test_support::embedded::*;
use test_support::team::on_world::*;

/// More than the default `metadata_max_age`.
const REFRESH: std::time::Duration = seconds(400);

/// Partition 0 is on broker 1, and partition 1 on broker 2. Broker 3 coordinates, so that either of
/// the others may go down.
async fn pair(protocol: Protocol, racks: [&str; 2]) -> (Team<World>, Member, Member) {
    let team = Team::new(protocol);
    team.set_replication(TOPIC, 1);
    team.move_coordinator(GROUP, 3);
    let mut leader = team.join_with("a", |consumer| consumer.rack(racks[0])).await;
    settle([&mut leader], [2]).await;
    let mut other = team.join_with("b", |consumer| consumer.rack(racks[1])).await;
    settle([&mut leader, &mut other], [1, 1]).await;
    (team, leader, other)
}

#[test]
fn partitions_follow_their_replicas_to_other_racks() {
    simulate(async || {
        for protocol in Protocol::CLASSIC {
            // The leader looks after the others' racks even if its own is of no use.
            for racks in [["rack-2", "rack-1"], ["elsewhere", "rack-1"]] {
                let (team, mut leader, mut other) = pair(protocol, racks).await;
                assert_eq!(numbers(&other.assignment()), [0]);

                team.set_rack(1, "rack-2");
                team.set_rack(2, "rack-1");
                run_for([&mut leader, &mut other], REFRESH).await;
                assert_eq!(numbers(&other.assignment()), [1]);
                team.assert_reading([&mut leader, &mut other]).await;
                assert_eq!(team.repeats(), 0);
            }
        }
    });
}

#[test]
fn a_broker_that_goes_down_and_comes_back_causes_no_rebalance() {
    simulate(async || {
        let (team, mut leader, mut other) = pair(Protocol::Eager, ["rack-2", "rack-1"]).await;
        team.clear_requests();
        // Stopping it would have the embedded broker make a new replica in another rack.
        team.isolate_broker(1);
        run_for([&mut leader, &mut other], REFRESH).await;
        assert!(team.sent(Api::Metadata).iter().any(from("a")));
        team.reconnect_broker(1);
        run_for([&mut leader, &mut other], REFRESH).await;
        assert_eq!(team.sent(Api::JoinGroup).len(), 0);
    });
}

#[test]
fn a_group_without_racks_ignores_the_racks_of_brokers() {
    simulate(async || {
        let (team, mut leader, mut other) = pair(Protocol::Eager, ["", ""]).await;
        team.clear_requests();
        team.set_rack(1, "rack-9");
        run_for([&mut leader, &mut other], REFRESH).await;
        assert!(team.sent(Api::Metadata).iter().any(from("a")));
        assert_eq!(team.sent(Api::JoinGroup).len(), 0);
    });
}
