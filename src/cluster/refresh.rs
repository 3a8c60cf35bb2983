//! The task that keeps the metadata snapshot fresh, and the handles that say which topics matter.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::messages::fetch::LeaderHint;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::backoff::Backoff;
use super::metadata::{Metadata, Topics};
use super::router::Router;
use super::snapshot::{Snapshot, Updates};
use crate::runtime::lock;
use crate::{Error, TopicPartition};

#[derive(Default)]
pub(super) struct Refresher {
    snapshot: Arc<Snapshot>,
    requested: Notify,
    interests: Mutex<Interests>,
}

#[derive(Default)]
struct Interests {
    next_id: u64,
    rounds_begun: u64,
    by_id: BTreeMap<u64, WantedTopics>,
}

struct WantedTopics {
    /// `None` is every topic.
    topics: Option<Topics>,
    /// The first refresh to have asked for these topics.
    first_round: u64,
}

impl Refresher {
    pub(super) fn run(
        self: &Arc<Self>,
        router: Arc<Router>,
        backoff: Arc<Backoff>,
        max_age: Duration,
    ) -> impl Future<Output = ()> + use<> {
        let running = Running(self.clone());
        async move {
            let refresher = &running.0;
            let mut failures = 0;
            loop {
                if failures == 0 {
                    let _ = timeout(max_age, refresher.requested.notified()).await;
                }
                failures = if refresher.refresh(&router).await { 0 } else { failures + 1 };
                // Requests that come during this pause share the next refresh.
                sleep(backoff.delay(failures)).await;
            }
        }
    }

    async fn refresh(&self, router: &Router) -> bool {
        let (round, topics) = self.begin_round();
        if topics.as_ref().is_some_and(Topics::is_empty) {
            return true;
        }
        let outcome = router.look_up(topics, false).await;
        let succeeded = outcome.is_ok();
        self.snapshot.publish(|snapshot| match outcome {
            Ok(response) => {
                let mut merged = snapshot.merge(response);
                merged.round = round;
                *snapshot = Arc::new(merged);
            }
            Err(error) => {
                tracing::debug!(%error, "cannot refresh the metadata");
                Arc::make_mut(snapshot).failure = Some(error);
            }
        });
        succeeded
    }

    fn begin_round(&self) -> (u64, Option<Topics>) {
        let mut interests = lock(&self.interests);
        interests.rounds_begun += 1;
        let lists: Option<Vec<_>> = interests.by_id.values().map(|w| w.topics.as_ref()).collect();
        (interests.rounds_begun, lists.map(|all| all.into_iter().flatten().cloned().collect()))
    }
}

/// Tells those who wait for metadata if the task ends under them.
struct Running(Arc<Refresher>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.snapshot.publish(|snapshot| {
            Arc::make_mut(snapshot).failure = Some(Error::task_ended("metadata"));
        });
    }
}

/// One user's share in the client's metadata.
pub(crate) struct Interest {
    refresher: Arc<Refresher>,
    id: u64,
}

impl Interest {
    pub(super) fn new(refresher: Arc<Refresher>) -> Self {
        let mut interests = lock(&refresher.interests);
        interests.next_id += 1;
        let id = interests.next_id;
        drop(interests);
        Self { refresher, id }
    }

    /// Replaces the topics that matter, and has them looked up afresh. `None` is every topic.
    pub(crate) fn set(&self, topics: Option<Topics>) {
        let mut interests = lock(&self.refresher.interests);
        let first_round = interests.rounds_begun + 1;
        interests.by_id.insert(self.id, WantedTopics { topics, first_round });
        self.refresh();
    }

    /// Adds topics that the caller has just looked up. It gives the first refresh that will have them.
    pub(crate) fn add(&self, added: impl IntoIterator<Item = Arc<str>>) -> u64 {
        let mut interests = lock(&self.refresher.interests);
        let first_round = interests.rounds_begun + 1;
        let none = WantedTopics { topics: Some(Topics::new()), first_round };
        if let Some(topics) = &mut interests.by_id.entry(self.id).or_insert(none).topics {
            topics.extend(added);
        }
        first_round
    }

    pub(crate) fn refresh(&self) {
        self.refresher.requested.notify_one();
    }

    /// Looks a topic up afresh, for when its leader denies the id or epoch that we hold. One wrong
    /// answer would otherwise make all the right ones after it seem out of date.
    pub(crate) fn dispute(&self, topic: &str) {
        self.refresher.snapshot.amend(|known| {
            if let Some(topic) = known.topics.get_mut(topic) {
                topic.disputed = true;
            }
        });
        self.refresh();
    }

    /// Whether `metadata` was asked for after the topics were set. An older snapshot may lack
    /// them, or describe a topic that has since been replaced.
    pub(crate) fn is_answered_by(&self, metadata: &Metadata) -> bool {
        let interests = lock(&self.refresher.interests);
        interests.by_id.get(&self.id).is_some_and(|wanted| metadata.round >= wanted.first_round)
    }

    pub(crate) fn latest(&self) -> Arc<Metadata> {
        self.refresher.snapshot.get()
    }

    pub(crate) fn updates(&self) -> Updates {
        self.refresher.snapshot.updates()
    }

    pub(crate) fn apply_hints(&self, hints: &[(TopicPartition, LeaderHint)], at: &[Endpoint]) {
        self.refresher.snapshot.publish(|known| Arc::make_mut(known).apply_hints(hints, at));
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        lock(&self.refresher.interests).by_id.remove(&self.id);
    }
}
