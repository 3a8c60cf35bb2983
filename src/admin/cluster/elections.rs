//! Electing the leaders of partitions.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{ElectLeadersRequest, ElectableTopic, PartitionAnswer};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::{by_topic, for_controller};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target, policy};
use crate::{Result, TopicPartition};

/// Which replica an election may choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ElectionType {
    /// The first of the partition's replicas, if it is in sync. It needs Kafka 2.2.
    Preferred,
    /// Any running replica, for a partition that has no leader. **The records that this replica
    /// lacks are lost.** It needs Kafka 2.4.
    Unclean,
}

/// How a partition came to have the leader that an election asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ElectionOutcome {
    /// It got a new leader.
    Elected,
    /// It had its preferred leader already or, for an unclean election, any leader.
    NotNeeded,
}

impl Admin {
    /// Elects a leader for each partition. Brokers learn of it a moment later. If it is cancelled,
    /// any of them may have been elected.
    ///
    /// An election whose answer was lost is repeated, which does no harm, and may then be
    /// [not needed](ElectionOutcome::NotNeeded).
    pub async fn elect_leaders(
        &self,
        election: ElectionType,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Results<TopicPartition, ElectionOutcome> {
        let partitions = for_controller(partitions);
        let elect = |to, partitions| self.elect(to, election, Some(partitions));
        Results::of_partitions(self.change("electing leaders").each(partitions, elect).await)
    }

    /// Like [`elect_leaders`](Self::elect_leaders), for all partitions of the cluster in one request.
    /// Those that need no election are left out.
    pub async fn elect_all_leaders(
        &self,
        election: ElectionType,
    ) -> Result<Results<TopicPartition, ElectionOutcome>> {
        let elect = |to| self.elect(to, election, None);
        let mut outcomes = self.change("electing leaders").one(Target::Controller, elect).await?;
        outcomes.retain(|_, outcome| !matches!(outcome, Ok(ElectionOutcome::NotNeeded)));
        for error in outcomes.values_mut().filter_map(|outcome| outcome.as_mut().err()) {
            *error = error.clone().in_doubt(policy::leaves_doubt(ApiKey::ElectLeaders, error));
        }
        Ok(Results::of_partitions(outcomes))
    }

    async fn elect(
        &self,
        to: Destination<'_>,
        election: ElectionType,
        partitions: Option<Vec<TopicPartition>>,
    ) -> Answers<TopicPartition, ElectionOutcome> {
        let topic = |topic, partitions| ElectableTopic { topic, partitions };
        let request = ElectLeadersRequest {
            election_type: i8::from(election == ElectionType::Unclean),
            topic_partitions: partitions.map(|partitions| by_topic(&partitions, topic)),
            timeout: self.options.operation_timeout,
        };
        let response = to.send(&request).await?;
        to.outcome(ApiKey::ElectLeaders, response.error, None)?;
        let mut outcomes = BTreeMap::new();
        for topic in response.results {
            for answer in topic.partition_result {
                let at = TopicPartition::shared(topic.topic.clone(), answer.partition);
                outcomes.insert(at, outcome(&to, answer));
            }
        }
        Ok(outcomes)
    }
}

fn outcome(to: &Destination<'_>, answer: PartitionAnswer) -> Result<ElectionOutcome> {
    let Err(error) = to.outcome(ApiKey::ElectLeaders, answer.error, answer.message) else {
        return Ok(ElectionOutcome::Elected);
    };
    // Kafka calls these retriable, but a broker that is down may stay so for hours.
    let advice = match answer.error {
        Some(ErrorCode::ElectionNotNeeded) => return Ok(ElectionOutcome::NotNeeded),
        Some(ErrorCode::PreferredLeaderNotAvailable) => "wait until its first replica is in sync",
        Some(ErrorCode::EligibleLeadersNotAvailable) => "start a broker that has a replica of it",
        _ => return Err(error),
    };
    Err(error.retriable(false).with_advice(advice))
}
