//! How durations or sizes are spread, in a fixed amount of memory.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

/// There are two for each power of two. Their bounds are 1, 2, 3, 4, 6, 8, 12 and so on, and the last
/// takes all that is above 53 minutes or 3 GiB.
const BUCKETS: usize = 64;

/// What a [`Histogram`] holds: a [`Duration`], to the microsecond, or a `u64`, such as a size in bytes.
pub trait Measure: Copy + fmt::Debug + sealed::Units {}

impl Measure for Duration {}
impl Measure for u64 {}

mod sealed {
    use std::time::Duration;

    pub trait Units {
        fn to_units(self) -> u64;
        fn from_units(units: u64) -> Self;
    }

    impl Units for Duration {
        fn to_units(self) -> u64 {
            self.as_micros().try_into().unwrap_or(u64::MAX)
        }

        fn from_units(units: u64) -> Self {
            Self::from_micros(units)
        }
    }

    impl Units for u64 {
        fn to_units(self) -> u64 {
            self
        }

        fn from_units(units: u64) -> Self {
            units
        }
    }
}

/// The spread of some durations or sizes. The count, the sum and the maximum are exact, and
/// quantiles are estimates. It takes about 500 bytes however much it has counted.
///
/// ```no_run
/// # async fn example(producer: gracchus::Producer) {
/// let before = producer.metrics();
/// tokio::time::sleep(std::time::Duration::from_secs(60)).await;
/// let last_minute = producer.metrics().send_latency().since(before.send_latency());
/// println!("{} batches, p99 {:?}", last_minute.count(), last_minute.quantile(0.99));
/// # }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Histogram<T = Duration> {
    counts: [u64; BUCKETS],
    sum: u64,
    max: u64,
    measure: PhantomData<T>,
}

impl<T: Measure> Histogram<T> {
    /// How many values it has counted.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Their sum.
    pub fn sum(&self) -> T {
        T::from_units(self.sum)
    }

    /// The largest, or `None` if there are none.
    pub fn max(&self) -> Option<T> {
        (self.count() > 0).then(|| T::from_units(self.max))
    }

    /// Their average, or `None` if there are none.
    pub fn mean(&self) -> Option<T> {
        self.sum.checked_div(self.count()).map(T::from_units)
    }

    /// The value that this share of all values does not exceed, such as 0.99. It lies in the same
    /// bucket as the true one, and a bucket's upper bound is at most 1.5 times its lower one.
    ///
    /// It is `None` if there are no values, or if `share` is not from 0 to 1.
    pub fn quantile(&self, share: f64) -> Option<T> {
        let count = Some(self.count()).filter(|it| *it > 0 && (0.0..=1.0).contains(&share))?;
        let mut rank = ((share * count as f64).ceil() as u64).clamp(1, count);
        for (bucket, &within) in self.counts.iter().enumerate() {
            if rank <= within {
                let lower = bucket.checked_sub(1).map_or(0, upper_bound);
                let width = upper_bound(bucket).min(self.max).saturating_sub(lower);
                let above = (u128::from(width) * u128::from(rank)).div_ceil(within.into());
                return Some(T::from_units(lower + above as u64));
            }
            rank -= within;
        }
        None
    }

    /// Each bucket's upper bound, in rising order, with the count of values that are no larger than
    /// that but above the bound before. The last bucket has no bound. Any release may change the bounds.
    pub fn buckets(&self) -> impl Iterator<Item = (Option<T>, u64)> {
        let bound = |bucket| (bucket < BUCKETS - 1).then(|| T::from_units(upper_bound(bucket)));
        self.counts.iter().enumerate().map(move |(bucket, count)| (bound(bucket), *count))
    }

    /// The values that were counted after `earlier`, which is an older snapshot of the same figure.
    /// Unless they set a new maximum, theirs is an estimate: the bound of their highest bucket.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let counts = std::array::from_fn(|at| self.counts[at].saturating_sub(earlier.counts[at]));
        let sum = self.sum.saturating_sub(earlier.sum);
        let highest = counts.iter().rposition(|count| *count > 0).map_or(0, upper_bound);
        Self { counts, sum, max: self.max.min(highest).min(sum), measure: PhantomData }
    }

    /// Adds the values of `other`, as for the total of several producers.
    pub fn merge(&mut self, other: &Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.sum = self.sum.saturating_add(other.sum);
        self.max = self.max.max(other.max);
    }

    pub(crate) fn record(&mut self, value: T) {
        let units = value.to_units();
        self.counts[bucket_of(units)] += 1;
        self.sum = self.sum.saturating_add(units);
        self.max = self.max.max(units);
    }
}

fn bucket_of(units: u64) -> usize {
    match units.saturating_sub(1) {
        below @ (0 | 1) => below as usize,
        below => {
            let power = below.ilog2() as usize;
            (2 * power + ((below >> (power - 1)) & 1) as usize).min(BUCKETS - 1)
        }
    }
}

fn upper_bound(bucket: usize) -> u64 {
    match bucket {
        0 => 1,
        _ if bucket == BUCKETS - 1 => u64::MAX,
        _ if bucket % 2 == 1 => 2 << (bucket / 2),
        _ => 3 << (bucket / 2 - 1),
    }
}

impl<T> Default for Histogram<T> {
    fn default() -> Self {
        Self { counts: [0; BUCKETS], sum: 0, max: 0, measure: PhantomData }
    }
}

impl<T: Measure> fmt::Debug for Histogram<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Histogram");
        fields.field("count", &self.count());
        for (name, value) in
            [("mean", self.mean()), ("p99", self.quantile(0.99)), ("max", self.max())]
        {
            value.map(|value| fields.field(name, &value));
        }
        fields.finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(values: &[u64]) -> Histogram<u64> {
        let mut histogram = Histogram::default();
        values.iter().for_each(|value| histogram.record(*value));
        histogram
    }

    fn values() -> impl Strategy<Value = Vec<u64>> {
        let value = (any::<u64>(), 16..64).prop_map(|(bits, shift)| bits >> shift);
        prop::collection::vec(value, 1..200)
    }

    #[test]
    fn a_bound_belongs_to_its_own_bucket() {
        let bounds = Vec::from_iter(of(&[]).buckets().filter_map(|(bound, _)| bound));
        assert_eq!(bounds[..8], [1, 2, 3, 4, 6, 8, 12, 16]);
        for (bucket, bound) in bounds.into_iter().enumerate() {
            assert_eq!((bucket_of(bound), bucket_of(bound + 1)), (bucket, bucket + 1));
        }
    }

    #[test]
    fn no_values_and_extreme_ones_are_handled() {
        assert_eq!((of(&[]).max(), of(&[]).mean(), of(&[]).quantile(0.5)), (None, None, None));
        let extreme = of(&[0, u64::MAX, u64::MAX]);
        assert_eq!((extreme.sum(), extreme.quantile(1.0)), (u64::MAX, Some(u64::MAX)));
        assert_eq!([-0.1, 1.1, f64::NAN].map(|share| extreme.quantile(share)), [None; 3]);
        assert_eq!(of(&[]).since(&extreme), of(&[]));
    }

    proptest! {
        #[test]
        fn a_quantile_is_in_the_bucket_of_the_true_one(mut values in values(), share in 0.0..=1.0) {
            values.sort_unstable();
            let rank = f64::ceil(share * values.len() as f64).max(1.0) as usize;
            let estimate = of(&values).quantile(share).unwrap();
            prop_assert_eq!(bucket_of(estimate), bucket_of(values[rank - 1]));
            prop_assert_eq!(of(&values).quantile(1.0), values.last().copied());
        }

        #[test]
        fn the_difference_of_two_snapshots_is_what_came_between(old in values(), new in values()) {
            let mut both = of(&old);
            both.merge(&of(&new));
            prop_assert_eq!(&both, &of(&[old.clone(), new.clone()].concat()));
            let (between, truth) = (both.since(&of(&old)), of(&new));
            prop_assert_eq!((between.counts, between.sum), (truth.counts, truth.sum));
            prop_assert!(between.max >= truth.max);
            prop_assert_eq!(bucket_of(between.max), bucket_of(truth.max));
        }
    }
}
