//! The task that finds a bounded read's stop offsets, and sees a group to its end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use gracchus_protocol::messages::list_offsets::OffsetTarget;
use tokio::time::sleep;

use super::{Bounds, Stop};
use crate::cluster::Coordinator;
use crate::consumer::inbox::Subject;
use crate::consumer::state::{Shared, State};
use crate::consumer::subscription_state::StopAt;
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result, TopicPartition};

/// How often a member looks at how far its group has come.
const GROUP_CHECK_INTERVAL: Duration = Duration::from_millis(200);

type Partitions = BTreeSet<TopicPartition>;

pub(in crate::consumer) async fn run(shared: Arc<Shared>, stop: Stop) {
    loop {
        let work = shared.wait_for(|state| {
            let in_group = state.membership.is_subscribed() && !state.bounds.group_finished;
            (in_group || !state.without_stop().is_empty()).then_some(Ok(in_group))
        });
        let Ok(in_group) = work.await else { return };
        let mut outcome = if in_group { find_group_partitions(&shared).await } else { Ok(()) };
        outcome = find_stops(&shared, &stop).await.and(outcome);
        if in_group && outcome.is_ok() {
            outcome = follow_group(&shared).await;
        }

        let retry_at = shared.update(|state| {
            let (health, now) = (&mut state.bounds.health, now());
            match outcome {
                Ok(()) => *health = Default::default(),
                Err(error) => {
                    if let Some(error) = health.fail(error, now, &shared.cluster.backoff) {
                        state.inbox.raise(Subject::Consumer, error);
                    }
                }
            }
            health.waits_until(now)
        });
        if retry_at.is_some() {
            sleep_until(retry_at).await;
        } else if in_group {
            sleep(GROUP_CHECK_INTERVAL).await;
        }
    }
}

impl State {
    /// A partition that has no leader reports that by itself, and is looked up when it has one.
    fn without_stop(&self) -> Partitions {
        let own = self.subscriptions.partitions().filter(|(_, state)| state.leader().is_some());
        let all = own
            .map(|(partition, _)| partition)
            .chain(self.bounds.group_partitions.iter().flatten());
        let Bounds { stops, doubted, .. } = &self.bounds;
        all.filter(|p| !stops.contains_key(p) || doubted.contains(p)).cloned().collect()
    }

    fn pin_stops(&mut self, stops: impl Iterator<Item = (TopicPartition, i64)>) {
        for (partition, found) in stops {
            self.bounds.doubted.remove(&partition);
            let pinned = self.bounds.stops.get(&partition).copied().unwrap_or(found);
            if found < pinned {
                tracing::warn!(%partition, pinned, found, "the log has shrunk, and its stop with it");
            }
            let offset = pinned.min(found);
            if let Ok(assigned) = self.subscriptions.get_mut(&partition) {
                assigned.set_stop(StopAt::Offset(offset));
            }
            self.bounds.stops.insert(partition, offset);
        }
    }
}

async fn find_group_partitions(shared: &Shared) -> Result<()> {
    let subscription = {
        let state = shared.lock();
        state.membership.subscription().filter(|_| state.bounds.group_partitions.is_none())
    };
    let Some(subscription) = subscription else { return Ok(()) };
    let metadata = shared.cluster.describe(subscription.named_topics()).await?;
    let mut partitions = Partitions::new();
    for name in subscription.topics(&metadata) {
        let numbers = metadata.topic(&name)?.partitions.keys();
        partitions.extend(numbers.map(|number| TopicPartition::shared(name.clone(), *number)));
    }
    let mut state = shared.lock();
    if state.membership.subscription() == Some(subscription) {
        state.bounds.group_partitions = Some(partitions);
    }
    Ok(())
}

/// Pins the stops that can be found now, even if others cannot.
async fn find_stops(shared: &Shared, stop: &Stop) -> Result<()> {
    let partitions = shared.lock().without_stop();
    let mut stops = BTreeMap::new();
    let outcome = match (stop, &shared.commits) {
        _ if partitions.is_empty() => return Ok(()),
        (Stop::Committed, Some(commits)) => {
            committed(&commits.coordinator, partitions, &mut stops).await
        }
        (Stop::Timestamp(millis), _) => listed(shared, partitions, Some(*millis), &mut stops).await,
        _ => listed(shared, partitions, None, &mut stops).await,
    };
    shared.update(|state| state.pin_stops(stops.into_iter()));
    outcome
}

async fn committed(
    coordinator: &Coordinator,
    partitions: Partitions,
    stops: &mut BTreeMap<TopicPartition, i64>,
) -> Result<()> {
    let mut outcome = Ok(());
    for (partition, found) in coordinator.fetch_offsets(partitions).await {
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
    let mut targets = partitions.into_iter().map(|p| (p, OffsetTarget::Latest)).collect();
    let mut ends = BTreeMap::new();
    let mut outcome = cluster.list_some(&mut targets, &mut ends, read_committed).await;
    let mut found = ends.clone();
    if let Some(millis) = time.filter(|_| !ends.is_empty()) {
        let mut targets =
            ends.keys().map(|p| (p.clone(), OffsetTarget::Timestamp(millis))).collect();
        found.clear();
        outcome = cluster.list_some(&mut targets, &mut found, read_committed).await.and(outcome);
    }
    stops
        .extend(found.into_iter().filter_map(|(p, at)| Some((p.clone(), at.or(ends[&p])?.offset))));
    outcome
}

/// Commits our finished partitions, which others wait for, and then looks at theirs.
async fn follow_group(shared: &Shared) -> Result<()> {
    let Some(commits) = &shared.commits else { return Ok(()) };
    let (all, theirs) = {
        let mut state = shared.lock();
        state.commit_finished(shared);
        let ours = &state.subscriptions;
        let Some(all) = state.bounds.group_partitions.clone() else { return Ok(()) };
        if !ours.partitions().all(|(_, partition)| partition.is_finished()) {
            return Ok(());
        }
        let theirs: Partitions = all.iter().filter(|p| ours.get(p).is_err()).cloned().collect();
        (all, theirs)
    };
    let mut committed = BTreeMap::new();
    if !theirs.is_empty() {
        for (partition, found) in commits.coordinator.fetch_offsets(theirs).await {
            committed.insert(partition, found?.map_or(0, |found| found.offset));
        }
    }
    let mut state = shared.lock();
    let finished = |partition: &TopicPartition| match state.subscriptions.get(partition) {
        Ok(ours) => ours.is_finished(),
        Err(_) => committed
            .get(partition)
            .zip(state.bounds.stops.get(partition))
            .is_some_and(|(at, stop)| at >= stop),
    };
    state.bounds.group_finished =
        state.bounds.group_partitions.as_ref() == Some(&all) && all.iter().all(finished);
    Ok(())
}
