//! Configuration by librdkafka's keys.
//!
//! A key is unknown, and a value is out of range, exactly where librdkafka 2.16 says so. A value
//! that asks for something that this crate cannot do is an error when the client is created.

mod checked;
mod consistency;
mod keys;
mod passing;
mod values;
mod warnings;

use std::collections::BTreeMap;
use std::fmt;

pub use self::checked::NativeClientConfig;
use crate::client::ClientContext;
use crate::error::KafkaResult;
use crate::logging;

/// What is shown in place of a secret.
const WITHHELD: &str = "[sanitized for safety]";

/// Programs copy configurations through `config_map`, so it may withhold no others.
const WITHHELD_FROM_MAP: [&str; 5] = [
    "sasl.oauthbearer.client.secret",
    "sasl.password",
    "ssl.key.password",
    "ssl.keystore.password",
    "ssl.truststore.password",
];

/// How grave a line of the log is, on syslog's scale.
#[derive(Copy, Clone, Debug)]
pub enum RDKafkaLogLevel {
    /// The client cannot go on.
    Emerg = 0,
    /// Somebody has to act at once.
    Alert = 1,
    /// Something has failed badly.
    Critical = 2,
    /// Something has failed.
    Error = 3,
    /// Something may be wrong.
    Warning = 4,
    /// Something is unusual.
    Notice = 5,
    /// Something ordinary has happened.
    Info = 6,
    /// A detail for tracking a problem down.
    Debug = 7,
}

/// The keys and values from which clients are created. They are checked only then.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::ClientConfig;
///
/// let mut config = ClientConfig::new();
/// config.set("bootstrap.servers", "localhost:9092").set("linger.ms", "20");
/// assert_eq!(config.create_native_config()?.get("queue.buffering.max.ms")?, "20");
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
#[derive(Clone)]
pub struct ClientConfig {
    /// In the order in which they were set, so that the later of a key's two names wins.
    pairs: Vec<(String, String)>,
    /// The least grave level that reaches [`ClientContext::log`].
    pub log_level: RDKafkaLogLevel,
}

impl ClientConfig {
    /// Has no keys, and the level that the program's logger has for the target `librdkafka`.
    pub fn new() -> ClientConfig {
        ClientConfig { pairs: Vec::new(), log_level: level_of_logger() }
    }

    /// The keys that are set. Passwords and the OAuth client's secret have a placeholder for a value.
    pub fn config_map(&self) -> BTreeMap<&str, &str> {
        let shown = |key, value| if WITHHELD_FROM_MAP.contains(&key) { WITHHELD } else { value };
        self.entries().map(|(key, value)| (key, shown(key, value))).collect()
    }

    /// The value that was set under this very name. [`NativeClientConfig::get`] knows defaults too.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Sets a key, in place of any value that it has.
    pub fn set<K, V>(&mut self, key: K, value: V) -> &mut ClientConfig
    where
        K: Into<String>,
        V: Into<String>,
    {
        let key = key.into();
        self.remove(&key).pairs.push((key, value.into()));
        self
    }

    /// Lets a key have its default again.
    pub fn remove<'a>(&'a mut self, key: &str) -> &'a mut ClientConfig {
        self.pairs.retain(|(name, _)| name != key);
        self
    }

    /// Sets [`log_level`](Self::log_level).
    pub fn set_log_level(&mut self, log_level: RDKafkaLogLevel) -> &mut ClientConfig {
        self.log_level = log_level;
        self
    }

    /// Checks each key and value by itself. Creating a client checks how they go together.
    pub fn create_native_config(&self) -> KafkaResult<NativeClientConfig> {
        NativeClientConfig::parse(self.entries())
    }

    /// Creates a client with its default context. No broker has to be running.
    pub fn create<T: FromClientConfig>(&self) -> KafkaResult<T> {
        T::from_config(self)
    }

    /// Creates a client that calls back to `context`. No broker has to be running.
    pub fn create_with_context<C, T>(&self, context: C) -> KafkaResult<T>
    where
        C: ClientContext,
        T: FromClientConfigAndContext<C>,
    {
        T::from_config_and_context(self, context)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out every key that may hold a secret.
impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = BTreeMap::from_iter(self.entries().filter(|(key, _)| !keys::is_secret(key)));
        (f.debug_struct("ClientConfig").field("log_level", &self.log_level))
            .field("conf_map", &shown)
            .finish()
    }
}

impl FromIterator<(String, String)> for ClientConfig {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> ClientConfig {
        pairs.into_iter().fold(Self::new(), |mut config, (key, value)| {
            config.set(key, value);
            config
        })
    }
}

impl Extend<(String, String)> for ClientConfig {
    fn extend<I: IntoIterator<Item = (String, String)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            self.set(key, value);
        }
    }
}

/// A client that [`ClientConfig::create`] can make.
pub trait FromClientConfig: Sized {
    /// Creates the client.
    fn from_config(_: &ClientConfig) -> KafkaResult<Self>;
}

/// A client that [`ClientConfig::create_with_context`] can make.
pub trait FromClientConfigAndContext<C: ClientContext>: Sized {
    /// Creates the client.
    fn from_config_and_context(_: &ClientConfig, _: C) -> KafkaResult<Self>;
}

fn level_of_logger() -> RDKafkaLogLevel {
    macro_rules! first_enabled {
        ($($logger:ident => $level:ident),+) => {
            $(if logging::enabled!(target: "librdkafka", logging::Level::$logger) {
                return RDKafkaLogLevel::$level;
            })+
        };
    }
    #[cfg(feature = "tracing")]
    first_enabled!(DEBUG => Debug, INFO => Info, WARN => Warning);
    #[cfg(not(feature = "tracing"))]
    first_enabled!(Debug => Debug, Info => Info, Warn => Warning);
    RDKafkaLogLevel::Error
}
