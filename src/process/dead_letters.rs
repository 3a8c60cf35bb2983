//! Where a record goes when it has failed for good.

use super::failure::Failure;
use crate::{Acks, Error, OwnedRecord, Producer, ProducerRecord, Result};

/// The names of the headers that a dead letter gets after its own. Their values are text.
///
/// All but the last are those that Kafka gives the dead letters of share groups (KIP-1191).
pub mod headers {
    /// The topic that the record came from.
    pub const TOPIC: &str = "__dlq.errors.topic";
    /// Its partition there.
    pub const PARTITION: &str = "__dlq.errors.partition";
    /// Its offset there.
    pub const OFFSET: &str = "__dlq.errors.offset";
    /// The consumer's group, if it has one.
    pub const GROUP: &str = "__dlq.errors.group";
    /// How often the record was tried.
    pub const ATTEMPTS: &str = "__dlq.errors.delivery.count";
    /// Why the last try failed, in 1,024 bytes at most.
    pub const MESSAGE: &str = "__dlq.errors.message";
    /// The record's own time in milliseconds since the epoch, if it has one. The dead letter gets a
    /// new time, since retention goes by that.
    pub const TIMESTAMP: &str = "__dlq.errors.timestamp";
}

const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Debug)]
pub struct DeadLetters {
    pub producer: Producer,
    pub topic: String,
    pub group: Option<String>,
}

impl DeadLetters {
    pub fn check(&self) -> Result<()> {
        crate::types::check_topic_name(&self.topic)?;
        let problem = match (self.producer.acks(), self.producer.is_transactional()) {
            (Acks::None, _) => "a dead letter must be confirmed, so its producer needs acks",
            (_, true) => "dead letters need a producer that is not transactional",
            _ => return Ok(()),
        };
        Err(Error::config(problem))
    }

    /// Waits until the cluster has confirmed the dead letter.
    pub async fn write(&self, record: &OwnedRecord, attempts: u32, why: &Failure) -> Result<()> {
        if record.topic() == self.topic {
            return Err(Error::config("it is from that topic, and would go round for ever"));
        }
        let origin = [
            (headers::TOPIC, Some(record.topic().to_owned())),
            (headers::PARTITION, Some(record.partition().to_string())),
            (headers::OFFSET, Some(record.offset().to_string())),
            (headers::GROUP, self.group.clone()),
            (headers::ATTEMPTS, Some(attempts.to_string())),
            (headers::MESSAGE, Some(shortened(why.in_full()))),
            (headers::TIMESTAMP, record.timestamp().map(|millis| millis.to_string())),
        ];
        let mut letter = ProducerRecord::to(&self.topic)
            .optional_key(record.key())
            .optional_value(record.value());
        for header in record.headers() {
            letter = letter.raw_header(header.raw_key(), header.value());
        }
        for (name, value) in origin.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
        {
            letter = letter.header(name, value);
        }
        self.producer.send_and_wait(letter).await.map(drop)
    }
}

fn shortened(mut text: String) -> String {
    let end = (0..=MAX_MESSAGE_BYTES).rfind(|end| text.is_char_boundary(*end));
    text.truncate(end.unwrap_or_default());
    text
}
