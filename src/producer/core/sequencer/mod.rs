//! One partition's sequence numbers, and the batches that have been sent and have not ended.
//!
//! A leader takes a batch only if its number is the next one. It knows a retry for a duplicate if
//! that is among the producer's last five batches, but after a restart only if it is the very last.
//! So "out of sequence" does not mean "not written", and these rules follow:
//!
//! - A batch is *in doubt* once an attempt may have written it. It is then never renumbered.
//! - When such a batch is out of sequence, those in doubt behind it are sent again, one by one. If
//!   the leader confirms one at an offset that leaves room for the earlier ones, it has those too.
//! - That proves nothing of a batch that was refused while later ones were on their way. A leader
//!   that did not know the producer, as in a topic that was created again, took those without it.
//! - If it confirms none, nobody can tell, and they fail as perhaps written. Those that are not in
//!   doubt start again under a new epoch.

mod proof;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::transactions::Identity;
use gracchus_protocol::records::Numbering;
use proof::{LogMark, after};

use super::batch::{Age, Batch, Cut, Settlement};
use crate::Error;
use crate::producer::completion::{Completion, Outcome, Placement};

/// A running leader remembers this many batches of a producer.
const MAX_IN_FLIGHT: usize = 5;
/// A leader forgets a producer that is idle for long, and would then take any number from it.
const IN_STEP_FOR: Duration = Duration::from_secs(10);

pub struct Sequencer {
    /// Only a coordinator can give a transactional producer a new epoch.
    is_transactional: bool,
    /// In the order of their numbers, which are all of one epoch.
    window: VecDeque<Sent>,
    /// The numbers of the next new batch.
    next: Option<Numbering>,
    /// A number was given up, so the leader may take no later one of this epoch.
    has_gap: bool,
    /// Batches overlap only for a while after a success. A leader that does not know the producer
    /// takes any number, so a second batch could overtake a failed first.
    in_step_until: Option<Instant>,
    /// The end of the last batch that was confirmed in its turn.
    confirmed: Option<LogMark>,
}

struct Sent {
    batch: Batch,
    /// `None` without idempotence.
    numbering: Option<Numbering>,
    status: Status,
    doubt: Doubt,
    /// It was refused while later batches were in flight, so the log may have them and lack it.
    may_be_passed_over: bool,
    overtaken: Option<Overtaken>,
}

enum Status {
    InFlight,
    AwaitingRetry,
    /// It was refused as out of sequence in its turn, and waits for what later batches show.
    OutOfSequence(Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// It is a piece of a batch that may be in the log.
    Inherited,
    Own,
}

/// What it means for a batch that a later one was confirmed first.
enum Overtaken {
    Written(Placement),
    Unproven,
}

/// What may be sent next.
pub enum Turn<'a> {
    Retry(&'a Batch),
    NewBatch,
}

/// What `resolve` has found to be refused for good.
pub struct Refused {
    pub error: Error,
    /// They are not in the log, and can be sent again under new numbers.
    pub batches: Vec<Batch>,
    /// It was our own gap that the leader met, so there is no reason to back off.
    pub was_expected: bool,
}

/// Sending.
impl Sequencer {
    pub fn new(is_transactional: bool) -> Self {
        let (window, next, has_gap, in_step_until, confirmed) = Default::default();
        Self { is_transactional, window, next, has_gap, in_step_until, confirmed }
    }

    pub fn oldest(&self) -> Option<Age> {
        self.window.front().map(|sent| sent.batch.age())
    }

    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    pub fn has_in_flight(&self) -> bool {
        self.window.iter().any(Sent::is_in_flight)
    }

    /// The batches that wait to be sent again, in order.
    pub fn awaiting_retry(&self) -> impl Iterator<Item = &Batch> {
        self.window.iter().filter(|sent| !sent.is_in_flight()).map(|sent| &sent.batch)
    }

    pub fn has_doubt(&self) -> bool {
        self.window.iter().any(Sent::may_be_written)
    }

    /// `None` if an answer must come first.
    pub fn turn(&self, now: Instant) -> Option<Turn<'_>> {
        let place = self.next_retry().unwrap_or(self.window.len());
        let is_in_step = self.in_step_until.is_some_and(|until| now < until) && !self.has_gap;
        if self.has_in_flight() && !(is_in_step && place < MAX_IN_FLIGHT) {
            return None;
        }
        Some(self.window.get(place).map_or(Turn::NewBatch, |sent| Turn::Retry(&sent.batch)))
    }

    fn next_retry(&self) -> Option<usize> {
        self.window.iter().position(|sent| matches!(sent.status, Status::AwaitingRetry))
    }

    /// Whether a new batch needs an epoch beyond the last, and so another producer id.
    pub fn has_used_up(&self, identity: Identity) -> bool {
        let is_last =
            |next: Numbering| next.producer_id == identity.producer_id && next.epoch == i16::MAX;
        self.has_gap && self.next.is_some_and(is_last)
    }

    /// Gives a batch its numbers, and makes it the next to be sent. It must be a new batch's turn.
    pub fn add(&mut self, batch: Batch, identity: Option<Identity>) {
        let numbering = identity.map(|Identity { producer_id, epoch }| match self.next {
            Some(next) if !self.has_gap => next,
            // A leader keeps epochs by partition, so each can start again by itself.
            Some(next) if next.producer_id == producer_id => {
                Numbering { producer_id, epoch: next.epoch + 1, sequence: 0 }
            }
            _ => Numbering { producer_id, epoch, sequence: 0 },
        });
        if std::mem::take(&mut self.has_gap) {
            self.in_step_until = None;
        }
        self.next = numbering.map(|numbering| after(numbering, batch.count()));
        self.window.push_back(Sent::new(batch, numbering, Doubt::None));
    }

    /// Puts the batch whose turn it is in flight.
    pub fn send(&mut self) -> Option<(&mut Batch, Option<Numbering>)> {
        let place = self.next_retry()?;
        let sent = &mut self.window[place];
        sent.status = Status::InFlight;
        Some((&mut sent.batch, sent.numbering))
    }
}

/// Answers. Each takes the batch's place in the window, and must be followed by `resolve`.
impl Sequencer {
    /// `None` if the batch has been given up meanwhile.
    pub fn find(&self, completion: &Arc<Completion>) -> Option<(usize, &Batch)> {
        let mut batches = self.window.iter().map(|sent| &sent.batch).enumerate();
        batches.find(|(_, batch)| Arc::ptr_eq(batch.completion(), completion))
    }

    pub fn confirm(
        &mut self,
        place: usize,
        at: Placement,
        now: Instant,
        settlement: &mut Settlement,
    ) {
        let Some(Sent { batch, numbering, .. }) = self.window.remove(place) else { return };
        if let Some(numbering) = numbering {
            for earlier in self.window.range_mut(..place).filter(|it| it.overtaken.is_none()) {
                let can_be_proved = earlier.doubt != Doubt::None && !earlier.may_be_passed_over;
                let own = earlier.numbering.filter(|_| can_be_proved);
                let proof = own.and_then(|own| proof::of(own, (numbering, at), self.confirmed));
                earlier.overtaken = Some(proof.map_or(Overtaken::Unproven, Overtaken::Written));
            }
            // Its numbers were still free, so the batch that it was split from is not written.
            for sent in self.window.range_mut(place..).filter(|it| it.batch.age() == batch.age()) {
                sent.doubt = if sent.doubt == Doubt::Own { Doubt::Own } else { Doubt::None };
            }
            self.in_step_until = (place == 0).then_some(now + IN_STEP_FOR);
            if place == 0 {
                self.confirmed = LogMark::after(numbering, batch.count(), at);
            }
        }
        settlement.ended.push((batch, Outcome::Written(at)));
    }

    /// An attempt has failed, and the batch is to be sent again unless another call follows.
    pub fn note_failure(&mut self, place: usize, leaves_doubt: bool) {
        let sent = &mut self.window[place];
        sent.status = Status::AwaitingRetry;
        sent.doubt = if leaves_doubt { Doubt::Own } else { sent.doubt };
        self.in_step_until = None;
    }

    /// The failure was an error in the leader's answer, and not the lack of an answer.
    pub fn note_refusal(&mut self, place: usize) {
        let is_followed = self.window.range(place + 1..).any(Sent::is_in_flight);
        self.window[place].may_be_passed_over |= is_followed;
    }

    /// Tells whether the batch has numbers that the refusal can be about.
    pub fn note_out_of_sequence(&mut self, place: usize, error: &Error) -> bool {
        // Otherwise it only follows one that has yet to be written.
        let was_its_turn = self.window.range(..place).all(|sent| sent.refusal().is_some());
        let sent = &mut self.window[place];
        if was_its_turn && sent.numbering.is_some() {
            sent.status = Status::OutOfSequence(error.clone());
        }
        sent.numbering.is_some()
    }

    /// The leader has changed or failed, so what it has said may not hold for the next attempt.
    pub fn lose_step(&mut self) {
        self.in_step_until = None;
        for sent in self.window.iter_mut().filter(|sent| sent.refusal().is_some()) {
            sent.status = Status::AwaitingRetry;
        }
    }

    /// The pieces keep the batch's numbers, so those behind it stay valid.
    pub fn split(&mut self, place: usize, cut: Cut, settlement: &mut Settlement) {
        let Some(Sent { batch, mut numbering, doubt, may_be_passed_over, overtaken, .. }) =
            self.window.remove(place)
        else {
            return;
        };
        let later = self.window.split_off(place);
        for piece in batch.split(cut, settlement) {
            let following = numbering.map(|numbering| after(numbering, piece.count()));
            let piece = Sent::new(piece, numbering, doubt.min(Doubt::Inherited));
            let overtaken = overtaken.as_ref().map(|_| Overtaken::Unproven);
            self.window.push_back(Sent { may_be_passed_over, overtaken, ..piece });
            numbering = following;
        }
        self.window.extend(later);
    }

    pub fn fail(&mut self, place: usize, error: &Error, settlement: &mut Settlement) {
        let Some(sent) = self.window.remove(place) else { return };
        self.has_gap |= sent.numbering.is_some();
        let may_be_written = sent.may_be_written();
        sent.batch.fail(error, may_be_written, settlement);
    }

    /// Gives how many of the batch's failures have been counted.
    pub fn count_failure(&mut self, place: usize) -> u32 {
        self.window[place].batch.count_failure()
    }

    /// Fails either the batches that are in flight, or the others.
    pub fn fail_all(&mut self, in_flight: bool, error: &Error, settlement: &mut Settlement) {
        while let Some(place) = self.window.iter().position(|it| it.is_in_flight() == in_flight) {
            self.fail(place, error, settlement);
            self.lose_step();
        }
    }

    /// Ends the batches that are out of sequence, as far as can be told by now.
    pub fn resolve(&mut self, settlement: &mut Settlement) -> Option<Refused> {
        while self.window.front().is_some_and(|it| it.refusal().is_some() && it.overtaken.is_some())
        {
            match self.window.pop_front()? {
                Sent { batch, overtaken: Some(Overtaken::Written(at)), .. } => {
                    settlement.ended.push((batch, Outcome::Written(at)));
                }
                // Sending it again would put it behind the later one.
                sent => sent.give_up(settlement),
            }
        }
        let error = self.window.front()?.refusal()?.clone();
        if self.window.iter().any(|sent| sent.refusal().is_none() && sent.may_be_written()) {
            return None;
        }
        let was_expected = std::mem::replace(&mut self.has_gap, true);
        let mut batches = Vec::new();
        for sent in std::mem::take(&mut self.window) {
            match sent.may_be_written() {
                true => sent.give_up(settlement),
                false if self.is_transactional => sent.batch.fail(&error, false, settlement),
                false => batches.push(sent.batch),
            }
        }
        Some(Refused { error, batches, was_expected })
    }
}

/// Starting again.
impl Sequencer {
    /// For a transactional producer's new epoch. No batch may be left.
    pub fn restart(&mut self) {
        *self = Self::new(self.is_transactional);
    }

    /// The topic has been created again, and nothing is in flight. A batch in doubt may have gone
    /// with the old one, and fails. The others are given back, without their numbers.
    pub fn leave_topic(&mut self, error: &Error, settlement: &mut Settlement) -> Vec<Batch> {
        // A request that named the topic may have reached the new one already, so no number that was
        // written is used again. A transaction has only its epoch, and goes on in that.
        let is_unwritten = |sent: &Sent| !sent.may_be_written() && sent.overtaken.is_none();
        if self.is_transactional && self.window.iter().all(is_unwritten) {
            self.next = self.window.front().map_or(self.next, |first| first.numbering);
        } else {
            self.has_gap |= self.next.is_some();
        }
        (self.in_step_until, self.confirmed) = (None, None);
        let mut batches = Vec::new();
        for sent in std::mem::take(&mut self.window) {
            match is_unwritten(&sent) {
                true => batches.push(sent.batch),
                false => sent.batch.fail(error, sent.doubt != Doubt::None, settlement),
            }
        }
        batches
    }
}

impl Sent {
    fn new(batch: Batch, numbering: Option<Numbering>, doubt: Doubt) -> Self {
        Self {
            batch,
            numbering,
            status: Status::AwaitingRetry,
            doubt,
            may_be_passed_over: false,
            overtaken: None,
        }
    }

    fn is_in_flight(&self) -> bool {
        matches!(self.status, Status::InFlight)
    }

    fn may_be_written(&self) -> bool {
        self.is_in_flight() || self.doubt != Doubt::None
    }

    fn refusal(&self) -> Option<&Error> {
        match &self.status {
            Status::OutOfSequence(error) => Some(error),
            _ => None,
        }
    }

    /// For one that is out of sequence.
    fn give_up(self, settlement: &mut Settlement) {
        let Status::OutOfSequence(error) = self.status else { return };
        let (is_in_doubt, kind) = (self.doubt != Doubt::None, error.kind());
        let summary = match is_in_doubt {
            true => "an attempt went unanswered, and the leader can no longer tell what came of it",
            false => "the leader has written later records first",
        };
        self.batch.fail(&error.escalate(kind, summary), is_in_doubt, settlement);
    }
}
