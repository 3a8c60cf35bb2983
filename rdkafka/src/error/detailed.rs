//! The error of a transaction.

use std::fmt;

use super::{IsError, RDKafkaErrorCode};

/// A code with an explanation, and with what to do next. Two are equal if their codes are.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::error::KafkaError;
///
/// fn must_abort(error: &KafkaError) -> bool {
///     matches!(error, KafkaError::Transaction(cause) if cause.txn_requires_abort())
/// }
/// ```
#[derive(Clone)]
pub struct RDKafkaError {
    code: RDKafkaErrorCode,
    text: String,
    is_fatal: bool,
    is_retriable: bool,
    requires_abort: bool,
}

impl RDKafkaError {
    /// The code's description stands in for an empty text.
    pub(crate) fn new(code: RDKafkaErrorCode, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.is_empty() {
            text.push_str(code.description());
        }
        Self { code, text, is_fatal: false, is_retriable: false, requires_abort: false }
    }

    pub(crate) fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }

    pub(crate) fn retriable(self) -> Self {
        Self { is_retriable: true, ..self }
    }

    pub(crate) fn requiring_abort(self) -> Self {
        Self { requires_abort: true, ..self }
    }

    /// The cause, for a program to act on.
    pub fn code(&self) -> RDKafkaErrorCode {
        self.code
    }

    /// The code's short C name, such as `_TIMED_OUT`.
    pub fn name(&self) -> String {
        self.code.name().to_owned()
    }

    /// The cause, for people.
    pub fn string(&self) -> String {
        self.text.clone()
    }

    /// Whether the client can do no more.
    pub fn is_fatal(&self) -> bool {
        self.is_fatal
    }

    /// Whether to make the same call again.
    pub fn is_retriable(&self) -> bool {
        self.is_retriable
    }

    /// Whether the transaction must be aborted before another can begin.
    pub fn txn_requires_abort(&self) -> bool {
        self.requires_abort
    }
}

/// No call gives one of these for a success.
impl IsError for RDKafkaError {
    fn is_error(&self) -> bool {
        true
    }
}

impl PartialEq for RDKafkaError {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl Eq for RDKafkaError {}

impl fmt::Display for RDKafkaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for RDKafkaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RDKafkaError({})", self.text)
    }
}

impl std::error::Error for RDKafkaError {}
