//! Finding offsets in logs, and deleting the records before one.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic,
};
use gracchus_protocol::messages::list_offsets::OffsetTarget;
use gracchus_protocol::{ApiKey, Topic};

use super::{Admin, Results};
use crate::cluster::{Answers, Destination, Listed, Target, by_partition, policy};
use crate::{Error, Result, TopicPartition};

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
        })
    }

    fn resolve(self, first: Option<i64>, second: Option<i64>) -> Option<i64> {
        match self {
            Self::Offset(offset) => Some(offset.max(first?).min(second?)),
            _ => second.or(first),
        }
    }
}

type Found = BTreeMap<TopicPartition, Result<Option<i64>>>;

impl Admin {
    /// Finds the offset of a place in each partition. Cancelling it changes nothing.
    pub async fn list_offsets(
        &self,
        places: impl IntoIterator<Item = (impl Into<TopicPartition>, OffsetSpec)>,
    ) -> Results<TopicPartition, i64> {
        let places: BTreeMap<TopicPartition, _> =
            places.into_iter().map(|(at, spec)| (at.into(), spec)).collect();
        let (mut firsts, mut seconds, mut refused) =
            (BTreeMap::new(), BTreeMap::new(), Found::new());
        for (at, spec) in &places {
            match TopicPartition::checked(at)
                .and_then(|_| spec.targets().map_err(|e| e.with_partition(at)))
            {
                Ok((first, second)) => {
                    firsts.insert(at.clone(), first);
                    seconds.extend(second.map(|second| (at.clone(), second)));
                }
                Err(error) => drop(refused.insert(at.clone(), Err(error))),
            }
        }
        let (stable, firsts) =
            firsts.into_iter().partition(|(at, _)| places[at] == OffsetSpec::LastStable);
        let mut first = self.look_up(firsts, false).await;
        first.extend(self.look_up(stable, true).await);
        seconds.retain(|at, _| first.get(at).is_some_and(Result::is_ok));
        let mut second = self.look_up(seconds, false).await;
        let mut resolve = |at: &TopicPartition, spec: OffsetSpec| {
            let answer = |found: &mut Found| found.remove(at).unwrap_or(Ok(None));
            answer(&mut refused)?;
            let offset = spec.resolve(answer(&mut first)?, answer(&mut second)?);
            offset.ok_or_else(|| policy::omission(ApiKey::ListOffsets).with_partition(at))
        };
        Results::of_partitions(
            places.iter().map(|(at, spec)| (at.clone(), resolve(at, *spec))).collect(),
        )
    }

    async fn look_up(
        &self,
        targets: BTreeMap<TopicPartition, OffsetTarget>,
        read_committed: bool,
    ) -> Found {
        let call = self.call("looking up offsets");
        let listed = self.cluster.list_each(call, &targets, read_committed).await;
        let offset = |listed: Listed| listed.map(|listed| listed.offset);
        listed.into_iter().map(|(at, listed)| (at, listed.map(offset))).collect()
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
            (at, leader.outcome(ApiKey::DeleteRecords, it.error, None).map(|()| it.low_watermark))
        });
        Ok(starts.collect())
    }
}
