//! What has been settled and is on its way to a broker, and who waits to hear of it.

use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

use futures_util::task::AtomicWaker;
use gracchus_protocol::messages::share::AcknowledgeType;

use super::offsets::Offsets;
use crate::Result;

/// What becomes of a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It is done, and does not come again.
    Accept,
    /// It goes back to the group, unless this was its last delivery.
    Release,
    /// It cannot be done, and does not come again. The group may keep it as a dead letter.
    Reject,
}

impl Verdict {
    pub(super) fn on_the_wire(self) -> AcknowledgeType {
        match self {
            Self::Accept => AcknowledgeType::Accept,
            Self::Release => AcknowledgeType::Release,
            Self::Reject => AcknowledgeType::Reject,
        }
    }
}

/// Consecutive offsets that are acknowledged alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub offsets: Offsets,
    pub kind: AcknowledgeType,
}

/// Acknowledgements of one acquisition. They travel together, and so share one outcome.
#[derive(Default)]
pub struct Acknowledgements {
    pub runs: Vec<Run>,
    pub receipts: Vec<Arc<Receipt>>,
    /// Whether an attempt that was not confirmed may have taken effect.
    pub is_in_doubt: bool,
}

impl Acknowledgements {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    #[inline]
    pub fn push(&mut self, next: Run) {
        match self.runs.last_mut() {
            Some(last) if last.kind == next.kind && last.offsets.end == next.offsets.start => {
                last.offsets.end = next.offsets.end;
            }
            _ => self.runs.push(next),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.receipts.extend(other.receipts);
        self.is_in_doubt |= other.is_in_doubt;
    }
}

/// Where the outcome of some acknowledgements is left for one who waits for it.
#[derive(Default)]
pub struct Receipt {
    outcome: OnceLock<Result<()>>,
    waker: AtomicWaker,
}

impl Receipt {
    /// Gives whom to wake.
    pub(super) fn fill(&self, outcome: Result<()>) -> Option<Waker> {
        self.outcome.get_or_init(|| outcome);
        self.waker.take()
    }

    pub fn poll(&self, waker: &Waker) -> Poll<Result<()>> {
        self.waker.register(waker);
        self.outcome.get().cloned().map_or(Poll::Pending, Poll::Ready)
    }
}
