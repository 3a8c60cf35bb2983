//! The table of settings.

use super::Settings;
use super::membership::{group_protocol, strategies};
use super::producing::{acks, compression, delivery_timeout, linger, placement};
use super::values::{
    Reason, boolean, isolation, kibibytes, millis, non_empty, number, positive, positive_millis,
    reset_strategy, security_protocol, text,
};

pub struct Key {
    /// Java's name first, where it has one.
    pub names: &'static [&'static str],
    pub set: fn(&mut Settings, &str) -> Result<(), Reason>,
}

macro_rules! key {
    ($($name:literal)|+ => $($field:ident).+: $parse:ident) => {
        Key {
            names: &[$($name),+],
            set: |settings, value| $parse(value).map(|value| settings.$($field).+ = Some(value)),
        }
    };
}

pub const SECURITY_PROTOCOL: &str = "security.protocol";

pub const KEYS: &[Key] = &[
    Key { names: &[SECURITY_PROTOCOL], set: |_, value| security_protocol(value) },
    key!("bootstrap.servers" | "metadata.broker.list" => bootstrap: non_empty),
    key!("client.id" => client_id: text),
    key!("socket.connection.setup.timeout.ms" => connect_timeout: positive_millis),
    key!("request.timeout.ms" | "socket.timeout.ms" => request_timeout: positive_millis),
    key!("default.api.timeout.ms" => api_timeout: positive_millis),
    key!("metadata.max.age.ms" | "topic.metadata.refresh.interval.ms" => metadata_max_age: millis),
    key!("retry.backoff.ms" | "reconnect.backoff.ms" => backoff: positive_millis),
    key!("retry.backoff.max.ms" | "reconnect.backoff.max.ms" => max_backoff: positive_millis),
    key!("receive.message.max.bytes" => max_response_bytes: positive),
    key!("group.id" => group: non_empty),
    key!("group.protocol" => membership.group_protocol: group_protocol),
    key!("partition.assignment.strategy" => membership.strategies: strategies),
    key!("group.remote.assignor" => membership.remote_assignor: non_empty),
    key!("group.instance.id" => membership.instance_id: non_empty),
    key!("session.timeout.ms" => membership.session_timeout: positive_millis),
    key!("heartbeat.interval.ms" => membership.heartbeat_interval: positive_millis),
    key!("max.poll.interval.ms" => membership.max_poll_interval: positive_millis),
    key!("enable.auto.commit" | "auto.commit.enable" => auto_commit: boolean),
    key!("auto.commit.interval.ms" => auto_commit_interval: positive_millis),
    key!("auto.offset.reset" | "topic.auto.offset.reset" => reset: reset_strategy),
    key!("isolation.level" => isolation: isolation),
    key!("client.rack" => rack: text),
    key!("queued.max.messages.kbytes" => memory_budget: kibibytes),
    key!("max.poll.records" => max_poll_records: positive),
    key!("fetch.min.bytes" => fetch_min_bytes: number),
    key!("fetch.max.bytes" => fetch_max_bytes: positive),
    key!("max.partition.fetch.bytes" | "fetch.message.max.bytes" => max_partition_fetch_bytes: positive),
    key!("fetch.max.wait.ms" | "fetch.wait.max.ms" => fetch_max_wait: millis),
    key!("check.crcs" => check_crcs: boolean),
    key!("acks" | "request.required.acks" => producing.acks: acks),
    key!("enable.idempotence" => producing.idempotent: boolean),
    key!("linger.ms" | "queue.buffering.max.ms" => producing.linger: linger),
    key!("batch.size" => producing.batch_bytes: number),
    key!("compression.type" | "compression.codec" => producing.compression: compression),
    key!("partitioner.class" | "partitioner" => producing.placement: placement),
    key!("delivery.timeout.ms" | "message.timeout.ms" => producing.delivery_timeout: delivery_timeout),
    key!("buffer.memory" => producing.memory_budget: positive),
    key!("queue.buffering.max.kbytes" => producing.memory_budget: kibibytes),
    key!("max.request.size" | "message.max.bytes" => producing.max_record_bytes: positive),
    key!("allow.auto.create.topics" => producing.create_topics: boolean),
    // Neither Java nor librdkafka has these.
    key!("max.decompressed.bytes" => max_decompressed_bytes: positive),
    key!("close.timeout.ms" => close_timeout: positive_millis),
];

/// Settings that Java and librdkafka also ignore while `security.protocol` is `PLAINTEXT`.
pub const SECURITY_PREFIXES: &[&str] = &["ssl.", "sasl.", "enable.ssl.", "enable.sasl."];

/// Common in real configurations, so not to be called typos.
pub const WITHOUT_EFFECT: &[&str] = &[
    "api.version.request",
    "client.dns.lookup",
    "connections.max.idle.ms",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "exclude.internal.topics",
    "key.deserializer",
    "key.serializer",
    "max.block.ms",
    "max.in.flight.requests.per.connection",
    "message.send.max.retries",
    "queue.buffering.max.messages",
    "queued.min.messages",
    "receive.buffer.bytes",
    "retries",
    "send.buffer.bytes",
    "socket.keepalive.enable",
    "transactional.id",
    "value.deserializer",
    "value.serializer",
];
