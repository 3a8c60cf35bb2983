//! Running a scenario so that neither a hang nor a spin can stall the suite.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use tokio::runtime::Builder;
use tokio::time::timeout;

const VIRTUAL_LIMIT: Duration = Duration::from_secs(30 * 60);
/// A task that never waits also stops the paused clock, so only the real one can catch it.
const REAL_LIMIT: Duration = Duration::from_secs(90);

pub fn simulate(scenario: impl AsyncFnOnce() + Send + 'static) {
    watch(move || on_a_paused_clock(scenario));
}

/// Gives each case a runtime of its own.
pub fn simulate_each<C>(
    cases: impl Iterator<Item = C> + Send + 'static,
    scenario: impl AsyncFn(C) + Send + 'static,
) {
    watch(move || cases.for_each(|case| on_a_paused_clock(async || scenario(case).await)));
}

fn on_a_paused_clock(scenario: impl AsyncFnOnce()) {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
    let limited = async { timeout(VIRTUAL_LIMIT, scenario()).await };
    runtime.unwrap().block_on(limited).expect("the scenario hangs");
}

pub fn in_real_time(scenario: impl AsyncFnOnce() + Send + 'static) {
    watch(move || {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        runtime.unwrap().block_on(scenario());
    });
}

fn watch(work: impl FnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        let _running = running;
        work();
    });
    assert_ne!(ended.recv_timeout(REAL_LIMIT), Err(RecvTimeoutError::Timeout), "it never ends");
    worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
}
