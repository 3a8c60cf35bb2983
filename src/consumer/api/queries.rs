//! The questions about offsets that a consumer and its handle both ask the cluster.

use std::collections::BTreeMap;

use gracchus_protocol::messages::list_offsets::OffsetTarget;

use crate::consumer::shared::Shared;
use crate::{CommittedOffset, Error, Result, TimedOffset, TopicPartition};

pub async fn committed(
    shared: &Shared,
    partitions: Vec<TopicPartition>,
) -> Result<BTreeMap<TopicPartition, CommittedOffset>> {
    let coordinator = shared.coordinator()?;
    let mut retry = shared.cluster.retry("reading committed offsets");
    while !partitions.is_empty() {
        let attempt = async {
            let last = shared.lock().last_commit();
            shared.wait_for_commits(last).await?;
            let by_name = partitions.iter().map(|partition| (partition.clone(), None));
            let mut found = BTreeMap::new();
            for (partition, offset) in coordinator.fetch_offsets(by_name.collect()).await {
                found.extend(offset?.map(|offset| (partition, offset)));
            }
            Ok(found)
        };
        if let Some(found) = retry.attempt(attempt).await? {
            return Ok(found);
        }
    }
    Ok(BTreeMap::new())
}

pub async fn offsets_for_times(
    shared: &Shared,
    times: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
) -> Result<BTreeMap<TopicPartition, Option<TimedOffset>>> {
    let target = |(partition, millis)| match TopicPartition::checked(partition)? {
        partition if millis >= 0 => Ok((partition, OffsetTarget::Timestamp(millis))),
        partition => Err(Error::usage("the time is before 1970").with_partition(&partition)),
    };
    let targets = times.into_iter().map(target).collect::<Result<_>>()?;
    shared.cluster.list_offsets(targets, shared.config.read_committed()).await
}

pub async fn edge_offsets(
    shared: &Shared,
    partitions: Vec<TopicPartition>,
    edge: OffsetTarget,
) -> Result<BTreeMap<TopicPartition, i64>> {
    let targets = partitions.into_iter().map(|partition| (partition, edge)).collect();
    let found = shared.cluster.list_offsets(targets, shared.config.read_committed());
    Ok(found.await?.into_iter().filter_map(|(p, found)| Some((p, found?.offset))).collect())
}
