//! A record in the form that `consume --json` prints.

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::ProducerRecord;
use serde_json::Value;

use super::input::UTF8_BOM;

const NO_TIMESTAMP: i64 = -1;
const MAX_QUOTED_CHARACTERS: usize = 40;

type Bytes = Option<Vec<u8>>;

#[derive(Debug, Default)]
pub struct JsonRecord {
    pub partition: Option<i32>,
    timestamp: Option<i64>,
    key: Bytes,
    value: Bytes,
    headers: Vec<(String, Bytes)>,
}

impl JsonRecord {
    /// Gives `None` for a blank line.
    pub fn parse(line: &[u8]) -> Result<Option<Self>, String> {
        // Joined files have a mark at the start of each.
        let line = line.strip_prefix(UTF8_BOM).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let parsed = serde_json::from_slice(line).map_err(|error| {
            format!("not JSON: {error}").replace(" at line 1 column ", " at column ")
        })?;
        let Value::Object(fields) = parsed else {
            return Err(r#"expected an object such as {"key":"k","value":"v"}"#.into());
        };
        let mut record = Self::default();
        for (name, field) in fields {
            record.set(&name, field).map_err(|reason| {
                let name: String = name.chars().take(MAX_QUOTED_CHARACTERS).collect();
                format!("field {name:?}: {reason}")
            })?;
        }
        Ok(Some(record))
    }

    pub fn to<'a>(&'a self, topic: &'a str) -> ProducerRecord<'a> {
        let mut record = (ProducerRecord::to(topic).optional_key(self.key.as_deref()))
            .optional_value(self.value.as_deref());
        if let Some(partition) = self.partition {
            record = record.partition(partition);
        }
        if let Some(timestamp) = self.timestamp {
            record = record.timestamp(timestamp);
        }
        (self.headers.iter()).fold(record, |record, (name, value)| {
            record.raw_header(name.as_bytes(), value.as_deref())
        })
    }

    fn set(&mut self, name: &str, field: Value) -> Result<(), &'static str> {
        match (name, field) {
            ("topic" | "offset", _) | ("partition" | "headers", Value::Null) => {}
            ("partition", field) => {
                let partition = natural(&field).and_then(|number| number.try_into().ok());
                self.partition = Some(partition.ok_or("expected a whole number, 0 or more")?);
            }
            ("timestamp", Value::Null) => self.timestamp = Some(NO_TIMESTAMP),
            ("timestamp", field) => {
                self.timestamp =
                    Some(natural(&field).ok_or("expected epoch milliseconds or null")?);
            }
            ("key", field) => self.key = bytes(field)?,
            ("value", field) => self.value = bytes(field)?,
            ("headers", field) => self.headers = headers(field)?,
            // Ignoring a misspelt "value" would write a tombstone.
            _ => return Err("unknown; expected key, value, headers, partition or timestamp"),
        }
        Ok(())
    }
}

fn natural(field: &Value) -> Option<i64> {
    field.as_i64().filter(|number| *number >= 0)
}

fn bytes(field: Value) -> Result<Bytes, &'static str> {
    const FORMS: &str = r#"expected a string, {"base64":"..."} or null"#;
    match field {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.into_bytes())),
        Value::Object(fields) if fields.len() == 1 => {
            let encoded = fields.get("base64").and_then(Value::as_str).ok_or(FORMS)?;
            BASE64_STANDARD.decode(encoded).map(Some).map_err(|_| "not valid base64")
        }
        _ => Err(FORMS),
    }
}

fn headers(field: Value) -> Result<Vec<(String, Bytes)>, &'static str> {
    let pairs: Vec<(String, Value)> =
        serde_json::from_value(field).map_err(|_| "expected a list of [name, value] pairs")?;
    pairs.into_iter().map(|(name, value)| Ok((name, bytes(value)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_what_is_wrong_with_a_line() {
        for (line, expected) in [
            ("{", "at column 1"),
            ("{} {}", "not JSON"),
            ("[]", "expected an object"),
            (r#"{"vaule":"v"}"#, r#"field "vaule": unknown"#),
            (r#"{"value":{"id":1}}"#, "expected a string"),
            (r#"{"key":7}"#, "expected a string"),
            (r#"{"key":{"base64":"!"}}"#, "not valid base64"),
            (r#"{"partition":4294967296}"#, "expected a whole number"),
            (r#"{"timestamp":-2}"#, "expected epoch milliseconds"),
            (r#"{"headers":[["a"]]}"#, "pairs"),
        ] {
            let message = JsonRecord::parse(line.as_bytes()).unwrap_err();
            assert!(message.contains(expected), "{line}: {message}");
        }
    }
}
