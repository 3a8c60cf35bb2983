//! Whether a message that was written for one schema means the same under another.

use std::collections::BTreeSet;

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use crate::{Error, Result};

/// A field that only one of the two has does no harm.
pub fn check(own: &MessageDescriptor, theirs: &MessageDescriptor) -> Result<()> {
    let (mut waiting, mut seen) = (vec![(own.clone(), theirs.clone())], BTreeSet::new());
    while let Some((own, theirs)) = waiting.pop() {
        for (field, other) in
            own.fields().filter_map(|it| Some((it.clone(), theirs.get_field(it.number())?)))
        {
            if encoding(&field) != encoding(&other) {
                let name = field.full_name();
                return Err(Error::mismatch(format_args!(
                    "the registry's schema has another type for {name}"
                )));
            }
            if let (Kind::Message(own), Kind::Message(theirs)) = (field.kind(), other.kind())
                && seen.insert((own.full_name().to_owned(), theirs.full_name().to_owned()))
            {
                waiting.push((own, theirs));
            }
        }
    }
    Ok(())
}

/// Protobuf lets a field change among the types that have the same name here.
fn encoding(field: &FieldDescriptor) -> &'static str {
    match field.kind() {
        Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 | Kind::Bool | Kind::Enum(_) => {
            "varint"
        }
        Kind::Sint32 | Kind::Sint64 => "zigzag",
        Kind::Fixed32 | Kind::Sfixed32 => "fixed32",
        Kind::Fixed64 | Kind::Sfixed64 => "fixed64",
        Kind::Float => "float",
        Kind::Double => "double",
        Kind::String | Kind::Bytes => "bytes",
        Kind::Message(_) => "message",
    }
}
