//! Keeping watermarks and alignment up to date with the partitions.

use super::{Stage, State};
use crate::consumer::core::alignment::{Alignment, Whereabouts};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::Event;
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::progress::Receipt;
use crate::consumer::core::subscription_state::SubscriptionType;
use crate::consumer::core::watermarks::{FINAL, Published, WatermarkTracker};
use crate::{Error, Result, TopicPartition};

/// Following the partitions.
impl State {
    #[inline]
    pub(super) fn follows_event_time(&self) -> bool {
        self.watermarks.is_some() | self.alignment.is_some()
    }

    /// `has_position` says whether the partition starts at an offset, as a restored one does.
    pub(super) fn begin_event_time(&mut self, of: Ownership, has_position: bool) {
        let partition = self.subscriptions[of].partition();
        if let Some(watermarks) = &mut self.watermarks {
            let restored = self.config.restored.as_ref().filter(|_| has_position);
            watermarks.add(of, restored.and_then(|it| it.largest_time_of(partition)));
        }
        self.alignment.iter_mut().for_each(|it| it.add(partition.clone(), of));
        self.follow_event_time(of);
    }

    pub(super) fn end_event_time(&mut self, of: Ownership) {
        self.watermarks.iter_mut().for_each(|it| it.remove(of));
        self.alignment.iter_mut().for_each(|it| it.remove(of));
    }

    /// Must be called after anything that moves the partition, its data or the end of its log.
    #[inline]
    pub(super) fn follow_event_time(&mut self, of: Ownership) {
        if self.watermarks.is_some() {
            self.follow_watermark(of);
        }
        if self.alignment.is_some() {
            self.follow_alignment(of);
        }
    }

    /// Records are handed out. `largest` gives their largest time, and `receipt` is that of a stream's.
    #[inline(always)]
    pub(super) fn note_times(
        &mut self,
        of: Ownership,
        largest: impl FnOnce() -> Option<i64>,
        receipt: Option<Receipt>,
    ) {
        if let Some(watermarks) = &mut self.watermarks {
            watermarks.hand_out(of, largest(), receipt);
        }
        self.follow_event_time(of);
    }

    #[inline(never)]
    pub(super) fn note_time_finished(&mut self, receipt: Receipt) {
        self.watermarks.iter_mut().for_each(|it| it.finish(receipt));
        self.follow_watermark(receipt.ownership());
    }

    pub(super) fn note_discovery(&mut self) {
        self.alignment
            .iter_mut()
            .for_each(|it| it.set_knows_partitions(self.discovery.is_complete()));
    }

    pub(super) fn follow_watermark(&mut self, of: Ownership) {
        let is_silent = self.watermarks.as_ref().is_some_and(|it| it.is_silent(of));
        let ends_silence = is_silent && !self.has_no_lag(of);
        let is_at_stop = self.view().is_at_stop(of);
        let Some(watermarks) = &mut self.watermarks else { return };
        if ends_silence {
            watermarks.end_silence(of);
        }
        watermarks.relist(of, is_at_stop);
    }

    fn follow_alignment(&mut self, of: Ownership) {
        let position = self.subscriptions[of].position().map(|at| at.offset);
        let end = self.prefetch.confirmed_end(of, self.config.read_committed());
        let whereabouts = Whereabouts {
            position,
            largest_delivered: self.watermarks.as_ref().and_then(|it| it.largest_delivered(of)),
            next: self.prefetch.next_event_time(of, self.bounds.stop(of).offset()),
            is_withheld: self.view().is_withheld(of),
            is_at_log_end: end.is_some() && position >= end,
        };
        self.alignment.iter_mut().for_each(|it| it.follow(of, whereabouts));
    }
}

/// Moving on.
impl State {
    /// Wakes those who can go on. It is called whenever the lock is released.
    #[inline(never)]
    pub(super) fn review_event_time(&mut self) {
        if let Some(alignment) = &mut self.alignment
            && alignment.take_movement()
        {
            self.readers.wake_main(&mut self.effects);
            if self.readers.has_partition_streams() {
                alignment.due().for_each(|of| self.readers.wake_stream(of, &mut self.effects));
            }
        }
        match self.higher_watermark() {
            Some(time) if self.readers.is_streamed() => self.advance_watermark(time),
            // Only a poll finishes the batch in hand.
            Some(_) => self.readers.wake_main(&mut self.effects),
            None => {}
        }
    }

    #[inline]
    pub(super) fn next_watermark(&mut self) -> Option<Event> {
        self.watermarks.as_ref()?;
        self.higher_watermark().into_iter().for_each(|time| self.advance_watermark(time));
        self.watermarks.as_mut()?.announce().map(Event::Watermark)
    }

    /// What the watermark can move on to.
    fn higher_watermark(&self) -> Option<i64> {
        let watermarks = self.watermarks.as_ref()?;
        let time = match watermarks.have_all_ended() {
            true => FINAL,
            false => watermarks.combined()?,
        };
        let may_move = Some(time) > watermarks.published().get()
            && self.stage != Stage::Ended
            && self.subscriptions.subscription_type() != SubscriptionType::None
            && self.discovery.is_complete()
            && (time != FINAL || self.is_at_end());
        may_move.then_some(time)
    }

    fn advance_watermark(&mut self, to: i64) {
        if self.watermarks.as_mut().is_some_and(|it| it.advance(to)) {
            self.effects.wake([Waiter::Watchers]);
        }
    }
}

/// The application's calls.
impl State {
    pub fn published_watermark(&self) -> Option<Published> {
        self.watermarks.as_deref().map(WatermarkTracker::published).cloned()
    }

    pub fn watermark_of(&self, partition: &TopicPartition) -> Option<i64> {
        self.watermarks.as_ref()?.of_partition(self.subscriptions.find(partition)?)
    }

    /// `None` if the caller is to wait. Watchers are then woken when there is an answer.
    pub fn await_watermark(&mut self, time: i64) -> Option<Result<i64>> {
        let Some(watermarks) = &mut self.watermarks else {
            let error = Error::usage("this consumer makes no watermarks");
            return Some(Err(error.with_advice("set them on its builder")));
        };
        watermarks.reached(time).map(Ok).or_else(|| self.check_not_ended().err().map(Err))
    }

    pub fn slowest_time(&self) -> Option<i64> {
        self.alignment
            .as_deref()
            .and_then(Alignment::slowest)
            .filter(|_| self.stage != Stage::Ended)
    }

    pub fn align_with(&mut self, slowest_elsewhere: Option<i64>) -> Result<()> {
        let alignment = self.alignment.as_mut().filter(|_| !self.config.merges_by_timestamp);
        let alignment = alignment.ok_or_else(|| {
            Error::usage("this consumer is not aligned")
                .with_advice("give it aligned watermarks, and do not merge by timestamp")
        })?;
        alignment.set_slowest_elsewhere(slowest_elsewhere);
        Ok(())
    }
}
