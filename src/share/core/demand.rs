//! Whether the application is waiting for records. Nothing is acquired unless it is.

use std::task::Waker;
use std::time::{Duration, Instant};

/// A call that is cancelled at once, as by a timeout of zero, must still lead to a fetch.
const AFTER_CANCELLING: Duration = Duration::from_millis(100);

const ANSWER_PROBE_WITHIN: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wanted {
    /// How many records the call takes.
    pub now: usize,
    /// That, and as many as the application's pace says that it will take at once afterwards.
    pub soon: usize,
}

#[derive(Default)]
pub struct Demand {
    wanted: Option<Wanted>,
    /// Set once the call has been cancelled.
    lapses: Option<Instant>,
    reader: Option<Waker>,
    /// When the reader was woken to show that it still waits, if it has not done so yet.
    probed: Option<Instant>,
}

impl Demand {
    /// Tells whether this is news for the sessions.
    pub fn ask(&mut self, wanted: Wanted, waker: &Waker) -> bool {
        self.wait(waker);
        let was_cancelled = self.lapses.take().is_some();
        self.wanted.replace(wanted) != Some(wanted) || was_cancelled
    }

    pub fn wait(&mut self, waker: &Waker) {
        (self.reader, self.probed) = (Some(waker.clone()), None);
    }

    pub fn cancel(&mut self, now: Instant) {
        self.lapses = Some(now + AFTER_CANCELLING);
    }

    /// Nothing tells a stream that its caller has gone. So a reader that waits is woken now and
    /// then, and counts as cancelled unless it asks again. Gives whom to wake.
    pub fn probe(&mut self, now: Instant) -> Option<Waker> {
        if self.is_firm() && now >= *self.probed.get_or_insert(now) + ANSWER_PROBE_WITHIN {
            self.cancel(now);
        }
        self.reader.clone().filter(|_| self.is_firm())
    }

    /// There is something for the reader, which asks again if it wants more. Gives whom to wake.
    pub fn end(&mut self) -> Option<Waker> {
        self.wanted = None;
        self.reader.take()
    }

    pub fn wanted(&self, now: Instant) -> Option<Wanted> {
        self.wanted.filter(|_| self.lapses.is_none_or(|lapses| now < lapses))
    }

    /// Whether a call is still waiting.
    pub fn is_firm(&self) -> bool {
        self.wanted.is_some() && self.lapses.is_none()
    }
}
