//! The checks that take several keys, and the defaults that depend on other keys.

use super::NativeClientConfig;
use super::values::Value;
use crate::error::{KafkaError, KafkaResult};
use crate::types::RDKafkaType;

/// A broker remembers this many of an idempotent producer's batches.
const IDEMPOTENT_IN_FLIGHT: i64 = 5;
/// What a response may have beside its records.
const FETCH_OVERHEAD: i64 = 512;
/// Azure closes a connection that has been idle for four minutes.
const AZURE_IDLE_MS: i64 = 230_000;

const CLASSIC_KEYS: [&str; 4] = [
    "session.timeout.ms",
    "partition.assignment.strategy",
    "group.protocol.type",
    "heartbeat.interval.ms",
];

fn require(holds: bool, rule: &str) -> KafkaResult<()> {
    if holds { Ok(()) } else { Err(KafkaError::ClientCreation(rule.to_owned())) }
}

impl NativeClientConfig {
    /// Afterwards each key has the value that a client of this type works with.
    pub(crate) fn settle(&mut self, kind: RDKafkaType) -> KafkaResult<()> {
        require(
            self.text("ssl.keystore.location").is_none()
                || self.text("ssl.keystore.password").is_some(),
            "ssl.keystore.location needs ssl.keystore.password",
        )?;
        let is_producer = kind == RDKafkaType::RD_KAFKA_PRODUCER;
        if is_producer {
            self.settle_transactions()?;
            self.check_idempotence()?;
            self.settle_batching()?;
        } else {
            self.check_membership()?;
            self.settle_fetching()?;
        }
        self.check_order("reconnect.backoff.ms", 0, "reconnect.backoff.max.ms")?;
        self.settle_assignors()?;
        self.derive("allow.auto.create.topics", Value::Flag(is_producer));
        let brokers = self.text("bootstrap.servers").unwrap_or_default();
        if brokers.to_ascii_lowercase().contains("azure") {
            self.derive("connections.max.idle.ms", Value::Integer(AZURE_IDLE_MS));
        }
        if self.integer("test.mock.num.brokers") > 0 {
            self.replace("security.protocol", Value::Text("plaintext".into()));
        }
        self.check_refusals(kind)
    }

    fn settle_transactions(&mut self) -> KafkaResult<()> {
        if self.text("transactional.id").is_none() {
            return Ok(());
        }
        let timeout = self.integer("transaction.timeout.ms");
        self.derive("enable.idempotence", Value::Flag(true));
        self.derive("socket.timeout.ms", Value::Integer(timeout - 100));
        self.derive("message.timeout.ms", Value::Integer(timeout));
        require(self.flag("enable.idempotence"), "transactional.id needs enable.idempotence")?;
        self.check_order("socket.timeout.ms", -100, "transaction.timeout.ms")?;
        self.check_order("message.timeout.ms", 0, "transaction.timeout.ms")
    }

    fn check_idempotence(&mut self) -> KafkaResult<()> {
        if !self.flag("enable.idempotence") {
            let rule = "enable.gapless.guarantee needs enable.idempotence";
            return require(!self.flag("enable.gapless.guarantee"), rule);
        }
        self.derive("max.in.flight", Value::Integer(IDEMPOTENT_IN_FLIGHT));
        let threshold = self.integer("queue.buffering.backpressure.threshold");
        [
            (self.integer("max.in.flight") <= IDEMPOTENT_IN_FLIGHT, "max.in.flight of 5 or less"),
            (self.integer("retries") > 0, "retries of 1 or more"),
            (threshold == 1, "queue.buffering.backpressure.threshold=1"),
            (self.integer("acks") == -1, "acks=all"),
            (self.text("queuing.strategy") == Some("fifo"), "queuing.strategy=fifo"),
        ]
        .into_iter()
        .try_for_each(|(holds, what)| require(holds, &format!("enable.idempotence needs {what}")))
    }

    fn settle_batching(&mut self) -> KafkaResult<()> {
        let (linger, timeout) = (self.number("linger.ms"), self.number("message.timeout.ms"));
        let sticky = ((2.0 * linger) as i64).min(900_000);
        self.derive("sticky.partitioning.linger.ms", Value::Integer(sticky));
        if timeout != 0.0 && timeout <= linger {
            require(!self.is_set("linger.ms"), "message.timeout.ms must be more than linger.ms")?;
            self.replace("linger.ms", Value::Fraction(timeout - 0.1));
        }
        if let Some(codec) = self.text("topic.compression.codec").filter(|it| *it != "inherit") {
            self.replace("compression.codec", Value::Text(codec.to_owned().into()));
        }
        match self.integer("acks") {
            2.. => Err(self.refusal("acks", "brokers take only 0, 1 and all")),
            _ => Ok(()),
        }
    }

    fn check_membership(&self) -> KafkaResult<()> {
        if self.is_classic() {
            return self.check_order("session.timeout.ms", 0, "max.poll.interval.ms");
        }
        CLASSIC_KEYS.into_iter().try_for_each(|key| {
            let rule =
                format!("{key} cannot be set with group.protocol=consumer: the broker decides");
            require(!self.is_set(key), &rule)
        })
    }

    fn settle_fetching(&mut self) -> KafkaResult<()> {
        let is_in_range = (1..=100_000_000).contains(&self.integer("fetch.min.bytes"));
        require(is_in_range, "fetch.min.bytes must be from 1 to 100000000")?;
        let queued = self.integer("queued.max.messages.kbytes") * 1024;
        let fetched = self.integer("fetch.max.bytes").min(queued);
        self.derive(
            "fetch.max.bytes",
            Value::Integer(fetched.max(self.integer("message.max.bytes"))),
        );
        self.check_order("message.max.bytes", 0, "fetch.max.bytes")?;
        let needed = self.integer("fetch.max.bytes") + FETCH_OVERHEAD;
        let received = self.integer("receive.message.max.bytes").max(needed);
        self.derive("receive.message.max.bytes", Value::Integer(received));
        self.check_order("fetch.max.bytes", FETCH_OVERHEAD, "receive.message.max.bytes")
    }

    /// As in librdkafka, a producer is held to this too. It leaves the list without spaces.
    fn settle_assignors(&mut self) -> KafkaResult<()> {
        const KEY: &str = "partition.assignment.strategy";
        let names = self.text(KEY).unwrap_or_default().split(',').map(str::trim);
        let names = Vec::from_iter(names.filter(|name| !name.is_empty()));
        let is_eager = |name: &&str| ["range", "roundrobin"].contains(name);
        let is_cooperative = |name: &&str| *name == "cooperative-sticky";
        require(
            !names.is_empty() && (names.iter().all(is_eager) || names.iter().all(is_cooperative)),
            &format!("{KEY} must be range, roundrobin or both, or else cooperative-sticky alone"),
        )?;
        self.replace(KEY, Value::Text(names.join(",").into()));
        Ok(())
    }

    pub(super) fn is_classic(&self) -> bool {
        self.text("group.protocol") == Some("classic")
    }

    fn check_order(&self, lesser: &str, gap: i64, greater: &str) -> KafkaResult<()> {
        let least = self.integer(lesser) + gap;
        let rule = format!("{greater} must be at least {least}, to go with {lesser}");
        require(self.integer(greater) >= least, &rule)
    }
}
