//! The requests of a share group's members.

mod acknowledge;
mod fetch;
mod heartbeat;

use std::collections::BTreeMap;

use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use tokio::time::Instant;
use uuid::Uuid;

use super::Call;
use crate::codes;
use crate::fault::Part;
use crate::request::Subject;
use crate::state::brokers::Broker;
use crate::state::share::sessions::Member;
use crate::state::share::{Acknowledgement, PartitionId};
use crate::state::topics::TopicKey;
use crate::state::{Refusal, State, refuse};

const MAX_MEMBER_ID_LEN: usize = 36;

/// The partitions that a request names, each with its acknowledgements.
type Named<'a> = BTreeMap<PartitionId, Vec<Acknowledgement<'a>>>;

fn identify(
    call: &Call<'_>,
    group: &Option<GroupId>,
    member: &Option<StrBytes>,
) -> Result<Member, Refusal> {
    match (group, member) {
        (Some(group), Some(id)) if (1..=MAX_MEMBER_ID_LEN).contains(&id.len()) => {
            Ok(Member { broker: call.broker, group: group.to_string(), id: id.to_string() })
        }
        _ => refuse(codes::INVALID_REQUEST, "it needs a group, and a member id of 1 to 36 bytes"),
    }
}

fn subject(state: &State, group: &Option<GroupId>, named: &Named<'_>) -> Subject {
    let mut subject = group.as_ref().map(|it| Subject::of_group(it)).unwrap_or_default();
    named.keys().for_each(|&id| subject.add_partition(&label(state, id), id.1));
    subject.has_acknowledgements = has_acknowledgements(named);
    subject
}

fn has_acknowledgements(named: &Named<'_>) -> bool {
    named.values().any(|it| !it.is_empty())
}

fn label(state: &State, id: PartitionId) -> String {
    state.topics.label(&TopicKey::Id(id.0))
}

/// Fails with the error that a rule injects for this part of the request.
fn check_part(state: &State, call: &Call<'_>, id: PartitionId, part: Part) -> Result<(), i16> {
    if call.fault.error_part.is_some_and(|only| only != part) {
        return Ok(());
    }
    call.check_partition(&label(state, id), id.1)
}

fn acknowledge_all(
    state: &mut State,
    call: &Call<'_>,
    member: &Member,
    named: &Named<'_>,
    may_renew: bool,
) -> BTreeMap<PartitionId, Result<(), Refusal>> {
    let now = Instant::now();
    let mut acknowledge = |id, all: &[Acknowledgement<'_>]| {
        check_part(state, call, id, Part::Acknowledgements)?;
        Acknowledgement::check_all(all, may_renew)?;
        state.acknowledge(member, id, all, now)
    };
    named.iter().map(|(&id, all)| (id, acknowledge(id, all))).collect()
}

/// The leader and its epoch, for an error that says to go elsewhere.
fn leader_hint(state: &State, id: PartitionId, code: i16) -> Option<(&Broker, i32)> {
    let partition = state.topics.partition_by_id(id).ok()?;
    let leader = state.brokers.get(partition.running_leader(&state.brokers)?);
    matches!(code, codes::NOT_LEADER_OR_FOLLOWER | codes::FENCED_LEADER_EPOCH)
        .then_some((leader, partition.epoch()))
}

fn by_topic<T>(items: impl IntoIterator<Item = (PartitionId, T)>) -> BTreeMap<Uuid, Vec<T>> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|(id, item)| topics.entry(id.0).or_default().push(item));
    topics
}

fn lock_timeout_ms(state: &State, member: &Member) -> i32 {
    state.share_configs(&member.group).lock_duration.as_millis() as i32
}
