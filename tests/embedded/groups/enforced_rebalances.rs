//! Rebalances that the application asks for.

use std::sync::{Arc, Mutex};

use kafka_protocol::messages::{ApiKey, JoinGroupRequest};
use test_support::embedded::go_between::{GoBetween, decode_request, relayed};
use test_support::embedded::*;
use test_support::team::on_world::*;

/// Notes the reason of each join.
#[derive(Clone, Default)]
struct Reasons(Arc<Mutex<Vec<Option<String>>>>);

impl GoBetween for Reasons {
    fn watch(&self, api_key: i16, version: i16, request: &[u8]) {
        if api_key == ApiKey::JoinGroup as i16 {
            let reason = decode_request::<JoinGroupRequest>(request, version).reason;
            self.0.lock().unwrap().push(reason.map(|reason| reason.to_string()));
        }
    }

    fn alter(&self, _: i16, _: i16, _: &mut Vec<u8>) {}
}

impl Reasons {
    async fn member(team: &Team<World>) -> (Member, Self) {
        let reasons = Self::default();
        let client = relayed(team, reasons.clone()).connect().await.unwrap();
        let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
        let mut member = team.enrol(team.protocol.quick(consumer).subscribe([TOPIC]).unwrap());
        settle([&mut member], [2]).await;
        reasons.take();
        (member, reasons)
    }

    fn take(&self) -> Vec<Option<String>> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[test]
fn the_reason_reaches_the_broker_with_one_join() {
    simulate(async || {
        for protocol in Protocol::CLASSIC {
            let team = Team::new(protocol);
            let (mut member, reasons) = Reasons::member(&team).await;
            for (given, sent) in [
                ("new weights".into(), "new weights".into()),
                (String::new(), "the application asked for a rebalance".into()),
                ("é".repeat(40_000), "é".repeat(255)),
            ] {
                member.enforce_rebalance(given).unwrap();
                member.run_for(seconds(10)).await;
                assert_eq!(reasons.take(), [Some(sent)]);
            }
            team.grow_topic_to(TOPIC, 3);
            settle([&mut member], [3]).await;
            assert_eq!(reasons.take(), [None]);
            assert_eq!((team.repeats(), member.lost.len()), (0, 0));
        }
    });
}

#[test]
fn the_reason_outlasts_a_join_that_fails() {
    simulate(async || {
        let team = Team::new(Protocol::Cooperative);
        let (mut member, reasons) = Reasons::member(&team).await;
        team.inject(Fault::on(Api::JoinGroup).times(1).error(codes::NOT_COORDINATOR));
        member.enforce_rebalance("why").unwrap();
        member.run_for(seconds(10)).await;
        assert_eq!(reasons.take(), [Some("why".into()), Some("why".into())]);
    });
}

#[test]
fn requests_during_a_join_bring_one_more() {
    simulate(async || {
        let team = Team::new(Protocol::Cooperative);
        let (mut member, reasons) = Reasons::member(&team).await;
        team.inject(Fault::on(Api::JoinGroup).times(1).delay_reply(seconds(2)));
        for reason in ["first", "second", "third"] {
            member.enforce_rebalance(reason).unwrap();
            member.run_for(millis(500)).await;
        }
        member.run_for(seconds(10)).await;
        assert_eq!(reasons.take(), [Some("first".into()), Some("third".into())]);
    });
}

#[test]
fn a_broker_that_takes_no_reason_rebalances_all_the_same() {
    simulate(async || {
        let team = Team::speaking(Versions::Kafka21, Protocol::Eager);
        let mut member = team.reading_member("a").await;
        let before = member.group_member().unwrap().generation();
        member.enforce_rebalance("why").unwrap();
        member.run_for(seconds(10)).await;
        assert_eq!(member.group_member().unwrap().generation(), before + 1);
        team.assert_reading([&mut member]).await;
    });
}

#[test]
fn it_needs_a_group_and_an_open_consumer_and_does_nothing_without_a_subscription() {
    simulate(async || {
        let world = World::new(1, 1, BACKLOG);
        let client = world.client().connect().await.unwrap();
        let error = client.consumer().build().unwrap().enforce_rebalance("why").unwrap_err();
        assert!(
            error.kind() == ErrorKind::Config && error.to_string().contains("group"),
            "{error}"
        );

        let consumer = client.consumer().group(GROUP).assign([(TOPIC, 0)]).unwrap();
        consumer.enforce_rebalance("why").unwrap();
        sleep(seconds(10)).await;
        assert_eq!(world.sent(Api::JoinGroup).len(), 0);

        let handle = consumer.handle();
        consumer.close().await.unwrap();
        assert_eq!(handle.enforce_rebalance("why").unwrap_err().kind(), ErrorKind::Closed);
    });
}
