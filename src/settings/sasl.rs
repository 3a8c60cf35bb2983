//! The `sasl.` keys.

use super::Settings;
use super::jaas::{Jaas, Module};
use super::logins::Login;
use super::security::{Layer, unsupported};
use super::unsecured::UnsecuredTokens;
use super::values::{Choice, Reason, choice};
use crate::security::Secret;
use crate::{Error, Result, Sasl};

pub(super) const JAAS: &str = "sasl.jaas.config";
pub(super) const MECHANISM: &str = "sasl.mechanism";
pub(super) const LOGIN_HANDLER: &str = "sasl.login.callback.handler.class";
const CLIENT_HANDLER: &str = "sasl.client.callback.handler.class";
const TOKEN_OPTIONS: &str = "sasl.oauthbearer.config";
/// What librdkafka has in place of a JAAS line.
pub(super) const LOGIN_KEYS: [&str; 2] = ["sasl.username", "sasl.password"];

pub(super) const OWN_TOKENS: &str = "set sasl.oauthbearer.token.endpoint.url, or in code give Sasl::oauth_bearer to ClientBuilder::sasl";
pub(super) const OWN_MECHANISM: &str = "use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, \
    GSSAPI or AWS_MSK_IAM, or in code give Sasl::custom to ClientBuilder::sasl";
const OWN_HANDLER: &str =
    "do its work in code, and give Sasl::oauth_bearer or Sasl::custom to ClientBuilder::sasl";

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
        self.check_references(Some(Layer::Sasl))?;
        self.check_refusals(Layer::Sasl)?;
        let mechanism = self.values.sasl.mechanism.map_or_else(|| self.default_mechanism(), Ok)?;
        let handled = self.login_of_handlers(mechanism)?;
        let (module, login) = match mechanism {
            Mechanism::Plain | Mechanism::ScramSha256 | Mechanism::ScramSha512 => {
                return self.password_login(mechanism).map(Some);
            }
            Mechanism::OAuthBearer => match handled.or(self.asks_for_oidc().then_some(Login::Oidc))
            {
                Some(login) => (Module::OAuthBearer, login),
                None => return self.unsecured_tokens().map(Some),
            },
            Mechanism::Kerberos => (Module::Kerberos, Login::Kerberos),
            Mechanism::MskIam => (Module::AwsIam, Login::AwsMskIam),
            Mechanism::Unknown => {
                return Err(unsupported(&self.label(MECHANISM), "this mechanism", OWN_MECHANISM));
            }
        };
        self.check_module(module)?;
        self.log_in_by(login).map(Some)
    }

    /// Kerberos is the default of both clients, but more often the mechanism was forgotten.
    fn default_mechanism(&self) -> Result<Mechanism> {
        let is_kerberos = |key: &String| key.starts_with("sasl.kerberos.");
        let is_meant = match &self.values.sasl.jaas {
            Some(jaas) => jaas.module == Module::Kerberos,
            None => self.deferred.keys().any(is_kerberos),
        };
        if is_meant && self.login().iter().all(|(_, direct, _)| direct.is_none_or(str::is_empty)) {
            return Ok(Mechanism::Kerberos);
        }
        let message = format!(
            "{MECHANISM} is not set, and its default is Kerberos, which the other keys do not ask for"
        );
        Err(Error::config(message)
            .with_advice("set it to the listener's, such as PLAIN or SCRAM-SHA-512, or to GSSAPI"))
    }

    /// Java's classes cannot run here, so those that are known stand for what they do.
    fn login_of_handlers(&self, mechanism: Mechanism) -> Result<Option<Login>> {
        let mut chosen = None;
        for key in [CLIENT_HANDLER, LOGIN_HANDLER] {
            let Some(class) = self.given(key) else { continue };
            // The package is left out, as shaded jars change it.
            let (needed, login) = match class.trim().rsplit('.').next().unwrap_or_default() {
                "IAMClientCallbackHandler" => (Mechanism::MskIam, Login::AwsMskIam),
                "IAMOAuthBearerLoginCallbackHandler" => {
                    (Mechanism::OAuthBearer, Login::AwsMskOAuthBearer)
                }
                "GcpLoginCallbackHandler" => (Mechanism::OAuthBearer, Login::Google),
                "OAuthBearerLoginCallbackHandler" | "JaasClientOauthLoginCallbackHandler" => {
                    (Mechanism::OAuthBearer, Login::Oidc)
                }
                // Java's defaults.
                "OAuthBearerUnsecuredLoginCallbackHandler"
                | "OAuthBearerSaslClientCallbackHandler"
                | "KerberosClientCallbackHandler"
                | "SaslClientCallbackHandler" => continue,
                _ => return Err(unsupported(&self.label(key), "this class", OWN_HANDLER)),
            };
            if needed != mechanism {
                return Err(self.conflict(key, "is for another mechanism than", MECHANISM));
            }
            if chosen.replace(login).is_some_and(|other| other != login) {
                return Err(self.conflict(key, "is for another login than", CLIENT_HANDLER));
            }
        }
        Ok(chosen)
    }

    fn asks_for_oidc(&self) -> bool {
        let method = self.given("sasl.oauthbearer.method");
        method.is_some_and(|method| !method.trim().eq_ignore_ascii_case("default"))
            || self.given("sasl.oauthbearer.token.endpoint.url").is_some()
    }

    fn password_login(&self, mechanism: Mechanism) -> Result<Sasl> {
        self.check_module(Module::Password)?;
        let is_token =
            self.jaas_option("tokenauth").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let with_login: fn(String, String) -> Sasl = match (mechanism, is_token) {
            (Mechanism::ScramSha256, false) => Sasl::scram_sha_256,
            (Mechanism::ScramSha512, false) => Sasl::scram_sha_512,
            (Mechanism::ScramSha256, true) => Sasl::delegation_token_sha_256,
            (Mechanism::ScramSha512, true) => Sasl::delegation_token_sha_512,
            (_, false) => Sasl::plain,
            (_, true) => {
                let relation = "has a delegation token, which needs SCRAM as the";
                return Err(self.conflict(JAAS, relation, MECHANISM));
            }
        };
        let [username, password] = self.login().map(|(name, direct, in_jaas)| {
            direct.or(in_jaas).filter(|text| !text.is_empty()).map(str::to_owned).ok_or_else(|| {
                let message = format!("{} needs {name}", self.label(MECHANISM));
                Error::config(message).with_advice(format!("set that, or give it in {JAAS}"))
            })
        });
        Ok(with_login(username?, password?))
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
    pub(super) fn login(&self) -> [(&'static str, Option<&str>, Option<&str>); 2] {
        let SaslValues { username, password, .. } = &self.values.sasl;
        [
            (LOGIN_KEYS[0], username.as_ref().map(Secret::expose), self.jaas_option("username")),
            (LOGIN_KEYS[1], password.as_ref().map(Secret::expose), self.jaas_option("password")),
        ]
    }

    pub(super) fn jaas_option(&self, name: &str) -> Option<&str> {
        self.values.sasl.jaas.as_ref()?.options.get(name).map(Secret::expose)
    }

    fn check_module(&self, needed: Module) -> Result<()> {
        match self.values.sasl.jaas.as_ref().map(|jaas| jaas.module) {
            Some(Module::Other) => {
                let what = "a login module other than Plain, Scram, OAuthBearer, Krb5 and IAM";
                Err(unsupported(&self.label(JAAS), what, OWN_MECHANISM))
            }
            Some(module) if module != needed => {
                Err(self.conflict(JAAS, "has the wrong login module for", MECHANISM))
            }
            _ => Ok(()),
        }
    }

    fn unsecured_tokens(&self) -> Result<Sasl> {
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
