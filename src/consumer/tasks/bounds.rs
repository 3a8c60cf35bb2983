//! The task that finds a bounded read's stop offsets, and sees a group to its end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::messages::list_offsets::OffsetTarget;

use crate::consumer::core::Partitions;
use crate::consumer::shared::Shared;
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result, Stop, TopicPartition};

/// How often a member looks at how far its group has come.
const GROUP_CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub async fn run(shared: Arc<Shared>, stop: Stop) {
    loop {
        let work = shared.wait_for(|state| {
            let follows_group = state.follows_group();
            (follows_group || state.stops_to_find().is_some()).then_some(follows_group)
        });
        let Ok(follows_group) = work.await else { return };
        let mut outcome = list_group_partitions(&shared).await;
        outcome = find_stops(&shared, &stop).await.and(outcome);
        if follows_group && outcome.is_ok() {
            outcome = follow_group(&shared).await;
        }
        let retry_at = shared.lock().bounds_round_ended(outcome, now());
        let next_round = retry_at.or(follows_group.then(|| now() + GROUP_CHECK_INTERVAL));
        if next_round.is_some() {
            sleep_until(next_round).await;
        }
    }
}

async fn list_group_partitions(shared: &Shared) -> Result<()> {
    let Some(subscription) = shared.lock().subscription_to_list() else { return Ok(()) };
    let metadata = shared.cluster.router.describe(subscription.named_topics()).await?;
    let mut partitions = Partitions::new();
    for name in subscription.topics(&metadata) {
        let numbers = metadata.topic(&name)?.partitions.keys();
        partitions.extend(numbers.map(|number| TopicPartition::shared(name.clone(), *number)));
    }
    shared.lock().set_group_partitions(&subscription, partitions);
    Ok(())
}

/// Pins the stops that can be found now, even if others cannot.
async fn find_stops(shared: &Shared, stop: &Stop) -> Result<()> {
    let Some(search) = shared.lock().stops_to_find() else { return Ok(()) };
    let (partitions, mut stops) = (search.partitions.clone(), BTreeMap::new());
    let outcome = match stop {
        Stop::Committed => committed(shared, partitions, &mut stops).await,
        Stop::Timestamp(millis) => listed(shared, partitions, Some(*millis), &mut stops).await,
        Stop::Latest | Stop::Offsets(_) => listed(shared, partitions, None, &mut stops).await,
    };
    shared.lock().pin_stops(&search, stops);
    outcome
}

async fn committed(
    shared: &Shared,
    partitions: Partitions,
    stops: &mut BTreeMap<TopicPartition, i64>,
) -> Result<()> {
    let mut outcome = Ok(());
    let by_name = partitions.into_iter().map(|partition| (partition, None)).collect();
    for (partition, found) in shared.coordinator()?.fetch_offsets(by_name).await {
        let none = Error::new(ErrorKind::NoOffset, "there is no committed offset to stop at");
        match found.and_then(|found| found.ok_or(none.with_partition(&partition))) {
            Ok(found) => drop(stops.insert(partition, found.offset)),
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

/// The end is read first, so that a record written between the two requests is not left out
/// although it is older than `time`.
async fn listed(
    shared: &Shared,
    partitions: Partitions,
    time: Option<i64>,
    stops: &mut BTreeMap<TopicPartition, i64>,
) -> Result<()> {
    let (cluster, read_committed) = (&shared.cluster, shared.config.read_committed());
    let targets = partitions.into_iter().map(|p| (p, OffsetTarget::Latest)).collect();
    let mut ends = BTreeMap::new();
    let mut outcome = cluster.list_some(&targets, &mut ends, read_committed).await;
    let mut found = ends.clone();
    if let Some(millis) = time.filter(|_| !ends.is_empty()) {
        let targets = ends.keys().map(|p| (p.clone(), OffsetTarget::Timestamp(millis))).collect();
        found.clear();
        outcome = cluster.list_some(&targets, &mut found, read_committed).await.and(outcome);
    }
    stops
        .extend(found.into_iter().filter_map(|(p, at)| Some((p.clone(), at.or(ends[&p])?.offset))));
    outcome
}

/// Commits our finished partitions, which others wait for, and then looks at theirs.
async fn follow_group(shared: &Shared) -> Result<()> {
    shared.lock().commit_finished(now());
    let Some(theirs) = shared.lock().partitions_of_others() else { return Ok(()) };
    let by_name = theirs.into_iter().map(|partition| (partition, None)).collect();
    let mut committed = BTreeMap::new();
    for (partition, found) in shared.coordinator()?.fetch_offsets(by_name).await {
        committed.insert(partition, found?.map_or(0, |found| found.offset));
    }
    shared.lock().note_offsets_of_others(&committed);
    Ok(())
}
