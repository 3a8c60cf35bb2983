//! Telling the application what came of its acknowledgements.

use std::mem::take;

use gracchus_protocol::messages::share::AcknowledgeType;

use super::acknowledgements::Acknowledgements;
use super::effects::Effects;
use super::offsets;
use crate::{Error, Result};

/// A flush lists no more failures than this. The metrics count them all.
const MAX_UNHEARD: usize = 100;

/// Records, by what their brokers answered.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub accepted: u64,
    pub released: u64,
    pub rejected: u64,
    pub failed: u64,
}

/// How many acknowledgements had failed when a flush began.
pub struct Flush(u64);

#[derive(Default)]
pub struct Outcomes {
    counts: Counts,
    /// The failures since the last flush.
    unheard: Vec<Error>,
    latest: Option<Error>,
    /// Whether no flush has ended and no records have arrived since the latest failure.
    is_recent: bool,
    /// The acquisition that was last warned of. Its other records would only repeat the warning.
    warned_of: Option<u64>,
}

impl Outcomes {
    pub fn confirm(&mut self, sent: Acknowledgements, effects: &mut Effects) {
        for run in &sent.runs {
            let total = match run.kind {
                AcknowledgeType::Accept => &mut self.counts.accepted,
                AcknowledgeType::Release => &mut self.counts.released,
                AcknowledgeType::Reject => &mut self.counts.rejected,
                AcknowledgeType::Gap | AcknowledgeType::Renew => continue,
            };
            *total = total.saturating_add(offsets::count(&run.offsets));
        }
        effects.wake_all(sent.receipts.iter().filter_map(|receipt| receipt.fill(Ok(()))));
    }

    /// A release or a gap that fails is told only to one who waits for it: the lock ends anyway.
    pub fn fail(&mut self, of: u64, failed: Acknowledgements, why: &Error, effects: &mut Effects) {
        let error = why.clone().in_doubt(failed.is_in_doubt);
        effects.wake_all(failed.receipts.iter().filter_map(|it| it.fill(Err(error.clone()))));

        let is_final = |kind| matches!(kind, AcknowledgeType::Accept | AcknowledgeType::Reject);
        let runs = failed.runs.iter().filter(|run| is_final(run.kind));
        let Some(first) = runs.clone().map(|run| run.offsets.start).min() else { return };
        let records: u64 = runs.map(|run| offsets::count(&run.offsets)).sum();
        self.counts.failed = self.counts.failed.saturating_add(records);
        let error = error.with_offset(first);
        if self.warned_of.replace(of) != Some(of) {
            tracing::warn!(
                "an acknowledgement is not confirmed, so its record may come again: {error}"
            );
        }
        if self.unheard.len() < MAX_UNHEARD {
            self.unheard.push(error.clone());
        }
        (self.latest, self.is_recent) = (Some(error), true);
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn begin_flush(&self) -> Flush {
        Flush(self.counts.failed)
    }

    /// A failure during the flush counts even if another flush has reported it already.
    pub fn end_flush(&mut self, Flush(failed_before): Flush) -> Result<()> {
        self.is_recent = false;
        let meanwhile = self.latest.clone().filter(|_| self.counts.failed > failed_before);
        let failures = if self.unheard.is_empty() {
            Vec::from_iter(meanwhile)
        } else {
            take(&mut self.unheard)
        };
        Error::combine(failures).map_or(Ok(()), Err)
    }

    /// The application has gone on to other records, so what failed before is no news for `close`.
    pub fn move_on(&mut self) {
        self.is_recent = false;
    }

    pub fn take_recent(&mut self) -> Result<()> {
        self.latest.clone().filter(|_| take(&mut self.is_recent)).map_or(Ok(()), Err)
    }
}
