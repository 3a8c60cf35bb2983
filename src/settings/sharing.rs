//! The settings of a share consumer, which are those of a consumer as far as they fit.

use super::Settings;
use super::values::{Choice, choice};
use crate::share::{AcquireMode, ShareConsumerBuilder};

const ACQUIRE_MODE: &str = "share.acquire.mode";

/// A consumer's keys, and the configs of a share group that take their place.
const CONFIGS_OF_THE_GROUP: [(&str, &str); 5] = [
    ("auto.offset.reset", "share.auto.offset.reset"),
    ("scan.startup.mode", "share.auto.offset.reset"),
    ("isolation.level", "share.isolation.level"),
    ("session.timeout.ms", "share.session.timeout.ms"),
    ("heartbeat.interval.ms", "share.heartbeat.interval.ms"),
];

impl Choice for AcquireMode {
    const WORDS: &[(&str, Self)] =
        &[("record_limit", Self::RecordLimit), ("batch_optimized", Self::BatchOptimized)];
}

impl Settings {
    pub(crate) fn share_consumer(&self, mut builder: ShareConsumerBuilder) -> ShareConsumerBuilder {
        self.has_logged_group_configs.get_or_init(|| self.warn_of_group_configs());
        let (values, given) = (&self.values, &self.values.consuming);
        apply!(values, builder: push_metrics);
        apply!(given, builder: rack, fetch_max_wait, check_crcs, max_decompressed_bytes);
        apply!(given, builder: close_timeout);
        if let Some(mode) = self.valid(ACQUIRE_MODE, choice) {
            builder = builder.acquire_mode(mode);
        }
        if let Some(records) = given.max_poll_records {
            builder = builder.max_records(records);
        }
        if let Some(interval) = given.max_poll_interval {
            builder = builder.stuck_after(interval);
        }
        // A broker sends the first batch whatever the limit, so 0 and 1 mean the same.
        if let Some(bytes) = given.fetch_max_bytes {
            builder = builder.fetch_max_bytes(bytes.max(1));
        }
        if let Some(kibibytes) = given.memory_kibibytes {
            builder = builder.memory_budget(kibibytes.saturating_mul(1024));
        }
        builder
    }

    pub(super) fn doubt_about_acquire_mode(&self) -> Option<String> {
        self.doubt_about_value(ACQUIRE_MODE, choice::<AcquireMode>)
    }

    /// One file may serve both kinds of consumer, so these keys are no error.
    fn warn_of_group_configs(&self) {
        let given = CONFIGS_OF_THE_GROUP.iter().filter(|(key, _)| self.get(key).is_some());
        let pairs = given.map(|(key, config)| format!("{config} in place of {}", self.label(key)));
        let pairs = Vec::from_iter(pairs).join(", ");
        if !pairs.is_empty() {
            tracing::warn!("a share consumer follows the configs of its group: {pairs}");
        }
    }
}
