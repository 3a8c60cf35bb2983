//! How one record is printed.

use std::io::{self, IsTerminal};
use std::sync::Once;

use base64::prelude::{BASE64_STANDARD, Engine};
use gracchus::Record;
use gracchus::typed::Part;
use gracchus_schema_registry::SchemaId;

use super::shown::Shown;
use super::template::Template;
use crate::failure::Failure;
use crate::screen::{escaped_json, push_escaped};
use crate::stderr;

#[derive(Debug)]
pub struct RecordFormat {
    layout: Layout,
    /// Records are untrusted, and a terminal would obey their control characters.
    on_terminal: bool,
}

#[derive(Debug)]
enum Layout {
    Value,
    Json,
    Template(Template),
}

impl RecordFormat {
    pub fn for_stdout(json: bool, template: Option<Template>) -> Result<Self, Failure> {
        let layout = match (json, template) {
            (false, None) => Layout::Value,
            (true, None) => Layout::Json,
            (false, Some(template)) => Layout::Template(template),
            (true, Some(_)) => {
                return Err(Failure::usage(
                    "--format and --json both say how to print a record; use one of them",
                ));
            }
        };
        Ok(Self { layout, on_terminal: io::stdout().is_terminal() })
    }

    /// The byte that ends every record, if there is one.
    pub fn terminator(&self) -> Option<u8> {
        match &self.layout {
            Layout::Template(template) => template.terminator(),
            _ => Some(b'\n'),
        }
    }

    /// Whether a record leaves the cursor in its own row, which a progress bar would erase.
    pub fn leaves_row_open(&self) -> bool {
        self.on_terminal && self.terminator() != Some(b'\n')
    }

    pub fn push(&self, line: &mut Vec<u8>, shown: Shown<'_>) {
        if self.on_terminal && shown.decoded.is_none() {
            hint_at_registry(shown.record);
        }
        match (&self.layout, self.on_terminal) {
            (Layout::Value, _) if shown.decoded.is_some() => {
                self.push_part(line, shown.json_value(), None)
            }
            (Layout::Value, false) => {
                line.extend_from_slice(shown.record.value().unwrap_or_default())
            }
            (Layout::Value, true) => push_escaped(line, shown.record.value().unwrap_or_default()),
            (Layout::Json, _) => self.push_json(line, shown),
            (Layout::Template(template), escapes) => return template.push(line, shown, escapes),
        }
        line.push(b'\n');
    }

    fn push_json(&self, line: &mut Vec<u8>, shown: Shown<'_>) {
        let Shown { record, delivery_count, .. } = shown;
        line.extend_from_slice(br#"{"topic":"#);
        self.push_string(line, record.topic());
        line.extend_from_slice(br#","partition":"#);
        push_integer(line, record.partition());
        line.extend_from_slice(br#","offset":"#);
        push_integer(line, record.offset());
        if let Some(count) = delivery_count {
            line.extend_from_slice(br#","delivery_count":"#);
            push_integer(line, count);
        }
        line.extend_from_slice(br#","timestamp":"#);
        match record.timestamp() {
            Some(timestamp) => push_integer(line, timestamp),
            None => line.extend_from_slice(b"null"),
        }
        line.extend_from_slice(br#","key":"#);
        self.push_part(line, shown.json_key(), record.key());
        line.extend_from_slice(br#","value":"#);
        self.push_part(line, shown.json_value(), record.value());
        line.extend_from_slice(br#","headers":["#);
        for (index, header) in record.headers().enumerate() {
            line.extend_from_slice(if index == 0 { b"[" } else { b",[" });
            self.push_bytes(line, Some(header.raw_key()));
            line.push(b',');
            self.push_bytes(line, header.value());
            line.push(b']');
        }
        line.extend_from_slice(b"]}");
    }

    fn push_part(&self, line: &mut Vec<u8>, json: Option<&str>, bytes: Option<&[u8]>) {
        match json {
            Some(json) if self.on_terminal => line.extend_from_slice(escaped_json(json).as_bytes()),
            Some(json) => line.extend_from_slice(json.as_bytes()),
            None => self.push_bytes(line, bytes),
        }
    }

    fn push_bytes(&self, line: &mut Vec<u8>, bytes: Option<&[u8]>) {
        let Some(bytes) = bytes else { return line.extend_from_slice(b"null") };
        if let Ok(text) = str::from_utf8(bytes) {
            return self.push_string(line, text);
        }
        line.extend_from_slice(br#"{"base64":""#);
        let start = line.len();
        line.resize(start + bytes.len().div_ceil(3) * 4, 0);
        BASE64_STANDARD.encode_slice(bytes, &mut line[start..]).expect("there is room");
        line.extend_from_slice(br#""}"#);
    }

    fn push_string(&self, line: &mut Vec<u8>, text: &str) {
        if !self.on_terminal {
            return serde_json::to_writer(line, text).expect("a Vec takes every write");
        }
        let json = escaped_json(&serde_json::Value::from(text).to_string());
        line.extend_from_slice(json.as_bytes());
    }
}

/// Other binary values begin with a zero too, but seldom with a small number after it.
fn hint_at_registry(record: Record<'_>) {
    static HINT: Once = Once::new();
    let looks_framed = record.last_header("__value_schema_id").is_some()
        || matches!(SchemaId::of(record, Part::Value), Some(SchemaId::Number(1..10_000_000)));
    if looks_framed {
        let hint = "these values seem to have a schema; --schema-registry URL prints them as JSON";
        HINT.call_once(|| stderr::note(hint));
    }
}

pub fn push_integer(line: &mut Vec<u8>, integer: impl itoa::Integer) {
    line.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(bytes: Option<&[u8]>, on_terminal: bool) -> String {
        let mut line = Vec::new();
        RecordFormat { layout: Layout::Json, on_terminal }.push_bytes(&mut line, bytes);
        String::from_utf8(line).unwrap()
    }

    #[test]
    fn bytes_are_a_string_base64_or_null() {
        assert_eq!(json(None, false), "null");
        assert_eq!(json(Some(b""), false), r#""""#);
        assert_eq!(json(Some("é\"\n".as_bytes()), false), r#""é\"\n""#);
        assert_eq!(json(Some(b"\xff\0"), false), r#"{"base64":"/wA="}"#);
    }

    #[test]
    fn json_on_a_terminal_has_no_control_characters() {
        assert_eq!(json(Some("\x1b\x7f\u{9b}é".as_bytes()), true), r#""\u001b\u007f\u009bé""#);
    }
}
