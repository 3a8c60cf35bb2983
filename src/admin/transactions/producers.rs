//! The producers that a partition's leader remembers.

use gracchus_protocol::messages::admin::{self, DescribeProducersRequest, NumberedPartitions};
use gracchus_protocol::{ApiKey, Topic};

use crate::TopicPartition;
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target, by_partition};

/// An idempotent or transactional producer that has written to a partition. A broker forgets one
/// that has no open transaction after `producer.id.expiration.ms`, which is a day by default.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ActiveProducer {
    id: i64,
    epoch: i32,
    last_sequence: Option<i32>,
    last_timestamp: Option<i64>,
    coordinator_epoch: Option<i32>,
    transaction_start_offset: Option<i64>,
}

impl ActiveProducer {
    fn new(producer: admin::ActiveProducer) -> Self {
        Self {
            id: producer.producer_id,
            epoch: producer.producer_epoch,
            last_sequence: producer.last_sequence,
            last_timestamp: producer.last_timestamp,
            coordinator_epoch: producer.coordinator_epoch,
            transaction_start_offset: producer.current_txn_start_offset,
        }
    }

    /// The number that the cluster gave it.
    pub fn producer_id(&self) -> i64 {
        self.id
    }

    /// Its latest epoch that the partition has seen.
    pub fn producer_epoch(&self) -> i32 {
        self.epoch
    }

    /// The sequence number of its last record, if it has written any in this epoch.
    pub fn last_sequence(&self) -> Option<i32> {
        self.last_sequence
    }

    /// The timestamp of its last batch or transaction marker, in milliseconds since 1970.
    pub fn last_timestamp(&self) -> Option<i64> {
        self.last_timestamp
    }

    /// The epoch of the coordinator that last ended one of its transactions here.
    pub fn coordinator_epoch(&self) -> Option<i32> {
        self.coordinator_epoch
    }

    /// The first offset of the transaction that it has open in this partition.
    pub fn transaction_start_offset(&self) -> Option<i64> {
        self.transaction_start_offset
    }
}

impl Admin {
    /// Gives each partition's producers, by id. It needs Kafka 2.8.
    ///
    /// Use [`through_broker`](Self::through_broker) to ask a follower in place of the leader.
    pub async fn describe_producers(
        &self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Results<TopicPartition, Vec<ActiveProducer>> {
        let leader =
            |at: TopicPartition| (at.clone(), TopicPartition::checked(at).map(Target::Leader));
        let leaders = Vec::from_iter(partitions.into_iter().map(Into::into).map(leader));
        Results::of_partitions(self.call("describing producers").each(leaders, describe).await)
    }
}

async fn describe(
    leader: Destination<'_>,
    partitions: Vec<TopicPartition>,
) -> Answers<TopicPartition, Vec<ActiveProducer>> {
    let topics = Topic::group(partitions.iter().map(|at| (&at.topic, at.partition))).into_iter();
    let topics =
        topics.map(|it| NumberedPartitions { name: it.name, partition_indexes: it.partitions });
    let request = DescribeProducersRequest { topics: topics.collect() };
    let topics = leader.send(&request).await?.topics.into_iter();
    let topics = topics.map(|it| Topic::named(it.name, it.partitions)).collect();
    let answers = by_partition(topics, |it| it.partition).into_iter().map(|(at, it)| {
        let mut producers =
            Vec::from_iter(it.active_producers.into_iter().map(ActiveProducer::new));
        producers.sort_by_key(ActiveProducer::producer_id);
        (at, leader.outcome(ApiKey::DescribeProducers, it.error, it.message).map(|()| producers))
    });
    Ok(answers.collect())
}
