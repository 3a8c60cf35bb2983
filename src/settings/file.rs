//! From a file's bytes to settings, whatever its encoding and its dialect.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::properties::{self, Property};
use super::sasl::JAAS;
use super::source::{Origin, Source};
use super::values::Reason;
use super::{Settings, keys};
use crate::{Error, Result, text};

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
    "https.ca.location",
    "sasl.kerberos.keytab",
    "sasl.kerberos.principal",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.assertion.jwt.template.file",
];
/// Both have this one, so it goes by the dialect of the key that it opens.
const KEY_PASSWORD: &str = "ssl.key.password";
/// Both have the store and its password, so this goes by the dialect of the keys around it.
const STORE_PASSWORD: &str = "ssl.keystore.password";
const LIBRDKAFKA_PRIVATE_KEYS: &[&str] = &["ssl.key.location", "ssl.key.pem"];

pub(super) fn read(path: &Path) -> Result<String> {
    let fault = |reason| Error::config(format!("the settings file {} {reason}", path.display()));
    let bytes = read_bytes(path).map_err(|cause| fault(unreadable(&cause)).with_source(cause))?;
    as_text(&bytes).map_err(fault)
}

pub(super) fn read_text(path: &Path) -> Result<String, Reason> {
    as_text(&read_bytes(path).map_err(|cause| unreadable(&cause))?)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(cause: &io::Error) -> Reason {
    format!("cannot be read: {cause}")
}

fn as_text(bytes: &[u8]) -> Result<String, Reason> {
    if bytes.len() > MAX_BYTES {
        return Err("is larger than 1 MiB".into());
    }
    let text = text::decode(bytes);
    if text.contains('\0') { Err("is not text".into()) } else { Ok(text.into_owned()) }
}

pub(super) fn parse(text: &str, file: Option<Arc<str>>) -> Result<Settings> {
    let origin = |line| Origin::Line(file.clone(), line);
    let has_any = |keys: &[&str]| {
        properties::parse(text, |key| LITERAL_KEYS.contains(&key))
            .any(|property| property.is_ok_and(|found| keys.contains(&&*found.key)))
    };
    let (has_their_key, has_their_names) =
        (has_any(LIBRDKAFKA_PRIVATE_KEYS), has_any(LITERAL_KEYS));
    let is_literal = |key: &str| match key {
        KEY_PASSWORD => has_their_key,
        STORE_PASSWORD => has_their_names,
        _ => LITERAL_KEYS.contains(&key),
    };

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
        source.add(&property.key, value, origin);
    }
    source.finish()
}

/// Where the writer may have had another dialect in mind.
fn doubt(property: &Property, value: &str, is_literal: bool) -> Option<&'static str> {
    let name = keys::find(&property.key).filter(|key| key.is_honoured())?.names[0].text;
    let is_path = [".location", ".file", ".keytab"].iter().any(|end| property.key.ends_with(end));
    let has_comment = [" #", "\t#"].iter().any(|start| value.contains(start));
    let java_escapes = ["\\\\", "\\u", "\\:", "\\=", "\\#", "\\!", "\\ "];
    let looks_escaped = value.ends_with('\\') || java_escapes.iter().any(|e| value.contains(e));
    let is_quoted = ['"', '\''].iter().any(|&q| value.starts_with(q) && value[1..].ends_with(q));
    if is_literal && looks_escaped && !is_path {
        Some("is read as librdkafka reads it, with no escapes and no continued lines")
    } else if property.lost_backslash {
        Some("is read as Java reads it, which drops a single backslash; write \\\\ to keep one")
    } else if is_quoted && name != "bootstrap.servers" {
        Some("is in quotes, which count as part of its value")
    } else if has_comment && name != JAAS && !value.contains("-----BEGIN") {
        Some("has a # that counts as part of its value; a comment needs a line of its own")
    } else {
        None
    }
}
