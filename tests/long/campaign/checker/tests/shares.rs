//! A share group.

use super::super::shares::IN_TRANSIT;
use super::*;
use crate::history::Verdict::{Accept, Reject};

const ONE: WorkerId = 7;
const OTHER: WorkerId = 8;

fn acquired(offset: i64, delivery_count: u32) -> Fact {
    Fact::Acquired { place: PLAIN, records: plain(&[offset]), delivery_count }
}

fn settlement(offset: i64, delivery_count: u32, verdict: Verdict) -> Settlement {
    Settlement { place: PLAIN, offsets: vec![offset], delivery_count, verdict }
}

fn confirmed(offset: i64, count: u32, verdict: Verdict) -> [Fact; 3] {
    let it = settlement(offset, count, verdict);
    [acquired(offset, count), Fact::Settling(it.clone()), Fact::Confirmed(it)]
}

fn letter(offset: i64, is_rejected: bool) -> Fact {
    Fact::ShareLetter { place: PLAIN, offset, is_rejected }
}

fn sending(offset: i64) -> Fact {
    Fact::Sending { place: PLAIN, record: id(WRITER, offset as u64), transaction: None }
}

const NO_LAG: Fact = Fact::ShareLag { place: PLAIN, lag: 0 };

impl History {
    /// Offset 0 is accepted at its second delivery and 1 is rejected. The acceptance of 2 has no
    /// answer. The last delivery of 3 is released, and all of those of 4 are lost in faults.
    fn shared() -> Self {
        Self(vec![Entry { at: HEALED, by: CONDUCTOR, fact: Fact::Healed }])
            .then(WRITER, sending(4))
            .after(SETTLING_TIME)
            .all(WRITER, (0..4).map(sending))
            .all(ONE, [Fact::Started(Role::Sharer { by_batch: true }), acquired(0, 1)])
            .then(OTHER, Fact::Started(Role::Sharer { by_batch: false }))
            .all(OTHER, confirmed(0, 2, Accept))
            .all(OTHER, confirmed(1, 1, Reject))
            .all(ONE, [acquired(2, 1), Fact::Settling(settlement(2, 1, Accept))])
            .then(ONE, acquired(3, DELIVERY_LIMIT))
            .all(CONDUCTOR, [letter(1, true), letter(4, false), NO_LAG])
            .storing(PLAIN, plain(&[0, 1, 2, 3, 4]))
    }

    fn after(mut self, time: u64) -> Self {
        let at = self.0.last().unwrap().at + time;
        self.0.push(Entry { at, by: CONDUCTOR, fact: Fact::Fault("none".into()) });
        self
    }
}

#[test]
fn records_that_are_accepted_rejected_or_out_of_deliveries_are_sound() {
    History::shared().shows(&[]);
}

#[test]
fn a_record_that_nothing_shows_to_be_finished_is_unseen() {
    History::shared().without(letter(4, false)).shows(&[Unseen]);
    History::shared().without(Fact::Settling(settlement(2, 1, Accept))).shows(&[Unseen]);
    History::shared().then(ONE, Fact::NotSettled(settlement(2, 1, Accept))).shows(&[Unseen]);
    let one_less = acquired(3, DELIVERY_LIMIT - 1);
    History::shared().replace(acquired(3, DELIVERY_LIMIT), one_less).shows(&[Unseen]);
}

#[test]
fn only_faults_excuse_a_record_that_ran_out_without_being_handed_out() {
    History::shared().moving(sending(4), HEALED + SETTLING_TIME).shows(&[Unseen]);
}

#[test]
fn a_lag_that_is_left_or_unknown_is_a_stall() {
    History::shared().replace(NO_LAG, Fact::ShareLag { place: PLAIN, lag: 1 }).shows(&[Stall]);
    History::shared().without(NO_LAG).shows(&[Stall]);
}

#[test]
fn a_sharer_that_gets_nothing_new_has_stalled() {
    History::shared().then(9, Fact::Started(Role::Sharer { by_batch: true })).shows(&[Stall]);
}

#[test]
fn a_higher_count_after_a_confirmation_is_a_redelivery() {
    History::shared().then(ONE, acquired(0, 3)).shows(&[Redelivered]);
    History::shared().then(ONE, acquired(1, 2)).shows(&[Redelivered]);
    History::shared().then(OTHER, acquired(2, 2)).shows(&[]);
}

#[test]
fn an_earlier_delivery_may_be_told_of_late_but_not_very_late() {
    History::shared().then(ONE, acquired(0, 1)).shows(&[]);
    History::shared().then(ONE, acquired(0, 2)).shows(&[]);
    let later = || History::shared().after(IN_TRANSIT);
    later().then(ONE, acquired(0, 2)).shows(&[Redelivered]);
    let thawing = |worker| later().all(CONDUCTOR, [Fact::Frozen(worker), Fact::Thawed(worker)]);
    thawing(ONE).then(ONE, acquired(0, 2)).shows(&[]);
    thawing(OTHER).then(ONE, acquired(0, 2)).shows(&[Redelivered]);
}

#[test]
fn a_confirmation_of_what_a_later_delivery_finished_proves_nothing_by_its_count() {
    let late = Fact::Confirmed(settlement(2, 1, Accept));
    let finished = History::shared().all(OTHER, confirmed(2, 3, Accept).into_iter().take(2));
    finished.then(ONE, late.clone()).then(ONE, acquired(2, 2)).shows(&[]);
    let ran_out = History::shared().then(CONDUCTOR, letter(2, false));
    ran_out.then(ONE, late).then(OTHER, acquired(2, 2)).shows(&[]);
}

#[test]
fn a_sharer_is_handed_only_what_is_stored() {
    History::shared().then(ONE, acquired(5, 1)).shows(&[AbortedRead]);
    let other = Fact::Acquired { place: PLAIN, records: vec![(2, UNKNOWN)], delivery_count: 2 };
    History::shared().then(ONE, other).shows(&[TwoValuesAtOneOffset]);
}

#[test]
fn a_letter_of_a_rejection_that_nobody_made_is_found() {
    History::shared().then(CONDUCTOR, letter(2, true)).shows(&[Unexpected]);
}
