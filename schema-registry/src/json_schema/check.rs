//! Validating JSON against a schema and its references.

use jsonschema::{PatternOptions, Validator};
use referencing::{Draft, Registry, Retrieve, Uri};
use serde_json::Value;

use super::height::{self, children};
use super::{document, parse};
use crate::{Error, Format, Result, Schema};

/// For a schema without an `$id`, whose relative references would otherwise have no meaning.
const BASE_URI: &str = "registry:///";
/// Of one pattern once it is compiled, and of how many there may be.
const MAX_PATTERN_BYTES: usize = 1 << 20;
const MAX_PATTERNS: usize = 1000;
/// How deep the validator may recurse, which is the schema's height times the value's depth.
const MAX_RECURSION: usize = 1000;

/// A schema that is not validated against is not parsed either.
pub struct Check {
    validator: Option<Validator>,
    height: usize,
}

impl Check {
    pub fn of(schema: &Schema, validates: bool) -> Result<Self> {
        schema.require(Format::Json)?;
        if !validates {
            return Ok(Self { validator: None, height: 0 });
        }
        let references = (schema.all_references()?.into_iter())
            .map(|reference| Ok((reference.name.clone(), document(&reference.schema)?)));
        let (root, references) =
            (document(schema)?, References(references.collect::<Result<_>>()?));
        if references.0.iter().map(|(_, it)| it).chain([&root]).map(patterns).sum::<usize>()
            > MAX_PATTERNS
        {
            return Err(Error::over_limit(format_args!(
                "the schema has over {MAX_PATTERNS} patterns"
            )));
        }
        let draft = Draft::Draft7.detect(&root);
        let height = height_of(&root, draft, references.clone())?;
        let mut options = jsonschema::options()
            .with_base_uri(BASE_URI)
            .with_retriever(references)
            .with_pattern_options(PatternOptions::fancy_regex().size_limit(MAX_PATTERN_BYTES))
            // Confluent's Python client takes `format` for a note too.
            .should_validate_formats(false);
        if root.get("$schema").is_none() {
            options = options.with_draft(draft);
        }
        Ok(Self { validator: Some(options.build(&root).map_err(Error::bad_schema)?), height })
    }

    pub fn run(&self, json: &[u8]) -> Result<()> {
        let Some(validator) = &self.validator else { return Ok(()) };
        let value = parse(json)?;
        if self.height * depth(&value) > MAX_RECURSION {
            return Err(Error::over_limit(
                "it is nested too deeply to be validated against its schema",
            ));
        }
        validator.validate(&value).map_err(|flaw| {
            Error::mismatch(format_args!(
                "the schema refuses ${}: {}",
                flaw.instance_path(),
                flaw.masked()
            ))
        })
    }
}

fn height_of(root: &Value, draft: Draft, references: References) -> Result<usize> {
    let documents = Registry::new().draft(draft).retriever(references).add(BASE_URI, root);
    let documents = documents.and_then(|it| it.prepare()).map_err(Error::bad_schema)?;
    let base = referencing::uri::from_str(BASE_URI).map_err(Error::bad_schema)?;
    let resolver = documents.resolver(base).in_subresource(draft.create_resource_ref(root));
    height::greatest((root, resolver.map_err(Error::bad_schema)?, draft))
}

fn depth(value: &Value) -> usize {
    1 + children(value).map(depth).max().unwrap_or(0)
}

fn patterns(part: &Value) -> usize {
    let of_names = part["patternProperties"].as_object().map_or(0, |it| it.len());
    usize::from(part["pattern"].is_string())
        + of_names
        + children(part).map(patterns).sum::<usize>()
}

/// The only source of what a `$ref` names. Nothing is read from a file or from the network.
#[derive(Clone)]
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
