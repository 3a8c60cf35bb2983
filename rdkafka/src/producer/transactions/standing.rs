//! Where a producer stands: in which phase of a transaction, and whether it has failed.

use crate::error::{RDKafkaError, RDKafkaErrorCode};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::producer) enum Phase {
    #[default]
    WithoutTransactions,
    New,
    Initializing,
    Ready,
    Open,
    Committing,
    Aborting,
    MustAbort,
    Fatal,
}

#[derive(Default)]
pub(in crate::producer) struct Standing {
    phase: Phase,
    /// Why the phase is `MustAbort` or `Fatal`.
    cause: Option<RDKafkaError>,
    /// A message of this transaction has failed, perhaps before the native producer saw it.
    has_lost_message: bool,
    /// A delivery report has named the error that ended this transaction.
    has_reported_cause: bool,
}

impl Standing {
    pub fn new(is_transactional: bool) -> Self {
        let phase = if is_transactional { Phase::New } else { Phase::WithoutTransactions };
        Self { phase, ..Self::default() }
    }

    #[inline]
    pub fn check_accepts_messages(&self) -> Result<(), RDKafkaErrorCode> {
        match self.phase {
            Phase::WithoutTransactions | Phase::Open => Ok(()),
            Phase::Fatal => Err(RDKafkaErrorCode::Fatal),
            _ => Err(RDKafkaErrorCode::State),
        }
    }

    pub fn failure(&self) -> Option<RDKafkaError> {
        self.cause.clone()
    }

    /// Moves on to the phase `to`, which is allowed only from those in `from`.
    pub fn advance(&mut self, from: &[Phase], to: Phase) -> Result<(), RDKafkaError> {
        if !from.contains(&self.phase) {
            let text = format!("the call is not allowed in the state {}", self.name());
            return Err(self.failure().unwrap_or(RDKafkaError::new(RDKafkaErrorCode::State, text)));
        }
        if self.phase == Phase::Ready {
            (self.has_lost_message, self.has_reported_cause) = (false, false);
        }
        (self.phase, self.cause) = (to, None);
        Ok(())
    }

    pub fn note_lost_message(&mut self) {
        self.has_lost_message = true;
    }

    /// Holds once in each transaction.
    pub fn claim_report_of_cause(&mut self) -> bool {
        !std::mem::replace(&mut self.has_reported_cause, true)
    }

    /// A commit would claim that all of the transaction's messages are written.
    pub fn check_is_whole(&mut self) -> Result<(), RDKafkaError> {
        if self.has_lost_message {
            let text = "a message of the transaction has failed, as its delivery report says";
            self.require_abort(RDKafkaErrorCode::Inconsistent, text.into());
        }
        self.failure().map_or(Ok(()), Err)
    }

    pub fn require_abort(&mut self, code: RDKafkaErrorCode, text: String) {
        if matches!(self.phase, Phase::Open | Phase::Committing) {
            self.phase = Phase::MustAbort;
            self.cause = Some(RDKafkaError::new(code, text).requiring_abort());
        }
    }

    /// The first fatal error stands, and is given back.
    pub fn set_fatal(&mut self, code: RDKafkaErrorCode, text: String) -> RDKafkaError {
        self.cause.take_if(|_| self.phase != Phase::Fatal);
        self.phase = Phase::Fatal;
        self.cause.get_or_insert_with(|| RDKafkaError::new(code, text).fatal()).clone()
    }

    /// The name that librdkafka's statistics have for the phase.
    pub fn name(&self) -> &'static str {
        match self.phase {
            Phase::WithoutTransactions | Phase::New => "Init",
            Phase::Initializing => "WaitPID",
            Phase::Ready => "Ready",
            Phase::Open => "InTransaction",
            Phase::Committing => "CommittingTransaction",
            Phase::Aborting => "AbortingTransaction",
            Phase::MustAbort => "AbortableError",
            Phase::Fatal => "FatalError",
        }
    }

    pub fn idempotence_name(&self) -> &'static str {
        match self.phase {
            Phase::New | Phase::Initializing | Phase::Fatal => self.name(),
            _ => "Assigned",
        }
    }
}
