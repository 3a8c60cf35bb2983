//! JSON under a JSON Schema. The crate `jsonschema` validates it.

use jsonschema::{Draft, PatternOptions, Retrieve, Uri, Validator};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::error::Category;

use crate::dynamic::ToJson;
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Error, Format, Reader, Registry, Result, Schema, Writer};

const MAX_PATTERN_BYTES: usize = 2 << 20;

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
    serde_json::from_slice(json).map_err(|cause| match cause.classify() {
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

/// A schema that is not validated against is not parsed either.
struct Check(Option<Validator>);

impl Check {
    fn of(schema: &Schema, validates: bool) -> Result<Self> {
        schema.require(Format::Json)?;
        if !validates {
            return Ok(Self(None));
        }
        let references = (schema.all_references()?.into_iter())
            .map(|reference| Ok((reference.name.clone(), document(&reference.schema)?)));
        let (root, references) =
            (document(schema)?, References(references.collect::<Result<_>>()?));
        let patterns = PatternOptions::fancy_regex().size_limit(MAX_PATTERN_BYTES);
        let mut options =
            jsonschema::options().with_retriever(references).with_pattern_options(patterns);
        if root.get("$schema").is_none() {
            options = options.with_draft(Draft::Draft7);
        }
        // Confluent's Python client takes `format` for a note too.
        let validator = options.should_validate_formats(false).build(&root);
        Ok(Self(Some(validator.map_err(Error::bad_schema)?)))
    }

    fn run(&self, json: &[u8]) -> Result<()> {
        let Some(validator) = &self.0 else { return Ok(()) };
        validator.validate(&parse(json)?).map_err(|flaw| {
            Error::mismatch(format_args!(
                "the schema refuses ${}: {}",
                flaw.instance_path(),
                flaw.masked()
            ))
        })
    }
}

/// The only source of what a `$ref` names. Nothing is read from a file or from the network.
struct References(Vec<(String, Value)>);

impl Retrieve for References {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        // A relative name arrives joined to the `$id` of the schema that has it.
        let names_it = |(name, _): &&(String, Value)| {
            let start = uri
                .as_str()
                .strip_suffix(name.trim_start_matches(['.', '/']).trim_end_matches('#'));
            start.is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        let found = self.0.iter().filter(names_it).max_by_key(|(name, _)| name.len());
        Ok(found.ok_or("it is not among the schema's references")?.1.clone())
    }
}
