//! Aborting a transaction in one partition, behind its coordinator's back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::admin::{
    NumberedPartitions, WritableMarker, WriteTxnMarkersRequest,
};

use super::ActiveProducer;
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::runtime::lock;
use crate::{Error, Result, TopicPartition};

const ABORTING: &str = "aborting transactions";

/// A transaction that is open in a partition.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TransactionToAbort {
    partition: TopicPartition,
    known_by: KnownBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum KnownBy {
    StartOffset(i64),
    Producer(Producer),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Producer {
    id: i64,
    epoch: i32,
    coordinator_epoch: i32,
}

impl TransactionToAbort {
    /// The one with this [start offset](ActiveProducer::transaction_start_offset). It needs Kafka 2.8.
    pub fn starting_at(partition: impl Into<TopicPartition>, offset: i64) -> Self {
        Self { partition: partition.into(), known_by: KnownBy::StartOffset(offset) }
    }

    /// Whichever one this producer has open when the request arrives. It is for brokers that cannot
    /// describe their producers, where these numbers come from a dump of the log.
    pub fn of_producer(
        partition: impl Into<TopicPartition>,
        producer_id: i64,
        producer_epoch: i32,
        coordinator_epoch: i32,
    ) -> Self {
        let producer = Producer { id: producer_id, epoch: producer_epoch, coordinator_epoch };
        Self { partition: partition.into(), known_by: KnownBy::Producer(producer) }
    }

    /// The partition in which it is to be aborted.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    fn leader(&self) -> Result<Target> {
        match self.known_by {
            KnownBy::StartOffset(..0) => Err(Error::usage("an offset cannot be negative")),
            KnownBy::Producer(Producer { id: ..0, .. }) => {
                Err(Error::usage("a producer id cannot be negative"))
            }
            KnownBy::Producer(Producer { epoch: ..0 | 0x8000.., .. }) => {
                Err(Error::usage("a producer's epoch must be from 0 to 32,767"))
            }
            _ => TopicPartition::checked(&self.partition).map(Target::Leader),
        }
    }
}

impl Admin {
    /// Aborts hanging transactions: those that a partition holds open although no coordinator will
    /// end them, and that stop every reader of committed records. It needs the permission
    /// `ClusterAction` or, in newer releases, `Alter` on the cluster.
    ///
    /// **A transaction that is not hanging loses its records in this partition, and may still commit
    /// in the others.** End such a one with [`terminate_transactions`](Self::terminate_transactions).
    ///
    /// Kafka aborts whichever transaction a producer has open, so a blind repeat could hit its next.
    /// Each attempt therefore first looks whether one [still starts](TransactionToAbort::starting_at)
    /// at the offset. If none does after an unanswered attempt, that counts as success. An abort
    /// [by producer](TransactionToAbort::of_producer) is never repeated, and its error then has
    /// [`may_be_written`](crate::Error::may_be_written).
    pub async fn abort_transactions(
        &self,
        transactions: impl IntoIterator<Item = TransactionToAbort>,
    ) -> Results<TransactionToAbort> {
        let leaders = transactions.into_iter().map(|it| (it.clone(), it.leader()));
        let (by_offset, by_producer): (Vec<_>, Vec<_>) =
            leaders.partition(|(it, _)| matches!(it.known_by, KnownBy::StartOffset(_)));
        let sent = Mutex::default();
        let abort = |to, transactions| self.abort_open(to, transactions, &sent);
        let mut results = self.change(ABORTING).each(by_offset, abort).await;
        results.extend(self.change(ABORTING).never_repeated().each(by_producer, abort).await);
        let named = results.into_iter().map(|(it, result)| {
            let result = result.map_err(|error| error.with_partition(&it.partition));
            (it, result)
        });
        Results(named.collect())
    }

    /// `sent` has the transactions for which a marker has been sent.
    async fn abort_open(
        &self,
        leader: Destination<'_>,
        transactions: Vec<TransactionToAbort>,
        sent: &Mutex<BTreeSet<TransactionToAbort>>,
    ) -> Answers<TransactionToAbort, ()> {
        let to_look_at = transactions.iter().filter_map(|it| match it.known_by {
            KnownBy::StartOffset(_) => Some(it.partition.clone()),
            KnownBy::Producer(_) => None,
        });
        let to_look_at = Vec::from_iter(to_look_at);
        let described = self.without_retries().describe_producers(to_look_at).await;

        let (mut answers, mut open) = (BTreeMap::new(), Vec::new());
        for transaction in transactions {
            let was_sent = leader.is_repeat() && lock(sent).contains(&transaction);
            let producer = match transaction.known_by {
                KnownBy::Producer(producer) => Ok(Some(producer)),
                KnownBy::StartOffset(offset) => match &described[&transaction.partition] {
                    Ok(producers) => match owner_of(offset, producers) {
                        None if !was_sent => Err(none_starts_at(offset)),
                        owner => Ok(owner),
                    },
                    Err(error) => Err(error.clone()),
                },
            };
            match producer {
                Ok(Some(producer)) => open.push((transaction, producer)),
                outcome => drop(answers.insert(transaction, outcome.map(drop))),
            }
        }
        if !open.is_empty() {
            lock(sent).extend(open.iter().map(|(transaction, _)| transaction.clone()));
            match write_markers(&leader, &open).await {
                Ok(written) => answers.extend(written),
                Err(error) => answers.extend(open.into_iter().map(|it| (it.0, Err(error.clone())))),
            }
        }
        Ok(answers)
    }
}

fn owner_of(start_offset: i64, producers: &[ActiveProducer]) -> Option<Producer> {
    let owner = producers.iter().find(|it| it.transaction_start_offset() == Some(start_offset))?;
    Some(Producer {
        id: owner.producer_id(),
        epoch: owner.producer_epoch(),
        // A higher one would fence the real coordinator.
        coordinator_epoch: owner.coordinator_epoch().unwrap_or(0),
    })
}

fn none_starts_at(offset: i64) -> Error {
    Error::usage("no open transaction starts at this offset").with_offset(offset)
}

async fn write_markers(
    leader: &Destination<'_>,
    open: &[(TransactionToAbort, Producer)],
) -> Answers<TransactionToAbort, ()> {
    let markers =
        open.iter().map(|(TransactionToAbort { partition, .. }, producer)| WritableMarker {
            producer_id: producer.id,
            producer_epoch: producer.epoch as i16,
            transaction_result: false,
            topics: vec![NumberedPartitions {
                name: partition.topic.clone(),
                partition_indexes: vec![partition.partition],
            }],
            coordinator_epoch: producer.coordinator_epoch,
        });
    let request = WriteTxnMarkersRequest { markers: markers.collect() };
    let mut codes = BTreeMap::new();
    for marker in leader.send(&request).await?.markers {
        for topic in marker.topics {
            codes.extend(topic.partitions.iter().map(|it| {
                let partition = TopicPartition::shared(topic.name.clone(), it.partition);
                ((marker.producer_id, partition), it.error)
            }));
        }
    }
    let outcomes = open.iter().filter_map(|(transaction, producer)| {
        let code = codes.get(&(producer.id, transaction.partition.clone()))?;
        Some((transaction.clone(), leader.outcome(ApiKey::WriteTxnMarkers, *code, None)))
    });
    Ok(outcomes.collect())
}
