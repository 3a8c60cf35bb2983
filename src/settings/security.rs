//! `security.protocol`, and the checks that keep a connection from being weaker than was meant.

use super::values::Choice;
use super::{Label, Settings};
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
        match key.strip_prefix("enable.").unwrap_or(key).split_once('.')?.0 {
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
        let known = (self.entries.values())
            .map(|entry| (&entry.label, CREDENTIALS.contains(&entry.key.names[0])));
        let others = self.others.values().map(|(label, refusal)| (label, refusal.is_some()));
        for (label, _) in known.chain(others).filter(|(_, must_be_used)| is_unset || *must_be_used)
        {
            if let Some(layer) = Layer::of(&label.name).filter(|layer| !self.uses(*layer)) {
                let (protocol, needed) = (self.label(PROTOCOL), layer.protocols());
                let message = format!("{label} would be ignored, since {protocol} is not {needed}");
                return Err(Error::config(message).with_advice("set that, or remove the key"));
            }
        }
        Ok(())
    }

    pub(super) fn check_refusals(&self, layer: Layer) -> Result<()> {
        let mut others = self.others.values();
        others.try_for_each(|(label, refusal)| match refusal {
            Some(refusal) if Layer::of(&label.name) == Some(layer) => {
                Err(unsupported(label, "this", refusal.advice))
            }
            _ => Ok(()),
        })
    }
}

pub(super) fn unsupported(label: &Label, what: &str, advice: &str) -> Error {
    Error::config(format!("{label}: {what} is not supported")).with_advice(advice)
}
