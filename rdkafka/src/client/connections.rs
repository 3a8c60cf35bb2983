//! Keeps one connection open, as librdkafka does, and tells the context of those that fail.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gracchus::observe::{ConnectionClosed, ConnectionFailed, ConnectionOpened, Hooks};
use gracchus::{Error, ErrorKind};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::Notices;
use super::tokens::Tokens;
use crate::config::{NativeClientConfig, RDKafkaLogLevel};
use crate::error::RDKafkaErrorCode;
use crate::runtime::lock;

/// A broker that goes on failing in the same way is reported this often.
const REPEAT_EVERY: Duration = Duration::from_secs(30);
/// Far more brokers than a cluster has.
const MOST_ADDRESSES: usize = 10_000;
const SHORTEST_BACKOFF: Duration = Duration::from_millis(10);
/// Connections that close soon after they open are opened no more often than this.
const SHORTEST_ROUND: Duration = Duration::from_secs(1);

/// The native client holds this as its hooks, so this must never hold that client.
pub(super) struct Connections {
    notices: Notices,
    tokens: Option<Arc<Tokens>>,
    open: watch::Sender<usize>,
    /// The latest failure of each address that has had no connection since.
    failures: Mutex<BTreeMap<String, Failure>>,
    retry: Notify,
    logs_closing: bool,
    initial_backoff: Duration,
    max_backoff: Duration,
}

struct Failure {
    text: String,
    repeated_at: Option<Instant>,
}

/// A failure is either an error, which is logged too, or only a line of the log.
#[derive(Debug)]
enum Report {
    Error(RDKafkaErrorCode),
    Log(RDKafkaLogLevel),
    Hangup,
}

impl Connections {
    pub fn new(config: &NativeClientConfig, notices: Notices, tokens: Option<Arc<Tokens>>) -> Self {
        Self {
            notices,
            tokens,
            open: watch::Sender::new(0),
            failures: Mutex::default(),
            retry: Notify::new(),
            logs_closing: config.flag("log.connection.close"),
            initial_backoff: config.millis("reconnect.backoff.ms").max(SHORTEST_BACKOFF),
            max_backoff: config.millis("reconnect.backoff.max.ms").max(SHORTEST_BACKOFF),
        }
    }

    /// Tries every broker whenever no connection is open, so an idle client hears of an outage too.
    pub async fn keep_one(self: Arc<Self>, native: gracchus::Client) {
        if let Some(tokens) = &self.tokens {
            tokens.first().await;
        }
        let mut open = self.open.subscribe();
        loop {
            self.reach_cluster(&native).await;
            sleep(SHORTEST_ROUND).await;
            drop(open.wait_for(|count| *count == 0).await);
        }
    }

    async fn reach_cluster(&self, native: &gracchus::Client) {
        let (mut backoff, mut reported_at) = (self.initial_backoff, None::<Instant>);
        while let Err(error) = native.ping().await
            && *self.open.borrow() == 0
        {
            if reported_at.is_none_or(|at| at.elapsed() > self.max_backoff) {
                reported_at = Some(Instant::now());
                let reason = format!("all brokers are down: {error}");
                self.notices.error(RDKafkaErrorCode::AllBrokersDown, reason);
            }
            drop(timeout(backoff, self.retry.notified()).await);
            backoff = (2 * backoff).min(self.max_backoff);
        }
    }

    pub fn retry_now(&self) {
        self.retry.notify_one();
    }

    fn report(&self, address: &str, error: &Error) {
        let text = format!("{address}: {error}");
        if !self.is_news(address, &text) {
            return;
        }
        match classify(error) {
            Report::Error(code) => {
                self.notices.log(RDKafkaLogLevel::Error, "FAIL", text.clone());
                self.notices.error(code, text);
            }
            Report::Log(level) => self.notices.log(level, "FAIL", text),
            Report::Hangup if self.logs_closing => {
                self.notices.log(RDKafkaLogLevel::Info, "FAIL", text);
            }
            Report::Hangup => {}
        }
    }

    /// As in librdkafka, the first repeat of a failure is news too.
    fn is_news(&self, address: &str, text: &str) -> bool {
        let mut failures = lock(&self.failures);
        match failures.get_mut(address).filter(|last| last.text == text) {
            Some(last) if last.repeated_at.is_some_and(|at| at.elapsed() < REPEAT_EVERY) => {
                return false;
            }
            Some(last) => last.repeated_at = Some(Instant::now()),
            None => {
                if failures.len() >= MOST_ADDRESSES {
                    failures.clear();
                }
                failures.insert(address.into(), Failure { text: text.into(), repeated_at: None });
            }
        }
        true
    }
}

impl Hooks for Connections {
    fn on_connection_opened(&self, event: &ConnectionOpened) {
        lock(&self.failures).remove(event.connection().address());
        self.open.send_modify(|count| *count += 1);
    }

    fn on_connection_failed(&self, event: &ConnectionFailed) {
        // librdkafka makes no attempt until it has a token.
        if self.tokens.as_ref().is_none_or(|tokens| tokens.has_token()) {
            self.report(event.connection().address(), event.error());
        }
    }

    fn on_connection_closed(&self, event: &ConnectionClosed) {
        event.error().inspect(|error| self.report(event.connection().address(), error));
        self.open.send_modify(|count| *count = count.saturating_sub(1));
    }
}

fn classify(error: &Error) -> Report {
    use RDKafkaErrorCode::{Authentication, BadMessage, BrokerTransportFailure, Resolve, SSL};
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, NotFound, UnexpectedEof};
    let cause = error.source().and_then(|it| it.downcast_ref::<io::Error>()).map(io::Error::kind);
    let is_hangup =
        matches!(cause, Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof));
    match error.kind() {
        ErrorKind::Tls if is_hangup => Report::Error(BrokerTransportFailure),
        _ if is_hangup => Report::Hangup,
        ErrorKind::Tls => Report::Error(SSL),
        ErrorKind::Authentication => Report::Error(Authentication),
        ErrorKind::NotKafka | ErrorKind::Protocol | ErrorKind::LimitExceeded => {
            Report::Error(BadMessage)
        }
        ErrorKind::Unreachable if cause == Some(NotFound) => Report::Error(Resolve),
        ErrorKind::Unreachable if cause.is_some() => Report::Error(BrokerTransportFailure),
        _ => Report::Log(RDKafkaLogLevel::Warning),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ClientConfig;
    use crate::client::Notice;

    #[tokio::test]
    async fn a_name_that_does_not_resolve_is_told_twice_and_then_held_back() {
        let (config, notices) = (ClientConfig::new().create_native_config(), Notices::default());
        let hooks = Connections::new(&config.unwrap(), notices.clone(), None);
        let unresolved =
            |_, _| async { Err::<tokio::io::Empty, _>(io::ErrorKind::NotFound.into()) };
        let builder = gracchus::Client::builder("localhost").connector(unresolved).hooks(hooks);
        let native = builder.connect_lazily().await.unwrap();
        for is_told in [true, true, false, false] {
            native.ping().await.unwrap_err();
            let notice = notices.pop();
            let is_resolve =
                matches!(notice, Some(Notice::Error { code: RDKafkaErrorCode::Resolve, .. }));
            assert_eq!(is_resolve, is_told, "{notice:?}");
        }
    }
}
