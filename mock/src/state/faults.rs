//! The fault rules in force.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::fault::Reaction;
use crate::{Fault, FaultHandle, Request};

/// What a rule shares with its handle.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub hits: AtomicUsize,
    pub removed: AtomicBool,
}

#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<(Fault, Arc<Progress>)>);

impl Faults {
    pub fn add(&mut self, fault: Fault) -> FaultHandle {
        let progress = Arc::<Progress>::default();
        self.0.push((fault, progress.clone()));
        FaultHandle(progress)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn react_to(&mut self, request: &Request) -> Reaction {
        self.0.retain(|(fault, progress)| {
            !progress.removed.load(Ordering::SeqCst)
                && progress.hits.load(Ordering::SeqCst) < fault.times
        });
        for (fault, progress) in self.0.iter_mut().filter(|(fault, _)| fault.matches(request)) {
            if fault.skip == 0 {
                progress.hits.fetch_add(1, Ordering::SeqCst);
                return fault.reaction.clone();
            }
            fault.skip -= 1;
        }
        Reaction::default()
    }
}
