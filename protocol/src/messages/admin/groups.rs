//! ListGroups, DescribeGroups, ConsumerGroupDescribe, DeleteGroups and OffsetDelete.

use std::ops::RangeInclusive;

use super::{Outcome, bare_outcome, only, outcome};
use crate::member::Assignment;
use crate::{ApiKey, DecodeError, Reader, Request, Topic, Writer};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub state: String,
    pub assignor: String,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: Vec<Topic<i32>>,
}

#[derive(Debug)]
pub struct ListGroups;

impl Request for ListGroups {
    const KEY: ApiKey = ApiKey::ListGroups;
    type Response = Outcome<Vec<String>>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=5
    }

    fn encode(&self, w: &mut Writer) {
        // No filter by state or by type.
        w.since(4, |w| w.length(Some(0)));
        w.since(5, |w| w.length(Some(0)));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        let outcome = bare_outcome(r)?;
        let ids = r.structs(|r| {
            let (id, _protocol_type) = (r.str()?, r.str()?);
            let _state_and_type = (r.since(4, Reader::str)?, r.since(5, Reader::str)?);
            Ok(id.to_owned())
        })?;
        Ok(outcome.map(|()| ids))
    }
}

#[derive(Debug)]
pub struct DescribeClassicGroup<'a>(pub &'a str);

impl Request for DescribeClassicGroup<'_> {
    const KEY: ApiKey = ApiKey::DescribeGroups;
    type Response = Outcome<Group>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=6
    }

    fn encode(&self, w: &mut Writer) {
        w.array(&[self.0], |w, id| w.str(id));
        w.since(3, |w| w.bool(false));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        only(r.structs(|r| {
            let (outcome, _id, state) = (outcome(r, 6)?, r.str()?, r.str()?.to_owned());
            let (of_consumers, assignor) = (r.str()? == "consumer", r.str()?.to_owned());
            let members = r.structs(|r| classic_member(r, of_consumers))?;
            let _authorized_operations = r.since(3, Reader::i32)?;
            Ok(outcome.map(|()| Group { state, assignor, members }))
        })?)
    }
}

fn classic_member(r: &mut Reader<'_>, is_consumer: bool) -> Result<Member, DecodeError> {
    let (id, instance_id) = (r.str()?.to_owned(), r.since(4, Reader::nullable_string)?);
    let (client_id, host) = (r.str()?.to_owned(), r.str()?.to_owned());
    let (_subscription, assignment) = (r.bytes()?, r.bytes()?);
    // Another client wrote these bytes, and they are empty during a rebalance.
    let assignment = Assignment::decode(&assignment).ok().filter(|_| is_consumer);
    let assignment = assignment.map(|it| it.partitions).unwrap_or_default();
    Ok(Member { id, instance_id, client_id, host, assignment })
}

#[derive(Debug)]
pub struct DescribeConsumerGroup<'a>(pub &'a str);

impl Request for DescribeConsumerGroup<'_> {
    const KEY: ApiKey = ApiKey::ConsumerGroupDescribe;
    type Response = Outcome<Group>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=1
    }

    fn encode(&self, w: &mut Writer) {
        w.array(&[self.0], |w, id| w.str(id));
        w.bool(false);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 0)?;
        only(r.structs(|r| {
            let (outcome, _id, state) = (outcome(r, 0)?, r.str()?, r.str()?.to_owned());
            let _epochs = (r.i32()?, r.i32()?);
            let (assignor, members) = (r.str()?.to_owned(), r.structs(consumer_member)?);
            let _authorized_operations = r.i32()?;
            Ok(outcome.map(|()| Group { state, assignor, members }))
        })?)
    }
}

fn consumer_member(r: &mut Reader<'_>) -> Result<Member, DecodeError> {
    let (id, instance_id) = (r.str()?.to_owned(), r.nullable_string()?);
    let _rack_and_epoch = (r.str()?, r.i32()?);
    let (client_id, host) = (r.str()?.to_owned(), r.str()?.to_owned());
    let _topics_and_pattern = (r.array(Reader::str)?, r.str()?);
    let (assignment, _target) = (assignment(r)?, assignment(r)?);
    let _member_type = r.since(1, Reader::i8)?;
    Ok(Member { id, instance_id, client_id, host, assignment })
}

fn assignment(r: &mut Reader<'_>) -> Result<Vec<Topic<i32>>, DecodeError> {
    let topics = r.structs(|r| {
        Ok(Topic { id: r.topic_id()?, name: r.str()?.into(), partitions: r.array(Reader::i32)? })
    })?;
    r.skip_tags()?;
    Ok(topics)
}

#[derive(Debug)]
pub struct DeleteGroup<'a>(pub &'a str);

impl Request for DeleteGroup<'_> {
    const KEY: ApiKey = ApiKey::DeleteGroups;
    type Response = Outcome;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=2
    }

    fn encode(&self, w: &mut Writer) {
        w.array(&[self.0], |w, id| w.str(id));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        r.throttle(0, 1)?;
        only(r.structs(|r| r.str().and_then(|_id| bare_outcome(r)))?)
    }
}

#[derive(Debug)]
pub struct DeleteOffset<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub partition: i32,
}

impl Request for DeleteOffset<'_> {
    const KEY: ApiKey = ApiKey::OffsetDelete;
    type Response = Outcome;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=0
    }

    fn encode(&self, w: &mut Writer) {
        w.str(self.group);
        w.structs(&[self.topic], |w, name| {
            w.str(name);
            w.structs(&[self.partition], |w, partition| w.i32(*partition));
        });
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        let of_group = bare_outcome(r)?;
        r.throttle(0, 0)?;
        let topics = r.topics(|r| r.i32().and_then(|_partition| bare_outcome(r)))?;
        if of_group.is_err() { Ok(of_group) } else { only(only(topics)?.partitions) }
    }
}
