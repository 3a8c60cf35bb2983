//! Asking leaders for offsets.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use gracchus_protocol::messages::list_offsets::{
    ListOffsetsRequest, ListedOffset, OffsetQuery, OffsetTarget,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::{Cluster, Topics, policy};
use crate::net::Address;
use crate::{Error, ErrorKind, Result, TimedOffset, TopicPartition};

/// `None` if no record is as new as the timestamp that was asked about.
pub(crate) type Listed = Option<TimedOffset>;

#[derive(Debug, Clone)]
pub(crate) struct Query {
    pub partition: TopicPartition,
    pub leader_epoch: Option<i32>,
    pub target: OffsetTarget,
}

impl Cluster {
    /// Asks one leader once, and gives an outcome for each query, in their order.
    pub(crate) async fn ask_offsets(
        &self,
        leader: &Address,
        queries: &[Query],
        read_committed: bool,
    ) -> Vec<Result<Listed>> {
        let topics = Topic::group(queries.iter().map(|query| {
            let Query { partition, leader_epoch: current_leader_epoch, target } = query.clone();
            let number = partition.partition;
            (
                &query.partition.topic,
                OffsetQuery { partition: number, current_leader_epoch, target },
            )
        }));
        let timeout = self.config.dialer.request_timeout;
        let request = ListOffsetsRequest { read_committed, topics, timeout };
        let answers = self.control_link(leader).call(leader, &request).await;
        let answers = answers.map(|topics| by_partition(topics, |answer| answer.partition));
        let outcome = |query: &Query| {
            let answers = answers.as_ref().map_err(Error::clone);
            answers
                .and_then(|answers| interpret(query.target, answers.get(&query.partition)))
                .map_err(|error| error.with_broker(leader).with_partition(&query.partition))
        };
        queries.iter().map(outcome).collect()
    }

    /// Finds every partition's leader and asks it, until the API timeout.
    pub(crate) async fn list_offsets(
        &self,
        mut targets: BTreeMap<TopicPartition, OffsetTarget>,
        read_committed: bool,
    ) -> Result<BTreeMap<TopicPartition, Listed>> {
        let mut found = BTreeMap::new();
        let mut retry = self.retry("looking up offsets");
        while !targets.is_empty() {
            retry.attempt(self.list_some(&mut targets, &mut found, read_committed)).await?;
        }
        Ok(found)
    }

    /// Moves what it can from `targets` to `found`.
    pub(crate) async fn list_some(
        &self,
        targets: &mut BTreeMap<TopicPartition, OffsetTarget>,
        found: &mut BTreeMap<TopicPartition, Listed>,
        read_committed: bool,
    ) -> Result<()> {
        let mut failures = Vec::new();
        for (partition, outcome) in self.ask_leaders(targets, read_committed).await? {
            match outcome {
                Ok(listed) => {
                    targets.remove(&partition);
                    found.insert(partition, listed);
                }
                Err(error) => failures.push(error),
            }
        }
        failures.into_iter().min_by_key(Error::is_retriable).map_or(Ok(()), Err)
    }

    /// Finds the leaders and asks each once.
    pub(crate) async fn ask_leaders(
        &self,
        targets: &BTreeMap<TopicPartition, OffsetTarget>,
        read_committed: bool,
    ) -> Result<Vec<(TopicPartition, Result<Listed>)>> {
        let topics: Topics = targets.keys().map(|partition| partition.topic.clone()).collect();
        let metadata = self.describe(Some(topics.into_iter().collect())).await?;
        let (mut outcomes, mut by_leader) = (Vec::new(), BTreeMap::<&Address, Vec<Query>>::new());
        for (partition, &target) in targets {
            let partition = partition.clone();
            match metadata
                .route(&partition)
                .and_then(|at| Ok((metadata.address(at.leader)?, at.leader_epoch)))
            {
                Ok((leader, leader_epoch)) => by_leader.entry(leader).or_default().push(Query {
                    partition,
                    leader_epoch,
                    target,
                }),
                Err(error) => outcomes.push((partition, Err(error))),
            }
        }

        let mut asking = Vec::new();
        for (leader, queries) in &by_leader {
            asking.push(self.ask_offsets(leader, queries, read_committed));
        }
        let answers = join_all(asking).await.into_iter().flatten();
        outcomes
            .extend(by_leader.into_values().flatten().map(|query| query.partition).zip(answers));
        Ok(outcomes)
    }
}

fn interpret(target: OffsetTarget, answer: Option<&ListedOffset>) -> Result<Listed> {
    let answer = answer.ok_or_else(|| policy::omission(ApiKey::ListOffsets))?;
    let by_time = matches!(target, OffsetTarget::Timestamp(_));
    match (answer.error, answer.offset) {
        (Some(ErrorCode::UnsupportedForMessageFormat), _) | (None, None) if by_time => Ok(None),
        (Some(code), _) => Err(policy::refusal(ApiKey::ListOffsets, code)),
        (None, None) => Err(Error::new(ErrorKind::Protocol, "the broker gave no offset")),
        (None, Some(offset)) => Ok(Some(TimedOffset {
            offset,
            timestamp: answer.timestamp.unwrap_or(-1),
            leader_epoch: answer.leader_epoch,
        })),
    }
}

/// Indexes a response, since a broker need not answer in the order asked.
pub(crate) fn by_partition<P>(
    topics: Vec<Topic<P>>,
    number: impl Fn(&P) -> i32,
) -> BTreeMap<TopicPartition, P> {
    let key = |(topic, answer)| (TopicPartition { topic, partition: number(&answer) }, answer);
    Topic::flatten(topics).map(key).collect()
}
