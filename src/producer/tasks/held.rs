//! Releasing held records, for which a custom partitioner may have to run outside the lock.

use crate::producer::shared::Shared;
use crate::runtime::now;

pub fn release(shared: &Shared) {
    let batches = shared.lock().release_held(now());
    for batch in batches {
        let choices = batch.choose(&shared.config.partitioner);
        shared.lock().accept_choices(&batch, choices);
    }
}
