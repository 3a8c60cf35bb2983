//! A configuration whose keys and values have been checked one by one.

use std::ffi::CString;
use std::fmt;
use std::time::Duration;

use super::WITHHELD;
use super::keys::{self, Row, Scope};
use super::values::{Kind, Value};
use crate::error::{KafkaError, KafkaResult};
use crate::types::RDKafkaConfRes::{self, RD_KAFKA_CONF_INVALID, RD_KAFKA_CONF_UNKNOWN};

/// A checked configuration, with a default for each key that was not set.
pub struct NativeClientConfig {
    /// One for each row of the table.
    slots: Vec<Slot>,
}

struct Slot {
    value: Value,
    /// The name under which the key was set, if it was.
    set_as: Option<String>,
}

impl NativeClientConfig {
    /// The value or default of a key, under any of its names, as librdkafka spells it.
    ///
    /// As there, a key that has neither counts as unknown, and so do the keys for topics until one
    /// of them has been set.
    pub fn get(&self, key: &str) -> KafkaResult<String> {
        CString::new(key)?;
        let has_topic_keys = || keys::all().any(|row| row.scope == Scope::Topic && self.has(row));
        let row = keys::find(key).filter(|row| match row.scope {
            Scope::Client => true,
            Scope::Topic => !key.starts_with("topic.") && has_topic_keys(),
        });
        let spelt = row.and_then(|row| match self.value(row) {
            Value::Fraction(number) => {
                format!("{number:.5e}").parse().map(Value::Fraction).ok()?.spelt()
            }
            value => value.spelt(),
        });
        spelt.ok_or_else(|| fault(RD_KAFKA_CONF_UNKNOWN, "Unknown configuration name", key, ""))
    }

    pub(super) fn parse<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> KafkaResult<Self> {
        let unset = |row: Row| Slot { value: row.key.kind.default(), set_as: None };
        let mut slots = Vec::from_iter(keys::all().map(unset));
        for (key, given) in pairs {
            CString::new(key)?;
            if given.contains('\0') {
                // The error keeps the bytes that it is about.
                CString::new(if keys::is_secret(key) { "\0" } else { given })?;
            }
            let Some(row) = keys::find(key) else {
                let name = key.strip_prefix("topic.").unwrap_or(key);
                let text = format!("No such configuration property: \"{name}\"");
                return Err(fault(RD_KAFKA_CONF_UNKNOWN, text, key, given));
            };
            let name = if matches!(row.key.kind, Kind::Pointer) { key } else { row.name() };
            let invalid = |text| fault(RD_KAFKA_CONF_INVALID, text, key, given);
            let value = row.key.kind.parse(name, given).map_err(invalid)?;
            slots[row.index] = Slot { value, set_as: Some(key.to_owned()) };
        }
        Ok(Self { slots })
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        match self.value(row(key)) {
            Value::Flag(flag) => *flag,
            _ => unreachable!("{key} is not a flag"),
        }
    }

    /// It drops any fraction.
    pub(crate) fn integer(&self, key: &str) -> i64 {
        self.number(key) as i64
    }

    /// A negative number gives zero.
    pub(crate) fn millis(&self, key: &str) -> Duration {
        Duration::from_micros((self.number(key) * 1000.0) as u64)
    }

    /// A choice comes in its first spelling. A blank text counts as none.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        match self.value(row(key)) {
            Value::Text(text) => Some(&**text).filter(|text| !text.is_empty()),
            Value::Absent => None,
            _ => unreachable!("{key} is not a text"),
        }
    }

    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.has(row(key))
    }

    /// The error for a valid value that cannot be honoured.
    pub(crate) fn refusal(&self, key: &str, reason: &str) -> KafkaError {
        self.refuse(row(key), reason)
    }

    pub(super) fn refuse(&self, row: Row, reason: &str) -> KafkaError {
        let Slot { value, set_as } = &self.slots[row.index];
        let key = set_as.as_deref().unwrap_or(row.name());
        let text = format!("this value of {key} is not supported: {reason}");
        fault(RD_KAFKA_CONF_INVALID, text, key, &value.spelt().unwrap_or_default())
    }

    pub(super) fn number(&self, key: &str) -> f64 {
        match self.value(row(key)) {
            Value::Integer(number) => *number as f64,
            Value::Fraction(number) => *number,
            _ => unreachable!("{key} is not a number"),
        }
    }

    pub(super) fn value(&self, row: Row) -> &Value {
        &self.slots[row.index].value
    }

    pub(super) fn has(&self, row: Row) -> bool {
        self.slots[row.index].set_as.is_some()
    }

    /// Changes a default that depends on other keys. A key that was set stays as it is.
    pub(super) fn derive(&mut self, key: &str, value: Value) {
        if !self.is_set(key) {
            self.replace(key, value);
        }
    }

    pub(super) fn replace(&mut self, key: &str, value: Value) {
        self.slots[row(key).index].value = value;
    }
}

impl fmt::Debug for NativeClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = Vec::from_iter(self.slots.iter().filter_map(|slot| slot.set_as.as_ref()));
        f.debug_struct("NativeClientConfig").field("keys", &keys).finish_non_exhaustive()
    }
}

/// Only for a name that this crate spells out itself.
fn row(key: &str) -> Row {
    keys::find(key).unwrap_or_else(|| unreachable!("{key} is not in the table"))
}

fn fault(result: RDKafkaConfRes, text: impl Into<String>, key: &str, value: &str) -> KafkaError {
    let value = if keys::is_secret(key) && !value.is_empty() { WITHHELD } else { value };
    KafkaError::ClientConfig(result, text.into(), key.to_owned(), value.to_owned())
}
