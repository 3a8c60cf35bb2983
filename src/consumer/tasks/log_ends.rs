//! The task that keeps lag true for partitions that wait for the application, and so are not fetched.
//!
//! Nothing waits for it, so a failure is logged and nothing else.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gracchus_protocol::messages::list_offsets::OffsetTarget;
use tokio::time::sleep;

use crate::consumer::core::Query;
use crate::consumer::shared::Shared;
use crate::runtime::{now, sleep_until};

const INTERVAL: Duration = Duration::from_secs(1);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(4);

pub async fn run(shared: Arc<Shared>) {
    // Leaders are asked side by side, so that a silent one delays no other.
    let (mut lookups, mut busy_leaders) = (FuturesUnordered::new(), BTreeSet::new());
    let mut next_round = now() + INTERVAL;
    loop {
        let due = async {
            sleep_until(Some(next_round)).await;
            shared.wait_for(|state| state.follows_log_ends().then_some(())).await
        };
        tokio::select! {
            biased;
            Some(leader) = lookups.next() => drop(busy_leaders.remove(&leader)),
            alive = due => {
                let (Ok(()), now) = (alive, now()) else { return };
                next_round = now + INTERVAL;
                let stale = shared.lock().stale_log_ends(now.checked_sub(INTERVAL).unwrap_or(now));
                for (leader, queries) in stale {
                    if busy_leaders.insert(leader) {
                        lookups.push(look_up(&shared, leader, queries, now));
                    }
                }
            }
        }
    }
}

/// Gives `leader` back once it may be asked again.
async fn look_up(shared: &Shared, leader: i32, queries: Vec<Query<()>>, asked_at: Instant) -> i32 {
    let Ok(address) = shared.interest.latest().address(leader).cloned() else { return leader };
    let asked = Vec::from_iter(queries.iter().map(|query| query.for_offset(OffsetTarget::Latest)));
    let listed = shared.cluster.ask_offsets(&address, &asked, shared.config.read_committed()).await;
    let (mut ends, mut failed) = (Vec::new(), Vec::new());
    for (query, outcome) in queries.iter().zip(listed) {
        match outcome {
            Ok(end) => ends.extend(end.map(|end| (query.token, end.offset))),
            Err(error) => {
                tracing::debug!(%error, "could not look up the end of the log");
                failed.push(query);
            }
        }
    }
    // One partition that fails for good should not slow the others down.
    let has_none = ends.is_empty();
    shared.lock().accept_log_ends(ends, asked_at, now());
    if !failed.is_empty() && has_new_leader(shared, leader, &failed).await {
        shared.interest.refresh();
    } else if has_none {
        sleep(REST_AFTER_FAILURE).await;
    }
    leader
}

/// The consumer's own metadata is left alone until there is a leader to go to. Any other news in
/// it, such as a broker that is down, would reach the application as an outage or an error.
async fn has_new_leader(shared: &Shared, leader: i32, failed: &[&Query<()>]) -> bool {
    let topics = failed.iter().map(|query| query.partition.topic.clone()).collect();
    let Ok(metadata) = shared.cluster.router.describe(Some(topics)).await else { return false };
    failed.iter().any(|query| {
        metadata.route(&query.partition).is_ok_and(|route| {
            let has_moved = (route.leader, route.leader_epoch) != (leader, query.leader_epoch)
                || metadata.address(leader).ok() != shared.interest.latest().address(leader).ok();
            has_moved && route.topic_id == query.topic_id
        })
    })
}
