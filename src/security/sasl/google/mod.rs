//! Logging in to Google Cloud's Managed Service for Apache Kafka.

mod account;
mod login;
mod search;

use std::path::PathBuf;

use login::ManagedKafka;

use super::Sasl;
use crate::Error;
use crate::security::Secret;

/// Whom to log in to Google's Managed Service for Apache Kafka as. Give it to [`Sasl::google`].
///
/// ```no_run
/// # async fn run() -> gracchus::Result<()> {
/// use gracchus::sasl::Google;
/// use gracchus::{Client, Sasl, Tls};
///
/// let client = Client::builder("bootstrap.orders.europe-west1.managedkafka.shop.cloud.goog:9092")
///     .tls(Tls::new())
///     .sasl(Sasl::google(Google::new()))
///     .connect()
///     .await?;
/// # Ok(()) }
/// ```
///
/// All connections share one access token, which is renewed before it expires.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Google {
    source: Source,
    principal: Option<String>,
}

#[derive(Debug, Clone, Default)]
enum Source {
    #[default]
    ApplicationDefault,
    File(PathBuf),
    Json(Secret),
}

impl Google {
    /// Takes the Application Default Credentials. They are the first of these that is set up: the
    /// file `GOOGLE_APPLICATION_CREDENTIALS`, that of `gcloud auth application-default login`, and
    /// the metadata server. If that one fails, no later one is tried.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the JSON file of a service account's key, a user, an external account or an
    /// impersonation. It is read again for each access token.
    ///
    /// Such a file names the servers to ask and may name files to send them, so it must be trusted.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self { source: Source::File(path.into()), principal: None }
    }

    /// As [`from_file`](Self::from_file), given the file's text.
    pub fn from_json(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { source: Source::Json(text.trim_start_matches('\u{feff}').into()), principal: None }
    }

    /// The principal that the credentials belong to. By default it is that of
    /// `GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL`, or else the email address that they tell.
    pub fn principal(self, principal: impl Into<String>) -> Self {
        Self { principal: Some(principal.into().trim().to_owned()), ..self }
    }
}

impl Sasl {
    /// OAUTHBEARER with the tokens of Google's Managed Service for Apache Kafka.
    pub fn google(google: Google) -> Self {
        match google.principal.as_deref() {
            Some("") => Self::invalid(Error::config("Google::principal is empty")),
            _ => Self::custom(ManagedKafka::new(google)),
        }
    }
}
