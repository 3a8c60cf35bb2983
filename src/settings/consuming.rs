//! The settings of a consumer.

use std::sync::Arc;
use std::time::Duration;

use super::Settings;
use super::values::{Choice, Reason, Spelt, iso_duration};
use crate::assignor::{Assignor, CooperativeSticky, Range, RoundRobin, Sticky};
use crate::consumer::MIN_SESSION_TIMEOUT;
use crate::{ConsumerBuilder, Error, GroupProtocol, Isolation, OffsetResetStrategy, Result};

const JAVA_PACKAGE: &str = "org.apache.kafka.clients.consumer.";
/// At an interval of 0, Java commits at every poll. A timer needs some rest.
const CONSTANT_COMMITS: Duration = Duration::from_millis(20);

#[derive(Clone, Default, PartialEq)]
pub(super) struct Consuming {
    pub group: Option<String>,
    pub auto_commit: Option<bool>,
    pub auto_commit_interval: Option<Duration>,
    pub auto_store: Option<bool>,
    pub reset: Option<OffsetResetStrategy>,
    pub isolation: Option<Isolation>,
    pub caught_up_events: Option<bool>,
    pub rack: Option<String>,
    pub memory_kibibytes: Option<usize>,
    pub max_poll_records: Option<usize>,
    pub fetch_min_bytes: Option<usize>,
    pub fetch_max_bytes: Option<usize>,
    pub max_partition_fetch_bytes: Option<usize>,
    pub fetch_max_wait: Option<Duration>,
    pub check_crcs: Option<bool>,
    pub max_decompressed_bytes: Option<usize>,
    pub close_timeout: Option<Duration>,

    pub group_protocol: Option<GroupProtocol>,
    pub strategies: Option<Vec<Strategy>>,
    pub remote_assignor: Option<String>,
    pub instance_id: Option<String>,
    pub session_timeout: Option<Duration>,
    pub heartbeat_interval: Option<Duration>,
    pub max_poll_interval: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    Range,
    RoundRobin,
    Sticky,
    CooperativeSticky,
}

impl Consuming {
    pub fn configure(&self, mut builder: ConsumerBuilder) -> ConsumerBuilder {
        apply!(self, builder: group, auto_store, reset, isolation, rack);
        apply!(self, builder: max_poll_records, fetch_min_bytes, fetch_max_wait);
        apply!(self, builder: check_crcs, max_decompressed_bytes, caught_up_events);
        apply!(self, builder: close_timeout, group_protocol, remote_assignor, instance_id);
        apply!(self, builder: session_timeout, heartbeat_interval, max_poll_interval);
        // On is the default with a group, and must not stop a consumer that has none.
        if self.auto_commit == Some(false) {
            builder = builder.auto_commit(false);
        }
        if let Some(interval) = self.auto_commit_interval {
            let interval = if interval.is_zero() { CONSTANT_COMMITS } else { interval };
            builder = builder.auto_commit_interval(interval);
        }
        // A broker sends the first batch whatever the limit, so 0 and 1 both mean one at a time.
        if let Some(bytes) = self.fetch_max_bytes {
            builder = builder.fetch_max_bytes(bytes.max(1));
        }
        if let Some(bytes) = self.max_partition_fetch_bytes {
            builder = builder.max_partition_fetch_bytes(bytes.max(1));
        }
        if let Some(kibibytes) = self.memory_kibibytes {
            builder = builder.memory_budget(kibibytes.saturating_mul(1024));
        }
        builder
            .default_assignors(self.strategies.iter().flatten().map(Strategy::assignor).collect())
    }
}

impl Settings {
    /// The builder refuses these too, but later, and not by the names that were written.
    pub(super) fn check_consuming(&self) -> Result<()> {
        let given = &self.values.consuming;
        let needs = |name, what| Error::config(format!("{} needs {what}", self.label(name)));
        if given.group_protocol == Some(GroupProtocol::Consumer) {
            let classic = ["partition.assignment.strategy", "heartbeat.interval.ms"];
            if let Some(name) = classic.into_iter().find(|name| self.get(name).is_some()) {
                return Err(needs(name, "group.protocol=classic; otherwise the broker decides"));
            }
            if given.session_timeout.is_some_and(|timeout| timeout < MIN_SESSION_TIMEOUT) {
                return Err(needs("session.timeout.ms", "the broker's value, which is 40 or more"));
            }
        } else if given.remote_assignor.is_some() {
            return Err(needs("group.remote.assignor", "group.protocol=consumer"));
        }
        match given.heartbeat_interval.zip(given.session_timeout) {
            Some((interval, timeout)) if interval >= timeout => Err(self.conflict(
                "heartbeat.interval.ms",
                "must be less than",
                "session.timeout.ms",
            )),
            _ => Ok(()),
        }
    }
}

impl Choice for Isolation {
    const WORDS: &[(&str, Self)] =
        &[("read_committed", Self::ReadCommitted), ("read_uncommitted", Self::ReadUncommitted)];
}

impl Choice for GroupProtocol {
    const WORDS: &[(&str, Self)] = &[("classic", Self::Classic), ("consumer", Self::Consumer)];
}

pub(super) fn reset(value: &str) -> Result<OffsetResetStrategy, Reason> {
    match value.trim().to_ascii_lowercase().as_str() {
        "earliest" | "smallest" | "beginning" => Ok(OffsetResetStrategy::Earliest),
        "latest" | "largest" | "end" => Ok(OffsetResetStrategy::Latest),
        "none" | "error" => Ok(OffsetResetStrategy::None),
        other => (other.strip_prefix("by_duration:"))
            .and_then(|duration| iso_duration(duration.trim()))
            .map(OffsetResetStrategy::ByDuration)
            .ok_or_else(|| {
                "expected earliest, latest, none, or an ISO 8601 age such as by_duration:PT2H"
                    .into()
            }),
    }
}

impl Spelt for OffsetResetStrategy {
    fn spelt(&self) -> Option<String> {
        Some(match self {
            Self::Earliest => "earliest".into(),
            Self::Latest => "latest".into(),
            Self::None => "none".into(),
            Self::ByDuration(age) => format!("by_duration:PT{}S", age.as_secs_f64()),
        })
    }
}

pub(super) fn strategies(list: &str) -> Result<Vec<Strategy>, Reason> {
    let mut strategies = Vec::new();
    for name in list.split(',') {
        let strategy = strategy(name.trim())?;
        if !strategies.contains(&strategy) {
            strategies.push(strategy);
        }
    }
    Ok(strategies)
}

fn strategy(name: &str) -> Result<Strategy, Reason> {
    let name = name.to_ascii_lowercase();
    match name.strip_prefix(JAVA_PACKAGE).unwrap_or(&name) {
        "range" | "rangeassignor" => Ok(Strategy::Range),
        "roundrobin" | "roundrobinassignor" => Ok(Strategy::RoundRobin),
        "sticky" | "stickyassignor" => Ok(Strategy::Sticky),
        "cooperative-sticky" | "cooperativestickyassignor" => Ok(Strategy::CooperativeSticky),
        _ => Err("expected a list of range, roundrobin, sticky and cooperative-sticky, or of \
                  their Java classes"
            .into()),
    }
}

impl Strategy {
    fn assignor(&self) -> Arc<dyn Assignor> {
        match self {
            Self::Range => Arc::new(Range),
            Self::RoundRobin => Arc::new(RoundRobin),
            Self::Sticky => Arc::new(Sticky),
            Self::CooperativeSticky => Arc::new(CooperativeSticky),
        }
    }
}

impl Spelt for Vec<Strategy> {
    fn spelt(&self) -> Option<String> {
        let classes = self.iter().map(|strategy| format!("{JAVA_PACKAGE}{strategy:?}Assignor"));
        Some(Vec::from_iter(classes).join(","))
    }
}
