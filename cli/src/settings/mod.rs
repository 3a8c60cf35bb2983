//! Settings by their Java and librdkafka names. Depends on nothing else in this crate.
//!
//! No message quotes a value: even under a harmless key, a slip of the shell can put a secret there.

/// Calls the builder's method of the same name for each field that is set.
macro_rules! apply {
    ($settings:ident, $builder:ident: $($field:ident),+) => {
        $(if let Some(value) = $settings.$field.clone() {
            $builder = $builder.$field(value);
        })+
    };
}

mod keys;
mod membership;
mod producing;
#[cfg(test)]
mod tests;
mod values;

use std::time::Duration;

use gracchus::{ClientBuilder, ConsumerBuilder, Isolation, OffsetResetStrategy};

use self::keys::{KEYS, SECURITY_PREFIXES, SECURITY_PROTOCOL, WITHOUT_EFFECT};
use self::membership::Membership;
use self::producing::Producing;

// The builder takes both ends of the backoff at once. These are Java's.
const DEFAULT_BACKOFF: Duration = Duration::from_millis(100);
const DEFAULT_MAX_BACKOFF: Duration = Duration::from_secs(1);
const MAX_TYPO_DISTANCE: usize = 3;

/// What was set; `None` leaves a builder as it is.
#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub bootstrap: Option<String>,
    client_id: Option<String>,
    connect_timeout: Option<Duration>,
    request_timeout: Option<Duration>,
    api_timeout: Option<Duration>,
    metadata_max_age: Option<Duration>,
    backoff: Option<Duration>,
    max_backoff: Option<Duration>,
    max_response_bytes: Option<usize>,

    pub group: Option<String>,
    pub auto_commit: Option<bool>,
    pub auto_commit_interval: Option<Duration>,
    pub reset: Option<OffsetResetStrategy>,
    isolation: Option<Isolation>,
    rack: Option<String>,
    memory_budget: Option<usize>,
    max_poll_records: Option<usize>,
    fetch_min_bytes: Option<usize>,
    fetch_max_bytes: Option<usize>,
    max_partition_fetch_bytes: Option<usize>,
    fetch_max_wait: Option<Duration>,
    check_crcs: Option<bool>,
    max_decompressed_bytes: Option<usize>,
    pub close_timeout: Option<Duration>,

    pub membership: Membership,
    pub producing: Producing,
}

impl Settings {
    /// Gives a warning if the setting is ignored, and an error if it must not be.
    pub fn set(&mut self, key: &str, value: &str) -> Result<Option<String>, String> {
        let (key, value) = (key.trim(), value.trim());
        if let Some(known) = KEYS.iter().find(|known| known.names.contains(&key)) {
            (known.set)(self, value).map_err(|reason| format!("setting {key}: {reason}"))?;
            return Ok(None);
        }
        if WITHOUT_EFFECT.contains(&key) {
            return Ok(Some(format!("setting {key} has no effect here")));
        }
        if SECURITY_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
            return Ok(Some(format!(
                "setting {key} has no effect: connections are neither encrypted nor authenticated"
            )));
        }
        let (distance, nearest) = nearest_key(key);
        let unknown = format!("unknown setting {key}; the nearest known one is {nearest}");
        // A typo must not turn into a connection in plain text.
        let meant_security = nearest == SECURITY_PROTOCOL && distance <= MAX_TYPO_DISTANCE;
        if meant_security && values::security_protocol(value).is_err() {
            return Err(unknown);
        }
        Ok(Some(unknown))
    }

    pub fn configure_client(&self, mut builder: ClientBuilder) -> ClientBuilder {
        apply!(self, builder: client_id, connect_timeout, request_timeout, api_timeout);
        apply!(self, builder: metadata_max_age, max_response_bytes);
        match self.backoff_range() {
            Some((initial, max)) => builder.retry_backoff(initial, max),
            None => builder,
        }
    }

    pub fn configure_consumer(&self, mut builder: ConsumerBuilder) -> ConsumerBuilder {
        apply!(self, builder: group, auto_commit, auto_commit_interval, reset, isolation, rack);
        apply!(self, builder: memory_budget, max_poll_records, fetch_min_bytes, fetch_max_bytes);
        apply!(self, builder: max_partition_fetch_bytes, fetch_max_wait, check_crcs);
        apply!(self, builder: max_decompressed_bytes, close_timeout);
        builder
    }

    fn backoff_range(&self) -> Option<(Duration, Duration)> {
        match (self.backoff, self.max_backoff) {
            (None, None) => None,
            (Some(initial), None) => Some((initial, initial.max(DEFAULT_MAX_BACKOFF))),
            (initial, Some(max)) => Some((initial.unwrap_or(DEFAULT_BACKOFF).min(max), max)),
        }
    }
}

/// Splits `key=value`. An odd key is refused, since it may hold part of a secret value.
pub fn split_assignment(assignment: &str) -> Option<(&str, &str)> {
    let (key, value) = assignment.split_once('=')?;
    let key = key.trim();
    let is_name = key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'));
    (is_name && !key.is_empty()).then_some((key, value))
}

fn nearest_key(key: &str) -> (usize, &'static str) {
    let key = key.to_ascii_lowercase().replace(['_', '-'], ".");
    (KEYS.iter().flat_map(|known| known.names).chain(WITHOUT_EFFECT))
        .map(|name| (strsim::damerau_levenshtein(&key, name), *name))
        .min()
        .expect("the table has keys")
}
