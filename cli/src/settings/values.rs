//! The values of settings, as Java and librdkafka spell them.

use std::time::Duration;

use gracchus::{Isolation, OffsetResetStrategy};
use jiff::{Span, SpanRelativeTo};

/// Why a value is refused. Being static, it cannot quote a secret.
pub type Reason = &'static str;

pub fn text(value: &str) -> Result<String, Reason> {
    Ok(value.to_owned())
}

pub fn non_empty(value: &str) -> Result<String, Reason> {
    if value.is_empty() { Err("must not be empty") } else { text(value) }
}

pub fn number(value: &str) -> Result<usize, Reason> {
    (value.parse::<i32>().ok())
        .and_then(|number| number.try_into().ok())
        .ok_or("expected a whole number from 0 to 2147483647")
}

pub fn positive(value: &str) -> Result<usize, Reason> {
    (number(value).ok())
        .filter(|number| *number > 0)
        .ok_or("expected a whole number from 1 to 2147483647")
}

pub fn kibibytes(value: &str) -> Result<usize, Reason> {
    positive(value).map(|kibibytes| kibibytes.saturating_mul(1024))
}

pub fn millis(value: &str) -> Result<Duration, Reason> {
    // Java's idiom for "never" is the largest long, which would overflow a deadline.
    (value.parse::<u64>())
        .map(|millis| Duration::from_millis(millis.min(i32::MAX as u64)))
        .map_err(|_| "expected a whole number of milliseconds, 0 or more")
}

pub fn positive_millis(value: &str) -> Result<Duration, Reason> {
    (millis(value).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a whole number of milliseconds, 1 or more")
}

pub fn boolean(value: &str) -> Result<bool, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => Err("expected true or false"),
    }
}

pub fn isolation(value: &str) -> Result<Isolation, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "read_committed" => Ok(Isolation::ReadCommitted),
        "read_uncommitted" => Ok(Isolation::ReadUncommitted),
        _ => Err("expected read_committed or read_uncommitted"),
    }
}

pub fn reset_strategy(value: &str) -> Result<OffsetResetStrategy, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "earliest" | "smallest" | "beginning" => Ok(OffsetResetStrategy::Earliest),
        "latest" | "largest" | "end" => Ok(OffsetResetStrategy::Latest),
        "none" | "error" => Ok(OffsetResetStrategy::None),
        other => (other.strip_prefix("by_duration:"))
            .and_then(|duration| iso_duration(duration.trim()))
            .map(OffsetResetStrategy::ByDuration)
            .ok_or("expected earliest, latest, none, or an ISO 8601 age such as by_duration:PT2H"),
    }
}

fn iso_duration(text: &str) -> Option<Duration> {
    let span: Span = jiff::fmt::temporal::SpanParser::new().parse_span(text).ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

pub fn security_protocol(value: &str) -> Result<(), Reason> {
    match value.to_ascii_lowercase().as_str() {
        "plaintext" => Ok(()),
        "ssl" | "sasl_ssl" | "sasl_plaintext" => {
            Err("TLS and SASL are not supported, only PLAINTEXT; no connection was made")
        }
        _ => Err("expected PLAINTEXT, the only protocol that is supported"),
    }
}
