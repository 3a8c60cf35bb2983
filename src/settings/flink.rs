//! The options of Flink's Kafka connector.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Settings;
use super::values::{Choice, Reason, Spelt, choice, millis, non_empty};
use crate::consumer::NumberedOffsets;
use crate::{ConsumerBuilder, Error, OffsetResetStrategy, Partitioner, Result, Start, Stop};

type Offsets = BTreeMap<i32, i64>;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Flink {
    pub start: Option<StartMode>,
    pub start_offsets: Option<Offsets>,
    pub start_time: Option<i64>,
    pub stop: Option<StopMode>,
    pub stop_offsets: Option<Offsets>,
    pub stop_time: Option<i64>,
    /// By Flink SQL's key, its source's and its older consumer's. The first wins.
    pub table_discovery: Option<Discovery>,
    pub source_discovery: Option<Discovery>,
    pub consumer_discovery: Option<Discovery>,
    pub partitioner: Option<SinkPartitioner>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StartMode {
    Earliest,
    Latest,
    Group,
    Timestamp,
    Offsets,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StopMode {
    Never,
    Latest,
    Group,
    Timestamp,
    Offsets,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Discovery {
    Off,
    Every(Duration),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SinkPartitioner {
    Default,
    Fixed,
    RoundRobin,
    /// A Java class, which cannot run here.
    Custom,
}

impl Flink {
    pub fn partitioner(&self) -> Option<Partitioner> {
        match self.partitioner? {
            // A producer counts as Flink's first subtask.
            SinkPartitioner::Fixed => Some(Partitioner::fixed(0)),
            // Flink leaves round-robin to the producer too, so keys keep their partitions.
            SinkPartitioner::Default | SinkPartitioner::RoundRobin | SinkPartitioner::Custom => {
                None
            }
        }
    }

    fn discovery(&self) -> Option<Discovery> {
        self.table_discovery.or(self.source_discovery).or(self.consumer_discovery)
    }

    pub fn discovery_interval(&self) -> Option<Duration> {
        if let Discovery::Every(interval) = self.discovery()? { Some(interval) } else { None }
    }

    /// Each key that belongs to one mode, the key of that mode, and whether the mode is chosen.
    fn details(&self) -> [(&'static str, &'static str, bool); 4] {
        let (start, stop) = ("scan.startup.mode", "scan.bounded.mode");
        [
            ("scan.startup.specific-offsets", start, self.start == Some(StartMode::Offsets)),
            ("scan.startup.timestamp-millis", start, self.start == Some(StartMode::Timestamp)),
            ("scan.bounded.specific-offsets", stop, self.stop == Some(StopMode::Offsets)),
            ("scan.bounded.timestamp-millis", stop, self.stop == Some(StopMode::Timestamp)),
        ]
    }
}

impl Settings {
    /// `check_flink` has made sure that each mode has its detail.
    pub(super) fn configure_scan(&self, builder: ConsumerBuilder) -> ConsumerBuilder {
        let given = &self.values.flink;
        let numbered = |key, offsets: &Option<Offsets>| NumberedOffsets {
            origin: self.label(key).to_string(),
            offsets: offsets.clone().unwrap_or_default(),
        };
        let builder = builder.discovers_partitions(given.discovery() != Some(Discovery::Off));
        let builder = match given.start {
            // As in Flink, a partition without an offset is an error and not a skipped backlog.
            Some(StartMode::Group) if self.values.consuming.reset.is_none() => {
                builder.reset(OffsetResetStrategy::None)
            }
            None | Some(StartMode::Group) => builder,
            Some(StartMode::Earliest) => builder.start(Start::Earliest),
            Some(StartMode::Latest) => builder.start(Start::Latest),
            Some(StartMode::Timestamp) => {
                builder.start(Start::Timestamp(given.start_time.unwrap_or_default()))
            }
            Some(StartMode::Offsets) => builder
                .numbered_starts(numbered("scan.startup.specific-offsets", &given.start_offsets)),
        };
        match given.stop {
            None | Some(StopMode::Never) => builder,
            Some(StopMode::Latest) => builder.stop(Stop::Latest),
            Some(StopMode::Group) => builder.stop(Stop::Committed),
            Some(StopMode::Timestamp) => {
                builder.stop(Stop::Timestamp(given.stop_time.unwrap_or_default()))
            }
            Some(StopMode::Offsets) => builder
                .numbered_stops(numbered("scan.bounded.specific-offsets", &given.stop_offsets)),
        }
    }

    pub(super) fn check_flink(&self) -> Result<()> {
        let mut details = self.values.flink.details().into_iter();
        match details.find(|(detail, _, is_chosen)| *is_chosen && self.get(detail).is_none()) {
            Some((detail, mode, _)) => {
                Err(Error::config(format!("{} needs {detail}", self.label(mode))))
            }
            None => Ok(()),
        }
    }

    pub(super) fn doubts_about_flink(&self) -> impl Iterator<Item = String> {
        let details = self.values.flink.details().into_iter();
        let unused =
            details.filter(|(detail, _, is_chosen)| !is_chosen && self.get(detail).is_some());
        let unused = unused.map(|(detail, mode, _)| {
            format!("{} has no effect, since {mode} does not ask for it", self.label(detail))
        });
        let is_custom = self.values.flink.partitioner == Some(SinkPartitioner::Custom);
        unused.chain(is_custom.then(|| {
            format!(
                "{} has no effect here: a Java class cannot run, so keys go where Kafka puts them",
                self.label("sink.partitioner")
            )
        }))
    }
}

impl Choice for StartMode {
    const WORDS: &[(&str, Self)] = &[
        ("earliest-offset", Self::Earliest),
        ("latest-offset", Self::Latest),
        ("group-offsets", Self::Group),
        ("timestamp", Self::Timestamp),
        ("specific-offsets", Self::Offsets),
    ];
}

impl Choice for StopMode {
    const WORDS: &[(&str, Self)] = &[
        ("unbounded", Self::Never),
        ("latest-offset", Self::Latest),
        ("group-offsets", Self::Group),
        ("timestamp", Self::Timestamp),
        ("specific-offsets", Self::Offsets),
    ];
}

impl Choice for SinkPartitioner {
    const WORDS: &[(&str, Self)] =
        &[("default", Self::Default), ("fixed", Self::Fixed), ("round-robin", Self::RoundRobin)];
}

pub(super) fn sink_partitioner(value: &str) -> Result<SinkPartitioner, Reason> {
    let is_class = non_empty(value)?.contains('.');
    if is_class { Ok(SinkPartitioner::Custom) } else { choice(value) }
}

pub(super) fn timestamp(value: &str) -> Result<i64, Reason> {
    whole(value).ok_or_else(|| "expected milliseconds since 1970".into())
}

fn whole(text: &str) -> Option<i64> {
    text.trim().parse().ok().filter(|number| *number >= 0)
}

pub(super) fn offsets(list: &str) -> Result<Offsets, Reason> {
    let expected = "expected a list such as partition:0,offset:42;partition:1,offset:300";
    let number = |part: &str, word: &str| {
        let (name, number) = part.split_once(':')?;
        whole(number).filter(|_| name.trim().eq_ignore_ascii_case(word))
    };
    let pair = |item: &str| {
        let (partition, offset) = item.split_once(',')?;
        Some((number(partition, "partition")?.try_into().ok()?, number(offset, "offset")?))
    };
    let mut offsets = Offsets::new();
    for item in list.split(';').filter(|item| !item.trim().is_empty()) {
        let (partition, offset) = pair(item).ok_or(expected)?;
        if offsets.insert(partition, offset).is_some() {
            return Err("it names a partition twice".into());
        }
    }
    if offsets.is_empty() { Err(expected.into()) } else { Ok(offsets) }
}

/// The older consumer takes only a negative number to mean off.
pub(super) fn discovery_millis(value: &str) -> Result<Discovery, Reason> {
    match value.trim().parse::<i64>() {
        Ok(..0) => Ok(Discovery::Off),
        _ => millis(value).map(Discovery::Every),
    }
}

/// A number with one of Flink's units, or else of milliseconds. 0 or less means off.
pub(super) fn discovery_interval(value: &str) -> Result<Discovery, Reason> {
    let expected = "expected a time such as 500 ms, 30 s, 5 min, 1 h or 1 d";
    let value = value.trim().to_ascii_lowercase();
    let (count, unit) = value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
    let unit_millis = match unit {
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1,
        "s" | "sec" | "secs" | "second" | "seconds" => 1000,
        "m" | "min" | "minute" | "minutes" => 60_000,
        "h" | "hour" | "hours" => 3_600_000,
        "d" | "day" | "days" => 86_400_000,
        _ => return Err(expected.into()),
    };
    Ok(match count.trim().parse::<i64>().map_err(|_| expected)? {
        ..=0 => Discovery::Off,
        count => Discovery::Every(Duration::from_millis(count.saturating_mul(unit_millis) as u64)),
    })
}

impl Spelt for Discovery {
    fn spelt(&self) -> Option<String> {
        if let Self::Every(interval) = self { interval.spelt() } else { Some("-1".into()) }
    }
}

impl Spelt for i64 {
    fn spelt(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Spelt for Offsets {
    fn spelt(&self) -> Option<String> {
        let items = self.iter().map(|(number, at)| format!("partition:{number},offset:{at}"));
        Some(Vec::from_iter(items).join(";"))
    }
}
