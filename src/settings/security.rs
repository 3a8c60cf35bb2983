//! `security.protocol`, and the checks that keep a connection from being weaker than was meant.

use super::rules::{Key, Rule};
use super::values::{Choice, choice};
use super::{Label, Settings, keys};
use crate::{Error, Result};

pub(super) const PROTOCOL: &str = "security.protocol";

/// Whoever gives these counts on them being used.
const CREDENTIALS: &[&str] = &[
    "ssl.truststore.location",
    "ssl.truststore.certificates",
    "ssl.keystore.location",
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.key.location",
    "sasl.jaas.config",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.config",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.token.endpoint.url",
    "sasl.login.callback.handler.class",
    "sasl.client.callback.handler.class",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Protocol {
    tls: bool,
    sasl: bool,
}

impl Choice for Protocol {
    const WORDS: &[(&str, Self)] = &[
        ("PLAINTEXT", Self { tls: false, sasl: false }),
        ("SSL", Self { tls: true, sasl: false }),
        ("SASL_PLAINTEXT", Self { tls: false, sasl: true }),
        ("SASL_SSL", Self { tls: true, sasl: true }),
    ];
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layer {
    Tls,
    Sasl,
}

impl Layer {
    pub fn of(key: &str) -> Option<Self> {
        match key.strip_prefix("enable.").unwrap_or(key).split_once(['.', '_'])?.0 {
            "ssl" | "tls" => Some(Self::Tls),
            "sasl" => Some(Self::Sasl),
            _ => None,
        }
    }

    fn protocols(self) -> &'static str {
        match self {
            Self::Tls => "SSL or SASL_SSL",
            Self::Sasl => "SASL_SSL or SASL_PLAINTEXT",
        }
    }
}

impl Settings {
    pub(super) fn uses(&self, layer: Layer) -> bool {
        self.values.protocol.is_some_and(|protocol| match layer {
            Layer::Tls => protocol.tls,
            Layer::Sasl => protocol.sasl,
        })
    }

    pub(super) fn check_protocol(&self) -> Result<()> {
        let is_unset = self.values.protocol.is_none();
        if let Some(origin) = self.garbled_protocol.as_ref().filter(|_| is_unset) {
            let message = format!("{origin} seems meant to set {PROTOCOL}, but does not");
            return Err(Error::config(message)
                .with_advice("write it on a line of its own, with no prefix and no quotes"));
        }
        match self
            .keys_of_unused_layers()
            .find(|(key, label, _)| is_unset || must_be_used(key, label))
        {
            Some((_, label, layer)) => Err(Error::config(self.ignored(label, "would be", layer))
                .with_advice("set that, or remove the key")),
            None => Ok(()),
        }
    }

    /// For the passwords and login keys that an explicit `security.protocol` leaves unused.
    pub(super) fn doubts_about_layers(&self) -> impl Iterator<Item = String> {
        let is_set = self.values.protocol.is_some();
        (self.keys_of_unused_layers())
            .filter(move |(key, label, _)| {
                is_set && !must_be_used(key, label) && key.field().is_none()
            })
            .map(|(_, label, layer)| self.ignored(label, "is", layer))
    }

    pub(super) fn check_refusals(&self, layer: Layer) -> Result<()> {
        for (label, text) in
            self.deferred.values().filter(|it| Layer::of(&it.0.name) == Some(layer))
        {
            let Some(key) = keys::find(&label.name) else { continue };
            match key.rule {
                Rule::Refused(advice) if !key.asks_for_nothing(text.expose()) => {
                    return Err(unsupported(label, "this", advice));
                }
                // Only a blank value is kept here.
                Rule::Sets(_) => return Err(Error::config(format!("{label}: must not be empty"))),
                _ => {}
            }
        }
        Ok(())
    }

    /// The keys that ask for something of a layer that is not in use.
    fn keys_of_unused_layers(&self) -> impl Iterator<Item = (&'static Key, &Label, Layer)> {
        let fields = self.entries.values().map(|entry| (&entry.label, &entry.text));
        let given = fields.chain(self.deferred.values().map(|(label, text)| (label, text)));
        given.filter_map(|(label, text)| {
            let layer = Layer::of(&label.name).filter(|layer| !self.uses(*layer))?;
            let key = keys::find(&label.name)?;
            let asks = matches!(key.rule, Rule::Sets(_) | Rule::Deferred | Rule::Refused(_))
                && !key.asks_for_nothing(text.expose())
                && !is_blank_or_off(&label.name, text.expose().trim());
            asks.then_some((key, label, layer))
        })
    }

    fn ignored(&self, label: &Label, verb: &str, layer: Layer) -> String {
        format!(
            "{label} {verb} ignored, since {} is not {}",
            self.label(PROTOCOL),
            layer.protocols()
        )
    }
}

fn is_blank_or_off(name: &str, value: &str) -> bool {
    value.is_empty()
        || (name.starts_with("enable.") && choice(value) == Ok(false))
        || (name == "ssl.endpoint.identification.algorithm" && value.eq_ignore_ascii_case("none"))
}

/// Such a key is an error even if `security.protocol` says that its layer is not wanted.
fn must_be_used(key: &Key, label: &Label) -> bool {
    matches!(key.rule, Rule::Refused(_))
        || CREDENTIALS.contains(&key.field().map_or(&*label.name, |_| key.names[0].text))
}

pub(super) fn unsupported(label: &Label, what: &str, advice: &str) -> Error {
    Error::config(format!("{label}: {what} is not supported")).with_advice(advice)
}
