//! Takes over from an old consumer or Spark job that kept its offsets in ZooKeeper. Each partition
//! starts from there, until the group has committed it in Kafka. ZooKeeper is only read.
//!
//! Stop the old consumers first, or what they read from now on is read twice.
//!
//! ```sh
//! cargo run --example zookeeper_offsets -- orders -b localhost:9092 --zookeeper localhost:2181 --group billing
//! ```

use std::collections::BTreeMap;
use std::error::Error;

use clap::Parser;
use gracchus::{Client, CommittedOffset, Stop, TopicPartition};
use tokio_zookeeper::ZooKeeper;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Parser, Clone)]
struct Options {
    topic: String,
    #[arg(short, long)]
    bootstrap_server: String,
    /// As in zookeeper.connect: HOST:PORT,...[/CHROOT]
    #[arg(long)]
    zookeeper: String,
    #[arg(long)]
    group: String,
    /// Read only what is there now, and exit
    #[arg(long)]
    until_end: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let client = Client::connect(&options.bootstrap_server).await?;
    let builder = client.consumer().group(&options.group).offset_loader({
        let (client, options) = (client.clone(), options.clone());
        move |partitions| load_offsets(client.clone(), options.clone(), partitions)
    });
    let builder = if options.until_end { builder.stop(Stop::Latest) } else { builder };
    let mut consumer = builder.subscribe([&options.topic])?;

    let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
    loop {
        let record = tokio::select! {
            _ = &mut interrupted => None,
            record = consumer.recv() => record?,
        };
        let Some(record) = record else { return Ok(consumer.close().await?) };
        let value = String::from_utf8_lossy(record.value().unwrap_or_default());
        println!("{} {} {value}", record.partition(), record.offset());
    }
}

/// Kafka's offsets are the newer ones. A partition that neither has starts at its beginning.
async fn load_offsets(
    client: Client,
    options: Options,
    mut partitions: Vec<TopicPartition>,
) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
    let mut offsets = client.admin().group_offsets(&options.group).await?;
    partitions.retain(|partition| !offsets.contains_key(partition));
    if partitions.is_empty() {
        return Ok(offsets);
    }

    let address = options.zookeeper.trim();
    let (servers, chroot) = address.split_at(address.find('/').unwrap_or(address.len()));
    let zookeeper = connect(servers).await?;
    let group = format!("{}/consumers/{}", chroot.trim_end_matches('/'), options.group);
    // A misspelt group or chroot would otherwise have everything read again.
    zookeeper.exists(&group).await?.ok_or_else(|| format!("ZooKeeper has no {group}"))?;
    for partition in partitions {
        let path = format!("{group}/offsets/{}/{}", partition.topic(), partition.partition());
        if let Some((data, _)) = zookeeper.get_data(&path).await? {
            let offset = String::from_utf8_lossy(&data).trim().parse::<i64>();
            let offset = offset.map_err(|error| format!("{path} holds no offset: {error}"))?;
            // The old consumers wrote -1 for none.
            offsets.extend((offset >= 0).then(|| (partition, offset.into())));
        }
    }
    Ok(offsets)
}

async fn connect(servers: &str) -> Result<ZooKeeper> {
    for server in servers.split(',') {
        for address in tokio::net::lookup_host(server.trim()).await.into_iter().flatten() {
            if let Ok((zookeeper, _watcher)) = ZooKeeper::connect(&address).await {
                return Ok(zookeeper);
            }
        }
    }
    Err(format!("no ZooKeeper answers at {servers}").into())
}
