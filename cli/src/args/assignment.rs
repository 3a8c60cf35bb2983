//! `KEY=VALUE`, whose value may be a secret.

use std::ffi::OsStr;
use std::fmt;

use clap::builder::{StringValueParser, TypedValueParser, ValueParserFactory};
use clap::error::ErrorKind;

#[derive(Clone)]
pub struct Assignment {
    pub key: String,
    pub value: String,
}

impl Assignment {
    /// An odd key is refused, since it may hold part of a secret value.
    pub fn split(assignment: &str) -> Option<(&str, &str)> {
        let (key, value) = assignment.split_once('=')?;
        let key = key.trim();
        let is_name = key.chars().all(|c| c.is_ascii_alphanumeric() || ".-_$".contains(c));
        (is_name && !key.is_empty()).then_some((key, value))
    }
}

impl fmt::Debug for Assignment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Assignment").field("key", &self.key).finish_non_exhaustive()
    }
}

/// Unlike clap's own parsers, it does not quote what it refuses.
#[derive(Debug, Clone)]
pub struct AssignmentParser;

impl ValueParserFactory for Assignment {
    type Parser = AssignmentParser;

    fn value_parser() -> AssignmentParser {
        AssignmentParser
    }
}

impl TypedValueParser for AssignmentParser {
    type Value = Assignment;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Assignment, clap::Error> {
        let text = StringValueParser::new().parse_ref(command, flag, text)?;
        let (key, value) = Assignment::split(&text).ok_or_else(|| {
            let flag = flag.map(ToString::to_string).unwrap_or_default();
            let message = format!("a value of {flag} is not of the form key=value");
            command.clone().error(ErrorKind::ValueValidation, message)
        })?;
        Ok(Assignment { key: key.to_owned(), value: value.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_whose_key_may_hold_a_secret_is_refused() {
        for assignment in ["sasl.password hunter2", "sasl.password:hunter2==", "=hunter2"] {
            assert_eq!(Assignment::split(assignment), None);
        }
        assert_eq!(Assignment::split(" client.id =a=b"), Some(("client.id", "a=b")));
    }
}
