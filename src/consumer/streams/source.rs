//! Driving a consumer from `poll_next`, with no allocation unless it has to wait.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;

use super::PendingRecord;
use crate::Result;
use crate::consumer::poll::{Reader, Scope, Step};
use crate::consumer::state::{Shared, State};

pub(super) struct Source {
    pub shared: Arc<Shared>,
    reader: Reader,
    waiting: Option<BoxFuture<'static, ()>>,
}

/// What one look at the state finds.
pub(super) enum Found<T> {
    Item(T),
    Step(Step),
    End,
}

impl Source {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, reader: Reader::default(), waiting: None }
    }

    /// `has_ended` is asked under the same lock as the record is taken.
    pub fn poll_record(
        &mut self,
        cx: &mut Context<'_>,
        scope: Scope<'_>,
        has_ended: impl Fn(&State) -> bool,
    ) -> Poll<Option<Result<PendingRecord>>> {
        self.poll_with(cx, |reader, shared, state| {
            if has_ended(state) {
                return Ok(Found::End);
            }
            Ok(match reader.step(shared, state, scope, 1)? {
                Step::Records(batch, Some(hold)) => {
                    Found::Item(PendingRecord::hand_out(batch, hold, shared, state))
                }
                Step::End => Found::End,
                step => Found::Step(step),
            })
        })
    }

    pub fn poll_with<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut look: impl FnMut(&mut Reader, &Arc<Shared>, &mut State) -> Result<Found<T>>,
    ) -> Poll<Option<Result<T>>> {
        if self.reader.take_yield() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        loop {
            if let Some(waiting) = &mut self.waiting {
                ready!(waiting.as_mut().poll(cx));
                self.waiting = None;
            }
            let mut state = self.shared.lock();
            let found = if state.closed {
                Ok(Found::End)
            } else {
                look(&mut self.reader, &self.shared, &mut state)
            };
            if let Ok(Found::Step(Step::Wait)) = found {
                // Made before the lock is released, so that no wake-up is missed.
                let deliverable = self.shared.deliverable.clone().notified_owned();
                self.waiting = Some(Box::pin(self.shared.wait_as_reader(&state, deliverable)));
            }
            drop(state);
            match found {
                Ok(Found::Item(item)) => return Poll::Ready(Some(Ok(item))),
                Ok(Found::End) => return Poll::Ready(None),
                Ok(Found::Step(Step::Decode(job))) => {
                    if !self.reader.decode(&self.shared, job) {
                        cx.waker().wake_by_ref();
                        return Poll::Pending;
                    }
                }
                Ok(Found::Step(_)) => {}
                Err(error) => {
                    self.reader.owe_yield();
                    return Poll::Ready(Some(Err(error)));
                }
            }
        }
    }
}
