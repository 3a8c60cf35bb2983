//! Moving partitions between brokers.

use std::collections::{BTreeMap, BTreeSet};

use gracchus_protocol::messages::admin::{
    AlterPartitionReassignmentsRequest, ListPartitionReassignmentsRequest, MovingPartition,
    NumberedPartitions, ReassignablePartition, ReassignableTopic,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::{by_topic, check_broker_id, for_controller};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, Result, TopicPartition};

/// Whether a reassignment may give a partition more or fewer replicas than it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplicationFactorChange {
    /// It may.
    Allow,
    /// The controller refuses one that would. It needs Kafka 4.1.
    Forbid,
}

/// A move of a partition that is under way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reassignment(MovingPartition);

impl Reassignment {
    /// The ids of all brokers that hold the partition during the move, both old and new.
    pub fn replicas(&self) -> &[i32] {
        &self.0.replicas
    }

    /// Those that are getting a copy.
    pub fn adding_replicas(&self) -> &[i32] {
        &self.0.adding_replicas
    }

    /// Those that drop their copy once the new ones are in sync.
    pub fn removing_replicas(&self) -> &[i32] {
        &self.0.removing_replicas
    }

    /// The replicas after the move, with the preferred leader first.
    pub fn target_replicas(&self) -> Vec<i32> {
        self.replicas_without(self.removing_replicas())
    }

    /// The replicas before the move, which cancelling it leaves. Kafka does not keep their order.
    pub fn original_replicas(&self) -> Vec<i32> {
        self.replicas_without(self.adding_replicas())
    }

    fn replicas_without(&self, others: &[i32]) -> Vec<i32> {
        self.replicas().iter().copied().filter(|id| !others.contains(id)).collect()
    }
}

/// These need Kafka 2.4.
impl Admin {
    /// Starts to move each partition to some brokers, whose ids are given with the preferred leader
    /// first. It replaces a move that is under way, and does not wait for the records to be copied.
    /// If it is cancelled, any of the moves may have started.
    ///
    /// A request whose answer was lost is repeated, since it names the same replicas.
    ///
    /// ```no_run
    /// use gracchus::admin::ReplicationFactorChange::Forbid;
    ///
    /// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
    /// admin.reassign_partitions([(("orders", 0), [4, 2, 3])], Forbid).await.all()?;
    /// for (partition, moving) in admin.list_reassignments().await? {
    ///     println!("{partition} is being copied to {:?}", moving.adding_replicas());
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn reassign_partitions(
        &self,
        moves: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<Vec<i32>>)>,
        change: ReplicationFactorChange,
    ) -> Results<TopicPartition> {
        let moves: &BTreeMap<TopicPartition, Vec<i32>> =
            &moves.into_iter().map(|(at, replicas)| (at.into(), replicas.into())).collect();
        let mut partitions = for_controller(moves.keys());
        for (at, target) in &mut partitions {
            *target = check_replicas(&moves[at]).and(target.clone());
        }
        let start = |to, partitions| self.reassign(to, partitions, Some(moves), change);
        Results::of_partitions(self.change("reassigning partitions").each(partitions, start).await)
    }

    /// Ends the move of each partition, which keeps its
    /// [original replicas](Reassignment::original_replicas). It fails for one that is not moving.
    /// If it is cancelled, any of the moves may have ended.
    ///
    /// A request whose answer was lost is repeated. That no move is left then counts as success,
    /// although the move may also have finished.
    pub async fn cancel_reassignments(
        &self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Results<TopicPartition> {
        let (partitions, call) = (for_controller(partitions), self.change("cancelling moves"));
        let cancel = |to, of| self.reassign(to, of, None, ReplicationFactorChange::Allow);
        Results::of_partitions(call.each(partitions, cancel).await)
    }

    /// Without `moves`, it cancels.
    async fn reassign(
        &self,
        to: Destination<'_>,
        partitions: Vec<TopicPartition>,
        moves: Option<&BTreeMap<TopicPartition, Vec<i32>>>,
        change: ReplicationFactorChange,
    ) -> Answers<TopicPartition, ()> {
        const API: ApiKey = ApiKey::AlterPartitionReassignments;
        let topics = Topic::group(partitions.iter().map(|at| {
            let replicas = moves.map(|moves| moves[at].clone());
            (&at.topic, ReassignablePartition { partition: at.partition, replicas })
        }));
        let topic = |it: Topic<_>| ReassignableTopic { name: it.name, partitions: it.partitions };
        let request = AlterPartitionReassignmentsRequest {
            timeout: self.options.operation_timeout,
            allow_replication_factor_change: change == ReplicationFactorChange::Allow,
            topics: topics.into_iter().map(topic).collect(),
        };
        let response = to.send(&request).await?;
        to.outcome(API, response.error, response.message)?;
        let mut outcomes = BTreeMap::new();
        for topic in response.responses {
            for answer in topic.partitions {
                let outcome = match answer.error {
                    Some(ErrorCode::NoReassignmentInProgress) if to.is_repeat() => Ok(()),
                    error => to.outcome(API, error, answer.message),
                };
                let at = TopicPartition::shared(topic.name.clone(), answer.partition);
                outcomes.insert(at, outcome);
            }
        }
        Ok(outcomes)
    }

    /// All moves that are under way. Cancelling it changes nothing.
    pub async fn list_reassignments(&self) -> Result<BTreeMap<TopicPartition, Reassignment>> {
        self.call("listing moves").one(Target::Controller, |to| self.list_moves(to, None)).await
    }

    /// The move of each partition, or `None` if it is not moving or does not exist. Cancelling it
    /// changes nothing.
    pub async fn describe_reassignments(
        &self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Results<TopicPartition, Option<Reassignment>> {
        let partitions = for_controller(partitions);
        let describe = |to, partitions: Vec<TopicPartition>| async move {
            let topic = |name, partition_indexes| NumberedPartitions { name, partition_indexes };
            let mut moves = self.list_moves(to, Some(by_topic(&partitions, topic))).await?;
            Ok(partitions.iter().map(|at| (at.clone(), Ok(moves.remove(at)))).collect())
        };
        Results::of_partitions(self.call("listing moves").each(partitions, describe).await)
    }

    async fn list_moves(
        &self,
        to: Destination<'_>,
        topics: Option<Vec<NumberedPartitions>>,
    ) -> Result<BTreeMap<TopicPartition, Reassignment>> {
        let timeout = self.options.operation_timeout;
        let response = to.send(&ListPartitionReassignmentsRequest { timeout, topics }).await?;
        to.outcome(ApiKey::ListPartitionReassignments, response.error, response.message)?;
        let mut moves = BTreeMap::new();
        for topic in response.topics {
            for moving in topic.partitions {
                let at = TopicPartition::shared(topic.name.clone(), moving.partition);
                moves.insert(at, Reassignment(moving));
            }
        }
        Ok(moves)
    }
}

fn check_replicas(replicas: &[i32]) -> Result<()> {
    let mut seen = BTreeSet::new();
    match replicas.iter().find(|id| **id < 0 || !seen.insert(**id)) {
        Some(id) if *id < 0 => check_broker_id(*id),
        Some(id) => Err(Error::usage(format!("broker {id} is named twice among the replicas"))),
        None if replicas.is_empty() => Err(Error::usage("a partition needs at least one replica")),
        None => Ok(()),
    }
}
