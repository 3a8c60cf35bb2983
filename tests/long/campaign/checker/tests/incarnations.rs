//! The volatile topic, and the writers that send to it by key.

use super::*;
use crate::checker::incarnations::SPREADING_TIME;

const KEYED: WorkerId = 5;
const END: u64 = HEALED + RECOVERY_LIMIT;

/// The `nth` record of the key 0.
const fn nth(nth: u64) -> Id {
    id(KEYED, nth * KEYS as u64)
}

impl History {
    fn writing(self, record: Id, offset: i64) -> Self {
        self.then(KEYED, Fact::SendingByKey { record })
            .then(KEYED, Fact::Written { record, offset })
    }

    fn holding(self, created_at: u64, read_at: u64, partitions: &[&[Id]]) -> Self {
        let numbered = |records: &&[Id]| (0..).zip(records.iter().copied()).collect();
        let partitions = partitions.iter().map(numbered).collect();
        self.then(CONDUCTOR, Fact::Incarnation { created_at, read_at, partitions })
    }
}

/// The first record is written, and the outcome of the second is unknown.
fn sent() -> History {
    History::sound().writing(nth(0), 0).then(KEYED, Fact::SendingByKey { record: nth(1) })
}

#[test]
fn a_written_record_is_lost_only_if_the_topic_must_have_held_it_when_it_was_read() {
    sent().holding(0, END, &[&[nth(0)]]).shows(&[]);
    sent().holding(0, END, &[&[nth(0), nth(1)]]).shows(&[]);
    sent().holding(0, END, &[&[]]).shows(&[Lost]);
    let at = sent().entry(Fact::SendingByKey { record: nth(0) }).at;
    sent().holding(0, at, &[&[]]).shows(&[]);
    sent().holding(at - SPREADING_TIME + 1, END, &[&[]]).shows(&[]);
}

#[test]
fn a_record_must_not_repeat_in_one_incarnation_or_in_the_next() {
    sent().holding(0, END, &[&[nth(0), nth(1), nth(1)]]).shows(&[Duplicated]);
    let first = sent().holding(0, END, &[&[nth(0), nth(1)]]);
    first.holding(END, END, &[&[nth(1)]]).shows(&[Duplicated]);
}

#[test]
fn a_record_must_be_where_its_writer_was_told_and_nowhere_if_it_was_refused() {
    History::sound()
        .writing(nth(0), 1)
        .holding(0, END, &[&[nth(0)]])
        .shows(&[TwoValuesAtOneOffset]);
    let refused = sent().then(KEYED, Fact::NotWritten { record: nth(1) });
    refused.holding(0, END, &[&[nth(0), nth(1)]]).shows(&[AbortedRead]);
    sent().holding(0, END, &[&[nth(0), nth(2)]]).shows(&[AbortedRead]);
}

#[test]
fn a_key_keeps_to_one_partition_and_to_its_order() {
    sent().holding(0, END, &[&[nth(0)], &[nth(1)]]).shows(&[SplitKey]);
    let third = sent().then(KEYED, Fact::SendingByKey { record: nth(2) });
    third.holding(0, END, &[&[nth(0), nth(2), nth(1)]]).shows(&[Reordered]);
}

#[test]
fn a_keyed_writer_has_stalled_unless_every_key_is_written_again() {
    let writing = |keys: u8| {
        let started = History::sound().then(KEYED, Fact::Started(Role::Keyed));
        let mut history =
            (0..keys).fold(started, |history, key| history.writing(id(KEYED, key.into()), 0));
        history.0.iter_mut().filter(|it| it.by == KEYED).for_each(|it| it.at = HEALED + SECOND);
        history
    };
    writing(KEYS).shows(&[]);
    writing(KEYS - 1).shows(&[Stall]);
}
