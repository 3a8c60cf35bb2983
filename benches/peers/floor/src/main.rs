//! No client: the least that reading a topic from a single broker can cost.
//!
//! One blocking socket, one reused buffer, CRC-32C checked, records walked.

mod batches;
mod fetch;
mod reader;

use anyhow::{Context, Result, ensure};
use peer::{Job, Tally};

use crate::fetch::Fetcher;

fn main() -> Result<()> {
    let job = Job::from_args()?;
    let mut fetcher = Fetcher::connect(&job.bootstrap, &job.topic, fetch_max_bytes(&job)?)?;
    let mut positions = vec![0; job.partitions.try_into()?];
    let mut tally = Tally::default();
    while tally.records() < job.records {
        let records_before = tally.records();
        fetcher
            .fetch(&mut positions, |bytes, position| batches::walk(bytes, position, &mut tally))?;
        ensure!(tally.records() > records_before, "no more records");
    }
    println!("{tally}");
    Ok(())
}

fn fetch_max_bytes(job: &Job) -> Result<i32> {
    let (_, value) = job
        .settings
        .iter()
        .find(|(name, _)| name == "fetch.max.bytes")
        .context("fetch.max.bytes must be set")?;
    Ok(value.parse()?)
}
