//! The keys of a schema registry, for the crate that speaks to one.

use super::{Label, Settings, source};
use crate::security::Secret;
use crate::{Error, Result, Tls};

/// Java takes a key of its registry client with this before it too.
const PREFIX: &str = "schema.registry.";

/// A view of the settings that, unlike [`Settings::get`], gives secrets.
#[derive(Debug, Clone, Copy)]
pub struct RegistryKeys<'a>(pub &'a Settings);

impl<'a> RegistryKeys<'a> {
    /// The key as it was written, with its place, and its value. The prefixed name wins.
    pub fn get(self, name: &str) -> Result<Option<(String, &'a str)>> {
        for name in [&format!("{PREFIX}{name}"), name] {
            if let Some(value) = self.0.given(name) {
                self.check_reference(name)?;
                return Ok(Some((self.0.label(name).to_string(), value)));
            }
        }
        Ok(None)
    }

    /// As in Java, the brokers' own `ssl.` keys do not count.
    pub fn tls(self) -> Result<Tls> {
        let mut keys = vec![(
            Label { name: "security.protocol".into(), origin: source::Origin::Pair },
            Secret::from("SSL"),
        )];
        for (name, (label, value)) in &self.0.deferred {
            let Some(short) = name.strip_prefix(PREFIX).filter(|it| it.starts_with("ssl.")) else {
                continue;
            };
            if !value.expose().trim().is_empty() || short == "ssl.endpoint.identification.algorithm"
            {
                self.check_reference(name)?;
                keys.push((
                    Label { name: short.into(), origin: label.origin.clone() },
                    value.clone(),
                ));
            }
        }
        let tls = source::from_labelled(keys).and_then(|settings| settings.tls());
        let context =
            |error: Error| error.clone().escalate(error.kind(), format!("under {PREFIX}*"));
        Ok(tls.map_err(context)?.unwrap_or_default())
    }

    /// The user name and the password that brokers are given.
    pub fn sasl_login(self) -> Result<Option<(&'a str, &'a str)>> {
        self.0.check_references(Some(super::security::Layer::Sasl))?;
        let [user, password] = self.0.login().map(|(_, direct, in_jaas)| direct.or(in_jaas));
        Ok(user.zip(password))
    }

    /// Where the tokens for brokers come from.
    #[cfg(feature = "oidc")]
    pub fn sasl_oidc(self) -> Result<crate::sasl::Oidc> {
        self.0.check_references(Some(super::security::Layer::Sasl))?;
        self.0.oidc()
    }

    /// Java would send an unresolved reference itself as the password.
    fn check_reference(self, name: &str) -> Result<()> {
        let Some(reference) = self.0.references.get(name) else { return Ok(()) };
        match reference.unresolved.as_ref().filter(|fault| fault.is_surely_reference) {
            Some(fault) => Err(Error::config(fault.describe(&reference.label))),
            None => Ok(()),
        }
    }
}
