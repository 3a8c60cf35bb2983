//! The command line, and the producer and messages that it describes.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use gracchus::{Acks, Client, Compression, Producer, ProducerBuilder, ProducerRecord};

use crate::Failure;

/// Produces increasing integers, and prints as lines of JSON which were acknowledged.
#[derive(Parser)]
pub struct Options {
    /// The brokers to connect to, separated by commas
    #[arg(long, value_name = "HOST:PORT")]
    bootstrap_server: String,
    /// The topic to produce to
    #[arg(long)]
    pub topic: String,
    /// Stop after this many messages; -1 goes on until a signal comes
    #[arg(long, default_value_t = -1, allow_negative_numbers = true)]
    pub max_messages: i64,
    /// The most messages a second; -1 is no limit
    #[arg(long, default_value_t = -1, allow_negative_numbers = true)]
    pub throughput: i64,
    /// Who must have a message before it counts as written
    #[arg(long, value_enum, default_value = "-1", allow_negative_numbers = true)]
    acks: RequiredAcks,
    /// The first timestamp, in epoch milliseconds; -1 is now
    #[arg(long, value_name = "MS", default_value_t = -1, allow_negative_numbers = true)]
    message_create_time: i64,
    /// Put this number and a dot before each value
    #[arg(long, allow_negative_numbers = true)]
    value_prefix: Option<i32>,
    /// Give keys that count from 0 to below this number, over and over
    #[arg(long)]
    repeating_keys: Option<NonZeroU64>,
    /// A file of Java producer properties, which flags override
    #[arg(long, alias = "producer.config", value_name = "FILE")]
    command_config: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum RequiredAcks {
    #[value(name = "-1")]
    All,
    #[value(name = "1")]
    Leader,
    #[value(name = "0")]
    None,
}

pub struct Message {
    pub key: Option<String>,
    pub value: String,
    timestamp: Option<i64>,
}

impl Message {
    pub fn to<'a>(&'a self, topic: &'a str) -> ProducerRecord<'a> {
        let key = self.key.as_deref().map(str::as_bytes);
        let record = ProducerRecord::to(topic).optional_key(key).value(&self.value);
        match self.timestamp {
            Some(millis) => record.timestamp(millis),
            None => record,
        }
    }
}

impl Options {
    pub async fn producer(&self) -> Result<Producer, Failure> {
        let client = Client::connect(&self.bootstrap_server).await?;
        let builder = self.apply_properties(client.producer())?.acks(match self.acks {
            RequiredAcks::All => Acks::All,
            RequiredAcks::Leader => Acks::Leader,
            RequiredAcks::None => Acks::None,
        });
        Ok(builder.build()?)
    }

    pub fn message(&self, index: u64, elapsed: Duration) -> Message {
        Message {
            key: self.repeating_keys.map(|keys| (index % keys).to_string()),
            value: match self.value_prefix {
                Some(prefix) => format!("{prefix}.{index}"),
                None => index.to_string(),
            },
            timestamp: (self.message_create_time >= 0)
                .then(|| self.message_create_time.saturating_add(elapsed.as_millis() as i64)),
        }
    }

    /// How long after the start a message is due. At a throughput of 0, none ever is.
    pub fn due_after(&self, index: u64) -> Option<Duration> {
        match self.throughput {
            ..0 => Some(Duration::ZERO),
            0 => None,
            rate => Some(Duration::from_secs_f64(index as f64 / rate as f64)),
        }
    }

    fn apply_properties(&self, builder: ProducerBuilder) -> Result<ProducerBuilder, Failure> {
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

fn apply_property(builder: ProducerBuilder, line: &str) -> Result<ProducerBuilder, Failure> {
    let (key, value) = line.split_once(['=', ':']).ok_or("expected KEY=VALUE")?;
    let (key, value) = (key.trim(), value.trim());
    let millis = || value.parse().map(Duration::from_millis);
    Ok(match key {
        "batch.size" => builder.batch_bytes(value.parse()?),
        "buffer.memory" => builder.memory_budget(value.parse()?),
        "compression.type" => builder.compression(compression(value)?),
        "delivery.timeout.ms" => builder.delivery_timeout(millis()?),
        "enable.idempotence" => builder.idempotent(value.parse()?),
        "linger.ms" => builder.linger(millis()?),
        "max.request.size" => builder.max_record_bytes(value.parse()?),
        _ => {
            eprintln!("warning: ignoring the property {key}");
            builder
        }
    })
}

fn compression(name: &str) -> Result<Compression, Failure> {
    Ok(match name {
        "none" => Compression::None,
        "gzip" => Compression::Gzip,
        "snappy" => Compression::Snappy,
        "lz4" => Compression::Lz4,
        "zstd" => Compression::Zstd,
        _ => return Err("expected none, gzip, snappy, lz4 or zstd".into()),
    })
}
