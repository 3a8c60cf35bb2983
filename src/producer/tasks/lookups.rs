//! The task that looks up the topics that sends are waiting for, all in one request.

use std::sync::Arc;

use crate::producer::shared::Shared;
use crate::runtime::{now, sleep_until};

pub async fn run(shared: Arc<Shared>) {
    let router = &shared.cluster.router;
    loop {
        let (topics, next_due) = shared.lock().due_lookups(now());
        if topics.is_empty() {
            tokio::select! {
                biased;
                () = shared.wakeups.lookups.notified() => {}
                () = sleep_until(next_due) => {}
            }
            continue;
        }
        let answer = match shared.config.create_topics {
            true => router.describe_or_create(topics.clone()).await,
            false => router.describe(Some(topics.clone())).await,
        };
        let found = answer.iter().flat_map(|metadata| metadata.existing_topics());
        let first_round = shared.interest.add(found.map(|(name, _)| name.clone()));
        shared.lock().accept_lookup(&topics, answer.as_ref(), first_round, now());
    }
}
