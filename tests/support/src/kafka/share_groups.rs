//! Judging and disturbing a share group, without the client under test.

use gracchus::TopicPartition;
use gracchus_mock::ShareState;
use serde_json::json;

use super::backend::partition_json;
use super::{Backend, Topic, eventually};

impl Backend {
    /// Waits until the group has finished with every offset, by Java's `Admin` on real Kafka. Kafka
    /// knows no lag for a partition until something in it has been acknowledged.
    pub async fn wait_for_no_share_lag(&self, group: &str, topic: &Topic) {
        eventually("a lag of zero", async || self.has_no_share_lag(group, topic).await).await;
    }

    async fn has_no_share_lag(&self, group: &str, topic: &Topic) -> bool {
        if let Some(embedded) = &self.embedded {
            let records = |index| embedded.cluster.share_records(group, &topic.name, index);
            let mut records = (0..topic.partition_count).flat_map(records);
            return !records
                .any(|it| matches!(it.state, ShareState::Available | ShareState::Acquired));
        }
        let rows = self.ask("share_group_offsets", json!({"group": group})).await;
        let rows = rows.as_array().unwrap().iter();
        let finished = rows.filter(|row| row["topic"] == topic.name && row["lag"] == 0);
        finished.count() == topic.partition_count as usize
    }

    pub async fn leader(&self, partition: &TopicPartition) -> i32 {
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.leader(partition.topic(), partition.partition()).unwrap();
        }
        let partitions = self.ask("describe_topic", partition_json(partition)).await;
        partitions[partition.partition() as usize]["leader"].as_i64().unwrap() as i32
    }

    /// Moves the partition to the next of the three brokers, and returns once that one serves it.
    pub async fn move_to_next_broker(&self, partition: &TopicPartition) {
        let next = self.leader(partition).await % 3 + 1;
        if let Some(embedded) = &self.embedded {
            return embedded.cluster.move_leader(partition.topic(), partition.partition(), next);
        }
        let mut fields = partition_json(partition);
        fields["replicas"] = json!([next]);
        self.ask("move_partition", fields).await;
    }
}
