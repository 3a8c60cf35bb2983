//! Turns JSON into what a schema registry's readers expect.

use gracchus::records::OwnedProducerRecord;
use gracchus::typed::{Part, TypedProducer};
use gracchus::{Producer, ProducerRecord};
use gracchus_schema_registry::{Registry, SchemaChoice, Writer};
use serde_json::value::RawValue;

use super::input::UTF8_BOM;
use super::json::explain;
use crate::args::ProduceArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::registry::patiently;

pub struct Encoder {
    typed: TypedProducer<RawValue, RawValue>,
    pub encodes_keys: bool,
}

impl Encoder {
    /// Gets the schemas before any input is read.
    pub async fn start(
        registry: &Registry,
        args: &ProduceArgs,
        cluster: &Cluster,
        producer: &Producer,
    ) -> Result<Self, Failure> {
        // A `use.schema.id` in the settings is meant for the values.
        let keys = Writer::dynamic(registry).schema_choice(SchemaChoice::Latest);
        let encodes_keys = args.registry.registry_keys;
        let values = match &args.message {
            Some(message) => Writer::dynamic_message(registry, message),
            None => Writer::dynamic(registry),
        };
        if encodes_keys {
            patiently(registry, cluster.timeout, async || {
                keys.prepare(&args.topic, Part::Key).await
            })
            .await?;
        }
        patiently(registry, cluster.timeout, async || {
            values.prepare(&args.topic, Part::Value).await
        })
        .await?;
        Ok(Self { typed: producer.typed(&args.topic, keys, values), encodes_keys })
    }

    /// Takes a record whose value is JSON, and whose key may be. The JSON `null` is a tombstone.
    pub async fn encode(&self, record: ProducerRecord<'_>) -> Result<OwnedProducerRecord, String> {
        let key = parse(record.get_key().filter(|_| self.encodes_keys))
            .map_err(|it| format!("the key is {it}"))?;
        let typed =
            self.typed.record().optional_key(key).optional_value(parse(record.get_value())?);
        let encoded = typed.serialize().await.map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })?;
        let encoded = encoded.as_record();
        // A header that was copied from another record would name that one's schema.
        let mut record =
            record.optional_value(encoded.get_value()).remove_header("__value_schema_id");
        if self.encodes_keys {
            record = record.optional_key(encoded.get_key()).remove_header("__key_schema_id");
        }
        let record = encoded
            .get_headers()
            .fold(record, |it, header| it.raw_header(header.raw_key(), header.value()));
        Ok(record.into_owned())
    }
}

fn parse(json: Option<&[u8]>) -> Result<Option<&RawValue>, String> {
    // Joined files have a mark at the start of each.
    let json = json.map_or(&b"null"[..], |json| json.strip_prefix(UTF8_BOM).unwrap_or(json));
    serde_json::from_slice(json).map_err(|error| explain(&error, json))
}
