//! Judging a job that is to write one output for each input, exactly once.

use std::collections::BTreeMap;

use crate::history::{Fate, History, Id, Written, id_in};
use crate::world::SeededWorld;

pub const OUTPUT: &str = "output";

impl SeededWorld {
    /// How many outputs each input has that are not aborted.
    pub fn outputs(&self) -> BTreeMap<Id, usize> {
        let partitions = 0..self.cluster.partition_count(OUTPUT).unwrap_or(0);
        let logs = partitions.flat_map(|partition| self.cluster.records(OUTPUT, partition));
        let mut counts = BTreeMap::new();
        for output in logs.filter(|record| !record.aborted) {
            *counts.entry(id_in(output.value.as_deref())).or_default() += 1;
        }
        counts
    }

    pub fn first_without_output(
        &self,
        outputs: &BTreeMap<Id, usize>,
        excused: &[Id],
    ) -> Option<Id> {
        let due = self.inputs().filter(|input| input.fate == Fate::Due).map(|input| input.id);
        due.filter(|id| !outputs.contains_key(id) && !excused.contains(id)).min()
    }

    pub fn assert_no_repeats(&self, outputs: &BTreeMap<Id, usize>) {
        for Written { id, fate, .. } in self.inputs() {
            let count = outputs.get(id).copied().unwrap_or(0);
            assert!(count <= usize::from(*fate != Fate::Hidden), "input {id} has {count} outputs");
        }
    }

    fn inputs(&self) -> impl Iterator<Item = &Written> {
        let deleted = self.deleted.iter().map(|(_, history)| history);
        self.histories.values().chain(deleted).flat_map(History::written)
    }
}
