//! One partition's messages while the native producer has them.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::FutureExt;
use gracchus::{Delivery, DeliveryGroup, GroupOutcome};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{MissedTickBehavior, interval};

use super::holding::MISSING_TOPIC_INTERVAL;
use super::{Outbox, State};
use crate::producer::messages::{Amount, Fate, Messages, Outgoing, Reports};
use crate::runtime::lock;

pub(super) struct Lane {
    topic: Arc<str>,
    batches: VecDeque<Batch>,
    /// The size of the last batch. The next starts with that much room, and is seldom moved to grow.
    last_size: Amount,
    waker: Waker,
    pub written: Amount,
    pub failed: usize,
}

/// Copies of the messages in one native batch.
struct Batch {
    deliveries: DeliveryGroup,
    messages: Messages,
}

struct LaneWaker(usize, UnboundedSender<usize>);

impl Wake for LaneWaker {
    fn wake(self: Arc<Self>) {
        // The producer may be gone.
        let _ = self.1.send(self.0);
    }
}

impl Lane {
    pub fn new(topic: Arc<str>, number: usize, woken: UnboundedSender<usize>) -> Self {
        let waker = Waker::from(Arc::new(LaneWaker(number, woken)));
        let (batches, last_size, written, failed) = Default::default();
        Self { topic, batches, last_size, waker, written, failed }
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub fn waiting(&self) -> Amount {
        let amounts = || self.batches.iter().map(|batch| batch.messages.amount());
        let messages = amounts().map(|amount| amount.messages).sum();
        Amount { messages, bytes: amounts().map(|amount| amount.bytes).sum() }
    }

    /// Tells whether the lane was empty. Nothing wakes it then until it has been collected from.
    #[inline]
    pub fn push(&mut self, delivery: Delivery, message: &mut Outgoing<'_>) -> bool {
        let Some(last) = self.batches.back_mut() else {
            self.begin_batch(delivery, message);
            return true;
        };
        match last.deliveries.join(delivery) {
            Ok(()) => last.messages.push(message),
            Err(delivery) => self.begin_batch(delivery, message),
        }
        false
    }

    #[cold]
    fn begin_batch(&mut self, delivery: Delivery, message: &mut Outgoing<'_>) {
        if let Some(last) = self.batches.back_mut() {
            let size = last.messages.amount();
            // A stuck partition keeps many batches, which must not each keep room that they never used.
            if size.bytes < self.last_size.bytes / 2 || size.messages < self.last_size.messages / 2
            {
                last.messages.shrink_to_fit();
            }
            self.last_size = size;
        }
        let mut messages = Messages::with_room_for(self.last_size);
        messages.push(message);
        self.batches.push_back(Batch { deliveries: delivery.into(), messages });
    }

    /// Takes out the batch at `place`, if it has ended.
    fn take_ended(&mut self, place: usize) -> Option<(Messages, Vec<GroupOutcome>)> {
        let deliveries = &mut self.batches.get_mut(place)?.deliveries;
        let Poll::Ready(outcomes) = deliveries.poll_unpin(&mut Context::from_waker(&self.waker))
        else {
            return None;
        };
        let messages = self.batches.remove(place)?.messages;
        if self.batches.is_empty() {
            self.last_size = messages.amount();
        }
        Some((messages, outcomes))
    }
}

/// The task that moves ended batches to the inbox, whether or not the application polls.
pub(super) async fn collect(outbox: Weak<Outbox>, mut woken: UnboundedReceiver<usize>) {
    let mut checks = interval(MISSING_TOPIC_INTERVAL);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let lane = tokio::select! {
            Some(lane) = woken.recv() => Some(lane),
            _ = checks.tick() => None,
        };
        // The first tick can come while the outbox is being built. Dropping it ends this task.
        let Some(outbox) = outbox.upgrade() else { continue };
        match lane {
            Some(lane) => outbox.collect_oldest(&mut lock(&outbox.state), lane),
            None => outbox.keep_missing_topics(),
        }
    }
}

impl Outbox {
    /// Only the oldest batch is watched, which keeps a partition's reports in order.
    pub(super) fn collect_oldest(&self, state: &mut State, lane: usize) {
        while let Some(ended) = state.lanes[lane].take_ended(0) {
            self.report(state, lane, ended, false);
        }
    }

    /// After a purge, which can end a batch before an older one.
    pub(super) fn collect_all(&self, state: &mut State, in_flight_too: bool) {
        for lane in 0..state.lanes.len() {
            let mut place = 0;
            while place < state.lanes[lane].batches.len() {
                match state.lanes[lane].take_ended(place) {
                    Some(ended) => self.report(state, lane, ended, in_flight_too),
                    None => place += 1,
                }
            }
        }
    }

    fn report(
        &self,
        state: &mut State,
        number: usize,
        (messages, outcomes): (Messages, Vec<GroupOutcome>),
        in_flight_too: bool,
    ) {
        let (amount, mut failed) = (messages.amount(), 0);
        let fate_of = |outcome: &GroupOutcome| {
            let Some(error) = outcome.error() else {
                return (outcome.records(), Fate::written(outcome));
            };
            failed += outcome.records();
            let code = self.note_failure(state, error, in_flight_too);
            (outcome.records(), Fate::failed(outcome.topic_partition().partition(), code))
        };
        let fates = outcomes.iter().map(fate_of).collect();
        let lane = &mut state.lanes[number];
        let written = amount.messages - failed;
        lane.failed += failed;
        lane.written.messages += written;
        lane.written.bytes +=
            (amount.bytes as u64 * written as u64 / amount.messages as u64) as usize;
        if failed == 0 && !self.settings.reports_successes {
            state.unreported.extend(messages.opaques());
            return self.inbox.release(messages.charge());
        }
        self.inbox.post(Reports { topic: lane.topic.clone(), lane: Some(number), messages, fates });
    }
}
