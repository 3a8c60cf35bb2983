//! Reading the offsets that groups have committed.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use gracchus_protocol::messages::admin::{
    self as many, FetchedGroup, FetchedGroupPartition, OffsetFetchGroup, OffsetFetchTopic,
};
use gracchus_protocol::messages::offset_fetch::{
    FetchedOffset, OffsetFetchRequest, OffsetFetchResponse,
};
use gracchus_protocol::{ApiKey, Qualified, Topic};

use super::{Offsets, coordinator_of};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target, by_partition};
use crate::{CommittedOffset, ErrorKind, Result, TopicPartition};

const FIRST_VERSION_WITH_REQUIRE_STABLE: i16 = 7;
/// A broker that takes only one group a request is sent this many requests at a time.
const SINGLE_FETCHES_AT_ONCE: usize = 64;

/// Which offsets of a group to read. A group's id converts to a query for all of them.
///
/// ```no_run
/// use gracchus::admin::GroupOffsetsQuery;
///
/// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
/// let all = admin.offsets_of_groups(["billing", "shipping"]).await.all()?;
/// let query = GroupOffsetsQuery::new("billing").partitions([("orders", 0)]).require_stable();
/// let settled = admin.offsets_of_groups([query]).await.all()?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct GroupOffsetsQuery {
    group: String,
    partitions: Option<BTreeSet<TopicPartition>>,
    requires_stable: bool,
}

impl GroupOffsetsQuery {
    /// Every offset that the group has committed, without those of an open transaction.
    pub fn new(group: impl Into<String>) -> Self {
        Self { group: group.into(), partitions: None, requires_stable: false }
    }

    /// Only those in these partitions.
    pub fn partitions(
        self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Self {
        Self { partitions: Some(partitions.into_iter().map(Into::into).collect()), ..self }
    }

    /// Waits while an open transaction may replace one of the offsets, up to the timeout. A busy
    /// transactional job nearly always has one open. It takes Kafka 2.5.
    pub fn require_stable(self) -> Self {
        Self { requires_stable: true, ..self }
    }

    fn include(&mut self, other: &Self) {
        self.requires_stable |= other.requires_stable;
        let both = self.partitions.as_ref().zip(other.partitions.as_ref());
        self.partitions = both.map(|(ours, theirs)| ours | theirs);
    }

    fn target(&self) -> Result<Target> {
        self.partitions
            .iter()
            .flatten()
            .try_for_each(|at| TopicPartition::checked(at).map(drop))?;
        coordinator_of(&self.group)
    }

    fn topics(&self) -> Option<Vec<Topic<i32>>> {
        Some(Topic::group(self.partitions.as_ref()?.iter().map(|at| (&at.topic, at.partition))))
    }
}

impl<S: AsRef<str>> From<S> for GroupOffsetsQuery {
    fn from(group: S) -> Self {
        Self::new(group.as_ref())
    }
}

impl Admin {
    /// Every offset that a group has committed, without those of an open transaction. Cancelling it
    /// changes nothing.
    ///
    /// A share group commits none: see [`share_group_offsets`](Self::share_group_offsets).
    pub async fn group_offsets(
        &self,
        group: impl AsRef<str>,
    ) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
        let (query, call) =
            (&GroupOffsetsQuery::from(group), self.call("reading a group's offsets"));
        call.one(query.target()?, |to| async move { fetch_one(&to, query).await }).await
    }

    /// The offsets of many groups, in one request to each coordinator. Before Kafka 3.0, it takes
    /// one for each group. Cancelling it changes nothing.
    ///
    /// A partition without a commit is left out, and a group that does not exist has no offsets.
    /// Several queries about one group count as one that asks for what any of them does.
    pub async fn offsets_of_groups(
        &self,
        queries: impl IntoIterator<Item = impl Into<GroupOffsetsQuery>>,
    ) -> Results<String, BTreeMap<TopicPartition, CommittedOffset>> {
        let mut by_group = BTreeMap::<String, GroupOffsetsQuery>::new();
        for query in queries.into_iter().map(Into::into) {
            by_group
                .entry(query.group.clone())
                .and_modify(|it| it.include(&query))
                .or_insert(query);
        }
        let targets = Vec::from_iter(by_group.iter().map(|(id, it)| (id.clone(), it.target())));
        let fetch = |to, groups| fetch(to, groups, &by_group);
        Results(self.call("reading groups' offsets").each(targets, fetch).await)
    }
}

async fn fetch(
    to: Destination<'_>,
    groups: Vec<String>,
    queries: &BTreeMap<String, GroupOffsetsQuery>,
) -> Answers<String, Offsets> {
    // A request requires stable offsets of all of its groups or of none.
    let (stable, others): (Vec<_>, Vec<_>) =
        groups.iter().map(|group| &queries[group]).partition(|query| query.requires_stable);
    let mut answers = fetch_alike(&to, &others).await?;
    answers.extend(fetch_alike(&to, &stable).await?);
    Ok(answers)
}

async fn fetch_alike(
    to: &Destination<'_>,
    queries: &[&GroupOffsetsQuery],
) -> Answers<String, Offsets> {
    if queries.len() > 1 {
        match fetch_together(to, queries).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            answers => return answers,
        }
    }
    let mut answers = BTreeMap::new();
    for queries in queries.chunks(SINGLE_FETCHES_AT_ONCE) {
        let fetches = Vec::from_iter(queries.iter().map(|query| fetch_one(to, query)));
        let groups = Vec::from_iter(queries.iter().map(|query| query.group.clone()));
        answers.extend(groups.into_iter().zip(join_all(fetches).await));
    }
    Ok(answers)
}

async fn fetch_one(to: &Destination<'_>, query: &GroupOffsetsQuery) -> Result<Offsets> {
    let require_stable = query.requires_stable;
    let request =
        OffsetFetchRequest { group: &query.group, topics: query.topics(), require_stable };
    let oldest = if require_stable { FIRST_VERSION_WITH_REQUIRE_STABLE } else { 0 };
    commits_in(to, to.send(&Qualified::within(request, oldest..=i16::MAX)).await?)
}

async fn fetch_together(
    to: &Destination<'_>,
    queries: &[&GroupOffsetsQuery],
) -> Answers<String, Offsets> {
    let topic =
        |it: Topic<i32>| OffsetFetchTopic { name: it.name, partition_indexes: it.partitions };
    let group = |query: &&GroupOffsetsQuery| OffsetFetchGroup {
        group_id: query.group.clone(),
        topics: query.topics().map(|topics| topics.into_iter().map(topic).collect()),
        ..Default::default()
    };
    let request = many::OffsetFetchRequest {
        groups: queries.iter().map(group).collect(),
        require_stable: queries.iter().any(|query| query.requires_stable),
    };
    let groups = to.send(&request).await?.groups.into_iter();
    Ok(groups.map(|it| (it.group_id.clone(), commits_in(to, as_single_answer(it)))).collect())
}

fn as_single_answer(group: FetchedGroup) -> OffsetFetchResponse {
    let offset = |FetchedGroupPartition { partition, offset, leader_epoch, metadata, error }| {
        let metadata = metadata.unwrap_or_default();
        FetchedOffset { partition, offset, leader_epoch, metadata, error }
    };
    let topics = (group.topics.into_iter())
        .map(|it| Topic::named(it.name, it.partitions.into_iter().map(offset).collect()));
    OffsetFetchResponse { topics: topics.collect(), error: group.error }
}

/// An error in one partition fails the group, since leaving it out would say that it has no commit.
fn commits_in(to: &Destination<'_>, response: OffsetFetchResponse) -> Result<Offsets> {
    to.outcome(ApiKey::OffsetFetch, response.error, None)?;
    let mut commits = Offsets::new();
    for (at, answer) in by_partition(response.topics, |answer| answer.partition) {
        let outcome = to.outcome(ApiKey::OffsetFetch, answer.error, None);
        outcome.map_err(|error| error.with_partition(&at))?;
        if let Some(offset) = answer.offset {
            let commit = CommittedOffset::new(offset).with_metadata(answer.metadata);
            commits.insert(at, commit.with_leader_epoch(answer.leader_epoch));
        }
    }
    Ok(commits)
}
