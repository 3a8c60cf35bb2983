//! Reading the start offsets and the lag of share groups.

use std::collections::BTreeMap;

use gracchus_protocol::messages::admin::{
    DescribeShareGroupOffsetsRequest, ShareOffsetsGroup, ShareOffsetsQuery, ShareOffsetsQueryTopic,
};
use gracchus_protocol::{ApiKey, Topic};

use crate::admin::groups::coordinator_of;
use crate::admin::groups::find::Family;
use crate::admin::{Admin, Results, targets};
use crate::cluster::policy::explain_share_groups;
use crate::cluster::{Answers, Destination, by_partition};
use crate::{Error, Result, TopicPartition};

const API: ApiKey = ApiKey::DescribeShareGroupOffsets;

/// How far a share group has come in one partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShareOffset {
    start_offset: Option<i64>,
    lag: Option<i64>,
    leader_epoch: Option<i32>,
}

impl ShareOffset {
    /// The offset before which the group has finished with every record. It is `None` until a
    /// member has acknowledged a record in the partition, or the offset has been set.
    ///
    /// Kafka stores it late, so it may stay behind in a group that has finished everything. Judge
    /// progress by the [lag](Self::lag).
    pub fn start_offset(&self) -> Option<i64> {
        self.start_offset
    }

    /// How many offsets the group has yet to finish with, including those that members hold. It is
    /// `None` without a start offset, and before Kafka 4.2.
    pub fn lag(&self) -> Option<i64> {
        self.lag
    }

    /// The epoch of the leader that last stored the group's progress, if there is a start offset.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }
}

type Offsets = BTreeMap<TopicPartition, Result<ShareOffset>>;
/// A group and one of its partitions.
type Place = (String, TopicPartition);

impl Admin {
    /// The start offset and the lag in each partition that a share group has been assigned, or
    /// has been given an offset in. It fails if there is no such share group. Cancelling it changes
    /// nothing.
    ///
    /// ```no_run
    /// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
    /// for (partition, offset) in admin.share_group_offsets("renderers").await?.all()? {
    ///     println!("{partition}: {:?} left", offset.lag());
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn share_group_offsets(
        &self,
        group: impl AsRef<str>,
    ) -> Result<Results<TopicPartition, ShareOffset>> {
        let group = group.as_ref();
        self.offsets_of_share_groups([group]).await.0.remove(group).expect("it has a result")
    }

    /// The [offsets and lag](Self::share_group_offsets) of many share groups, in one request to each
    /// coordinator. Cancelling it changes nothing.
    pub async fn offsets_of_share_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, Results<TopicPartition, ShareOffset>> {
        let groups = targets(groups, coordinator_of);
        let mut groups = self.call("reading share groups' offsets").each(groups, read_groups).await;
        if self.options.retries {
            self.retry_failed_partitions(&mut groups).await;
        }
        let empty = groups.iter().filter(|(_, it)| it.as_ref().is_ok_and(Offsets::is_empty));
        let empty = Vec::from_iter(empty.map(|(id, _)| id.clone()));
        let finish = |(id, offsets): (String, Result<Offsets>)| {
            (id, offsets.map(Results::of_partitions).map_err(explain_share_groups))
        };
        let mut results = BTreeMap::from_iter(groups.into_iter().map(finish));
        // Kafka gives no offsets and no error for a misspelt name, which would look like no lag.
        for (id, found) in self.find_groups(empty, Family::Share).await {
            if let Err(error) = found.and_then(|it| it.share_group(&id, "use group_offsets or lag"))
            {
                results.insert(id, Err(error));
            }
        }
        Results(results)
    }

    /// The coordinator asks each partition's leader for the lag, so one partition can fail alone.
    async fn retry_failed_partitions(&self, groups: &mut BTreeMap<String, Result<Offsets>>) {
        let mut failed = Vec::new();
        for (id, offsets) in groups.iter() {
            for (at, offset) in offsets.iter().flatten() {
                if offset.as_ref().is_err_and(Error::is_retriable) {
                    failed.push(((id.clone(), at.clone()), coordinator_of(id)));
                }
            }
        }
        let call = self.call("reading share groups' offsets");
        for ((id, at), offset) in call.each(failed, read_partitions).await {
            if let Some(Ok(offsets)) = groups.get_mut(&id) {
                offsets.insert(at, offset);
            }
        }
    }
}

async fn read_groups(to: Destination<'_>, groups: Vec<String>) -> Answers<String, Offsets> {
    let queries = groups.into_iter().map(|group_id| ShareOffsetsQuery { group_id, topics: None });
    read(&to, queries.collect()).await
}

async fn read_partitions(to: Destination<'_>, places: Vec<Place>) -> Answers<Place, ShareOffset> {
    let query = |places: &[Place]| {
        let topics = Topic::group(places.iter().map(|(_, at)| (&at.topic, at.partition)));
        let topic =
            |it: Topic<i32>| ShareOffsetsQueryTopic { name: it.name, partitions: it.partitions };
        let topics = Some(topics.into_iter().map(topic).collect());
        ShareOffsetsQuery { group_id: places[0].0.clone(), topics }
    };
    let groups = read(&to, places.chunk_by(|a, b| a.0 == b.0).map(query).collect()).await?;
    let answer = |place: Place| {
        let offset = match groups.get(&place.0)? {
            Ok(offsets) => offsets.get(&place.1)?.clone(),
            Err(error) => Err(error.clone()),
        };
        Some((place, offset))
    };
    Ok(places.into_iter().filter_map(answer).collect())
}

async fn read(to: &Destination<'_>, groups: Vec<ShareOffsetsQuery>) -> Answers<String, Offsets> {
    let groups = to.send(&DescribeShareGroupOffsetsRequest { groups }).await?.groups;
    Ok(groups.into_iter().map(|it| (it.group_id.clone(), offsets_in(to, it))).collect())
}

fn offsets_in(to: &Destination<'_>, group: ShareOffsetsGroup) -> Result<Offsets> {
    to.outcome(API, group.error, group.message)?;
    let topics = group.topics.into_iter().map(|it| Topic::named(it.name, it.partitions));
    let offsets = by_partition(topics.collect(), |it| it.partition).into_iter().map(|(at, it)| {
        // Without a start offset, Kafka still fills in an epoch of zero.
        let leader_epoch = it.start_offset.and(it.leader_epoch);
        let offset = ShareOffset { start_offset: it.start_offset, lag: it.lag, leader_epoch };
        (at, to.outcome(API, it.error, it.message).map(|()| offset))
    });
    Ok(offsets.collect())
}
