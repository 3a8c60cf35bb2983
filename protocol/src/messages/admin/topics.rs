//! CreateTopics, DeleteTopics, CreatePartitions and DeleteRecords.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Outcome, bare_outcome, only, outcome};
use crate::{ApiKey, DecodeError, Reader, Request, Writer};

#[derive(Debug)]
pub struct CreateTopic<'a> {
    pub name: &'a str,
    pub partitions: Option<i32>,
    pub replication: Option<i16>,
    pub configs: &'a BTreeMap<String, String>,
    pub timeout: Duration,
}

impl Request for CreateTopic<'_> {
    const KEY: ApiKey = ApiKey::CreateTopics;
    type Response = Outcome;

    /// The broker's defaults can be asked for from version 4 (KIP-464).
    fn versions(&self) -> RangeInclusive<i16> {
        if self.partitions.is_some() && self.replication.is_some() { 2..=7 } else { 4..=7 }
    }

    fn hold_time(&self) -> Duration {
        self.timeout
    }

    fn encode(&self, w: &mut Writer) {
        w.structs(&[self.name], |w, name| {
            w.str(name);
            w.optional_i32(self.partitions);
            w.i16(self.replication.unwrap_or(-1));
            // The controller places the replicas.
            w.length(Some(0));
            w.structs(&Vec::from_iter(self.configs), |w, (key, value)| {
                w.str(key);
                w.str(value);
            });
        });
        w.millis(self.timeout);
        w.bool(false);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        r.throttle(2, 3)?;
        only(r.structs(|r| {
            let _name_and_id = (r.str()?, r.since(7, Reader::topic_id)?);
            let outcome = outcome(r, 1)?;
            if r.version() >= 5 {
                let _partitions_and_replication = (r.i32()?, r.i16()?);
                let _configs =
                    r.structs(|r| Ok((r.str()?, r.str()?, r.bool()?, r.i8()?, r.bool()?)))?;
            }
            Ok(outcome)
        })?)
    }
}

#[derive(Debug)]
pub struct DeleteTopic<'a> {
    pub name: &'a str,
    pub timeout: Duration,
}

impl Request for DeleteTopic<'_> {
    const KEY: ApiKey = ApiKey::DeleteTopics;
    type Response = Outcome;

    /// Version 6 adds only deletion by id.
    fn versions(&self) -> RangeInclusive<i16> {
        1..=5
    }

    fn hold_time(&self) -> Duration {
        self.timeout
    }

    fn encode(&self, w: &mut Writer) {
        w.array(&[self.name], |w, name| w.str(name));
        w.millis(self.timeout);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        r.throttle(1, 2)?;
        only(r.structs(|r| r.str().and_then(|_name| outcome(r, 5)))?)
    }
}

#[derive(Debug)]
pub struct CreatePartitions<'a> {
    pub topic: &'a str,
    pub total: i32,
    pub timeout: Duration,
}

impl Request for CreatePartitions<'_> {
    const KEY: ApiKey = ApiKey::CreatePartitions;
    type Response = Outcome;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=3
    }

    fn hold_time(&self) -> Duration {
        self.timeout
    }

    fn encode(&self, w: &mut Writer) {
        w.structs(&[self.topic], |w, name| {
            w.str(name);
            w.i32(self.total);
            // The controller places the replicas.
            w.length(None);
        });
        w.millis(self.timeout);
        w.bool(false);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        r.throttle(0, 1)?;
        only(r.structs(|r| r.str().and_then(|_name| outcome(r, 0)))?)
    }
}

#[derive(Debug)]
pub struct DeleteRecords<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub before: i64,
    pub timeout: Duration,
}

impl Request for DeleteRecords<'_> {
    const KEY: ApiKey = ApiKey::DeleteRecords;
    /// Where the log starts afterwards.
    type Response = Outcome<i64>;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=2
    }

    fn hold_time(&self) -> Duration {
        self.timeout
    }

    fn encode(&self, w: &mut Writer) {
        w.structs(&[self.topic], |w, name| {
            w.str(name);
            w.structs(&[self.partition], |w, partition| {
                w.i32(*partition);
                w.i64(self.before);
            });
        });
        w.millis(self.timeout);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome<i64>, DecodeError> {
        r.throttle(0, 1)?;
        let topics = r.topics(|r| {
            let (_partition, start) = (r.i32()?, r.i64()?);
            Ok(bare_outcome(r)?.map(|()| start))
        })?;
        only(only(topics)?.partitions)
    }
}
