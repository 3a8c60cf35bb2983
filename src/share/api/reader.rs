//! The loop behind every call for records: take what is decoded, decode what has arrived, or ask.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::batch::ShareBatch;
use super::holding::RecordLock;
use crate::Result;
use crate::pacer::{Pacer, yield_to_others};
use crate::runtime::now;
use crate::share::core::{Arrival, Next, Pace, Wanted};
use crate::share::shared::Shared;

/// How many records a call takes.
#[derive(Clone, Copy)]
pub enum Appetite {
    /// So many, and more may be acquired ahead for a caller that has been quick.
    Paced(usize),
    /// No more than so many may be acquired.
    Strict(usize),
}

pub struct Reader {
    shared: Arc<Shared>,
    decoded: VecDeque<ShareBatch>,
    arrival: Option<Arrival>,
    pace: Pace,
    pacer: Pacer,
    /// Whether the last call gave an error or the end, either of which may repeat at once, for ever.
    owes_yield: bool,
    /// Whether the state has been told that a call waits.
    is_waiting: bool,
}

impl Reader {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            decoded: VecDeque::new(),
            arrival: None,
            pace: Pace::default(),
            pacer: Pacer::default(),
            owes_yield: false,
            is_waiting: false,
        }
    }

    /// Gives `None` at the end. `take` gets records whose lock is not known to be lost.
    #[inline]
    pub fn poll_next<T>(
        &mut self,
        cx: &mut Context<'_>,
        appetite: Appetite,
        take: impl Fn(&mut ShareBatch) -> Option<T>,
    ) -> Poll<Result<Option<T>>> {
        if self.owes_yield || self.pacer.must_yield(&self.shared.cluster.runtime) {
            self.resume();
            return yield_to_others(cx);
        }
        loop {
            if let Some(taken) = self.take_decoded(&take) {
                return Poll::Ready(Ok(Some(taken)));
            }
            let refilled = std::task::ready!(self.poll_refill(cx, appetite));
            if !matches!(refilled, Ok(true)) {
                self.owes_yield = true;
                return Poll::Ready(refilled.map(|_| None));
            }
        }
    }

    /// Like `poll_next`, but only of what has been acquired already.
    pub fn try_next<T>(
        &mut self,
        take: impl Fn(&mut ShareBatch) -> Option<T>,
    ) -> Result<Option<T>> {
        self.resume();
        loop {
            if let Some(taken) = self.take_decoded(&take) {
                return Ok(Some(taken));
            }
            let arrival = self.arrival.take().or_else(|| self.shared.lock().take_arrival());
            let Some(arrival) = arrival else { return Ok(None) };
            self.unpack(arrival).inspect_err(|_| self.owes_yield = true)?;
        }
    }

    #[inline]
    fn take_decoded<T>(&mut self, take: impl Fn(&mut ShareBatch) -> Option<T>) -> Option<T> {
        while self.decoded.front()?.lock().is_lost() {
            self.decoded.pop_front();
        }
        let batch = self.decoded.front_mut()?;
        let before = batch.len();
        let taken = take(batch);
        let count = before - batch.len();
        self.shared.count_handed_out(count, batch.delivery_count());
        self.pace.count(count, 0);
        if count == before {
            self.decoded.pop_front();
        }
        taken
    }

    #[cold]
    fn resume(&mut self) {
        if std::mem::take(&mut self.owes_yield) {
            self.shared.lock().release_unreadable(now());
        }
    }

    /// Takes one step towards records. Gives `false` at the end.
    #[inline(never)]
    fn poll_refill(&mut self, cx: &mut Context<'_>, appetite: Appetite) -> Poll<Result<bool>> {
        if let Some(arrival) = self.arrival.take() {
            return Poll::Ready(self.unpack(arrival).map(|()| true));
        }
        let (now, most) = (now(), self.shared.config.max_acquired_records);
        let wanted = || {
            let paced = self.pace.end_round(now, most);
            match appetite {
                Appetite::Paced(records) => Wanted { now: records, soon: paced.max(records) },
                Appetite::Strict(records) => Wanted { now: records, soon: records },
            }
        };
        let next = self.shared.lock().next(wanted, cx.waker(), now);
        self.is_waiting = matches!(next, Ok(Next::Wait));
        Poll::Ready(Ok(match next? {
            Next::Arrival(arrival) => {
                self.pace.begin_round(now);
                self.arrival = Some(arrival);
                true
            }
            Next::Wait => return Poll::Pending,
            Next::End => false,
        }))
    }

    fn unpack(&mut self, mut arrival: Arrival) -> Result<()> {
        let mut found = match arrival.lock.loss() {
            None => arrival.unpack(self.shared.config.decode),
            Some(_) => arrival.abandon(),
        };
        self.pace.count(0, found.gap_count());
        let outcome = self.shared.lock().accept_unpacked(&arrival.lock, &mut found, now());
        self.shared.tell_of_batch(&found.pieces, found.sizes);
        let lock = RecordLock { shared: self.shared.clone(), lock: arrival.lock.clone() };
        self.decoded
            .extend(found.pieces.into_iter().map(|piece| ShareBatch::new(piece, lock.clone())));
        self.arrival = Some(arrival).filter(|arrival| !arrival.is_empty());
        outcome
    }

    /// Makes a call that, if it is cancelled, stops records from being acquired for it.
    #[inline]
    pub async fn next<T>(
        &mut self,
        appetite: Appetite,
        take: impl Fn(&mut ShareBatch) -> Option<T>,
    ) -> Result<Option<T>> {
        let call = Call(self);
        std::future::poll_fn(|cx| call.0.poll_next(cx, appetite, &take)).await
    }
}

struct Call<'a>(&'a mut Reader);

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if std::mem::take(&mut self.0.is_waiting) {
            self.0.shared.lock().cancel_call(now());
        }
    }
}
