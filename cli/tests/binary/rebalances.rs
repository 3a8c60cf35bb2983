//! Partitions change hands: cleanly, with no repeats, or by loss, with no stale commit.

use std::io::{BufRead, BufReader, Read};
use std::process::Command;
use std::time::Duration;

use gracchus_mock::Api;
use rustix::process::Signal;
use serde_json::json;

use crate::embedded::{Broker, EAGER, GROUP, KIP_848, LINE, PROTOCOLS, TOPIC};
use crate::kafka::{self, java, numbers, sorted};
use crate::process::{Lines, NO_PERIODIC_COMMITS, Running, eventually, fill_a_pipe};

/// Far more than a pipe and the output's buffers hold.
const BACKLOG: u64 = 40_000;

/// A second member joins while the first is stuck on its pipe, and leaves after 1000 records. The
/// first ends on a signal, and a third reads what is left.
fn hand_over_a_backlog(command: impl Fn(&str) -> Command) {
    let (first, pipe) = fill_a_pipe(command(NO_PERIODIC_COMMITS));
    let mut second = Running::start(command(&format!("{NO_PERIODIC_COMMITS} --count 1000")));
    let mut first_lines = BufReader::new(pipe).lines();
    let mut seen = Vec::new();
    // Read slowly, so that lines are always on their way when partitions are revoked.
    while !second.has_ended() {
        seen.extend(numbers(first_lines.by_ref().take(50).map(Result::unwrap)));
        assert!((seen.len() as u64) < BACKLOG / 2, "the second member got no partition");
        std::thread::sleep(Duration::from_millis(20));
    }
    seen.extend(numbers(second.wait().quietly()));
    first.signal(Signal::TERM);
    seen.extend(numbers(first_lines.map(Result::unwrap)));
    first.wait().quietly();

    let rest = BACKLOG - seen.len() as u64;
    seen.extend(numbers(Running::start(command(&format!("--count {rest}"))).wait().quietly()));
    assert!(sorted(seen).into_iter().eq(0..BACKLOG), "some records were repeated or skipped");
}

#[test]
fn a_clean_rebalance_repeats_nothing() {
    for protocol in PROTOCOLS {
        let broker = Broker::start(4);
        broker.produce(0..BACKLOG);
        hand_over_a_backlog(|flags| broker.command(&format!("{protocol} {flags}")));
        assert_eq!(broker.commits(), [Some(BACKLOG as i64 / 4); 4], "{protocol}");
    }
}

fn hand_over_on_kafka(protocol: &str) {
    let topic = kafka::topic_with_sequence(4, BACKLOG as u32, LINE as u32 - 1);
    let consume = format!("consume {topic} --group {} {protocol}", kafka::unique_name());
    hand_over_a_backlog(|flags| kafka::command(&format!("{consume} {flags}")));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_clean_rebalance_repeats_nothing_on_kafka() {
    PROTOCOLS.into_iter().filter(|protocol| *protocol != KIP_848).for_each(hand_over_on_kafka);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_clean_kip_848_rebalance_repeats_nothing_on_kafka() {
    hand_over_on_kafka(KIP_848);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn java_takes_over_where_a_signal_ended_the_read() {
    let (topic, group) = (kafka::topic_with_sequence(1, 5, 1), kafka::unique_name());
    let mut member =
        kafka::start(&format!("consume {topic} --group {group} {NO_PERIODIC_COMMITS}"));
    member.stdout.nth(4).unwrap();
    member.signal(Signal::INT);
    member.wait().quietly();

    kafka::produce(&topic, json!([{"value": kafka::bytes("next")}]));
    let configs = json!({"group.id": group, "auto.offset.reset": "earliest"});
    java("consumer_open", json!({"name": group, "configs": configs}));
    java("consumer_subscribe", json!({"name": group, "topics": [topic]}));
    // A member that had not left would hold up the join for longer than this poll waits.
    assert_eq!(java("consumer_poll", json!({"name": group, "count": 1}))[0]["offset"], 5);
    java("consumer_close", json!({"name": group}));
}

/// Drops the only member, moves the group on to `offset` as a successor would, and waits until the
/// member has its partition back.
fn expel_and_overtake(broker: &Broker, member: &Running, offset: i64) {
    member.signal(Signal::STOP);
    broker.expel_member(GROUP, broker.members(GROUP)[0].id());
    broker.set_committed(GROUP, TOPIC, 0, offset);
    broker.clear_requests();
    member.signal(Signal::CONT);
    eventually("a lookup of the group's offset", || {
        broker.requests().into_iter().find(|request| request.api() == Api::OffsetFetch)
    });
}

#[test]
fn a_partition_that_was_lost_and_came_back_gets_no_stale_commit() {
    for protocol in [EAGER, KIP_848] {
        let broker = Broker::start(1);
        broker.produce(0..5);
        let mut member = broker.consume(&format!("{protocol} {NO_PERIODIC_COMMITS}"));
        member.stdout.nth(4).unwrap();
        expel_and_overtake(&broker, &member, 3);
        assert_eq!(numbers(member.stdout.by_ref().take(2)), [3, 4], "{protocol}");

        expel_and_overtake(&broker, &member, 5);
        member.signal(Signal::TERM);
        member.wait().assert_says(0, &["lost"]);
        assert_eq!(broker.commit_history(GROUP, TOPIC, 0), [3, 5], "{protocol}");
    }
}

#[test]
fn a_loss_behind_a_full_pipe_gets_no_stale_commit() {
    let end = BACKLOG as i64;
    for protocol in [EAGER, KIP_848] {
        let broker = Broker::start(1);
        broker.produce(0..BACKLOG);
        let flags = format!("{protocol} -X auto.commit.interval.ms=20");
        let (member, mut pipe) = fill_a_pipe(broker.command(&flags));
        expel_and_overtake(&broker, &member, end);

        // Lines from before the loss get out, first without room for a poll and then with it.
        pipe.read_exact(&mut [0; 200 * LINE as usize]).unwrap();
        std::thread::sleep(Duration::from_millis(200));
        broker.produce(BACKLOG..BACKLOG + 1);
        Lines::of(pipe).find(|line| line.parse() == Ok(BACKLOG)).unwrap();
        member.signal(Signal::TERM);
        member.wait().assert_says(0, &["lost"]);

        let mut history = broker.commit_history(GROUP, TOPIC, 0);
        // The commit on exit repeats one that is still in flight.
        history.dedup();
        assert!(history.ends_with(&[end, end + 1]), "{protocol}: {history:?}");
    }
}
