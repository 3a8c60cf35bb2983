//! Applies the metadata, starts a task for each leader, and shows the state the time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::session;
use crate::runtime::{Task, now, sleep_until};
use crate::share::shared::Shared;

/// No lock of Kafka's is shorter, so no acquisition has to wake this task to be expired in time.
const WATCH_EVERY: Duration = Duration::from_secs(1);

pub async fn run(shared: Arc<Shared>) {
    let (mut updates, mut sessions) = (shared.interest.updates(), Vec::<Task>::new());
    loop {
        let (metadata, mut retry) = (updates.take(), None);
        if shared.interest.is_answered_by(&metadata) {
            let new_leaders;
            (new_leaders, retry) = shared.lock().review(&metadata, now());
            shared.tell_of_assignment();
            sessions.retain(|task| !task.is_finished());
            let start =
                |broker| shared.spawn("share session", session::run(shared.clone(), broker));
            sessions.extend(new_leaders.into_iter().map(start));
        }
        tokio::select! {
            biased;
            () = shared.wakeups.review.notified() => {}
            () = updates.changed() => {}
            () = watch_until(&shared, retry) => {}
        }
    }
}

async fn watch_until(shared: &Shared, end: Option<Instant>) {
    while end.is_none_or(|end| now() < end) {
        let next_expiry = shared.lock().watch(shared.handed_out(), now());
        sleep_until([next_expiry, end, Some(now() + WATCH_EVERY)].into_iter().flatten().min())
            .await;
    }
}
