//! Decompressing ahead of the application, on a second core.

use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use super::fetch::DecodeJob;
use super::poll::decode;
use super::state::{Shared, State};

/// On one core, a second thread would only add its hand-overs.
static HAS_SECOND_CORE: LazyLock<bool> =
    LazyLock::new(|| available_parallelism().is_ok_and(|cores| cores.get() > 1));

impl State {
    /// The first job for [`work_ahead`], unless that is at work already or would not pay.
    pub(super) fn begin_working_ahead(&mut self, shared: &Shared) -> Option<DecodeJob> {
        let would_pay =
            self.buffers.has_met_slow_codec() && shared.may_offload() && *HAS_SECOND_CORE;
        (would_pay && !self.is_working_ahead).then(|| self.next_job_ahead())?
    }

    fn next_job_ahead(&mut self) -> Option<DecodeJob> {
        let job = self.buffers.take_job_ahead(&self.subscriptions);
        self.is_working_ahead = job.is_some();
        job
    }
}

/// Does `first` on a blocking thread, and further jobs until it is far enough ahead.
pub(super) fn work_ahead(shared: &Arc<Shared>, first: DecodeJob) {
    let (shared, vigil) = (shared.clone(), shared.vigil("decoding"));
    shared.cluster.runtime.clone().spawn_blocking(move || {
        let mut next = Some(first);
        while let Some(job) = next {
            decode(&shared, job);
            shared.deliverable.notify_waiters();
            next = shared.lock().next_job_ahead();
        }
        vigil.end();
    });
}
