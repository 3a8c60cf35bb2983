//! Records of any format as JSON, for a program that has no type for them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::framing::Frame;
use crate::reader::Decode;
use crate::writer::Encoding;
use crate::{Error, Format, Reader, Registry, Result, Schema, Writer};

/// Gives a record's JSON form, on one line.
pub(crate) type ToJson = Decode<Vec<u8>>;

impl<T: DeserializeOwned + 'static> Reader<T> {
    /// Reads records of any format in their [JSON form](crate#the-json-form), each as its own schema
    /// has it. `T` is usually `serde_json::Value`, but any type that fits that JSON will do.
    pub fn dynamic(registry: &Registry) -> Self {
        let validates = registry.defaults().validates_json.unwrap_or(false);
        Self::from_json(registry, move |written| match written.format() {
            #[cfg(feature = "avro")]
            Format::Avro => crate::avro::to_json(written),
            #[cfg(feature = "protobuf")]
            Format::Protobuf => crate::protobuf::to_json(written),
            #[cfg(feature = "json-schema")]
            Format::Json => crate::json_schema::to_json(written, validates),
            #[allow(unreachable_patterns, reason = "a build may have every feature")]
            format => Err(lacks(format)),
        })
    }

    pub(crate) fn from_json(
        registry: &Registry,
        prepare: impl Fn(&Schema) -> Result<ToJson> + Send + Sync + 'static,
    ) -> Self {
        Self::new(registry, move |written| {
            let to_json = prepare(written)?;
            Ok(Box::new(move |frame: Frame<'_>| {
                serde_json::from_slice(&to_json(frame)?).map_err(Error::mismatch)
            }))
        })
    }
}

impl<T: Serialize + ?Sized + 'static> Writer<T> {
    /// Writes values in the [JSON form](crate#the-json-form) under the latest schema of their
    /// subject, whatever its format. Of a Protobuf schema, it writes the first message.
    pub fn dynamic(registry: &Registry) -> Self {
        Self::from_json(registry, None)
    }

    /// As [`dynamic`](Self::dynamic), for the Protobuf message of this full name.
    #[cfg(feature = "protobuf")]
    pub fn dynamic_message(registry: &Registry, message: impl Into<String>) -> Self {
        Self::from_json(registry, Some(message.into()))
    }

    fn from_json(registry: &Registry, message: Option<String>) -> Self {
        let validates = registry.defaults().validates_json.unwrap_or(true);
        Self::new(registry, None, message.clone(), move |chosen: &Schema| {
            message.iter().try_for_each(|_| chosen.require(Format::Protobuf))?;
            let encoding: Result<Encoding<str>> = match chosen.format() {
                #[cfg(feature = "avro")]
                Format::Avro => crate::avro::from_json(chosen),
                #[cfg(feature = "protobuf")]
                Format::Protobuf => crate::protobuf::from_json(chosen, message.as_deref()),
                #[cfg(feature = "json-schema")]
                Format::Json => crate::json_schema::from_json(chosen, validates),
                #[allow(unreachable_patterns, reason = "a build may have every feature")]
                format => Err(lacks(format)),
            };
            let Encoding { indexes, encode } = encoding?;
            let encode = Box::new(move |value: &T, output: &mut Vec<u8>| {
                encode(&serde_json::to_string(value).map_err(Error::mismatch)?, output)
            });
            Ok(Encoding { indexes, encode })
        })
    }
}

fn lacks(format: Format) -> Error {
    let feature = match format {
        Format::Avro => "avro",
        Format::Protobuf => "protobuf",
        Format::Json => "json-schema",
    };
    Error::lacks_feature(format, feature)
}
