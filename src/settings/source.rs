//! Takes in the keys of one source: a file, the environment, or a list of pairs.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use super::providers::{self, PROVIDERS, Providers};
use super::references::Reference;
use super::rules::{Field, Key, Rule};
use super::security::{Layer, PROTOCOL};
use super::{Entry, Label, Settings, dialect, keys, unknown};
use crate::security::Secret;
use crate::{Error, Result};

#[derive(Clone)]
pub(super) enum Origin {
    Pair,
    Variable(String),
    Line(Option<Arc<str>>, usize),
}

#[derive(Default)]
pub(super) struct Source {
    settings: Settings,
    /// They wait for the end, since a later key may declare a provider that they refer to.
    given: Vec<(Label, Secret)>,
}

impl Source {
    /// A source whose values may refer to the providers that `earlier` declares.
    pub fn after(earlier: &Settings) -> Self {
        let mut source = Self::default();
        let declarations = earlier.deferred.iter().filter(|(name, _)| name.starts_with(PROVIDERS));
        source.settings.deferred.extend(declarations.map(|(name, it)| (name.clone(), it.clone())));
        source
    }

    pub fn add(&mut self, name: &str, value: &str, origin: Origin) {
        let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        self.given.push((Label { name: name.to_owned(), origin }, value.into()));
    }

    pub fn warn(&mut self, warning: String) {
        tracing::warn!("{warning}");
        self.settings.warnings.push(warning);
    }

    pub fn finish(mut self) -> Result<Settings> {
        let (declarations, others): (Vec<_>, Vec<_>) = (std::mem::take(&mut self.given)
            .into_iter())
        .partition(|(label, _)| label.name.starts_with(PROVIDERS));
        for (label, value) in declarations {
            self.take(label, value.expose())?;
        }
        let mut providers = Providers::of(&self.settings);
        for (label, value) in others {
            self.resolve_and_take(label, value, &mut providers)?;
        }
        self.settings.check_one_login()?;
        self.settings.list_doubts();
        Ok(self.settings)
    }

    fn resolve_and_take(
        &mut self,
        label: Label,
        written: Secret,
        providers: &mut Providers,
    ) -> Result<()> {
        let key = keys::find(&label.name);
        let slot = key.and_then(Key::field).map_or(&*label.name, |field| field.path).to_owned();
        self.settings.references.remove(&slot);
        // A secret that nothing would read is not fetched.
        let is_read = key.is_some_and(|it| it.is_honoured() || matches!(it.rule, Rule::Refused(_)));
        if !is_read || !providers::has_reference(written.expose()) {
            return self.take(label, written.expose());
        }
        let (value, unresolved) = providers.resolve(written.expose());
        let refused = match self.take(label.clone(), &value) {
            Ok(()) => None,
            // A later source may declare its provider. If none does, `connect` reports this.
            Err(_) if unresolved.is_some() => Some("its reference is not resolved".to_owned()),
            Err(error) => return Err(error),
        };
        self.settings.references.insert(slot, Reference { label, written, unresolved, refused });
        Ok(())
    }

    fn take(&mut self, label: Label, value: &str) -> Result<()> {
        let key = keys::find(&label.name);
        let may_hide_protocol = label.name != PROTOCOL && key.is_none_or(|it| it.field().is_some());
        if may_hide_protocol && speaks_of_protocol(&label.name, value) {
            self.settings.garbled_protocol.get_or_insert(label.origin.clone());
        }
        let Some(key) = key else { return self.take_unknown(&label, value) };
        if dialect::is_only_librdkafkas(&label.name) {
            self.settings.key_of_librdkafka.get_or_insert(label.clone());
        }
        match &key.rule {
            Rule::Sets(_) if key.asks_for_nothing(value) => return Ok(()),
            Rule::Sets(field) => return self.take_field(field, label, value),
            Rule::Warned(reason) if !key.asks_for_nothing(value) => {
                self.warn(format!("{label} has no effect here: {reason}"));
            }
            Rule::Unlisted => self.warn(unknown::describe(&label, value).message),
            _ if label.name.starts_with(PROVIDERS) && !providers::is_read(&label.name) => {
                let known = "class, param.allowed.paths and param.allowlist.pattern";
                self.warn(format!("{label} has no effect here: a provider has only {known}"));
            }
            _ => {}
        }
        let earlier =
            self.settings.deferred.insert(label.name.clone(), (label.clone(), value.into()));
        let is_repeated = |(earlier, text): (Label, Secret)| {
            matches!((earlier.origin, &label.origin), (Origin::Line(..), Origin::Line(..)))
                && text.expose() != value
        };
        if key.is_honoured() && earlier.is_some_and(is_repeated) {
            self.warn(format!("{label} is given again, and replaces its earlier value"));
        }
        Ok(())
    }

    fn take_field(&mut self, field: &'static Field, label: Label, value: &str) -> Result<()> {
        let Settings { values, entries, deferred, .. } = &mut self.settings;
        let earlier = entries.get(field.path).map(|entry| (entry.label.clone(), values.clone()));
        if let Err(reason) = (field.set)(values, value) {
            // Templates leave the keys of a layer blank when they do not use it.
            if value.trim().is_empty() && Layer::of(&label.name).is_some() {
                deferred.insert(label.name.clone(), (label, value.into()));
                return Ok(());
            }
            return Err(Error::config(format!("{label}: {reason}")));
        }
        match earlier.filter(|(_, before)| before != values) {
            Some((earlier, _)) if earlier.name != label.name => {
                let message = format!("{earlier} and {label} are the same setting, but differ");
                return Err(Error::config(message).with_advice("keep one of them"));
            }
            Some(_) => self.warn(format!("{label} is given again, and replaces its earlier value")),
            None => {}
        }
        self.settings.deferred.remove(&label.name);
        self.settings.entries.insert(field.path, Entry { field, label, text: value.into() });
        Ok(())
    }

    fn take_unknown(&mut self, label: &Label, value: &str) -> Result<()> {
        let unknown = unknown::describe(label, value);
        if unknown.may_be_for_security {
            return Err(Error::config(unknown.message));
        }
        self.warn(unknown.message);
        Ok(())
    }
}

pub(super) fn from_literals(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<Settings> {
    let mut source = Source::default();
    for (name, value) in pairs {
        let (name, value) = (name.as_ref(), value.as_ref());
        source.take(Label { name: name.to_owned(), origin: Origin::Pair }, value)?;
        let values = &mut source.settings.values;
        let id = match name {
            "client.id" => &mut values.connecting.client_id,
            "client.rack" => &mut values.consuming.rack,
            "group.id" => &mut values.consuming.group,
            "group.instance.id" => &mut values.consuming.instance_id,
            _ => continue,
        };
        *id = Some(value.to_owned());
    }
    source.finish()
}

/// For keys whose references have been resolved.
#[cfg(feature = "__http")]
pub(super) fn from_labelled(keys: Vec<(Label, Secret)>) -> Result<Settings> {
    let mut source = Source::default();
    keys.into_iter().try_for_each(|(label, value)| source.take(label, value.expose()))?;
    source.finish()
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
        let known = keys::names().find(|known| unknown::tidy(known.text) == name);
        // These are for the scripts that start Kafka's own tools.
        if name == "home" || name.ends_with("opts") {
            continue;
        }
        let value = (value.to_str())
            .ok_or_else(|| Error::config(format!("the variable {variable} is not UTF-8")))?;
        // A secret that came from a file often brings that file's last line break.
        let value = value.trim_end_matches(['\r', '\n']);
        let name = known.map_or(&*name, |known| known.text);
        source.add(name, value, Origin::Variable(variable.to_string()));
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
            ("KAFKA_TOPIC", "orders"),
            ("KAFKA_SCAN_STARTUP_TIMESTAMP_MILLIS", "7"),
            ("KAFKA_SCAN_STARTUP_MODE", "timestamp"),
            ("KAFKA_DEFAULTS", "java"),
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
            assert_eq!(settings.warnings(), [unknown, "unknown setting topic (KAFKA_TOPIC)"]);
            assert_eq!(settings.get("scan.startup.timestamp-millis").as_deref(), Some("7"));
        }
    }
}
