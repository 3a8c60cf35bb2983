//! Turning snapshots into a recorder's counters and gauges.
//!
//! A counter is raised by the difference between two snapshots, so any number of subjects can share
//! it. A gauge cannot be shared, and so has a slot among its labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use metrics::{Key, Label, Level, Metadata, Unit, with_recorder};

use super::slot::Slot;

pub const METADATA: Metadata<'_> = Metadata::new("gracchus", Level::INFO, None);

/// The figures of one kind of subject, and the labels that tell such subjects apart.
pub struct Table<T: 'static> {
    pub labels: &'static [&'static str],
    pub figures: &'static [Figure<T>],
}

pub struct Figure<T> {
    pub name: &'static str,
    pub help: &'static str,
    reading: Reading<T>,
}

enum Reading<T> {
    Counter(fn(&T) -> u64),
    /// One that has no value is left out or, if it has had one, set to zero.
    Gauge(fn(&T) -> Option<f64>),
}

impl<T> Figure<T> {
    pub const fn counter(name: &'static str, help: &'static str, read: fn(&T) -> u64) -> Self {
        Self { name, help, reading: Reading::Counter(read) }
    }

    pub const fn gauge(
        name: &'static str,
        help: &'static str,
        read: fn(&T) -> Option<f64>,
    ) -> Self {
        Self { name, help, reading: Reading::Gauge(read) }
    }

    pub fn is_gauge(&self) -> bool {
        matches!(self.reading, Reading::Gauge(_))
    }
}

impl<T> Table<T> {
    pub fn describe(&self) {
        for figure @ &Figure { name, help, .. } in self.figures {
            with_recorder(|recorder| match figure.is_gauge() {
                true => recorder.describe_gauge(name.into(), unit_of(name), help.into()),
                false => recorder.describe_counter(name.into(), unit_of(name), help.into()),
            });
        }
    }
}

/// A name ends in its unit, as Prometheus has it.
pub fn unit_of(name: &str) -> Option<Unit> {
    Some(match name.trim_end_matches("_total").rsplit('_').next()? {
        "seconds" => Unit::Seconds,
        "bytes" => Unit::Bytes,
        _ => Unit::Count,
    })
}

pub fn labels(names: &[&'static str], values: &[&str]) -> Vec<Label> {
    names.iter().zip(values).map(|(name, value)| Label::new(*name, value.to_string())).collect()
}

/// What has been exported of one subject.
pub struct Series<T: 'static> {
    figures: &'static [Figure<T>],
    counter_labels: Arc<[Label]>,
    gauge_labels: Arc<[Label]>,
    /// For each figure, a counter's last total. For a gauge, it only says that one has been set.
    exported: Vec<Option<u64>>,
}

impl<T> Series<T> {
    pub fn new(table: &Table<T>, label_values: &[&str], slot: &Slot) -> Self {
        let labels = labels(table.labels, label_values);
        Self {
            figures: table.figures,
            gauge_labels: labels.iter().cloned().chain([slot.label()]).collect(),
            counter_labels: labels.into(),
            exported: vec![None; table.figures.len()],
        }
    }

    /// No handle is kept, since a recorder may drop a series that it takes to be idle.
    pub fn update(&mut self, subject: &T) {
        for (at, figure) in self.figures.iter().enumerate() {
            match figure.reading {
                Reading::Counter(read) => {
                    let total = read(subject);
                    let more = total.saturating_sub(self.exported[at].replace(total).unwrap_or(0));
                    let key = Key::from_shared_labels(figure.name, self.counter_labels.clone());
                    with_recorder(|it| it.register_counter(&key, &METADATA)).increment(more);
                }
                Reading::Gauge(read) => self.set_gauge(at, read(subject)),
            }
        }
    }

    /// A recorder cannot be told to remove a series, so the gauges go to zero.
    pub fn end(&mut self) {
        let gauges = self.figures.iter().enumerate().filter(|(_, figure)| figure.is_gauge());
        gauges.for_each(|(at, _)| self.set_gauge(at, None));
    }

    fn set_gauge(&mut self, at: usize, value: Option<f64>) {
        let had_value = std::mem::replace(&mut self.exported[at], value.map(|_| 0)).is_some();
        if let Some(value) = value.or(had_value.then_some(0.0)) {
            let key = Key::from_shared_labels(self.figures[at].name, self.gauge_labels.clone());
            with_recorder(|it| it.register_gauge(&key, &METADATA)).set(value);
        }
    }
}

/// The series of subjects that come and go, such as a consumer's partitions.
pub struct Family<K, T: 'static>(BTreeMap<K, Series<T>>);

impl<K: Ord, T> Family<K, T> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Ends the series of those that are not among `subjects`.
    pub fn update(
        &mut self,
        subjects: impl IntoIterator<Item = (K, T)>,
        new_series: impl Fn(&K) -> Series<T>,
    ) {
        let subjects = BTreeMap::from_iter(subjects);
        self.0
            .iter_mut()
            .filter(|(key, _)| !subjects.contains_key(key))
            .for_each(|(_, it)| it.end());
        self.0.retain(|key, _| subjects.contains_key(key));
        for (key, subject) in subjects {
            self.0.entry(key).or_insert_with_key(&new_series).update(&subject);
        }
    }

    pub fn end(&mut self) {
        self.0.values_mut().for_each(Series::end);
    }
}
