//! Giving partitions back to the group.
//!
//! They stop delivering at once. The application then gets time to finish its work on them, their
//! last commit is made, and only then may the protocol tell the group that they are free.

use std::time::{Duration, Instant};

use super::Partitions;
use crate::consumer::config::Config;

/// How much of the rebalance timeout is kept from the application, for the last commit.
const MAX_COMMIT_MARGIN: Duration = Duration::from_secs(5);

pub struct Revocation {
    partitions: Partitions,
    stage: Stage,
    /// When the present stage is cut short.
    deadline: Instant,
    commit_margin: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    /// [`Event::Revoking`](crate::Event::Revoking) waits for a poll.
    Announced,
    /// The application has the event, and may commit until it polls again.
    Seen,
    /// It has polled again, or it never knew of the partitions.
    Finished,
    /// A stream skips the three stages above, and waits for its records in flight.
    Draining,
    Committing {
        was_in_time: bool,
    },
}

/// What is to be done next for a revocation.
#[derive(Debug, PartialEq)]
pub enum RevocationStep {
    WaitUntil(Instant),
    /// Decide the last commit, and then ask again.
    Commit,
    /// If the application was not in time, it must hear that it has lost the partitions.
    Release {
        was_in_time: bool,
    },
}

impl Revocation {
    /// For a consumer that is polled. Without `needs_poll`, the application is not waited for.
    pub fn of_polled(
        partitions: Partitions,
        needs_poll: bool,
        config: &Config,
        now: Instant,
    ) -> Self {
        let stage = if needs_poll { Stage::Announced } else { Stage::Finished };
        Self::new(partitions, stage, Duration::MAX, config, now)
    }

    pub fn of_streamed(partitions: Partitions, config: &Config, now: Instant) -> Self {
        Self::new(partitions, Stage::Draining, config.drain_timeout, config, now)
    }

    fn new(
        partitions: Partitions,
        stage: Stage,
        most: Duration,
        config: &Config,
        now: Instant,
    ) -> Self {
        let rebalance_timeout = config.membership.max_poll_interval();
        let commit_margin = MAX_COMMIT_MARGIN.min(rebalance_timeout / 5);
        // A member that only coordinates makes no last commit, so the application has all the time.
        let kept = if config.membership.coordinates_only { Duration::ZERO } else { commit_margin };
        let deadline = now + most.min(rebalance_timeout - kept);
        Self { partitions, stage, deadline, commit_margin }
    }

    pub fn partitions(&self) -> &Partitions {
        &self.partitions
    }

    pub fn into_partitions(self) -> Partitions {
        self.partitions
    }

    pub fn note_event_seen(&mut self) {
        if self.stage == Stage::Announced {
            self.stage = Stage::Seen;
        }
    }

    /// Tells whether the revocation has been waiting for this poll.
    pub fn note_poll(&mut self) -> bool {
        let was_awaited = self.stage == Stage::Seen;
        if was_awaited {
            self.stage = Stage::Finished;
        }
        was_awaited
    }

    /// The first two say whether any of the partitions has such work. With `is_closing` no poll
    /// will come, so none is waited for.
    pub fn advance(
        &mut self,
        has_records_in_flight: bool,
        has_pending_commits: bool,
        is_closing: bool,
        now: Instant,
    ) -> RevocationStep {
        let is_done = match self.stage {
            Stage::Announced | Stage::Seen => is_closing,
            Stage::Finished => true,
            Stage::Draining => !has_records_in_flight,
            Stage::Committing { .. } => !has_pending_commits,
        };
        if !is_done && now < self.deadline {
            return RevocationStep::WaitUntil(self.deadline);
        }
        if let Stage::Committing { was_in_time } = self.stage {
            return RevocationStep::Release { was_in_time };
        }
        self.deadline = self.deadline.max(now) + self.commit_margin / 2;
        self.stage = Stage::Committing { was_in_time: is_done };
        RevocationStep::Commit
    }
}
