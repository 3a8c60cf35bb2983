//! The real client against the embedded broker, driven by a seed on tokio's paused clock.
//!
//! `GRACCHUS_SEEDS=10000` runs that many seeds, from `GRACCHUS_FIRST_SEED` on if that is set.
//! `GRACCHUS_SEED=17` replays one with its story.

#[path = "../ack_list.rs"]
mod ack_list;
mod acknowledged;
mod backfill;
mod changes;
mod expectations;
mod group;
mod handlers;
mod history;
mod ledger;
mod model;
mod outputs;
mod producing;
mod protocol;
mod sends;
mod sharing;
mod single;
mod transacting;
mod transactor;
mod window_job;
mod windows;
mod world;

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use world::SeededWorld;

/// Few enough for a plain `cargo test`. `tests/run` asks for more.
const DEFAULT_SEEDS: u64 = 4;

fn seeds() -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|n| n.parse::<u64>().expect("a number"));
    match (number("GRACCHUS_SEED"), number("GRACCHUS_SEEDS")) {
        (Some(seed), _) => seed..seed + 1,
        (None, count) => {
            let first = number("GRACCHUS_FIRST_SEED").unwrap_or(0);
            first..first + count.unwrap_or(DEFAULT_SEEDS)
        }
    }
}

/// A busy loop stops the paused clock, so only the real one can end it. Dropping this calls it off.
fn watch_for_spinning(seed: u64) -> mpsc::Sender<()> {
    let (alive, ended) = mpsc::channel();
    let test = thread::current().name().unwrap_or_default().to_owned();
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            // `eprintln` would be captured, and lost.
            let _ = writeln!(std::io::stderr(), "seed {seed} of {test} spins");
            std::process::exit(1);
        }
    });
    alive
}

/// Runs one seed, and gives every request that the brokers saw, with its time.
fn run(
    seed: u64,
    world: fn(u64) -> SeededWorld,
    scenario: impl AsyncFn(&mut SeededWorld),
) -> Vec<String> {
    let _watchdog = watch_for_spinning(seed);
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let mut world = world(seed);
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

/// Deals the seeds to a thread for each core, and sums up those that fail.
fn run_all(
    seeds: Range<u64>,
    world: fn(u64) -> SeededWorld,
    scenario: impl AsyncFn(&mut SeededWorld) + Copy + Send,
) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let failures = &Mutex::new(BTreeMap::new());
    thread::scope(|threads| {
        for core in 0..cores {
            let named = thread::Builder::new().name(thread::current().name().unwrap_or("").into());
            let seeds = seeds.clone();
            let deal = move || {
                for seed in seeds.skip(core).step_by(cores) {
                    if let Err(panic) =
                        catch_unwind(AssertUnwindSafe(|| run(seed, world, scenario)))
                    {
                        let message = panic.downcast_ref::<String>().map(String::as_str);
                        let message = message.or(panic.downcast_ref::<&str>().copied());
                        let first_line = message.and_then(|message| message.lines().next());
                        let line = format!("seed {seed}: {}\n", first_line.unwrap_or_default());
                        failures.lock().unwrap().insert(seed, line);
                    }
                }
            };
            named.spawn_scoped(threads, deal).unwrap();
        }
    });
    let failures = failures.lock().unwrap();
    let shown: String = failures.values().map(String::as_str).collect();
    let count = failures.len();
    assert!(count == 0, "{count} seeds failed; replay one with GRACCHUS_SEED\n{shown}");
}

#[test]
fn one_consumer_under_faults() {
    run_all(seeds(), SeededWorld::changing, single::scenario);
}

#[test]
fn a_group_under_faults() {
    run_all(seeds(), SeededWorld::changing, group::scenario);
}

#[test]
fn acknowledgements_and_restores_under_faults() {
    run_all(seeds(), SeededWorld::changing, acknowledged::scenario);
}

#[test]
fn handlers_under_faults() {
    // A seed costs more here, so this takes the first sixth of them.
    let Range { start, end } = seeds();
    run_all(start..start + (end - start).div_ceil(6), SeededWorld::changing, handlers::scenario);
}

#[test]
fn a_share_group_under_faults() {
    // A seed costs more here too, so this takes the first quarter of them.
    let Range { start, end } = seeds();
    run_all(start..start + (end - start).div_ceil(4), SeededWorld::sharing, sharing::scenario);
}

#[test]
fn a_producer_under_faults() {
    run_all(seeds(), SeededWorld::empty, producing::scenario);
}

#[test]
fn transactors_under_faults() {
    run_all(seeds(), SeededWorld::transactional, transacting::scenario);
}

#[test]
fn windows_and_their_sink_under_faults() {
    run_all(seeds(), SeededWorld::transactional, windows::scenario);
}

#[test]
fn aligned_and_merged_backfills_under_faults() {
    run_all(seeds(), SeededWorld::empty, backfill::scenario);
}

#[test]
fn a_seed_replays_exactly() {
    fn replay(
        seed: u64,
        world: fn(u64) -> SeededWorld,
        scenario: impl AsyncFn(&mut SeededWorld) + Copy,
    ) {
        assert_eq!(run(seed, world, scenario), run(seed, world, scenario), "seed {seed}");
    }
    for seed in seeds().take(10) {
        replay(seed, SeededWorld::changing, single::scenario);
        replay(seed, SeededWorld::changing, group::scenario);
        replay(seed, SeededWorld::changing, acknowledged::scenario);
        replay(seed, SeededWorld::empty, producing::scenario);
        replay(seed, SeededWorld::transactional, transacting::scenario);
    }
    for seed in seeds().take(4) {
        replay(seed, SeededWorld::changing, handlers::scenario);
        replay(seed, SeededWorld::transactional, windows::scenario);
        replay(seed, SeededWorld::empty, backfill::scenario);
    }
    for seed in seeds().take(3) {
        replay(seed, SeededWorld::sharing, sharing::scenario);
    }
    let single = |seed| run(seed, SeededWorld::changing, single::scenario);
    assert_ne!(single(0), single(1));
}
