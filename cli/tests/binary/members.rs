//! One member of a group: how it starts, and how it ends.

use gracchus_mock::Api;
use rustix::process::Signal;

use crate::embedded::{Broker, GROUP, LINE, PROTOCOLS, TOPIC};
use crate::kafka::{numbers, sorted};
use crate::process::{NO_PERIODIC_COMMITS, eventually, fill_a_pipe, unread_bytes};

#[test]
fn a_signal_commits_leaves_and_exits_0() {
    for (protocol, signal) in PROTOCOLS.into_iter().zip([Signal::INT, Signal::TERM, Signal::INT]) {
        let broker = Broker::start(2);
        broker.produce(0..5);
        let mut member = broker.consume(&format!("{protocol} {NO_PERIODIC_COMMITS}"));
        member.stdout.nth(4).unwrap();
        assert_eq!(broker.members(GROUP).len(), 1);
        member.signal(signal);
        member.wait().quietly();
        assert_eq!(broker.commits(), [Some(3), Some(2)], "{protocol}");
        assert!(broker.members(GROUP).is_empty(), "{protocol}");
    }
}

#[test]
fn runs_with_a_count_add_up_to_each_record_once() {
    for protocol in PROTOCOLS {
        let broker = Broker::start(3);
        broker.produce(0..300);
        let mut seen = Vec::new();
        for count in [7, 150, 1, 142] {
            let flags = format!("{protocol} --from committed --count {count}");
            seen.extend(numbers(broker.consume(&flags).wait().quietly()));
            assert_eq!(broker.commits().iter().flatten().sum::<i64>(), seen.len() as i64);
            assert!(broker.members(GROUP).is_empty(), "{protocol}");
        }
        assert_eq!(sorted(seen), Vec::from_iter(0..300), "{protocol}");
    }
}

#[test]
fn a_closed_pipe_commits_what_it_took_and_leaves() {
    let broker = Broker::start(1);
    broker.produce(0..10_000);
    let (member, pipe) = fill_a_pipe(broker.command(NO_PERIODIC_COMMITS));
    let lines = unread_bytes(&pipe) / LINE;
    drop(pipe);
    member.wait().quietly();
    assert_eq!(broker.commits(), [Some(lines as i64)]);
    assert!(broker.members(GROUP).is_empty());
}

#[test]
fn a_start_at_the_end_is_committed_so_that_a_restart_skips_nothing() {
    let latest = "-X auto.offset.reset=latest";
    for (flags, stale_commit) in
        [("", None), ("", Some(99)), ("--assign", None), ("--assign --from latest", None)]
    {
        let broker = Broker::start(1);
        broker.produce(0..5);
        if let Some(offset) = stale_commit {
            broker.set_committed(GROUP, TOPIC, 0, offset);
        }
        let first = broker.consume(&format!("{flags} {latest} {NO_PERIODIC_COMMITS}"));
        eventually("a fetch at the end", || {
            let mut fetches = broker.requests().into_iter().filter(|r| r.api() == Api::Fetch);
            fetches.find(|fetch| fetch.offsets().iter().any(|(_, _, offset)| *offset == 5))
        });
        first.signal(Signal::TERM);
        assert_eq!(first.wait().code, Some(0));
        assert_eq!(broker.commits(), [Some(5)], "{flags}");

        broker.produce(5..7);
        let second = broker.consume(&format!("{latest} --count 2"));
        assert_eq!(numbers(second.wait().quietly()), [5, 6]);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_start_at_the_end_is_committed_even_if_no_line_can_be_written() {
    let broker = Broker::start(1);
    broker.produce(0..5);
    let mut command = broker.command(&format!("--assign --from latest {NO_PERIODIC_COMMITS}"));
    command.stdout(std::fs::File::options().write(true).open("/dev/full").unwrap());
    let running = crate::process::Running::start(command);
    eventually("a fetch", || broker.requests().into_iter().find(|r| r.api() == Api::Fetch));
    broker.produce(5..7);
    running.wait().assert_says(1, &["standard output"]);
    assert_eq!(broker.commits(), [Some(5)]);
}

#[test]
fn an_unknown_topic_fails_before_joining() {
    let broker = Broker::start(1);
    broker.consume("ordres").wait().assert_says(1, &["ordres"]);
    assert!(broker.requests().iter().all(|request| request.api() != Api::JoinGroup));
}

#[test]
fn a_static_member_is_fenced_by_its_successor_which_stays_on_exit() {
    let broker = Broker::start(1);
    let flags = "-X group.instance.id=exporter-1 -X heartbeat.interval.ms=50";
    let first = broker.consume(flags);
    broker.await_members(1);
    let second = broker.consume(&format!("{flags} --count 1"));
    first.wait().assert_says(1, &["instance id"]);
    broker.produce(0..1);
    second.wait().quietly();
    assert_eq!(broker.members(GROUP)[0].instance_id(), Some("exporter-1"));
}

#[test]
fn no_assignor_in_common_is_an_error() {
    let broker = Broker::start(1);
    let _first = broker.consume("-X partition.assignment.strategy=roundrobin");
    broker.await_members(1);
    broker.consume("-X partition.assignment.strategy=sticky").wait().assert_says(1, &["assignor"]);
}
