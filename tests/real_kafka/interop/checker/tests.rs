//! Plants one fault at a time in the handover of a partition with 20 records.

use std::ops::Range;

use super::Delivery::{AtLeastOnce, ExactlyOnce};
use super::{Delivery, Event, Fault, Outcome, Stream, check};

const FINISHED: Outcome = Outcome { end: 20, committed: Some(20) };

fn read(offsets: Range<i64>) -> Event {
    Event::Consumed { partition: 0, count: offsets.end - offsets.start, offsets }
}

fn commit(offset: i64) -> Event {
    Event::Committed { partition: 0, offset }
}

/// A member that does all of `work` as the owner, within one millisecond.
fn turn(time: i64, delivery: Delivery, work: &[Event]) -> Stream {
    let events = [&[Event::Assigned(vec![0])], work, &[Event::Revoked(vec![0])]].concat();
    let events = events.into_iter().map(|event| (time, event)).collect();
    Stream { member: format!("member-{time}"), delivery, reports_ownership: true, events }
}

fn handover(delivery: Delivery, first: &[Event], second: &[Event]) -> [Stream; 2] {
    [turn(1, delivery, first), turn(5, ExactlyOnce, second)]
}

fn clean_handover() -> [Stream; 2] {
    handover(ExactlyOnce, &[read(0..4), read(4..10), commit(10)], &[read(10..20)])
}

fn fault_at(outcome: Outcome, streams: &[Stream]) -> Option<Fault> {
    check(streams, &[outcome]).err().map(|violation| violation.fault)
}

fn fault(streams: &[Stream]) -> Option<Fault> {
    fault_at(FINISHED, streams)
}

#[test]
fn a_clean_handover_passes() {
    assert_eq!(fault(&clean_handover()), None);
}

#[test]
fn a_handover_within_a_millisecond_passes() {
    let [mut first, second] = clean_handover();
    first.events[1..].iter_mut().for_each(|(time, _)| *time = 5);
    assert_eq!(fault(&[second, first]), None);
}

#[test]
fn a_gap_is_found() {
    let streams = handover(AtLeastOnce, &[read(0..10)], &[read(11..20)]);
    assert_eq!(fault(&streams), Some(Fault::Skipped(10..11)));
}

#[test]
fn a_missing_or_surplus_tail_is_found() {
    let ending_at = |end| fault_at(Outcome { end, ..FINISHED }, &clean_handover());
    assert_eq!(ending_at(21), Some(Fault::NeverConsumed(20..21)));
    assert_eq!(ending_at(19), Some(Fault::NeverProduced(19..20)));
}

#[test]
fn a_repeat_is_a_fault_only_after_a_member_that_promised_none() {
    let after = |delivery| fault(&handover(delivery, &[read(0..10)], &[read(9..20)]));
    assert_eq!(after(ExactlyOnce), Some(Fault::Repeated(9..10)));
    assert_eq!(after(AtLeastOnce), None);
}

#[test]
fn disorder_is_found_between_batches_and_within_one() {
    let swapped = [turn(1, AtLeastOnce, &[read(10..20), read(0..10)])];
    assert_eq!(fault(&swapped), Some(Fault::Skipped(0..10)));
    let holed = Event::Consumed { partition: 0, offsets: 0..20, count: 19 };
    assert_eq!(fault(&[turn(1, AtLeastOnce, &[holed])]), Some(Fault::Disorder));
}

#[test]
fn overlapping_owners_are_found() {
    let mut streams = clean_handover();
    streams[0].events.last_mut().unwrap().0 = 6;
    assert_eq!(fault(&streams), Some(Fault::TwoOwners));
}

#[test]
fn a_killed_member_owns_nothing() {
    let mut streams = clean_handover();
    streams[0].events.pop();
    assert_eq!(fault(&streams), Some(Fault::TwoOwners));
    streams[0].events.push((2, Event::Killed));
    assert_eq!(fault(&streams), None);
}

#[test]
fn work_after_a_revocation_is_found() {
    for late in [read(10..11), commit(10)] {
        let mut streams = clean_handover();
        streams[0].events.push((2, late));
        assert_eq!(fault(&streams), Some(Fault::NotOwner));
    }
}

#[test]
fn a_member_that_ignores_rebalances_is_judged_by_its_records() {
    let verdict = |second_start| {
        let mut streams = handover(ExactlyOnce, &[read(0..10)], &[read(second_start..20)]);
        for stream in &mut streams {
            stream.reports_ownership = false;
            stream.events.retain(|(_, event)| matches!(event, Event::Consumed { .. }));
        }
        fault(&streams)
    };
    assert_eq!(verdict(10), None);
    assert_eq!(verdict(8), Some(Fault::Repeated(8..10)));
}

#[test]
fn a_commit_past_what_was_consumed_is_found() {
    let streams = handover(ExactlyOnce, &[read(0..10), commit(11)], &[read(10..20)]);
    assert_eq!(fault(&streams), Some(Fault::CommitPastConsumed { commit: 11, consumed: 10 }));
    assert_eq!(
        fault_at(Outcome { committed: Some(21), ..FINISHED }, &clean_handover()),
        Some(Fault::CommitPastConsumed { commit: 21, consumed: 20 })
    );
}

#[test]
fn a_lost_commit_is_found_at_the_next_owner_and_at_the_end() {
    let streams = handover(AtLeastOnce, &[read(0..10), commit(8)], &[read(7..20)]);
    assert_eq!(fault(&streams), Some(Fault::CommitLost { confirmed: 8, found: 7 }));
    assert_eq!(
        fault_at(Outcome { committed: None, ..FINISHED }, &clean_handover()),
        Some(Fault::CommitLost { confirmed: 10, found: 0 })
    );
}

#[test]
fn a_last_member_that_leaves_records_uncommitted_is_found() {
    let outcome = Outcome { committed: Some(15), ..FINISHED };
    assert_eq!(fault_at(outcome, &clean_handover()), Some(Fault::Repeated(15..20)));
}
