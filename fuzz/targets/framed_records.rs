//! A record's framing and its body, and JSON that is to be written, under a schema of each format.
#![no_main]

#[path = "../registry.rs"]
mod registry;

use std::sync::LazyLock;

use gracchus::OwnedRecord;
use gracchus_mock::SchemaRegistry;
use gracchus_schema_registry::{Reader, Registry, Schema, SchemaChoice, SchemaId, Writer};
use registry::{Json, RoundTrip, record};
use serde::de::IgnoredAny;
use tokio::runtime::{Builder, Runtime};

const AVRO: &str = include_str!("../seeds/everything.avsc");
const SCHEMAS: [(&str, &str); 3] = [
    ("AVRO", AVRO),
    ("PROTOBUF", include_str!("../seeds/everything.proto")),
    ("JSON", include_str!("../seeds/everything.json")),
];

struct Readers {
    round_trips: Vec<RoundTrip>,
    resolving: Reader<Json>,
    typed: Reader<IgnoredAny>,
}

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static READERS: LazyLock<Readers> = LazyLock::new(|| RUNTIME.block_on(readers()));

async fn readers() -> Readers {
    let (server, producer) = (SchemaRegistry::start().await.unwrap(), registry::producer().await);
    let registry = Registry::builder(server.url()).validate_json(true).build().unwrap();
    let mut round_trips = Vec::new();
    for (schema_type, text) in SCHEMAS {
        let id = server.register("t-value", schema_type, text);
        drop(registry.schema(SchemaId::Number(id)).await.unwrap());
        let writer = Writer::dynamic(&registry).schema_choice(SchemaChoice::Id(id));
        round_trips.push(RoundTrip::new(Reader::dynamic(&registry), writer, &producer).await);
    }
    let mut evolved: serde_json::Value =
        serde_json::from_str(&AVRO.replace(r#""float""#, r#""double""#)).unwrap();
    let fields = evolved["fields"].as_array_mut().unwrap();
    fields.reverse();
    fields[1] = serde_json::json!({"name": "added", "type": "string", "default": "some text"});
    let evolved = Schema::avro(evolved.to_string());
    let (resolving, typed) =
        (Reader::avro_dynamic(&registry, &evolved), Reader::avro(&registry, &evolved));
    Readers { round_trips, resolving: resolving.unwrap(), typed: typed.unwrap() }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let (readers, format) = (&*READERS, choice % 3);
    let round_trip = &readers.round_trips[usize::from(format)];
    let record = match choice / 3 % 4 {
        0 => return RUNTIME.block_on(round_trip.write(bytes)),
        1 => record(bytes),
        2 => record(&[&[0, 0, 0, 0, format + 1], bytes].concat()),
        _ => {
            let (header, value) = bytes.split_at(bytes.len().min(usize::from(choice / 12)));
            OwnedRecord::builder("t", 0, 0)
                .header("__value_schema_id", header)
                .value(value)
                .build()
                .unwrap()
        }
    };
    drop((
        readers.resolving.try_read(record.as_record()),
        readers.typed.try_read(record.as_record()),
    ));
    if let Ok(json) = round_trip.reader.try_read(record.as_record()) {
        RUNTIME.block_on(round_trip.write(json.get().as_bytes()));
    }
});
