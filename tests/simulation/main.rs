//! The real client against the embedded broker, driven by a seed on tokio's paused clock.
//!
//! `GRACCHUS_SEEDS=10000` runs that many seeds, and `GRACCHUS_SEED=17` replays one with its story.

mod acknowledged;
mod group;
mod history;
mod model;
mod producing;
mod single;
mod world;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use world::World;

const DEFAULT_SEEDS: u64 = 300;

fn seeds() -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|n| n.parse::<u64>().expect("a number"));
    match (number("GRACCHUS_SEED"), number("GRACCHUS_SEEDS")) {
        (Some(seed), _) => seed..seed + 1,
        (None, count) => 0..count.unwrap_or(DEFAULT_SEEDS),
    }
}

/// Runs one seed, and gives every request that the brokers saw, with its time.
fn run(seed: u64, scenario: impl AsyncFn(&mut World)) -> Vec<String> {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let mut world = World::new(seed);
        let limit = Duration::from_secs(24 * 60 * 60);
        tokio::time::timeout(limit, scenario(&mut world)).await.expect("the run hangs");

        // Long enough for a broker to notice, after any delay, that its client has gone.
        tokio::time::sleep(Duration::from_secs(600)).await;
        assert_eq!(world.cluster.open_connections(), 0, "a connection is left open");
        let requests = world.requests();
        drop(world);
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(Handle::current().metrics().num_alive_tasks(), 0, "a task is left running");
        requests
    })
}

/// Deals the seeds to a thread for each core.
fn run_all(scenario: impl AsyncFn(&mut World) + Copy + Send) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|threads| {
        for core in 0..cores {
            threads.spawn(move || {
                for seed in seeds().skip(core).step_by(cores) {
                    if catch_unwind(AssertUnwindSafe(|| run(seed, scenario))).is_err() {
                        panic!("seed {seed} failed; replay it with GRACCHUS_SEED={seed}");
                    }
                }
            });
        }
    });
}

#[test]
fn one_consumer_under_faults() {
    run_all(single::scenario);
}

#[test]
fn a_group_under_faults() {
    run_all(group::scenario);
}

#[test]
fn acknowledgements_and_restores_under_faults() {
    run_all(acknowledged::scenario);
}

#[test]
fn a_producer_under_faults() {
    run_all(producing::scenario);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..10 {
        assert_eq!(run(seed, single::scenario), run(seed, single::scenario), "seed {seed}");
        assert_eq!(run(seed, group::scenario), run(seed, group::scenario), "seed {seed}");
        let acknowledged = || run(seed, acknowledged::scenario);
        assert_eq!(acknowledged(), acknowledged(), "seed {seed}");
        assert_eq!(run(seed, producing::scenario), run(seed, producing::scenario), "seed {seed}");
    }
    assert_ne!(run(0, single::scenario), run(1, single::scenario));
}

#[test]
fn a_member_whose_sync_is_overtaken_can_still_release_and_commit() {
    run(2190, group::scenario);
}
