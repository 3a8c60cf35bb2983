//! The failed batches that `flush` reports, unless their senders have all heard of it.

use std::sync::Arc;

use super::batch::Batch;
use crate::producer::completion::Completion;
use crate::{Error, Result};

/// Further failures that nobody has seen are only logged until the next flush.
const MAX_UNSEEN_FAILURES: usize = 1000;

#[derive(Default)]
pub struct Failures(Vec<Failure>);

struct Failure {
    completion: Arc<Completion>,
    records: i32,
    error: Error,
}

impl Failure {
    fn is_unseen(&self) -> bool {
        self.completion.failures_seen() < self.records
    }
}

impl Failures {
    pub fn add(&mut self, batch: &Batch, error: &Error) {
        tracing::warn!(records = batch.count(), "a send failed: {error}");
        if self.0.len() == MAX_UNSEEN_FAILURES {
            self.0.retain(Failure::is_unseen);
        }
        if self.0.len() < MAX_UNSEEN_FAILURES {
            let (completion, records) = (batch.completion().clone(), batch.count());
            self.0.push(Failure { completion, records, error: error.clone() });
        }
    }

    pub fn take_unseen(&mut self) -> Result<()> {
        let unseen = self.0.drain(..).filter(Failure::is_unseen).map(|failure| failure.error);
        Error::combine(unseen.collect()).map_or(Ok(()), Err)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
