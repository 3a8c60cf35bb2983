//! Between assignors and the bytes that members exchange.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use gracchus_protocol::member::{self as encoded, Subscription};
use gracchus_protocol::messages::classic_group::JoinedMember;
use gracchus_protocol::{DecodeError, Topic};

use super::{Assignment, Assignor, Group, Member, Racks, Standing};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicPartition};

pub(crate) fn write_subscription(assignor: &dyn Assignor, standing: &Standing) -> Result<Bytes> {
    let subscription = Subscription {
        topics: standing.topics.clone(),
        user_data: assignor.user_data(standing).map(Bytes::from),
        owned: by_topic(standing.owned()),
        generation: standing.generation(),
        rack: standing.rack().map(str::to_owned),
    };
    let unwritable = |cause| Error::config(format!("the subscription cannot be sent: {cause}"));
    subscription.encode().map(Bytes::from).map_err(unwritable)
}

pub(crate) fn read_assignment(bytes: &Bytes, leader_id: &str) -> Result<BTreeSet<TopicPartition>> {
    // The coordinator's answer to a member that the leader left out.
    if bytes.is_empty() {
        return Ok(BTreeSet::new());
    }
    assigned_partitions(bytes).map_err(|cause| {
        let message =
            format!("the group's leader {leader_id:?} sent a malformed assignment: {cause}");
        Error::new(ErrorKind::Protocol, message)
    })
}

fn assigned_partitions(bytes: &Bytes) -> Result<BTreeSet<TopicPartition>, DecodeError> {
    let mut merged: BTreeMap<Arc<str>, Vec<i32>> = BTreeMap::new();
    for topic in encoded::Assignment::decode(bytes)?.partitions {
        if !is_topic_name(&topic.name) {
            return Err(DecodeError::Invalid("an invalid topic name"));
        }
        if topic.partitions.iter().any(|&number| number < 0) {
            return Err(DecodeError::Invalid("a negative partition"));
        }
        merged.entry(topic.name).or_default().extend(topic.partitions);
    }
    let topics = merged.into_iter().map(|(name, partitions)| Topic { name, id: None, partitions });
    Ok(possible_partitions(topics.collect()).collect())
}

/// The members that the leader must assign for.
pub(crate) struct Roster {
    members: Vec<Member>,
}

impl Roster {
    /// A member whose subscription is malformed gets an error, and stays on with no topics.
    pub fn read(joined: &[JoinedMember]) -> (Self, Vec<Error>) {
        let mut errors = Vec::new();
        let read_member =
            |JoinedMember { member_id, instance_id, metadata: subscription }: &JoinedMember| {
                let Subscription { mut topics, user_data, owned, generation, rack } =
                    Subscription::decode(subscription).unwrap_or_else(|cause| {
                        errors.push(malformed_subscription(member_id, cause));
                        Subscription::default()
                    });
                topics.retain(|topic| is_topic_name(topic));
                let member = Member::new(member_id, topics).with_owned(possible_partitions(owned));
                Member { instance_id: instance_id.clone(), rack, generation, user_data, ..member }
            };
        (Self { members: joined.iter().map(read_member).collect() }, errors)
    }

    pub fn topics(&self) -> BTreeSet<Arc<str>> {
        let mut topics = BTreeSet::new();
        topics.extend(self.members.iter().flat_map(|member| member.topics.iter().cloned()));
        topics
    }

    pub fn has_racks(&self) -> bool {
        self.members.iter().any(|member| member.rack().is_some_and(|rack| !rack.is_empty()))
    }

    /// Gives each member's id and assignment. `racks_of` gives the racks of a topic's partitions,
    /// by number.
    pub fn assign(
        &self,
        assignor: &dyn Assignor,
        partition_counts: &BTreeMap<Arc<str>, i32>,
        racks_of: impl Fn(&str) -> Vec<Racks>,
    ) -> Result<Vec<(String, Bytes)>> {
        let group = Group::new(partition_counts.clone(), self.members.clone()).with_racks(racks_of);
        let assignment = assignor.assign(&group);
        let faulty = |fault: &dyn Display| {
            Error::usage(format!("the assignor {:?} {fault}", assignor.name()))
        };
        check(&group, &assignment).map_err(|fault| faulty(&fault))?;

        let owners = if assignor.is_cooperative() { owners(&group) } else { BTreeMap::new() };
        let write = |member: &Member| {
            let mut partitions = assignment.partitions(member.id()).to_vec();
            partitions.retain(|p| owners.get(p).is_none_or(|owners| may_have(member, owners)));
            partitions.sort_unstable();
            let bytes = encoded::Assignment { partitions: by_topic(&partitions), user_data: None }
                .encode()
                .map_err(|cause| faulty(&format_args!("gave what cannot be sent: {cause}")))?;
            Ok((member.id().to_owned(), bytes.into()))
        };
        group.members().iter().map(write).collect()
    }
}

fn malformed_subscription(member_id: &str, cause: DecodeError) -> Error {
    let message = format!("the member {member_id:?} sent a malformed subscription: {cause}");
    Error::new(ErrorKind::Protocol, message).with_advice("it gets no partitions")
}

/// Says what the assignor did wrong.
fn check(group: &Group, assignment: &Assignment) -> Result<(), String> {
    let members = BTreeMap::from_iter(group.members().iter().map(|member| (member.id(), member)));
    let mut given = BTreeMap::new();
    for (id, partitions) in assignment.iter() {
        for partition in partitions {
            let Some(member) = members.get(id) else {
                return Err(format!("gave {partition} to {id:?}, which is not a member"));
            };
            let count = group.partition_count(partition.topic()).unwrap_or(0);
            if !(0..count).contains(&partition.partition()) {
                return Err(format!("gave out {partition}, which does not exist"));
            }
            if !member.subscribes_to(partition.topic()) {
                return Err(format!("gave {partition} to {id:?}, which does not subscribe to it"));
            }
            if let Some(first) = given.insert(partition, id) {
                return Err(format!("gave {partition} twice, to {first:?} and to {id:?}"));
            }
        }
    }
    Ok(())
}

fn owners(group: &Group) -> BTreeMap<&TopicPartition, Vec<&Member>> {
    let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for member in group.members() {
        for partition in member.owned() {
            owners.entry(partition).or_default().push(member);
        }
    }
    owners
}

/// A member gains nothing that another still owns. It keeps what it has if the other claims are
/// known to be older, so that a straggler cannot interrupt the rightful owner.
fn may_have(member: &Member, owners: &[&Member]) -> bool {
    let is_member = |owner: &&Member| owner.id == member.id;
    let is_older =
        |owner: &Member| owner.generation.is_some() && owner.generation < member.generation;
    owners.iter().any(is_member) && owners.iter().all(|owner| is_member(owner) || is_older(owner))
}

fn is_topic_name(name: &str) -> bool {
    check_topic_name(name).is_ok()
}

/// `partitions` must be sorted.
pub(super) fn by_topic(partitions: &[TopicPartition]) -> Vec<Topic<i32>> {
    Topic::group(partitions.iter().map(|partition| (&partition.topic, partition.partition)))
}

/// Leaves out those that no cluster could have.
pub(super) fn possible_partitions(
    mut topics: Vec<Topic<i32>>,
) -> impl Iterator<Item = TopicPartition> {
    topics.retain(|topic| is_topic_name(&topic.name));
    let numbered = Topic::flatten(topics).filter(|(_, number)| *number >= 0);
    numbered.map(|(topic, number)| TopicPartition::shared(topic, number))
}
