//! What became of each line.

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

use gracchus::{Delivery, Error, ErrorKind};

use super::input::Place;
use crate::failure::Failure;
use crate::stderr;

/// One slow partition holds up the receipts of all later lines, which the memory budget misses.
const MAX_PENDING: usize = 1 << 18;
/// Finding that a partition is missing takes seconds, which is too long to spend on each line.
const REMEMBER_MISSING: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Receipts {
    pending: VecDeque<(Place, Delivery)>,
    acknowledged: u64,
    failed: u64,
    missing_partition: Option<(i32, Instant)>,
}

impl Receipts {
    pub fn has_room(&self) -> bool {
        self.pending.len() < MAX_PENDING
    }

    /// Whether this partition, or one below it, was lately found not to exist.
    pub fn shows_missing(&self, partition: i32) -> bool {
        (self.missing_partition)
            .is_some_and(|(missing, at)| partition >= missing && at.elapsed() < REMEMBER_MISSING)
    }

    pub fn expect(&mut self, place: Place, delivery: Delivery) {
        self.pending.push_back((place, delivery));
    }

    /// How the oldest pending line ends; without one, it waits for ever. Cancel safe.
    pub async fn next(&mut self) -> (Place, Result<(), Error>) {
        let Some((place, delivery)) = self.pending.front_mut() else {
            return std::future::pending().await;
        };
        let ended = (*place, delivery.await.map(drop));
        self.pending.pop_front();
        ended
    }

    /// Fails if later lines would fare no better.
    pub async fn record(
        &mut self,
        place: Place,
        outcome: Result<(), Error>,
    ) -> Result<(), Failure> {
        match outcome {
            Ok(()) => self.acknowledged += 1,
            Err(error) if concerns_one_record(&error) => {
                if error.kind() == ErrorKind::UnknownPartition {
                    self.missing_partition =
                        error.topic_partition().map(|tp| (tp.partition(), Instant::now()));
                }
                self.reject(place, error).await;
            }
            Err(error) => {
                self.failed += 1;
                return Err(Failure::from(error).about(format_args!("stopped at {place}")));
            }
        }
        Ok(())
    }

    pub async fn reject(&mut self, place: Place, reason: impl fmt::Display) {
        self.failed += 1;
        stderr::error_without_loss(format!("{place}: {reason}")).await;
    }

    pub async fn await_all(&mut self) -> Result<(), Failure> {
        while !self.pending.is_empty() {
            let (place, outcome) = self.next().await;
            self.record(place, outcome).await?;
        }
        Ok(())
    }

    /// The producer must be closed, so that every delivery has ended.
    pub async fn conclude(mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        for (_, delivery) in self.pending {
            match delivery.await {
                Ok(_) => self.acknowledged += 1,
                Err(_) => self.failed += 1,
            }
        }
        let tally = format!("{} acknowledged, {} not", self.acknowledged, self.failed);
        match outcome {
            Ok(()) if self.failed == 0 => Ok(()),
            Ok(()) => Err(Failure::new(format!("some lines failed: {tally}"))),
            Err(failure) => {
                stderr::note(format_args!("{tally}; any further input was not sent"));
                Err(failure)
            }
        }
    }
}

fn concerns_one_record(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::LimitExceeded | ErrorKind::UnknownPartition)
        || (error.kind() == ErrorKind::Broker && !error.is_retriable())
}
