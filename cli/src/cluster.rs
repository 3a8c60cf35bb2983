//! Turns the options that all commands share into a client, consumers and producers.

use std::time::Duration;

use gracchus::{Client, ConsumerBuilder, OffsetResetStrategy, ProducerBuilder, TopicPartition};

use crate::args::Args;
use crate::failure::Failure;
use crate::settings::{Settings, split_assignment};
use crate::stderr;

const DEFAULT_BOOTSTRAP: &str = "localhost:9092";
// A longer --timeout leaves these alone, so that a dead connection is replaced in good time.
const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// `produce` flushes first, so closing only waits once it has given up.
const PRODUCER_CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Cluster {
    bootstrap: String,
    pub timeout: Duration,
    pub settings: Settings,
}

impl Cluster {
    pub fn from_args(args: &Args) -> Result<Self, Failure> {
        let settings = read_settings(args.settings())?;
        let from_environment =
            || std::env::var("KAFKA_BOOTSTRAP_SERVERS").ok().filter(|list| !list.trim().is_empty());
        let bootstrap = (args.common.bootstrap_server.clone())
            .or_else(|| settings.bootstrap.clone())
            .or_else(from_environment)
            .unwrap_or_else(|| DEFAULT_BOOTSTRAP.to_owned());
        Ok(Self { bootstrap, timeout: args.common.timeout, settings })
    }

    pub async fn connect(&self) -> Result<Client, Failure> {
        let builder = Client::builder(&self.bootstrap)
            .wait_for_cluster(self.timeout)
            .connect_timeout(self.timeout.min(MAX_CONNECT_TIMEOUT))
            .request_timeout(self.timeout.min(MAX_REQUEST_TIMEOUT))
            .api_timeout(self.timeout);
        let connect = self.settings.configure_client(builder).connect();
        // The library warns after a failed attempt, which takes long where packets are dropped.
        let waiting =
            format!("still waiting for {}; --timeout is {:?}", self.bootstrap, self.timeout);
        Ok(stderr::note_if_slow(waiting, connect).await?)
    }

    /// A consumer that commits nothing by itself: being handed a record is not having printed it.
    pub fn consumer(&self, client: &Client) -> ConsumerBuilder {
        let builder =
            client.consumer().reset(OffsetResetStrategy::Earliest).stall_timeout(self.timeout);
        self.settings.configure_consumer(builder).auto_commit(false)
    }

    pub fn producer(&self, client: &Client) -> ProducerBuilder {
        let producing = &self.settings.producing;
        let builder = (client.producer().close_timeout(PRODUCER_CLOSE_TIMEOUT))
            .delivery_timeout(self.timeout.saturating_add(producing.linger()));
        producing.configure(builder)
    }
}

pub async fn partitions_of(client: &Client, topic: &str) -> Result<Vec<TopicPartition>, Failure> {
    let partitions = client.partitions_for(topic).await?;
    Ok(partitions.iter().map(|info| info.topic_partition().clone()).collect())
}

fn read_settings<'a>(assignments: impl Iterator<Item = &'a str>) -> Result<Settings, Failure> {
    let mut settings = Settings::default();
    for (number, assignment) in (1..).zip(assignments) {
        // Not quoted, because without its key there is no telling whether it is a secret.
        let (key, value) = split_assignment(assignment).ok_or_else(|| {
            Failure::usage(format!("-X number {number} is not of the form key=value"))
        })?;
        if let Some(ignored) = settings.set(key, value).map_err(Failure::usage)? {
            tracing::warn!("{ignored}");
        }
    }
    Ok(settings)
}
