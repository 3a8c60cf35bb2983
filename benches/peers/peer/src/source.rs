use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::{Job, Mode, nanoseconds_since_epoch, report};

const PACE: Duration = Duration::from_micros(100);
/// Sent without a stamp, so that neither side's start-up is timed.
const LEAD_IN_RECORDS: u64 = 5000;
const PACED_VALUE_BYTES: usize = 100;

/// The values that a producer sends. When pacing, `next` blocks the thread until one is due.
pub struct Source {
    sent: u64,
    records: u64,
    kind: Kind,
}

enum Kind {
    Lines { lines: Vec<&'static [u8]>, next: usize },
    Stamps { due: Option<Instant> },
}

impl Source {
    pub fn new(job: &Job) -> Result<Self> {
        if job.mode == Mode::Pace {
            let records = LEAD_IN_RECORDS + job.records;
            return Ok(Self { sent: 0, records, kind: Kind::Stamps { due: None } });
        }
        let path = job.values_file.as_ref().context("values=FILE must be set")?;
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
        let lines = text.leak().lines().map(str::as_bytes).collect();
        Ok(Self { sent: 0, records: job.records, kind: Kind::Lines { lines, next: 0 } })
    }

    /// Prints the result and blocks this thread. Call it once every record is acknowledged.
    pub fn finish(self) -> ! {
        report(format_args!("records={}", self.sent))
    }
}

impl Iterator for Source {
    type Item = &'static [u8];

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.sent == self.records {
            return None;
        }
        self.sent += 1;
        match &mut self.kind {
            Kind::Lines { lines, next } => {
                let line = *lines.get(*next)?;
                *next = if *next + 1 == lines.len() { 0 } else { *next + 1 };
                Some(line)
            }
            Kind::Stamps { due } => Some(paced_value(due, self.sent > LEAD_IN_RECORDS)),
        }
    }
}

#[cold]
fn paced_value(due: &mut Option<Instant>, is_stamped: bool) -> &'static [u8] {
    let due = due.get_or_insert_with(Instant::now);
    thread::sleep(due.saturating_duration_since(Instant::now()));
    *due += PACE;
    let value = vec![0; PACED_VALUE_BYTES].leak();
    if is_stamped {
        value[..size_of::<u64>()].copy_from_slice(&nanoseconds_since_epoch().to_le_bytes());
    }
    value
}
