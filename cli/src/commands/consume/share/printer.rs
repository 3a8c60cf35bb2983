//! Holds each record until it has been written out, and only then accepts it.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use gracchus::share::{ShareBatch, ShareRecord};

use super::appetite::Appetite;
use crate::commands::consume::progress::Progress;
use crate::output::{Decoded, Output, Room};

pub struct Printer {
    output: Output,
    /// The records of the lines that follow the accepted ones.
    held: VecDeque<ShareRecord>,
    accepted: u64,
    limit: u64,
    pub appetite: Appetite,
    progress: Option<Progress>,
}

impl Printer {
    pub fn new(output: Output, progress: Option<Progress>, limit: Option<u64>) -> Self {
        let (held, appetite) = (VecDeque::new(), Appetite::default());
        Self { output, held, accepted: 0, limit: limit.unwrap_or(u64::MAX), appetite, progress }
    }

    pub fn accepted(&self) -> u64 {
        self.accepted
    }

    pub fn holds_records(&self) -> bool {
        !self.held.is_empty()
    }

    /// How many records to ask for next, which is none once `--count` is reached.
    pub fn wants(&self) -> usize {
        let left = self.limit - self.accepted - self.held.len() as u64;
        left.min(self.appetite.records() as u64) as usize
    }

    /// The batch must be no larger than [`wants`](Self::wants) said. If it has been `decoded`, the
    /// records beyond those are released.
    pub fn push(&mut self, batch: ShareBatch, decoded: Option<&[Decoded]>, waited: Duration) {
        let (count, decoded) = decoded.map_or((batch.len(), &[][..]), |all| (all.len(), all));
        self.output.push(&batch, count, Some(batch.delivery_count()), decoded);
        self.appetite.note_batch(batch.len(), self.output.waiting_bytes(), waited);
        for (index, record) in batch.into_iter().enumerate() {
            match decoded.get(index) {
                Some(Decoded::Rejected) => record.reject(),
                _ if index < count => self.held.push_back(record),
                _ => record.release(),
            }
        }
    }

    /// Writes out what is held, and then waits for `room` if that is given. With neither to do, it
    /// returns only if the reader leaves. Tells whether there is room. Cancel safe.
    pub async fn advance(&mut self, room: Option<&mut Room>) -> io::Result<bool> {
        if let Some(room) = room.filter(|_| self.output.is_flushed()) {
            return room.wait().await.map(|()| true);
        }
        let outcome = self.output.flush_some().await;
        self.accept_written();
        if self.output.is_flushed() {
            // Any that are left were abandoned, or cut off by a failure.
            self.release_from(0);
        }
        outcome.map(|()| false)
    }

    pub fn accept_written(&mut self) {
        let written = self.output.lines_written().saturating_sub(self.accepted) as usize;
        let written = written.min(self.held.len());
        self.held.drain(..written).for_each(ShareRecord::accept);
        self.accepted += written as u64;
    }

    /// Releases every record whose line has not been begun.
    pub fn release_unbegun(&mut self) {
        let begun = self.output.abandon().saturating_sub(self.accepted);
        self.release_from(begun as usize);
        self.accept_written();
    }

    /// Also gives up on a line that is partly written.
    pub fn release_unwritten(&mut self) {
        self.release_unbegun();
        self.release_from(0);
    }

    fn release_from(&mut self, index: usize) {
        self.held.drain(index.min(self.held.len())..).for_each(ShareRecord::release);
    }

    pub fn draw_progress(&mut self) {
        if let Some(progress) = &mut self.progress {
            progress.draw(self.accepted, None);
        }
    }
}
