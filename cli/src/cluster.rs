//! Turns the options that all commands share into a client, consumers and producers.

use std::str::FromStr;
use std::time::Duration;

use gracchus::{
    Client, ConsumerBuilder, OffsetResetStrategy, ProducerBuilder, Settings, TopicPartition,
};
use gracchus_schema_registry::Registry;

use crate::args::{Args, Assignment, RegistryArgs};
use crate::failure::Failure;
use crate::stderr;

const BOOTSTRAP: &str = "bootstrap.servers";
pub const START_MODE: &str = "scan.startup.mode";
pub const STOP_MODE: &str = "scan.bounded.mode";
const DEFAULT_BOOTSTRAP: &str = "localhost:9092";
// A longer --timeout leaves these alone, so that a dead connection is replaced in good time.
const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// `produce` flushes first, so closing only waits once it has given up.
const PRODUCER_CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
// The library's, which other limits are derived from.
const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;
const DEFAULT_LINGER: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub struct Cluster {
    bootstrap: String,
    pub timeout: Duration,
    pub group: Option<String>,
    settings: Settings,
}

impl Cluster {
    pub fn from_args(args: &Args) -> Result<Self, Failure> {
        let settings = read_settings(args)?;
        let from_environment =
            || std::env::var("KAFKA_BOOTSTRAP_SERVERS").ok().filter(|list| !list.trim().is_empty());
        let bootstrap = (args.common.bootstrap_server.clone())
            .or_else(|| settings.get(BOOTSTRAP))
            .or_else(from_environment)
            .unwrap_or_else(|| DEFAULT_BOOTSTRAP.to_owned());
        Ok(Self {
            timeout: args.common.timeout,
            group: settings.get("group.id"),
            settings: settings.set(BOOTSTRAP, &bootstrap)?,
            bootstrap,
        })
    }

    pub fn setting<T: FromStr>(&self, key: &str) -> Option<T> {
        self.settings.get(key)?.parse().ok()
    }

    pub fn duration(&self, key: &str) -> Option<Duration> {
        let seconds = self.setting::<f64>(key)? / 1000.0;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    pub fn commits(&self) -> bool {
        self.setting("enable.auto.commit") != Some(false)
    }

    pub fn max_record_bytes(&self) -> usize {
        self.setting("max.request.size").unwrap_or(DEFAULT_MAX_RECORD_BYTES)
    }

    pub async fn connect(&self) -> Result<Client, Failure> {
        let timeout = |keys: &[&str], max: Duration| {
            keys.iter().find_map(|key| self.duration(key)).unwrap_or(self.timeout.min(max))
        };
        let mut settings = self.settings.clone();
        // `consume` applies this stop itself. It would fail the consumers that have no group.
        if settings.get(STOP_MODE).is_some_and(|mode| mode == "group-offsets") {
            settings = settings.set(STOP_MODE, "unbounded")?;
        }
        let connect = (settings.client().wait_for_cluster(self.timeout))
            .connect_timeout(timeout(&["socket.connection.setup.timeout.ms"], MAX_CONNECT_TIMEOUT))
            .request_timeout(timeout(
                &["request.timeout.ms", "socket.timeout.ms"],
                MAX_REQUEST_TIMEOUT,
            ))
            .api_timeout(timeout(&["default.api.timeout.ms"], Duration::MAX))
            .connect();
        // The library warns after a failed attempt, which takes long where packets are dropped.
        let waiting =
            format!("still waiting for {}; --timeout is {:?}", self.bootstrap, self.timeout);
        Ok(stderr::note_if_slow(waiting, connect).await?)
    }

    /// The settings give its login. Their URL alone does not change what a command prints or writes.
    pub fn registry(&self, args: &RegistryArgs) -> Result<Option<Registry>, Failure> {
        let Some(url) = &args.url else { return Ok(None) };
        let url = Settings::from_literal_pairs([("schema.registry.url", url)])?;
        Ok(Some(Registry::from_settings(&self.settings.clone().merge(url))?))
    }

    /// A consumer that commits nothing by itself: being handed a record is not having printed it.
    pub fn consumer(&self, client: &Client) -> ConsumerBuilder {
        let builder = client.consumer().stall_timeout(self.timeout).auto_commit(false);
        match self.settings.get("auto.offset.reset") {
            Some(_) => builder,
            None => builder.reset(OffsetResetStrategy::Earliest),
        }
    }

    pub fn producer(&self, client: &Client) -> ProducerBuilder {
        let linger = self.duration("linger.ms").unwrap_or(DEFAULT_LINGER);
        let delivery_timeout =
            self.duration("delivery.timeout.ms").unwrap_or(self.timeout.saturating_add(linger));
        client.producer().close_timeout(PRODUCER_CLOSE_TIMEOUT).delivery_timeout(delivery_timeout)
    }
}

pub async fn partitions_of(client: &Client, topic: &str) -> Result<Vec<TopicPartition>, Failure> {
    let partitions = client.partitions_for(topic).await?;
    Ok(partitions.iter().map(|info| info.topic_partition().clone()).collect())
}

fn read_settings(args: &Args) -> Result<Settings, Failure> {
    let mut settings = match &args.common.config {
        Some(file) => Settings::from_file(file)?,
        None => Settings::new(),
    };
    for (number, assignment) in (1..).zip(&args.settings) {
        // Not quoted, because without its key there is no telling whether it is a secret.
        let (key, value) = Assignment::split(assignment).ok_or_else(|| {
            Failure::usage(format!("-X number {number} is not of the form key=value"))
        })?;
        settings = settings.set(key, value)?;
    }
    Ok(settings)
}
