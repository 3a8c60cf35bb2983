//! A record in the form that `consume --json` or `kcat -J` prints.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::ProducerRecord;
use serde_json::Value;
use serde_json::value::RawValue;

use super::input::UTF8_BOM;
use crate::args::produce::LIKELY_SECONDS;

const NO_TIMESTAMP: i64 = -1;
/// A number with a fraction or an exponent is exact below this.
const MAX_EXACT_FLOAT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// Each is a field of ours, and kcat's name for it.
const SYNONYMS: [(&str, &str); 2] = [("value", "payload"), ("timestamp", "ts")];
const MAX_QUOTED_CHARACTERS: usize = 40;

type Bytes = Option<Vec<u8>>;

#[derive(Debug, Default)]
pub struct JsonRecord {
    pub partition: Option<i32>,
    timestamp: Option<i64>,
    key: Bytes,
    value: Bytes,
    headers: Vec<(Vec<u8>, Bytes)>,
}

impl JsonRecord {
    /// Gives `None` for a blank line. The fields in `json_fields` may be any JSON, and keep its text.
    pub fn parse(line: &[u8], json_fields: &[&str]) -> Result<Option<Self>, String> {
        // Joined files have a mark at the start of each.
        let line = line.strip_prefix(UTF8_BOM).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let mut fields = match serde_json::from_slice(line)
            .map_err(|error| explain(&error, line))?
        {
            Value::Object(fields) => fields,
            Value::Array(_) => {
                return Err("expected an object; an array is read only if it holds objects and \
                            the input starts with it"
                    .into());
            }
            _ => return Err(r#"expected an object such as {"key":"k","value":"v"}"#.into()),
        };
        for (ours, kcats) in SYNONYMS {
            if fields.contains_key(kcats) && fields.contains_key(ours) {
                return Err(format!("{ours:?} and {kcats:?} are the same field; give one of them"));
            }
        }
        if !json_fields.is_empty() {
            let texts: BTreeMap<String, &RawValue> =
                serde_json::from_slice(line).map_err(|error| explain(&error, line))?;
            let texts = texts.into_iter().filter(|(name, _)| json_fields.contains(&name.as_str()));
            fields.extend(texts.map(|(name, json)| (name, json.get().into())));
        }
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
        (self.headers.iter())
            .fold(record, |record, (name, value)| record.raw_header(name, value.as_deref()))
    }

    /// The timestamp, if it would be a date of our time in another unit, and that unit.
    pub fn timestamp_in_another_unit(&self) -> Option<(i64, &'static str)> {
        let timestamp = self.timestamp?;
        let units = [(1, "seconds"), (1_000_000, "microseconds"), (1_000_000_000, "nanoseconds")];
        let fits =
            |(in_a_second, _): &(i64, _)| LIKELY_SECONDS.contains(&(timestamp / in_a_second));
        units.into_iter().find(fits).map(|(_, unit)| (timestamp, unit))
    }

    fn set(&mut self, name: &str, field: Value) -> Result<(), &'static str> {
        match (name, field) {
            ("topic" | "offset" | "delivery_count" | "broker" | "tstype", _)
            | ("partition" | "headers", Value::Null) => {}
            ("partition", field) => {
                let partition = whole(&field).and_then(|number| i32::try_from(number).ok());
                let partition = partition.filter(|number| *number >= 0);
                self.partition = Some(partition.ok_or("expected a whole number, 0 or more")?);
            }
            ("timestamp" | "ts", Value::Null) => self.timestamp = Some(NO_TIMESTAMP),
            ("timestamp" | "ts", field) => {
                let timestamp = whole(&field).filter(|millis| *millis >= NO_TIMESTAMP);
                self.timestamp = Some(
                    timestamp.ok_or("expected epoch milliseconds as a whole number, or null")?,
                );
            }
            ("key", field) => self.key = bytes(field)?,
            ("value" | "payload", field) => self.value = bytes(field)?,
            ("headers", field) => self.headers = headers(field)?,
            // Ignoring a misspelt "value" would write a tombstone.
            _ => return Err("unknown; expected key, value, headers, partition or timestamp"),
        }
        Ok(())
    }
}

pub fn explain(error: &serde_json::Error, text: &[u8]) -> String {
    if str::from_utf8(text).is_err() {
        return r#"not UTF-8; write other bytes as {"base64":"..."}, which kcat -J does not"#
            .into();
    }
    match error.line() {
        1 => format!("not JSON: {error}").replace(" at line 1 column ", " at column "),
        _ => format!("not JSON: {error} of this record"),
    }
}

/// Spreadsheets and data frames write 7 as `7.0` or `"7"`.
fn whole(field: &Value) -> Option<i64> {
    if let Value::String(text) = field {
        return whole(&Value::Number(text.trim().parse().ok()?));
    }
    let is_exact = |float: &f64| float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT;
    field.as_i64().or_else(|| field.as_f64().filter(is_exact).map(|float| float as i64))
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

fn headers(field: Value) -> Result<Vec<(Vec<u8>, Bytes)>, &'static str> {
    const FORM: &str = "expected a list of [name, value] pairs";
    let pairs: Vec<(Value, Value)> = match field {
        // kcat lists names and values in turn.
        Value::Array(flat) if flat.first().is_some_and(Value::is_string) && flat.len() % 2 == 0 => {
            let mut flat = flat.into_iter();
            std::iter::from_fn(|| flat.next().zip(flat.next())).collect()
        }
        field => serde_json::from_value(field).map_err(|_| FORM)?,
    };
    let header = |(name, value)| Ok((bytes(name)?.ok_or("a name cannot be null")?, bytes(value)?));
    pairs.into_iter().map(header).collect()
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
            (r#"{"headers":["a","1","b"]}"#, "pairs"),
            (r#"{"headers":[[null,"1"]]}"#, "cannot be null"),
            (r#"{"partition":0.5}"#, "expected a whole number"),
            (r#"{"partition":"-1"}"#, "expected a whole number"),
            (r#"{"timestamp":1700000000.5}"#, "expected epoch milliseconds"),
            (r#"{"timestamp":1e30}"#, "expected epoch milliseconds"),
            (r#"{"value":"a","payload":"b"}"#, "the same field"),
            (r#"{"payload":null,"payload_error":"no schema"}"#, "unknown"),
        ] {
            let message = JsonRecord::parse(line.as_bytes(), &[]).unwrap_err();
            assert!(message.contains(expected), "{line}: {message}");
        }
    }
}
