//! However the command ends, what is accepted is what was written out.

use std::io::Read;

use gracchus_mock::ShareState::{Accepted, Acquired, Available, Rejected};
use gracchus_mock::{Api, Fault, codes};
use rustix::process::Signal;

use super::{SHARE, queue, records_that_are};
use crate::embedded::{GROUP, LINE, TOPIC};
use crate::kafka::{numbers, sorted};
use crate::process::{Lines, Running, eventually, fill_a_pipe, unread_bytes};

#[test]
fn a_count_acquires_no_record_beyond_it() {
    let broker = queue(3, 300);
    let printed = broker.consume(&format!("{SHARE} --count 70")).wait().quietly();
    assert_eq!(printed.len(), 70);
    assert_eq!(records_that_are(&broker, Accepted, 1), sorted(numbers(printed)));
    assert!(broker.consume(&format!("{SHARE} --count 0")).wait().quietly().is_empty());
    assert_eq!(records_that_are(&broker, Available, 0).len(), 230);
}

#[test]
fn a_signal_ends_a_member_that_waits_for_records() {
    for signal in [Signal::INT, Signal::TERM] {
        let broker = queue(1, 3);
        let mut member = broker.consume(SHARE);
        assert_eq!(numbers(member.stdout.by_ref().take(3)), [0, 1, 2]);
        member.signal(signal);
        assert!(member.wait().quietly().is_empty());
        assert_eq!(records_that_are(&broker, Accepted, 1), [0, 1, 2]);
        assert!(broker.members(GROUP).is_empty());
    }
}

#[test]
fn a_full_pipe_holds_no_backlog_under_lock_and_a_signal_accepts_only_what_is_in_it() {
    let broker = queue(1, 5000);
    let (member, pipe) = fill_a_pipe(broker.command(SHARE));
    let taken = unread_bytes(&pipe) / LINE;
    eventually("the acceptances", || {
        (records_that_are(&broker, Accepted, 1).len() as u64 >= taken).then_some(())
    });
    assert!(records_that_are(&broker, Acquired, 1).len() <= 40);
    member.signal(Signal::TERM);
    member.wait().quietly();
    assert_eq!(records_that_are(&broker, Accepted, 1), numbers(Lines::of(pipe)));
    assert_eq!(records_that_are(&broker, Available, 1), [0; 0]);
}

/// A short line makes the command ask for many, and these are too long for a pipe to take them all.
fn queue_of_long_lines() -> crate::embedded::Broker {
    let broker = queue(1, 1);
    broker.append(TOPIC, 0, (1..20).map(|number| format!("{number:020000}")));
    broker
}

#[test]
fn what_a_signal_or_a_closed_pipe_leaves_unwritten_is_released() {
    for closes_pipe in [false, true] {
        let broker = queue_of_long_lines();
        let (member, mut pipe) = fill_a_pipe(broker.command(SHARE));
        eventually("the long lines", || (unread_bytes(&pipe) > 60_000).then_some(()));
        let whole = 1 + (unread_bytes(&pipe) - LINE) / 20_001;
        if closes_pipe {
            drop(pipe);
            member.wait().quietly();
        } else {
            member.signal(Signal::INT);
            member.wait().quietly();
            let mut text = String::new();
            pipe.read_to_string(&mut text).unwrap();
            assert_eq!(text.matches('\n').count() as u64, whole);
        }
        assert_eq!(records_that_are(&broker, Accepted, 1), Vec::from_iter(0..whole));
        assert_eq!(records_that_are(&broker, Available, 1), Vec::from_iter(whole..20));
    }
}

#[test]
fn a_member_whose_reader_pauses_makes_way_and_comes_back() {
    let broker = queue_of_long_lines();
    let flags = format!("{SHARE} --count 20 -X max.poll.interval.ms=1000");
    let (member, pipe) = fill_a_pipe(broker.command(&flags));
    eventually("the member to make way", || {
        let keeps_only_a_begun_line = records_that_are(&broker, Acquired, 1).len() <= 1;
        let has_released = records_that_are(&broker, Available, 1).contains(&19);
        (keeps_only_a_begun_line && has_released && broker.members(GROUP).is_empty()).then_some(())
    });
    assert_eq!(sorted(numbers(Lines::of(pipe))), Vec::from_iter(0..20));
    member.wait().quietly();
    assert_eq!(broker.share_start_offset(GROUP, TOPIC, 0), Some(20));
}

#[test]
fn a_reader_that_leaves_ends_a_member_that_waits_for_records() {
    let broker = queue(1, 1);
    let (member, pipe) = fill_a_pipe(broker.command(SHARE));
    drop(pipe);
    member.wait().quietly();
    assert_eq!(records_that_are(&broker, Accepted, 1), [0]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_full_disk_spends_one_delivery_and_accepts_nothing() {
    let broker = queue(1, 100);
    let mut command = broker.command(SHARE);
    command.stdout(std::fs::File::options().write(true).open("/dev/full").unwrap());
    Running::start(command).wait().assert_says(1, &["cannot write to standard output"]);
    assert_eq!(records_that_are(&broker, Available, 1), [0]);
    assert_eq!(records_that_are(&broker, Available, 0).len(), 99);

    let again = broker.consume(&format!(r"{SHARE} --count 2 -f %o:%d\n")).wait();
    assert_eq!(again.quietly(), ["0:2", "1:1"]);
}

#[test]
fn an_acceptance_that_is_refused_or_unanswered_fails_the_command() {
    let acknowledging = || Fault::on(Api::ShareAcknowledge);
    for (fault, cause) in [
        (acknowledging().times(1).error(codes::INVALID_RECORD_STATE), "the lock had ended"),
        (acknowledging().hang(), "no answer within 2s"),
    ] {
        let broker = queue(1, 5);
        broker.inject(fault);
        let ended = broker.consume(&format!("{SHARE} --count 1 -X close.timeout.ms=2000")).wait();
        ended.assert_says(1, &["has not confirmed 1 of the records", cause]);
        assert_eq!(numbers(ended.stdout), [0]);
    }
}

#[test]
fn an_outage_is_not_idleness_and_ends_the_command_after_the_timeout() {
    let broker = queue(1, 5);
    broker.inject(Fault::on(Api::ShareFetch).disconnect());
    let ended = broker.consume(&format!("{SHARE} --idle-timeout 100ms --timeout 1s")).wait();
    ended.assert_says(1, &["is being retried", "gave up after 1s (--timeout)"]);
}

#[test]
fn a_damaged_batch_ends_the_command_unless_it_is_to_be_rejected() {
    let broker = queue(1, 1);
    broker.produce(1..3);
    broker.produce(3..4);
    broker.corrupt_batch(TOPIC, 0, 1);
    let ended = broker.consume(SHARE).wait();
    ended.assert_says(1, &["orders-0 at offset 1", "corrupt", "add --reject-unreadable"]);
    let mut printed = ended.stdout;
    assert_eq!(records_that_are(&broker, Available, 1)[..2], [1, 2]);

    let ended = broker.consume(&format!("{SHARE} --reject-unreadable --count 1")).wait();
    ended.assert_says(0, &["corrupt", "rejected its records up to offset"]);
    printed.extend(ended.stdout);
    assert_eq!(numbers(printed), [0, 3]);
    assert_eq!(records_that_are(&broker, Rejected, 2), [1, 2]);
}

#[test]
fn a_broker_that_locks_beyond_the_count_is_warned_of() {
    let broker = queue(1, 10);
    broker.limit_versions(Api::ShareFetch, 1..=1);
    let ended = broker.consume(&format!("{SHARE} --count 1")).wait();
    ended.assert_says(0, &["9 records beyond --count"]);
}
