//! Keys that are known, but have no counterpart here. A `*` stands for any ending.

use super::sasl::OWN_MECHANISM;

#[derive(Clone, Copy)]
pub(super) enum Treatment {
    PassedOver,
    WithoutEffect,
    Refused(&'static Refusal),
}

/// Security settings that cannot be honoured.
pub(super) struct Refusal {
    names: &'static [&'static str],
    /// Values that ask for nothing, as an empty one does.
    harmless: &'static [&'static str],
    pub advice: &'static str,
}

static REFUSED: &[Refusal] = &[
    Refusal {
        names: &["enable.ssl.certificate.verification"],
        harmless: &["true", "t", "1"],
        advice: "certificates are always verified, so give the broker's own or its authority's \
                 in ssl.ca.location",
    },
    Refusal {
        names: &[
            "ssl.crl.location",
            "ssl.cipher.suites",
            "ssl.curves.list",
            "ssl.sigalgs.list",
            "ssl.engine.factory.class",
            "ssl.engine.location",
            "ssl.providers",
        ],
        harmless: &[],
        advice: "remove it, or in code give a rustls config that does the same to Tls::from_rustls",
    },
    Refusal {
        names: &["ssl.ca.certificate.stores"],
        harmless: &["root"],
        advice: "export the certificates as PEM, and name that file in ssl.ca.location",
    },
    Refusal { names: &["sasl.login.class"], harmless: &[], advice: OWN_MECHANISM },
];

/// For the JVM, a schema registry, a broker or a tool, or for what is refused under another key.
const PASSED_OVER: &[&str] = &[
    "auto.include.jmx.reporter",
    "auto.register.schemas",
    "basic.auth.*",
    "bearer.auth.*",
    "confluent.*",
    "connections.max.idle.ms",
    "enable.metrics.push",
    "https.ca.location",
    "https.ca.pem",
    "kafkacat.*",
    "kcat.*",
    "key.deserializer*",
    "key.serializer*",
    "key.subject.name.strategy",
    "metric.reporters",
    "metrics.*",
    "proxy.url",
    "sasl.client.callback.handler.class",
    "sasl.enabled.mechanisms",
    "sasl.kerberos.*",
    "sasl.login.callback.handler.class",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.login.refresh.*",
    "sasl.login.retry.*",
    "sasl.mechanism.inter.broker.protocol",
    "sasl.oauthbearer.*",
    "schema.registry.*",
    "security.inter.broker.protocol",
    "security.providers",
    "socket.keepalive.enable",
    "specific.avro.reader",
    "ssl.client.auth",
    "ssl.engine.id",
    "ssl.keymanager.algorithm",
    "ssl.keystore.password",
    "ssl.provider",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
    "ssl.truststore.password",
    "use.latest.version",
    "value.deserializer*",
    "value.serializer*",
    "value.subject.name.strategy",
    // These ask for what is always done.
    "api.version.*",
    "broker.version.fallback",
    "client.dns.lookup",
];

/// Common in real files, so not to be called typos.
const WITHOUT_EFFECT: &[&str] = &[
    "batch.num.messages",
    "broker.address.family",
    "compression.level",
    "config.providers*",
    "debug",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "exclude.internal.topics",
    "interceptor.classes",
    "log.connection.close",
    "max.block.ms",
    "max.in.flight",
    "max.in.flight.requests.per.connection",
    "message.send.max.retries",
    "metadata.max.idle.ms",
    "partitioner.ignore.keys",
    "queue.buffering.max.messages",
    "queued.min.messages",
    "receive.buffer.bytes",
    "retries",
    "send.buffer.bytes",
    "socket.connection.setup.timeout.max.ms",
    "socket.nagle.disable",
    "socket.receive.buffer.bytes",
    "socket.send.buffer.bytes",
    "statistics.interval.ms",
    "transactional.id",
];

impl Refusal {
    pub fn allows(&self, value: &str) -> bool {
        let value = value.trim();
        value.is_empty() || self.harmless.iter().any(|word| word.eq_ignore_ascii_case(value))
    }
}

pub(super) fn treatment(name: &str) -> Option<Treatment> {
    let is_in = |patterns: &[&str]| {
        patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == *pattern,
        })
    };
    match REFUSED.iter().find(|refusal| is_in(refusal.names)) {
        Some(refusal) => Some(Treatment::Refused(refusal)),
        None if is_in(PASSED_OVER) => Some(Treatment::PassedOver),
        None => is_in(WITHOUT_EFFECT).then_some(Treatment::WithoutEffect),
    }
}

pub(super) fn refused_names() -> impl Iterator<Item = &'static str> {
    REFUSED.iter().flat_map(|refusal| refusal.names).copied()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let ignored = PASSED_OVER.iter().chain(WITHOUT_EFFECT).copied();
    refused_names().chain(ignored).filter(|name| !name.ends_with('*'))
}
