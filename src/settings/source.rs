//! Takes in the keys of one source: a file, the environment, or a list of pairs.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use super::keys::{self, Key};
use super::other_keys::{self, Treatment};
use super::security::{Layer, PROTOCOL};
use super::{Entry, Label, Settings};
use crate::{Error, Result};

const MAX_TYPO_DISTANCE: usize = 3;
/// No real key is longer.
const MAX_KEY_BYTES: usize = 100;

#[derive(Clone)]
pub(super) enum Origin {
    Pair,
    Variable(String),
    Line(Option<Arc<str>>, usize),
}

#[derive(Default)]
pub(super) struct Source {
    settings: Settings,
}

impl Source {
    pub fn add(&mut self, name: &str, value: &str, origin: Origin) -> Result<()> {
        let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let label = Label { name: name.to_owned(), origin };
        let key = keys::find(name);
        let treatment = other_keys::treatment(name).filter(|_| key.is_none());
        if name != PROTOCOL && treatment.is_none() && speaks_of_protocol(name, value) {
            self.settings.garbled_protocol.get_or_insert(label.origin.clone());
        }
        if key.is_none() && treatment.is_some() {
            self.settings.deferred.insert(name.to_owned(), (label.clone(), value.into()));
        }
        match (key, treatment) {
            (Some(key), _) => return self.add_known(key, value, label),
            (_, None) => return self.add_unknown(value, label),
            (_, Some(Treatment::PassedOver)) if Layer::of(name).is_none() => {}
            (_, Some(Treatment::PassedOver)) => {
                self.settings.others.insert(name.to_owned(), (label, None));
            }
            (_, Some(Treatment::WithoutEffect)) => self.warn(format!("{label} has no effect here")),
            (_, Some(Treatment::Refused(refusal))) => {
                let refusal = Some(refusal).filter(|refusal| !refusal.allows(value));
                self.settings.others.insert(name.to_owned(), (label, refusal));
            }
        }
        Ok(())
    }

    pub fn warn(&mut self, warning: String) {
        tracing::warn!("{warning}");
        self.settings.warnings.push(warning);
    }

    pub fn finish(self) -> Result<Settings> {
        self.settings.check_one_login()?;
        Ok(self.settings)
    }

    fn add_known(&mut self, key: &'static Key, value: &str, label: Label) -> Result<()> {
        let Settings { values, entries, .. } = &mut self.settings;
        let earlier = entries.get(key.field).map(|entry| (entry.label.clone(), values.clone()));
        (key.set)(values, value).map_err(|reason| Error::config(format!("{label}: {reason}")))?;
        match earlier.filter(|(_, before)| before != values) {
            Some((earlier, _)) if earlier.name != label.name => {
                let message = format!("{earlier} and {label} are the same setting, but differ");
                return Err(Error::config(message).with_advice("keep one of them"));
            }
            Some(_) => self.warn(format!("{label} is given again, and replaces its earlier value")),
            None => {}
        }
        self.settings.entries.insert(key.field, Entry { key, label, text: value.into() });
        Ok(())
    }

    fn add_unknown(&mut self, value: &str, label: Label) -> Result<()> {
        let tidied = label.name.to_ascii_lowercase().replace(['_', '-'], ".");
        let (distance, nearest) = nearest_key(&tidied);
        let is_typo = distance <= MAX_TYPO_DISTANCE.min(nearest.len() / 4);
        let message = if is_name(&label.name) && (is_typo || !may_be_secret(&label, value)) {
            format!("unknown setting {label}; the nearest known one is {nearest}")
        } else if is_typo {
            format!("{} is no setting; the nearest known one is {nearest}", label.origin)
        } else {
            format!("{} is no setting, and is not shown as it may be a secret", label.origin)
        };
        // A typo must not weaken a connection.
        let is_security = |name: &str| name.starts_with("security.") || Layer::of(name).is_some();
        if is_security(&tidied) || (is_typo && is_security(nearest)) {
            return Err(Error::config(message));
        }
        self.warn(message);
        Ok(())
    }
}

pub(super) fn from_variables(
    prefix: &str,
    variables: impl Iterator<Item = (OsString, OsString)>,
) -> Result<Settings> {
    let mut variables = Vec::from_iter(variables);
    variables.sort();
    let mut source = Source::default();
    for (variable, value) in variables {
        let variable = variable.to_string_lossy();
        let Some(rest) = variable.strip_prefix(prefix) else { continue };
        let name = rest.trim_start_matches('_').to_ascii_lowercase().replace('_', ".");
        // These are for the scripts that start Kafka's own tools.
        if name == "home" || name.ends_with("opts") {
            continue;
        }
        let value = (value.to_str())
            .ok_or_else(|| Error::config(format!("the variable {variable} is not UTF-8")))?;
        // A secret that came from a file often brings that file's last line break.
        let value = value.trim_end_matches(['\r', '\n']);
        source.add(&name, value, Origin::Variable(variable.to_string()))?;
    }
    source.finish()
}

/// Catches a key in quotes or with a prefix, and a line that the one before has swallowed.
fn speaks_of_protocol(name: &str, value: &str) -> bool {
    let letters = |text: &str| -> String {
        text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
    };
    let (line, value) = (letters(name) + &letters(value), letters(value));
    let is_protocol = matches!(&*value, "ssl" | "saslssl" | "saslplaintext");
    ["securityprotocolssl", "securityprotocolsasl"].iter().any(|text| line.contains(text))
        || (is_protocol && keys::find(name).is_none())
}

fn is_name(name: &str) -> bool {
    (1..=MAX_KEY_BYTES).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
}

/// In a file, the rest of a password or key that was broken across lines reads as a key.
fn may_be_secret(label: &Label, value: &str) -> bool {
    let is_usual = label.name.contains('.') && !label.name.contains(char::is_uppercase);
    matches!(label.origin, Origin::Line(..)) && (!is_usual || value.is_empty())
}

fn nearest_key(name: &str) -> (usize, &'static str) {
    let name = String::from_iter(name.chars().take(MAX_KEY_BYTES));
    (keys::names().chain(other_keys::names()))
        .map(|known| (strsim::osa_distance(&name, known), known))
        .fold((usize::MAX, PROTOCOL), Ord::min)
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pair => f.write_str("one of the keys"),
            Self::Variable(name) => f.write_str(name),
            Self::Line(Some(file), line) => write!(f, "line {line} of {file}"),
            Self::Line(None, line) => write!(f, "line {line}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_with_the_prefix_are_keys() {
        let variables = [
            ("KAFKA_GROUP_ID", "billing\n"),
            ("KAFKA_SASL_PASSWORD", " two\\words \r\n"),
            ("KAFKA_HEAP_OPTS", "-Xmx1g"),
            ("KAFKA_CLINET_ID", "me"),
            ("ACKS", "0"),
        ];
        for prefix in ["KAFKA_", "KAFKA"] {
            let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
            let settings = from_variables(prefix, variables).unwrap();
            assert_eq!(settings.get("group.id").as_deref(), Some("billing"));
            assert_eq!(settings.values.sasl.password, Some(" two\\words ".into()));
            assert_eq!(settings.get("acks"), None);
            let unknown =
                "unknown setting clinet.id (KAFKA_CLINET_ID); the nearest known one is client.id";
            assert_eq!(settings.warnings(), [unknown]);
        }
    }
}
