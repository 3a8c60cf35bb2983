//! The settings of a [`Registry`], in code.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gracchus::__private::{Http, Route};
use gracchus::Tls;
use http::{HeaderMap, HeaderName, Uri};
use percent_encoding::percent_decode_str;

use super::login::{Login, secret_header};
use super::servers::Servers;
use super::{Cache, Defaults, Flights, Inner, Registry};
use crate::{Error, Result, limits};

/// Stands for "never", and can be added to any time.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// The settings of a [`Registry`]. It comes from [`Registry::builder`].
///
/// ```
/// use gracchus::Tls;
/// use gracchus_schema_registry::Registry;
///
/// # fn example(secret: &str) -> gracchus_schema_registry::Result<()> {
/// let registry = Registry::builder("https://registry.example")
///     .basic_auth("billing", secret)
///     .tls(Tls::new().ca_file("ca.pem"))
///     .build()?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct RegistryBuilder {
    urls: String,
    pub(super) login: Option<Result<Login>>,
    headers: Vec<(String, String)>,
    tls: Tls,
    route: Result<Route>,
    request_timeout: Duration,
    pub(super) defaults: Defaults,
}

impl RegistryBuilder {
    pub(super) fn new(urls: &str) -> Self {
        Self {
            urls: urls.into(),
            login: None,
            headers: Vec::new(),
            tls: Tls::new(),
            route: Ok(Route::default()),
            request_timeout: Duration::from_secs(10),
            defaults: Defaults::default(),
        }
    }

    /// Logs in with a user name and a password, such as an API key and its secret.
    pub fn basic_auth(self, user: impl AsRef<str>, password: impl AsRef<str>) -> Self {
        let both = format!("{}:{}", user.as_ref(), password.as_ref());
        Self { login: Some(Login::basic(both.as_bytes())), ..self }
    }

    /// Logs in with a token that never changes.
    pub fn bearer_token(self, token: impl AsRef<str>) -> Self {
        Self { login: Some(Login::bearer(token.as_ref())), ..self }
    }

    /// Logs in with a provider's tokens, which are renewed as they expire. Needs the `oidc` feature.
    #[cfg(feature = "oidc")]
    pub fn oidc(self, oidc: gracchus::sasl::Oidc) -> Self {
        Self { login: Some(Login::oidc(oidc)), ..self }
    }

    /// Adds a header to every request, such as Confluent Cloud's `target-sr-cluster`.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Whom to trust at an `https` URL, and the certificate to show there. The default is the
    /// system's roots, whatever the brokers' TLS may be.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// Goes through the proxy at this `socks5://` or `http://` URL, unless the registry is on this
    /// machine. Needs the `proxy` feature.
    #[cfg(feature = "proxy")]
    pub fn proxy(self, url: impl AsRef<str>) -> Self {
        let route = Route::by_proxy(url.as_ref())
            .map_err(|cause| Error::config(cause).within("the proxy's URL"));
        Self { route, ..self }
    }

    /// How long one request may take. The default is 10 s.
    pub fn request_timeout(self, timeout: Duration) -> Self {
        Self { request_timeout: timeout.min(FOREVER), ..self }
    }

    /// How many schemas are kept. The default is 1,000.
    pub fn cache_capacity(mut self, schemas: usize) -> Self {
        self.defaults.cache_capacity = schemas;
        self
    }

    /// How long a writer uses a subject's latest schema before it asks for a newer one. The default
    /// is a minute.
    pub fn latest_ttl(mut self, ttl: Duration) -> Self {
        self.defaults.latest_ttl = ttl.min(FOREVER);
        self
    }

    /// Whether JSON is checked against its schema. By default it is when written, and not when read.
    pub fn validate_json(mut self, validate: bool) -> Self {
        self.defaults.validates_json = Some(validate);
        self
    }

    /// Checks the settings. It opens no connection.
    pub fn build(self) -> Result<Registry> {
        let capacity = self.defaults.cache_capacity;
        if capacity < 2 || self.request_timeout.is_zero() {
            let message =
                "the cache must hold 2 schemas at least, and the timeout must be above zero";
            return Err(Error::config(message));
        }
        let (mut urls, mut login) = (Vec::new(), self.login);
        for url in self.urls.split(',').map(str::trim).filter(|url| !url.is_empty()) {
            let (url, user_info) =
                parse_url(url).map_err(|it| it.within("the schema registry's URL"))?;
            login = login.or(user_info.as_deref().map(Login::basic));
            urls.push(url);
        }
        if urls.is_empty() {
            return Err(Error::config("the schema registry's URL is empty"));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let name = HeaderName::try_from(name).map_err(Error::config)?;
            headers.try_insert(name, secret_header(value.trim())?).map_err(Error::config)?;
        }
        let servers = Servers {
            urls,
            http: Http::new(self.tls).with_max_body_bytes(limits::ANSWER_BYTES),
            route: self.route?,
            login: login.transpose()?,
            headers,
            request_timeout: self.request_timeout,
            last_to_answer: 0.into(),
            outage: None.into(),
        };
        let (schemas, unknown) = (Cache::new(capacity), Cache::new(capacity));
        let (defaults, fetches) = (self.defaults, Flights::default());
        Ok(Registry(Arc::new(Inner { servers, defaults, schemas, unknown, fetches })))
    }
}

/// Takes the user and the password out. No message quotes the URL, which may hold them.
fn parse_url(text: &str) -> Result<(String, Option<Vec<u8>>)> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    let scheme = scheme.to_ascii_lowercase();
    if !["http", "https"].contains(&&*scheme) {
        return Err(Error::config("it starts with neither https:// nor http://"));
    }
    // The last `@`, since a secret that was pasted in may hold `/` and `@`.
    let (user_info, rest) =
        rest.rsplit_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
    if rest.contains(['?', '#']) {
        return Err(Error::config("it cannot have a query or a fragment"));
    }
    let url = format!("{scheme}://{}", rest.trim_end_matches('/'));
    Http::check_url(&url.parse::<Uri>().map_err(Error::config)?).map_err(Error::config)?;
    Ok((url, user_info.map(|text| percent_decode_str(text).collect())))
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegistryBuilder").finish_non_exhaustive()
    }
}
