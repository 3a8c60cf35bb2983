//! A group whose members acknowledge records in any order.

use super::*;

const STREAMER: WorkerId = 5;
const STARTED: Fact = Fact::Started(Role::Member(Group::Streams));

impl History {
    /// The member loses the plain topic with offset 2 in flight, and is then given it again.
    fn with_streams() -> Self {
        let ledger = COMMITTED.map(|record| Fact::Polled { place: LEDGER, records: vec![record] });
        let facts = [
            vec![STARTED, Fact::Assigned(vec![PLAIN, LEDGER])],
            ledger.into(),
            vec![polled(&[0]), polled(&[1]), polled(&[2])],
            vec![acknowledging(1), acknowledging(0), stream_commit(2)],
            vec![Fact::Assigned(vec![PLAIN]), polled(&[2]), polled(&[3]), polled(&[4])],
            vec![acknowledging(4), acknowledging(2), stream_commit(3)],
            vec![acknowledging(2), acknowledging(3), stream_commit(5)],
        ];
        facts.concat().into_iter().fold(Self::sound(), |history, fact| {
            let is_commit = matches!(fact, Fact::GroupCommit { .. });
            history.then(if is_commit { CONDUCTOR } else { STREAMER }, fact)
        })
    }
}

fn acknowledging(offset: i64) -> Fact {
    Fact::Acknowledging { place: PLAIN, offset }
}

fn stream_commit(offset: i64) -> Fact {
    Fact::GroupCommit { group: Group::Streams, place: PLAIN, offset }
}

#[test]
fn acknowledgements_out_of_order_and_repeats_in_a_new_ownership_are_sound() {
    History::with_streams().shows(&[]);
}

#[test]
fn a_commit_may_not_pass_a_record_in_flight_although_later_ones_are_acknowledged() {
    History::with_streams().replace(stream_commit(3), stream_commit(5)).shows(&[CommitAhead]);
    History::with_streams().without(acknowledging(0)).shows(&[CommitAhead]);
}

#[test]
fn a_stream_may_not_repeat_a_record_within_an_ownership() {
    History::with_streams().then(STREAMER, polled(&[4])).shows(&[Duplicated]);
    History::with_streams().then(STREAMER, polled(&[3])).shows(&[Reordered]);
}

#[test]
fn a_stream_may_not_skip_a_record() {
    let again = || History::with_streams().then(STREAMER, Fact::Assigned(vec![PLAIN]));
    again().then(STREAMER, polled(&[2])).then(STREAMER, polled(&[3])).shows(&[]);
    again().then(STREAMER, polled(&[2])).then(STREAMER, polled(&[4])).shows(&[Skipped]);
}

#[test]
fn a_stream_passes_only_what_is_both_listed_and_acknowledged() {
    let passing = |history: History, offsets| {
        let listed = Fact::Listed { group: Group::Streams, place: PLAIN, offsets };
        let again = history.then(CONDUCTOR, listed).then(STREAMER, Fact::Assigned(vec![PLAIN]));
        again.then(STREAMER, polled(&[2])).then(STREAMER, polled(&[4]))
    };
    passing(History::with_streams(), 3..4).shows(&[]);
    passing(History::with_streams(), 4..5).shows(&[Skipped]);
    let unfinished = History::with_streams().without(acknowledging(3)).without(stream_commit(5));
    passing(unfinished, 3..4).shows(&[Skipped]);
}

#[test]
fn a_member_whose_stream_stays_empty_has_stalled() {
    History::with_streams().then(STREAMER + 1, STARTED).shows(&[Stall]);
}

#[test]
fn acknowledgements_that_are_never_committed_are_a_stall() {
    History::with_streams().without(stream_commit(5)).shows(&[Stall]);
}
