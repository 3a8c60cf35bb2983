//! What consumers, producers and admin clients have in common.

mod bootstrap;
mod connections;
mod context;
mod core;
mod login;
mod notices;
mod tls;
mod tokens;

use std::ffi::CString;
use std::fmt;
use std::sync::Arc;

pub use self::context::{ClientContext, DefaultClientContext, OAuthToken};
pub(crate) use self::core::Core;
pub(crate) use self::notices::{Notice, Notices};
use crate::config::{ClientConfig, NativeClientConfig};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::runtime::{Task, unwind_safe};
use crate::types::RDKafkaType;

/// A client's connections to its cluster, and its context. Every consumer and producer has one.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientConfig;
/// use rdkafka::producer::{BaseProducer, Producer};
///
/// let producer: BaseProducer =
///     ClientConfig::new().set("bootstrap.servers", "localhost:9092").create()?;
/// producer.client().sasl_set_credentials("billing", "a new password")?;
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
pub struct Client<C: ClientContext = DefaultClientContext> {
    native: NativeClient,
    context: Arc<C>,
}

/// The part of a [`Client`] that knows no context. It has no methods, since there is no C pointer
/// to give.
pub struct NativeClient {
    core: Arc<Core>,
    _connecting: Option<Task>,
}

unwind_safe!(NativeClient);

impl<C: ClientContext> Client<C> {
    /// Creates a client that neither consumes nor produces. No broker has to be running.
    ///
    /// The keys come from `native_config`, and only the log level from `config`.
    pub fn new(
        config: &ClientConfig,
        native_config: NativeClientConfig,
        rd_kafka_type: RDKafkaType,
        context: C,
    ) -> KafkaResult<Client<C>> {
        Self::open(config, native_config, rd_kafka_type, Arc::new(context))
    }

    pub(crate) fn open(
        config: &ClientConfig,
        native_config: NativeClientConfig,
        kind: RDKafkaType,
        context: Arc<C>,
    ) -> KafkaResult<Client<C>> {
        let (core, _connecting) = Core::open(native_config, kind, config.log_level)?;
        Ok(Client { native: NativeClient { core, _connecting }, context })
    }

    /// The gracchus client that does this one's work, for moving a program to the native API one
    /// piece at a time.
    ///
    /// What is made from it shares this client's connections and login, and starts from its keys and
    /// librdkafka's defaults. A clone goes on working after this client has been dropped, except
    /// that it gets no more tokens from [`ClientContext::generate_oauth_token`].
    ///
    /// Like librdkafka, it retries a refused login, and does not check the cluster's id.
    ///
    /// ```no_run
    /// # use gracchus_rdkafka as rdkafka;
    /// # async fn example(client: &rdkafka::client::Client) -> rdkafka::gracchus::Result<()> {
    /// let consumer = client.gracchus().consumer().group("billing").subscribe(["orders"])?;
    /// # Ok(()) }
    /// ```
    pub fn gracchus(&self) -> &gracchus::Client {
        &self.core().native
    }

    /// The part of this client that knows no context.
    pub fn native_client(&self) -> &NativeClient {
        &self.native
    }

    /// The context that this client calls back to.
    pub fn context(&self) -> &Arc<C> {
        &self.context
    }

    /// The code and the reason of the first error from which the client cannot recover, if it has
    /// had one.
    pub fn fatal_error(&self) -> Option<(RDKafkaErrorCode, String)> {
        self.core().fatal_error()
    }

    /// Replaces the credentials for PLAIN or SCRAM, and does nothing under any other login.
    ///
    /// Connections that are open stay so, and use the new ones when they renew their session.
    pub fn sasl_set_credentials(&self, username: &str, password: &str) -> KafkaResult<()> {
        CString::new(username)?;
        // The error keeps the bytes that it is about.
        CString::new(password.matches('\0').next().unwrap_or_default())?;
        self.core().set_credentials(username, password)
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.native.core
    }

    /// Calls the context, so the caller must hold no lock.
    pub(crate) fn serve(&self, notice: &Notice) {
        match notice {
            Notice::Log { level, facility, message } => self.context.log(*level, facility, message),
            Notice::Statistics(json) => self.context.stats_raw(json),
            Notice::Error { code, reason, .. } => {
                self.context.error(KafkaError::Global(*code), reason);
            }
            Notice::TokenWanted => {
                if let Some(tokens) = &self.core().tokens
                    && C::ENABLE_REFRESH_OAUTH_TOKEN
                {
                    let options = self.core().config.text("sasl.oauthbearer.config");
                    tokens.accept(self.context.generate_oauth_token(options));
                }
            }
        }
    }
}

impl Drop for NativeClient {
    /// Whoever listens for notices may hold the core, which would then keep itself alive.
    fn drop(&mut self) {
        self.core.notices.close();
        self.core.tokens.iter().for_each(|tokens| tokens.stop());
    }
}

impl<C: ClientContext> fmt::Debug for Client<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("name", &self.core().name).finish_non_exhaustive()
    }
}

impl fmt::Debug for NativeClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeClient").field("name", &self.core.name).finish_non_exhaustive()
    }
}
