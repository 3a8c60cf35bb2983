//! What the application has done with each record, and so what may be committed.
//!
//! Records are known by their values, since a truncated or recreated log uses an offset twice.

use std::collections::BTreeMap;

use gracchus::{ConsumerHandle, Error, Record, TopicPartition};

use crate::history::{Fate, History, Id, Stored, Written, id_of};
use crate::world::SeededWorld;

#[derive(Debug, Clone, Copy, Default)]
struct Entry {
    handed_out: bool,
    /// How many copies the application has that it has neither finished nor given up.
    held: u32,
    finished: bool,
    /// It is in a damaged batch that the application chose to do without.
    skipped: bool,
}

#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    /// The highest offset that the application chose freely. It answers for all below that, in
    /// whichever log the offset comes to be used.
    chosen: BTreeMap<TopicPartition, i64>,
    /// The commits that the story has told of, with their metadata.
    told: BTreeMap<TopicPartition, (Stored, String)>,
    last_handed_out: Option<(TopicPartition, i64)>,
}

/// What the application does.
impl Ledger {
    /// Checks that the record was written there, and that no reader jumped over a record to get
    /// to it, as one would with an offset of another log.
    pub fn hand_out(&mut self, world: &SeededWorld, record: Record<'_>) {
        let partition = record.topic_partition();
        let (history, written) = world.origin(record);
        assert_ne!(written.fate, Fate::Hidden, "{record:?} is not committed");
        let mut before = history.due(0..written.offset).rev();
        let previous = before.find(|it| it.id < written.id && !self.is_excused(partition, it));
        if let Some(missed) = previous.filter(|it| !self.entry(it.id).handed_out) {
            let missed = self.describe(world, history, missed);
            panic!("{partition}: offset {} is handed out before {missed}", written.offset);
        }
        self.note_handed_out(record);
    }

    /// For a reader that may see a partition's records in any order.
    pub fn note_handed_out(&mut self, record: Record<'_>) {
        self.entry_mut(id_of(record)).handed_out = true;
        self.last_handed_out = Some((record.topic_partition().clone(), record.offset()));
    }

    /// No commit may pass a held record, even one that is no longer in the log.
    pub fn hold(&mut self, id: Id) {
        self.entry_mut(id).held += 1;
    }

    /// Gives the record up unfinished, so that it matters only if it is still in the log.
    pub fn release(&mut self, id: Id) {
        self.entry_mut(id).held -= 1;
    }

    pub fn release_all(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.held = 0);
    }

    /// Tells whether this is the first time.
    pub fn finish(&mut self, record: Record<'_>) -> bool {
        self.finish_id(id_of(record))
    }

    pub fn finish_id(&mut self, id: Id) -> bool {
        let entry = self.entry_mut(id);
        entry.held = entry.held.saturating_sub(1);
        !std::mem::replace(&mut entry.finished, true)
    }

    pub fn choose(&mut self, partition: &TopicPartition, offset: i64) {
        let chosen = self.chosen.entry(partition.clone()).or_default();
        *chosen = offset.max(*chosen);
    }

    /// Mostly skips the batch that `error` is about, if the log's copy of it is damaged. Gives the
    /// offset at which the partition then goes on.
    pub fn skip(
        &mut self,
        world: &mut SeededWorld,
        consumer: &ConsumerHandle,
        error: &Error,
    ) -> Option<i64> {
        let partition = error.topic_partition()?;
        let next = error.resume_offset()?;
        let batch = world.histories.get(partition)?.damaged_until(next)?.start..next;
        if world.changes.rng.u8(..4) == 0 {
            return None;
        }
        let is_skipped = consumer.skip(error);
        world.tell(format_args!("skip {partition} {batch:?}: {is_skipped}"));
        for record in world.histories[partition].due(batch).filter(|_| is_skipped) {
            let entry = self.entry_mut(record.id);
            entry.skipped |= entry.held == 0;
        }
        is_skipped.then_some(next)
    }

    pub fn is_finished(&self, id: Id) -> bool {
        self.entry(id).finished
    }

    pub fn is_skipped(&self, id: Id) -> bool {
        self.entry(id).skipped
    }

    pub fn last_handed_out(&self) -> Option<(TopicPartition, i64)> {
        self.last_handed_out.clone()
    }

    pub fn chosen(&self, partition: &TopicPartition) -> i64 {
        self.chosen.get(partition).copied().unwrap_or(0)
    }
}

/// What follows from it.
impl Ledger {
    /// Gives the partitions whose commit has changed since the last call.
    pub fn check_commits(&mut self, world: &SeededWorld) -> Vec<TopicPartition> {
        let mut changed = Vec::new();
        for (partition, history) in &world.histories {
            let Some(last) = world.last_commit(partition) else { continue };
            let commit = (last, world.last_metadata(partition));
            if self.told.get(partition) != Some(&commit) {
                world.tell(format_args!("the group has {partition} at {commit:?}"));
                self.told.insert(partition.clone(), commit);
                self.check_list(world, partition);
                changed.push(partition.clone());
            }
            // The broker keeps only the last commit's epoch. The lowest epoch claims the least.
            let highest = world.commits(partition).into_iter().max().filter(|it| *it > last.offset);
            let earlier = highest.map(|offset| Stored { offset, epoch: Some(0) });
            for (what, stored) in [("the commit", Some(last)), ("an earlier commit", earlier)] {
                let Some(stored) = stored else { continue };
                let finished = |id| self.entry(id).finished;
                if let Some(breach) = self.breach(world, partition, history, stored, finished) {
                    panic!("{partition}: {what} {breach}");
                }
            }
        }
        changed
    }

    /// The next owner passes over what a commit lists.
    fn check_list(&self, world: &SeededWorld, partition: &TopicPartition) {
        let is_owed = |it: &&Written| {
            it.fate == Fate::Due && !self.is_finished(it.id) && !self.is_excused(partition, it)
        };
        if let Some(owed) = world.listed(partition).into_iter().find(is_owed) {
            let owed = self.describe(world, &world.histories[partition], owed);
            panic!("{partition}: the commit lists {owed}");
        }
    }

    /// What is wrong with storing this offset, if anything.
    pub fn breach(
        &self,
        world: &SeededWorld,
        partition: &TopicPartition,
        history: &History,
        stored: Stored,
        is_finished: impl Fn(Id) -> bool,
    ) -> Option<String> {
        let Stored { offset, epoch } = stored;
        // ListOffsets goes by name, so a client that has not heard of a deletion may take an offset
        // of the new topic for one of the old. That does no harm, since it can never be used.
        if offset > history.highest_end.max(self.chosen(partition)) && !world.is_deleted(history) {
            let (end, log) = (history.highest_end, world.describe(history));
            return Some(format!(
                "{offset} is of another log, since this never passed {end} ({log})"
            ));
        }
        let passed = history.written().find(|record| {
            !is_finished(record.id)
                && history.passes(stored, record)
                && (record.fate == Fate::Due || self.entry(record.id).held > 0)
                && !self.is_excused(partition, record)
        })?;
        let passed = self.describe(world, history, passed);
        Some(format!("{offset} with epoch {epoch:?} passes {passed}"))
    }

    /// The first record of each partition that is still owed to the application.
    pub fn owed(&self, world: &SeededWorld) -> Vec<String> {
        let first = |(partition, history): (&TopicPartition, &History)| {
            let mut due = history.due(0..i64::MAX);
            let owed =
                due.find(|it| !self.entry(it.id).finished && !self.is_excused(partition, it));
            owed.map(|owed| format!("{partition}: {}", self.describe(world, history, owed)))
        };
        world.histories.iter().filter_map(first).collect()
    }

    pub fn is_excused(&self, partition: &TopicPartition, record: &Written) -> bool {
        self.is_skipped(record.id) || record.offset < self.chosen(partition)
    }

    fn describe(&self, world: &SeededWorld, history: &History, record: &Written) -> String {
        let standing = match self.entry(record.id) {
            Entry { held: 1.., .. } => "held by the application",
            Entry { handed_out: true, .. } => "not finished",
            _ => "was never handed out",
        };
        let Written { id, offset, fate, .. } = record;
        let log = world.describe(history);
        format!("value {id} at offset {offset}, which is {fate:?} and {standing} ({log})")
    }

    fn entry(&self, id: Id) -> Entry {
        self.entries.get(id).copied().unwrap_or_default()
    }

    fn entry_mut(&mut self, id: Id) -> &mut Entry {
        self.entries.resize(self.entries.len().max(id + 1), Entry::default());
        &mut self.entries[id]
    }
}
