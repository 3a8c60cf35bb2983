//! No client: the least that reading a topic from a single broker can cost.
//!
//! One blocking socket, one reused buffer, CRC-32C checked, records walked.

mod batches;
mod fetch;
mod reader;

use anyhow::{Context, Result, ensure};
use peer::{Job, Sink};

use crate::fetch::{Cursor, Fetcher};

/// Enough to fill a response, so that a wide topic costs no more than a narrow one.
const PARTITIONS_PER_FETCH: usize = 16;

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let max_bytes = job.setting("fetch.max.bytes").context("fetch.max.bytes must be set")?;
    let mut fetcher = Fetcher::connect(&job.bootstrap, &job.topic, max_bytes.parse()?)?;
    let mut unread =
        (0..job.partitions).map(|partition| Cursor { partition, position: 0, is_at_end: false });
    let mut cursors = Vec::new();
    let mut sink = Sink::new(&job);
    while sink.wants_more() {
        cursors.extend(unread.by_ref().take(PARTITIONS_PER_FETCH - cursors.len()));
        ensure!(!cursors.is_empty(), "no more records");
        fetcher.fetch(&mut cursors, |bytes, position| batches::walk(bytes, position, &mut sink))?;
        cursors.retain(|cursor| !cursor.is_at_end);
    }
    sink.finish()
}
