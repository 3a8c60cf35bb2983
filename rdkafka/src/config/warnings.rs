//! What a new client logs about its configuration.

use super::NativeClientConfig;
use super::keys::{self, Audience};
use crate::types::RDKafkaType;

impl NativeClientConfig {
    pub(crate) fn warnings(&self, kind: RDKafkaType) -> Vec<String> {
        let (foreign, theirs, ours) = match kind {
            RDKafkaType::RD_KAFKA_PRODUCER => (Audience::Consumers, "consumer", "producer"),
            RDKafkaType::RD_KAFKA_CONSUMER => (Audience::Producers, "producer", "consumer"),
        };
        let mut warnings = Vec::new();
        for row in keys::all().filter(|row| self.has(*row)) {
            let name = row.name();
            if row.key.is_deprecated {
                warnings.push(format!("{name} is deprecated"));
            }
            if row.audience == foreign {
                warnings.push(format!("{name} is for a {theirs}, so this {ours} passes over it"));
            }
        }
        if let Some(level) = self.lowered_level().filter(|_| foreign == Audience::Consumers) {
            let codec = self.text("compression.codec").unwrap_or_default();
            warnings.push(format!(
                "compression.level is above {codec}'s highest here, so {level} is used"
            ));
        }
        let mechanism = self.text("sasl.mechanism").unwrap_or_default();
        let takes_password = mechanism == "PLAIN" || mechanism.starts_with("SCRAM");
        let may_time_out = foreign == Audience::Producers
            && self.integer("fetch.wait.max.ms") + 1000 > self.integer("socket.timeout.ms");
        let doubts = [
            (
                self.integer("retry.backoff.ms") > self.integer("retry.backoff.max.ms"),
                "retry.backoff.ms is more than retry.backoff.max.ms, so every wait is the latter",
            ),
            (may_time_out, "fetch.wait.max.ms should be a second or more below socket.timeout.ms"),
            (
                self.is_set("sasl.mechanism") && self.mechanism().is_none(),
                "sasl.mechanism has no effect unless security.protocol is SASL_SSL or SASL_PLAINTEXT",
            ),
            (
                self.is_set("sasl.username") && !takes_password,
                "sasl.username has no effect unless sasl.mechanism is PLAIN or one of SCRAM's",
            ),
        ];
        warnings.extend(doubts.iter().filter(|(holds, _)| *holds).map(|(_, it)| (*it).to_owned()));
        warnings
    }
}
