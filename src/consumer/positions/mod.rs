//! The task that gets every partition a leader, a valid position and a fetcher.

mod answers;
mod lookups;
mod outage;
mod review;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::fetch;
use super::state::Shared;
use crate::runtime::{Task, now, sleep_until};
use outage::OutageWatch;

pub(super) async fn run(shared: Arc<Shared>) {
    let mut updates = shared.interest.updates();
    let mut outage = OutageWatch::default();
    // Lookups run side by side, so that no broker waits for another.
    let mut lookups = FuturesUnordered::new();
    let mut fetchers: Vec<Task> = Vec::new();
    loop {
        let metadata = updates.take();
        let (agenda, alarm) = {
            let (mut state, now) = (shared.lock(), now());
            let agenda = state.review(&shared, &metadata, now);
            (agenda, outage.check(&mut state, shared.config.stall_timeout, now))
        };
        shared.changed.notify_waiters();
        shared.deliverable.notify_waiters();

        if agenda.needs_metadata {
            shared.interest.refresh();
        }
        agenda.disputed_topics.iter().for_each(|topic| shared.interest.dispute(topic));
        fetchers.retain(|fetcher| !fetcher.is_finished());
        for broker in agenda.new_fetchers {
            fetchers.push(shared.spawn("fetch", fetch::run(shared.clone(), broker)));
        }
        for lookup in agenda.lookups {
            lookups.push(lookups::run(&shared, metadata.clone(), lookup));
        }

        tokio::select! {
            biased;
            Some(()) = lookups.next() => {}
            () = shared.review.notified() => {}
            () = updates.changed() => {}
            () = sleep_until(agenda.next_retry.into_iter().chain(alarm).min()) => {}
        }
    }
}
