//! A group whose members run handlers by key.

use super::*;

const EARLIER: WorkerId = 5;
const LATER: WorkerId = 6;
const KEYED: Place = Place(Topic::Plain, 1);
/// The records at the even offsets have one key, and those at the odd offsets another.
const LENGTH: i64 = 6;

fn record(offset: i64) -> Id {
    id(WRITER, (offset as u64 + 1) * Id::from(KEYS) + offset as u64 % 2)
}

fn trying(offset: i64) -> Fact {
    Fact::Trying { place: KEYED, offset, record: record(offset) }
}

fn tried(offset: i64, is_handled: bool) -> Fact {
    Fact::Tried { place: KEYED, offset, is_handled }
}

fn handler_commit(offset: i64) -> Fact {
    Fact::GroupCommit { group: Group::Handlers, place: KEYED, offset }
}

fn listed(offsets: std::ops::Range<i64>) -> Fact {
    Fact::Listed { group: Group::Handlers, place: KEYED, offsets }
}

impl History {
    /// The first owner dies with offset 0 running, after it has had 1 listed and has handled 3. The
    /// second repeats 3, and makes 4 a dead letter.
    fn with_handlers() -> Self {
        let mut history = Self(vec![Entry { at: HEALED, by: CONDUCTOR, fact: Fact::Healed }]);
        let records = Vec::from_iter((0..LENGTH).map(|offset| (offset, record(offset))));
        for &(_, record) in &records {
            let fact = Fact::Sending { place: KEYED, record, transaction: None };
            history.0.push(Entry { at: HEALED + SETTLING_TIME, by: WRITER, fact });
        }
        let begin = [Fact::Started(Role::Handler), Fact::Assigned(vec![KEYED])];
        (history.all(EARLIER, begin.clone()).then(EARLIER, trying(0)).handling(EARLIER, &[1]))
            .all(CONDUCTOR, [handler_commit(0), listed(1..2)])
            .handling(EARLIER, &[3])
            .all(LATER, begin)
            .handling(LATER, &[0, 2, 3, 5])
            .all(LATER, [trying(4), tried(4, false), trying(4), tried(4, false)])
            .all(CONDUCTOR, [handler_commit(LENGTH), Fact::DeadLetters(vec![record(4)])])
            .storing(KEYED, records)
    }

    fn handling(self, by: WorkerId, offsets: &[i64]) -> Self {
        self.all(by, offsets.iter().flat_map(|offset| [trying(*offset), tried(*offset, true)]))
    }

    fn assigned_again(self) -> Self {
        self.then(LATER, Fact::Assigned(vec![KEYED]))
    }
}

#[test]
fn retries_dead_letters_and_repeats_of_the_end_of_a_key_are_sound() {
    History::with_handlers().shows(&[]);
    History::with_handlers().assigned_again().handling(LATER, &[3, 5]).shows(&[]);
}

#[test]
fn a_record_that_failed_must_be_a_dead_letter_and_no_other_may_be() {
    let with_letters = |offsets: &[i64]| {
        let letters = Fact::DeadLetters(offsets.iter().copied().map(record).collect());
        History::with_handlers().replace(Fact::DeadLetters(vec![record(4)]), letters)
    };
    with_letters(&[]).shows(&[Unseen, CommitAhead]);
    with_letters(&[4, 5]).shows(&[Unexpected]);
}

#[test]
fn neither_a_commit_nor_its_list_may_cover_an_unfinished_record() {
    History::with_handlers().replace(handler_commit(0), handler_commit(1)).shows(&[CommitAhead]);
    History::with_handlers().replace(listed(1..2), listed(1..3)).shows(&[CommitAhead]);
    History::with_handlers().replace(listed(1..2), listed(3..4)).shows(&[CommitAhead]);
}

#[test]
fn a_record_may_not_begin_before_the_last_of_its_key_is_finished() {
    History::with_handlers().moving(trying(2), HEALED + SETTLING_TIME).shows(&[Reordered]);
}

#[test]
fn an_owner_may_neither_repeat_a_record_nor_go_back_nor_repeat_a_key_in_part() {
    History::with_handlers().handling(LATER, &[5]).shows(&[Duplicated]);
    History::with_handlers().handling(LATER, &[3]).shows(&[Reordered]);
    History::with_handlers().assigned_again().handling(LATER, &[1, 5]).shows(&[Skipped]);
}

#[test]
fn a_member_may_not_run_one_key_twice_at_once_even_across_ownerships() {
    let running = History::with_handlers().assigned_again().then(LATER, trying(3));
    running.assigned_again().then(LATER, trying(5)).shows(&[Overlap]);
}

#[test]
fn a_member_may_not_run_more_handlers_than_its_concurrency() {
    // Only records that nobody wrote have enough keys.
    let running = |count: usize| {
        let stray = |at| Fact::Trying { place: KEYED, offset: LENGTH + at as i64, record: at };
        History::with_handlers().all(LATER, (0..count as Id).map(stray))
    };
    running(CONCURRENCY).shows(&[AbortedRead]);
    running(CONCURRENCY + 1).shows(&[AbortedRead, Overlap]);
}

#[test]
fn a_handler_is_judged_by_the_content_of_its_record() {
    let other = Fact::Trying { place: KEYED, offset: 5, record: record(3) };
    History::with_handlers().replace(trying(5), other).shows(&[TwoValuesAtOneOffset]);
}

#[test]
fn a_member_whose_handler_is_never_called_has_stalled() {
    History::with_handlers().then(LATER + 1, Fact::Started(Role::Handler)).shows(&[Stall]);
}
