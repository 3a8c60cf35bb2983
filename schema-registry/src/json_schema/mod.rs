//! JSON under a JSON Schema. The crate `jsonschema` validates it.

mod check;
mod height;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::error::Category;

use self::check::Check;
use crate::dynamic::ToJson;
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Error, Reader, Registry, Result, Schema, Writer};

impl<T: DeserializeOwned + 'static> Reader<T> {
    /// Reads JSON that was written under a JSON Schema. It is checked against that schema only if the
    /// registry's handle [says so](crate::RegistryBuilder::validate_json). Needs the `json-schema` feature.
    pub fn json(registry: &Registry) -> Self {
        let validates = registry.defaults().validates_json.unwrap_or(false);
        Self::new(registry, move |written| {
            let check = Check::of(written, validates)?;
            Ok(Box::new(move |frame: Frame<'_>| {
                check.run(frame.data)?;
                parse(frame.data)
            }))
        })
    }
}

impl<T: Serialize + ?Sized + 'static> Writer<T> {
    /// Writes JSON, which must be valid under the schema. Needs the `json-schema` feature.
    pub fn json(registry: &Registry, schema: Schema) -> Result<Self> {
        let validates = registry.defaults().validates_json.unwrap_or(true);
        Check::of(&schema, validates)?;
        let title = document(&schema)?["title"].as_str().map(str::to_owned);
        Ok(Self::new(registry, Some(schema), title, move |chosen| {
            let check = Check::of(chosen, validates)?;
            Ok(Encoding::new(move |value: &T, output| {
                let start = output.len();
                serde_json::to_writer(&mut *output, value).map_err(Error::mismatch)?;
                check.run(&output[start..])
            }))
        }))
    }
}

pub fn to_json(written: &Schema, validates: bool) -> Result<ToJson> {
    let check = Check::of(written, validates)?;
    Ok(Box::new(move |frame: Frame<'_>| {
        parse::<IgnoredAny>(frame.data)?;
        check.run(frame.data)?;
        Ok(on_one_line(frame.data))
    }))
}

pub fn from_json(chosen: &Schema, validates: bool) -> Result<Encoding<str>> {
    let check = Check::of(chosen, validates)?;
    Ok(Encoding::new(move |json: &str, output| {
        output.extend(on_one_line(json.as_bytes()));
        check.run(json.as_bytes())
    }))
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let json =
        str::from_utf8(json).map_err(|_| Error::malformed("it is not JSON, or even UTF-8"))?;
    serde_json::from_str(json).map_err(|cause| match cause.classify() {
        Category::Data => Error::mismatch(cause),
        _ => Error::malformed(format_args!("it is not JSON: {cause}")),
    })
}

/// Takes sound JSON. Parsing and printing it would round its numbers, and reorder its fields.
fn on_one_line(json: &[u8]) -> Vec<u8> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let is_kept = |byte: &u8| {
        is_in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        is_in_string || !byte.is_ascii_whitespace()
    };
    json.iter().copied().filter(is_kept).collect()
}

fn document(schema: &Schema) -> Result<Value> {
    serde_json::from_str(schema.text()).map_err(Error::bad_schema)
}
