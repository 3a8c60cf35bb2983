//! Finding offsets in logs, and deleting the records before one.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};

use gracchus_protocol::messages::admin::{
    DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic,
};
use gracchus_protocol::messages::list_offsets::OffsetTarget;
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use super::{Admin, Results};
use crate::cluster::{Answers, Destination, Listed, Target, by_partition};
use crate::{Error, ErrorKind, Result, TimedOffset, TopicPartition};

/// A place in a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OffsetSpec {
    /// The start.
    Earliest,
    /// The end, open transactions included.
    Latest,
    /// The first record at or after a time in milliseconds since the epoch, or else the end.
    Timestamp(i64),
    /// This offset, or the nearer end of the log if it lies outside.
    Offset(i64),
    /// The end for a reader of committed records, which is where the oldest open transaction begins.
    LastStable,
    /// The record with the highest timestamp, or else the end. It takes Kafka 3.0.
    MaxTimestamp,
    /// The start of what is on the leader's own disk, under tiered storage. It takes Kafka 3.5.
    EarliestLocal,
    /// The last record in remote storage. It takes Kafka 3.9.
    LatestTiered,
    /// The first record that is still to be copied to remote storage. It takes Kafka 4.2.
    EarliestPendingUpload,
}

impl OffsetSpec {
    /// What to ask for, and what to ask for after that. The end comes before a time, so that a
    /// record written meanwhile is not passed over.
    fn targets(self) -> Result<(OffsetTarget, Option<OffsetTarget>)> {
        Ok(match self {
            Self::Timestamp(..0) | Self::Offset(..0) => {
                return Err(Error::usage("an offset or a time cannot be negative"));
            }
            Self::Earliest => (OffsetTarget::Earliest, None),
            Self::Latest | Self::LastStable => (OffsetTarget::Latest, None),
            Self::Timestamp(time) => (OffsetTarget::Latest, Some(OffsetTarget::Timestamp(time))),
            Self::Offset(_) => (OffsetTarget::Earliest, Some(OffsetTarget::Latest)),
            Self::MaxTimestamp => (OffsetTarget::Latest, Some(OffsetTarget::MaxTimestamp)),
            Self::EarliestLocal => (OffsetTarget::EarliestLocal, None),
            Self::LatestTiered => (OffsetTarget::LatestTiered, None),
            Self::EarliestPendingUpload => (OffsetTarget::EarliestPendingUpload, None),
        })
    }

    /// Places of one batch share requests. A place that a broker is too old for must not fail others.
    fn batch(self) -> Option<Discriminant<Self>> {
        let is_plain =
            matches!(self, Self::Earliest | Self::Latest | Self::Timestamp(_) | Self::Offset(_));
        (!is_plain).then(|| discriminant(&self))
    }

    fn resolve(self, first: Listed, second: Listed) -> Option<FoundOffset> {
        if let Self::Offset(offset) = self {
            let offset = offset.max(first?.offset).min(second?.offset);
            return Some(FoundOffset { offset, timestamp: None, leader_epoch: None });
        }
        let TimedOffset { offset, timestamp, leader_epoch } = second.or(first)?;
        Some(FoundOffset { offset, timestamp: Some(timestamp).filter(|it| *it >= 0), leader_epoch })
    }
}

/// What a leader knows of a place in its log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FoundOffset {
    offset: i64,
    timestamp: Option<i64>,
    leader_epoch: Option<i32>,
}

impl FoundOffset {
    /// The offset of the place.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The timestamp of the record there, if that was found by its time.
    pub fn timestamp(&self) -> Option<i64> {
        self.timestamp
    }

    /// The leader epoch there, if the broker told it.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }
}

type Places = BTreeMap<TopicPartition, OffsetSpec>;
type Found = BTreeMap<TopicPartition, Result<Option<FoundOffset>>>;

impl Admin {
    /// Finds the offset of a place in each partition. Cancelling it changes nothing.
    pub async fn list_offsets(
        &self,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Results<TopicPartition, i64> {
        let lacking =
            || Error::new(ErrorKind::Broker, "the log has no such place in tiered storage");
        let found = self.find_offsets(places).await.into_iter();
        let offsets =
            found.map(|(at, found)| (at, found.and_then(|it| Ok(it.ok_or_else(lacking)?.offset))));
        Results::of_partitions(offsets.collect())
    }

    /// Like [`list_offsets`](Self::list_offsets), and also gives timestamps and leader epochs. A
    /// place in tiered storage that a log does not have gives `None`.
    pub async fn find_offsets(
        &self,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Results<TopicPartition, Option<FoundOffset>> {
        let mut places = Places::from_iter(places.into_iter().map(|(at, spec)| (at.into(), spec)));
        let mut found = Found::new();
        while let Some(&first) = places.values().next() {
            let batch;
            (batch, places) =
                places.into_iter().partition(|(_, spec)| spec.batch() == first.batch());
            found.extend(self.find_batch(batch, first == OffsetSpec::LastStable).await);
        }
        Results::of_partitions(found)
    }

    async fn find_batch(&self, places: Places, read_committed: bool) -> Found {
        let (mut firsts, mut seconds, mut found) = (BTreeMap::new(), BTreeMap::new(), Found::new());
        for (at, spec) in &places {
            match TopicPartition::checked(at).and_then(|_| spec.targets()) {
                Ok((first, second)) => {
                    firsts.insert(at.clone(), first);
                    seconds.extend(second.map(|second| (at.clone(), second)));
                }
                Err(error) => drop(found.insert(at.clone(), Err(error))),
            }
        }
        let call = self.call("looking up offsets");
        let firsts = self.cluster.list_each(call, &firsts, read_committed).await;
        seconds.retain(|at, _| firsts.get(at).is_some_and(Result::is_ok));
        let mut seconds = self.cluster.list_each(call, &seconds, read_committed).await;
        for (at, first) in firsts {
            let second = seconds.remove(&at).unwrap_or(Ok(None));
            let outcome = first.and_then(|first| Ok(places[&at].resolve(first, second?)));
            found.insert(at, outcome);
        }
        found
    }

    /// Deletes the records before an offset in each partition, and gives where each log then
    /// starts. If it is cancelled, any of them may have been deleted.
    pub async fn delete_records(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Results<TopicPartition, i64> {
        let offsets =
            BTreeMap::from_iter(offsets.into_iter().map(|(at, before)| (at.into(), before)));
        let leader = |(at, before): (&TopicPartition, &i64)| match *before {
            // The protocol would take -1 for the whole log.
            ..0 => (at.clone(), Err(Error::usage("an offset cannot be negative"))),
            _ => (at.clone(), TopicPartition::checked(at).map(Target::Leader)),
        };
        let leaders = Vec::from_iter(offsets.iter().map(leader));
        let trim = |to, partitions| self.trim(to, partitions, &offsets);
        Results::of_partitions(self.change("deleting records").each(leaders, trim).await)
    }

    async fn trim(
        &self,
        leader: Destination<'_>,
        partitions: Vec<TopicPartition>,
        offsets: &BTreeMap<TopicPartition, i64>,
    ) -> Answers<TopicPartition, i64> {
        let topics = Topic::group(partitions.iter().map(|at| {
            (&at.topic, DeleteRecordsPartition { partition: at.partition, offset: offsets[at] })
        }));
        let topics = topics
            .into_iter()
            .map(|it| DeleteRecordsTopic { name: it.name, partitions: it.partitions });
        let request = DeleteRecordsRequest {
            topics: topics.collect(),
            timeout: self.options.operation_timeout,
        };
        let topics = leader.send(&request).await?.topics.into_iter();
        let topics = topics.map(|it| Topic::named(it.name, it.partitions)).collect();
        let starts = by_partition(topics, |it| it.partition).into_iter().map(|(at, it)| {
            let outcome = leader.outcome(ApiKey::DeleteRecords, it.error, None);
            (at, outcome.map(|()| it.low_watermark).map_err(explain_policy))
        });
        Ok(starts.collect())
    }
}

fn explain_policy(error: Error) -> Error {
    match error.error_code() {
        Some(ErrorCode::PolicyViolation) => {
            error.with_advice("the topic's cleanup.policy must include delete")
        }
        _ => error,
    }
}
