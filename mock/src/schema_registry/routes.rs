//! What each path of the API does.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::store::{Refusal, Schema, Store, TYPES, refuse};

pub fn answer(store: &mut Store, method: &str, path: &str, body: &[u8]) -> Result<Value, Refusal> {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let segments = Vec::from_iter(segments.map(|it| percent_decode_str(it).decode_utf8_lossy()));
    match (method, &*Vec::from_iter(segments.iter().map(|it| &**it))) {
        ("GET", ["schemas", "types"]) => Ok(json!(TYPES)),
        ("GET", ["schemas", "ids", id]) => store.by_id(id.parse().ok()),
        ("GET", ["schemas", "guids", guid]) => store.by_guid(guid),
        ("GET", ["subjects"]) => Ok(store.subjects().into()),
        ("GET", ["subjects", subject, "versions"]) => {
            Ok((1..=store.versions(subject)?.len()).collect())
        }
        ("GET", ["subjects", subject, "versions", version]) => store.version(subject, version),
        ("POST", ["subjects", subject]) => store.look_up(subject, &schema(body)?),
        ("POST", ["subjects", subject, "versions"]) => {
            let id = store.register(subject, schema(body)?)?;
            store.by_id(Some(id))
        }
        _ => refuse(404, "there is no such path"),
    }
}

fn schema(body: &[u8]) -> Result<Schema, Refusal> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let reference = |it: &Value| {
        Some((text(&it["name"])?, text(&it["subject"])?, it["version"].as_u64()? as usize))
    };
    let schema = serde_json::from_slice(body).ok().and_then(|body: Value| {
        Some(Schema {
            schema_type: text(&body["schemaType"]).unwrap_or("AVRO".into()),
            text: text(&body["schema"])?,
            references: body["references"]
                .as_array()
                .into_iter()
                .flatten()
                .map(reference)
                .collect::<Option<_>>()?,
        })
    });
    schema.map_or_else(|| refuse(42201, "the body is not a schema with its references"), Ok)
}
