//! One turn of a poll: take what is next in a queue, and run the callback that it calls for.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use super::shared::Shared;
use super::state::{Handout, MAIN, QueueId, Step, WaiterId};
use super::{BaseConsumer, ConsumerContext};
use crate::client::Notice;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use crate::message::BorrowedMessage;
use crate::runtime;
use crate::topic_partition_list::{Entry, Offset, TopicPartitionList};
use crate::types::RDKafkaRespErr;
use crate::util::Timeout;

pub enum Turn<'a> {
    Result(KafkaResult<BorrowedMessage<'a>>),
    /// A rebalance or a commit was served. That ends a poll with a timeout, so that the program
    /// can act on it.
    GroupCallback,
    OtherCallback,
    Empty,
}

/// Takes from one queue, and holds a place among its waiters once it has had to wait.
pub struct Poller<'a, C: ConsumerContext> {
    consumer: &'a BaseConsumer<C>,
    queue: QueueId,
    place: Option<WaiterId>,
}

impl<'a, C: ConsumerContext> Poller<'a, C> {
    pub fn new(consumer: &'a BaseConsumer<C>, queue: QueueId) -> Self {
        Self { consumer, queue, place: None }
    }

    #[inline]
    pub fn block(mut self, timeout: Timeout) -> Option<KafkaResult<BorrowedMessage<'a>>> {
        match self.turn(None) {
            Turn::Result(result) => Some(result),
            first => self.block_after(first, timeout),
        }
    }

    fn block_after(
        mut self,
        mut turn: Turn<'a>,
        timeout: Timeout,
    ) -> Option<KafkaResult<BorrowedMessage<'a>>> {
        let deadline = runtime::deadline(timeout);
        loop {
            match turn {
                Turn::Result(result) => return Some(result),
                Turn::GroupCallback if timeout != Timeout::Never => return None,
                _ if deadline.is_some_and(|at| at <= std::time::Instant::now()) => return None,
                _ => {}
            }
            // Callbacks run outside the wait, which would lift tokio's budget for them.
            let ready =
                poll_fn(|cx| self.take(Some(cx.waker())).map_or(Poll::Pending, Poll::Ready));
            let next = runtime::park_on(ready, deadline)?;
            turn = self.serve(next);
        }
    }

    /// After [`Turn::Empty`], `waker` is woken when there may be more.
    #[inline]
    pub fn turn(&mut self, waker: Option<&Waker>) -> Turn<'a> {
        match self.take(waker) {
            Some(Next::Handout(Handout::Record(record))) => {
                Turn::Result(Ok(BorrowedMessage::fetched(record)))
            }
            Some(other) => self.serve(other),
            None => Turn::Empty,
        }
    }

    #[inline]
    fn take(&mut self, waker: Option<&Waker>) -> Option<Next> {
        let Self { consumer: BaseConsumer { shared, .. }, queue, place } = self;
        let notices = &shared.core.notices;
        let notice = || (*queue == MAIN && !notices.is_empty()).then(|| notices.pop())?;
        if let Some(notice) = notice() {
            shared.change(|state| state.note_poll());
            return Some(Next::Notice(Box::new(notice)));
        }
        let handout = shared.change(|state| {
            let handout = state.hand_out(*queue);
            if let (None, Some(waker)) = (&handout, waker) {
                state.wait_for(*queue, place, waker);
            }
            handout
        });
        // A notice that was posted just before the waker was kept has woken nobody.
        handout.map(Next::Handout).or_else(|| notice().map(Box::new).map(Next::Notice))
    }

    #[cold]
    fn serve(&self, next: Next) -> Turn<'a> {
        match next {
            Next::Handout(Handout::Record(record)) => {
                Turn::Result(Ok(BorrowedMessage::fetched(record)))
            }
            Next::Handout(Handout::EndOfPartition { partition, offset }) => {
                let reason = format!("reached the end of partition {partition} at offset {offset}");
                self.notify(Notice::Error { code: Code::PartitionEOF, reason, is_fatal: false });
                Turn::Result(Err(KafkaError::PartitionEOF(partition)))
            }
            Next::Handout(Handout::Error(error)) => {
                let (code, reason) = *error;
                self.notify(Notice::Error { code, reason, is_fatal: false })
            }
            Next::Handout(Handout::Rebalance(step)) => self.rebalance(*step),
            Next::Handout(Handout::Committed(report)) => {
                let (result, offsets) = *report;
                let result = result.map_err(KafkaError::ConsumerCommit);
                self.consumer.client.context().commit_callback(result, &offsets);
                Turn::GroupCallback
            }
            Next::Notice(notice) => self.notify(*notice),
        }
    }

    /// An error goes to the context, and then to the caller as well.
    fn notify(&self, notice: Notice) -> Turn<'a> {
        self.consumer.client.serve(&notice);
        match notice {
            Notice::Error { code, is_fatal: true, .. } => {
                Turn::Result(Err(KafkaError::MessageConsumptionFatal(code)))
            }
            Notice::Error { code, .. } => Turn::Result(Err(KafkaError::MessageConsumption(code))),
            _ => Turn::OtherCallback,
        }
    }

    fn rebalance(&self, step: Step) -> Turn<'a> {
        let _in_callback = InCallback(&self.consumer.shared);
        let kind = match step.is_assignment() {
            true => RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS,
            false => RDKafkaRespErr::RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS,
        };
        let entries = step.partitions.iter();
        let entries = entries.map(|it| Entry::new(it.topic(), it.partition(), Offset::Invalid));
        let mut list = TopicPartitionList::from_iter(entries);
        self.consumer.client.context().rebalance(self.consumer, kind, &mut list);
        Turn::GroupCallback
    }
}

impl<C: ConsumerContext> Drop for Poller<'_, C> {
    #[inline]
    fn drop(&mut self) {
        if let Some(place) = self.place {
            // The waker is dropped after unlocking, since that may drop a task.
            self.consumer.shared.change(|state| state.stop_waiting(self.queue, place));
        }
    }
}

enum Next {
    Handout(Handout),
    Notice(Box<Notice>),
}

/// Ends a rebalance callback even if it panics, so that the consumer can still be closed.
struct InCallback<'a>(&'a Shared);

impl Drop for InCallback<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.end_callback());
    }
}

/// Has `callback` called whenever the queue stops being empty.
pub fn set_nonempty_callback(
    shared: &Shared,
    queue: QueueId,
    callback: impl Fn() + Send + Sync + 'static,
) {
    let waker = Waker::from(Arc::new(Callback(callback)));
    shared.change(|state| state.set_nonempty_callback(queue, Some(waker)));
}

struct Callback<F>(F);

impl<F: Fn()> Wake for Callback<F> {
    fn wake(self: Arc<Self>) {
        (self.0)();
    }
}
