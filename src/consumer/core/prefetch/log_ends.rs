//! How far each partition's end of the log can be trusted, and which ends no fetch keeps fresh.

use std::time::Instant;

use super::Prefetch;
use crate::consumer::core::ownership::{Ownership, Token};

impl Prefetch {
    /// The partitions of the fetch that `broker` has just answered whose end was not confirmed. They
    /// are listed here because an incremental response leaves out those that have nothing new.
    pub fn take_unconfirmed(&mut self, broker: i32) -> Vec<Token> {
        let partitions = self.brokers.get_mut(&broker);
        partitions.map(|it| std::mem::take(&mut it.unconfirmed)).unwrap_or_default()
    }

    pub fn confirm_end(&mut self, ownership: Ownership, read_committed: bool) {
        let buffer = &mut self.partitions[ownership];
        buffer.is_end_confirmed = buffer.log.end(read_committed).is_some();
    }

    #[inline]
    pub fn is_log_end(&self, ownership: Ownership, offset: i64, read_committed: bool) -> bool {
        self.partitions[ownership].log.end(read_committed).is_some_and(|end| offset >= end)
    }

    pub fn confirmed_end(&self, ownership: Ownership, read_committed: bool) -> Option<i64> {
        let buffer = &self.partitions[ownership];
        buffer.log.end(read_committed).filter(|_| buffer.is_end_confirmed)
    }

    /// Whether the partition is fetched from `broker`, and not left out because of the application.
    pub fn is_in_fetches_of(&self, ownership: Ownership, broker: i32) -> bool {
        let buffer = &self.partitions[ownership];
        buffer.broker == Some(broker) && buffer.held_back_since.is_none()
    }

    /// Tells whether that is news.
    pub fn watch_lag(&mut self) -> bool {
        !std::mem::replace(&mut self.is_lag_watched, true)
    }

    pub fn is_lag_watched(&self) -> bool {
        self.is_lag_watched
    }

    /// Whether the partition has been in no fetch since `since`, because of the application.
    pub fn is_unfetched_since(&self, ownership: Ownership, since: Instant) -> bool {
        let buffer = &self.partitions[ownership];
        let began = if buffer.is_idle {
            buffer.broker.and_then(|id| self.brokers.get(&id)?.silent_since)
        } else {
            buffer.held_back_since
        };
        began.is_some_and(|began| began <= since)
    }

    /// Takes an end that was looked up. It may lie before the last one, after a truncation.
    pub fn set_log_end(&mut self, ownership: Ownership, end: i64, read_committed: bool) {
        let log = &mut self.partitions[ownership].log;
        if read_committed {
            log.last_stable_offset = Some(end);
            log.high_watermark = log.high_watermark.map(|known| known.max(end));
        } else {
            log.high_watermark = Some(end);
        }
    }
}
