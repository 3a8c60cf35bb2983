//! The settings of a share group. Kafka bounds each number, and we take any that is positive.

use std::time::Duration;

use regex_lite::Regex;

use crate::groups::{ConsumerTimers, millis};
use crate::state::configs::{Kind, Settings};
use crate::state::log::{Isolation, Log};
use crate::state::{Refusal, State, refuse};
use crate::{batch, codes};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Reset {
    Earliest,
    Latest,
    ByMillis(i64),
}

impl Reset {
    fn parse(value: &str) -> Option<Self> {
        match value.split_once(':') {
            None if value == "earliest" => Some(Self::Earliest),
            None if value == "latest" => Some(Self::Latest),
            Some(("by_duration", duration)) => iso_8601_millis(duration).map(Self::ByMillis),
            _ => None,
        }
    }

    pub fn offset_in(self, log: &Log) -> i64 {
        match self {
            Self::Earliest => log.start(),
            Self::Latest => log.end(),
            // By the wall clock, as the timestamps of records are.
            Self::ByMillis(age) => {
                log.first_at_or_after(batch::now() - age).map_or(log.end(), |it| it.offset)
            }
        }
    }
}

fn iso_8601_millis(text: &str) -> Option<i64> {
    const UNITS: [f64; 4] = [86_400e3, 3_600e3, 60e3, 1e3];
    let form = r"(?i)^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d*)?)S)?)?$";
    let parts = Regex::new(form).ok()?.captures(text).filter(|_| !text.ends_with(['T', 't']))?;
    let parts = parts.iter().skip(1).zip(UNITS);
    let millis = parts.filter_map(|(part, unit)| Some(part?.as_str().parse::<f64>().ok()? * unit));
    millis.reduce(|sum, part| sum + part).map(|sum| sum as i64)
}

#[derive(Debug, Clone)]
pub(crate) struct ShareConfigs {
    pub reset: Reset,
    pub isolation: Isolation,
    pub lock_duration: Duration,
    pub delivery_limit: i16,
    pub max_locks: i64,
    pub allows_renewal: bool,
    pub timers: ConsumerTimers,
    pub dead_letter_topic: String,
    pub copies_dead_letters: bool,
}

impl ShareConfigs {
    fn new(timers: ConsumerTimers) -> Self {
        Self {
            reset: Reset::Latest,
            isolation: Isolation::ReadUncommitted,
            lock_duration: Duration::from_secs(30),
            delivery_limit: 5,
            max_locks: 2000,
            allows_renewal: true,
            timers,
            dead_letter_topic: String::new(),
            copies_dead_letters: false,
        }
    }

    /// Fails with what the value should have been. Other keys are not ours to judge.
    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let value = value.trim();
        let number = || value.parse::<i32>().ok().filter(|it| *it > 0).ok_or("a positive integer");
        let flag = || value.to_ascii_lowercase().parse::<bool>().or(Err("true or false"));
        match key {
            "share.auto.offset.reset" => {
                let forms = "earliest, latest, or a duration such as by_duration:PT1H";
                self.reset = Reset::parse(value).ok_or(forms)?;
            }
            "share.isolation.level" => {
                self.isolation = match value {
                    "read_committed" => Isolation::ReadCommitted,
                    "read_uncommitted" => Isolation::ReadUncommitted,
                    _ => return Err("read_committed or read_uncommitted"),
                };
            }
            "share.record.lock.duration.ms" => self.lock_duration = millis(number()?),
            "share.delivery.count.limit" => {
                self.delivery_limit = number()?.try_into().or(Err("at most 32767"))?;
            }
            "share.partition.max.record.locks" => self.max_locks = number()?.into(),
            "share.renew.acknowledge.enable" => self.allows_renewal = flag()?,
            "share.heartbeat.interval.ms" => self.timers.heartbeat_interval = millis(number()?),
            "share.session.timeout.ms" => self.timers.session_timeout = millis(number()?),
            "errors.deadletterqueue.topic.name" => self.dead_letter_topic = value.to_owned(),
            "errors.deadletterqueue.copy.record.enable" => self.copies_dead_letters = flag()?,
            _ => {}
        }
        Ok(())
    }

    pub fn check(settings: &Settings) -> Result<(), Refusal> {
        let mut configs = Self::new(ConsumerTimers::default());
        settings.iter().try_for_each(|(key, value)| {
            configs.set(key, value).or_else(|form| {
                refuse(codes::INVALID_CONFIG, format!("{key} must be {form}, not {value:?}"))
            })
        })
    }
}

impl State {
    pub fn share_configs(&self, group: &str) -> ShareConfigs {
        let mut configs = ShareConfigs::new(self.groups.consumer_timers);
        for (key, value) in &self.settings(Kind::Group, group).unwrap_or_default() {
            // Only settings that passed the check are stored.
            let _ = configs.set(key, value);
        }
        configs
    }
}
