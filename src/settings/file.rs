//! From a file's bytes to settings, whatever its encoding and its dialect.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::properties::{self, Property};
use super::source::{Origin, Source};
use super::{Settings, keys};
use crate::{Error, Result};

/// A system's whole bundle of roots, inline, is about 200 KiB.
const MAX_BYTES: usize = 1 << 20;
const MAX_PROPERTIES: usize = 1000;

/// Only librdkafka has these, and its files know no escapes.
const LITERAL_KEYS: &[&str] = &[
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.config",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
];
/// Both have this one, so it goes by the dialect of the key that it opens.
const KEY_PASSWORD: &str = "ssl.key.password";
const LIBRDKAFKA_PRIVATE_KEYS: &[&str] = &["ssl.key.location", "ssl.key.pem"];

pub(super) fn read(path: &Path) -> Result<String> {
    let fault =
        |reason: &str| Error::config(format!("the settings file {} {reason}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| fault(&format!("cannot be read: {cause}")))?;
    if bytes.len() > MAX_BYTES {
        return Err(fault("is larger than 1 MiB"));
    }
    decode(&bytes).filter(|text| !text.contains('\0')).ok_or_else(|| fault("is not text"))
}

fn decode(bytes: &[u8]) -> Option<String> {
    let utf_16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok().filter(|_| rest.is_empty())
    };
    match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => utf_16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, _, ..] => utf_16(u16::from_be_bytes),
        _ => Some(match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            // Latin-1, which Java takes every file for.
            Err(_) => {
                let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
                bytes.iter().copied().map(char::from).collect()
            }
        }),
    }
}

pub(super) fn parse(text: &str, file: Option<Arc<str>>) -> Result<Settings> {
    let origin = |line| Origin::Line(file.clone(), line);
    let is_librdkafkas = properties::parse(text, |key| LITERAL_KEYS.contains(&key))
        .any(|property| property.is_ok_and(|found| LIBRDKAFKA_PRIVATE_KEYS.contains(&&*found.key)));
    let is_literal =
        |key: &str| LITERAL_KEYS.contains(&key) || (is_librdkafkas && key == KEY_PASSWORD);

    let mut source = Source::default();
    for (count, property) in properties::parse(text, is_literal).enumerate() {
        let property = property.map_err(|line| {
            Error::config(format!("{} has a \\u that is no character", origin(line)))
                .with_advice("write \\\\ for a backslash")
        })?;
        let origin = origin(property.line);
        if count == MAX_PROPERTIES {
            return Err(Error::config(format!("{origin} is past the limit of 1,000 settings")));
        }
        // Java and kcat both drop these, even from a password.
        let value = property.value.trim_matches(|c| c <= ' ');
        if let Some(doubt) = doubt(&property, value, is_literal(&property.key)) {
            source.warn(format!("{} ({origin}) {doubt}", property.key));
        }
        source.add(&property.key, value, origin)?;
    }
    source.finish()
}

/// Where the writer may have had another dialect in mind.
fn doubt(property: &Property, value: &str, is_literal: bool) -> Option<&'static str> {
    keys::find(&property.key)?;
    let java_escapes = ["\\\\", "\\u", "\\:", "\\=", "\\#", "\\!", "\\ "];
    let looks_escaped = value.ends_with('\\') || java_escapes.iter().any(|e| value.contains(e));
    let is_quoted = ['"', '\''].iter().any(|&q| value.starts_with(q) && value[1..].ends_with(q));
    if is_literal && looks_escaped && !property.key.ends_with(".location") {
        Some("is read as librdkafka reads it, with no escapes and no continued lines")
    } else if property.lost_backslash {
        Some("is read as Java reads it, which drops a single backslash; write \\\\ to keep one")
    } else if is_quoted && keys::find(&property.key)?.names[0] != "bootstrap.servers" {
        Some("is in quotes, which count as part of its value")
    } else {
        None
    }
}
