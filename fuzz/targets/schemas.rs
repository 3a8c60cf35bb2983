//! A registry's answer, the schema in it, and a record under that schema.
#![no_main]

#[path = "../registry.rs"]
mod registry;

use std::sync::{LazyLock, Mutex};

use gracchus::Producer;
use gracchus_schema_registry::{Reader, Registry, Schema, SchemaChoice, SchemaId, Writer};
use registry::{Json, RoundTrip, record};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static SERVERS: LazyLock<(String, Producer)> =
    LazyLock::new(|| RUNTIME.block_on(async { (serve().await, registry::producer().await) }));
static ANSWER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

// After the first byte comes the schema. A byte of 255, which no text has, begins the record.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, rest @ ..] = input else { return };
    let mut parts = rest.splitn(2, |byte| *byte == 255);
    let (schema, data) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let text = String::from_utf8_lossy(schema);
    let answer = |schema_type, text: &str| {
        json!({"schemaType": schema_type, "schema": text}).to_string().into()
    };
    *ANSWER.lock().unwrap() = match choice % 5 {
        0 => answer("AVRO", &text),
        1 => answer("PROTOBUF", &text),
        2 => answer("JSON", &text),
        3 => answer("PROTOBUF", &base64::Engine::encode(&base64::prelude::BASE64_STANDARD, schema)),
        _ => schema.to_vec(),
    };
    let (url, producer) = &*SERVERS;
    RUNTIME.block_on(async {
        let registry = Registry::new(url).unwrap();
        if registry.schema(SchemaId::Number(1)).await.is_err() {
            return;
        }
        let writer = Writer::dynamic(&registry).schema_choice(SchemaChoice::Id(1));
        let round_trip = RoundTrip::new(Reader::dynamic(&registry), writer, producer).await;
        let record = record(&[&[0, 0, 0, 0, 1], data].concat());
        let own = Schema::avro(include_str!("../seeds/everything.avsc"));
        drop(Reader::<Json>::avro_dynamic(&registry, &own).unwrap().try_read(record.as_record()));
        drop(round_trip.reader.try_read(record.as_record()));
        round_trip.write(data).await;
    });
});

/// Gives every request the answer of the moment.
async fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let body = ANSWER.lock().unwrap().clone();
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.read_u8().await;
            let _ = stream.write_all(&[head.as_bytes(), &body].concat()).await;
            let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
        }
    });
    url
}
