use gracchus_protocol::records::NewRecord;

use super::*;
use crate::ErrorKind;
use crate::producer::core::batch::OpenBatch;
use crate::testing::{partition, start};

const IDENTITY: Identity = Identity { producer_id: 7, epoch: 0 };

/// Batches have two records each, and are known by their serial numbers.
struct Rig {
    sequencer: Sequencer,
    now: Instant,
    settlement: Settlement,
}

#[derive(Debug, PartialEq)]
enum Ending {
    At(Option<i64>),
    NotWritten,
    InDoubt,
}

impl Rig {
    /// Batch 0 is confirmed at offset 100, and those from 1 on are in flight.
    fn with_in_flight(count: u64, is_transactional: bool) -> Self {
        let sequencer = Sequencer::new(is_transactional);
        let mut rig = Self { sequencer, now: start(), settlement: Settlement::default() };
        rig.send_new(0);
        rig.confirm(0, 100);
        rig.endings();
        (1..=count).for_each(|serial| _ = rig.send_new(serial));
        rig
    }

    /// Gives the epoch and the sequence number.
    fn send_new(&mut self, serial: u64) -> (i16, i32) {
        assert!(matches!(self.sequencer.turn(self.now), Some(Turn::NewBatch)));
        let mut batch = OpenBatch::new(&partition(0), Age { serial, created: self.now });
        let record = NewRecord { timestamp: 0, key: None, value: None, headers: &[] };
        (0..2).for_each(|_| _ = batch.push(&record, false));
        self.sequencer.add(batch.close(), Some(IDENTITY));
        self.send().1
    }

    fn send(&mut self) -> (u64, (i16, i32)) {
        let (batch, numbering) = self.sequencer.send().unwrap();
        (batch.age().serial, numbering.map(|it| (it.epoch, it.sequence)).unwrap())
    }

    fn place_of(&self, serial: u64) -> usize {
        self.sequencer.window.iter().position(|sent| sent.batch.age().serial == serial).unwrap()
    }

    fn confirm(&mut self, serial: u64, offset: i64) -> Vec<u64> {
        let at = Placement { base_offset: Some(offset), ..Placement::default() };
        self.sequencer.confirm(self.place_of(serial), at, self.now, &mut self.settlement);
        self.resolve()
    }

    fn lose_replies(&mut self) {
        (0..self.sequencer.window.len()).for_each(|place| self.sequencer.note_failure(place, true));
    }

    /// Gives the batches that may be numbered anew.
    fn refuse_as_out_of_sequence(&mut self, serial: u64) -> Vec<u64> {
        self.sequencer.note_failure(self.place_of(serial), false);
        self.sequencer.note_refusal(self.place_of(serial));
        self.sequencer.note_out_of_sequence(self.place_of(serial), &refusal());
        self.resolve()
    }

    fn resolve(&mut self) -> Vec<u64> {
        let refused = self.sequencer.resolve(&mut self.settlement).into_iter();
        refused.flat_map(|it| it.batches).map(|batch| batch.age().serial).collect()
    }

    /// Batches 1 and 2 lose their replies, and only 2 is known to the leader, at this offset.
    fn after_a_restart_with_last_at(offset: i64) -> Vec<(u64, Ending)> {
        let mut rig = Self::with_in_flight(2, false);
        rig.lose_replies();
        assert_eq!(rig.send(), (1, (0, 2)));
        assert!(rig.refuse_as_out_of_sequence(1).is_empty());
        assert_eq!(rig.send(), (2, (0, 4)));
        assert!(rig.confirm(2, offset).is_empty());
        rig.endings()
    }

    fn endings(&mut self) -> Vec<(u64, Ending)> {
        let ending = |outcome| match outcome {
            Outcome::Written(at) => Some(Ending::At(at.base_offset)),
            Outcome::Failed(error) if error.may_be_written() => Some(Ending::InDoubt),
            Outcome::Failed(_) => Some(Ending::NotWritten),
            Outcome::Moved(_) => None,
        };
        let ended = self.settlement.ended.drain(..);
        ended.filter_map(|(batch, outcome)| Some((batch.age().serial, ending(outcome)?))).collect()
    }
}

fn refusal() -> Error {
    Error::new(ErrorKind::Protocol, "refused")
}

#[test]
fn five_batches_overlap_but_only_soon_after_a_success() {
    assert!(Rig::with_in_flight(5, false).sequencer.turn(start()).is_none());
    let rig = Rig::with_in_flight(4, false);
    assert!(rig.sequencer.turn(rig.now).is_some());
    assert!(rig.sequencer.turn(rig.now + IN_STEP_FOR).is_none());
}

#[test]
fn retries_keep_their_numbers_and_the_first_goes_alone() {
    let mut rig = Rig::with_in_flight(3, false);
    rig.lose_replies();
    assert_eq!(rig.send(), (1, (0, 2)));
    assert!(rig.sequencer.turn(rig.now).is_none());
    rig.confirm(1, 102);
    assert_eq!([rig.send(), rig.send()], [(2, (0, 4)), (3, (0, 6))]);
    assert_eq!(rig.send_new(4), (0, 8));
}

#[test]
fn a_later_batch_proves_an_earlier_one_as_far_as_the_offsets_allow() {
    let of_first = |offset| Rig::after_a_restart_with_last_at(offset).remove(1);
    assert_eq!(of_first(104), (1, Ending::At(Some(102))));
    // Somebody else has written too.
    assert_eq!(of_first(105), (1, Ending::At(None)));
    // The log has no room for it, so the leader had forgotten the producer.
    assert_eq!(of_first(102), (1, Ending::InDoubt));
}

#[test]
fn nothing_proves_a_batch_that_was_refused_while_a_later_one_was_on_its_way() {
    for (leaves_doubt, is_reply_lost) in [(true, false), (true, true), (false, true)] {
        let mut rig = Rig::with_in_flight(2, false);
        rig.sequencer.note_failure(0, leaves_doubt);
        rig.sequencer.note_refusal(0);
        match is_reply_lost {
            true => rig.lose_replies(),
            false => _ = rig.confirm(2, 104),
        }
        rig.send();
        rig.refuse_as_out_of_sequence(1);
        if is_reply_lost {
            rig.send();
            rig.confirm(2, 104);
        }
        assert_eq!(rig.endings(), [(2, Ending::At(Some(104))), (1, Ending::InDoubt)]);
    }
}

#[test]
fn a_batch_in_doubt_is_never_numbered_anew() {
    let mut rig = Rig::with_in_flight(2, false);
    rig.lose_replies();
    for serial in [1, 2] {
        rig.send();
        assert!(rig.refuse_as_out_of_sequence(serial).is_empty());
    }
    assert_eq!(rig.endings(), [(1, Ending::InDoubt), (2, Ending::InDoubt)]);
    assert_eq!(rig.send_new(3), (1, 0));
}

#[test]
fn batches_behind_a_gap_are_numbered_anew_unless_in_a_transaction() {
    for is_transactional in [false, true] {
        let mut rig = Rig::with_in_flight(3, is_transactional);
        rig.sequencer.note_failure(0, false);
        rig.sequencer.fail(0, &refusal(), &mut rig.settlement);
        assert!(rig.refuse_as_out_of_sequence(2).is_empty());
        let renumbered = rig.refuse_as_out_of_sequence(3);
        let endings = rig.endings();
        assert!(endings.iter().all(|(_, ending)| *ending == Ending::NotWritten));
        let expected = if is_transactional { (vec![], 3) } else { (vec![2, 3], 1) };
        assert_eq!((renumbered, endings.len()), expected);
    }
}

#[test]
fn the_pieces_of_a_batch_share_its_numbers() {
    let mut rig = Rig::with_in_flight(2, false);
    rig.lose_replies();
    rig.sequencer.split(0, Cut::InHalf, &mut rig.settlement);
    assert_eq!([rig.send(), rig.send(), rig.send()], [(1, (0, 2)), (1, (0, 3)), (2, (0, 4))]);
}

#[test]
fn the_pieces_of_a_batch_that_was_overtaken_are_not_written_behind_the_later_one() {
    let mut rig = Rig::with_in_flight(2, false);
    rig.sequencer.note_failure(0, false);
    rig.confirm(2, 102);
    rig.sequencer.split(0, Cut::InHalf, &mut rig.settlement);
    for _piece in 0..2 {
        rig.send();
        assert!(rig.refuse_as_out_of_sequence(1).is_empty());
    }
    assert!(rig.sequencer.oldest().is_none());
}

#[test]
fn a_new_topic_gets_a_new_epoch_and_only_batches_that_were_not_written() {
    let mut rig = Rig::with_in_flight(2, false);
    rig.sequencer.note_failure(0, true);
    rig.sequencer.note_failure(1, false);
    let kept = rig.sequencer.leave_topic(&refusal(), &mut rig.settlement);
    assert_eq!((kept.len(), rig.endings()), (1, vec![(1, Ending::InDoubt)]));
    assert_eq!(rig.send_new(2), (1, 0));
}

#[test]
fn numbers_wrap_to_zero() {
    let last = Numbering { producer_id: 7, epoch: 0, sequence: i32::MAX };
    assert_eq!([1, 3].map(|records| after(last, records).sequence), [0, 2]);
}
