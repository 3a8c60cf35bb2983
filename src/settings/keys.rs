//! The table of the keys that have an effect.

use super::connecting::{Connecting, bootstrap, refresh_interval};
use super::consuming::{Consuming, reset, strategies};
use super::jaas::jaas;
use super::producing::{Producing, delivery_timeout, linger};
use super::sasl::{SaslValues, mechanism};
use super::security::Protocol;
use super::tls::{TlsValues, enabled_versions, pem_file, pem_text};
use super::values::{
    Reason, Spelt, choice, memory, millis, non_empty, number, positive, positive_millis, secret,
    text,
};

/// What was set. `None` leaves a builder as it is.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Values {
    pub connecting: Connecting,
    pub consuming: Consuming,
    pub producing: Producing,
    pub protocol: Option<Protocol>,
    pub tls: TlsValues,
    pub sasl: SaslValues,
}

pub(super) struct Key {
    /// Java's name first, where it has one.
    pub names: &'static [&'static str],
    pub field: &'static str,
    pub set: fn(&mut Values, &str) -> Result<(), Reason>,
    pub get: fn(&Values) -> Option<String>,
}

macro_rules! keys {
    ($($($name:literal)|+ => $($field:ident).+: $parse:ident,)+) => {
        &[$(Key {
            names: &[$($name),+],
            field: stringify!($($field).+),
            set: |values, text| $parse(text).map(|value| values.$($field).+ = Some(value)),
            get: |values| values.$($field).+.as_ref()?.spelt(),
        }),+]
    };
}

static KEYS: &[Key] = keys! {
    "bootstrap.servers" | "metadata.broker.list" => connecting.bootstrap: bootstrap,
    "client.id" => connecting.client_id: text,
    "socket.connection.setup.timeout.ms" => connecting.connect_timeout: positive_millis,
    "request.timeout.ms" => connecting.request_timeout: positive_millis,
    "socket.timeout.ms" => connecting.socket_timeout: positive_millis,
    "default.api.timeout.ms" => connecting.api_timeout: positive_millis,
    "metadata.max.age.ms" => connecting.metadata_max_age: millis,
    "topic.metadata.refresh.interval.ms" => connecting.refresh_interval: refresh_interval,
    "metadata.cluster.check.enable" => connecting.check_cluster_id: choice,
    "retry.backoff.ms" => connecting.backoff: millis,
    "retry.backoff.max.ms" => connecting.max_backoff: millis,
    "reconnect.backoff.ms" => connecting.reconnect_backoff: millis,
    "reconnect.backoff.max.ms" => connecting.max_reconnect_backoff: millis,
    "receive.message.max.bytes" => connecting.max_response_bytes: positive,

    "security.protocol" => protocol: choice,
    "ssl.truststore.location" | "ssl.ca.location" => tls.authorities: pem_file,
    "ssl.truststore.certificates" | "ssl.ca.pem" => tls.authorities: pem_text,
    "ssl.truststore.type" => tls.truststore_type: non_empty,
    "ssl.keystore.location" | "ssl.certificate.location" => tls.certificate: pem_file,
    "ssl.keystore.certificate.chain" | "ssl.certificate.pem" => tls.certificate: pem_text,
    "ssl.keystore.type" => tls.keystore_type: non_empty,
    "ssl.key.location" => tls.key: pem_file,
    "ssl.keystore.key" | "ssl.key.pem" => tls.key: pem_text,
    "ssl.key.password" => tls.key_password: secret,
    "ssl.endpoint.identification.algorithm" => tls.host_names: choice,
    "ssl.enabled.protocols" => tls.enabled_versions: enabled_versions,
    "ssl.protocol" => tls.max_version: choice,
    "ssl.server.name" => tls.server_name: non_empty,
    "sasl.mechanism" | "sasl.mechanisms" => sasl.mechanism: mechanism,
    "sasl.jaas.config" => sasl.jaas: jaas,
    "sasl.username" => sasl.username: secret,
    "sasl.password" => sasl.password: secret,
    "sasl.oauthbearer.config" => sasl.token_options: secret,
    "enable.sasl.oauthbearer.unsecure.jwt" => sasl.makes_tokens: choice,

    "group.id" => consuming.group: non_empty,
    "group.protocol" => consuming.group_protocol: choice,
    "partition.assignment.strategy" => consuming.strategies: strategies,
    "group.remote.assignor" => consuming.remote_assignor: non_empty,
    "group.instance.id" => consuming.instance_id: non_empty,
    "session.timeout.ms" => consuming.session_timeout: positive_millis,
    "heartbeat.interval.ms" => consuming.heartbeat_interval: positive_millis,
    "max.poll.interval.ms" => consuming.max_poll_interval: positive_millis,
    "enable.auto.commit" | "auto.commit.enable" => consuming.auto_commit: choice,
    "auto.commit.interval.ms" => consuming.auto_commit_interval: positive_millis,
    "auto.offset.reset" | "topic.auto.offset.reset" => consuming.reset: reset,
    "isolation.level" => consuming.isolation: choice,
    "client.rack" => consuming.rack: text,
    "queued.max.messages.kbytes" => consuming.memory_kibibytes: positive,
    "max.poll.records" => consuming.max_poll_records: positive,
    "fetch.min.bytes" => consuming.fetch_min_bytes: number,
    "fetch.max.bytes" => consuming.fetch_max_bytes: positive,
    "max.partition.fetch.bytes" | "fetch.message.max.bytes" => consuming.max_partition_fetch_bytes: positive,
    "fetch.max.wait.ms" | "fetch.wait.max.ms" => consuming.fetch_max_wait: millis,
    "check.crcs" => consuming.check_crcs: choice,
    "max.decompressed.bytes" => consuming.max_decompressed_bytes: positive,
    "close.timeout.ms" => consuming.close_timeout: positive_millis,

    "acks" | "request.required.acks" => producing.acks: choice,
    "enable.idempotence" => producing.idempotent: choice,
    "linger.ms" | "queue.buffering.max.ms" => producing.linger: linger,
    "batch.size" => producing.batch_bytes: number,
    "compression.type" | "compression.codec" => producing.compression: choice,
    "partitioner.class" | "partitioner" => producing.placement: choice,
    "delivery.timeout.ms" | "message.timeout.ms" => producing.delivery_timeout: delivery_timeout,
    "buffer.memory" => producing.memory_budget: memory,
    "queue.buffering.max.kbytes" => producing.memory_kibibytes: positive,
    "max.request.size" | "message.max.bytes" => producing.max_record_bytes: positive,
    "allow.auto.create.topics" => producing.auto_create_topics: choice,
    "transaction.timeout.ms" => producing.transaction_timeout: positive_millis,
};

pub(super) fn find(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| key.names.contains(&name))
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    KEYS.iter().flat_map(|key| key.names).copied()
}
