//! The keys of every client, security aside.

use super::Rule::{Always, Harmless, IfSet, Own, Refused};
use super::{DAY, HOUR, Key, MAX, MINUTE};
use crate::config::values::Kind::{Checked, Choice, Flag, Integer, Pointer, Set, Text};

const FEATURES: &[&str] = &[
    "gzip",
    "snappy",
    "ssl",
    "sasl",
    "regex",
    "lz4",
    #[cfg(feature = "gssapi")]
    "sasl_gssapi",
    "sasl_plain",
    "sasl_scram",
    "zstd",
    "sasl_oauthbearer",
    #[cfg(feature = "curl")]
    "http",
    #[cfg(feature = "curl")]
    "oidc",
];

#[rustfmt::skip]
const DEBUG_SUBJECTS: &[&str] = &[
    "generic", "broker", "topic", "metadata", "feature", "queue", "msg", "protocol", "cgrp",
    "security", "fetch", "interceptor", "plugin", "consumer", "admin", "eos", "mock", "assignor",
    "conf", "telemetry", "all",
];

fn is_broker_version(version: &str) -> bool {
    !version.starts_with("0.6.") && !version.starts_with("0.7.")
}

pub(super) const KEYS: &[Key] = rows! {
    "client.id": Text(Some("rdkafka")) => Always;
    "client.rack": Text(Some("")) => IfSet;
    "message.max.bytes": Integer(1000, 1_000_000_000, 1_000_000) => Always;
    "receive.message.max.bytes": Integer(1000, MAX, 100_000_000) => Always;
    "topic.metadata.refresh.interval.ms": Integer(-1, HOUR, 5 * MINUTE) => Always;
    "socket.timeout.ms": Integer(10, 5 * MINUTE, MINUTE) => Always;
    "socket.connection.setup.timeout.ms": Integer(1000, MAX, 30_000) => Always;
    "socket.keepalive.enable": Flag(false) => IfSet;
    "socket.send.buffer.bytes": Integer(0, 100_000_000, 0) => IfSet;
    "socket.receive.buffer.bytes": Integer(0, 100_000_000, 0) => IfSet;
    "connections.max.idle.ms": Integer(0, MAX, 0) => Always;
    "retry.backoff.ms": Integer(1, 5 * MINUTE, 100) => Always;
    "retry.backoff.max.ms": Integer(1, 5 * MINUTE, 1000) => Always;
    "allow.auto.create.topics": Flag(false) => Always;
    "enable.metrics.push": Flag(true) => Always;

    "metadata.broker.list" | "bootstrap.servers": Text(None) => Own;
    "builtin.features": Set(FEATURES, true) => Own;
    "broker.address.family": Choice(&["any", "v4", "v6"]) => Own;
    "reconnect.backoff.ms": Integer(0, HOUR, 100) => Own;
    "reconnect.backoff.max.ms": Integer(0, HOUR, 10_000) => Own;
    "topic.metadata.propagation.max.ms": Integer(0, HOUR, 30_000) => Own;
    "statistics.interval.ms": Integer(0, DAY, 0) => Own;
    "log_level": Integer(0, 7, 6) => Own;
    "log.connection.close": Flag(true) => Own;
    "test.mock.num.brokers": Integer(0, 10_000, 0) => Own;
    "test.mock.broker.rtt": Integer(0, HOUR, 0) => Own;

    "metadata.recovery.strategy": Choice(&["rebootstrap", "none"])
        => Refused("the bootstrap list is always tried again when no broker answers", &["rebootstrap"]);
    "client.dns.lookup": Choice(&["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"])
        => Refused("give the brokers' own names in bootstrap.servers", &["use_all_dns_ips"]);
    "topic.blacklist": Text(None)
        => Refused("no topic is hidden, so leave it out of the subscription", &[]);
    "plugin.library.paths": Text(None) => Refused("librdkafka's plugins cannot be loaded", &[]);

    // A partition always keeps its order, whatever is in flight.
    "max.in.flight.requests.per.connection" | "max.in.flight": Integer(1, 1_000_000, 1_000_000)
        => Harmless;
    "message.copy.max.bytes": Integer(0, 1_000_000_000, 65_535) => Harmless;
    "metadata.max.age.ms": Integer(1, DAY, 15 * MINUTE) => Harmless;
    "metadata.recovery.rebootstrap.trigger.ms": Integer(0, MAX, 5 * MINUTE) => Harmless;
    "metadata.request.timeout.ms": Integer(10, 15 * MINUTE, 10) => Harmless, deprecated;
    "topic.metadata.refresh.fast.interval.ms": Integer(1, MINUTE, 100) => Harmless;
    "topic.metadata.refresh.fast.cnt": Integer(0, 1000, 10) => Harmless, deprecated;
    "topic.metadata.refresh.sparse": Flag(true) => Harmless;
    "socket.blocking.max.ms": Integer(1, MINUTE, 1000) => Harmless, deprecated;
    "socket.nagle.disable": Flag(true) => Harmless;
    "socket.max.fails": Integer(0, 1_000_000, 1) => Harmless;
    "broker.address.ttl": Integer(0, DAY, 1000) => Harmless;
    "enable.sparse.connections": Flag(true) => Harmless;
    "reconnect.backoff.jitter.ms": Integer(0, HOUR, 0) => Harmless, deprecated;
    "api.version.request": Flag(true) => Harmless, deprecated;
    "api.version.request.timeout.ms": Integer(1, 5 * MINUTE, 10_000) => Harmless;
    "api.version.fallback.ms": Integer(0, 7 * DAY, 0) => Harmless, deprecated;
    "broker.version.fallback": Checked("0.10.0", is_broker_version) => Harmless, deprecated;
    "client.software.name": Text(Some("librdkafka")) => Harmless;
    "client.software.version": Text(None) => Harmless;
    "debug": Set(DEBUG_SUBJECTS, false) => Harmless;
    "enabled_events": Integer(0, MAX, 0) => Harmless;
    "log.queue": Flag(false) => Harmless;
    "log.thread.name": Flag(true) => Harmless;
    "enable.random.seed": Flag(true) => Harmless;
    "internal.termination.signal": Integer(0, 128, 0) => Harmless;

    "error_cb" | "throttle_cb" | "stats_cb" | "log_cb" | "background_event_cb" | "socket_cb"
        | "connect_cb" | "closesocket_cb" | "open_cb" | "resolve_cb" | "opaque" | "topic.opaque"
        | "default_topic_conf" | "interceptors" | "ut_handle_ProduceResponse": Pointer => Harmless;
};
