//! The `sasl.` keys.

use super::Settings;
use super::jaas::{Jaas, Module};
use super::security::{Layer, unsupported};
use super::unsecured::UnsecuredTokens;
use super::values::{Choice, Reason, choice};
use crate::security::Secret;
use crate::{Error, Result, Sasl};

const JAAS: &str = "sasl.jaas.config";
const MECHANISM: &str = "sasl.mechanism";
const TOKEN_OPTIONS: &str = "sasl.oauthbearer.config";
/// What librdkafka has in place of a JAAS line.
pub(super) const LOGIN_KEYS: [&str; 2] = ["sasl.username", "sasl.password"];

pub(super) const OWN_TOKENS: &str =
    "fetch tokens in code, and give Sasl::oauth_bearer to ClientBuilder::sasl";
pub(super) const OWN_MECHANISM: &str = "use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, \
    or in code give Sasl::custom to ClientBuilder::sasl";

#[derive(Clone, Default, PartialEq)]
pub(super) struct SaslValues {
    pub mechanism: Option<Mechanism>,
    pub jaas: Option<Jaas>,
    pub username: Option<Secret>,
    pub password: Option<Secret>,
    pub token_options: Option<Secret>,
    pub makes_tokens: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mechanism {
    Plain,
    ScramSha256,
    ScramSha512,
    OAuthBearer,
    Kerberos,
    MskIam,
    /// Not yet an error, since code may bring the mechanism.
    Unknown,
}

impl Choice for Mechanism {
    const WORDS: &[(&str, Self)] = &[
        ("PLAIN", Self::Plain),
        ("SCRAM-SHA-256", Self::ScramSha256),
        ("SCRAM-SHA-512", Self::ScramSha512),
        ("OAUTHBEARER", Self::OAuthBearer),
        ("GSSAPI", Self::Kerberos),
        ("AWS_MSK_IAM", Self::MskIam),
    ];
}

pub(super) fn mechanism(value: &str) -> Result<Mechanism, Reason> {
    Ok(choice(value).unwrap_or(Mechanism::Unknown))
}

impl Settings {
    pub(crate) fn sasl(&self) -> Result<Option<Sasl>> {
        if !self.uses(Layer::Sasl) {
            return Ok(None);
        }
        let refuse = |what, advice| Err(unsupported(&self.label(MECHANISM), what, advice));
        let with_login: fn(String, String) -> Sasl = match self.values.sasl.mechanism {
            Some(Mechanism::Plain) => Sasl::plain,
            Some(Mechanism::ScramSha256) => Sasl::scram_sha_256,
            Some(Mechanism::ScramSha512) => Sasl::scram_sha_512,
            Some(Mechanism::OAuthBearer) => return self.unsecured_tokens().map(Some),
            Some(Mechanism::Kerberos) => return refuse("GSSAPI (Kerberos)", OWN_MECHANISM),
            Some(Mechanism::MskIam) => return refuse("AWS_MSK_IAM", OWN_TOKENS),
            Some(Mechanism::Unknown) => return refuse("this mechanism", OWN_MECHANISM),
            None => return refuse("its default, GSSAPI (Kerberos),", OWN_MECHANISM),
        };
        self.check_refusals(Layer::Sasl)?;
        self.check_module(Module::Password)?;
        if self.jaas_option("tokenauth").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            let advice = "give a user's own name and password";
            return Err(unsupported(&self.label(JAAS), "a delegation token", advice));
        }
        let [username, password] = self.login().map(|(name, direct, in_jaas)| {
            direct.or(in_jaas).filter(|text| !text.is_empty()).map(str::to_owned).ok_or_else(|| {
                let message = format!("{} needs {name}", self.label(MECHANISM));
                Error::config(message).with_advice(format!("set that, or give it in {JAAS}"))
            })
        });
        Ok(Some(with_login(username?, password?)))
    }

    /// One source may have the login in both dialects, if they agree.
    pub(super) fn check_one_login(&self) -> Result<()> {
        self.login().into_iter().try_for_each(|(name, direct, in_jaas)| match direct.zip(in_jaas) {
            Some((direct, in_jaas)) if direct != in_jaas => {
                Err(self.conflict(name, "differs from", JAAS).with_advice("keep one of them"))
            }
            _ => Ok(()),
        })
    }

    /// The key, its value and the JAAS line's value, for the user name and then the password.
    fn login(&self) -> [(&'static str, Option<&str>, Option<&str>); 2] {
        let SaslValues { username, password, .. } = &self.values.sasl;
        [
            (LOGIN_KEYS[0], username.as_ref().map(Secret::expose), self.jaas_option("username")),
            (LOGIN_KEYS[1], password.as_ref().map(Secret::expose), self.jaas_option("password")),
        ]
    }

    fn jaas_option(&self, name: &str) -> Option<&str> {
        self.values.sasl.jaas.as_ref()?.options.get(name).map(Secret::expose)
    }

    fn check_module(&self, needed: Module) -> Result<()> {
        match self.values.sasl.jaas.as_ref().map(|jaas| jaas.module) {
            Some(Module::Other) => {
                let what = "a login module other than Kafka's Plain, Scram and OAuthBearer";
                Err(unsupported(&self.label(JAAS), what, OWN_MECHANISM))
            }
            Some(module) if module != needed => {
                Err(self.conflict(JAAS, "has the wrong login module for", MECHANISM))
            }
            _ => Ok(()),
        }
    }

    fn unsecured_tokens(&self) -> Result<Sasl> {
        self.check_refusals(Layer::Sasl)?;
        self.check_module(Module::OAuthBearer)?;
        let given = &self.values.sasl;
        let (key, tokens) = match (&given.token_options, &given.jaas) {
            (Some(options), _) if given.makes_tokens == Some(true) => {
                (TOKEN_OPTIONS, UnsecuredTokens::from_librdkafka(options.expose()))
            }
            (_, Some(jaas)) => (JAAS, UnsecuredTokens::from_java(&jaas.options)),
            _ => {
                let message = format!(
                    "{} has no source of tokens, not even {TOKEN_OPTIONS} with \
                     enable.sasl.oauthbearer.unsecure.jwt=true",
                    self.label(MECHANISM)
                );
                return Err(Error::config(message).with_advice(OWN_TOKENS));
            }
        };
        let fault = |reason| Error::config(format!("{}: {reason}", self.label(key)));
        tokens.map(UnsecuredTokens::into_sasl).map_err(fault)
    }
}
