//! How much to ask one broker for.

use std::time::Duration;

/// Responses of about this size are still in the CPU's cache when they are decoded.
const NEAR_FETCH_BYTES: usize = 1 << 20;
/// A broker that takes longer than this for a full response is asked for more at a time, or the
/// round trip would set the pace.
const NEAR: Duration = Duration::from_millis(2);
/// A response ends in a cut-off batch that is fetched again, so it should hold many.
const BATCHES_PER_FETCH: usize = 8;

#[derive(Default)]
pub(super) struct Sizing {
    /// The quickest response with a backlog behind it. Slower ones may only show a busy client.
    quickest: Option<Duration>,
    largest_batch: usize,
}

impl Sizing {
    pub fn wanted(&self) -> usize {
        let distance = self.quickest.map_or(1, |time| time.as_micros() / NEAR.as_micros());
        let by_distance = NEAR_FETCH_BYTES * distance.clamp(1, 64) as usize;
        by_distance.max(self.largest_batch.saturating_mul(BATCHES_PER_FETCH))
    }

    pub fn observe(&mut self, asked: usize, received: usize, largest_batch: usize, took: Duration) {
        if received >= asked / 2 {
            self.quickest = Some(self.quickest.map_or(took, |quickest| quickest.min(took)));
            self.largest_batch = largest_batch;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_broker_that_is_always_slow_is_asked_for_more() {
        let (mut sizing, mib) = (Sizing::default(), 1 << 20);
        sizing.observe(mib, 10, 10, Duration::from_millis(500));
        assert_eq!(sizing.wanted(), mib, "a long poll says nothing of distance");
        sizing.observe(mib, mib, 16_000, Duration::from_millis(20));
        assert_eq!(sizing.wanted(), 10 * mib);
        sizing.observe(mib, mib, 16_000, Duration::from_millis(1));
        sizing.observe(mib, mib, 16_000, Duration::from_millis(90));
        assert_eq!(sizing.wanted(), mib);
    }
}
