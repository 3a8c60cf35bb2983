//! The settings of a client, security aside.

use std::time::Duration;

use super::values::{Reason, millis, non_empty};
use crate::ClientBuilder;

// The builder takes both ends of the backoff at once. These are Java's.
const DEFAULT_BACKOFF: Duration = Duration::from_millis(100);
const DEFAULT_MAX_BACKOFF: Duration = Duration::from_secs(1);
const MIN_BACKOFF: Duration = Duration::from_millis(1);

/// Files often give both of two keys that are one setting here, so each has its own field.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Connecting {
    pub bootstrap: Option<String>,
    pub client_id: Option<String>,
    pub connect_timeout: Option<Duration>,
    pub request_timeout: Option<Duration>,
    pub socket_timeout: Option<Duration>,
    pub api_timeout: Option<Duration>,
    pub metadata_max_age: Option<Duration>,
    pub refresh_interval: Option<Duration>,
    pub backoff: Option<Duration>,
    pub max_backoff: Option<Duration>,
    pub reconnect_backoff: Option<Duration>,
    pub max_reconnect_backoff: Option<Duration>,
    pub max_response_bytes: Option<usize>,
    pub check_cluster_id: Option<bool>,
}

impl Connecting {
    /// `discovery` is how soon Flink's keys want new partitions to be seen.
    pub fn configure(
        &self,
        mut builder: ClientBuilder,
        discovery: Option<Duration>,
    ) -> ClientBuilder {
        apply!(self, builder: client_id, connect_timeout, api_timeout, max_response_bytes);
        apply!(self, builder: check_cluster_id);
        if let Some(timeout) = self.request_timeout.or(self.socket_timeout) {
            builder = builder.request_timeout(timeout);
        }
        let ages = self.refresh_interval.or(self.metadata_max_age).into_iter().chain(discovery);
        if let Some(age) = ages.min() {
            builder = builder.metadata_max_age(age);
        }
        match self.backoff_range() {
            Some((initial, max)) => builder.retry_backoff(initial.max(MIN_BACKOFF), max),
            None => builder,
        }
    }

    fn backoff_range(&self) -> Option<(Duration, Duration)> {
        let initial = self.backoff.or(self.reconnect_backoff);
        match (initial, self.max_backoff.or(self.max_reconnect_backoff)) {
            (None, None) => None,
            (Some(initial), None) => Some((initial, initial.max(DEFAULT_MAX_BACKOFF))),
            (initial, Some(max)) => Some((initial.unwrap_or(DEFAULT_BACKOFF).min(max), max)),
        }
    }
}

pub(super) fn bootstrap(value: &str) -> Result<String, Reason> {
    // Errors quote a bad address, and this one may have swallowed the line with a password.
    if value.contains('=') {
        return Err("expected host:port,... but it runs on into another setting".into());
    }
    non_empty(value)
}

/// To librdkafka, -1 and 0 mean never.
pub(super) fn refresh_interval(value: &str) -> Result<Duration, Reason> {
    if matches!(value.trim(), "-1" | "0") { Ok(Duration::MAX) } else { millis(value) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    #[test]
    fn one_end_of_the_backoff_moves_the_other_if_it_must() {
        let range =
            |text| Settings::from_properties(text).unwrap().values.connecting.backoff_range();
        let ms = Duration::from_millis;
        assert_eq!(range("retry.backoff.ms=5000"), Some((ms(5000), ms(5000))));
        assert_eq!(range("retry.backoff.max.ms=10"), Some((ms(10), ms(10))));
        assert_eq!(range("retry.backoff.ms=7\nreconnect.backoff.ms=9"), Some((ms(7), ms(1000))));
    }
}
