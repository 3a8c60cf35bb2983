//! Where batches are decoded: in the reader, on a blocking thread, or ahead on a second core.

use std::iter::{from_fn, once};
use std::sync::Arc;

use crate::consumer::core::DecodeJob;
use crate::consumer::shared::Shared;
use crate::runtime::now;

/// Does a job on this thread. Tells whether that has made records ready.
pub fn decode(shared: &Shared, job: DecodeJob) -> bool {
    let done = job.run(shared.config.decode);
    shared.lock().finish_decoding(done, now())
}

/// Does a job on a blocking thread.
pub fn offload(shared: &Arc<Shared>, job: DecodeJob) {
    decode_elsewhere(shared, job, |_| None);
}

/// Does `first` on a blocking thread, and further jobs until it is far enough ahead of the reader.
pub fn work_ahead(shared: &Arc<Shared>, first: DecodeJob) {
    decode_elsewhere(shared, first, |shared| shared.lock().next_job_ahead());
}

fn decode_elsewhere(
    shared: &Arc<Shared>,
    first: DecodeJob,
    next: fn(&Shared) -> Option<DecodeJob>,
) {
    let (shared, alarm) = (shared.clone(), shared.death_alarm("decoding"));
    shared.cluster.runtime.clone().spawn_blocking(move || {
        for job in once(first).chain(from_fn(|| next(&shared))) {
            decode(&shared, job);
        }
        alarm.disarm();
    });
}
