//! How large a topic's batches may be. A topic has a limit of its own, which only a refusal shows.

use std::time::{Duration, Instant};

/// Somebody may have raised the topic's limit by then.
const REFUSAL_COUNTS_FOR: Duration = Duration::from_secs(5 * 60);

pub struct BatchSize {
    configured: usize,
    current: usize,
    search: Option<Search>,
}

/// The topic's limit lies between these sizes.
struct Search {
    accepted: usize,
    refused: usize,
    refused_at: Instant,
}

impl BatchSize {
    pub fn new(configured: usize) -> Self {
        Self { configured, current: configured, search: None }
    }

    #[inline]
    pub fn get(&self) -> usize {
        self.current
    }

    /// Whether batches that were filled earlier may be too large.
    pub fn is_lowered(&self) -> bool {
        self.search.is_some()
    }

    /// A batch of several records was too large. The size is below `size` afterwards.
    pub fn refused(&mut self, size: usize, now: Instant) {
        let earlier = self.search.take();
        let accepted = earlier.as_ref().map(|it| it.accepted).filter(|it| *it < size).unwrap_or(0);
        let refused = earlier.map_or(size, |earlier| earlier.refused.min(size));
        self.current = self.current.min(accepted.max(size / 2));
        self.search = Some(Search { accepted, refused, refused_at: now });
    }

    /// A batch that was about full moves the size half way up to what was refused.
    pub fn accepted(&mut self, size: usize, now: Instant) {
        let Some(search) = &mut self.search else { return };
        if now >= search.refused_at + REFUSAL_COUNTS_FOR {
            return *self = Self::new(self.configured);
        }
        search.accepted = search.accepted.max(size);
        let gap = search.refused.saturating_sub(self.current);
        if size >= self.current / 4 * 3 && gap > self.current / 8 {
            self.current = self.configured.min(self.current + gap / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::start;

    #[test]
    fn the_size_settles_close_below_the_topics_limit_after_few_refusals() {
        for limit in [100, 2000, 2047, 2049, 70_000, 262_143] {
            let (mut size, now, mut refusals) = (BatchSize::new(256 * 1024), start(), 0);
            for _ in 0..100 {
                if size.get() <= limit {
                    size.accepted(size.get(), now);
                } else {
                    size.refused(size.get(), now);
                    refusals += 1;
                }
            }
            assert!((limit * 7 / 8..=limit).contains(&size.get()), "{} of {limit}", size.get());
            assert!(refusals <= 15, "{refusals} refusals at {limit}");
        }
    }

    #[test]
    fn a_refusal_is_forgotten_in_time() {
        let (mut size, now) = (BatchSize::new(10_000), start());
        size.refused(200, now);
        size.accepted(10, now + REFUSAL_COUNTS_FOR / 2);
        assert_eq!(size.get(), 100);
        size.accepted(10, now + REFUSAL_COUNTS_FOR);
        assert_eq!((size.get(), size.is_lowered()), (10_000, false));
    }
}
