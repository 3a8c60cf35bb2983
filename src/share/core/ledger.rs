//! All acquisitions that the application or a broker has yet to finish with.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::messages::share::AcknowledgementBatch;

use super::acknowledgements::{Acknowledgements, Run};
use super::acquisition::{Acquisition, Errand, Lock, Terms};
use super::offsets::{Offsets, PartitionId};

/// What one request says of each partition.
pub type Batches = BTreeMap<PartitionId, Vec<AcknowledgementBatch>>;

#[derive(Default)]
pub struct Ledger {
    last_id: u64,
    /// The oldest comes first.
    by_id: BTreeMap<u64, Acquisition>,
}

impl Ledger {
    pub fn add(&mut self, terms: Terms, acquired: Vec<Offsets>) -> Arc<Lock> {
        self.last_id += 1;
        let lock = Lock::new(self.last_id);
        self.by_id.insert(lock.id, Acquisition::new(lock.clone(), terms, acquired));
        lock
    }

    #[inline]
    pub fn get(&mut self, lock: &Lock) -> Option<&mut Acquisition> {
        self.by_id.get_mut(&lock.id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Acquisition> {
        self.by_id.values()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Acquisition> {
        self.by_id.values_mut()
    }

    /// Those whose locks `broker` may still hold.
    pub fn locked_at(&self, broker: i32) -> impl Iterator<Item = &Acquisition> {
        self.all().filter(move |it| it.terms.broker == broker && !it.is_lost())
    }

    pub fn remove(&mut self, lock: &Lock) {
        self.by_id.remove(&lock.id);
    }

    pub fn remove_finished(&mut self) {
        self.by_id.retain(|_, acquisition| !acquisition.is_over());
    }

    /// From when on `broker` has to be sent something for `errand`.
    pub fn due(&self, broker: i32, errand: Errand) -> Option<Instant> {
        self.locked_at(broker).filter_map(|acquisition| acquisition.due(errand)).min()
    }

    /// Takes what can go in one request. A suspect acquisition shares its partition with no other.
    pub fn send(&mut self, broker: i32, errand: Errand, now: Instant) -> Batches {
        let mut chosen = BTreeMap::<PartitionId, (bool, Vec<Run>)>::new();
        let ours = self.all_mut().filter(|it| it.terms.broker == broker);
        for acquisition in ours.filter(|it| it.may_join(errand, now)) {
            let (has_suspect, runs) = chosen.entry(acquisition.terms.partition_id).or_default();
            if runs.is_empty() || !(*has_suspect || acquisition.is_suspect) {
                *has_suspect = acquisition.is_suspect;
                runs.extend(acquisition.send(errand));
            }
        }
        chosen.into_iter().map(|(id, (_, runs))| (id, batches(runs))).collect()
    }
}

fn batches(mut runs: Vec<Run>) -> Vec<AcknowledgementBatch> {
    runs.sort_unstable_by_key(|run| run.offsets.start);
    let mut merged = Acknowledgements::default();
    runs.into_iter().for_each(|run| merged.push(run));
    let batch = |Run { offsets, kind }| AcknowledgementBatch {
        first_offset: offsets.start,
        last_offset: offsets.end - 1,
        types: vec![kind as i8],
    };
    merged.runs.into_iter().map(batch).collect()
}
