//! Streams, and the acknowledgements of their records.

use std::task::Waker;

use super::reading::Step;
use super::{Stage, State};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::inbox::Subject;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::position::Position;
use crate::consumer::core::progress::{Receipt, Returned, Standing};
use crate::consumer::core::readers::Scope;
use crate::read::ChargedRecord;
use crate::{Error, ErrorKind, Result, TopicPartition};

/// A record that a stream has handed out. It is unfinished until its receipt comes back.
pub struct InFlight {
    pub charged: ChargedRecord,
    pub receipt: Receipt,
}

impl State {
    pub fn begin_streaming(&mut self) -> Result<()> {
        self.effects.wake([Waiter::Fetchers]);
        self.readers.begin_streaming()
    }

    pub fn end_streaming(&mut self) {
        self.readers.end_streaming();
    }

    /// The next record of any partition.
    pub fn next_record(&mut self, waker: &Waker) -> Result<Step<InFlight>> {
        if self.stage != Stage::Open {
            return Ok(Step::End);
        }
        self.pass_over_events()?;
        self.next_in_flight(Scope::All, waker)
    }

    /// The next partition that has no stream. It counts as having one from now on.
    pub fn next_partition(&mut self, waker: &Waker) -> Result<Step<(TopicPartition, Ownership)>> {
        if self.stage != Stage::Open {
            return Ok(Step::End);
        }
        self.pass_over_events()?;
        if let Step::End = self.next_records(Scope::Offers, 0, waker)? {
            return Ok(Step::End);
        }
        let view = self.view();
        // A partition that has reached its stop is offered again for its released records.
        let has_records = |of: &Ownership| match self.progress.has_released(*of) {
            true => !self.subscriptions[*of].is_withheld(),
            false => !view.is_withheld(*of),
        };
        let Some(ownership) = self.readers.without_stream().find(has_records) else {
            return Ok(Step::Wait);
        };
        let partition = self.subscriptions[ownership].partition().clone();
        self.readers.open_stream(&partition, ownership);
        // A stream that is never read should take no room.
        self.prefetch.set_aside(ownership);
        Ok(Step::Ready((partition, ownership)))
    }

    /// The next record for a partition's own stream, which must not have been closed.
    pub fn next_record_of(
        &mut self,
        ownership: Ownership,
        waker: &Waker,
    ) -> Result<Step<InFlight>> {
        let state = self.subscriptions.get(ownership).filter(|_| self.stage == Stage::Open);
        if state.is_none_or(|state| state.is_pending_revocation()) {
            return Ok(Step::End);
        }
        self.check_alive()?;
        self.progress.mark_position_seen(ownership);
        self.next_in_flight(Scope::Partition(ownership), waker)
    }

    pub fn close_partition_stream(&mut self, ownership: Ownership) {
        if let Some(state) = self.subscriptions.get(ownership) {
            self.readers.close_stream(state.partition().clone(), ownership, &mut self.effects);
        }
    }

    /// Tells whether the record was still wanted.
    #[inline(always)]
    pub fn acknowledge(&mut self, receipt: Receipt) -> bool {
        if self.acknowledge_unnoted(receipt) {
            return true;
        }
        self.note_last_of_streak();
        self.take_back(receipt, true) != Returned::TooLate
    }

    pub fn drop_unacknowledged(&mut self, InFlight { charged, receipt }: &InFlight) {
        let record = &charged.record;
        if let Returned::HoldsCommitsAt(offset) = self.take_back(*receipt, false) {
            let message = "a record was dropped without an acknowledgement, and holds commits back";
            let error = Error::new(ErrorKind::Unacknowledged, message)
                .with_partition(record.topic_partition())
                .with_offset(record.offset())
                .with_resume_offset(offset)
                .with_advice("seek to the resume offset to have it delivered again");
            tracing::warn!("{error}");
            self.inbox.raise(Subject::DroppedRecord(record.topic_partition().clone()), error);
        }
    }

    pub fn release(&mut self, InFlight { charged, receipt }: &InFlight) {
        if self.progress.release(*receipt, charged) {
            match self.readers.has_stream(receipt.ownership()) {
                true => self.readers.wake_stream(receipt.ownership(), &mut self.effects),
                false => self.readers.wake_main(&mut self.effects),
            }
            self.wake_for_returned(receipt.ownership());
        }
    }

    pub fn standing(&self, receipt: Receipt) -> Standing {
        self.progress.standing(receipt)
    }

    /// A seek gives up the records in flight, so the one that an error about a dropped record advises
    /// must go back to the first of them. That may have changed while the error waited.
    pub(super) fn update_resume_offset(&self, error: Error) -> Error {
        let partition =
            error.topic_partition().filter(|_| error.kind() == ErrorKind::Unacknowledged);
        let ownership = partition.and_then(|partition| self.subscriptions.find(partition));
        match ownership.and_then(|of| self.progress.first_unacknowledged(of)) {
            Some(first) => error.with_resume_offset(first.offset),
            None => error,
        }
    }

    fn take_back(&mut self, receipt: Receipt, is_acknowledged: bool) -> Returned {
        let returned = self.progress.settle_record(receipt, is_acknowledged);
        if self.watermarks.is_some() && returned == Returned::Accepted {
            self.note_time_finished(receipt);
        }
        if returned != Returned::TooLate {
            self.wake_for_returned(receipt.ownership());
        }
        returned
    }

    #[inline]
    fn wake_for_returned(&mut self, ownership: Ownership) {
        let in_flight = self.progress.in_flight(ownership);
        if in_flight + 1 == self.config.max_in_flight {
            self.readers.wake_for_records(ownership, &mut self.effects);
            if self.prefetch.is_set_aside(ownership) {
                self.effects.wake([Waiter::Fetchers]);
            }
        }
        if in_flight == 0 && (self.stage != Stage::Open || self.membership.revocation().is_some()) {
            self.effects.wake([Waiter::Member, Waiter::Watchers]);
        }
    }

    /// A stream has no way to hand events out, but reading it counts as polling.
    fn pass_over_events(&mut self) -> Result<()> {
        while let Some(event) = self.begin_poll()? {
            self.pass_over(&event);
        }
        Ok(())
    }

    fn next_in_flight(&mut self, scope: Scope, waker: &Waker) -> Result<Step<InFlight>> {
        let is_due = |of: &Ownership| {
            [Scope::All, Scope::Partition(*of)].contains(&scope)
                && !self.subscriptions[*of].is_withheld()
        };
        let Some(released) = self.progress.with_released().find(is_due) else {
            return self.next_new_record(scope, waker);
        };
        if !self.progress.alternate() {
            match self.next_new_record(scope, waker)? {
                Step::Wait | Step::End => {}
                step => return Ok(step),
            }
        }
        self.readers.note_records_given(scope);
        let again = self.progress.take_released(released);
        if self.prefetch.is_set_aside(released) {
            self.effects.wake([Waiter::Fetchers]);
        }
        Ok(again
            .map_or(Step::Wait, |(receipt, charged)| Step::Ready(InFlight { charged, receipt })))
    }

    fn next_new_record(&mut self, scope: Scope, waker: &Waker) -> Result<Step<InFlight>> {
        loop {
            let taken = match self.next_records(scope, 1, waker)? {
                Step::Ready(taken) => taken,
                Step::Decode(job) => return Ok(Step::Decode(job)),
                Step::Wait => return Ok(Step::Wait),
                Step::End => return Ok(Step::End),
            };
            let record = taken.batch.into_first();
            let position = Position { offset: record.offset(), epoch: record.leader_epoch() };
            let receipt = self.progress.hand_out_record(taken.ownership, position);
            self.note_times(taken.ownership, || record.event_time(), receipt);
            if let Some(receipt) = receipt {
                let charged = ChargedRecord { record, charges: taken.charges };
                let record = InFlight { charged, receipt };
                self.begin_streak(scope, &record);
                return Ok(Step::Ready(record));
            }
        }
    }
}
