use std::time::Duration;

use gracchus::assignor::{Range, RoundRobin};
use gracchus::{ErrorKind, GroupProtocol, Start};
use test_support::kafka::*;
use test_support::team::on_backend::*;

scenarios!(
    settings_that_contradict_each_other_are_refused,
    the_ways_to_get_partitions_exclude_each_other,
    an_invalid_pattern_is_refused_and_changes_nothing,
    an_invalid_broker_pattern_is_reported_until_it_is_replaced,
    an_unknown_remote_assignor_is_named,
    a_member_with_no_assignor_in_common_is_told_so_and_joins_once_it_can,
);

async fn settings_that_contradict_each_other_are_refused(kafka: Backend) {
    let (client, second) = (kafka.client().await, Duration::from_secs(1));
    let classic = || client.consumer().group(kafka.unique_group());
    let kip_848 = || classic().group_protocol(GroupProtocol::Consumer);
    for (builder, cause) in [
        (client.consumer(), "group"),
        (classic().start(Start::Earliest), "Committed"),
        (classic().instance_id(" "), "instance id"),
        (classic().remote_assignor("uniform"), "remote_assignor"),
        (classic().assignor(Range).assignor(Range), "same name"),
        (classic().session_timeout(second).heartbeat_interval(second), "heartbeat_interval"),
        (classic().max_poll_interval(Duration::ZERO), "max_poll_interval"),
        (kip_848().assignor(Range), "assignor"),
        (kip_848().heartbeat_interval(second), "heartbeat_interval"),
        (kip_848().heartbeat_interval(second), "heartbeat_interval"),
    ] {
        let error = builder.subscribe(["orders"]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config, "{error}");
        assert_mentions(&error, cause);
    }
    assert_eq!(classic().subscribe_broker_pattern(".*").unwrap_err().kind(), ErrorKind::Config);
}

async fn the_ways_to_get_partitions_exclude_each_other(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Kip848).await;
    let (consumer, name) = (team.builder().build().unwrap(), team.unique_topic(1).name);
    let ways: [&dyn Fn() -> gracchus::Result<()>; 4] = [
        &|| consumer.assign([(name.as_str(), 0)]),
        &|| consumer.subscribe([&name]),
        &|| consumer.subscribe_pattern(&name),
        &|| consumer.subscribe_broker_pattern(&name),
    ];
    for (chosen, way) in ways.iter().enumerate() {
        way().unwrap();
        for (index, other) in ways.iter().enumerate() {
            let refusal = other().err().map(|error| error.kind());
            assert_eq!(refusal, (index != chosen).then_some(ErrorKind::Usage));
        }
        consumer.unsubscribe();
    }
    consumer.close().await.unwrap();
}

async fn an_invalid_pattern_is_refused_and_changes_nothing(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Eager).await;
    let topic = team.empty_topic(1).await;
    let mut member = team.enrol(team.builder().subscribe_pattern(&topic.name).unwrap());
    for pattern in ["[a", "a)(b", "*"] {
        let error = member.subscribe_pattern(pattern).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_mentions(&error, pattern);
    }
    settle(&mut [&mut member], &[1]).await;
}

async fn an_invalid_broker_pattern_is_reported_until_it_is_replaced(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Kip848).await;
    let topic = team.empty_topic(1).await;
    let mut member = team.enrol(team.builder().subscribe_broker_pattern("[a").unwrap());
    for _ in 0..2 {
        assert_mentions(&next_error(&mut member.consumer).await, "[a");
    }
    member.subscribe_broker_pattern(&topic.name).unwrap();
    settle(&mut [&mut member], &[1]).await;
}

async fn an_unknown_remote_assignor_is_named(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Kip848).await;
    let topic = team.empty_topic(1).await;
    let asking_for = |name| team.builder().remote_assignor(name).subscribe([&topic.name]).unwrap();
    assert_mentions(&next_error(&mut asking_for("lottery")).await, "lottery");
    settle(&mut [&mut team.enrol(asking_for("range"))], &[1]).await;
}

async fn a_member_with_no_assignor_in_common_is_told_so_and_joins_once_it_can(kafka: Backend) {
    let team = Team::on(kafka, Protocol::Eager).await;
    let topic = team.empty_topic(1).await;
    let mut resident = team.join(&topic);
    settle(&mut [&mut resident], &[1]).await;

    let mut stranger = team.bare_builder().assignor(RoundRobin).subscribe([&topic.name]).unwrap();
    let error = next_error(&mut stranger).await;
    assert_mentions(&error, "no assignor in common");
    assert_mentions(&error, "roundrobin");
    resident.close().await.unwrap();
    eventually("the stranger to join", async || stranger.assignment() == topic.partitions()).await;
}
