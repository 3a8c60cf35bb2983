//! The settings that the producer applies itself, and those that it gives the native one.

use std::time::{Duration, Instant};

use gracchus::ProducerBuilder;

use super::partitioning::Rule;
use crate::client::Core;
use crate::config::NativeClientConfig;
use crate::error::{KafkaError, KafkaResult};

/// How much later than `message.timeout.ms` a message may fail. librdkafka looks once a second.
const MOST_LATENESS: Duration = Duration::from_secs(1);
const LEAST_LATENESS: Duration = Duration::from_millis(10);

pub(super) struct Settings {
    /// Zero is no limit.
    pub max_messages: usize,
    pub max_payload_bytes: usize,
    pub max_message_bytes: usize,
    pub message_timeout: Option<Duration>,
    /// No held message times out before this, which is when librdkafka first looks.
    pub first_expiry: Instant,
    pub topic_timeout: Duration,
    pub reports_successes: bool,
    pub rule: Rule,
    pub is_idempotent: bool,
    pub transactional_id: Option<String>,
    pub transaction_timeout: Duration,
}

impl Settings {
    pub fn read(config: &NativeClientConfig, has_custom_partitioner: bool) -> KafkaResult<Self> {
        if config.flag("enable.gapless.guarantee") {
            let reason = "enable.gapless.guarantee is not supported; use a transaction instead";
            return Err(KafkaError::ClientCreation(reason.into()));
        }
        let transactional_id = config.text("transactional.id").map(String::from);
        let transaction_timeout = config.millis("transaction.timeout.ms");
        let message_timeout = config.millis("message.timeout.ms");
        Ok(Self {
            max_messages: size(config, "queue.buffering.max.messages"),
            max_payload_bytes: size(config, "queue.buffering.max.kbytes").saturating_mul(1024),
            max_message_bytes: size(config, "message.max.bytes"),
            message_timeout: Some(message_timeout).filter(|timeout| !timeout.is_zero()),
            first_expiry: Instant::now() + MOST_LATENESS,
            topic_timeout: config.millis("topic.metadata.propagation.max.ms"),
            reports_successes: !config.flag("delivery.report.only.error"),
            rule: Rule::read(config, has_custom_partitioner),
            is_idempotent: config.flag("enable.idempotence") || transactional_id.is_some(),
            transactional_id,
            transaction_timeout,
        })
    }

    /// The native producer refuses nothing for its size, since the limits above come first.
    pub fn builder(&self, core: &Core) -> ProducerBuilder {
        let retries = core.config.integer("retries").try_into().unwrap_or(u32::MAX);
        let builder = (core.native.producer())
            .memory_budget(usize::MAX / 2)
            .max_record_bytes(usize::MAX)
            .batch_records(size(&core.config, "batch.num.messages"))
            .max_retries(retries)
            .unknown_topic_timeout(self.topic_timeout);
        let Some(timeout) = self.message_timeout else {
            return builder.delivery_timeout(Duration::MAX);
        };
        let lateness = (timeout / 4).clamp(LEAST_LATENESS, MOST_LATENESS);
        builder.delivery_timeout(timeout + lateness).delivery_timeout_precision(lateness)
    }
}

fn size(config: &NativeClientConfig, key: &str) -> usize {
    config.integer(key).try_into().unwrap_or(usize::MAX)
}
