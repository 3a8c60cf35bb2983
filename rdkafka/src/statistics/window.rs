//! How a figure was spread during one interval.

use gracchus::observe::{Histogram, Measure};
use serde::{Deserialize, Serialize};

/// How a figure was spread since the last report. The count, the sum and the average are exact.
/// The rest are estimates, which may be off by half.
#[derive(Serialize, Deserialize, Debug, Default, Clone)]
pub struct Window {
    /// The smallest value.
    pub min: i64,
    /// The largest value.
    pub max: i64,
    /// The average.
    pub avg: i64,
    /// The sum.
    pub sum: i64,
    /// How many values there were.
    pub cnt: i64,
    /// The standard deviation.
    pub stddev: i64,
    /// The memory of librdkafka's histogram. It is always 0.
    pub hdrsize: i64,
    /// The median.
    pub p50: i64,
    /// The 75th percentile.
    pub p75: i64,
    /// The 90th percentile.
    pub p90: i64,
    /// The 95th percentile.
    pub p95: i64,
    /// The 99th percentile.
    pub p99: i64,
    /// The 99.99th percentile.
    pub p99_99: i64,
    /// The values that the histogram had no room for. It is always 0.
    pub outofrange: i64,
}

impl Window {
    /// `unit` turns a value into the number that is reported.
    pub(crate) fn of<T: Measure>(values: &Histogram<T>, unit: impl Fn(T) -> u128) -> Self {
        let number =
            |value: Option<T>| value.map_or(0, |it| unit(it).try_into().unwrap_or(i64::MAX));
        let (avg, quantile) = (number(values.mean()), |share| number(values.quantile(share)));
        // The middle of each hundredth stands for all of it.
        let samples = (0..100).map(|step| quantile((f64::from(step) + 0.5) / 100.0));
        let variance = samples.map(|it| (it as f64 - avg as f64).powi(2) / 100.0).sum::<f64>();
        Self {
            min: quantile(0.0).min(avg),
            max: number(values.max()),
            avg,
            sum: number(Some(values.sum())),
            cnt: values.count() as i64,
            stddev: variance.sqrt() as i64,
            hdrsize: 0,
            p50: quantile(0.5),
            p75: quantile(0.75),
            p90: quantile(0.9),
            p95: quantile(0.95),
            p99: quantile(0.99),
            p99_99: quantile(0.9999),
            outofrange: 0,
        }
    }
}
