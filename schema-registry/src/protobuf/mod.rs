//! Protobuf. `protox` parses schemas, `prost` reads and writes typed messages, and `prost-reflect`
//! those that have no type.

mod compatibility;
mod indexes;
mod json;
mod known_files;
mod opaque_any;
mod parsing;
mod soundness;

use prost_reflect::prost::Message;
use prost_reflect::{FileDescriptor, MessageDescriptor};

pub use self::json::{from_json, to_json};
pub use self::parsing::as_descriptor;
use self::parsing::{CustomOptions, parse};
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Error, Reader, Registry, Result, Schema, Writer};

impl<T: Message + Default + 'static> Reader<T> {
    /// Reads a message of `prost` 0.14, whose full name is `message`, such as `shop.Order`. A record
    /// that holds another message is an error of kind [`Mismatch`](crate::ErrorKind::Mismatch).
    /// Needs the `protobuf` feature.
    pub fn protobuf(registry: &Registry, message: impl Into<String>) -> Self {
        let name: String = message.into();
        Self::new(registry, move |written| {
            let file = parse(written, CustomOptions::Dropped)?;
            let wanted = indexes::of(&find(&file, &name)?);
            let name = name.clone();
            Ok(Box::new(move |frame: Frame<'_>| {
                let (path, data) = indexes::split(frame)?;
                if !path.is(&wanted) {
                    let found = path.follow(&file)?;
                    return Err(Error::mismatch(format_args!(
                        "it is a {}, not a {name}",
                        found.full_name()
                    )));
                }
                T::decode(data).map_err(Error::malformed)
            }))
        })
    }
}

impl<T: Message + 'static> Writer<T> {
    /// Writes a message of `prost` 0.14. `message` is its full name in the schema, such as
    /// `shop.Order`. Needs the `protobuf` feature.
    pub fn protobuf(
        registry: &Registry,
        schema: Schema,
        message: impl Into<String>,
    ) -> Result<Self> {
        let name: String = message.into();
        let own = find(&parse(&schema, CustomOptions::Dropped)?, &name)?;
        Ok(Self::new(registry, Some(schema), Some(name.clone()), move |chosen| {
            let theirs = find(&parse(chosen, CustomOptions::Dropped)?, &name)?;
            compatibility::check(&own, &theirs)?;
            let encoding =
                Encoding::new(|value: &T, output| value.encode(output).map_err(Error::mismatch));
            Ok(Encoding { indexes: indexes::written(&theirs), ..encoding })
        }))
    }
}

/// Indexes cannot lead into an imported file.
fn find(file: &FileDescriptor, name: &str) -> Result<MessageDescriptor> {
    let found = file.parent_pool().get_message_by_name(name);
    found.filter(|message| message.parent_file() == *file).ok_or_else(|| {
        let others = Vec::from_iter(file.messages().take(10).map(|it| it.full_name().to_owned()));
        Error::mismatch(format_args!("the schema has no message {name}, but {}", others.join(", ")))
    })
}
