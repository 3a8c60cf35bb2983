//! What the answer to a lookup does to a position, and what happens when the log lacks one.

use std::time::{Duration, Instant};

use super::State;
use super::committing::anchor;
use crate::consumer::core::event::{OffsetReset, ResetCause};
use crate::consumer::core::lookup::{Answer, Verdict};
use crate::consumer::core::ownership::{Ownership, Token};
use crate::consumer::core::position::{
    LostPosition, Position, PositionState, ResetReason, ResetTarget,
};
use crate::{Error, ErrorKind, Result};

/// How long a leader that is older than the position is taken for a stale one. After that, the
/// position is taken to be from another log.
const STALE_LEADER_PATIENCE: Duration = Duration::from_secs(5);

impl State {
    pub fn accept_answers(&mut self, answers: Vec<(Token, Result<Answer>)>, now: Instant) {
        for (token, answer) in answers {
            if !self.subscriptions.is_current(token) {
                continue;
            }
            self.routing.end_lookup(token);
            if let Err(error) = answer.and_then(|found| self.accept(token.ownership(), found, now))
            {
                // Most failures of a lookup mean that the leader or the topic is another by now.
                if error.is_retriable() {
                    self.effects.refresh_metadata();
                }
                self.fail(token, error, now);
            }
        }
    }

    /// Whether a lookup that takes long is still worth finishing.
    pub fn awaits_answer(&self, token: Token) -> bool {
        self.subscriptions.is_current(token)
    }

    fn accept(&mut self, of: Ownership, answer: Answer, now: Instant) -> Result<()> {
        use PositionState::{AwaitReset, AwaitValidation, Initializing};
        match (self.subscriptions[of].position_state(), answer) {
            (Initializing { .. }, Answer::Committed(Some(committed))) => {
                self.subscriptions.set_committed(of, Some(Position::from(&committed)));
                self.move_in_background(of, Position::from(&committed));
                let anchor = anchor(committed.offset, self.subscriptions[of].topic_id());
                self.progress.inherit_acks(of, &committed.metadata, anchor);
            }
            (Initializing { .. }, Answer::Loaded(position)) => {
                self.move_in_background(of, position)
            }
            (Initializing { fallback }, Answer::Committed(None)) => {
                if let Some(position) = self.subscriptions.take_earlier_start(of) {
                    self.move_in_background(of, position);
                } else {
                    let target = fallback.or(self.reset_target(of)).ok_or_else(no_offset)?;
                    self.move_position(of, AwaitReset(target, ResetReason::Start));
                }
            }
            (AwaitReset(_, reason), Answer::Listed(offset)) => {
                self.finish_reset(of, reason, offset)
            }
            (AwaitValidation(position), Answer::Validated(verdict)) => {
                return self.accept_verdict(of, position, verdict, now);
            }
            // Any other state would have come with a new token.
            _ => {}
        }
        self.routing.health_mut(of).step_succeeded();
        Ok(())
    }

    fn finish_reset(&mut self, of: Ownership, reason: ResetReason, listed: i64) {
        match reason {
            ResetReason::Seek => {
                self.move_position(of, PositionState::Fetching(Position::at(listed)));
            }
            ResetReason::Start => self.move_in_background(of, Position::at(listed)),
            ResetReason::Lost(LostPosition { position, cause, may_be_intact }) => {
                let offset = if may_be_intact { listed.min(position.offset) } else { listed };
                self.move_in_background(of, Position::at(offset));
                if may_be_intact && offset == position.offset {
                    let partition = self.subscriptions[of].partition();
                    tracing::warn!(%partition, offset, "the log never had this offset's leader epoch");
                } else {
                    self.mention_reset(of, position.offset, offset, cause);
                }
            }
        }
    }

    fn accept_verdict(
        &mut self,
        of: Ownership,
        at: Position,
        verdict: Verdict,
        now: Instant,
    ) -> Result<()> {
        match verdict {
            Verdict::Intact => {}
            Verdict::DivergedAt(end) if self.reset_target(of).is_none() => {
                let resume = self.progress.finished_prefix(of, end).offset;
                let advice = if resume == end.offset {
                    format!("seek to offset {resume}, where the logs diverge")
                } else {
                    format!("seek to offset {resume}, the first that is not acknowledged")
                };
                let error = no_strategy(ResetCause::Truncation, at.offset);
                return Err(error.with_resume_offset(resume).with_advice(advice));
            }
            Verdict::DivergedAt(end) => {
                self.move_in_background(of, end);
                self.mention_reset(of, at.offset, end.offset, ResetCause::Truncation);
            }
            Verdict::NewerThanLeader if self.may_have_stale_leader(of, now) => {
                let message = "the leader is older than the records that were last read";
                return Err(Error::new(ErrorKind::LogTruncated, message).retriable(true));
            }
            Verdict::NewerThanLeader | Verdict::Unknown => {
                // Without topic ids, epochs that fall below what we have read ourselves are the
                // only sign of a recreated topic. Otherwise the offset may well be right and only
                // its epoch wrong, as when offsets are copied from another cluster.
                let seems_recreated = verdict == Verdict::NewerThanLeader
                    && self.subscriptions[of].topic_id().is_none()
                    && self.progress.delivered_until(of).is_some();
                self.lose_position(of, ResetCause::Truncation, !seems_recreated, now);
                return Ok(());
            }
        }
        self.subscriptions.complete_validation(of);
        self.routing.health_mut(of).step_succeeded();
        Ok(())
    }

    fn may_have_stale_leader(&self, of: Ownership, now: Instant) -> bool {
        let health = self.routing[of].health();
        let since = health.failing_since(ErrorKind::LogTruncated);
        health.fault().is_none() && since.is_none_or(|since| now < since + STALE_LEADER_PATIENCE)
    }

    /// The log does not have the position. The reset strategy finds another, or else it is an error.
    pub(super) fn lose_position(
        &mut self,
        of: Ownership,
        cause: ResetCause,
        may_be_intact: bool,
        now: Instant,
    ) {
        let state = &self.subscriptions[of];
        let Some(position) = state.position() else { return };
        let Some(target) = self.reset_target(of) else {
            return self.fail(state.token(), no_strategy(cause, position.offset), now);
        };
        let lost = LostPosition { position, cause, may_be_intact };
        self.move_position(of, PositionState::AwaitReset(target, ResetReason::Lost(lost)));
        // A broker that refuses the very offsets that it lists must not make us spin.
        let health = self.routing.health_mut(of);
        let is_first_time = !health.has_failed();
        health.back_off(now, &mut self.retries);
        if is_first_time {
            health.retry_now();
        }
    }

    /// A move that the application has not asked for. Unfinished records still hold commits back.
    fn move_in_background(&mut self, of: Ownership, to: Position) {
        let from = self.subscriptions[of].position_state().last_known();
        let token = self.move_position(of, PositionState::Fetching(to));
        self.progress.moved_in_background(token, from, to);
        if from.is_some_and(|from| to.offset < from.offset) {
            self.checkpoints.outdate(self.subscriptions[of].partition());
            self.prefetch.set_unreadable(of, None);
            self.watermarks.iter_mut().for_each(|it| it.moved_back(of));
        }
    }

    fn mention_reset(&mut self, of: Ownership, from: i64, to: i64, cause: ResetCause) {
        let partition = self.subscriptions[of].partition().clone();
        self.inbox.mention_reset(OffsetReset { partition, from, to, cause });
    }

    fn reset_target(&self, of: Ownership) -> Option<ResetTarget> {
        ResetTarget::of(self.subscriptions[of].reset_strategy())
    }
}

fn no_offset() -> Error {
    Error::new(ErrorKind::NoOffset, "there is no committed offset, and the reset strategy is None")
        .with_advice("seek, or choose a start or another strategy")
}

fn no_strategy(cause: ResetCause, offset: i64) -> Error {
    let kind = match cause {
        ResetCause::OutOfRange => ErrorKind::OffsetOutOfRange,
        ResetCause::Truncation => ErrorKind::LogTruncated,
        ResetCause::TopicRecreated => ErrorKind::TopicRecreated,
    };
    Error::new(kind, format!("{cause}, and the reset strategy is None"))
        .with_offset(offset)
        .with_advice("seek, or choose another strategy")
}
