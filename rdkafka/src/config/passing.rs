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
        pairs.extend(passed.filter_map(|row| Some((row.name(), self.value(row).spelt()?))));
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
