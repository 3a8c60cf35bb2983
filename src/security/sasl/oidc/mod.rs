//! OAUTHBEARER with tokens from an OAuth 2 or OpenID Connect provider.

mod answer;
mod assertion;
mod claims;
mod input;
mod request;
mod signing;
mod source;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use assertion::Assertion;
use input::Input;
use source::TokenSource;

use super::oauth::SharedToken;
use super::renewing::Lease;
use super::{BoxError, Exchange, Mechanism, Sasl, Token};
use crate::runtime::FOREVER;
use crate::security::Secret;
use crate::transport::Route;
use crate::{Result, Tls};

const AZURE_METADATA_URL: &str = "http://169.254.169.254/metadata/identity/oauth2/token";

/// Where OAUTHBEARER's tokens come from. Give it to [`Sasl::oidc`].
///
/// ```
/// use gracchus::Sasl;
/// use gracchus::sasl::Oidc;
///
/// # let secret = "";
/// let sasl = Sasl::oidc(
///     Oidc::new("https://id.example/token").client_id("billing").client_secret(secret).scope("kafka"),
/// );
/// ```
#[derive(Clone)]
#[must_use]
pub struct Oidc {
    origin: Origin,
    client_id: Option<String>,
    proof: Option<Proof>,
    /// With one, the grant is JWT bearer. Otherwise it is client credentials.
    grant: Option<Assertion>,
    encodes_credentials: bool,
    parameters: BTreeMap<String, Secret>,
    extensions: BTreeMap<String, Secret>,
    tls: Tls,
    pub(crate) timing: Timing,
    pub(crate) names: Names,
}

#[derive(Clone)]
enum Origin {
    Endpoint(Secret),
    AzureMetadata(Secret),
    /// A token that another program has fetched.
    Given(Input),
}

/// How the client proves to the endpoint who it is.
#[derive(Clone)]
enum Proof {
    Secret(Secret),
    Assertion(Box<Assertion>),
}

#[derive(Clone)]
pub(crate) struct Timing {
    pub request_timeout: Duration,
    pub first_backoff: Duration,
    /// How long one fetch goes on retrying. The client's own retries then begin another.
    pub retry_for: Duration,
    pub longest_lifetime: Duration,
}

/// What errors call the settings, which is the builder's methods unless they came from keys.
#[derive(Clone)]
pub(crate) struct Names {
    pub endpoint: String,
    pub client_id: String,
    pub client_secret: String,
    pub url_encoding: String,
    pub scope: String,
    pub extensions: String,
    pub trust: String,
}

impl Oidc {
    /// Asks the token endpoint at this URL. It also needs a [secret](Self::client_secret), a
    /// [client assertion](Self::client_assertion) or a [JWT bearer grant](Self::jwt_bearer).
    pub fn new(token_endpoint: impl AsRef<str>) -> Self {
        Self::from_origin(Origin::Endpoint(token_endpoint.as_ref().trim().into()))
    }

    /// Takes the token from a file that another program keeps fresh.
    pub fn token_file(path: impl Into<PathBuf>) -> Self {
        Self::from_origin(Origin::Given(Input::File(path.into()))).with_endpoint_name("token_file")
    }

    /// Asks an Azure machine's metadata service for a token of its managed identity, to be used at
    /// `resource`. [`client_id`](Self::client_id) chooses among several identities.
    pub fn azure_managed_identity(resource: impl Into<String>) -> Self {
        Self::azure_metadata(None)
            .with_endpoint_name("azure_managed_identity")
            .parameter("api-version", "2018-02-01")
            .parameter("resource", resource)
    }

    /// The name under which the provider knows this client.
    pub fn client_id(mut self, id: impl AsRef<str>) -> Self {
        self.client_id = Some(id.as_ref().trim().into());
        self
    }

    /// Proves who the client is with a secret, in place of any client assertion. White space around
    /// it is dropped.
    pub fn client_secret(mut self, secret: impl AsRef<str>) -> Self {
        self.proof = Some(Proof::Secret(secret.as_ref().trim().into()));
        self
    }

    /// Proves who the client is with a JWT, in place of any secret. Where a signed one is given no
    /// `iss` and `sub` they are the client id, and `aud` is likewise the endpoint.
    pub fn client_assertion(mut self, assertion: Assertion) -> Self {
        self.proof = Some(Proof::Assertion(assertion.into()));
        self
    }

    /// Asks for a token for the assertion's subject (RFC 7523), and not for the client itself.
    pub fn jwt_bearer(mut self, assertion: Assertion) -> Self {
        self.grant = Some(assertion);
        self
    }

    /// The scopes to ask for, separated by spaces.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        self.parameter("scope", scope)
    }

    /// Adds a parameter to the request, such as `audience`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.insert(name.into(), value.into().into());
        self
    }

    /// Adds a SASL extension for the broker, such as `logicalCluster`.
    pub fn extension(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extensions.insert(name.into(), value.into().into());
        self
    }

    /// Whether the id and the secret are URL-encoded before they go into the `Authorization`
    /// header. Providers differ in what they expect. The default is `false`, as in Java.
    pub fn url_encode_credentials(mut self, encode: bool) -> Self {
        self.encodes_credentials = encode;
        self
    }

    /// How an `https` endpoint is trusted. The default is the system's roots, whatever the brokers'
    /// TLS may be.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = tls;
        self
    }

    pub(crate) fn fixed_token(token: &str) -> Self {
        Self::from_origin(Origin::Given(Input::Text(token.into())))
    }

    pub(crate) fn azure_metadata(url: Option<&str>) -> Self {
        Self::from_origin(Origin::AzureMetadata(url.unwrap_or(AZURE_METADATA_URL).into()))
    }

    pub(crate) fn with_endpoint_name(mut self, name: impl Into<String>) -> Self {
        self.names.endpoint = name.into();
        self
    }

    fn from_origin(origin: Origin) -> Self {
        Self {
            origin,
            client_id: None,
            proof: None,
            grant: None,
            encodes_credentials: false,
            parameters: BTreeMap::new(),
            extensions: BTreeMap::new(),
            tls: Tls::new(),
            timing: Timing {
                request_timeout: Duration::from_secs(20),
                first_backoff: Duration::from_millis(100),
                // This ends within the connect timeout, so that the error can tell the cause.
                retry_for: Duration::from_secs(4),
                longest_lifetime: FOREVER,
            },
            names: Names {
                endpoint: "the URL of Oidc::new".into(),
                client_id: "client_id".into(),
                client_secret: "client_secret".into(),
                url_encoding: "url_encode_credentials".into(),
                scope: "scope".into(),
                extensions: "extension".into(),
                trust: "Oidc::tls".into(),
            },
        }
    }
}

impl fmt::Debug for Oidc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Oidc").field("extensions", &self.extensions.keys()).finish_non_exhaustive()
    }
}

impl Sasl {
    /// The OAUTHBEARER mechanism, with tokens from an OAuth 2 or OpenID Connect provider.
    ///
    /// All connections share one token, and the first login after four fifths of its life renews
    /// it. While the provider is down, the token is used until it expires.
    pub fn oidc(oidc: Oidc) -> Self {
        Tokens::new(oidc).map_or_else(Self::invalid, Self::custom)
    }
}

/// A provider's tokens, for brokers or for the HTTP clients of this workspace's other crates.
pub struct Tokens {
    source: Arc<TokenSource>,
    token: SharedToken,
}

impl Tokens {
    /// Checks the settings, and fetches nothing yet.
    pub fn new(oidc: Oidc) -> Result<Self> {
        Ok(Self { source: TokenSource::new(oidc)?.into(), token: SharedToken::default() })
    }

    /// The text of a token that is still good, to follow the word `Bearer`.
    pub async fn bearer(&self, route: &Route) -> Result<String> {
        self.token.text(|| self.fetch(route.clone())).await
    }

    fn fetch(&self, route: Route) -> impl Future<Output = Result<Lease<Token>>> + use<> {
        let source = self.source.clone();
        async move { source.fetch(&route).await }
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

impl Mechanism for Tokens {
    fn name(&self) -> &str {
        "OAUTHBEARER"
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let route = broker.route;
        let fetch = || self.fetch(route.clone());
        self.token.log_in(broker, fetch, |token| self.source.explain_refusal(token)).await
    }
}
