//! The campaign's own three nodes, and what they hold at the end.

use std::cell::Cell;

use base64::prelude::*;
use gracchus::group_offsets::{self, Entry as Offsets};
use gracchus::{Client, Isolation, Start, Stop};
use serde_json::{Value, json};
use test_support::kafka::oracle;
use test_support::programs::kafka_script;
use tokio::process::Command;

use crate::history::{
    CONDUCTOR, DEAD_LETTERS, Entry, Fact, Group, PARTITIONS, Place, Records, Topic, VOLATILE,
    decode, now,
};
use crate::{Result, ack_list};

pub const NODES: [i32; 3] = [1, 2, 3];

pub struct Kafka {
    pub bootstrap: String,
    /// When the volatile topic was last created, and with how many partitions.
    volatile: Cell<(u64, i32)>,
}

/// Runs `tests/cluster/kafka` on this process's cluster.
pub async fn script(arguments: &[&str]) -> Result<String> {
    let output = Command::from(kafka_script())
        .args(arguments)
        .env("GRACCHUS_CLUSTER", format!("campaign-{}", std::process::id()))
        .env("GRACCHUS_CLUSTER_PORT", "auto")
        .kill_on_drop(true)
        .output()
        .await?;
    if !output.status.success() {
        return Err(format!("{arguments:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// With two, partitions have somewhere to move, and losing one node stops their writes.
pub fn replication(topic: Topic) -> usize {
    if topic == Topic::Plain { 2 } else { 3 }
}

impl Kafka {
    pub async fn start() -> Result<Self> {
        let prompt_timeouts = "transaction.abort.timed.out.transaction.cleanup.interval.ms=1000";
        let bootstrap = script(&["start", "--nodes", "3", "--set", prompt_timeouts]).await?;
        let kafka = Self { bootstrap, volatile: Cell::default() };
        kafka.create_volatile(PARTITIONS).await?;
        for topic in Topic::ALL {
            let fields = json!({"topic": topic.name(), "partitions": PARTITIONS, "replication": replication(topic)});
            kafka.ask("create_topic", fields).await?;
        }
        let fields = json!({"topic": DEAD_LETTERS, "partitions": 1, "replication": 3});
        kafka.ask("create_topic", fields).await?;
        Ok(kafka)
    }

    pub fn port_of(&self, node: i32) -> u16 {
        let address = self.bootstrap.split(',').nth(node as usize - 1).unwrap();
        address.rsplit(':').next().unwrap().parse().unwrap()
    }

    pub async fn ask(&self, operation: &str, fields: Value) -> Result<Value> {
        Ok(oracle::try_ask(&self.bootstrap, operation, fields).await?)
    }

    /// With one replica, a broker that restarts is the leader again.
    async fn create_volatile(&self, partitions: i32) -> Result<()> {
        let fields = json!({"topic": VOLATILE, "partitions": partitions, "replication": 1});
        self.ask("create_topic", fields).await?;
        self.volatile.set((now(), partitions));
        Ok(())
    }

    pub async fn recreate_volatile(&self, partitions: i32) -> Result<()> {
        self.ask("delete_topic", json!({"topic": VOLATILE})).await?;
        self.create_volatile(partitions).await
    }

    pub async fn read_volatile(&self) -> Result<Fact> {
        let ((created_at, count), read_at) = (self.volatile.get(), now());
        let mut partitions = Vec::new();
        for partition in 0..count {
            partitions.push(self.stored(VOLATILE, partition).await?);
        }
        Ok(Fact::Incarnation { created_at, read_at, partitions })
    }

    /// The committed records of a partition, by the Java client's reading.
    pub async fn stored(&self, topic: &str, partition: i32) -> Result<Records> {
        let fields = json!({"topic": topic, "partition": partition});
        let rows = self.ask("read_committed", fields).await?;
        let record = |row: &Value| {
            let value = BASE64_STANDARD.decode(row["value"].as_str()?).ok()?;
            Some((row["offset"].as_i64()?, decode(&value)?))
        };
        let records = rows.as_array().into_iter().flatten().map(record).collect::<Option<_>>();
        Ok(records.ok_or("a stored value is damaged")?)
    }

    /// Every commit that a group's coordinator has stored.
    pub async fn commits(&self) -> Result<Vec<Entry>> {
        let builder = Client::connect(&self.bootstrap).await?.consumer();
        let builder = builder.start(Start::Earliest).stop(Stop::Latest);
        let builder = builder.isolation(Isolation::ReadCommitted);
        let mut consumer = builder.assign_topics([group_offsets::TOPIC])?;
        let mut commits = Vec::new();
        while let Some(record) = consumer.recv().await? {
            if let Offsets::Commit(commit) = group_offsets::decode(record.key(), record.value())?
                && let Some(group) = Group::ALL.into_iter().find(|it| it.name() == commit.group())
            {
                let (place, offset) =
                    (Place::of(commit.topic_partition()), commit.committed().offset());
                // The broker rounds down to a millisecond.
                let at = (commit.timestamp() as u64 + 1) * 1000;
                let mut tell = |fact| commits.push(Entry { at, by: CONDUCTOR, fact });
                tell(Fact::GroupCommit { group, place, offset });
                for (offsets, _) in ack_list::listed(offset, commit.committed().metadata()) {
                    tell(Fact::Listed { group, place, offsets });
                }
            }
        }
        Ok(commits)
    }
}
