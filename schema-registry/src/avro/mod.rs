//! Avro. `apache-avro` parses schemas, and maps serde's types to and from bytes.
//!
//! Three things are done here instead. Bytes are checked before it sees them, since its limit on
//! allocation is one for the whole process. Schemas are resolved, since it ignores the aliases of
//! fields, and picks a union's branch by shape and not by name. And values get a JSON form.

mod bytes;
mod from_json;
mod logical;
mod names;
mod parsing;
mod planning;
mod resolution;
mod to_json;
mod typed;
mod types;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::resolution::Resolution;
use self::typed::{TypedReader, TypedWriter};
use self::types::Types;
use crate::dynamic::ToJson;
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Reader, Registry, Result, Schema, Writer};

impl<T: DeserializeOwned + 'static> Reader<T> {
    /// Reads Avro into a `T`, whose shape `schema` describes. A record that was written under an older
    /// or a newer schema is resolved to this one by Avro's rules. Needs the `avro` feature.
    ///
    /// A struct has the name of its record, without the namespace. `#[serde(rename)]` can give it that.
    pub fn avro(registry: &Registry, schema: &Schema) -> Result<Self> {
        let own = Arc::new(Types::of(schema)?);
        let typed = Arc::new(TypedReader::of::<T>(schema, &own)?);
        Ok(Self::new(registry, move |written| {
            let (resolution, typed) =
                (Resolution::new(Types::of(written)?.into(), own.clone())?, typed.clone());
            Ok(Box::new(move |frame: Frame<'_>| {
                let datum = resolution.written().datum_of(frame.data);
                typed.read(&resolution.apply(&datum)?)
            }))
        }))
    }

    /// Resolves each record to `schema` as [`avro`](Self::avro) does, and reads it in its
    /// [JSON form](crate#the-json-form) as [`dynamic`](Self::dynamic) does.
    pub fn avro_dynamic(registry: &Registry, schema: &Schema) -> Result<Self> {
        let own = Arc::new(Types::of(schema)?);
        Ok(Self::from_json(registry, move |written| {
            let (resolution, own) =
                (Resolution::new(Types::of(written)?.into(), own.clone())?, own.clone());
            Ok(Box::new(move |frame: Frame<'_>| {
                let datum = resolution.written().datum_of(frame.data);
                to_json::print(&own, &resolution.apply(&datum)?, frame.data.len())
            }))
        }))
    }
}

impl<T: Serialize + ?Sized + 'static> Writer<T> {
    /// Writes a `T`, whose shape `schema` describes, as Avro. Needs the `avro` feature.
    ///
    /// If the writer is to [use another schema](Self::schema_choice), that must be able to read all
    /// that this one can write. Each value is then resolved to it.
    pub fn avro(registry: &Registry, schema: Schema) -> Result<Self> {
        let (own, typed) = (Arc::new(Types::of(&schema)?), Arc::new(TypedWriter::of(&schema)?));
        let name = own[own.root].name().to_owned();
        Ok(Self::new(registry, Some(schema), Some(name), move |chosen| {
            let (chosen, typed) = (Arc::new(Types::of(chosen)?), typed.clone());
            let resolution = Resolution::new(own.clone(), chosen.clone())?;
            resolution.check_complete()?;
            Ok(Encoding::new(move |value: &T, output| {
                let start = output.len();
                typed.write(value, output)?;
                if let std::borrow::Cow::Owned(resolved) = resolution.apply(&output[start..])? {
                    output.splice(start.., resolved);
                }
                chosen.finish_datum(output, start)
            }))
        }))
    }
}

pub fn to_json(written: &Schema) -> Result<ToJson> {
    let types = Types::of(written)?;
    Ok(Box::new(move |frame: Frame<'_>| {
        let datum = types.datum_of(frame.data);
        bytes::check(&types, &datum)?;
        to_json::print(&types, &datum, frame.data.len())
    }))
}

pub fn from_json(chosen: &Schema) -> Result<Encoding<str>> {
    let types = Types::of(chosen)?;
    Ok(Encoding::new(move |json: &str, output| {
        let start = output.len();
        from_json::encode(&types, json, output)?;
        types.finish_datum(output, start)
    }))
}
