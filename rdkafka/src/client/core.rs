//! The part of a client that background tasks may hold, since it knows no context.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use gracchus::Settings;

use super::bootstrap::Bootstrap;
use super::connections::Connections;
use super::tokens::Tokens;
use super::{Notice, Notices, login, tls};
use crate::config::{NativeClientConfig, RDKafkaLogLevel};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::mocking;
use crate::runtime::{self, Task};
use crate::types::RDKafkaType;

/// It may block until the deadline.
type OnPartitionCount = Box<dyn Fn(&str, i32, Option<std::time::Instant>) + Send + Sync>;

pub(crate) struct Core {
    pub native: gracchus::Client,
    /// The defaults that depend on other keys, or on the type of client, have been filled in.
    pub config: NativeClientConfig,
    pub kind: RDKafkaType,
    /// Such as `rdkafka#producer-1`.
    pub name: String,
    pub notices: Notices,
    pub mock: Option<mocking::Owned>,
    /// A producer sets this, to hear each topic's partition count that `fetch_metadata` finds.
    pub on_partition_count: OnceLock<OnPartitionCount>,
    pub(super) tokens: Option<Arc<Tokens>>,
    connections: Arc<Connections>,
    fatal: OnceLock<(RDKafkaErrorCode, String)>,
}

impl Core {
    /// Also gives the task that keeps a connection open, if there is a broker to open it to.
    pub(super) fn open(
        mut config: NativeClientConfig,
        kind: RDKafkaType,
        log_level: RDKafkaLogLevel,
    ) -> KafkaResult<(Arc<Self>, Option<Task>)> {
        config.settle(kind)?;
        runtime::start()?;
        let notices = Notices::default();
        // As in librdkafka, the key decides what is logged until the client exists.
        notices.set_log_level(config.integer("log_level") as u8);
        let mock = start_mock(&config, &notices)?;
        let list = mock.as_ref().map(|mock| mock.bootstrap());
        let bootstrap = Bootstrap::parse(list.as_deref(), &config, &notices);
        let has_brokers = !bootstrap.is_empty();
        for warning in config.warnings(kind) {
            notices.log(RDKafkaLogLevel::Warning, "CONFWARN", warning);
        }
        if !has_brokers {
            let message = "bootstrap.servers names no broker, so the client cannot connect";
            notices.log(RDKafkaLogLevel::Notice, "CONFWARN", message.to_owned());
        }
        notices.set_log_level(log_level as u8);

        let mut pairs = config.native_pairs(kind);
        pairs.push(("bootstrap.servers", bootstrap.list()));
        let builder = Settings::from_literal_pairs(pairs).map_err(creation_error)?.client();
        // librdkafka waits for a login to be mended, and follows its addresses to any cluster.
        let builder = builder.retry_failed_handshakes(true).check_cluster_id(false);
        let builder = tls::configure(bootstrap.route(builder, &config), &config)?;
        let (mut builder, tokens) = login::configure(builder, &config, &notices)?;
        let connections = Arc::new(Connections::new(&config, notices.clone(), tokens.clone()));
        if has_brokers {
            builder = builder.hooks(connections.clone());
        }
        let native = runtime::block_on(builder.connect_lazily()).map_err(creation_error)?;
        let keeping =
            has_brokers.then(|| Task::spawn(connections.clone().keep_one(native.clone())));
        let (name, fatal) = (next_name(&config, kind), OnceLock::new());
        let core = Self {
            native,
            config,
            kind,
            name,
            notices,
            mock,
            on_partition_count: OnceLock::new(),
            tokens,
            connections,
            fatal,
        };
        Ok((Arc::new(core), keeping))
    }

    pub(crate) fn log(&self, level: RDKafkaLogLevel, facility: &'static str, message: String) {
        self.notices.log(level, facility, message);
    }

    /// Only the first call has an effect.
    pub(crate) fn set_fatal(&self, code: RDKafkaErrorCode, reason: String) {
        if self.fatal.set((code, reason.clone())).is_ok() {
            let message = format!("the client cannot go on: {}: {reason}", code.description());
            self.log(RDKafkaLogLevel::Emerg, "FATAL", message);
            self.notices.post(Notice::Error { code, reason, is_fatal: true });
        }
    }

    #[inline]
    pub(crate) fn fatal_error(&self) -> Option<(RDKafkaErrorCode, String)> {
        self.fatal.get().cloned()
    }

    pub(super) fn set_credentials(&self, username: &str, password: &str) -> KafkaResult<()> {
        if let Some(login) = self.config.mechanism().and_then(login::by_password) {
            let invalid = |_| KafkaError::Global(RDKafkaErrorCode::InvalidArgument);
            self.native.replace_sasl(login(username.into(), password.into())).map_err(invalid)?;
            self.connections.retry_now();
        }
        Ok(())
    }
}

impl fmt::Debug for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Core").field("name", &self.name).finish_non_exhaustive()
    }
}

fn start_mock(
    config: &NativeClientConfig,
    notices: &Notices,
) -> KafkaResult<Option<mocking::Owned>> {
    let brokers = config.integer("test.mock.num.brokers") as usize;
    if brokers == 0 {
        return Ok(None);
    }
    let mock = mocking::Owned::start(brokers)?;
    let delay = config.millis("test.mock.broker.rtt");
    (1..=brokers as i32).for_each(|id| mock.set_round_trip_time(id, delay));
    let message = format!("a mock cluster at {} replaces bootstrap.servers", mock.bootstrap());
    notices.log(RDKafkaLogLevel::Notice, "MOCK", message);
    Ok(Some(mock))
}

fn next_name(config: &NativeClientConfig, kind: RDKafkaType) -> String {
    static CREATED: AtomicUsize = AtomicUsize::new(0);
    let role = if kind == RDKafkaType::RD_KAFKA_PRODUCER { "producer" } else { "consumer" };
    let id = config.text("client.id").unwrap_or_default();
    format!("{id}#{role}-{}", CREATED.fetch_add(1, Ordering::Relaxed) + 1)
}

fn creation_error(error: gracchus::Error) -> KafkaError {
    KafkaError::ClientCreation(error.to_string())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::ClientConfig;
    use crate::client::{Client, DefaultClientContext};

    fn client(config: &ClientConfig) -> Client {
        let checked = config.create_native_config().unwrap();
        Client::new(config, checked, RDKafkaType::RD_KAFKA_PRODUCER, DefaultClientContext).unwrap()
    }

    #[test]
    fn only_the_first_fatal_error_is_kept_and_told() {
        let client = client(ClientConfig::new().set("log_level", "0"));
        client.core().set_fatal(RDKafkaErrorCode::Fenced, "first".into());
        client.core().set_fatal(RDKafkaErrorCode::Fatal, "second".into());
        assert_eq!(client.fatal_error(), Some((RDKafkaErrorCode::Fenced, "first".into())));
        let told = Vec::from_iter(std::iter::from_fn(|| client.core().notices.pop()));
        assert!(matches!(told[..], [Notice::Log { .. }, Notice::Error { is_fatal: true, .. }]));
    }

    #[test]
    fn a_dropped_client_leaves_nothing_that_holds_its_parts() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", silent.local_addr().unwrap().to_string());
        config.set("security.protocol", "sasl_plaintext").set("sasl.mechanism", "OAUTHBEARER");
        let client = client(&config);
        let (core, tokens) = (client.core().clone(), client.core().tokens.clone().unwrap());
        let lifetime_ms = i64::MAX;
        let token = crate::client::OAuthToken {
            token: "a".into(),
            principal_name: "a".into(),
            lifetime_ms,
        };
        tokens.accept(Ok(token));
        let _connection = silent.accept().unwrap();
        let parts =
            (Arc::downgrade(&core), Arc::downgrade(&core.connections), Arc::downgrade(&tokens));
        client.core().notices.on_post(move || drop(core.notices.pop()));
        drop((client, tokens));
        let began = Instant::now();
        while parts.0.strong_count() + parts.1.strong_count() + parts.2.strong_count() > 0 {
            assert!(began.elapsed() < Duration::from_secs(20), "something is still held");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
