//! How far groups are behind.

use std::collections::BTreeSet;

use super::Offsets;
use crate::admin::{Admin, OffsetSpec, Results};
use crate::{CommittedOffset, Result, TopicPartition};

/// How far a group is behind in one partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lag {
    committed: i64,
    end: i64,
}

impl Lag {
    /// The group's committed offset.
    pub fn committed(&self) -> i64 {
        self.committed
    }

    /// The end of the log.
    pub fn end(&self) -> i64 {
        self.end
    }

    /// The offsets between the two, and zero for a commit beyond the end.
    pub fn lag(&self) -> i64 {
        self.end.saturating_sub(self.committed).max(0)
    }
}

impl Admin {
    /// The lag in each partition for which a group has committed. Cancelling it changes nothing.
    ///
    /// A share group commits in none. Its lag comes from
    /// [`share_group_offsets`](Self::share_group_offsets).
    pub async fn lag(&self, group: impl AsRef<str>) -> Result<Results<TopicPartition, Lag>> {
        let commits = self.group_offsets(group).await?;
        let ends = self.ends_of_committed(vec![&commits]).await;
        Ok(lags(commits, &ends))
    }

    /// The [lag](Self::lag) of many groups. Each coordinator and each leader is asked once, however
    /// many of the groups read a partition. Cancelling it changes nothing.
    pub async fn lag_of_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, Results<TopicPartition, Lag>> {
        let groups = Vec::from_iter(groups.into_iter().map(|group| group.as_ref().to_owned()));
        let commits = self.offsets_of_groups(groups).await;
        let ends = self.ends_of_committed(commits.values().flatten().collect()).await;
        let lag = |(group, commits): (_, Result<_>)| (group, commits.map(|it| lags(it, &ends)));
        Results(commits.into_iter().map(lag).collect())
    }

    /// The ends are read after the commits, so that no commit seems to be beyond its end.
    async fn ends_of_committed(&self, commits: Vec<&Offsets>) -> Results<TopicPartition, i64> {
        let partitions = BTreeSet::from_iter(commits.into_iter().flat_map(Offsets::keys));
        let places = partitions.into_iter().map(|at| (at.clone(), OffsetSpec::Latest));
        self.list_offsets(Vec::from_iter(places)).await
    }
}

fn lags(commits: Offsets, ends: &Results<TopicPartition, i64>) -> Results<TopicPartition, Lag> {
    let lag = |(at, commit): (TopicPartition, CommittedOffset)| {
        let lag = ends[&at].clone().map(|end| Lag { committed: commit.offset, end });
        (at, lag)
    };
    Results(commits.into_iter().map(lag).collect())
}
