//! The application's code that a client calls back to.

use std::error::Error;
use std::fmt;

use crate::config::RDKafkaLogLevel;
use crate::error::KafkaError;
use crate::logging::{debug, error, info, warn};
use crate::statistics::Statistics;

/// The callbacks of every client. They run on the thread that polls it, and may call back in.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientContext;
/// use rdkafka::error::KafkaError;
///
/// struct Loud;
///
/// impl ClientContext for Loud {
///     fn error(&self, error: KafkaError, reason: &str) {
///         eprintln!("{error}: {reason}");
///     }
/// }
/// ```
pub trait ClientContext: Send + Sync {
    /// Whether [`generate_oauth_token`](Self::generate_oauth_token) is called.
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = false;

    /// Takes a line of the log. `fac` names its subject, as `FAIL` does for a connection that has
    /// failed. By default it goes to the program's logger, under the target `librdkafka`.
    fn log(&self, level: RDKafkaLogLevel, fac: &str, log_message: &str) {
        let line = format_args!("librdkafka: {fac} {log_message}");
        match level as u8 {
            0..=3 => error!(target: "librdkafka", "{line}"),
            4 => warn!(target: "librdkafka", "{line}"),
            5 | 6 => info!(target: "librdkafka", "{line}"),
            _ => debug!(target: "librdkafka", "{line}"),
        }
    }

    /// Takes the statistics, every `statistics.interval.ms`. By default they are logged.
    fn stats(&self, statistics: Statistics) {
        info!(target: "rdkafka::client", "statistics: {statistics:?}");
    }

    /// Takes the statistics as JSON. By default it parses them and calls [`stats`](Self::stats).
    fn stats_raw(&self, statistics: &[u8]) {
        let outcome = serde_json::from_slice(statistics).map(|parsed| self.stats(parsed));
        if let Err(cause) = outcome {
            error!(target: "rdkafka::client", "the statistics do not parse: {cause}");
        }
    }

    /// Takes an error that belongs to no call, such as a connection that has failed. The client
    /// goes on trying unless it has a [`fatal_error`](super::Client::fatal_error). By default the
    /// error is logged.
    fn error(&self, error: KafkaError, reason: &str) {
        error!(target: "rdkafka::client", "{error}: {reason}");
    }

    /// Makes a token for OAUTHBEARER, given the value of `sasl.oauthbearer.config`.
    ///
    /// It is called at the first poll, when four fifths of a token's life have passed, and ten
    /// seconds after a failure. No connection opens until there is a token.
    fn generate_oauth_token(
        &self,
        _oauthbearer_config: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn Error>> {
        Err("the context does not implement generate_oauth_token".into())
    }
}

/// The context that only logs.
#[derive(Clone, Debug, Default)]
pub struct DefaultClientContext;

impl ClientContext for DefaultClientContext {}

/// What [`ClientContext::generate_oauth_token`] makes.
pub struct OAuthToken {
    /// The token itself, without `Bearer`.
    pub token: String,
    /// Whom the token is for. Brokers read that from the token, so this is not sent.
    pub principal_name: String,
    /// When the token expires, in milliseconds since 1970.
    pub lifetime_ms: i64,
}

impl fmt::Debug for OAuthToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("OAuthToken").field("principal_name", &self.principal_name))
            .field("lifetime_ms", &self.lifetime_ms)
            .finish_non_exhaustive()
    }
}
