//! What native errors mean for a message and for the producer, and giving messages up.

use gracchus::{Error, ErrorKind, Recovery};

use super::{Outbox, State};
use crate::error::{RDKafkaError, RDKafkaErrorCode};
use crate::producer::purge::PurgeConfig;
use crate::runtime::lock;

impl Outbox {
    /// The lock is held throughout, so that the collector cannot take one kind of purge for the other.
    pub fn purge(&self, what: PurgeConfig) {
        let (Some(native), state) = (self.native.get(), &mut *lock(&self.state)) else { return };
        match (what.queue, what.inflight) {
            (true, true) => native.purge_all(),
            (true, false) => native.purge_queued(),
            (false, true) => native.purge_in_flight(),
            (false, false) => return,
        }
        self.collect_all(state, what.inflight);
        if what.queue {
            self.purge_held(state);
        }
    }

    fn purge_held(&self, state: &mut State) {
        for topic in 0..state.topics.len() {
            self.fail_held(state, topic, RDKafkaErrorCode::PurgeQueue);
        }
    }

    /// A message has failed. This gives the code for its report. `in_flight_too` says that those in
    /// flight have just been purged.
    pub(super) fn note_failure(
        &self,
        state: &mut State,
        error: &Error,
        in_flight_too: bool,
    ) -> RDKafkaErrorCode {
        state.standing.note_lost_message();
        if matches!(error.kind(), ErrorKind::Purged | ErrorKind::Aborted) {
            return match in_flight_too && error.may_be_written() {
                true => RDKafkaErrorCode::PurgeInflight,
                false => RDKafkaErrorCode::PurgeQueue,
            };
        }
        self.judge(state, error);
        match error.kind() {
            ErrorKind::Timeout => RDKafkaErrorCode::MessageTimedOut,
            // The native producer fails a whole transaction with the error of its first failed batch.
            // librdkafka purges the others.
            _ if error.recovery().is_some() && !state.standing.claim_report_of_cause() => {
                RDKafkaErrorCode::PurgeQueue
            }
            _ => RDKafkaErrorCode::of(error),
        }
    }

    /// The native producer has refused a message. This gives the code for its send.
    #[cold]
    pub(super) fn note_refusal(&self, state: &mut State, error: &Error) -> RDKafkaErrorCode {
        self.judge(state, error);
        let refusal = state.standing.check_accepts_messages().err();
        refusal.unwrap_or_else(|| RDKafkaErrorCode::of(error))
    }

    /// A call about the transaction has failed. This gives its error.
    pub fn note_failed_call(&self, error: &Error) -> RDKafkaError {
        let state = &mut *lock(&self.state);
        self.judge(state, error);
        state.standing.failure().unwrap_or_else(|| {
            let failure = RDKafkaError::new(code_of(error), error.to_string());
            if error.is_retriable() { failure.retriable() } else { failure }
        })
    }

    pub fn fail_for_good(&self, error: &Error) -> RDKafkaError {
        self.set_fatal(&mut lock(&self.state), error)
    }

    /// Ends the transaction or the producer, if that is what the error means.
    pub(super) fn judge(&self, state: &mut State, error: &Error) {
        let may_not_be_idempotent = self.settings.is_idempotent
            && code_of(error) == RDKafkaErrorCode::ClusterAuthorizationFailed;
        if error.is_fatal() || may_not_be_idempotent {
            self.set_fatal(state, error);
        } else if error.recovery() == Some(Recovery::Abort) {
            state.standing.require_abort(code_of(error), error.to_string());
            self.purge_held(state);
        }
    }

    fn set_fatal(&self, state: &mut State, error: &Error) -> RDKafkaError {
        if let Some(core) = self.core.upgrade() {
            core.set_fatal(code_of(error), error.to_string());
        }
        let fatal = state.standing.set_fatal(code_of(error), error.to_string());
        self.purge_held(state);
        fatal
    }
}

/// The code for the transaction or the producer as a whole.
fn code_of(error: &Error) -> RDKafkaErrorCode {
    match (error.kind(), RDKafkaErrorCode::of(error)) {
        (_, code @ RDKafkaErrorCode::FencedInstanceId) => code,
        (ErrorKind::Fenced, _) => RDKafkaErrorCode::Fenced,
        (ErrorKind::Timeout, _) => RDKafkaErrorCode::OperationTimedOut,
        (ErrorKind::Purged, _) => RDKafkaErrorCode::Inconsistent,
        (_, code) => code,
    }
}
