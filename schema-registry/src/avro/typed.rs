//! serde's types to and from a datum, under the application's own schema.

use std::collections::BTreeSet;

use apache_avro::error::Details;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::ResolvedSchema;
use apache_avro::writer::datum::GenericDatumWriter;
use self_cell::self_cell;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::parsing::{Bundle, Defaults};
use super::types::{Shape, TypeId, Types};
use crate::{Error, Result, Schema, limits, varint};

self_cell! {
    pub struct TypedReader {
        owner: Bundle,
        #[covariant]
        dependent: GenericDatumReader,
    }
}

self_cell! {
    pub struct TypedWriter {
        owner: Bundle,
        #[covariant]
        dependent: GenericDatumWriter,
    }
}

impl TypedReader {
    /// It fails if `T` does not have the schema's shape, since every record would then look bad.
    pub fn of<T: DeserializeOwned>(schema: &Schema, types: &Types) -> Result<Self> {
        // Its default of 32 is a list of ten. If the application has set a limit, that stays.
        apache_avro::util::max_decode_recursion_depth(2 * limits::DEPTH);
        let reader = Self::try_new(Bundle::of(schema, Defaults::Hidden)?, |bundle| {
            let names = ResolvedSchema::try_from(&bundle.0)?;
            GenericDatumReader::builder(bundle.root()).resolved_writer_schemata(names).build()
        });
        let (reader, mut sample) = (reader.map_err(Error::bad_schema)?, Vec::new());
        let trial = write_sample(types, types.root, &mut BTreeSet::new(), 0, &mut sample)
            .and_then(|()| reader.borrow_dependent().read_deser::<T>(&mut &*sample).err());
        match trial.filter(is_of_shape) {
            Some(cause) => {
                let (name, cause) = (std::any::type_name::<T>(), explain(&cause));
                Err(Error::config(format_args!("{name} does not fit its schema: {cause}")))
            }
            None => Ok(reader),
        }
    }

    /// The datum must have been checked.
    #[inline]
    pub fn read<T: DeserializeOwned>(&self, mut datum: &[u8]) -> Result<T> {
        self.borrow_dependent().read_deser(&mut datum).map_err(|cause| match cause.details() {
            Details::ConvertToUtf8(_) => Error::malformed("a string is not UTF-8"),
            _ => Error::mismatch(explain(&cause)),
        })
    }
}

impl TypedWriter {
    pub fn of(schema: &Schema) -> Result<Self> {
        let writer = Self::try_new(Bundle::of(schema, Defaults::Checked)?, |bundle| {
            let names = ResolvedSchema::try_from(&bundle.0)?;
            GenericDatumWriter::builder(bundle.root()).resolved_schemata(names).build()
        });
        writer.map_err(Error::bad_schema)
    }

    pub fn write<T: Serialize + ?Sized>(&self, value: &T, output: &mut Vec<u8>) -> Result<()> {
        let written = self.borrow_dependent().write_ser(output, &value);
        written.map(drop).map_err(|cause| Error::mismatch(explain(&cause)))
    }
}

/// A type may also refuse the sample for its content, as one that parses a string does.
fn is_of_shape(error: &apache_avro::Error) -> bool {
    match error.details() {
        Details::DeserializeSchemaAware { value_type, .. } => *value_type != "char",
        Details::DeserializeValue(message) => message.starts_with("missing field"),
        _ => false,
    }
}

/// Its own messages print whole schemas.
fn explain(error: &apache_avro::Error) -> String {
    let name = |schema: &apache_avro::Schema| {
        schema.name().map_or_else(|| schema.to_string(), ToString::to_string)
    };
    match error.details() {
        Details::DeserializeSchemaAware { value_type, value, schema }
        | Details::SerializeValueWithSchema { value_type, value, schema } => {
            format!("Rust has {value_type} where the schema has {}: {value}", name(schema))
        }
        Details::SerializeRecordFieldWithSchema { field_name, record_schema, error } => {
            format!("field {field_name} of {}: {error}", record_schema.name)
        }
        Details::DeserializeValue(message) | Details::SerializeValue(message) => message.clone(),
        _ => error.to_string(),
    }
}

/// Writes a datum that enters each array, map and optional value once. It gives `None` if the schema
/// has no datum of a sensible size.
fn write_sample(
    types: &Types,
    of: TypeId,
    seen: &mut BTreeSet<TypeId>,
    depth: usize,
    output: &mut Vec<u8>,
) -> Option<()> {
    const MAX_BYTES: usize = 1 << 16;
    if depth > limits::DEPTH / 2 || output.len() > MAX_BYTES {
        return None;
    }
    let is_new = seen.insert(of);
    let zeros = match &types[of].shape {
        Shape::Null => 0,
        Shape::Float => 4,
        Shape::Double => 8,
        Shape::Fixed(size) => Some(*size).filter(|size| *size <= MAX_BYTES)?,
        Shape::Record(fields) => {
            return fields
                .iter()
                .try_for_each(|field| write_sample(types, field.of, seen, depth + 1, output));
        }
        Shape::Union(branches) => {
            let index =
                types.optional(branches).map_or(0, |some| if is_new { some } else { 1 - some });
            varint::write(output, index as i64);
            return write_sample(types, *branches.get(index)?, seen, depth + 1, output);
        }
        shape @ (Shape::Array(items) | Shape::Map(items)) if is_new => {
            // One item, and in a map its empty key.
            output.extend(if matches!(shape, Shape::Map(_)) { &[2, 0][..] } else { &[2] });
            write_sample(types, *items, seen, depth + 1, output)?;
            1
        }
        _ => 1,
    };
    output.resize(output.len() + zeros, 0);
    Some(())
}
