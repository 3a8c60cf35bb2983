//! The settings that only a member of a group uses.

use std::time::Duration;

use gracchus::assignor::{CooperativeSticky, Range, RoundRobin, Sticky};
use gracchus::{ConsumerBuilder, GroupProtocol};

use super::values::Reason;

const JAVA_PACKAGE: &str = "org.apache.kafka.clients.consumer.";

#[derive(Debug, Default, PartialEq)]
pub struct Membership {
    pub group_protocol: Option<GroupProtocol>,
    pub strategies: Option<Vec<Strategy>>,
    pub remote_assignor: Option<String>,
    pub instance_id: Option<String>,
    pub session_timeout: Option<Duration>,
    pub heartbeat_interval: Option<Duration>,
    pub max_poll_interval: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    Range,
    RoundRobin,
    Sticky,
    CooperativeSticky,
}

impl Membership {
    /// The library refuses these too, but after connecting, and not by the names that were typed.
    pub fn check(&self) -> Result<(), String> {
        if self.group_protocol == Some(GroupProtocol::Consumer) {
            let classic = [
                ("partition.assignment.strategy", self.strategies.is_some()),
                ("session.timeout.ms", self.session_timeout.is_some()),
                ("heartbeat.interval.ms", self.heartbeat_interval.is_some()),
            ];
            if let Some((key, _)) = classic.iter().find(|(_, is_set)| *is_set) {
                return Err(format!(
                    "setting {key} needs group.protocol=classic; otherwise the broker decides"
                ));
            }
        } else if self.remote_assignor.is_some() {
            return Err("setting group.remote.assignor needs group.protocol=consumer".to_owned());
        }
        match self.heartbeat_interval.zip(self.session_timeout) {
            Some((interval, timeout)) if interval >= timeout => {
                Err("setting heartbeat.interval.ms must be less than session.timeout.ms".to_owned())
            }
            _ => Ok(()),
        }
    }

    pub fn configure(&self, mut builder: ConsumerBuilder) -> ConsumerBuilder {
        apply!(self, builder: group_protocol, remote_assignor, instance_id);
        apply!(self, builder: session_timeout, heartbeat_interval, max_poll_interval);
        self.strategies.iter().flatten().fold(builder, |builder, strategy| match strategy {
            Strategy::Range => builder.assignor(Range),
            Strategy::RoundRobin => builder.assignor(RoundRobin),
            Strategy::Sticky => builder.assignor(Sticky),
            Strategy::CooperativeSticky => builder.assignor(CooperativeSticky),
        })
    }
}

pub fn group_protocol(value: &str) -> Result<GroupProtocol, Reason> {
    match value.to_ascii_lowercase().as_str() {
        "classic" => Ok(GroupProtocol::Classic),
        "consumer" => Ok(GroupProtocol::Consumer),
        _ => Err("expected classic or consumer"),
    }
}

pub fn strategies(list: &str) -> Result<Vec<Strategy>, Reason> {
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
    match name.strip_prefix(JAVA_PACKAGE).unwrap_or(name).to_ascii_lowercase().as_str() {
        "range" | "rangeassignor" => Ok(Strategy::Range),
        "roundrobin" | "roundrobinassignor" => Ok(Strategy::RoundRobin),
        "sticky" | "stickyassignor" => Ok(Strategy::Sticky),
        "cooperative-sticky" | "cooperativestickyassignor" => Ok(Strategy::CooperativeSticky),
        _ => Err("expected a list of range, roundrobin, sticky and cooperative-sticky, or of \
                  their Java classes"),
    }
}
