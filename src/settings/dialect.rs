//! Whose defaults apply, where Java and librdkafka give one file two meanings.

use std::time::Duration;

use super::consuming::Strategy;
use super::producing::Placement;
use super::rules::Values;
use super::values::Choice;
use super::{Settings, keys};
use crate::Isolation;

const LIBRDKAFKA_DELIVERY_TIMEOUT: Duration = Duration::from_secs(300);
/// Both clients take 0 for the interval, which to librdkafka means never. Java has no word for it.
const NEVER: Duration = Duration::from_millis(i32::MAX as u64);
pub(super) const COMMIT_INTERVAL: &str = "auto.commit.interval.ms";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Java,
    Librdkafka,
}

impl Choice for Dialect {
    const WORDS: &[(&str, Self)] = &[("java", Self::Java), ("librdkafka", Self::Librdkafka)];
}

impl Settings {
    /// The values that were given, with the chosen defaults for the rest.
    pub(super) fn with_defaults(&self) -> Values {
        let mut values = self.values.clone();
        let Values { consuming, producing, .. } = &mut values;
        consuming.auto_commit_interval = self.commit_interval();
        if self.values.defaults == Some(Dialect::Librdkafka) {
            consuming.isolation.get_or_insert(Isolation::ReadCommitted);
            consuming.strategies.get_or_insert(vec![Strategy::Range, Strategy::RoundRobin]);
            if producing.ignores_keys != Some(true) {
                producing.placement.get_or_insert(Placement::ConsistentRandom);
            }
            producing.delivery_timeout.get_or_insert(LIBRDKAFKA_DELIVERY_TIMEOUT);
        }
        values
    }

    pub(super) fn commit_interval(&self) -> Option<Duration> {
        let interval = self.values.consuming.auto_commit_interval?;
        let is_librdkafkas = match self.values.defaults {
            Some(dialect) => dialect == Dialect::Librdkafka,
            None => self.key_of_librdkafka.is_some(),
        };
        Some(if interval.is_zero() && is_librdkafkas { NEVER } else { interval })
    }

    /// For settings that seem to be librdkafka's, and leave a default of Java's in force.
    pub(super) fn doubt_about_defaults(&self) -> Option<String> {
        let Values { defaults, consuming, producing, .. } = &self.values;
        let label = self.key_of_librdkafka.as_ref().filter(|_| defaults.is_none())?;
        let differences = [
            (producing.placement.is_none())
                .then_some("the partitioner is murmur2 and not CRC-32, so keys change partition"),
            (consuming.isolation.is_none()).then_some(
                "isolation.level is read_uncommitted and not read_committed, so aborted records \
                 appear",
            ),
        ];
        let differences = Vec::from_iter(differences.into_iter().flatten());
        (!differences.is_empty()).then(|| {
            format!(
                "{label} is librdkafka's, but the defaults are Java's: {}; set \
                 defaults=librdkafka, or defaults=java to keep them",
                differences.join(", and ")
            )
        })
    }

    pub(super) fn doubt_about_commit_interval(&self) -> Option<String> {
        let given = self.values.consuming.auto_commit_interval?;
        let meaning = match self.commit_interval()?.is_zero() {
            true => "commits all the time, as in Java; set defaults=librdkafka if it means never",
            false => "means never, as in librdkafka; set defaults=java to commit all the time",
        };
        let is_unclear = given.is_zero() && self.values.defaults.is_none();
        is_unclear.then(|| format!("{} {meaning}", self.label(COMMIT_INTERVAL)))
    }
}

pub(super) fn is_only_librdkafkas(name: &str) -> bool {
    keys::names().any(|known| known.is_only_librdkafkas && known.text == name)
}
