//! The memory budget, and the line of sends that wait for room in it.
//!
//! Room goes to the first in line, and is kept for it until it comes. So small records cannot
//! starve a large one, and freeing memory wakes only those who can go on.
//!
//! A send that yields to the runtime stops the line meanwhile. Sends that one task polls together
//! would otherwise change their order.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::batch::BATCH_OVERHEAD_BYTES;
use super::effects::Effects;

/// A send that is not being polled loses its turn after holding up the others for this long.
const TURN_LAPSES_AFTER: Duration = Duration::from_secs(1);
/// A line that such a send has stopped moves on this long after the last one has joined it.
const STOP_LAPSES_AFTER: Duration = Duration::from_millis(100);

/// A place in the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

#[derive(Default)]
pub struct Budget {
    limit: usize,
    used: usize,
    /// With the bytes that each needs.
    waiting: BTreeMap<Ticket, (usize, Option<Waker>)>,
    /// Those whose turn has come, and the sum of the bytes that are kept for them.
    called: BTreeMap<Ticket, usize>,
    kept: usize,
    last_ticket: u64,
    stopped_for: Option<Ticket>,
    /// Since when only sends that have not come for their turn have held up the line.
    held_up_since: Option<Instant>,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// What a batch may take beyond the record that it needs room for.
    #[inline]
    pub fn spare(&self) -> usize {
        self.limit.saturating_sub(self.used + self.kept + BATCH_OVERHEAD_BYTES)
    }

    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.used += bytes;
    }

    pub fn release(&mut self, bytes: usize) {
        self.used -= bytes;
    }

    #[inline]
    pub fn has_waiters(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn waiters(&self) -> usize {
        self.waiting.len()
    }

    /// Whether a send that lines up now does so for lack of room, and not only to keep its order.
    pub fn lacks_room_for(&self, size: usize) -> bool {
        let first = self.waiting.first_key_value().map(|(_, (bytes, _))| *bytes);
        first.into_iter().chain([size + BATCH_OVERHEAD_BYTES]).any(|bytes| !self.fits(bytes))
    }

    /// Whether a record of `size` bytes may be queued now. That uses up the turn of its ticket.
    #[inline]
    pub fn admit(&mut self, size: usize, ticket: Option<Ticket>) -> bool {
        ticket.is_some_and(|ticket| self.end_turn(ticket))
            || (!self.has_waiters() && self.fits(size + BATCH_OVERHEAD_BYTES))
    }

    /// For a send that cannot wait. A line that has only stopped for a yield does not keep it out.
    #[inline]
    pub fn has_room_at_once(&self, size: usize) -> bool {
        let bytes = size + BATCH_OVERHEAD_BYTES;
        let in_line = || self.waiting.values().map(|(bytes, _)| bytes).sum::<usize>();
        self.fits(bytes)
            && (!self.has_waiters() || (self.stopped_for.is_some() && self.fits(bytes + in_line())))
    }

    /// With nothing queued there is always room, so that no budget is too small.
    #[inline]
    fn fits(&self, bytes: usize) -> bool {
        let taken = self.used + self.kept;
        taken == 0 || taken + bytes <= self.limit
    }

    pub fn line_up(&mut self, size: usize) -> Ticket {
        self.last_ticket += 1;
        self.held_up_since.take_if(|_| self.stopped_for.is_some());
        self.waiting.insert(Ticket(self.last_ticket), (size + BATCH_OVERHEAD_BYTES, None));
        Ticket(self.last_ticket)
    }

    /// Nobody is called until this ticket is polled or given up.
    pub fn stop_for(&mut self, ticket: Ticket) {
        self.stopped_for = Some(ticket);
    }

    pub fn is_stopped_for(&self, ticket: Ticket) -> bool {
        self.stopped_for == Some(ticket)
    }

    fn end_stop(&mut self, ticket: Ticket, effects: &mut Effects) {
        if self.is_stopped_for(ticket) {
            (self.stopped_for, self.held_up_since) = (None, None);
            self.call_waiters(effects);
        }
    }

    /// Tells whether the wait is over, and keeps `waker` if not.
    pub fn poll(&mut self, ticket: Ticket, waker: &Waker, effects: &mut Effects) -> bool {
        self.end_stop(ticket, effects);
        self.waiting.get_mut(&ticket).map(|(_, parked)| effects.park(parked, waker)).is_none()
    }

    pub fn leave(&mut self, ticket: Ticket, effects: &mut Effects) {
        if let Some((_, mut parked)) = self.waiting.remove(&ticket) {
            effects.wake_parked(&mut parked);
        }
        self.end_turn(ticket);
        self.end_stop(ticket, effects);
    }

    fn end_turn(&mut self, ticket: Ticket) -> bool {
        let Some(bytes) = self.called.remove(&ticket) else { return false };
        self.kept -= bytes;
        self.held_up_since = None;
        true
    }

    /// Calls the first in line for as long as there is room for it.
    pub fn call_waiters(&mut self, effects: &mut Effects) {
        while self.stopped_for.is_none()
            && self.waiting.first_key_value().is_some_and(|(_, (bytes, _))| self.fits(*bytes))
            && let Some((ticket, (bytes, mut parked))) = self.waiting.pop_first()
        {
            self.kept += bytes;
            self.called.insert(ticket, bytes);
            effects.wake_parked(&mut parked);
        }
    }

    /// For when every send is refused.
    pub fn dismiss_waiters(&mut self, effects: &mut Effects) {
        for (_, mut parked) in std::mem::take(&mut self.waiting).into_values() {
            effects.wake_parked(&mut parked);
        }
    }

    /// Whether `lapse_turns` must be called to start its timer.
    pub fn is_newly_held_up(&self) -> bool {
        self.is_held_up() && self.held_up_since.is_none()
    }

    fn is_held_up(&self) -> bool {
        self.has_waiters() && (self.stopped_for.is_some() || (self.used == 0 && self.kept > 0))
    }

    /// Takes back the room of those who have not come for it. It gives when to call again.
    pub fn lapse_turns(&mut self, now: Instant) -> Option<Instant> {
        self.held_up_since = self.is_held_up().then(|| self.held_up_since.unwrap_or(now));
        let patience = self.stopped_for.map_or(TURN_LAPSES_AFTER, |_| STOP_LAPSES_AFTER);
        let deadline = self.held_up_since? + patience;
        if now < deadline {
            return Some(deadline);
        }
        self.held_up_since = None;
        if self.stopped_for.take().is_none() {
            (self.called, self.kept) = Default::default();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::start;

    fn is_called(budget: &mut Budget, ticket: Ticket) -> bool {
        budget.call_waiters(&mut Effects::default());
        budget.poll(ticket, Waker::noop(), &mut Effects::default())
    }

    #[test]
    fn a_small_record_waits_behind_a_large_one_although_it_would_fit() {
        let mut budget = Budget::new(10_000);
        budget.charge(8000);
        assert!(budget.admit(100, None) && !budget.admit(9000, None));
        let (large, small) = (budget.line_up(9000), budget.line_up(1000));
        assert!(!budget.admit(100, None) && !is_called(&mut budget, small));
        budget.release(7500);
        assert!(is_called(&mut budget, large) && !is_called(&mut budget, small));
        assert!(budget.admit(9000, Some(large)));
    }

    #[test]
    fn leaving_the_line_or_a_turn_lets_the_next_go_on() {
        let mut budget = Budget::new(1);
        let [first, second, third] = [(); 3].map(|()| budget.line_up(50));
        assert!(is_called(&mut budget, first));
        [second, first].into_iter().for_each(|it| budget.leave(it, &mut Effects::default()));
        assert!(is_called(&mut budget, third));
    }

    #[test]
    fn a_stopped_line_moves_on_when_its_first_comes_back_or_leaves_or_stays_away() {
        let endings: [fn(&mut Budget, Ticket); 3] = [
            |budget, first| assert!(is_called(budget, first)),
            |budget, first| budget.leave(first, &mut Effects::default()),
            |budget, _| {
                let deadline = budget.lapse_turns(start());
                assert_eq!(budget.lapse_turns(deadline.unwrap()), None);
            },
        ];
        for end in endings {
            let mut budget = Budget::new(10_000);
            let first = budget.line_up(50);
            budget.stop_for(first);
            assert!(!budget.admit(50, None));
            let second = budget.line_up(50);
            assert!(!is_called(&mut budget, second) && budget.is_newly_held_up());
            end(&mut budget, first);
            assert!(is_called(&mut budget, second));
        }
    }

    #[test]
    fn a_turn_that_nobody_comes_for_lapses() {
        let (mut budget, now) = (Budget::new(1), start());
        let (absent, waiting) = (budget.line_up(50), budget.line_up(50));
        assert!(!is_called(&mut budget, waiting) && budget.is_newly_held_up());
        let deadline = budget.lapse_turns(now).unwrap();
        assert_eq!(budget.lapse_turns(deadline), None);
        assert!(is_called(&mut budget, waiting) && !budget.admit(50, Some(absent)));
    }
}
