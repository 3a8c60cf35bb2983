//! Gives up on an outage after `--timeout`, where the share consumer would retry for ever.

use std::time::Duration;

use gracchus::health::{Health, ProblemKind};
use tokio::time::Instant;

use crate::failure::Failure;
use crate::stderr;

#[derive(Debug, Default)]
pub struct Outage {
    since: Option<Instant>,
}

impl Outage {
    pub fn has_outlasted(&self, limit: Duration) -> bool {
        self.since.is_some_and(|since| since.elapsed() >= limit)
    }

    pub fn check(&mut self, health: &Health, limit: Duration) -> Result<(), Failure> {
        let Some(outage) = health.problems().iter().find(|it| it.kind() == ProblemKind::Outage)
        else {
            if self.since.take().is_some() {
                stderr::note("the cluster answers again");
            }
            return Ok(());
        };
        let cause = outage.error().map_or_else(|| outage.to_string(), ToString::to_string);
        // The library has warned of it.
        self.since.get_or_insert_with(Instant::now);
        match self.has_outlasted(limit) {
            false => Ok(()),
            true => Err(Failure::new(format!("gave up after {limit:?} (--timeout): {cause}"))),
        }
    }
}
