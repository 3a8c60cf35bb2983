//! Where a group starts, and what the command says about that.

use gracchus_mock::{Api, Fault, codes};
use rustix::process::Signal;

use super::{SHARE, queue, run_advice};
use crate::embedded::{Broker, GROUP, TOPIC};
use crate::kafka::numbers;
use crate::process::{Ended, eventually};

/// Ends once the group has passed over the three records that were there.
fn first_try() -> (Broker, Ended) {
    let broker = Broker::start(1);
    broker.produce(0..3);
    let member = broker.consume(&format!("{SHARE} -b {}", broker.bootstrap()));
    eventually("the first fetch", || broker.share_start_offset(GROUP, TOPIC, 0));
    member.signal(Signal::INT);
    (broker, member.wait())
}

#[test]
fn a_new_group_is_told_of_a_command_that_works_afterwards() {
    let (broker, ended) = first_try();
    ended.assert_says(0, &["starts at the latest record", "--from earliest"]);
    assert!(ended.stdout.is_empty());
    run_advice(&ended.stderr);
    let second = broker.consume(&format!("{SHARE} --count 3")).wait();
    assert_eq!(numbers(second.quietly()), [0, 1, 2]);
}

#[test]
fn from_earliest_starts_a_new_group_and_does_not_move_an_old_one() {
    let broker = Broker::start(1);
    broker.produce(0..3);
    let flags = format!("{SHARE} --from earliest --count 1");
    assert_eq!(numbers(broker.consume(&flags).wait().quietly()), [0]);
    let second = broker.consume(&flags).wait();
    second
        .assert_says(0, &["does not move", "`gracchus reset export orders --share --to earliest"]);
    assert_eq!(numbers(second.stdout), [1]);
}

#[test]
fn from_earliest_works_after_a_first_try_too_once_the_group_is_empty() {
    let (broker, _) = first_try();
    let flags = format!("{SHARE} --from earliest --count 3");
    assert_eq!(numbers(broker.consume(&flags).wait().quietly()), [0, 1, 2]);

    let broker = Broker::start(1);
    let _first = broker.consume(SHARE);
    eventually("the first fetch", || broker.share_start_offset(GROUP, TOPIC, 0));
    let second = broker.consume("--share --from earliest --count 0").wait();
    second.assert_says(0, &["does not move", "has members"]);
}

#[test]
fn from_latest_beats_the_groups_config() {
    let broker = queue(1, 3);
    let member = broker.consume(&format!("{SHARE} --from latest --count 1"));
    eventually("the first fetch", || broker.share_start_offset(GROUP, TOPIC, 0));
    broker.produce(3..4);
    assert_eq!(numbers(member.wait().quietly()), [3]);
}

#[test]
fn a_lookup_that_is_refused_is_no_error_and_brings_no_note() {
    for api in [Api::DescribeConfigs, Api::DescribeShareGroupOffsets] {
        let broker = Broker::start(1);
        broker.inject(Fault::on(api).error(codes::GROUP_AUTHORIZATION_FAILED));
        let member = broker.consume(&format!("{SHARE} --count 1"));
        eventually("the first fetch", || broker.share_start_offset(GROUP, TOPIC, 0));
        broker.produce(0..1);
        assert_eq!(numbers(member.wait().quietly()), [0]);
    }
}

#[test]
fn from_earliest_needs_a_permission_only_to_change_something() {
    let broker = Broker::start(1);
    broker.produce(0..1);
    broker.inject(Fault::on(Api::IncrementalAlterConfigs).error(codes::GROUP_AUTHORIZATION_FAILED));
    let flags = format!("{SHARE} --from earliest --count 1");
    broker.consume(&flags).wait().assert_says(1, &["cannot make share group", "earliest"]);

    broker.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
    assert_eq!(numbers(broker.consume(&flags).wait().quietly()), [0]);
}

#[test]
fn from_latest_does_not_skip_what_has_come_since_an_earlier_run() {
    let (broker, _) = first_try();
    broker.produce(3..5);
    let flags = format!("{SHARE} --from latest --count 2");
    assert_eq!(numbers(broker.consume(&flags).wait().quietly()), [3, 4]);
}

#[test]
fn from_leaves_the_config_of_a_group_with_other_topics_alone() {
    let broker = queue(1, 1);
    broker.create_topic("other", 1);
    assert_eq!(numbers(broker.consume(&format!("{SHARE} --count 1")).wait().quietly()), [0]);
    let other = broker.gracchus(&format!("consume other --group {GROUP} {SHARE} --from latest"));
    let ended = crate::process::Running::start(other).wait();
    ended.assert_says(1, &["other topics too", "reset export other --share --to latest"]);
}
