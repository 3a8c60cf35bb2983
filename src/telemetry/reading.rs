//! The counters at one moment, and the points that a push makes of two such readings.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::otlp::{Kind, Label, Point, Temporality};
use crate::observe::Histogram;

#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub(super) at: Instant,
    /// Milliseconds since the epoch.
    pub(super) wall_clock: i64,
    pub(super) labels: Vec<Label>,
    /// What the names start with.
    pub(super) prefix: &'static str,
    /// By broker and name. Those of single brokers come last, so a push that is too large loses them first.
    pub(super) figures: BTreeMap<(Option<i32>, &'static str), Figure>,
}

#[derive(Debug, Clone)]
pub(super) enum Figure {
    /// A gauge of this value.
    Level(f64),
    /// A sum that has come to this.
    Total(f64),
    /// A gauge of how much this count grows in a second.
    Rate(u64),
    /// Gauges under `.avg` and `.max`, in milliseconds. The number is how many times there have been,
    /// with those of zero that the histogram may leave out.
    Times(Box<Histogram>, u64),
}

impl Figure {
    pub fn times(histogram: &Histogram) -> Self {
        Self::Times(Box::new(histogram.clone()), histogram.count())
    }

    fn total(&self) -> f64 {
        match self {
            Self::Total(total) => *total,
            Self::Rate(count) | Self::Times(_, count) => *count as f64,
            Self::Level(_) => 0.0,
        }
    }
}

impl Reading {
    /// Gauges cover the time since `pushed`, and are left out if nothing was timed in it. Cumulative
    /// sums count from `first`.
    pub(super) fn points(
        &self,
        first: &Self,
        pushed: &Self,
        temporality: Temporality,
    ) -> Vec<Point> {
        let start = if temporality == Temporality::Delta { pushed } else { first };
        let sum = Kind::Sum { temporality, since: start.wall_clock };
        let seconds = self.at.saturating_duration_since(pushed.at).as_secs_f64();
        let mut points = Vec::new();
        for (key @ (node, name), figure) in &self.figures {
            let growth =
                |from: &Self| figure.total() - from.figures.get(key).map_or(0.0, Figure::total);
            let mut add = |suffix: &str, kind, value| {
                let label = node.map(|id| ("node_id", format!("node-{id}")));
                let name = format!("{}{name}{suffix}", self.prefix);
                points.push(Point { name, label, kind, value });
            };
            match figure {
                Figure::Level(level) => add("", Kind::Gauge, *level),
                Figure::Total(_) => add("", sum, growth(start)),
                Figure::Rate(_) if seconds > 0.0 => add("", Kind::Gauge, growth(pushed) / seconds),
                Figure::Times(all, _) if growth(pushed) > 0.0 => {
                    let recent = match pushed.figures.get(key) {
                        Some(Figure::Times(earlier, _)) => all.since(earlier),
                        _ => Histogram::clone(all),
                    };
                    add(".avg", Kind::Gauge, millis(recent.sum()) / growth(pushed));
                    add(".max", Kind::Gauge, millis(recent.max().unwrap_or_default()));
                }
                Figure::Rate(_) | Figure::Times(..) => {}
            }
        }
        points
    }
}

pub(super) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
