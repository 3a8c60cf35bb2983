//! Where a transaction stands, and what a failure does to it.
//!
//! ```text
//!          begin          commit              sends have ended           coordinator has answered
//!   Ready ───────► Open ─────────► Flushing ───────────────────► Committing ───────────► Ready
//!                   │                 │                              │
//!                   ├─────────────────┴───── a failure ──────────────┘
//!                   │                            ▼
//!                   │ abort                  MustAbort
//!                   ▼                            │ abort
//!                Aborting ◄──────────────────────┘
//!                   └──────► Ready
//! ```
//!
//! `Flushing` can be aborted too. A failure that no abort can mend leads from anywhere to `Dead`.
//!
//! The protocol changes only together with the epoch, and so only after a transaction has ended.
//! Brokers then refuse whatever was sent under the former protocol and is still on its way.

mod prepared;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use gracchus_protocol::{ApiKey, ErrorCode};
pub use prepared::{OpenTransaction, judge_prepared_commit};

use crate::cluster::policy::{self, Standing};
use crate::{Error, ErrorKind, Recovery, Result};

pub struct Transaction {
    has_kip_890: bool,
    /// What the coordinator last said. The next epoch follows it.
    cluster_has_kip_890: bool,
    timeout: Duration,
    /// Counts the transactions that have begun.
    number: u64,
    phase: Phase,
    progress: Progress,
    /// How many requests to commit may have taken effect unseen.
    commits_in_doubt: u32,
    /// How many requests with offsets, of this epoch, a broker may have yet to read.
    unanswered_offsets: u32,
    wants_new_epoch: bool,
    last_ended: Option<EndCall>,
}

#[derive(Debug, Clone)]
enum Phase {
    Ready,
    Open,
    /// No more is sent, and the commit waits for what has been.
    Flushing,
    /// The coordinator may have been told, so the other ending is no longer possible.
    Committing,
    Aborting,
    MustAbort(Error),
    Dead(Error),
}

/// What the coordinator knows. The time is that of the first request that it may have heard of.
#[derive(Debug, Clone, Copy)]
enum Progress {
    Unannounced,
    Announced(Instant),
    Confirmed(Instant),
    /// It has ended the transaction. At most a new epoch is still needed.
    Ended,
}

/// A call to commit or abort. Clones of a producer may make several at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EndCall {
    transaction: u64,
    pub commits: bool,
}

/// What a call to commit or abort must do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EndStep {
    /// Send EndTxn.
    Tell {
        commit: bool,
    },
    /// Send InitProducerId, since the sequence numbers have a gap, offsets have gone astray, the
    /// protocol is to change, or a sink wants it.
    NewEpoch,
    Done,
}

/// The application's calls.
impl Transaction {
    pub fn new(has_kip_890: bool, timeout: Duration) -> Self {
        let (phase, progress) = (Phase::Ready, Progress::Unannounced);
        Self {
            has_kip_890,
            cluster_has_kip_890: has_kip_890,
            timeout,
            number: 0,
            phase,
            progress,
            commits_in_doubt: 0,
            unanswered_offsets: 0,
            wants_new_epoch: false,
            last_ended: None,
        }
    }

    pub fn begin(&mut self) -> Result<()> {
        match &self.phase {
            Phase::Ready => {}
            Phase::MustAbort(error) | Phase::Dead(error) => return Err(error.clone()),
            _ => {
                return Err(
                    Error::usage("a transaction is open already").with_advice("commit or abort it")
                );
            }
        }
        (self.phase, self.number) = (Phase::Open, self.number + 1);
        Ok(())
    }

    #[inline]
    pub fn check_open(&self) -> Result<()> {
        if let Phase::Open = self.phase { Ok(()) } else { Err(self.why_not_open()) }
    }

    fn why_not_open(&self) -> Error {
        match &self.phase {
            Phase::Ready => Error::usage("no transaction is open").with_advice("begin one first"),
            Phase::MustAbort(error) | Phase::Dead(error) => error.clone().in_doubt(false),
            _ => {
                Error::usage("the transaction is ending").with_advice("finish its commit or abort")
            }
        }
    }

    pub fn begin_ending(&mut self, commits: bool) -> Result<EndCall> {
        match (&self.phase, commits) {
            (Phase::Open, true) => self.phase = Phase::Flushing,
            (Phase::Open | Phase::Flushing | Phase::MustAbort(_), false) => {
                self.phase = Phase::Aborting
            }
            (Phase::Flushing | Phase::Committing, true) | (Phase::Aborting, false) => {}
            _ => return Err(self.with_doubt(self.why_not_open())),
        }
        Ok(EndCall { transaction: self.number, commits })
    }

    /// Whether this call or its like has done its work.
    pub fn has_ended(&self, call: EndCall) -> bool {
        self.last_ended == Some(call)
    }

    /// The transaction's sends must have ended. `has_gap` says whether any left a gap in its numbers.
    pub fn next_step(&mut self, call: EndCall, has_gap: bool) -> Result<EndStep> {
        if self.has_ended(call) {
            return Ok(EndStep::Done);
        }
        match (&self.phase, call.commits) {
            _ if call.transaction != self.number => {
                return Err(Error::usage("another call has ended the transaction"));
            }
            (Phase::Flushing, true) => self.phase = Phase::Committing,
            (Phase::Committing, true) | (Phase::Aborting, false) => {}
            _ => return Err(self.with_doubt(self.why_not_open())),
        }
        Ok(match self.progress {
            Progress::Confirmed(_) => {
                self.commits_in_doubt += u32::from(call.commits);
                EndStep::Tell { commit: call.commits }
            }
            // It holds nothing that was confirmed, and a coordinator refuses to commit an empty one.
            Progress::Announced(_) => EndStep::Tell { commit: false },
            Progress::Unannounced | Progress::Ended if has_gap || self.needs_new_epoch() => {
                EndStep::NewEpoch
            }
            Progress::Unannounced | Progress::Ended => {
                (self.phase, self.progress) = (Phase::Ready, Progress::Unannounced);
                (self.last_ended, self.commits_in_doubt) = (Some(call), 0);
                EndStep::Done
            }
        })
    }
}

/// What brokers are told, and what they answer.
impl Transaction {
    pub fn has_kip_890(&self) -> bool {
        self.has_kip_890
    }

    pub fn is_aborting(&self) -> bool {
        matches!(self.phase, Phase::Aborting)
    }

    pub fn failure(&self) -> Option<&Error> {
        match &self.phase {
            Phase::MustAbort(error) | Phase::Dead(error) => Some(error),
            _ => None,
        }
    }

    /// A request is about to be sent that may open the transaction at the coordinator.
    pub fn announce(&mut self, now: Instant) {
        if let Progress::Unannounced = self.progress {
            self.progress = Progress::Announced(now);
        }
    }

    /// Such a request has succeeded.
    pub fn confirm(&mut self) {
        if let Progress::Announced(since) = self.progress {
            self.progress = Progress::Confirmed(since);
        }
    }

    pub fn note_offsets_sent(&mut self) {
        self.unanswered_offsets = self.unanswered_offsets.saturating_add(1);
    }

    pub fn note_offsets_answered(&mut self) {
        self.unanswered_offsets = self.unanswered_offsets.saturating_sub(1);
    }

    /// It must come before the answer to EndTxn, by which it is known whether a new epoch follows.
    pub fn note_cluster_protocol(&mut self, has_kip_890: bool) {
        self.cluster_has_kip_890 = has_kip_890;
    }

    pub fn note_new_epoch(&mut self) {
        (self.unanswered_offsets, self.has_kip_890) = (0, self.cluster_has_kip_890);
        self.wants_new_epoch = false;
    }

    fn needs_new_epoch(&self) -> bool {
        self.wants_new_epoch
            || self.has_stray_offsets()
            || self.has_kip_890 != self.cluster_has_kip_890
    }

    /// Offsets have no sequence numbers, so a broker that read them late would add them to whichever
    /// transaction of their epoch was open by then. Under KIP-890 each has an epoch of its own.
    fn has_stray_offsets(&self) -> bool {
        self.unanswered_offsets > 0 && !self.has_kip_890
    }

    /// Takes the coordinator's answer to EndTxn.
    pub fn told(&mut self, answer: Result<()>, now: Instant) -> Result<()> {
        let is_in_wrong_state =
            |error: &Error| error.error_code() == Some(ErrorCode::InvalidTxnState);
        let is_commit =
            matches!((&self.phase, self.progress), (Phase::Committing, Progress::Confirmed(_)));
        match answer {
            Ok(()) => {}
            // The coordinator never heard of it, so there is nothing to abort. Under KIP-890 that is
            // no error, and this one means that it was committed.
            Err(error)
                if is_in_wrong_state(&error)
                    && !self.has_kip_890
                    && matches!(self.progress, Progress::Announced(_)) => {}
            // Under KIP-890, this is how a commit learns that the coordinator has aborted.
            Err(error) if is_in_wrong_state(&error) && self.has_kip_890 && is_commit => {
                self.commits_in_doubt = 0;
                return Err(self.explain_standing(Standing::Superseded, error, now));
            }
            Err(error) => {
                self.commits_in_doubt -=
                    u32::from(is_commit && !policy::leaves_doubt(ApiKey::EndTxn, &error));
                return Err(self.explain(ApiKey::EndTxn, error, now));
            }
        }
        self.progress = Progress::Ended;
        // A producer that has died meanwhile, or gets no new epoch, gives an error. That must not
        // deny the commit.
        if self.failure().is_none() && !(is_commit && self.needs_new_epoch()) {
            self.commits_in_doubt = 0;
        }
        Ok(())
    }

    /// Says what a refusal means for the producer, if it means more than a failed request.
    pub fn explain(&self, api: ApiKey, error: Error, now: Instant) -> Error {
        match error.error_code().and_then(|code| policy::standing(api, code)) {
            Some(standing) => self.explain_standing(standing, error, now),
            None => error,
        }
    }

    /// A coordinator answers alike after a timeout and after a takeover, and under KIP-890 it lets the
    /// producer come back after both. Only the clock tells them apart: a transaction that is younger
    /// than its timeout was ended for a successor, which must not be fought.
    fn explain_standing(&self, standing: Standing, error: Error, now: Instant) -> Error {
        let timeout = self.timeout;
        let is_overdue = match self.progress {
            Progress::Announced(since) | Progress::Confirmed(since) => now >= since + timeout,
            Progress::Unannounced | Progress::Ended => false,
        };
        let overdue =
            format!("the transaction was open for longer than its timeout of {timeout:?}");
        let advice = "end transactions sooner, or raise transaction_timeout";
        match standing {
            Standing::Finished => error.with_recovery(Recovery::GiveUp),
            Standing::Superseded if is_overdue && self.has_kip_890 => error
                .escalate(ErrorKind::Timeout, format!("{overdue}, and was aborted"))
                .with_advice(advice)
                .with_recovery(Recovery::Abort),
            _ if is_overdue => error
                .escalate(ErrorKind::Fenced, format!("fenced, as {overdue} or by a newer producer"))
                .with_advice(advice)
                .with_recovery(Recovery::GiveUp),
            _ => error
                .escalate(
                    ErrorKind::Fenced,
                    "fenced by a newer producer with this transactional id",
                )
                .with_recovery(Recovery::GiveUp),
        }
    }

    /// Judges the failure of a call that has given up retrying, and gives it with its recovery.
    pub fn fail_call(&mut self, error: Error) -> Error {
        use ErrorKind::{LimitExceeded, NotKafka, Protocol};
        let error = self.with_doubt(error);
        // After an unreadable answer the request may have been applied, so only a repeat is safe.
        let is_unreadable =
            error.code().is_none() && matches!(error.kind(), Protocol | LimitExceeded | NotKafka);
        match self.phase {
            _ if error.is_retriable() || is_unreadable => error.with_recovery(Recovery::Retry),
            // An abort that is refused cannot be mended by another.
            Phase::Aborting => self.fail(error.with_recovery(Recovery::GiveUp)),
            // It was the new epoch that was refused, and a commit cannot be taken back.
            Phase::Committing if matches!(self.progress, Progress::Ended) => {
                self.fail(error.with_recovery(Recovery::GiveUp))
            }
            // The coordinator has refused the commit, so an abort is possible again.
            Phase::Committing => {
                self.phase = Phase::Flushing;
                self.fail(error)
            }
            _ => self.fail(error),
        }
    }

    /// Notes a failure for good, and gives the error with what the application must do. Once the
    /// coordinator may have been told to commit, only its own refusal leads to an abort.
    pub fn fail(&mut self, error: Error) -> Error {
        let is_fatal = error.is_fatal() || error.kind() == ErrorKind::Unsupported;
        let error = error.with_recovery(if is_fatal { Recovery::GiveUp } else { Recovery::Abort });
        match self.phase {
            Phase::Dead(_) => {}
            _ if is_fatal => self.phase = Phase::Dead(error.clone()),
            Phase::Open | Phase::Flushing => self.phase = Phase::MustAbort(error.clone()),
            Phase::Ready | Phase::Committing | Phase::Aborting | Phase::MustAbort(_) => {}
        }
        error
    }

    fn with_doubt(&self, error: Error) -> Error {
        error.in_doubt(self.commits_in_doubt > 0)
    }
}

pub fn not_transactional() -> Error {
    Error::usage("this producer has no transactional id").with_advice("use build_transactional")
}
