//! OIDC's settings, as Java, librdkafka and Strimzi's login handler have them.
//!
//! Where a setting has several names, the first that is set wins.

mod credentials;
mod given;
mod trust;

use std::time::Duration;

use given::{Found, Given};

use crate::runtime::FOREVER;
use crate::sasl::Oidc;
use crate::settings::sasl::{JAAS, LOGIN_HANDLER, MECHANISM, OWN_TOKENS};
use crate::settings::values::{Choice, Reason, choice, millis, positive, positive_millis};
use crate::{Error, Result, Settings};

const ENDPOINT_KEY: &str = "sasl.oauthbearer.token.endpoint.url";
const ENDPOINT: &[&str] = &["oauth.token.endpoint.uri", ENDPOINT_KEY];
const RETRIEVER: &str = "sasl.oauthbearer.jwt.retriever.class";
const VALIDATOR: &str = "sasl.oauthbearer.jwt.validator.class";
const GRANT: &str = "sasl.oauthbearer.grant.type";
const METHOD: &str = "sasl.oauthbearer.method";
const METADATA: &str = "sasl.oauthbearer.metadata.authentication.type";
const EXTENSIONS: &str = "sasl.oauthbearer.extensions";
const OPTIONS: &str = "sasl.oauthbearer.config";
/// What counts for connecting or for reading, where only the other has a timeout.
const HALF_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
enum Grant {
    ClientCredentials,
    JwtBearer,
}

impl Choice for Grant {
    const WORDS: &[(&str, Self)] = &[
        ("client_credentials", Self::ClientCredentials),
        ("urn:ietf:params:oauth:grant-type:jwt-bearer", Self::JwtBearer),
    ];
}

#[derive(Clone, Copy, PartialEq)]
enum Retriever {
    ByUrl,
    File,
    Http(Grant),
    AzureMetadata,
}

impl Settings {
    pub(in crate::settings) fn oidc(&self) -> Result<Oidc> {
        let given = Given::new(self);
        given.note(&[ENDPOINT, trust::KEYS]);
        given.note(credentials::NAMES);
        given.check_fixed_choices()?;
        let oidc = given.with_timing(given.with_extensions(given.origin()?)?)?;
        given.finish()?;
        Ok(oidc)
    }
}

impl Given<'_> {
    fn check_fixed_choices(&self) -> Result<()> {
        if self.settings.values.sasl.makes_tokens == Some(true) {
            let key = self.settings.label("enable.sasl.oauthbearer.unsecure.jwt");
            return Err(Error::config(format!("{key} rules out OIDC, which other keys ask for"))
                .with_advice("remove it"));
        }
        self.parsed(&[METHOD], |word| one_of(word, &["default", "oidc"]))?;
        self.parsed(&[VALIDATOR], |class| match class_name(class) {
            "DefaultJwtValidator" | "ClientJwtValidator" => Ok(()),
            _ => Err("this class is not supported; remove it, as brokers validate tokens".into()),
        })?;
        self.parsed(&["oauth.client.credentials.grant.type"], |word| {
            one_of(word, &["client_credentials"])
        })?;
        self.parsed(&["oauth.client.assertion.type"], |word| {
            one_of(word, &["urn:ietf:params:oauth:client-assertion-type:jwt-bearer"])
        })?;
        Ok(())
    }

    fn origin(&self) -> Result<Oidc> {
        let retriever = self.retriever()?;
        if let Some(token) = self.take(&["oauth.access.token.location", "oauth.access.token"]) {
            let is_file = token.name.ends_with("location");
            let oidc = if is_file {
                Oidc::token_file(token.value)
            } else {
                Oidc::fixed_token(token.value)
            };
            return Ok(oidc.with_endpoint_name(token.label));
        }
        let endpoint = self.take(ENDPOINT);
        let metadata = self.parsed(&[METADATA], |it| one_of(it, &["none", "azure_imds"]))?;
        if metadata == Some("azure_imds")
            || (retriever == Retriever::AzureMetadata && endpoint.is_some())
        {
            return self.with_trust(self.azure_metadata(endpoint)?);
        }
        let Some(endpoint) = endpoint else {
            let mechanism = self.settings.label(MECHANISM);
            let advice = "set that, or oauth.token.endpoint.uri for Strimzi's handler";
            return Err(Error::config(format!("{mechanism} with OIDC needs {ENDPOINT_KEY}"))
                .with_advice(advice));
        };
        let oidc = match (retriever, file_path(endpoint.value)) {
            (Retriever::ByUrl | Retriever::File, Some(path)) => Oidc::token_file(path),
            (Retriever::File, None) | (_, Some(_)) => {
                return Err(endpoint.fault("its scheme does not suit the grant or the retriever"));
            }
            (_, None) => {
                let is_bearer = retriever == Retriever::Http(Grant::JwtBearer);
                self.with_trust(self.with_credentials(Oidc::new(endpoint.value), is_bearer)?)?
            }
        };
        Ok(oidc.with_endpoint_name(endpoint.label))
    }

    /// Java's classes cannot run here, so those that are known stand for what they do.
    fn retriever(&self) -> Result<Retriever> {
        // Confluent's handler for Azure differs from Kafka's own in its package alone.
        if self.settings.given(LOGIN_HANDLER).is_some_and(|it| it.contains(".managedidentity.")) {
            return Ok(Retriever::AzureMetadata);
        }
        let by_class = self.parsed(&[RETRIEVER], |class| match class_name(class) {
            "DefaultJwtRetriever" => Ok(Retriever::ByUrl),
            "UamiJwtRetriever" => Ok(Retriever::AzureMetadata),
            "FileJwtRetriever" => Ok(Retriever::File),
            "ClientCredentialsJwtRetriever" => Ok(Retriever::Http(Grant::ClientCredentials)),
            "JwtBearerJwtRetriever" => Ok(Retriever::Http(Grant::JwtBearer)),
            _ => Err(format!("this class is not supported; remove it and {OWN_TOKENS}")),
        })?;
        let by_grant = self.parsed(&[GRANT], choice)?.map(Retriever::Http);
        match (by_class.filter(|class| *class != Retriever::ByUrl), by_grant) {
            (Some(class), Some(grant)) if class != grant => {
                Err(self.settings.conflict(RETRIEVER, "is for another grant than", GRANT))
            }
            (class, grant) => Ok(class.or(grant).unwrap_or(Retriever::ByUrl)),
        }
    }

    fn azure_metadata(&self, endpoint: Option<Found<'_>>) -> Result<Oidc> {
        let options = self.settings.values.sasl.token_options.as_ref();
        let options = options.map_or("", |options| options.expose());
        let query = options.split(',').find_map(|option| option.trim().strip_prefix("query="));
        let metadata = self.settings.label(METADATA).to_string();
        if endpoint.is_none() && query.is_none_or(str::is_empty) {
            return Err(Error::config(format!("{metadata} needs a query in {OPTIONS}"))
                .with_advice("set it to query=api-version=2018-02-01&resource=RESOURCE"));
        }
        let oidc = Oidc::azure_metadata(endpoint.as_ref().map(|it| it.value))
            .with_endpoint_name(endpoint.map_or(metadata, |it| it.label));
        Ok(with_form(oidc, query.unwrap_or_default()))
    }

    fn with_extensions(&self, mut oidc: Oidc) -> Result<Oidc> {
        let mut labels = Vec::new();
        let in_jaas = ["extension_", "oauth.sasl.extension."].map(|it| self.take_options(it));
        for (name, value) in in_jaas.concat() {
            oidc = oidc.extension(name, value);
            labels = vec![self.settings.label(JAAS).to_string()];
        }
        for (name, value) in self.parsed(&[EXTENSIONS], extensions)?.unwrap_or_default() {
            oidc = oidc.extension(name, value);
        }
        labels.extend(self.peek(&[EXTENSIONS]).map(|it| it.label));
        oidc.names.extensions = labels.join(" or ");
        Ok(oidc)
    }

    fn with_timing(&self, mut oidc: Oidc) -> Result<Oidc> {
        let timing = &mut oidc.timing;
        let timeout = |strimzis, javas| -> Result<_> {
            Ok(self.parsed(&[strimzis], seconds)?.or(self.parsed(&[javas], timeout_millis)?))
        };
        let connect = timeout("oauth.connect.timeout.seconds", "sasl.login.connect.timeout.ms")?;
        let read = timeout("oauth.read.timeout.seconds", "sasl.login.read.timeout.ms")?;
        timing.request_timeout = connect.unwrap_or(HALF_TIMEOUT) + read.unwrap_or(HALF_TIMEOUT);
        let backoff = ["oauth.http.retry.pause.millis", "sasl.login.retry.backoff.ms"];
        timing.first_backoff = self.parsed(&backoff, millis)?.unwrap_or(timing.first_backoff);
        let retry_for = self.parsed(&["sasl.login.retry.backoff.max.ms"], millis)?;
        timing.retry_for = retry_for.unwrap_or(timing.retry_for);
        let lifetime = self.parsed(&["oauth.max.token.expiry.seconds"], |text| match text {
            "-1" | "0" => Ok(None),
            text => seconds(text).map(Some),
        })?;
        timing.longest_lifetime = lifetime.flatten().unwrap_or(timing.longest_lifetime);
        Ok(oidc)
    }
}

/// Adds parameters that are already written as a form or a query.
fn with_form(oidc: Oidc, form: &str) -> Oidc {
    form_urlencoded::parse(form.as_bytes()).fold(oidc, |oidc, (k, value)| oidc.parameter(k, value))
}

/// As in Java, the path is taken as it is written, with no `%` decoded.
fn file_path(url: &str) -> Option<&str> {
    let (_, path) =
        url.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    Some(path.strip_prefix("//localhost").or(path.strip_prefix("//")).unwrap_or(path))
}

/// librdkafka's list, in which `\,` stands for a comma within a value.
fn extensions(list: &str) -> Result<Vec<(String, String)>, Reason> {
    let list = list.replace("\\,", "\0");
    let pair = |item: &str| {
        let (name, value) = item.split_once('=')?;
        Some((name.trim().to_owned(), value.trim().replace('\0', ",")))
    };
    let pairs = list.split(',').filter(|item| !item.trim().is_empty()).map(pair);
    pairs.collect::<Option<_>>().ok_or_else(|| "expected NAME=VALUE, separated by commas".into())
}

/// The package is left out, as shaded jars change it.
fn class_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

fn one_of(word: &str, words: &[&'static str]) -> Result<&'static str, Reason> {
    let known = words.iter().copied().find(|known| known.eq_ignore_ascii_case(word));
    known.ok_or_else(|| format!("only {} is supported", words.join(" or ")))
}

fn seconds(text: &str) -> Result<Duration, Reason> {
    Ok(Duration::from_secs(positive(text)? as u64))
}

/// In Java, 0 sets no limit.
fn timeout_millis(text: &str) -> Result<Duration, Reason> {
    if text == "0" { Ok(FOREVER) } else { positive_millis(text) }
}
