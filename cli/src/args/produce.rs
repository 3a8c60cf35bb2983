//! The flags of `produce`.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, TypedValueParser};

use super::RegistryArgs;
pub use super::time::LIKELY_SECONDS;
use crate::output::template::numbered_byte;

pub const HELP: &str = r#"With --json, each line is a record as consume prints it. Each field is optional:
  {"key":"k","value":"text","headers":[["trace","a"]]}
  {"partition":0,"timestamp":1700000000000,"value":{"base64":"/wA="}}
A JSON array of records is read too, and so is the output of kcat -J.

With --schema-registry, each value is JSON, and is written under the newest
schema of the subject TOPIC-value. The value null is a tombstone.

Examples:
  gracchus produce orders < orders.txt
  gracchus produce orders -K '\t' -H source=import < orders.tsv
  gracchus produce orders --json -X compression.type=zstd < orders.jsonl
  gracchus produce orders --schema-registry http://localhost:8081 < in.jsonl
  gracchus consume orders --until end --json | gracchus produce copy --json"#;

#[derive(Debug, clap::Args)]
pub struct ProduceArgs {
    /// The topic to write to
    pub topic: String,

    /// Split each line into key and value at the first TEXT, in which \t and \xNN are bytes
    #[arg(short = 'K', long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(value_parser = OsStringValueParser::new().try_map(KeySeparator::parse))]
    pub key_separator: Option<KeySeparator>,

    /// Add this header to each record; NAME alone has a null value; repeatable
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE")]
    #[arg(value_parser = OsStringValueParser::new().map(Header::parse))]
    pub headers: Vec<Header>,

    #[command(flatten)]
    pub registry: RegistryArgs,

    /// With --schema-registry: the values' Protobuf message [default: the schema's first]
    #[arg(long, value_name = "FULL.NAME", requires = "schema_registry")]
    pub message: Option<String>,
}

#[derive(Clone, Debug)]
pub struct KeySeparator(Vec<u8>);

impl KeySeparator {
    /// kcat knows fewer escapes here than in a format, and keeps any other backslash.
    fn parse(text: OsString) -> Result<Self, String> {
        let (mut text, mut bytes) = (text.as_encoded_bytes(), Vec::new());
        loop {
            let byte;
            (byte, text) = match text {
                [] if bytes.is_empty() => return Err("it is empty; for =, write -K '='".into()),
                [] => return Ok(Self(bytes)),
                [b'\\', b'n', rest @ ..] => (b'\n', rest),
                [b'\\', b't', rest @ ..] => (b'\t', rest),
                [b'\\', b'x', rest @ ..] => numbered_byte(rest, 16)?,
                [byte, rest @ ..] => (*byte, rest),
            };
            if byte == b'\n' {
                return Err("a newline ends the record, so no line can hold one".into());
            }
            bytes.push(byte);
        }
    }

    /// Gives the key and the value, if the line has the separator.
    pub fn split<'a>(&self, line: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let at = memchr::memmem::find(line, &self.0)?;
        Some((&line[..at], &line[at + self.0.len()..]))
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

impl Header {
    fn parse(text: OsString) -> Self {
        let mut parts = text.as_encoded_bytes().splitn(2, |byte| *byte == b'=').map(Vec::from);
        Self { name: parts.next().unwrap_or_default(), value: parts.next() }
    }
}
