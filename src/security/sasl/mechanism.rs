//! The trait for mechanisms, and their line to the broker.

use std::fmt;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::transport::Route;
use crate::{Error, Result};

/// Any error that a mechanism or a token provider fails with. Its text is shown and logged.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A SASL mechanism, for [`Sasl::custom`](super::Sasl::custom).
///
/// ```
/// use gracchus::sasl::{BoxError, Exchange, Mechanism};
///
/// struct Ticket(Vec<u8>);
///
/// impl Mechanism for Ticket {
///     fn name(&self) -> &str {
///         "X-TICKET"
///     }
///
///     async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
///         broker.send(&self.0).await?;
///         Ok(())
///     }
/// }
/// ```
pub trait Mechanism: Send + Sync + 'static {
    /// The name under which brokers offer it.
    fn name(&self) -> &str;

    /// Holds the whole exchange, for a new connection or to renew a session. It is cancelled if it
    /// outlasts the connect timeout. An error is not retried, unless it is a retriable [`Error`].
    fn authenticate(
        &self,
        broker: &mut Exchange<'_>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;
}

pub(super) trait DynMechanism: Send + Sync {
    fn name(&self) -> &str;

    fn authenticate<'a>(
        &'a self,
        broker: &'a mut Exchange<'_>,
    ) -> BoxFuture<'a, Result<(), BoxError>>;
}

impl<M: Mechanism> DynMechanism for M {
    fn name(&self) -> &str {
        Mechanism::name(self)
    }

    fn authenticate<'a>(
        &'a self,
        broker: &'a mut Exchange<'_>,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(Mechanism::authenticate(self, broker))
    }
}

/// Carries one message to the broker, and brings its answer.
pub(crate) trait Courier: Send {
    fn carry<'a>(&'a mut self, message: &'a [u8]) -> BoxFuture<'a, Result<Bytes>>;
}

/// A [`Mechanism`]'s line to one broker.
pub struct Exchange<'a> {
    host: &'a str,
    port: u16,
    /// For the servers that a login asks for its credentials.
    #[cfg_attr(
        not(any(feature = "oidc", feature = "__cloud", feature = "kerberos")),
        expect(dead_code)
    )]
    pub(super) route: &'a Route,
    courier: &'a mut dyn Courier,
    failure: Option<Error>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        host: &'a str,
        port: u16,
        route: &'a Route,
        courier: &'a mut dyn Courier,
    ) -> Self {
        Self { host, port, route, courier, failure: None }
    }

    /// The broker's host, as it was dialled.
    pub fn host(&self) -> &str {
        self.host
    }

    /// The broker's port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Sends one message and gives the broker's answer, or its refusal. Cancelling it fails the
    /// authentication.
    pub async fn send(&mut self, message: &[u8]) -> Result<Bytes> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.failure = Some(Error::usage("the SASL mechanism gave up waiting for an answer"));
        let answer = self.courier.carry(message).await;
        self.failure = answer.as_ref().err().cloned();
        answer
    }

    /// Lets a built-in login explain the broker's refusal, which is reported in place of its own
    /// error. It tells whether there was one.
    #[cfg(any(feature = "oidc", feature = "__cloud", feature = "kerberos"))]
    pub(super) fn amend_refusal(&mut self, amend: impl FnOnce(Error) -> Error) -> bool {
        let refusal = self.failure.take_if(|failure| failure.code().is_some());
        refusal.map(|refusal| self.failure = Some(amend(refusal))).is_some()
    }

    pub(super) fn into_outcome(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Exchange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        f.debug_struct("Exchange").field("host", host).field("port", port).finish_non_exhaustive()
    }
}
