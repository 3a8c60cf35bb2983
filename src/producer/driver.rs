//! The task that gives partitions their leaders, keeps delivery deadlines, and starts the senders.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Shared, State};
use super::{identity, sender};
use crate::cluster::Metadata;
use crate::runtime::{Task, now, sleep_until};
use crate::{Error, ErrorKind};

/// How long a topic that was there may be unknown before its queued records fail.
const DELETED_TOPIC_GRACE: Duration = Duration::from_secs(5);
/// How often metadata is asked for while queued records have nowhere to go.
const LEADERLESS_CHECK: Duration = Duration::from_millis(250);

pub(super) async fn run(shared: Arc<Shared>) {
    let _identity = shared.spawn("producer id", identity::run(shared.clone()));
    let _enlisting = shared
        .transactional
        .is_some()
        .then(|| shared.spawn("transaction", super::transaction::enlist(shared.clone())));
    let mut updates = shared.interest.updates();
    let mut senders: BTreeMap<i32, Task> = BTreeMap::new();
    let (mut applied, mut next_refresh) = (None::<Arc<Metadata>>, now());
    loop {
        let (metadata, now) = (updates.take(), now());
        let (leaders, leaderless, deadline) = {
            let mut state = shared.lock();
            let is_new = !applied.as_ref().is_some_and(|applied| Arc::ptr_eq(applied, &metadata));
            if is_new && shared.interest.is_answered_by(&metadata) {
                state.topics.route(&metadata, now);
                applied = Some(metadata.clone());
                shared.sendable.notify_waiters();
            }
            if state.expire(&metadata, shared.config.delivery_timeout, now) {
                shared.sendable.notify_waiters();
                shared.settled.notify_waiters();
            }
            let waiting =
                || state.topics.busy().filter_map(|(_, p)| Some((p.leader, p.oldest()?.1)));
            let oldest = waiting().map(|(_, created)| created).min();
            let leaderless = waiting().any(|(leader, _)| leader.is_none());
            state.has_timer = oldest.is_some();
            (
                state.topics.leaders.clone(),
                leaderless,
                oldest.map(|t| t + shared.config.delivery_timeout),
            )
        };

        // An idle sender holds little, so one stays for each broker that has ever led.
        for broker in leaders {
            senders
                .entry(broker)
                .or_insert_with(|| shared.spawn("send", sender::run(shared.clone(), broker)));
        }
        if leaderless && now >= next_refresh {
            shared.interest.refresh();
            next_refresh = now + LEADERLESS_CHECK;
        }
        tokio::select! {
            biased;
            () = shared.review.notified() => {}
            () = updates.changed() => {}
            () = sleep_until(deadline.into_iter().chain(leaderless.then_some(next_refresh)).min()) => {}
        }
    }
}

impl State {
    /// Once a transaction has failed nothing more of it may go out: a batch behind a gap would take
    /// an epoch that the coordinator has not given.
    pub(super) fn fail_rest_of_transaction(&mut self) {
        if let Some(error) = self.books.phase.failure().cloned() {
            self.fail_all(&error);
        }
    }

    /// Fails batches that are out of time or whose topic is gone, and tells whether there were any.
    fn expire(&mut self, metadata: &Metadata, limit: Duration, now: Instant) -> bool {
        let before = self.books.buffered_bytes;
        let busy: Vec<_> = self.topics.busy().map(|(place, _)| place).collect();
        for place in busy {
            let unknown_since = self.topics[place.topic].unknown_since;
            let deleted = unknown_since.is_some_and(|since| now >= since + DELETED_TOPIC_GRACE);
            let partition = &mut self.topics[place];
            let overdue = partition.oldest().is_some_and(|(_, created)| now >= created + limit);
            let cause = || partition.last_error.clone().or(metadata.failure.clone());
            let lockout = metadata.failure.as_ref().filter(|error| error.is_lockout());
            let lockout = lockout.filter(|_| partition.leader.is_none()).cloned();
            if let Some(error) = deleted.then(cause).flatten().or(lockout) {
                partition.fail_oldest(None, &error, &mut self.books);
            } else if overdue {
                let summary = format!("not confirmed within the delivery timeout of {limit:?}");
                let error = match cause() {
                    Some(cause) => cause.escalate(ErrorKind::Timeout, summary),
                    None => Error::new(ErrorKind::Timeout, summary),
                };
                partition.fail_oldest(now.checked_sub(limit), &error, &mut self.books);
            }
        }
        self.fail_rest_of_transaction();
        self.books.buffered_bytes != before
    }
}
