//! The one way in which scenarios set up and inspect a cluster, whatever serves it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use gracchus::{Client, ClientBuilder, CommittedOffset, ConsumerBuilder, TopicPartition};
use serde_json::{Value, json};

use super::embedded::Embedded;
use super::oracle::{self, unique_name};
use super::{DEPTH, JavaConsumer, NewRecord, RECORD_BYTES, Timeline, Topic, TransactionalProducer};

#[derive(Clone, Debug)]
pub struct Backend {
    pub(super) bootstrap: String,
    /// Without it the cluster is Apache Kafka, and is driven through the Java oracle.
    pub(super) embedded: Option<Arc<Embedded>>,
    own_topics: Arc<Mutex<BTreeSet<String>>>,
}

impl Backend {
    pub(super) fn real(bootstrap: String) -> Self {
        Self { bootstrap, embedded: None, own_topics: Arc::default() }
    }

    pub(super) async fn embedded() -> Self {
        let embedded = Arc::new(Embedded::start().await);
        let bootstrap = embedded.cluster.bootstrap();
        Self { bootstrap, embedded: Some(embedded), own_topics: Arc::default() }
    }

    pub fn client_builder(&self) -> ClientBuilder {
        Client::builder(&self.bootstrap)
    }

    pub async fn client(&self) -> Client {
        self.client_builder().connect().await.unwrap()
    }

    pub async fn consumer(&self) -> ConsumerBuilder {
        self.client().await.consumer()
    }

    /// Whether the brokers are of this major and minor version, or newer.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        let version = std::env::var("KAFKA_VERSION").ok().filter(|_| self.embedded.is_none());
        let Some(version) = version.filter(|version| !version.is_empty()) else { return true };
        let numbers = version.split('.').take(2).map(|number| number.parse::<u32>().unwrap());
        numbers.ge([major, minor])
    }

    pub fn unique_group(&self) -> String {
        unique_name("group")
    }

    /// Names a topic that does not exist yet.
    pub fn unique_topic(&self, partition_count: i32) -> Topic {
        Topic { name: unique_name("topic"), partition_count }
    }

    pub async fn empty_topic(&self, partition_count: i32) -> Topic {
        let topic = self.unique_topic(partition_count);
        self.create_topic(&topic).await;
        topic
    }

    /// A topic with `DEPTH` numbered records in each partition.
    pub async fn backlog(&self, partition_count: i32) -> Topic {
        let topic = self.empty_topic(partition_count).await;
        self.produce_sequence(&topic, 0..DEPTH).await;
        topic
    }

    pub async fn timeline(&self, partition_count: i32) -> Timeline {
        let timeline = Timeline::new(self.empty_topic(partition_count).await);
        let record = |offset: i64| NewRecord {
            timestamp: Some(timeline.time_of(offset)),
            ..NewRecord::of(format!("{offset:0RECORD_BYTES$}"))
        };
        let records: Vec<_> = (0..Timeline::DEPTH).map(record).collect();
        for partition in timeline.topic.partitions() {
            self.produce(&partition, &records).await;
        }
        timeline
    }

    pub async fn create_topic(&self, topic: &Topic) {
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.create_topic(&topic.name, topic.partition_count);
        }
        self.create_configured_topic(topic, json!({})).await;
    }

    /// One partition. Kafka compacts what lies before a record that is minutes newer.
    pub async fn compacted_topic(&self) -> Topic {
        if self.embedded.is_some() {
            return self.empty_topic(1).await;
        }
        let topic = self.unique_topic(1);
        let configs = json!({
            "cleanup.policy": "compact",
            "segment.ms": 300_000,
            "min.cleanable.dirty.ratio": 0.01,
        });
        self.create_configured_topic(&topic, configs).await;
        topic
    }

    /// The embedded broker compacts only when told to, and Kafka only in its own time.
    pub fn hasten_compaction(&self, partition: &TopicPartition) {
        if let Some(embedded) = &self.embedded {
            embedded.cluster.compact(partition.topic(), partition.partition());
        }
    }

    pub async fn delete_topic(&self, topic: &Topic) {
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.delete_topic(&topic.name);
        }
        self.own_topics.lock().unwrap().remove(&topic.name);
        self.ask("delete_topic", json!({"topic": topic.name})).await;
    }

    pub async fn recreate_topic(&self, topic: &mut Topic, partition_count: i32) {
        self.delete_topic(topic).await;
        topic.partition_count = partition_count;
        self.create_topic(topic).await;
    }

    pub async fn topic_exists(&self, topic: &Topic) -> bool {
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.topics().contains(&topic.name);
        }
        let fields = json!({"topic": topic.name});
        match oracle::try_ask(&self.bootstrap, "describe_topic", fields).await {
            Ok(_) => true,
            Err(exception) if exception.starts_with("UnknownTopicOrPartition") => false,
            Err(exception) => panic!("could not describe {}: {exception}", topic.name),
        }
    }

    pub async fn add_partitions(&self, topic: &mut Topic, count: i32) {
        topic.partition_count += count;
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.grow_topic_to(&topic.name, topic.partition_count);
        }
        let fields = json!({"topic": topic.name, "total": topic.partition_count});
        self.ask("add_partitions", fields).await;
    }

    pub async fn delete_records(&self, partition: &TopicPartition, before: i64) {
        if let Some(embedded) = &self.embedded {
            return embedded.delete_records(partition, before);
        }
        let mut fields = partition_json(partition);
        fields["before"] = before.into();
        self.ask("delete_records", fields).await;
    }

    /// Returns the offsets that the records got.
    pub async fn produce(&self, partition: &TopicPartition, records: &[NewRecord]) -> Range<i64> {
        if let Some(embedded) = &self.embedded {
            return embedded.produce(partition, "none", records);
        }
        offsets_of(&self.ask("produce", records_json(partition, records)).await)
    }

    /// As `produce`, in a single batch as long as the records stay under a megabyte.
    pub async fn produce_batch(
        &self,
        partition: &TopicPartition,
        codec: &str,
        records: &[NewRecord],
    ) -> Range<i64> {
        if let Some(embedded) = &self.embedded {
            return embedded.produce_batch(partition, codec, records);
        }
        let mut fields = records_json(partition, records);
        fields["configs"] =
            json!({"compression.type": codec, "batch.size": 1_000_000, "linger.ms": 60_000});
        offsets_of(&self.ask("produce", fields).await)
    }

    /// Fills these offsets of every partition with records numbered across the partitions.
    pub async fn produce_sequence(&self, topic: &Topic, offsets: Range<i64>) {
        self.produce_compressed_sequence(topic, "none", offsets).await;
    }

    pub async fn produce_compressed_sequence(
        &self,
        topic: &Topic,
        codec: &str,
        offsets: Range<i64>,
    ) {
        if let Some(embedded) = &self.embedded {
            return embedded.produce_sequence(topic, codec, offsets);
        }
        let mut fields = sequence_json(topic, offsets);
        fields["configs"] = json!({"compression.type": codec});
        self.ask("produce_sequence", fields).await;
    }

    pub async fn transactional_producer(&self) -> TransactionalProducer {
        TransactionalProducer::open(self).await
    }

    /// Commits as another client would.
    pub async fn commit(&self, group: &str, partition: &TopicPartition, offset: i64) {
        if let Some(embedded) = &self.embedded {
            return embedded.commit(group, partition, offset);
        }
        let java = JavaConsumer::open(self, json!({"group.id": group})).await;
        java.commit_offset(partition, &offset.into()).await;
        java.close().await;
    }

    /// What another client sees of the group, by partition index.
    pub async fn commits(&self, group: &str, topic: &Topic) -> Vec<Option<CommittedOffset>> {
        if let Some(embedded) = &self.embedded {
            return embedded.commits(group, topic);
        }
        let java = JavaConsumer::open(self, json!({"group.id": group})).await;
        let commits = java.committed(&topic.partitions()).await;
        java.close().await;
        commits
    }

    pub async fn committed_offsets(&self, group: &str, topic: &Topic) -> Vec<Option<i64>> {
        let commits = self.commits(group, topic).await;
        commits.iter().map(|commit| commit.as_ref().map(CommittedOffset::offset)).collect()
    }

    /// One replica is the quickest, and fits a cluster of any size.
    pub(super) async fn create_configured_topic(&self, topic: &Topic, mut configs: Value) {
        configs["min.insync.replicas"] = 1.into();
        configs["retention.ms"] = (-1).into();
        let fields = json!({
            "topic": topic.name,
            "partitions": topic.partition_count,
            "replication": 1,
            "configs": configs,
        });
        self.ask("create_topic", fields).await;
        self.own_topics.lock().unwrap().insert(topic.name.clone());
    }

    pub(super) async fn delete_own_topics(&self) {
        let names = std::mem::take(&mut *self.own_topics.lock().unwrap());
        for name in names {
            self.ask("delete_topic", json!({"topic": name})).await;
        }
    }

    pub(super) async fn ask(&self, operation: &str, fields: Value) -> Value {
        oracle::ask(&self.bootstrap, operation, fields).await
    }
}

pub(super) fn partition_json(partition: &TopicPartition) -> Value {
    json!({"topic": partition.topic(), "partition": partition.partition()})
}

pub(super) fn sequence_json(topic: &Topic, offsets: Range<i64>) -> Value {
    let width = i64::from(topic.partition_count);
    json!({
        "topic": topic.name,
        "first": offsets.start * width,
        "count": (offsets.end - offsets.start) * width,
        "size": RECORD_BYTES,
    })
}

pub(super) fn records_json(partition: &TopicPartition, records: &[NewRecord]) -> Value {
    let records = records.iter().map(|record| record.to_json(partition.partition()));
    json!({"topic": partition.topic(), "records": records.collect::<Value>()})
}

fn offsets_of(sent: &Value) -> Range<i64> {
    let first = sent[0]["offset"].as_i64().unwrap();
    first..first + sent.as_array().unwrap().len() as i64
}
