//! Telling apart the gauges of clients, consumers or producers that have the same labels.

use std::collections::BTreeSet;
use std::sync::Mutex;

use metrics::Label;

use crate::runtime::lock;

/// A recorder serves the whole process, so this does too.
static TAKEN: Mutex<BTreeSet<(Vec<String>, u32)>> = Mutex::new(BTreeSet::new());

/// The lowest number that was free among those of one name. Using numbers again keeps a program
/// that replaces its consumers from making ever more series.
pub struct Slot((Vec<String>, u32));

impl Slot {
    pub fn take(name: &[&str]) -> Self {
        let (mut taken, mut slot) = (lock(&TAKEN), (name.iter().map(|&it| it.into()).collect(), 0));
        while taken.contains(&slot) {
            slot.1 += 1;
        }
        taken.insert(slot.clone());
        Self(slot)
    }

    pub fn label(&self) -> Label {
        Label::new("slot", self.0.1.to_string())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&TAKEN).remove(&self.0);
    }
}
