//! Asking leaders for offsets.

use std::collections::BTreeMap;

use gracchus_protocol::messages::list_offsets::{
    ListOffsetsRequest, ListedOffset, OffsetQuery, OffsetTarget,
};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::router::{Answers, Call, Destination, Target};
use super::{Cluster, policy};
use crate::net::Address;
use crate::{Error, ErrorKind, Result, TimedOffset, TopicPartition};

/// `None` if the log has no such place, as when no record is as new as a timestamp.
pub(crate) type Listed = Option<TimedOffset>;

#[derive(Debug, Clone)]
pub(crate) struct Query {
    pub partition: TopicPartition,
    pub leader_epoch: Option<i32>,
    pub target: OffsetTarget,
}

type Targets = BTreeMap<TopicPartition, OffsetTarget>;

impl Cluster {
    /// Asks one leader once, and gives an outcome for each query, in their order.
    pub(crate) async fn ask_offsets(
        &self,
        leader: &Address,
        queries: &[Query],
        read_committed: bool,
    ) -> Vec<Result<Listed>> {
        let request = self.list_offsets_request(queries, read_committed);
        let answers = self.router.shared_link(leader).call(leader, &request).await;
        let outcomes = interpret_all(queries, answers).into_iter();
        outcomes.map(|outcome| outcome.map_err(|error| error.with_broker(leader))).collect()
    }

    /// Finds every partition's leader and asks it, until the API timeout.
    pub(crate) async fn list_offsets(
        &self,
        targets: Targets,
        read_committed: bool,
    ) -> Result<BTreeMap<TopicPartition, Listed>> {
        let call = self.router.call("looking up offsets").all_or_nothing();
        let outcomes = self.list_each(call, &targets, read_committed).await;
        outcomes.into_iter().map(|(partition, listed)| Ok((partition, listed?))).collect()
    }

    /// Makes one attempt, and adds what it can to `found`.
    pub(crate) async fn list_some(
        &self,
        targets: &Targets,
        found: &mut BTreeMap<TopicPartition, Listed>,
        read_committed: bool,
    ) -> Result<()> {
        let (call, mut failures) = (self.router.call("looking up offsets").once(), Vec::new());
        for (partition, outcome) in self.list_each(call, targets, read_committed).await {
            match outcome {
                Ok(listed) => drop(found.insert(partition, listed)),
                Err(error) => failures.push(error),
            }
        }
        failures.into_iter().min_by_key(Error::is_retriable).map_or(Ok(()), Err)
    }

    pub(crate) async fn list_each(
        &self,
        call: Call<'_>,
        targets: &Targets,
        read_committed: bool,
    ) -> BTreeMap<TopicPartition, Result<Listed>> {
        let leaders = targets.keys().map(|at| (at.clone(), Ok(Target::Leader(at.clone()))));
        let ask = |leader, partitions| self.ask_leader(leader, partitions, targets, read_committed);
        call.each(Vec::from_iter(leaders), ask).await
    }

    async fn ask_leader(
        &self,
        leader: Destination<'_>,
        partitions: Vec<TopicPartition>,
        targets: &Targets,
        read_committed: bool,
    ) -> Answers<TopicPartition, Listed> {
        let queries = Vec::from_iter(partitions.iter().map(|partition| Query {
            partition: partition.clone(),
            leader_epoch: leader.leader_epoch(partition),
            target: targets[partition],
        }));
        let answers = leader.send(&self.list_offsets_request(&queries, read_committed)).await;
        let outcomes = interpret_all(&queries, answers).into_iter();
        let outcomes = outcomes.map(|outcome| outcome.map_err(|error| leader.name_in(error)));
        Ok(partitions.into_iter().zip(outcomes).collect())
    }

    fn list_offsets_request(&self, queries: &[Query], read_committed: bool) -> ListOffsetsRequest {
        let topics = Topic::group(queries.iter().map(|query| {
            let (partition, current_leader_epoch) = (query.partition.partition, query.leader_epoch);
            let asked = OffsetQuery { partition, current_leader_epoch, target: query.target };
            (&query.partition.topic, asked)
        }));
        ListOffsetsRequest { read_committed, topics, timeout: self.config.dialer.request_timeout }
    }
}

fn interpret_all(
    queries: &[Query],
    answers: Result<Vec<Topic<ListedOffset>>>,
) -> Vec<Result<Listed>> {
    let answers = answers.map(|topics| by_partition(topics, |answer| answer.partition));
    let outcome = |query: &Query| {
        (answers.as_ref().map_err(Error::clone))
            .and_then(|answers| interpret(query.target, answers.get(&query.partition)))
            .map_err(|error| error.with_partition(&query.partition))
    };
    queries.iter().map(outcome).collect()
}

fn interpret(target: OffsetTarget, answer: Option<&ListedOffset>) -> Result<Listed> {
    let answer = answer.ok_or_else(|| policy::omission(ApiKey::ListOffsets))?;
    let may_lack = !matches!(target, OffsetTarget::Earliest | OffsetTarget::Latest);
    match (answer.error, answer.offset) {
        (Some(ErrorCode::UnsupportedForMessageFormat), _) | (None, None) if may_lack => Ok(None),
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
