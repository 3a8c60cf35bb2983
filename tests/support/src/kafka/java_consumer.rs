//! Kafka's own consumer, to compare ours with.

use gracchus::{CommittedOffset, TopicPartition};
use serde_json::{Value, json};

use super::backend::partition_json;
use super::oracle::{self, unique_name};
use super::{Backend, RecordFields};

#[derive(Debug)]
pub struct JavaConsumer {
    bootstrap: String,
    name: String,
}

impl JavaConsumer {
    pub(super) async fn open(kafka: &Backend, mut configs: Value) -> Self {
        configs["enable.auto.commit"] = false.into();
        configs["enable.metrics.push"] = false.into();
        // Java's lookups and its close queue behind a waiting fetch.
        configs["fetch.max.wait.ms"] = 10.into();
        let java = Self { bootstrap: kafka.bootstrap.clone(), name: unique_name("consumer") };
        java.ask("open", json!({"configs": configs})).await;
        java
    }

    pub async fn assign(&self, partitions: &[TopicPartition]) {
        self.ask("assign", partitions_json(partitions)).await;
    }

    pub async fn pause(&self, partitions: &[TopicPartition]) {
        self.ask("pause", partitions_json(partitions)).await;
    }

    pub async fn resume(&self, partitions: &[TopicPartition]) {
        self.ask("resume", partitions_json(partitions)).await;
    }

    pub async fn seek_to_beginning(&self, partitions: &[TopicPartition]) {
        self.ask("seek_to_beginning", partitions_json(partitions)).await;
    }

    pub async fn seek_to_end(&self, partitions: &[TopicPartition]) {
        self.ask("seek_to_end", partitions_json(partitions)).await;
    }

    pub async fn seek(&self, partition: &TopicPartition, offset: i64) {
        let mut fields = partition_json(partition);
        fields["offset"] = offset.into();
        self.ask("seek", fields).await;
    }

    pub async fn read(&self, count: usize) -> Vec<RecordFields> {
        let records = self.ask("poll", json!({"count": count})).await;
        let records = records.as_array().unwrap();
        assert_eq!(records.len(), count, "Java found too few records");
        records.iter().map(RecordFields::from_json).collect()
    }

    /// Lets Java work for a moment, which it does only inside a poll.
    pub async fn poll_briefly(&self) -> Result<Option<RecordFields>, String> {
        let records = self.try_ask("poll", json!({"count": 1, "timeout_ms": 30})).await?;
        Ok(records.get(0).map(RecordFields::from_json))
    }

    pub async fn position(&self, partition: &TopicPartition) -> i64 {
        self.ask("position", partition_json(partition)).await.as_i64().unwrap()
    }

    pub async fn try_position(&self, partition: &TopicPartition) -> Result<i64, String> {
        Ok(self.try_ask("position", partition_json(partition)).await?.as_i64().unwrap())
    }

    pub async fn offset_for_time(&self, partition: &TopicPartition, millis: i64) -> Option<i64> {
        let mut query = partition_json(partition);
        query["timestamp"] = millis.into();
        self.ask("offsets_for_times", json!({"partitions": [query]})).await[0]["offset"].as_i64()
    }

    pub async fn commit(&self) {
        self.ask("commit", json!({})).await;
    }

    pub async fn commit_offset(&self, partition: &TopicPartition, commit: &CommittedOffset) {
        let mut row = partition_json(partition);
        row["offset"] = json!(commit.offset());
        row["metadata"] = json!(commit.metadata());
        row["leader_epoch"] = json!(commit.leader_epoch());
        self.ask("commit", json!({"offsets": [row]})).await;
    }

    /// In the sorted order of the partitions.
    pub async fn committed(&self, partitions: &[TopicPartition]) -> Vec<Option<CommittedOffset>> {
        let rows = self.ask("committed", partitions_json(partitions)).await;
        rows.as_array().unwrap().iter().map(commit_from_json).collect()
    }

    pub async fn close(self) {
        self.ask("close", json!({})).await;
    }

    async fn ask(&self, call: &str, fields: Value) -> Value {
        let reply = self.try_ask(call, fields).await;
        reply.unwrap_or_else(|exception| panic!("Java's {call} threw {exception}"))
    }

    async fn try_ask(&self, call: &str, mut fields: Value) -> Result<Value, String> {
        fields["name"] = self.name.as_str().into();
        oracle::try_ask(&self.bootstrap, &format!("consumer_{call}"), fields).await
    }
}

fn partitions_json(partitions: &[TopicPartition]) -> Value {
    json!({"partitions": partitions.iter().map(partition_json).collect::<Value>()})
}

fn commit_from_json(row: &Value) -> Option<CommittedOffset> {
    let commit = CommittedOffset::new(row["offset"].as_i64()?);
    let commit = commit.with_metadata(row["metadata"].as_str().unwrap());
    Some(match row["leader_epoch"].as_i64() {
        Some(epoch) => commit.with_leader_epoch(epoch as i32),
        None => commit,
    })
}
