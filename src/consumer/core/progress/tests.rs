use super::*;
use crate::consumer::core::ownership::Issuer;

/// One partition, which is read from offset 0.
struct Reading {
    progress: ProgressTracker,
    issuer: Issuer,
    of: Ownership,
}

impl Reading {
    fn new(given_start: Option<i64>) -> Self {
        let (mut progress, mut issuer) = (ProgressTracker::default(), Issuer::default());
        let token = issuer.begin_ownership();
        progress.add(token, given_start.map(Position::at));
        Self { progress, issuer, of: token.ownership() }
    }

    fn token(&mut self) -> Token {
        self.issuer.next_token(self.of)
    }

    fn stream(&mut self, offset: i64) -> Receipt {
        self.progress.hand_out_record(self.of, Position::at(offset)).unwrap()
    }

    fn reset(&mut self, from: impl Into<Option<i64>>, to: i64) {
        let token = self.token();
        self.progress.moved_in_background(token, from.into().map(Position::at), Position::at(to));
    }

    fn commit(&self, position: i64, kind: CommitKind) -> Option<i64> {
        self.progress.committable(self.of, Position::at(position), kind).map(|at| at.offset)
    }

    fn auto_commit(&self, position: i64) -> Option<i64> {
        self.commit(position, CommitKind::Automatic)
    }
}

#[test]
fn a_batch_is_unfinished_until_the_next_poll() {
    let mut reading = Reading::new(None);
    reading.progress.hand_out_batch(reading.of, Position::at(30), 100);
    assert_eq!(reading.auto_commit(100), Some(30));
    reading.progress.note_polls(1);
    assert_eq!(reading.auto_commit(100), Some(100));
}

#[test]
fn commits_stop_at_the_first_record_that_is_not_acknowledged() {
    let mut reading = Reading::new(None);
    let receipts = [0, 1, 2].map(|offset| reading.stream(offset));
    for (index, committable) in [(1, 0), (0, 2), (2, 3)] {
        assert_eq!(reading.progress.settle_record(receipts[index], true), Returned::Accepted);
        assert_eq!(reading.auto_commit(3), Some(committable));
    }
}

#[test]
fn no_streak_begins_while_a_slow_record_is_more_epochs_behind_than_are_told_apart() {
    let Reading { mut progress, of, .. } = Reading::new(None);
    let in_own_epoch = |epoch: i32| Position { offset: epoch.into(), epoch: Some(epoch) };
    let slow = progress.hand_out_record(of, in_own_epoch(0)).unwrap();
    for epoch in 1..=1026 {
        let receipt = progress.hand_out_record(of, in_own_epoch(epoch)).unwrap();
        progress.settle_record(receipt, true);
        assert_eq!(progress.has_exceptions(of), (1024..1026).contains(&epoch), "{epoch}");
        if epoch == 1025 {
            progress.settle_record(slow, true);
        }
    }
}

#[test]
fn a_truncation_leaves_the_batch_in_hand_unfinished() {
    for (diverged_at, committable) in [(80, 30), (20, 20)] {
        let mut reading = Reading::new(None);
        reading.progress.hand_out_batch(reading.of, Position::at(30), 100);
        reading.reset(100, diverged_at);
        assert_eq!(reading.auto_commit(diverged_at), Some(committable));
    }
}

#[test]
fn a_reset_forwards_waits_for_the_records_in_flight() {
    let mut reading = Reading::new(None);
    let receipt = reading.stream(5);
    reading.reset(6, 500);
    reading.progress.note_polls(1);
    assert_eq!(reading.auto_commit(500), Some(5));
    reading.progress.settle_record(receipt, true);
    assert_eq!(reading.auto_commit(500), Some(500));
}

#[test]
fn a_record_that_was_truncated_away_does_not_acknowledge_the_one_that_took_its_offset() {
    let mut reading = Reading::new(None);
    let old = reading.stream(7);
    reading.reset(8, 7);
    reading.progress.note_polls(1);
    let _new = reading.stream(7);
    reading.progress.settle_record(old, true);
    assert_eq!(reading.auto_commit(8), Some(7));
}

#[test]
fn only_a_seek_gives_up_a_dropped_record() {
    let mut reading = Reading::new(None);
    let (dropped, in_flight) = (reading.stream(1), reading.stream(2));
    assert_eq!(reading.progress.settle_record(dropped, false), Returned::HoldsCommitsAt(1));
    reading.reset(3, 50);
    reading.progress.note_polls(1);
    assert_eq!(reading.auto_commit(50), Some(1));

    let token = reading.token();
    assert!(reading.progress.forget_work(token));
    assert_eq!(reading.auto_commit(60), Some(60));
    assert_eq!(reading.progress.settle_record(in_flight, true), Returned::TooLate);
}

#[test]
fn records_of_a_deleted_topic_are_waited_for_but_hold_no_offset_of_the_new_one() {
    let mut reading = Reading::new(None);
    let (old, token) = (reading.stream(3), reading.token());
    reading.progress.topic_recreated(token);
    assert_eq!((reading.progress.in_flight(reading.of), reading.auto_commit(9)), (1, Some(9)));
    assert_eq!(reading.progress.settle_record(old, false), Returned::Accepted);
    assert_eq!((reading.progress.in_flight(reading.of), reading.auto_commit(9)), (0, Some(9)));
}

#[test]
fn an_acknowledgement_after_the_last_commit_is_too_late() {
    let mut reading = Reading::new(None);
    let receipt = reading.stream(0);
    reading.progress.seal(reading.of);
    assert_eq!(reading.progress.settle_record(receipt, true), Returned::TooLate);
    assert_eq!(reading.auto_commit(1), Some(0));
}

#[test]
fn a_start_counts_after_a_poll_and_one_that_was_given_also_for_a_commit_by_hand() {
    for given in [None, Some(40)] {
        let mut reading = Reading::new(given);
        if given.is_none() {
            reading.reset(None, 40);
        }
        assert_eq!(
            (reading.auto_commit(40), reading.commit(40, CommitKind::ByHand)),
            (None, given)
        );
        reading.progress.note_polls(1);
        assert_eq!(reading.auto_commit(40), Some(40));
    }
}

#[test]
fn a_batch_is_given_back_to_where_the_log_has_since_diverged_and_not_at_all_after_a_seek() {
    let mut reading = Reading::new(None);
    let stamp = reading.token().serial();
    let resume = |reading: &Reading, stamp| {
        reading.progress.resume_point(reading.of, stamp, Position::at(90)).map(|at| at.offset)
    };
    assert_eq!(resume(&reading, stamp), Some(90));
    reading.reset(100, 80);
    let later_stamp = reading.token().serial();
    assert_eq!((resume(&reading, stamp), resume(&reading, later_stamp)), (Some(80), Some(90)));

    let token = reading.token();
    reading.progress.forget_work(token);
    assert_eq!(resume(&reading, later_stamp), None);
}
