//! Reads a record in its JSON form, writes that back, and checks that nothing has changed.

use gracchus::typed::{Part, Raw, TypedProducer};
use gracchus::{Client, OwnedRecord, Producer};
use gracchus_schema_registry::{ErrorKind, Reader, Writer};
use serde_json::value::RawValue;

pub type Json = Box<RawValue>;

pub struct RoundTrip {
    pub reader: Reader<Json>,
    typed: Option<TypedProducer<str, RawValue>>,
}

/// It sends nothing.
pub async fn producer() -> Producer {
    let cluster = gracchus_mock::Cluster::start(1).await.unwrap();
    let client = Client::connect(cluster.bootstrap()).await.unwrap();
    std::mem::forget(cluster);
    client.producer().build().unwrap()
}

pub fn record(value: &[u8]) -> OwnedRecord {
    OwnedRecord::builder("t", 0, 0).value(value).build().unwrap()
}

impl RoundTrip {
    pub async fn new(reader: Reader<Json>, writer: Writer<RawValue>, producer: &Producer) -> Self {
        let is_usable = writer.prepare("t", Part::Value).await.is_ok();
        Self { reader, typed: is_usable.then(|| producer.typed("t", Raw, writer)) }
    }

    /// Takes bytes that may be JSON. What is written must be readable, and must then stay the same.
    pub async fn write(&self, json: &[u8]) {
        let Some(once) = self.rewritten(json).await else { return };
        let twice =
            self.rewritten(once.get().as_bytes()).await.expect("what is printed can be written");
        let tree = |json: &Json| serde_json::from_str::<serde_json::Value>(json.get()).ok();
        assert_eq!(tree(&once), tree(&twice));
    }

    async fn rewritten(&self, json: &[u8]) -> Option<Json> {
        let json: &RawValue = serde_json::from_slice(json).ok()?;
        let written = self.typed.as_ref()?.record().value(json).serialize().await.ok()?;
        match self.reader.read(record(written.as_record().get_value()?).as_record()).await {
            Err(error) if error.kind() == ErrorKind::LimitExceeded => None,
            read => Some(read.expect("what is written can be read")),
        }
    }
}
