//! The task that applies the metadata, keeps the delivery deadlines, and starts the senders.

use std::sync::Arc;

use super::{held, sender};
use crate::cluster::Metadata;
use crate::producer::shared::Shared;
use crate::runtime::{now, sleep_until};

pub async fn run(shared: Arc<Shared>) {
    let mut updates = shared.interest.updates();
    let (mut applied, mut senders) = (None::<Arc<Metadata>>, Vec::new());
    loop {
        held::release(&shared);
        let metadata = updates.take();
        let (new_senders, next_review) = {
            let mut state = shared.lock();
            if !applied.replace(metadata.clone()).is_some_and(|it| Arc::ptr_eq(&it, &metadata)) {
                state.accept_metadata(&metadata, now());
            }
            (state.take_new_senders(), state.review(metadata.failure.as_ref(), now()))
        };
        for broker in new_senders {
            senders.push(shared.spawn("send", sender::run(shared.clone(), broker)));
        }
        tokio::select! {
            biased;
            () = shared.wakeups.review.notified() => {}
            () = updates.changed() => {}
            () = sleep_until(next_review) => {}
        }
    }
}
