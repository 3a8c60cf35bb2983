//! Everything that was ever written to one partition, in one incarnation of its topic.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    /// A consumer that passes this record without handing it out has lost it.
    Due,
    /// It was compacted away, deleted or cut off, perhaps after it had been fetched.
    Removed,
    /// It is aborted or undecided, and the consumer reads committed records only.
    Hidden,
}

/// A record's number among all that a run writes, which is also in its value.
pub type Id = usize;

pub fn value_of(id: Id) -> String {
    format!("value {id}")
}

pub fn id_of(record: gracchus::Record<'_>) -> Id {
    id_in(record.value())
}

pub fn id_in(value: Option<&[u8]>) -> Id {
    let text = value.and_then(|value| str::from_utf8(value).ok());
    let id = text.and_then(|text| text.strip_prefix("value ")?.parse().ok());
    id.unwrap_or_else(|| panic!("nobody wrote the value {value:?}"))
}

#[derive(Debug, Clone, Copy)]
pub struct Written {
    pub id: Id,
    pub offset: i64,
    pub fate: Fate,
    /// How often the log had been truncated when it was written.
    truncations: usize,
}

/// An offset as a commit or a checkpoint stores it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stored {
    pub offset: i64,
    pub epoch: Option<i32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Truncation {
    pub offset: i64,
    /// The last leader epoch before it.
    pub epoch: i32,
}

impl Truncation {
    /// Whether a reader that resumes at `stored` is sent back to here.
    fn sends_back(&self, stored: Stored) -> bool {
        stored.offset > self.offset && stored.epoch.is_some_and(|epoch| epoch <= self.epoch)
    }
}

#[derive(Default)]
pub struct History {
    /// How many topics had been created, with this incarnation of this one.
    pub incarnation: u64,
    /// The highest that the end of the log has been.
    pub highest_end: i64,
    /// The offsets of the batches that can be damaged, and of those that are.
    pub intact: Vec<Range<i64>>,
    pub damaged: Vec<Range<i64>>,
    /// No truncation may go below this.
    pub floor: i64,
    records: BTreeMap<i64, Written>,
    cut_off: Vec<Written>,
    truncations: Vec<Truncation>,
}

impl History {
    pub fn new(incarnation: u64) -> Self {
        Self { incarnation, ..Self::default() }
    }

    pub fn add_batch(&mut self, offsets: Range<i64>, ids: Range<Id>, fate: Fate) {
        // Where offsets are used twice, an error does not say which of the batches it is about.
        if offsets.start >= self.highest_end {
            self.intact.push(offsets.clone());
        }
        self.highest_end = self.highest_end.max(offsets.end);
        let truncations = self.truncations.len();
        let written = |(offset, id)| (offset, Written { id, offset, fate, truncations });
        self.records.extend(offsets.zip(ids).map(written));
    }

    /// The embedded broker would leave a transaction open for ever if its marker were cut off.
    pub fn add_marker(&mut self, end: i64) {
        self.floor = end;
        self.highest_end = self.highest_end.max(end);
    }

    /// Does nothing if the records are no longer in this log.
    pub fn reveal(&mut self, ids: &Range<Id>) {
        let revealed = self.records.values_mut().filter(|record| ids.contains(&record.id));
        revealed.for_each(|record| record.fate = Fate::Due);
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(i64) -> bool) {
        for record in self.records.values_mut() {
            if record.fate == Fate::Due && !is_kept(record.offset) {
                record.fate = Fate::Removed;
            }
        }
    }

    pub fn truncate(&mut self, truncation: Truncation) {
        for mut record in self.records.split_off(&truncation.offset).into_values() {
            if record.fate == Fate::Due {
                record.fate = Fate::Removed;
            }
            self.cut_off.push(record);
        }
        self.intact.retain(|batch| batch.end <= truncation.offset);
        self.truncations.push(truncation);
    }

    pub fn truncations(&self) -> &[Truncation] {
        &self.truncations
    }

    /// Every record, whether it is still in the log or not.
    pub fn written(&self) -> impl Iterator<Item = &Written> {
        self.records.values().chain(&self.cut_off)
    }

    pub fn due(&self, offsets: Range<i64>) -> impl DoubleEndedIterator<Item = &Written> {
        self.records.range(offsets).map(|(_, record)| record).filter(|it| it.fate == Fate::Due)
    }

    /// The damaged batch that a skip to `next` passes. The client passes one that has been compacted
    /// in several steps, since it cannot trust what the header says of its end.
    pub fn damaged_until(&self, next: i64) -> Option<&Range<i64>> {
        self.damaged.iter().find(|batch| batch.contains(&(next - 1)))
    }

    /// Whether reading from either offset gives the same due records.
    pub fn same_place(&self, a: i64, b: i64) -> bool {
        self.due(a.min(b)..a.max(b)).next().is_none()
    }

    /// Whether `stored` says that the record is done with. An offset from before a truncation says
    /// nothing of the records that were written in the place of those cut off.
    pub fn passes(&self, stored: Stored, record: &Written) -> bool {
        record.offset < stored.offset
            && !self.truncations[..record.truncations].iter().any(|truncation| {
                truncation.offset <= record.offset && truncation.sends_back(stored)
            })
    }

    pub fn find(&self, offset: i64, id: Id) -> Option<&Written> {
        let mut candidates = self.records.get(&offset).into_iter().chain(&self.cut_off);
        candidates.find(|record| (record.offset, record.id) == (offset, id))
    }
}
