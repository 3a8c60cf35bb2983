use test_support::embedded::*;
use test_support::team::on_world::*;

const OLD: [Versions; 2] = [Versions::Kafka21, Versions::EventHubs];

#[test]
fn classic_groups_work_on_old_brokers() {
    simulate(async || {
        for (versions, protocol) in OLD.into_iter().flat_map(|v| Protocol::CLASSIC.map(|p| (v, p)))
        {
            let team = Team::speaking(versions, protocol);
            let (mut first, mut second) = (team.reading_member("a").await, team.join("b").await);
            settle([&mut first, &mut second], [1, 1]).await;
            team.assert_reading([&mut first, &mut second]).await;
            first.close().await.unwrap();

            timeout(seconds(3), settle([&mut second], [2])).await.unwrap();
            team.assert_reading([&mut second]).await;
            assert_eq!(team.repeats(), 0);
        }
    });
}

async fn assert_unsupported(team: &Team<World>, mut member: Member, cause: &str) {
    member.run_for(seconds(5)).await;
    team.clear_requests();
    member.run_for(seconds(30)).await;
    assert!(team.requests().is_empty());
    for error in [member.next_error().await, member.errors.pop().unwrap()] {
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(cause), "{error}");
    }
    timeout(seconds(1), member.close()).await.unwrap().unwrap();
}

#[test]
fn a_broker_without_the_kip_848_protocol_is_named_as_the_cause() {
    simulate(async || {
        for versions in OLD {
            let team = Team::speaking(versions, Protocol::Kip848);
            assert_unsupported(&team, team.join("a").await, "GroupProtocol::Classic").await;
        }
    });
}

#[test]
fn a_broker_without_static_membership_is_named_as_the_cause() {
    simulate(async || {
        let team = Team::speaking(Versions::Kafka21, Protocol::Eager);
        let member = team.join_with("a", |consumer| consumer.instance_id("one")).await;
        assert_unsupported(&team, member, "static member").await;
    });
}
