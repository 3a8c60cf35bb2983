//! The requests that find and check positions. Each makes one attempt, and the next review builds
//! any retry from the state as it is then.

use std::sync::Arc;

use gracchus_protocol::messages::list_offsets::OffsetTarget;
use gracchus_protocol::messages::offset_for_leader_epoch::{
    EpochQueries, EpochQuery, OffsetForLeaderEpochRequest,
};
use gracchus_protocol::{ApiKey, Topic};
use tokio::time::timeout;

use super::tail;
use crate::cluster::{Listed, Metadata, by_partition, policy};
use crate::consumer::config::OffsetLoader;
use crate::consumer::core::{Answer, Lookup, Position, Query, ResetTarget, Token, Verdict};
use crate::consumer::shared::Shared;
use crate::net::Address;
use crate::runtime::{now, wall_clock};
use crate::{ErrorKind, Result};

type Answers = Vec<(Token, Result<Answer>)>;

pub async fn run(shared: &Shared, metadata: Arc<Metadata>, lookup: Lookup) {
    let answers = match lookup {
        Lookup::Committed(queries) => match &shared.config.loader {
            Some(loader) => load(shared, loader, &queries).await,
            None => fetch_committed(shared, &queries).await,
        },
        Lookup::Reset { leader, queries } => match metadata.address(leader) {
            Ok(leader) => list_offsets(shared, leader, &queries).await,
            Err(error) => answer_each(&queries, |_| Err(error.clone())),
        },
        Lookup::Tail { leader, queries } => {
            return tail::find(shared, &metadata, leader, queries).await;
        }
        Lookup::Validate { leader, queries } => match metadata.address(leader) {
            Ok(leader) => validate(shared, leader, &queries).await,
            Err(error) => answer_each(&queries, |_| Err(error.clone())),
        },
    };
    shared.lock().accept_answers(answers, now());
}

fn answer_each<T>(
    queries: &[Query<T>],
    mut answer: impl FnMut(&Query<T>) -> Result<Answer>,
) -> Answers {
    queries.iter().map(|query| (query.token, answer(query))).collect()
}

async fn load(shared: &Shared, loader: &OffsetLoader, queries: &[Query<()>]) -> Answers {
    let partitions = queries.iter().map(|query| query.partition.clone()).collect();
    let limit = shared.config.client.api_timeout;
    let loaded = timeout(limit, loader.load(partitions)).await;
    let loaded = loaded
        .unwrap_or_else(|_| Err(OffsetLoader::fault(format_args!("gave no answer in {limit:?}"))));
    answer_each(queries, |query| match loaded.as_ref().map(|all| all.get(&query.partition)) {
        Ok(Some(offset)) => Ok(Answer::Loaded(offset.into())),
        Ok(None) => Ok(Answer::Committed(None)),
        Err(error) => Err(error.clone()),
    })
}

async fn fetch_committed(shared: &Shared, queries: &[Query<()>]) -> Answers {
    let Ok(coordinator) = shared.coordinator() else {
        return answer_each(queries, |_| Ok(Answer::Committed(None)));
    };
    let partitions = queries.iter().map(|query| (query.partition.clone(), query.topic_id));
    let mut found = coordinator.fetch_offsets(partitions.collect()).await;
    answer_each(queries, |query| {
        let found = found.remove(&query.partition);
        let offset = found.unwrap_or_else(|| Err(policy::omission(ApiKey::OffsetFetch)))?;
        Ok(Answer::Committed(offset))
    })
}

/// A time that no record has reached means the end. That is read first, so that a record written
/// between the two requests is not skipped.
async fn list_offsets(
    shared: &Shared,
    leader: &Address,
    queries: &[Query<ResetTarget>],
) -> Answers {
    let (mut edges, mut times, clock) = (Vec::new(), Vec::new(), wall_clock());
    for query in queries {
        let ask = |target| query.for_offset(target);
        let is_earliest = query.about == ResetTarget::Earliest;
        edges.push(ask(if is_earliest { OffsetTarget::Earliest } else { OffsetTarget::Latest }));
        times.extend(query.about.timestamp(clock).map(OffsetTarget::Timestamp).map(ask));
    }

    let (cluster, read_committed) = (&shared.cluster, shared.config.read_committed());
    let edges = cluster.ask_offsets(leader, &edges, read_committed).await;
    let mut timed = Vec::new().into_iter();
    if !times.is_empty() && edges.iter().any(Result::is_ok) {
        timed = cluster.ask_offsets(leader, &times, read_committed).await.into_iter();
    }
    let answer = |(query, edge): (&Query<ResetTarget>, Result<Listed>)| {
        let by_time = query.about.timestamp(clock).and_then(|_| timed.next()).unwrap_or(Ok(None));
        let found = edge.and_then(|edge| {
            by_time?.or(edge).ok_or_else(|| policy::omission(ApiKey::ListOffsets))
        });
        (query.token, found.map(|found| Answer::Listed(found.offset)))
    };
    queries.iter().zip(edges).map(answer).collect()
}

async fn validate(shared: &Shared, leader: &Address, queries: &[Query<Position>]) -> Answers {
    const API: ApiKey = ApiKey::OffsetForLeaderEpoch;
    let topics = Topic::group(queries.iter().map(|query| {
        let asked = EpochQuery {
            partition: query.partition.partition,
            current_leader_epoch: query.leader_epoch,
            epoch: query.about.epoch.unwrap_or(0),
        };
        (&query.partition.topic, asked)
    }));
    let topics =
        topics.into_iter().map(|it| EpochQueries { topic: it.name, partitions: it.partitions });
    let request = OffsetForLeaderEpochRequest { replica_id: None, topics: topics.collect() };
    let response = shared.cluster.router.shared_link(leader).call(leader, &request).await;
    let ends = response.map(|response| {
        let topics = response.topics.into_iter().map(|it| Topic::named(it.topic, it.partitions));
        by_partition(topics.collect(), |end| end.partition)
    });
    answer_each(queries, |query| match ends.as_ref().map(|ends| ends.get(&query.partition)) {
        Ok(Some(end)) => match end.error {
            Some(code) => Err(policy::refusal(API, code).with_broker(leader)),
            None => Ok(Answer::Validated(query.verdict(end.epoch, end.end_offset))),
        },
        Ok(None) => Err(policy::omission(API)),
        // An old broker cannot tell, so the position stands.
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            Ok(Answer::Validated(Verdict::Intact))
        }
        Err(error) => Err(error.clone()),
    })
}
