//! Which keys apply to a client, and what the native client is told of them.

use super::NativeClientConfig;
use super::keys::{self, Audience, Row, Rule};
use crate::error::KafkaResult;
use crate::types::RDKafkaType;

impl NativeClientConfig {
    pub(crate) fn uses_tls(&self) -> bool {
        self.text("security.protocol").is_some_and(|protocol| protocol.ends_with("ssl"))
    }

    /// The SASL mechanism, if the protocol has SASL.
    pub(crate) fn mechanism(&self) -> Option<&str> {
        let uses_sasl = self.text("security.protocol").is_some_and(|it| it.starts_with("sasl"));
        uses_sasl.then(|| self.text("sasl.mechanism").unwrap_or_default())
    }

    pub(crate) fn uses_oidc(&self) -> bool {
        self.uses_tokens() && self.text("sasl.oauthbearer.method") == Some("oidc")
    }

    pub(crate) fn makes_unsigned_tokens(&self) -> bool {
        self.uses_tokens() && self.flag("enable.sasl.oauthbearer.unsecure.jwt")
    }

    fn uses_tokens(&self) -> bool {
        self.mechanism() == Some("OAUTHBEARER")
    }

    pub(super) fn check_refusals(&self, kind: RDKafkaType) -> KafkaResult<()> {
        for row in self.rows_for(kind) {
            if let Rule::Refused(reason, idle) = row.key.rule
                && let Some(value) = self.value(row).spelt()
                && !value.is_empty()
                && !idle.contains(&value.as_str())
            {
                return Err(self.refuse(row, reason));
            }
        }
        Ok(())
    }

    /// The native client's settings, but for its addresses. TLS and passwords are given in code.
    pub(crate) fn native_pairs(&self, kind: RDKafkaType) -> Vec<(&'static str, String)> {
        let passed = self.rows_for(kind).filter(|row| match row.key.rule {
            Rule::Always => self.has_effect(row.name()),
            Rule::IfSet => self.has(*row) && self.has_effect(row.name()),
            Rule::Own | Rule::Harmless | Rule::Refused(..) => false,
        });
        let mut pairs = vec![("defaults", "librdkafka".to_owned())];
        pairs.extend(passed.filter_map(|row| Some((row.name(), self.native_value(row)?))));
        let has_native_tokens = self.uses_oidc() || self.makes_unsigned_tokens();
        let security = [
            ("security.protocol", self.text("security.protocol")),
            ("sasl.mechanism", self.mechanism()),
            (
                "sasl.oauthbearer.config",
                self.text("sasl.oauthbearer.config").filter(|_| has_native_tokens),
            ),
        ];
        pairs.extend(security.into_iter().filter_map(|(key, text)| Some((key, text?.to_owned()))));
        pairs.retain(|(key, value)| !value.is_empty() || *key == "client.id");
        pairs
    }

    /// This crate warns of a level that the codec lacks, so the native client need not.
    fn native_value(&self, row: Row) -> Option<String> {
        match self.lowered_level() {
            Some(level) if row.name() == "compression.level" => Some(level.to_string()),
            _ => self.value(row).spelt(),
        }
    }

    /// The codec's highest level, if `compression.level` is above it. LZ4 has only its fast mode.
    pub(super) fn lowered_level(&self) -> Option<i64> {
        let highest = match self.text("compression.codec")? {
            "gzip" => 9,
            "snappy" => 0,
            "lz4" => 2,
            "zstd" => 4,
            _ => return None,
        };
        (self.integer("compression.level") > highest).then_some(highest)
    }

    /// librdkafka passes over some keys that the native client would call a conflict.
    fn has_effect(&self, key: &str) -> bool {
        match key {
            "group.remote.assignor" => !self.is_classic(),
            "session.timeout.ms" | "partition.assignment.strategy" => self.is_classic(),
            // Without it, the native client sends three heartbeats in a session.
            "heartbeat.interval.ms" => {
                self.is_classic() && self.integer(key) < self.integer("session.timeout.ms")
            }
            _ => true,
        }
    }

    fn rows_for(&self, kind: RDKafkaType) -> impl Iterator<Item = Row> {
        let is_producer = kind == RDKafkaType::RD_KAFKA_PRODUCER;
        let audiences = [
            (Audience::All, true),
            (Audience::Consumers, !is_producer),
            (Audience::Producers, is_producer),
            (Audience::Tls, self.uses_tls()),
            (Audience::Kerberos, self.mechanism() == Some("GSSAPI")),
            (Audience::Oidc, self.uses_oidc()),
            (Audience::UnsignedTokens, self.makes_unsigned_tokens()),
        ];
        keys::all().filter(move |row| audiences.contains(&(row.audience, true)))
    }
}

#[cfg(test)]
mod tests {
    use gracchus::Settings;

    use super::*;
    use crate::ClientConfig;
    use crate::config::values::Kind;

    const KINDS: [RDKafkaType; 2] =
        [RDKafkaType::RD_KAFKA_PRODUCER, RDKafkaType::RD_KAFKA_CONSUMER];

    /// Or `None` if the keys do not go together.
    fn settings(config: &ClientConfig, kind: RDKafkaType) -> Option<Settings> {
        let mut checked = config.create_native_config().unwrap();
        checked.settle(kind).ok()?;
        let settings = Settings::from_literal_pairs(checked.native_pairs(kind));
        Some(settings.unwrap_or_else(|error| panic!("{config:?}: {error}")))
    }

    #[test]
    fn the_native_client_gets_librdkafkas_defaults() {
        let producer = "client.id=rdkafka enable.idempotence=false acks=all linger.ms=5 \
            partitioner=consistent_random delivery.timeout.ms=300000 max.request.size=1000000 \
            allow.auto.create.topics=true socket.timeout.ms=60000 retry.backoff.ms=100";
        let consumer = "isolation.level=read_committed auto.offset.reset=latest \
            session.timeout.ms=45000 max.poll.interval.ms=300000 allow.auto.create.topics=false";
        for (kind, pairs) in KINDS.into_iter().zip([producer, consumer]) {
            let settings = settings(&ClientConfig::new(), kind).unwrap();
            for (key, value) in pairs.split_whitespace().filter_map(|pair| pair.split_once('=')) {
                assert_eq!(settings.get(key).as_deref(), Some(value), "{key}");
            }
            assert_eq!(settings.get("check.crcs"), None);
        }
    }

    #[test]
    fn a_level_is_lowered_with_one_warning_exactly_if_the_native_codec_lacks_it() {
        let producer = RDKafkaType::RD_KAFKA_PRODUCER;
        for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
            for level in (-1..=12).map(|level| level.to_string()) {
                let mut config = ClientConfig::new();
                config.set("topic.compression.codec", codec).set("compression.level", &level);
                assert_eq!(settings(&config, producer).unwrap().warnings(), [""; 0], "{config:?}");

                let mut checked = config.create_native_config().unwrap();
                checked.settle(producer).unwrap();
                let given = [("compression.type", codec), ("compression.level", &level)];
                let native = Settings::from_pairs(given).unwrap().set("defaults", "librdkafka");
                let warnings = checked.warnings(producer);
                assert_eq!(warnings.len(), native.unwrap().warnings().len(), "{config:?}");
                let passed = checked.native_pairs(producer);
                let is_passed_on = passed.contains(&("compression.level", level));
                assert_eq!(is_passed_on, warnings.is_empty(), "{config:?}");
            }
        }
    }

    #[test]
    fn the_native_client_gets_the_sizes_of_socket_buffers() {
        for key in ["socket.send.buffer.bytes", "socket.receive.buffer.bytes"] {
            let checked = ClientConfig::new().set(key, "9000").create_native_config().unwrap();
            for kind in KINDS {
                assert!(checked.native_pairs(kind).contains(&(key, "9000".into())), "{key}");
            }
        }
    }

    #[test]
    fn no_value_that_librdkafka_takes_makes_the_native_client_fail_or_warn() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        for row in keys::all().filter(|row| matches!(row.key.rule, Rule::Always | Rule::IfSet)) {
            let values = match row.key.kind {
                Kind::Integer(least, most, _) => vec![least.to_string(), most.to_string()],
                Kind::Fraction(most, _) => vec!["0".into(), most.to_string()],
                Kind::Flag(_) => vec!["true".into(), "false".into()],
                Kind::Acks => vec!["0".into(), "1".into()],
                Kind::Choice(words) => words.join("|").split('|').map(Into::into).collect(),
                _ => vec![row.key.kind.default().spelt().unwrap_or("${env:A} ".into())],
            };
            for (value, kind) in values.iter().flat_map(|value| KINDS.map(|kind| (value, kind))) {
                let mut config = ClientConfig::new();
                let Some(settings) = settings(config.set(row.name(), value), kind) else {
                    continue;
                };
                assert_eq!(settings.warnings(), [""; 0], "{config:?}");
                let settings = settings.set("bootstrap.servers", "localhost").unwrap();
                let nowhere = |_, _| std::future::pending::<std::io::Result<tokio::io::Empty>>();
                let built = runtime.block_on(async {
                    let client = settings.client().connector(nowhere).connect_lazily().await?;
                    match kind {
                        RDKafkaType::RD_KAFKA_PRODUCER => client.producer().build().map(drop),
                        RDKafkaType::RD_KAFKA_CONSUMER => client.consumer().build().map(drop),
                    }
                });
                built.unwrap_or_else(|error| panic!("{config:?}: {error}"));
            }
        }
    }
}
