//! The requests that find and check positions. Each makes one attempt, and the next review builds
//! any retry from the state as it is then.

use std::sync::Arc;

use gracchus_protocol::messages::list_offsets::OffsetTarget;
use gracchus_protocol::messages::offset_for_leader_epoch::{
    EpochQuery, OffsetForLeaderEpochRequest,
};
use gracchus_protocol::{ApiKey, Topic};

use super::answers::{Answer, Verdict};
use crate::cluster::{Listed, Metadata, Query, by_partition, policy};
use crate::consumer::state::Shared;
use crate::consumer::subscription_state::{Position, ResetTarget, Token};
use crate::net::Address;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result, TopicPartition};

pub(super) struct Ticket {
    pub partition: TopicPartition,
    pub token: Token,
    pub leader_epoch: Option<i32>,
}

pub(super) enum Lookup {
    Committed(Vec<Ticket>),
    /// By the id of the leader.
    Reset(i32, Vec<(Ticket, ResetTarget)>),
    Validate(i32, Vec<(Ticket, Position)>),
}

type Outcomes = Vec<(Ticket, Result<Answer>)>;

pub(super) async fn run(shared: &Shared, metadata: Arc<Metadata>, lookup: Lookup) {
    let asks_leader = !matches!(lookup, Lookup::Committed(_));
    let outcomes = match lookup {
        Lookup::Committed(tickets) => committed(shared, tickets).await,
        Lookup::Reset(leader, asks) => match metadata.address(leader) {
            Ok(leader) => reset(shared, leader, asks).await,
            Err(error) => all_fail(asks, &error),
        },
        Lookup::Validate(leader, asks) => match metadata.address(leader) {
            Ok(leader) => validate(shared, leader, asks).await,
            Err(error) => all_fail(asks, &error),
        },
    };
    if asks_leader && outcomes.iter().any(|(_, outcome)| outcome.is_err()) {
        shared.interest.refresh();
    }
    shared.update(|state| state.settle(outcomes, now(), &shared.cluster.backoff));
}

fn all_fail<T>(asks: Vec<(Ticket, T)>, error: &Error) -> Outcomes {
    asks.into_iter().map(|(ticket, _)| (ticket, Err(error.clone()))).collect()
}

async fn committed(shared: &Shared, tickets: Vec<Ticket>) -> Outcomes {
    if let Some(loader) = &shared.config.loader {
        let partitions = tickets.iter().map(|ticket| ticket.partition.clone()).collect();
        let loaded = loader.load(partitions, shared.cluster.config.api_timeout).await;
        let outcome = |ticket: Ticket| {
            let found =
                loaded.as_ref().map_err(Error::clone).map(|all| match all.get(&ticket.partition) {
                    Some(offset) => Answer::Loaded(offset.into()),
                    None => Answer::Committed(None),
                });
            (ticket, found)
        };
        return tickets.into_iter().map(outcome).collect();
    }
    let Some(commits) = &shared.commits else {
        return tickets.into_iter().map(|ticket| (ticket, Ok(Answer::Committed(None)))).collect();
    };
    // A partition that has come back must see the commit that was made when it left.
    shared.flush_commits().await;
    let partitions = tickets.iter().map(|ticket| ticket.partition.clone()).collect();
    let mut found = commits.coordinator.fetch_offsets(partitions).await;
    let outcome = |ticket: Ticket| {
        let found = found.remove(&ticket.partition);
        let found = found.unwrap_or_else(|| Err(policy::omission(ApiKey::OffsetFetch)));
        (ticket, found.map(|offset| Answer::Committed(offset.as_ref().map(Position::from))))
    };
    tickets.into_iter().map(outcome).collect()
}

/// A time that no record has reached means the end. That is read first, so that a record written
/// between the two requests is not skipped.
async fn reset(shared: &Shared, leader: &Address, asks: Vec<(Ticket, ResetTarget)>) -> Outcomes {
    let query = |ticket: &Ticket, target| Query {
        partition: ticket.partition.clone(),
        leader_epoch: ticket.leader_epoch,
        target,
    };
    let (mut edges, mut times) = (Vec::new(), Vec::new());
    for (ticket, target) in &asks {
        let earliest = *target == ResetTarget::Earliest;
        edges.push(query(
            ticket,
            if earliest { OffsetTarget::Earliest } else { OffsetTarget::Latest },
        ));
        times.extend(
            target.timestamp().map(|millis| query(ticket, OffsetTarget::Timestamp(millis))),
        );
    }

    let (cluster, read_committed) = (&shared.cluster, shared.config.read_committed());
    let edges = cluster.ask_offsets(leader, &edges, read_committed).await;
    let mut timed = Vec::new().into_iter();
    if !times.is_empty() && edges.iter().any(Result::is_ok) {
        timed = cluster.ask_offsets(leader, &times, read_committed).await.into_iter();
    }
    let outcome = |((ticket, target), edge): ((Ticket, ResetTarget), Result<Listed>)| {
        let by_time = target.timestamp().and_then(|_| timed.next()).unwrap_or(Ok(None));
        let found = edge.and_then(|edge| Ok(by_time?.or(edge)));
        let found =
            found.and_then(|found| found.ok_or_else(|| policy::omission(ApiKey::ListOffsets)));
        (ticket, found.map(|found| Answer::Offset(found.offset)))
    };
    asks.into_iter().zip(edges).map(outcome).collect()
}

async fn validate(shared: &Shared, leader: &Address, asks: Vec<(Ticket, Position)>) -> Outcomes {
    const API: ApiKey = ApiKey::OffsetForLeaderEpoch;
    let topics = Topic::group(asks.iter().map(|(ticket, position)| {
        let query = EpochQuery {
            partition: ticket.partition.partition,
            current_leader_epoch: ticket.leader_epoch,
            epoch: position.epoch.unwrap_or(0),
        };
        (&ticket.partition.topic, query)
    }));
    let link = shared.cluster.control_link(leader);
    let ends = match link.call(leader, &OffsetForLeaderEpochRequest { topics }).await {
        Ok(topics) => by_partition(topics, |end| end.partition),
        // An old broker cannot tell, so the position stands.
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return asks
                .into_iter()
                .map(|(t, _)| (t, Ok(Answer::Checked(Verdict::Intact))))
                .collect();
        }
        Err(error) => return all_fail(asks, &error),
    };
    let outcome = |(ticket, position): (Ticket, Position)| {
        let verdict = match ends.get(&ticket.partition) {
            None => Err(policy::omission(API)),
            Some(end) => match (end.error, end.end_offset, end.epoch) {
                (Some(code), ..) => Err(policy::refusal(API, code).with_broker(leader)),
                (None, Some(offset), Some(_)) if offset >= position.offset => Ok(Verdict::Intact),
                (None, Some(offset), epoch @ Some(_)) => {
                    Ok(Verdict::DivergedAt(Position { offset, epoch }))
                }
                (None, ..) if position.epoch > ticket.leader_epoch => Ok(Verdict::NewerThanLeader),
                (None, ..) => Ok(Verdict::Unknown),
            },
        };
        (ticket, verdict.map(Answer::Checked))
    };
    let outcomes: Outcomes = asks.into_iter().map(outcome).collect();
    if outcomes
        .iter()
        .any(|(_, answer)| matches!(answer, Ok(Answer::Checked(Verdict::NewerThanLeader))))
    {
        shared.interest.refresh();
    }
    outcomes
}
