//! What the answer to a lookup does to a partition.

use std::time::{Duration, Instant};

use super::lookups::Ticket;
use crate::cluster::Backoff;
use crate::consumer::state::State;
use crate::consumer::subscription_state::{Departure, Phase, Position, Reset};
use crate::consumer::{OffsetReset, ResetCause};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// How long a leader that is older than the position is taken for a stale one. After that the
/// position is from a log that no longer exists.
const STALE_LEADER_PATIENCE: Duration = Duration::from_secs(5);

pub(super) enum Answer {
    Committed(Option<Position>),
    Loaded(Position),
    Offset(i64),
    Checked(Verdict),
}

/// What a leader says of the epoch that a position was read in.
pub(super) enum Verdict {
    Intact,
    DivergedAt(Position),
    NewerThanLeader,
    Unknown,
}

impl State {
    pub(super) fn settle(
        &mut self,
        outcomes: Vec<(Ticket, Result<Answer>)>,
        now: Instant,
        backoff: &Backoff,
    ) {
        for (Ticket { partition, token, .. }, outcome) in outcomes {
            let Some(state) = self.subscriptions.current(&partition, token) else { continue };
            state.lookup_under_way = false;
            let accepted = outcome.and_then(|answer| self.accept(&partition, answer, now, backoff));
            if let Err(error) = accepted {
                self.fail(&partition, token, error, now, backoff);
            }
        }
    }

    fn accept(
        &mut self,
        partition: &TopicPartition,
        answer: Answer,
        now: Instant,
        backoff: &Backoff,
    ) -> Result<()> {
        let state = self.subscriptions.get_mut(partition)?;
        let mut moved = None;
        match (state.phase(), answer) {
            (Phase::Initializing { .. }, Answer::Committed(Some(position))) => {
                state.committed = Some(position.offset);
                state.jump(Phase::Fetching(position));
            }
            (Phase::Initializing { .. }, Answer::Loaded(position)) => {
                state.jump(Phase::Fetching(position))
            }
            (Phase::Initializing { fallback }, Answer::Committed(None)) => {
                let target = fallback.or(state.reset_strategy().target()).ok_or_else(no_offset)?;
                state.jump(Phase::reset_to(target));
            }
            (Phase::AwaitReset(reset), Answer::Offset(offset)) => {
                state.jump(Phase::Fetching(Position::at(offset)));
                moved = reset.departure.map(|departure| (departure, offset));
            }
            (Phase::AwaitValidation(_), Answer::Checked(Verdict::Intact)) => state.validated(),
            (Phase::AwaitValidation(old), Answer::Checked(Verdict::DivergedAt(new))) => {
                if state.reset_strategy().target().is_none() {
                    let advice = format!("seek to offset {}, where the logs diverge", new.offset);
                    let error = lost_position(ResetCause::Truncation, old.offset);
                    return Err(error.with_resume_offset(new.offset).with_advice(advice));
                }
                state.jump(Phase::Fetching(new));
                state.validated();
                moved = Some((
                    Departure { offset: old.offset, cause: ResetCause::Truncation },
                    new.offset,
                ));
            }
            (Phase::AwaitValidation(_), Answer::Checked(Verdict::NewerThanLeader))
                if state.health.fault().is_none()
                    && state
                        .health
                        .failing_since(ErrorKind::LogTruncated)
                        .is_none_or(|since| now < since + STALE_LEADER_PATIENCE) =>
            {
                let message = "the leader is older than the records that were last read";
                return Err(Error::new(ErrorKind::LogTruncated, message).retriable(true));
            }
            (Phase::AwaitValidation(_), Answer::Checked(_)) => {
                self.abandon_position(partition, ResetCause::Truncation, now, backoff);
                return Ok(());
            }
            // Every other pairing would have come with a new token.
            _ => {}
        }
        state.health.step_succeeded();
        if let Some((Departure { offset: from, cause }, to)) = moved {
            self.inbox.mention_reset(OffsetReset { partition: partition.clone(), from, to, cause });
        }
        Ok(())
    }

    /// The position is not in the log. The reset strategy finds another, or else it is an error.
    pub(in crate::consumer) fn abandon_position(
        &mut self,
        partition: &TopicPartition,
        cause: ResetCause,
        now: Instant,
        backoff: &Backoff,
    ) {
        let Ok(state) = self.subscriptions.get_mut(partition) else { return };
        let Some(offset) = state.position() else { return };
        let Some(target) = state.reset_strategy().target() else {
            let token = state.token();
            return self.fail(partition, token, lost_position(cause, offset), now, backoff);
        };
        state.jump(Phase::AwaitReset(Reset {
            target,
            departure: Some(Departure { offset, cause }),
        }));
        // A broker that refuses the very offsets that it lists must not make us spin.
        let first_time = !state.health.has_failed();
        state.health.back_off(now, backoff);
        if first_time {
            state.health.retry_now();
        }
    }
}

fn no_offset() -> Error {
    Error::new(ErrorKind::NoOffset, "there is no committed offset, and the reset strategy is None")
        .with_advice("seek, or choose a start or another strategy")
}

fn lost_position(cause: ResetCause, offset: i64) -> Error {
    let kind = match cause {
        ResetCause::OutOfRange => ErrorKind::OffsetOutOfRange,
        ResetCause::Truncation => ErrorKind::LogTruncated,
        ResetCause::TopicRecreated => ErrorKind::TopicRecreated,
    };
    Error::new(kind, format!("{cause}, and the reset strategy is None"))
        .with_offset(offset)
        .with_advice("seek, or choose another strategy")
}
