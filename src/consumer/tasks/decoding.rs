//! Where batches are decoded: in the reader, on a blocking thread, or ahead on a second core.

use std::iter::{from_fn, once};
use std::sync::Arc;

use crate::consumer::core::DecodeJob;
use crate::consumer::shared::Shared;
use crate::observe::{BatchFetched, Hooks};
use crate::read::BlockSizes;
use crate::runtime::now;

/// Does a job on this thread. Tells whether that has made records ready.
pub fn decode(shared: &Shared, job: DecodeJob) -> bool {
    let bytes_before = job.fetched.set.remaining_bytes();
    let done = job.run(shared.config.decode);
    let (sizes, observer) = (done.sizes(bytes_before), shared.cluster.observer());
    let mut state = shared.lock();
    let partition = sizes.as_ref().and_then(|sizes| state.count_decoded(done.job.tag, sizes));
    let partition = partition.filter(|_| observer.has_hooks()).cloned();
    let has_records = state.finish_decoding(done, now());
    drop(state);
    if let Some((partition, sizes)) = partition.zip(sizes) {
        let BlockSizes { first_offset, last_offset, records, bytes, uncompressed_bytes } = sizes;
        observer.tell(Hooks::on_batch_fetched, || BatchFetched {
            consumer: shared.info.clone(),
            partition,
            first_offset,
            last_offset,
            records,
            bytes,
            uncompressed_bytes,
        });
    }
    has_records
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
