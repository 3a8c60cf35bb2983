//! How much to ask one broker for.

use std::time::Duration;

/// Smaller responses wake us more often, and larger ones leave the CPU's cache before their turn.
const NEAR_FETCH_BYTES: usize = 2 << 20;
const MAX_FETCH_BYTES: usize = 64 << 20;
/// A distant broker is asked for this much for each millisecond that a full response takes, or the
/// round trip would set the pace.
const BYTES_PER_MILLISECOND: usize = 512 * 1024;
/// Reading further ahead than this many responses only takes memory, and lets the data go cold.
const RESPONSES_AHEAD: usize = 4;
/// A response ends in a cut-off batch that is fetched again, so it should hold many.
const BATCHES_PER_FETCH: usize = 8;

#[derive(Default)]
pub(super) struct Sizing {
    /// The quickest response with a backlog behind it. Slower ones may only show a busy client.
    quickest: Option<Duration>,
    /// The same, of responses far smaller than was asked for. From WarpStream all may be, since it
    /// counts a limit in uncompressed bytes.
    quickest_small: Option<Duration>,
    largest_batch: usize,
}

impl Sizing {
    pub fn wanted(&self) -> usize {
        let millis =
            self.quickest.or(self.quickest_small).map_or(0, |time| time.as_millis() as usize);
        let by_distance = millis.saturating_mul(BYTES_PER_MILLISECOND);
        let by_batches = self.largest_batch.saturating_mul(BATCHES_PER_FETCH);
        by_distance.clamp(NEAR_FETCH_BYTES, MAX_FETCH_BYTES).max(by_batches)
    }

    /// `took` is `None` unless there was a known backlog: a long poll says nothing of distance.
    pub fn observe(
        &mut self,
        asked: usize,
        received: usize,
        largest_batch: usize,
        took: Option<Duration>,
        leaves_backlog: bool,
    ) {
        if received >= asked / 2 {
            self.quickest = self.quickest.into_iter().chain(took).min();
            self.largest_batch = largest_batch;
        } else if leaves_backlog {
            self.quickest_small = self.quickest_small.into_iter().chain(took).min();
        }
    }
}

/// How many bytes may wait for a poll before a broker whose responses have `size` is left alone.
pub(super) fn read_ahead(size: usize) -> usize {
    size.max(NEAR_FETCH_BYTES).saturating_mul(RESPONSES_AHEAD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_broker_that_is_always_slow_is_asked_for_more() {
        let (mut sizing, mib) = (Sizing::default(), 1 << 20);
        sizing.observe(mib, mib, 16_000, None, true);
        sizing.observe(mib, 10, 10, Some(Duration::from_millis(500)), false);
        assert_eq!(sizing.wanted(), 2 * mib);
        sizing.observe(mib, mib, 16_000, Some(Duration::from_millis(20)), true);
        assert_eq!(sizing.wanted(), 10 * mib);
        sizing.observe(mib, mib, 16_000, Some(Duration::from_millis(1)), true);
        sizing.observe(mib, mib, 16_000, Some(Duration::from_millis(90)), true);
        assert_eq!(sizing.wanted(), 2 * mib);
    }
}
