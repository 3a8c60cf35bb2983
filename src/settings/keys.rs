//! The one table of keys. It has every client key of Java and of librdkafka, and our own.
//!
//! `rd` marks a name that only librdkafka has.

use super::connecting::{bootstrap, refresh_interval};
use super::consuming::{reset, strategies};
use super::flink::{discovery_interval, discovery_millis, offsets, sink_partitioner, timestamp};
use super::jaas::jaas;
use super::producing::{delivery_timeout, linger};
use super::rules::Rule::{Deferred, Harmless, Refused, Tunes, Unlisted, Warned};
use super::rules::{Field, Key, Name, Rule, sets, table};
use super::sasl::{OWN_MECHANISM, mechanism};
use super::tls::{enabled_versions, pem_file, pem_text};
use super::values::{
    Spelt, choice, memory, millis, non_empty, number, positive, positive_millis, secret, text,
};

const ALWAYS_VERIFIED: &str = "certificates are always verified, so give the broker's own or its authority's in \
     ssl.ca.location";
const OWN_TLS: &str =
    "remove it, or in code give a rustls config that does the same to Tls::from_rustls";

static KEYS: &[Key] = table! {
    "defaults" => sets!(defaults: choice), unless [""];
    "config.providers" | "config.providers.*" => Tunes;

    "bootstrap.servers" | rd "metadata.broker.list" => sets!(connecting.bootstrap: bootstrap);
    "client.id" => sets!(connecting.client_id: text);
    "socket.connection.setup.timeout.ms" => sets!(connecting.connect_timeout: positive_millis);
    "request.timeout.ms" => sets!(connecting.request_timeout: positive_millis);
    rd "socket.timeout.ms" => sets!(connecting.socket_timeout: positive_millis);
    "default.api.timeout.ms" => sets!(connecting.api_timeout: positive_millis);
    "metadata.max.age.ms" => sets!(connecting.metadata_max_age: millis);
    rd "topic.metadata.refresh.interval.ms" => sets!(connecting.refresh_interval: refresh_interval);
    "metadata.cluster.check.enable" => sets!(connecting.check_cluster_id: choice);
    "retry.backoff.ms" => sets!(connecting.backoff: millis);
    "retry.backoff.max.ms" => sets!(connecting.max_backoff: millis);
    "reconnect.backoff.ms" => sets!(connecting.reconnect_backoff: millis);
    "reconnect.backoff.max.ms" => sets!(connecting.max_reconnect_backoff: millis);
    rd "receive.message.max.bytes" => sets!(connecting.max_response_bytes: positive);
    "connections.max.idle.ms" | rd "socket.keepalive.enable" => Tunes;
    "send.buffer.bytes" | "receive.buffer.bytes" | rd "socket.send.buffer.bytes"
        | rd "socket.receive.buffer.bytes" => Tunes;
    "proxy.url" => Deferred;
    "enable.metrics.push" => sets!(push_metrics: choice), unless [""];

    "security.protocol" => sets!(protocol: choice);
    "ssl.truststore.location" | rd "ssl.ca.location" => sets!(tls.authorities: pem_file);
    "ssl.truststore.certificates" | rd "ssl.ca.pem" => sets!(tls.authorities: pem_text);
    "ssl.truststore.type" => sets!(tls.truststore_type: non_empty);
    "ssl.keystore.location" | rd "ssl.certificate.location" => sets!(tls.certificate: pem_file);
    "ssl.keystore.certificate.chain" | rd "ssl.certificate.pem" => sets!(tls.certificate: pem_text);
    "ssl.keystore.type" => sets!(tls.keystore_type: non_empty);
    rd "ssl.key.location" => sets!(tls.key: pem_file);
    "ssl.keystore.key" | rd "ssl.key.pem" => sets!(tls.key: pem_text);
    "ssl.key.password" => sets!(tls.key_password: secret);
    "ssl.keystore.password" | "ssl.truststore.password" => Deferred;
    "ssl.endpoint.identification.algorithm" => sets!(tls.host_names: choice);
    "ssl.enabled.protocols" => sets!(tls.enabled_versions: enabled_versions);
    "ssl.protocol" => sets!(tls.max_version: choice);
    "ssl.server.name" => sets!(tls.server_name: non_empty);
    "sasl.mechanism" | rd "sasl.mechanisms" => sets!(sasl.mechanism: mechanism);
    "sasl.jaas.config" => sets!(sasl.jaas: jaas);
    rd "sasl.username" => sets!(sasl.username: secret);
    rd "sasl.password" => sets!(sasl.password: secret);
    rd "sasl.oauthbearer.config" => sets!(sasl.token_options: secret);
    rd "enable.sasl.oauthbearer.unsecure.jwt" => sets!(sasl.makes_tokens: choice);

    "group.id" => sets!(consuming.group: non_empty);
    "group.protocol" => sets!(consuming.group_protocol: choice);
    "partition.assignment.strategy" => sets!(consuming.strategies: strategies);
    "group.remote.assignor" => sets!(consuming.remote_assignor: non_empty);
    "group.instance.id" => sets!(consuming.instance_id: non_empty);
    "session.timeout.ms" => sets!(consuming.session_timeout: positive_millis);
    "heartbeat.interval.ms" => sets!(consuming.heartbeat_interval: positive_millis);
    "max.poll.interval.ms" => sets!(consuming.max_poll_interval: positive_millis);
    "enable.auto.commit" | rd "auto.commit.enable" => sets!(consuming.auto_commit: choice);
    "auto.commit.interval.ms" => sets!(consuming.auto_commit_interval: millis);
    rd "enable.auto.offset.store" => sets!(consuming.auto_store: choice), unless [""];
    "auto.offset.reset" | rd "topic.auto.offset.reset" => sets!(consuming.reset: reset);
    "isolation.level" => sets!(consuming.isolation: choice);
    rd "enable.partition.eof" => sets!(consuming.caught_up_events: choice), unless [""];
    "client.rack" => sets!(consuming.rack: text);
    rd "queued.max.messages.kbytes" => sets!(consuming.memory_kibibytes: positive);
    "max.poll.records" => sets!(consuming.max_poll_records: positive);
    "fetch.min.bytes" => sets!(consuming.fetch_min_bytes: number);
    "fetch.max.bytes" => sets!(consuming.fetch_max_bytes: number);
    "max.partition.fetch.bytes" | rd "fetch.message.max.bytes"
        => sets!(consuming.max_partition_fetch_bytes: number);
    "fetch.max.wait.ms" | rd "fetch.wait.max.ms" => sets!(consuming.fetch_max_wait: millis);
    "check.crcs" => sets!(consuming.check_crcs: choice);
    "max.decompressed.bytes" => sets!(consuming.max_decompressed_bytes: positive);
    "close.timeout.ms" => sets!(consuming.close_timeout: positive_millis);
    "share.acquire.mode" => Tunes;

    "acks" | rd "request.required.acks" => sets!(producing.acks: choice);
    "enable.idempotence" => sets!(producing.idempotent: choice);
    "linger.ms" | rd "queue.buffering.max.ms" => sets!(producing.linger: linger);
    "batch.size" => sets!(producing.batch_bytes: number);
    "compression.type" | rd "compression.codec"
        => sets!(producing.compression: choice), unless ["inherit"];
    "compression.gzip.level" | "compression.lz4.level" | "compression.zstd.level"
        | rd "compression.level" => Tunes;
    "partitioner.class" | rd "partitioner" => sets!(producing.placement: choice);
    "partitioner.ignore.keys" => sets!(producing.ignores_keys: choice), unless [""];
    "partitioner.adaptive.partitioning.enable" | "partitioner.availability.timeout.ms"
        | "partitioner.rack.aware" => Tunes;
    "delivery.timeout.ms" | rd "message.timeout.ms"
        => sets!(producing.delivery_timeout: delivery_timeout);
    "buffer.memory" => sets!(producing.memory_budget: memory);
    rd "queue.buffering.max.kbytes" => sets!(producing.memory_kibibytes: positive);
    "max.request.size" | rd "message.max.bytes" => sets!(producing.max_record_bytes: positive);
    "allow.auto.create.topics" => sets!(producing.auto_create_topics: choice);
    "transaction.timeout.ms" => sets!(producing.transaction_timeout: positive_millis);

    "scan.startup.mode" => sets!(flink.start: choice), unless [""];
    "scan.startup.specific-offsets" => sets!(flink.start_offsets: offsets), unless [""];
    "scan.startup.timestamp-millis" => sets!(flink.start_time: timestamp), unless [""];
    "scan.bounded.mode" => sets!(flink.stop: choice), unless [""];
    "scan.bounded.specific-offsets" => sets!(flink.stop_offsets: offsets), unless [""];
    "scan.bounded.timestamp-millis" => sets!(flink.stop_time: timestamp), unless [""];
    "scan.topic-partition-discovery.interval"
        => sets!(flink.table_discovery: discovery_interval), unless [""];
    "partition.discovery.interval.ms"
        => sets!(flink.source_discovery: discovery_interval), unless [""];
    "flink.partition-discovery.interval-millis"
        => sets!(flink.consumer_discovery: discovery_millis), unless [""];
    "sink.partitioner" => sets!(flink.partitioner: sink_partitioner), unless [""];

    // The manual lists these with their logins.
    "sasl.login.callback.handler.class" | "sasl.client.callback.handler.class"
        | rd "https.ca.location" | rd "https.ca.pem" => Deferred;
    "sasl.login.connect.timeout.ms" | "sasl.login.read.timeout.ms" | "sasl.login.retry.backoff.ms"
        | "sasl.login.retry.backoff.max.ms" => Tunes;
    "sasl.kerberos.service.name" | rd "sasl.kerberos.principal" | rd "sasl.kerberos.keytab"
        | "sasl.kerberos.domain.name" => Deferred;
    "sasl.kerberos.kinit.cmd" | "sasl.kerberos.min.time.before.relogin" => Tunes;
    rd "sasl.oauthbearer.method" => Deferred, unless ["default"];
    rd "sasl.oauthbearer.metadata.authentication.type" => Deferred, unless ["none"];
    "sasl.oauthbearer.token.endpoint.url" | "sasl.oauthbearer.scope"
        | rd "sasl.oauthbearer.extensions" | rd "sasl.oauthbearer.client.id"
        | rd "sasl.oauthbearer.client.secret" | "sasl.oauthbearer.client.credentials.client.id"
        | "sasl.oauthbearer.client.credentials.client.secret" | "sasl.oauthbearer.assertion.file"
        | "sasl.oauthbearer.assertion.template.file"
        | rd "sasl.oauthbearer.assertion.jwt.template.file"
        | "sasl.oauthbearer.assertion.private.key.file"
        | rd "sasl.oauthbearer.assertion.private.key.pem"
        | "sasl.oauthbearer.assertion.private.key.passphrase"
        | "sasl.oauthbearer.assertion.claim.aud" | "sasl.oauthbearer.assertion.claim.iss"
        | "sasl.oauthbearer.assertion.claim.sub" => Deferred;
    rd "sasl.oauthbearer.grant.type" | "sasl.oauthbearer.header.urlencode"
        | "sasl.oauthbearer.jwt.retriever.class" | "sasl.oauthbearer.jwt.validator.class"
        | "sasl.oauthbearer.assertion.algorithm" | "sasl.oauthbearer.assertion.claim.exp.seconds"
        | "sasl.oauthbearer.assertion.claim.nbf.seconds"
        | "sasl.oauthbearer.assertion.claim.jti.include" => Tunes;

    // The crate gracchus-schema-registry reads these, and its page of the manual lists them.
    "schema.registry.*" | "basic.auth.*" | "bearer.auth.*" | "auto.register.schemas"
        | "use.latest.version" | "use.latest.with.metadata" | "use.schema.id" | "normalize.schemas"
        | "key.subject.name.strategy" | "value.subject.name.strategy" | "subject.name.strategy.*"
        | "key.schema.id.serializer" | "value.schema.id.serializer" | "json.fail.invalid.schema"
        | "latest.cache.ttl.sec" | "cache.latest.ttl.sec" | "cache.capacity"
        | "http.connect.timeout.ms" | "http.read.timeout.ms" => Tunes;

    rd "enable.ssl.certificate.verification" => Refused(ALWAYS_VERIFIED), unless ["true", "t", "1"];
    rd "ssl.crl.location" | "ssl.cipher.suites" | rd "ssl.curves.list" | rd "ssl.sigalgs.list"
        | "ssl.engine.factory.class" | rd "ssl.engine.location" | rd "ssl.providers"
        | rd "ssl.certificate.verify_cb" => Refused(OWN_TLS);
    rd "ssl.ca.certificate.stores"
        => Refused("export the certificates as PEM, and name that file in ssl.ca.location"),
        unless ["root"];
    rd "ssl_key" | rd "ssl_certificate" | rd "ssl_ca" | rd "ssl_engine_callback_data"
        => Refused("use ssl.key.pem, ssl.certificate.pem and ssl.ca.pem");
    "sasl.login.class" => Refused(OWN_MECHANISM);

    "security.providers" | "ssl.provider" | "ssl.secure.random.implementation"
        => Warned("all cryptography comes from the TLS provider that was built in");
    "ssl.trustmanager.algorithm" | "ssl.keymanager.algorithm"
        => Warned("certificates are always chosen and checked in the same way"),
        unless ["PKIX", "SunX509"];
    "sasl.login.refresh.window.factor" | "sasl.login.refresh.window.jitter"
        | "sasl.login.refresh.buffer.seconds" | "sasl.login.refresh.min.period.seconds"
        => Warned("a credential is renewed at four fifths of its life"),
        unless ["0.8", "0.05", "300", "60"];
    "sasl.oauthbearer.expected.audience" | "sasl.oauthbearer.expected.issuer"
        | "sasl.oauthbearer.jwks.endpoint.url" => Warned("it is the broker that validates tokens");
    "transactional.id" => Warned("in code, give it to ProducerBuilder::build_transactional");
    "transaction.two.phase.commit.enable"
        => Warned("the cluster alone commits a transaction"), unless ["false"];
    rd "enable.gapless.guarantee"
        => Warned("a record that fails does not stop those after it, so use a transaction"),
        unless ["false", "f", "0"];
    "retries" | rd "message.send.max.retries"
        => Warned("a record is retried until delivery.timeout.ms has passed"),
        unless ["2147483647"];
    "max.in.flight.requests.per.connection" | rd "max.in.flight"
        => Warned("a partition always keeps its order, with at most five batches in flight"),
        unless ["5"];
    "max.block.ms"
        => Warned("a send waits for room until it is cancelled, so put a timeout around it");
    rd "queuing.strategy"
        => Warned("records always go in the order in which they were sent"), unless ["fifo"];
    rd "batch.num.messages" => Warned("batches are limited in bytes, by batch.size");
    rd "queue.buffering.max.messages" => Warned("the queue is limited in bytes, by buffer.memory");
    rd "queued.min.messages"
        => Warned("the queue is limited in bytes, by queued.max.messages.kbytes");
    rd "delivery.report.only.error"
        => Warned("every send has an outcome, which may be dropped"), unless ["false", "f", "0"];
    "exclude.internal.topics"
        => Warned("a pattern never matches an internal topic"), unless ["true"];
    rd "topic.blacklist" => Warned("no topic is hidden, so leave it out of the pattern");
    rd "offset.store.method"
        => Warned("offsets go to the group, or in code to a checkpoint"), unless ["broker"];
    rd "group.protocol.type" => Warned("a member always joins as a consumer"), unless ["consumer"];
    "internal.throw.on.fetch.stable.offset.unsupported"
        => Warned("a broker that has no stable offsets is used all the same"), unless ["false"];
    "share.acknowledgement.mode"
        => Warned("a record is accepted only by a call or by its handler's success"),
        unless ["explicit"];
    "bootstrap.controllers" => Warned("only brokers are spoken to, so set bootstrap.servers");
    "bootstrap.resolve.timeout.ms"
        => Warned("in code, use ClientBuilder::wait_for_cluster"), unless ["0"];
    "metadata.recovery.strategy"
        => Warned("the bootstrap list is always tried again when no broker answers"),
        unless ["rebootstrap"];
    "client.dns.lookup"
        => Warned("host names are used as they are given"), unless ["use_all_dns_ips"];
    rd "broker.address.family" => Warned("every address of a host is tried"), unless ["any"];
    rd "socket.nagle.disable"
        => Warned("Nagle's algorithm is always off"), unless ["true", "t", "1"];
    rd "debug" | rd "log_level"
        => Warned("logs go to tracing, whose subscriber chooses what to show");
    rd "statistics.interval.ms"
        => Warned("in code, ask for a snapshot of the metrics"), unless ["0"];
    "interceptor.classes" | rd "interceptors" | rd "plugin.library.paths"
        => Warned("no outside code is loaded, so records pass unchanged and unwatched");
    rd "error_cb" | rd "throttle_cb" | rd "stats_cb" | rd "log_cb" | rd "background_event_cb"
        | rd "socket_cb" | rd "connect_cb" | rd "closesocket_cb" | rd "open_cb" | rd "resolve_cb"
        | rd "oauthbearer_token_refresh_cb" | rd "consume_cb" | rd "rebalance_cb"
        | rd "offset_commit_cb" | rd "dr_cb" | rd "dr_msg_cb" | rd "partitioner_cb"
        | rd "msg_order_cmp" | rd "opaque" | rd "default_topic_conf"
        => Warned("it stands for a pointer, which only a C program can give");

    // Timings and sizes of another client's insides.
    "metadata.max.idle.ms" | "metadata.recovery.rebootstrap.trigger.ms"
        | rd "topic.metadata.refresh.fast.interval.ms" | rd "topic.metadata.refresh.fast.cnt"
        | rd "topic.metadata.refresh.sparse" | rd "topic.metadata.propagation.max.ms"
        | "socket.connection.setup.timeout.max.ms" | rd "socket.blocking.max.ms"
        | rd "socket.max.fails" | rd "broker.address.ttl" | rd "reconnect.backoff.jitter.ms"
        | rd "coordinator.query.interval.ms" | rd "fetch.queue.backoff.ms"
        | rd "fetch.error.backoff.ms" | rd "message.copy.max.bytes"
        | "buffer.memory.allocation.strategy" | rd "queue.buffering.backpressure.threshold"
        | rd "sticky.partitioning.linger.ms"
        | "sasl.kerberos.ticket.renew.jitter" | "sasl.kerberos.ticket.renew.window.factor"
        => Harmless;
    // Versions are always negotiated, and offsets always reported.
    rd "api.version.request" | rd "api.version.request.timeout.ms" | rd "api.version.fallback.ms"
        | rd "broker.version.fallback" | rd "produce.offset.report" => Harmless;
    // For librdkafka's runtime, or for what is warned of or refused under another key.
    rd "builtin.features" | rd "enabled_events" | rd "enable.random.seed"
        | rd "internal.termination.signal" | rd "log.queue" | rd "log.thread.name"
        | rd "log.connection.close" | rd "consume.callback.max.messages" | rd "offset.store.path"
        | rd "offset.store.sync.interval.ms" | rd "ssl.engine.id" => Harmless;
    // Monitoring.
    "auto.include.jmx.reporter" | "metric.reporters" | "metrics.num.samples"
        | "metrics.recording.level" | "metrics.sample.window.ms" | "metrics.context.*"
        | "metrics.jmx.*" => Harmless;
    // For serializers or a tool.
    "key.serializer" | "key.serializer.*" | "key.deserializer" | "key.deserializer.*"
        | "value.serializer" | "value.serializer.*" | "value.deserializer" | "value.deserializer.*"
        | "specific.avro.reader" | "confluent.*" | "kafkacat.*" | "kcat.*" => Harmless;
    // For a broker.
    "security.inter.broker.protocol" | "sasl.mechanism.inter.broker.protocol"
        | "sasl.enabled.mechanisms" | "ssl.client.auth" | "sasl.kerberos.principal.to.local.rules"
        | "sasl.oauthbearer.allow.unverified.audience" | "sasl.oauthbearer.allow.unverified.issuer"
        | "sasl.oauthbearer.clock.skew.seconds" | "sasl.oauthbearer.scope.claim.name"
        | "sasl.oauthbearer.sub.claim.name" | "sasl.oauthbearer.jwks.endpoint.refresh.ms"
        | "sasl.oauthbearer.jwks.endpoint.retry.backoff.ms"
        | "sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms" => Harmless;

    "sasl.kerberos.*" | "sasl.oauthbearer.*" | "sasl.login.refresh.*" | "sasl.login.retry.*"
        => Unlisted;
};

/// A row that has the very name beats one that has its family.
pub(super) fn find(name: &str) -> Option<&'static Key> {
    let exact = KEYS.iter().find(|key| key.names.iter().any(|known| known.text == name));
    exact.or_else(|| family(name))
}

pub(super) fn family(name: &str) -> Option<&'static Key> {
    let covers = |known: &Name| known.text.strip_suffix('*').is_some_and(|it| name.starts_with(it));
    KEYS.iter().find(|key| key.names.iter().any(covers))
}

pub(super) fn is_of_registry(name: &str) -> bool {
    find(name).is_some_and(|key| key.names[0].text == "schema.registry.*")
}

pub(super) fn field(name: &str) -> Option<&'static Field> {
    find(name)?.field()
}

/// All but the families.
pub(super) fn names() -> impl Iterator<Item = &'static Name> {
    KEYS.iter().flat_map(|key| key.names).filter(|name| !name.text.ends_with('*'))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_key_has_two_rules() {
        let mut seen = BTreeSet::new();
        super::names().for_each(|name| assert!(seen.insert(name.text), "{}", name.text));
    }
}
