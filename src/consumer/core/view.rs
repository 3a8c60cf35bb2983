//! Questions about a partition that no one component can answer.

use super::alignment::Alignment;
use super::bounds::{Bounds, StopAt};
use super::ownership::Ownership;
use super::progress::ProgressTracker;
use super::readers::Readers;
use super::routing::Routing;
use super::subscription_state::SubscriptionState;
use crate::consumer::config::Config;

/// The components that `prefetch` must consult, to be read and not changed.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub config: &'a Config,
    pub subscriptions: &'a SubscriptionState,
    pub routing: &'a Routing,
    pub progress: &'a ProgressTracker,
    pub bounds: &'a Bounds,
    pub readers: &'a Readers,
    pub alignment: Option<&'a Alignment>,
}

impl View<'_> {
    /// Whether a bounded read has reached the partition's stop.
    pub fn is_at_stop(&self, of: Ownership) -> bool {
        let stop = self.bounds.stop(of).offset();
        stop.is_some_and(|stop| self.subscriptions[of].position().is_some_and(|p| p.offset >= stop))
    }

    /// Whether the application, the group or the stop holds the partition back.
    pub fn is_withheld(&self, of: Ownership) -> bool {
        self.subscriptions[of].is_withheld() || self.is_at_stop(of)
    }

    pub fn is_fetchable(&self, of: Ownership) -> bool {
        self.subscriptions[of].is_fetchable()
            && self.bounds.stop(of) != StopAt::Unknown
            && !self.is_at_stop(of)
    }

    /// Whether the partition is ahead in event time, and waits for slower ones.
    pub fn is_held(&self, of: Ownership) -> bool {
        self.alignment.is_some_and(|alignment| alignment.holds(of))
    }

    /// Whether partitions are read at different speeds, so that each needs buffers of its own.
    pub fn buffers_by_partition(&self) -> bool {
        self.readers.is_streamed() || self.alignment.is_some()
    }

    /// A partition's released records come before any new one, so they hold it back likewise.
    pub fn is_at_in_flight_limit(&self, of: Ownership) -> bool {
        self.progress.in_flight(of) >= self.config.max_in_flight || self.progress.has_released(of)
    }

    /// Whether the partition's data waits for work on this very partition, rather than for its turn.
    pub fn keeps_own_pace(&self, of: Ownership) -> bool {
        self.readers.has_stream(of) || self.is_at_in_flight_limit(of)
    }
}
