//! What stands on the share consumer: handlers, typed records, blocking, watching and settings.

mod blocking;
mod failures;
mod handlers;
mod settings;
mod stopping;
mod typed;
mod watching;

use std::sync::{Arc, Mutex};

use gracchus::process::{Attempt, Failure, FinalFailure, Order, Retry};
use gracchus::share::{ShareConsumer, ShareConsumerBuilder};
use gracchus::{Client, ClientBuilder};
use gracchus_mock::ShareState::{self, Accepted, Acquired, Available, Rejected};
use test_support::embedded::*;
use test_support::kafka::{Backend, assert_mentions, eventually};

type Handled = Result<(), Failure>;

/// One partition of jobs, for a group that starts at the earliest.
fn queue(jobs: i64) -> World {
    let world = World::new(1, 1, jobs);
    world.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
    world
}

async fn builder_of(client: ClientBuilder) -> ShareConsumerBuilder {
    client.connect().await.unwrap().share_consumer(GROUP)
}

async fn member(world: &World) -> ShareConsumer {
    builder_of(world.client()).await.subscribe([TOPIC]).unwrap()
}

/// What has become of each job, and its delivery count.
fn states(cluster: &Cluster) -> Vec<(ShareState, u32)> {
    let records = cluster.share_records(GROUP, TOPIC, 0).into_iter();
    records.map(|record| (record.state, record.delivery_count)).collect()
}

/// The tries of a handler, each as its offset, its delivery count and its number.
#[derive(Clone, Default)]
struct Tries(Arc<Mutex<Vec<(i64, u32, u32)>>>);

impl Tries {
    fn note(&self, job: &Attempt) {
        self.0.lock().unwrap().push((job.offset(), job.delivery_count().unwrap(), job.number()));
    }

    fn sorted(&self) -> Vec<(i64, u32, u32)> {
        let mut tries = self.0.lock().unwrap().clone();
        tries.sort_unstable();
        tries
    }

    /// A handler that notes each try, and leaves the rest to `handler`.
    fn of<F, H: Fn(Attempt) -> F>(&self, handler: H) -> impl Fn(Attempt) -> F + use<F, H> {
        let tries = self.clone();
        move |job| {
            tries.note(&job);
            handler(job)
        }
    }
}

async fn succeed(_: Attempt) -> Handled {
    Ok(())
}

async fn fail_at_offset_one(job: Attempt) -> Handled {
    if job.offset() == 1 { Err("out of ink".into()) } else { Ok(()) }
}

async fn take_ten_seconds(_: Attempt) -> Handled {
    succeed_after(10).await
}

async fn succeed_after(secs: u64) -> Handled {
    sleep(seconds(secs)).await;
    Ok(())
}

async fn until(holds: impl Fn() -> bool) {
    eventually("the run to get there", async || holds()).await;
}
