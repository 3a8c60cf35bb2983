//! The command line, and the consumer that it describes.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use gracchus::assignor::{CooperativeSticky, Range, RoundRobin, Sticky};
use gracchus::{Client, Consumer, ConsumerBuilder, GroupProtocol, OffsetResetStrategy};

use crate::Failure;

/// Consumes a topic in a group, and prints rebalances, records and commits as lines of JSON.
#[derive(Parser)]
pub struct Options {
    /// The brokers to connect to, separated by commas
    #[arg(long, value_name = "HOST:PORT")]
    bootstrap_server: String,
    /// The topic to consume
    #[arg(long)]
    topic: String,
    /// The group to join
    #[arg(long)]
    group_id: String,
    /// The protocol of the group
    #[arg(long, value_enum, ignore_case = true, default_value = "classic")]
    group_protocol: Protocol,
    /// The broker's assignor, under the consumer protocol
    #[arg(long)]
    group_remote_assignor: Option<String>,
    /// Makes this a static member
    #[arg(long)]
    group_instance_id: Option<String>,
    /// Stop after this many records; -1 goes on until a signal comes
    #[arg(long, default_value_t = -1, allow_negative_numbers = true)]
    pub max_messages: i64,
    /// The session timeout, under the classic protocol
    #[arg(long, value_name = "MS")]
    session_timeout: Option<u64>,
    /// Print every record
    #[arg(long)]
    pub verbose: bool,
    /// Commit in the background instead of after each batch
    #[arg(long)]
    pub enable_autocommit: bool,
    /// How long closing may take
    #[arg(long, value_name = "MS", default_value_t = 30_000)]
    close_timeout: u64,
    /// Where to start without a commit
    #[arg(long, value_enum, default_value = "earliest")]
    reset_policy: ResetPolicy,
    /// Java's assignor classes, separated by commas, under the classic protocol
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    #[arg(default_value = "org.apache.kafka.clients.consumer.RangeAssignor")]
    assignment_strategy: Vec<String>,
    /// A file of Java consumer properties, which flags override
    #[arg(long, alias = "consumer.config", value_name = "FILE")]
    command_config: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Protocol {
    Classic,
    Consumer,
}

#[derive(Clone, Copy, ValueEnum)]
enum ResetPolicy {
    Earliest,
    Latest,
    None,
}

impl Options {
    pub async fn subscribe(&self) -> Result<Consumer, Failure> {
        let client = Client::connect(&self.bootstrap_server).await?;
        let mut builder = self
            .apply_properties(client.consumer())?
            .group(&self.group_id)
            .auto_commit(self.enable_autocommit)
            .close_timeout(Duration::from_millis(self.close_timeout))
            .reset(match self.reset_policy {
                ResetPolicy::Earliest => OffsetResetStrategy::Earliest,
                ResetPolicy::Latest => OffsetResetStrategy::Latest,
                ResetPolicy::None => OffsetResetStrategy::None,
            });
        if let Some(id) = &self.group_instance_id {
            builder = builder.instance_id(id);
        }
        if let Some(millis) = self.session_timeout {
            builder = builder.session_timeout(Duration::from_millis(millis));
        }
        Ok(self.apply_protocol(builder)?.subscribe([&self.topic])?)
    }

    fn apply_protocol(&self, builder: ConsumerBuilder) -> Result<ConsumerBuilder, Failure> {
        match (self.group_protocol, &self.group_remote_assignor) {
            (Protocol::Classic, _) => {
                self.assignment_strategy.iter().map(String::as_str).try_fold(builder, add_assignor)
            }
            (Protocol::Consumer, None) => Ok(builder.group_protocol(GroupProtocol::Consumer)),
            (Protocol::Consumer, Some(name)) => {
                Ok(builder.group_protocol(GroupProtocol::Consumer).remote_assignor(name))
            }
        }
    }

    fn apply_properties(&self, builder: ConsumerBuilder) -> Result<ConsumerBuilder, Failure> {
        let Some(path) = &self.command_config else { return Ok(builder) };
        let text = std::fs::read_to_string(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let lines = text.lines().map(str::trim);
        let mut properties = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
        properties.try_fold(builder, |builder, line| {
            apply_property(builder, line).map_err(|error| format!("{line}: {error}").into())
        })
    }
}

fn add_assignor(builder: ConsumerBuilder, class: &str) -> Result<ConsumerBuilder, Failure> {
    Ok(match class.trim().strip_prefix("org.apache.kafka.clients.consumer.") {
        Some("RangeAssignor") => builder.assignor(Range),
        Some("RoundRobinAssignor") => builder.assignor(RoundRobin),
        Some("StickyAssignor") => builder.assignor(Sticky),
        Some("CooperativeStickyAssignor") => builder.assignor(CooperativeSticky),
        _ => return Err(format!("{class} is not one of Kafka's four assignors").into()),
    })
}

fn apply_property(builder: ConsumerBuilder, line: &str) -> Result<ConsumerBuilder, Failure> {
    let (key, value) = line.split_once(['=', ':']).ok_or("expected KEY=VALUE")?;
    let (key, value) = (key.trim(), value.trim());
    let millis = || value.parse().map(Duration::from_millis);
    Ok(match key {
        "auto.commit.interval.ms" => builder.auto_commit_interval(millis()?),
        "fetch.max.wait.ms" => builder.fetch_max_wait(millis()?),
        "heartbeat.interval.ms" => builder.heartbeat_interval(millis()?),
        "max.poll.interval.ms" => builder.max_poll_interval(millis()?),
        "max.poll.records" => builder.max_poll_records(value.parse()?),
        "session.timeout.ms" => builder.session_timeout(millis()?),
        _ => {
            eprintln!("warning: ignoring the property {key}");
            builder
        }
    })
}
