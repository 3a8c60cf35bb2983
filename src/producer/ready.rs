//! Choosing the batches that go to one broker next.

use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::messages::produce::PartitionBatch;

use super::delivery::Completion;
use super::partition::Partition;
use super::state::{Shared, State};
use super::topics::Place;

/// A request takes no further batch once it is this large.
const REQUEST_TARGET_BYTES: usize = 1 << 20;

pub(super) type Sent = Vec<(Arc<Completion>, PartitionBatch)>;

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub broker: i32,
    /// Whether it has no request to answer.
    pub is_idle: bool,
}

impl State {
    fn when_ready(
        &self,
        shared: &Shared,
        Target { broker, is_idle }: Target,
    ) -> impl Fn(&Partition) -> Option<Instant> + use<> {
        let is_urgent = self.hurrying > 0 || (is_idle && !shared.config.always_lingers);
        let linger = if is_urgent { Default::default() } else { shared.config.linger };
        let has_identity = self.identity.is_some() || !shared.config.is_idempotent();
        let must_be_added = shared.transactional.as_ref().is_some_and(|t| !t.kip_890);
        move |partition| {
            let may_send = has_identity
                && partition.leader == Some(broker)
                && (partition.in_transaction || !must_be_added);
            may_send.then(|| partition.ready_at(|created| created + linger))?
        }
    }

    /// When the first batch may go. The sender must look again by then.
    pub(super) fn ready_at(
        &mut self,
        shared: &Shared,
        target: Target,
        now: Instant,
    ) -> Option<Instant> {
        let when_ready = self.when_ready(shared, target);
        let first = self.topics.busy().filter_map(|(_, partition)| when_ready(partition)).min();
        if first.is_some_and(|at| at <= now + shared.config.linger) {
            self.looking_soon.insert(target.broker);
        } else {
            self.looking_soon.remove(&target.broker);
        }
        first
    }

    /// One batch of each partition that has one ready, up to the size of a request.
    pub(super) fn take_ready(
        &mut self,
        shared: &Shared,
        target: Target,
        served_last: &mut Place,
        now: Instant,
    ) -> Sent {
        let when_ready = self.when_ready(shared, target);
        let ready = self.topics.busy().filter(|(_, p)| when_ready(p).is_some_and(|at| at <= now));
        let mut ready: Vec<_> = ready.map(|(place, _)| place).collect();
        let passed = ready.partition_point(|place| place <= served_last);
        ready.rotate_left(passed);

        let (mut sent, mut bytes) = (Sent::new(), 0);
        for place in ready {
            let partition = &mut self.topics[place];
            let Some(taken) = partition.take(self.identity) else {
                // Its epochs have run out, so the producer needs another id.
                self.identity = None;
                shared.identity_wanted.notify_one();
                break;
            };
            partition.in_transaction = self.books.transactional;
            (bytes, *served_last) = (bytes + taken.1.batch.plain_len(), place);
            sent.push(taken);
            if bytes >= REQUEST_TARGET_BYTES {
                break;
            }
        }
        sent.sort_by(|a, b| a.0.partition.cmp(&b.0.partition));
        self.requests_in_flight += usize::from(!sent.is_empty());
        sent
    }
}
