//! The task that gets every partition a leader, a valid position and a fetcher.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{fetch, lookups};
use crate::consumer::shared::Shared;
use crate::runtime::{Task, now, sleep_until};

pub async fn run(shared: Arc<Shared>) {
    let mut updates = shared.interest.updates();
    // Lookups run side by side, so that no broker waits for another.
    let mut lookups = FuturesUnordered::new();
    let mut fetchers: Vec<Task> = Vec::new();
    loop {
        let metadata = updates.take();
        let agenda = {
            let mut state = shared.lock();
            state.review(&metadata, shared.interest.is_answered_by(&metadata), now())
        };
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
            () = shared.wakeups.positions.notified() => {}
            () = updates.changed() => {}
            () = sleep_until(agenda.next_review) => {}
        }
    }
}
