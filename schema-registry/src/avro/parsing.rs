//! From a schema and its references to what `apache-avro` makes of them.

use apache_avro::Schema as Parsed;
use apache_avro::schema::RecordField;
use serde_json::{Value, json};

use super::names;
use crate::{Error, Format, Result, Schema, limits};

/// Where a field's default is kept while it is out of the parser's sight.
pub const HIDDEN_DEFAULT: &str = "gracchus.default";
const MAX_NAME_BYTES: usize = 512;

/// Registries hold schemas whose defaults do not fit their types. Their records are sound all the same.
#[derive(Clone, Copy, PartialEq)]
pub enum Defaults {
    Checked,
    Hidden,
}

/// A record that has a field for each reference, and the schema itself as its last.
pub struct Bundle(pub Parsed);

impl Bundle {
    pub fn of(schema: &Schema, defaults: Defaults) -> Result<Self> {
        schema.require(Format::Avro)?;
        let references = schema.all_references()?.into_iter().map(|it| &it.schema);
        let (mut fields, mut cost) = (Vec::new(), 0);
        for schema in references.chain([schema]) {
            let mut document: Value =
                serde_json::from_str(schema.text()).map_err(Error::bad_schema)?;
            adapt(&mut document, defaults);
            weigh(&document, &mut cost)?;
            let mut field = json!({"name": format!("f{}", fields.len())});
            field["type"] = document;
            fields.push(field);
        }
        let mut bundle = json!({"type": "record", "name": "_gracchus_bundle"});
        bundle["fields"] = fields.into();
        Parsed::parse(bundle).map(Self).map_err(Error::bad_schema)
    }

    pub fn fields(&self) -> &[RecordField] {
        match &self.0 {
            Parsed::Record(bundle) => &bundle.fields,
            _ => unreachable!("it was parsed from a record"),
        }
    }

    pub fn root(&self) -> &Parsed {
        &self.fields().last().expect("the schema itself is there").schema
    }
}

/// Gives the size of a part, and adds its copies to `cost`. The parser copies all that a named type
/// holds for its name and for each alias, so a short schema can ask for any amount of memory.
fn weigh(part: &Value, cost: &mut usize) -> Result<usize> {
    const BYTES_OF_A_PART: usize = 128;
    let mut size = BYTES_OF_A_PART + part.as_str().map_or(0, str::len);
    for item in part.as_array().into_iter().flatten() {
        size += weigh(item, cost)?;
    }
    for (key, value) in part.as_object().into_iter().flatten() {
        let is_name = matches!(&**key, "name" | "namespace");
        if is_name && value.as_str().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Error::over_limit(format_args!(
                "a name in the schema is over {MAX_NAME_BYTES} bytes"
            )));
        }
        size += key.len() + weigh(value, cost)?;
    }
    if ["fields", "symbols", "size", "logicalType"].iter().any(|key| part.get(key).is_some()) {
        let copies = 2 + part["aliases"].as_array().map_or(0, Vec::len);
        *cost = cost.saturating_add(size.saturating_mul(copies));
    }
    match cost.saturating_add(size) > limits::PARSED_SCHEMA_BYTES {
        true => Err(Error::over_limit("the schema would take too much memory to parse")),
        false => Ok(size),
    }
}

/// Takes a type, and keeps from the parser what it would refuse and Java would not.
fn adapt(part: &mut Value, defaults: Defaults) {
    match part {
        Value::String(name) => *name = names::escaped(name),
        Value::Array(parts) => parts.iter_mut().for_each(|part| adapt(part, defaults)),
        Value::Object(attributes) => {
            let has_names = |key: &str| {
                matches!(key, "name" | "namespace" | "aliases" | "type" | "items" | "values")
            };
            attributes
                .iter_mut()
                .filter(|(key, _)| has_names(key))
                .for_each(|(_, it)| adapt(it, defaults));
            let fields = attributes.get_mut("fields").and_then(Value::as_array_mut);
            for field in fields.into_iter().flatten().filter_map(Value::as_object_mut) {
                field.get_mut("type").into_iter().for_each(|it| adapt(it, defaults));
                field.remove(HIDDEN_DEFAULT);
                if defaults == Defaults::Hidden
                    && let Some(default) = field.remove("default")
                {
                    field.insert(HIDDEN_DEFAULT.into(), default);
                }
            }
        }
        _ => {}
    }
}
