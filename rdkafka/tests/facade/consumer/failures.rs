//! What a consumer does when it is late, is thrown out, or finds nothing to read.

use std::time::Duration;

use gracchus_mock::{Api, Fault, codes};
use rdkafka::Offset::{self, Beginning, Invalid, Stored};
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::world::*;
use crate::support::*;

on_both!(an_offset_that_is_not_there_is_an_error_once_if_resets_are_off);

fn an_offset_that_is_not_there_is_an_error_once_if_resets_are_off(new: NewWorld) {
    let world = new(&[3, 3]);
    let at = [(0, Stored), (1, Offset::Offset(99))];
    let consumer = world.reader(&at, &[("auto.offset.reset", "error")]);
    for _ in at {
        assert_eq!(next(&consumer), Err(KafkaError::MessageConsumption(Code::AutoOffsetReset)));
    }
    (0..3).for_each(|_| assert_quiet(&consumer));
    consumer.assign(&world.list(&[(1, Offset::Offset(2))])).unwrap();
    assert_eq!(next(&consumer), Ok((1, 2)));
}

#[test]
fn a_member_that_stops_polling_leaves_commits_nothing_and_comes_back() {
    let world = World::embedded(&[5]);
    let limits = [("max.poll.interval.ms", "2000"), ("session.timeout.ms", "2000")];
    let consumer = world.member(&limits);
    read(&consumer, 2);
    wait_until(|| world.broker().members("billing").is_empty());
    assert!(consumer.assignment_lost());
    let late = consumer.commit_consumer_state(CommitMode::Sync);
    assert_eq!(late, Err(KafkaError::ConsumerCommit(Code::AssignmentLost)));
    assert_eq!(next(&consumer), Err(KafkaError::MessageConsumption(Code::PollExceeded)));
    assert_eq!(read(&consumer, 5), ranges([(0, 0..5)]));
    assert_eq!(consumer.context().take(), ["assign 1 with 0", "lose 1 with 1", "assign 1 with 0"]);
    assert_eq!(world.committed(0), Invalid);
}

#[test]
fn a_poll_that_waits_keeps_the_member_in_its_group() {
    let world = World::embedded(&[0]);
    let limits = [("max.poll.interval.ms", "2000"), ("session.timeout.ms", "2000")];
    let consumer = world.member(&limits);
    poll_until(&[&consumer], || count(&consumer) == 1);
    assert!(consumer.poll(Duration::from_millis(3500)).is_none());
    assert_eq!(consumer.context().take(), ["assign 1 with 0"]);
}

#[test]
fn a_member_that_is_thrown_out_loses_its_partitions_and_what_was_fetched() {
    let world = World::embedded(&[5]);
    let consumer = world.member(&[]);
    read(&consumer, 2);
    world.broker().expel_member("billing", world.broker().members("billing")[0].id());
    wait_until(|| consumer.assignment_lost());
    assert_eq!(read(&consumer, 5), ranges([(0, 0..5)]));
    assert_eq!(consumer.context().take(), ["assign 1 with 0", "lose 1 with 1", "assign 1 with 0"]);
}

#[test]
fn a_missing_topic_is_reported_and_the_others_are_read() {
    let world = World::embedded(&[1]);
    let consumer = world.consumer(&[]);
    consumer.subscribe(&["orders", "missing"]).unwrap();
    let mut results = [next(&consumer), next(&consumer)];
    results.sort_by_key(Result::is_ok);
    let missing = KafkaError::MessageConsumption(Code::UnknownTopicOrPartition);
    assert_eq!(results, [Err(missing), Ok((0, 0))]);
    assert_eq!(world.broker().topics(), ["orders"]);
}

#[test]
fn a_refused_commit_reaches_its_caller_or_the_callback() {
    let world = World::embedded(&[3]);
    world.broker().inject(Fault::on(Api::OffsetCommit).error(codes::GROUP_AUTHORIZATION_FAILED));
    let consumer = world.reader(&[(0, Beginning)], &[]);
    read(&consumer, 3);
    let refused = consumer.commit_consumer_state(CommitMode::Sync);
    assert_eq!(refused, Err(KafkaError::ConsumerCommit(Code::GroupAuthorizationFailed)));
    consumer.unassign().unwrap();
    poll_until(&[&consumer], || consumer.context().has("commit"));
    assert_eq!(consumer.context().take(), ["commit Err(GroupAuthorizationFailed) [Offset(3)]"]);
}

#[test]
fn a_refused_join_is_reported_and_tried_again() {
    let world = World::embedded(&[1]);
    let refusal = Fault::on(Api::JoinGroup).times(1).error(codes::INCONSISTENT_GROUP_PROTOCOL);
    world.broker().inject(refusal);
    let consumer = world.member(&[]);
    assert_eq!(next(&consumer).map_err(code), Err(Code::InconsistentGroupProtocol));
    assert_eq!(next(&consumer), Ok((0, 0)));
}

#[test]
fn a_static_member_that_is_replaced_fails_for_good() {
    let world = World::embedded(&[0]);
    let old = world.member(&[("group.instance.id", "one")]);
    poll_until(&[&old], || count(&old) == 1);
    let new = world.member(&[("group.instance.id", "one")]);
    poll_until(&[&new], || count(&new) == 1);
    assert_eq!(next(&old), Err(KafkaError::MessageConsumptionFatal(Code::FencedInstanceId)));
    assert_eq!(old.client().fatal_error().unwrap().0, Code::FencedInstanceId);
    wait_until(|| count(&old) == 0);
}

#[test]
fn a_broker_that_restarts_costs_errors_and_no_records() {
    let world = World::embedded(&[2]);
    let consumer = world.member(&[]);
    read(&consumer, 2);
    world.broker().stop_broker(1);
    let is_outage = |code| matches!(code, Code::BrokerTransportFailure | Code::AllBrokersDown);
    assert!(is_outage(code(next(&consumer).unwrap_err())));
    world.broker().start_broker(1);
    world.fill(0, 1);
    wait_until(|| match next(&consumer).map_err(code) {
        Ok(message) => message == (0, 2) || panic!("{message:?}"),
        Err(code) => !is_outage(code) && panic!("{code:?}"),
    });
}

#[test]
fn a_member_joins_once_its_topic_exists_and_reports_its_deletion() {
    let world = World::embedded(&[0]);
    let consumer = world.consumer(&[("topic.metadata.refresh.interval.ms", "200")]);
    consumer.subscribe(&["late"]).unwrap();
    assert_eq!(next(&consumer).map_err(code), Err(Code::UnknownTopicOrPartition));
    assert_quiet(&consumer);
    world.broker().create_topic("late", 1);
    poll_until(&[&consumer], || count(&consumer) == 1);
    assert_eq!(consumer.context().take(), ["assign 1 with 0"]);
    world.broker().delete_topic("late");
    wait_until(|| next(&consumer).map_err(code) == Err(Code::UnknownTopicOrPartition));
}

#[test]
fn a_commit_without_a_coordinator_gives_up_after_a_session() {
    let world = World::embedded(&[0]);
    world.broker().stop_broker(1);
    let consumer = world.consumer(&[("session.timeout.ms", "1000")]);
    let refused = consumer.commit(&world.list(&[(0, Offset::Offset(1))]), CommitMode::Sync);
    assert_eq!(refused, Err(KafkaError::ConsumerCommit(Code::WaitingForCoordinator)));
    world.broker().start_broker(1);
}

#[test]
fn lost_partitions_cannot_be_committed_once_they_are_unassigned() {
    let world = World::embedded(&[5]);
    let consumer = world.member(&[]);
    read(&consumer, 5);
    world.broker().expel_member("billing", world.broker().members("billing")[0].id());
    wait_until(|| consumer.assignment_lost());
    // Our native member has joined again by now.
    std::thread::sleep(WHILE);
    world.broker().inject(Fault::on(Api::JoinGroup).delay(WHILE));
    poll_until(&[&consumer], || count(&consumer) == 0);
    consumer.commit(&world.list(&[(0, Offset::Offset(1))]), CommitMode::Sync).unwrap_err();
    assert_eq!(world.committed(0), Invalid);
}

#[test]
fn a_loss_during_a_revocation_stops_the_partitions_that_were_to_stay() {
    let world = World::embedded(&[5, 5]);
    let cooperative = ("partition.assignment.strategy", "cooperative-sticky");
    let consumer = world.member(&[cooperative, ("enable.auto.commit", "false")]);
    read(&consumer, 1);
    let first = world.broker().members("billing")[0].id().to_owned();
    let other = world.member(&[cooperative]);
    poll_until(&[&other], || other.context().has("assign"));
    std::thread::sleep(WHILE);
    world.broker().expel_member("billing", &first);
    std::thread::sleep(WHILE);
    world.broker().inject(Fault::on(Api::JoinGroup).delay(WHILE));
    poll_until(&[&consumer], || count(&consumer) == 0);
}
