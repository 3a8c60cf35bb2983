//! The offsets of logs. Each leader is asked for all of its partitions at once.

use std::collections::BTreeMap;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::list_offsets::OffsetTarget;

use super::{Admin, Results};
use crate::cluster::policy;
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
            Self::Latest => (OffsetTarget::Latest, None),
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
        let mut first = self.look_up(firsts).await;
        seconds.retain(|at, _| first.get(at).is_some_and(Result::is_ok));
        let mut second = self.look_up(seconds).await;
        let mut resolve = |at: &TopicPartition, spec: OffsetSpec| {
            let answer = |found: &mut Found| found.remove(at).unwrap_or(Ok(None));
            answer(&mut refused)?;
            let offset = spec.resolve(answer(&mut first)?, answer(&mut second)?);
            offset.ok_or_else(|| policy::omission(ApiKey::ListOffsets).with_partition(at))
        };
        Results(places.iter().map(|(at, spec)| (at.clone(), resolve(at, *spec))).collect())
    }

    async fn look_up(&self, mut targets: BTreeMap<TopicPartition, OffsetTarget>) -> Found {
        let (mut found, mut retry) = (Found::new(), self.cluster.retry("looking up offsets"));
        while !targets.is_empty() {
            let Err(last) = retry.attempt(self.ask_once(&mut targets, &mut found)).await else {
                continue;
            };
            for at in std::mem::take(&mut targets).into_keys() {
                let own =
                    found.remove(&at).and_then(Result::err).filter(|error| !error.is_retriable());
                let error = own.unwrap_or_else(|| last.clone().with_partition(&at));
                found.insert(at, Err(error));
            }
        }
        found
    }

    /// Leaves in `targets` those whose failure may pass, and gives the likeliest of those.
    async fn ask_once(
        &self,
        targets: &mut BTreeMap<TopicPartition, OffsetTarget>,
        found: &mut Found,
    ) -> Result<()> {
        let mut passing = Vec::new();
        for (at, outcome) in self.cluster.ask_leaders(targets, false).await? {
            match &outcome {
                Err(error) if error.is_retriable() || error.is_unknown_topic_or_partition() => {
                    passing.push(error.clone())
                }
                _ => drop(targets.remove(&at)),
            }
            found.insert(at, outcome.map(|listed| listed.map(|listed| listed.offset)));
        }
        passing.into_iter().max_by_key(Error::is_retriable).map_or(Ok(()), Err)
    }
}
