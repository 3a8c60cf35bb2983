//! The admin requests. Each is about one topic, group or resource, so that each is retried alone.

pub mod configs;
pub mod groups;
pub mod topics;

use crate::{DecodeError, ErrorCode, Reader};

/// A broker's refusal, with its own words if it gave any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: Option<String>,
}

pub type Outcome<T = ()> = Result<T, Refusal>;

/// Reads an error code, and the message that follows it from version `message_since`.
fn outcome(r: &mut Reader<'_>, message_since: i16) -> Result<Outcome, DecodeError> {
    let (code, message) = (r.error()?, r.since(message_since, Reader::nullable_string)?);
    Ok(code.map_or(Ok(()), |code| Err(Refusal { code, message })))
}

fn bare_outcome(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
    outcome(r, i16::MAX)
}

fn only<T>(mut results: Vec<T>) -> Result<T, DecodeError> {
    let result = results.pop().filter(|_| results.is_empty());
    result.ok_or(DecodeError::Invalid("other than the one result asked for"))
}
