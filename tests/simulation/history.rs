//! Everything that was ever written to one partition.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    /// A consumer that passes this record without handing it out has lost it.
    Due,
    /// It was compacted away or deleted, perhaps after it had been fetched.
    Removed,
    /// It is aborted or undecided, and the consumer reads committed records only.
    Hidden,
}

#[derive(Default)]
pub struct History {
    records: BTreeMap<i64, (String, Fate)>,
}

impl History {
    pub fn add(&mut self, offset: i64, value: String, fate: Fate) {
        self.records.insert(offset, (value, fate));
    }

    pub fn reveal(&mut self, offset: i64) {
        self.records.get_mut(&offset).unwrap().1 = Fate::Due;
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(i64) -> bool) {
        for (offset, (_, fate)) in &mut self.records {
            if *fate == Fate::Due && !is_kept(*offset) {
                *fate = Fate::Removed;
            }
        }
    }

    pub fn due(&self) -> impl Iterator<Item = i64> {
        self.records.iter().filter(|(_, (_, fate))| *fate == Fate::Due).map(|(offset, _)| *offset)
    }

    /// Whether reading from either offset gives the same due records.
    pub fn same_place(&self, a: i64, b: i64) -> bool {
        self.records.range(a.min(b)..a.max(b)).all(|(_, (_, fate))| *fate != Fate::Due)
    }

    pub fn check(&self, record: gracchus::Record<'_>) {
        let (value, fate) = self.records.get(&record.offset()).expect("a record that nobody wrote");
        assert_ne!(*fate, Fate::Hidden, "{record:?} is not committed");
        assert_eq!(record.value(), Some(value.as_bytes()), "{record:?}");
    }
}
