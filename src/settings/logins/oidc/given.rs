//! Looks OIDC's settings up among keys and JAAS options, and reports those that nothing read.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::settings::sasl::{JAAS, LOGIN_KEYS};
use crate::settings::security::unsupported;
use crate::settings::values::Reason;
use crate::{Error, Result, Settings};

/// They only bear on how Java names the principal, logs and counts.
const HARMLESS_OPTIONS: &[&str] = &[
    "oauth.access.token.is.jwt",
    "oauth.config.id",
    "oauth.enable.metrics",
    "oauth.fallback.username.claim",
    "oauth.fallback.username.prefix",
    "oauth.http.retries",
    "oauth.include.accept.header",
    "oauth.tokens.not.jwt",
    "oauth.username.claim",
    "oauth.username.prefix",
    "unsecuredLoginStringClaim_sub",
];
const STRIMZI_ADVICE: &str =
    "remove it, or in code fetch the token yourself and give Sasl::oauth_bearer to the client";

pub(super) struct Given<'a> {
    pub settings: &'a Settings,
    /// The names that were looked up, and those of them whose values are in use.
    known: RefCell<BTreeSet<&'a str>>,
    used: RefCell<BTreeSet<&'a str>>,
}

/// A value that is not blank, without the white space around it.
pub(super) struct Found<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub label: String,
}

impl<'a> Given<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, known: RefCell::default(), used: RefCell::default() }
    }

    /// Has `finish` warn of these if they are set, but nothing takes them.
    pub fn note(&self, names: &[&[&'a str]]) {
        self.known.borrow_mut().extend(names.concat());
    }

    /// The first of these keys and JAAS options that is set. It does not yet count as used.
    pub fn peek(&self, names: &[&'a str]) -> Option<Found<'a>> {
        self.note(&[names]);
        names.iter().find_map(|&name| {
            Some(Found { name, value: self.value(name)?, label: self.label(name) })
        })
    }

    pub fn take(&self, names: &[&'a str]) -> Option<Found<'a>> {
        let found = self.peek(names)?;
        let agreeing = names.iter().filter(|name| self.value(name) == Some(found.value));
        self.used.borrow_mut().extend(agreeing);
        Some(found)
    }

    pub fn parsed<T>(
        &self,
        names: &[&'a str],
        parse: fn(&str) -> Result<T, Reason>,
    ) -> Result<Option<T>> {
        let parse = |it: Found<'_>| parse(it.value).map_err(|reason| it.fault(&reason));
        self.take(names).map(parse).transpose()
    }

    /// The JAAS options that start with `prefix`, each without it. Their values may be blank.
    pub fn take_options(&self, prefix: &str) -> Vec<(&'a str, &'a str)> {
        let options = Vec::from_iter(self.options().filter(|(name, _)| name.starts_with(prefix)));
        self.used.borrow_mut().extend(options.iter().map(|(name, _)| name));
        options.into_iter().map(|(name, value)| (&name[prefix.len()..], value)).collect()
    }

    /// Two keys for one setting must not differ.
    pub fn check_agreement(&self, first: &str, second: &str) -> Result<()> {
        match self.value(first).zip(self.value(second)) {
            Some((one, other)) if one != other => {
                Err(self.settings.conflict(first, "differs from", second).with_advice("keep one"))
            }
            _ => Ok(()),
        }
    }

    /// Warns of what another setting has made idle, as the other clients allow that. Options of
    /// Strimzi's that have no counterpart here are refused.
    pub fn finish(self) -> Result<()> {
        let (known, used) = (self.known.borrow(), self.used.borrow());
        let options = self.options().map(|(name, _)| name);
        for name in BTreeSet::from_iter(known.iter().copied().chain(options)) {
            if used.contains(name) || HARMLESS_OPTIONS.contains(&name) || self.value(name).is_none()
            {
                continue;
            }
            let is_known = known.contains(name) || name.starts_with("oauth.ssl.");
            if name.starts_with("oauth.") && !is_known {
                let option = format!("the option {name}");
                return Err(unsupported(&self.settings.label(JAAS), &option, STRIMZI_ADVICE));
            }
            tracing::warn!("{} has no effect on this OIDC login", self.label(name));
        }
        let sasl = &self.settings.values.sasl;
        for (key, value) in LOGIN_KEYS.into_iter().zip([&sasl.username, &sasl.password]) {
            if value.as_ref().is_some_and(|value| !value.expose().is_empty()) {
                tracing::warn!("{} has no effect on this OIDC login", self.label(key));
            }
        }
        Ok(())
    }

    fn options(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let options = self.settings.values.sasl.jaas.iter().flat_map(|jaas| &jaas.options);
        options.map(|(name, value)| (name.as_str(), value.expose()))
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        let key = self.settings.given(name).filter(|_| is_key(name));
        key.or(self.settings.jaas_option(name).filter(|_| !is_key(name)))
            .map(str::trim)
            .filter(|value| !value.is_empty())
    }

    fn label(&self, name: &str) -> String {
        // A misplaced quote can make an option's name of the rest of a secret.
        let is_plain = name.chars().all(|c| c.is_ascii_alphabetic() || "._".contains(c));
        match (is_key(name), is_plain) {
            (true, _) => self.settings.label(name).to_string(),
            (false, true) => format!("{name} in {}", self.settings.label(JAAS)),
            (false, false) => format!("an option in {}", self.settings.label(JAAS)),
        }
    }
}

impl Found<'_> {
    pub fn fault(&self, reason: &str) -> Error {
        Error::config(format!("{}: {reason}", self.label))
    }

    pub fn is_strimzis(&self) -> bool {
        self.name.starts_with("oauth.")
    }
}

fn is_key(name: &str) -> bool {
    name.starts_with("sasl.") || name.starts_with("https.")
}
