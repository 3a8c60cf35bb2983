//! Where batches are decoded: in the poll, on a blocking thread, or ahead on a second core.

use std::iter::{from_fn, once};
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use super::fetch::{DecodeJob, Filed};
use super::state::{Shared, State};
use super::streams::Delivery;
use crate::runtime::now;

/// A block's size is known only once it is decompressed, so the budget must have room to spare.
const ROOM_TO_WORK_AHEAD: usize = 4 << 20;

/// On one core, a second thread would only add its hand-overs.
static HAS_SECOND_CORE: LazyLock<bool> =
    LazyLock::new(|| available_parallelism().is_ok_and(|cores| cores.get() > 1));

impl State {
    /// The first job for [`work_ahead`], unless that is at work already or would not pay.
    pub(super) fn begin_working_ahead(&mut self, shared: &Shared) -> Option<DecodeJob> {
        let would_pay =
            self.buffers.has_met_slow_codec() && shared.cluster.may_offload() && *HAS_SECOND_CORE;
        (would_pay && !self.is_working_ahead).then(|| self.next_job_ahead(shared))?
    }

    fn next_job_ahead(&mut self, shared: &Shared) -> Option<DecodeJob> {
        let has_room =
            self.brokers.buffered_bytes() + ROOM_TO_WORK_AHEAD <= shared.config.memory_budget;
        let job = has_room.then(|| self.buffers.take_job_ahead(&self.subscriptions)).flatten();
        self.is_working_ahead = job.is_some();
        job
    }
}

/// Does `first` on a blocking thread, and further jobs until it is far enough ahead.
pub(super) fn work_ahead(shared: &Arc<Shared>, first: DecodeJob) {
    decode_elsewhere(shared, first, |shared| shared.lock().next_job_ahead(shared));
}

pub(super) fn offload(shared: &Arc<Shared>, job: DecodeJob) {
    decode_elsewhere(shared, job, |_| None);
}

fn decode_elsewhere(
    shared: &Arc<Shared>,
    first: DecodeJob,
    next: fn(&Shared) -> Option<DecodeJob>,
) {
    let (shared, vigil) = (shared.clone(), shared.vigil("decoding"));
    shared.cluster.runtime.clone().spawn_blocking(move || {
        for job in once(first).chain(from_fn(|| next(&shared))) {
            decode(&shared, job);
            shared.deliverable.notify_waiters();
        }
        vigil.end();
    });
}

/// Does a job and files its result. Tells whether that made records ready.
pub(super) fn decode(shared: &Shared, job: DecodeJob) -> bool {
    let done = job.run(shared.config.decode);
    let mut guard = shared.lock();
    let state = &mut *guard;
    if done.is_ok() {
        state.last_progress = now();
    }
    if state.delivery != Delivery::Polled {
        // Its partition may have been left out of fetches until its queue grew shorter.
        state.brokers.wake_fetchers();
    }
    match state.buffers.finish(done, &mut state.subscriptions) {
        Filed::Records => return true,
        Filed::Nothing => return false,
        Filed::Refetch => {}
        Filed::Unreadable(partition, token, error) => {
            state.fail(&partition, token, error, now(), &shared.cluster.backoff);
        }
    }
    drop(guard);
    shared.wake_all();
    false
}
