//! Where batches are decoded: in the reader, on a blocking thread, or ahead on a second core.

use std::iter::{from_fn, once};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::consumer::config::TimeFunction;
use crate::consumer::core::{DecodeJob, Origin};
use crate::consumer::shared::Shared;
use crate::observe::{BatchFetched, Hooks};
use crate::read::{BlockSizes, PartitionBlock};
use crate::runtime::now;
use crate::{Batch, Error, Result};

/// Does a job on this thread. Tells whether that has made records ready.
pub fn decode(shared: &Shared, job: DecodeJob) -> bool {
    let bytes_before = job.fetched.set.remaining_bytes();
    let done = job.run(shared.config.decode);
    let (sizes, observer) = (done.sizes(bytes_before), shared.cluster.observer());
    let done = Origin::name_records(done);
    if let Some((time_of, block)) = shared.config.time_function().zip(done.block.as_ref().ok())
        && let Err(error) = find_event_times(block, time_of)
    {
        shared.lock().task_died(error);
        return false;
    }
    let (mut state, token) = (shared.lock(), done.job.tag.token);
    let partition = sizes.as_ref().and_then(|sizes| state.count_decoded(token, sizes));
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

fn find_event_times(block: &Arc<PartitionBlock>, time_of: &TimeFunction) -> Result<()> {
    let records = Batch::of(block.clone(), 0..block.records.len());
    let mut times = Vec::with_capacity(records.len());
    let find_all = AssertUnwindSafe(|| records.iter().for_each(|it| times.push(time_of(it))));
    if catch_unwind(find_all).is_err() {
        let error = Error::usage("the event-time function panicked on this record")
            .with_partition(&block.partition)
            .with_offset(records.get(times.len()).map_or(0, |record| record.offset()))
            .with_advice("have it give None for a record that it cannot read");
        return Err(error.fatal());
    }
    block.event_times.get_or_init(|| times.into());
    Ok(())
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
