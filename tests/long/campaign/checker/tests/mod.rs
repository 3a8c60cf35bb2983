//! A sound history, and then each fault planted in it.

mod handlers;
mod incarnations;
mod progress;
mod shares;
mod streams;

use std::collections::BTreeSet;

use super::Kind::{self, *};
use super::liveness::SETTLING_TIME;
use super::{RECOVERY_LIMIT, check};
use crate::history::*;

const WRITER: WorkerId = 1;
const TRANSACTOR: WorkerId = 2;
const FIRST: WorkerId = 3;
const SECOND_OWNER: WorkerId = 4;
const PLAIN: Place = Place(Topic::Plain, 0);
const LEDGER: Place = Place(Topic::Ledger, 0);
const COPY: Place = Place(Topic::Copy, 0);
const GROUP: Group = Group::Eager;
const HEALED: u64 = 60 * SECOND;

const fn id(worker: WorkerId, number: u64) -> Id {
    (worker as Id) << 32 | number
}

/// The plain topic's records, by offset.
fn plain(offsets: &[i64]) -> Records {
    offsets.iter().map(|offset| (*offset, id(WRITER, *offset as u64))).collect()
}

const COMMITTED: [(i64, Id); 2] = [(0, id(TRANSACTOR, 1)), (1, id(TRANSACTOR, 2))];
const ABORTED: (i64, Id) = (3, id(TRANSACTOR, 4));
const REFUSED: Id = id(WRITER, 8);
const UNKNOWN: Id = id(WRITER, 9);

struct History(Vec<Entry>);

impl History {
    /// The first owner dies with offset 2 in hand, and the second reads that again.
    fn sound() -> Self {
        let mut history = Self(vec![Entry { at: HEALED, by: CONDUCTOR, fact: Fact::Healed }]);
        let mut tell = |by, fact| {
            let at = HEALED + SETTLING_TIME + history.0.len() as u64 * SECOND / 2;
            history.0.push(Entry { at, by, fact });
        };
        tell(WRITER, Fact::Started(Role::Idempotent));
        tell(TRANSACTOR, Fact::Started(Role::Transactional));
        tell(FIRST, Fact::Started(Role::Member(GROUP)));
        tell(SECOND_OWNER, Fact::Started(Role::Member(GROUP)));
        for (offset, record) in plain(&[0, 1, 2, 3, 4]) {
            tell(WRITER, Fact::Sending { place: PLAIN, record, transaction: None });
            tell(WRITER, Fact::Written { record, offset });
        }
        for record in [REFUSED, UNKNOWN] {
            tell(WRITER, Fact::Sending { place: PLAIN, record, transaction: None });
        }
        tell(WRITER, Fact::NotWritten { record: REFUSED });
        for (transaction, records) in [(0, &COMMITTED[..]), (3, &[ABORTED])] {
            let transaction = Some(id(TRANSACTOR, transaction));
            for &(offset, record) in records {
                tell(TRANSACTOR, Fact::Sending { place: LEDGER, record, transaction });
                tell(TRANSACTOR, Fact::Written { record, offset });
            }
        }
        tell(TRANSACTOR, Fact::Committed { transaction: id(TRANSACTOR, 0) });
        tell(TRANSACTOR, Fact::Aborted { transaction: id(TRANSACTOR, 3) });

        tell(FIRST, Fact::Assigned(vec![PLAIN]));
        tell(FIRST, polled(&[0, 1]));
        tell(FIRST, Fact::Processed);
        tell(CONDUCTOR, commit(2));
        tell(FIRST, polled(&[2]));
        tell(SECOND_OWNER, Fact::Assigned(vec![PLAIN, LEDGER]));
        tell(SECOND_OWNER, polled(&[2, 3, 4]));
        tell(SECOND_OWNER, Fact::Processed);
        tell(CONDUCTOR, commit(5));
        tell(SECOND_OWNER, Fact::Polled { place: LEDGER, records: COMMITTED.into() });
        tell(CONDUCTOR, Fact::Stored { place: PLAIN, records: plain(&[0, 1, 2, 3, 4]) });
        tell(CONDUCTOR, Fact::Stored { place: LEDGER, records: COMMITTED.into() });
        tell(CONDUCTOR, Fact::Stored { place: COPY, records: COMMITTED.into() });
        history
    }

    fn entry(&mut self, fact: Fact) -> &mut Entry {
        self.0.iter_mut().find(|entry| entry.fact == fact).unwrap()
    }

    fn replace(mut self, old: Fact, new: Fact) -> Self {
        self.entry(old).fact = new;
        self
    }

    fn moving(mut self, fact: Fact, to: u64) -> Self {
        self.entry(fact).at = to;
        self
    }

    fn without(mut self, fact: Fact) -> Self {
        self.0.retain(|entry| entry.fact != fact);
        self
    }

    fn then(mut self, by: WorkerId, fact: Fact) -> Self {
        self.0.push(Entry { at: self.0.last().unwrap().at + SECOND / 2, by, fact });
        self
    }

    fn all(self, by: WorkerId, facts: impl IntoIterator<Item = Fact>) -> Self {
        facts.into_iter().fold(self, |history, fact| history.then(by, fact))
    }

    /// A later account of a partition replaces the earlier.
    fn storing(self, place: Place, records: Records) -> Self {
        self.then(CONDUCTOR, Fact::Stored { place, records })
    }

    /// The record is in the plain topic at offset 5, and is read.
    fn appending(self, record: Id) -> Self {
        self.storing(PLAIN, [plain(&[0, 1, 2, 3, 4]), vec![(5, record)]].concat())
            .then(SECOND_OWNER, Fact::Polled { place: PLAIN, records: vec![(5, record)] })
    }

    #[track_caller]
    fn shows(&self, expected: &[Kind]) {
        let anomalies = check(&self.0);
        let kinds: BTreeSet<_> = anomalies.iter().map(|anomaly| anomaly.kind).collect();
        assert_eq!(kinds, expected.iter().copied().collect(), "{anomalies:#?}");
    }
}

fn polled(offsets: &[i64]) -> Fact {
    Fact::Polled { place: PLAIN, records: plain(offsets) }
}

fn commit(offset: i64) -> Fact {
    Fact::GroupCommit { group: GROUP, place: PLAIN, offset }
}

#[test]
fn a_sound_history_has_no_anomaly_whatever_became_of_an_unknown_send() {
    History::sound().shows(&[]);
    History::sound().appending(UNKNOWN).shows(&[]);
}

#[test]
fn an_acknowledged_write_that_is_not_stored_is_lost() {
    History::sound().then(WRITER, Fact::Written { record: UNKNOWN, offset: 5 }).shows(&[Lost]);
    History::sound().then(WRITER, Fact::Proved { record: UNKNOWN }).shows(&[Lost]);
    let transaction = id(TRANSACTOR, 3);
    History::sound()
        .replace(Fact::Aborted { transaction }, Fact::Committed { transaction })
        .shows(&[Lost]);
}

#[test]
fn a_record_stored_twice_or_out_of_order_is_found() {
    History::sound().appending(id(WRITER, 4)).shows(&[Duplicated]);
    let [earlier, later] = [6, 7].map(|number| id(WRITER, number));
    let sending = |record| Fact::Sending { place: PLAIN, record, transaction: None };
    let tail = vec![(5, later), (6, earlier)];
    (History::sound().then(WRITER, sending(earlier)).then(WRITER, sending(later)))
        .storing(PLAIN, [plain(&[0, 1, 2, 3, 4]), tail.clone()].concat())
        .then(SECOND_OWNER, Fact::Polled { place: PLAIN, records: tail })
        .shows(&[Reordered]);
}

#[test]
fn a_record_that_was_refused_aborted_or_never_sent_must_not_appear() {
    History::sound().appending(REFUSED).shows(&[AbortedRead]);
    History::sound().appending(id(77, 0)).shows(&[AbortedRead]);
    let read = Fact::Polled { place: LEDGER, records: vec![ABORTED] };
    History::sound().then(SECOND_OWNER, read).shows(&[AbortedRead]);
}

#[test]
fn half_a_transaction_of_unknown_outcome_is_torn() {
    let transaction = id(TRANSACTOR, 5);
    let sending = |number| Fact::Sending {
        place: LEDGER,
        record: id(TRANSACTOR, number),
        transaction: Some(transaction),
    };
    let half = vec![(5, id(TRANSACTOR, 6))];
    let ledger = [COMMITTED.into(), half.clone()].concat();
    (History::sound().then(TRANSACTOR, sending(6)).then(TRANSACTOR, sending(7)))
        .storing(LEDGER, ledger.clone())
        .storing(COPY, ledger)
        .then(SECOND_OWNER, Fact::Polled { place: LEDGER, records: half })
        .shows(&[Torn]);
}

#[test]
fn two_values_at_one_offset_are_found_from_either_side() {
    let other = Fact::Polled { place: PLAIN, records: vec![(2, UNKNOWN)] };
    History::sound().replace(polled(&[2]), other).shows(&[TwoValuesAtOneOffset]);
    let written = |offset| Fact::Written { record: id(WRITER, 4), offset };
    History::sound().replace(written(4), written(3)).shows(&[TwoValuesAtOneOffset]);
}

#[test]
fn a_copy_must_equal_the_ledger() {
    let [(_, first), (_, second)] = COMMITTED;
    for (copy, kind) in [
        (vec![first], Lost),
        (vec![first, second, second], Duplicated),
        (vec![second, first], Reordered),
        (vec![first, second, ABORTED.1], AbortedRead),
    ] {
        for place in [COPY, Place(Topic::Mirror, 0), Place(Topic::Sunk, 0)] {
            History::sound().storing(place, (0..).zip(copy.clone()).collect()).shows(&[kind]);
        }
    }
}

#[test]
fn a_record_that_a_group_never_reads_is_unseen() {
    History::sound()
        .storing(PLAIN, [plain(&[0, 1, 2, 3, 4]), vec![(5, UNKNOWN)]].concat())
        .shows(&[Unseen]);
}

#[test]
fn a_skip_is_found_even_if_the_record_is_read_later() {
    let reread = |history: History| {
        history
            .then(SECOND_OWNER, Fact::Assigned(vec![PLAIN]))
            .then(SECOND_OWNER, polled(&[2, 3, 4]))
            .then(SECOND_OWNER, Fact::Processed)
            .then(CONDUCTOR, commit(5))
    };
    for gappy in [&[2, 4][..], &[4]] {
        let history = History::sound().replace(polled(&[2, 3, 4]), polled(gappy));
        reread(history.replace(commit(5), commit(2))).shows(&[Skipped]);
    }
}

#[test]
fn an_owner_must_not_be_handed_a_record_again() {
    History::sound().then(SECOND_OWNER, polled(&[4])).shows(&[Duplicated]);
    History::sound().then(SECOND_OWNER, polled(&[3])).shows(&[Reordered]);
}

#[test]
fn an_earlier_owner_that_reads_on_is_found_unless_it_has_just_been_thawed() {
    History::sound().then(FIRST, polled(&[3])).shows(&[TwoOwners]);
    let thawed = || {
        History::sound().then(CONDUCTOR, Fact::Frozen(FIRST)).then(CONDUCTOR, Fact::Thawed(FIRST))
    };
    thawed().then(FIRST, polled(&[3])).shows(&[]);
    thawed().then(FIRST, polled(&[3])).then(FIRST, polled(&[4])).shows(&[TwoOwners]);
}

#[test]
fn a_commit_may_neither_run_ahead_nor_go_back() {
    History::sound().replace(commit(2), commit(3)).shows(&[CommitAhead]);
    History::sound().then(CONDUCTOR, commit(4)).shows(&[CommitBackwards]);
}

#[test]
fn a_writer_or_a_group_that_recovers_late_has_stalled() {
    for late in [
        Fact::Committed { transaction: id(TRANSACTOR, 0) },
        Fact::Polled { place: LEDGER, records: COMMITTED.into() },
    ] {
        let mut history = History::sound();
        history.entry(late).at += RECOVERY_LIMIT;
        history.shows(&[Stall]);
    }
}

#[test]
fn growth_in_memory_tasks_or_sockets_is_a_leak() {
    let living = |usage: fn(u64) -> [u64; 4]| {
        (0..800).map(usage).fold(
            History::sound(),
            |history, [rss_kib, heap_kib, tasks, sockets]| {
                history.then(FIRST, Fact::Usage(Usage { rss_kib, heap_kib, tasks, sockets }))
            },
        )
    };
    living(|second| [9000 + second % 50, 500 + second % 50, 9 + second % 3, 4]).shows(&[]);
    living(|second| [9000 + second * 10, 500, 9, 4]).shows(&[Leak]);
    living(|second| [9000, 500 + second, 9, 4]).shows(&[Leak]);
    living(|second| [9000, 500, 9 + second / 50, 4]).shows(&[Leak]);
    living(|second| [9000, 500, 9, 4 + second / 50]).shows(&[Leak]);
}

#[test]
fn a_crash_is_reported() {
    History::sound().then(FIRST, Fact::Unexpected("a panic".into())).shows(&[Unexpected]);
}
