//! What `prost-reflect` takes on trust in a descriptor, and panics without.

use std::panic::{AssertUnwindSafe, catch_unwind};

use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};

use crate::{Error, Result};

pub fn check_file(file: &FileDescriptorProto) -> Result<()> {
    if !matches!(file.syntax.as_deref(), None | Some("proto2" | "proto3")) {
        return Err(Error::bad_schema("its syntax is neither proto2 nor proto3"));
    }
    // The JSON of these types is special, and counts on their fields.
    if file.package() == "google.protobuf" {
        return Err(Error::bad_schema("it is in the package google.protobuf"));
    }
    let is_import = |index: &i32| (0..file.dependency.len() as i32).contains(index);
    match file.public_dependency.iter().chain(&file.weak_dependency).all(is_import) {
        true => Ok(()),
        false => Err(Error::bad_schema("it marks an import that it does not have")),
    }
}

pub fn check_maps(pool: &DescriptorPool) -> Result<()> {
    let is_sound = |entry: &MessageDescriptor| {
        let field = |number| entry.get_field(number).filter(|it| !it.is_list() && !it.is_map());
        let can_be_key = |kind| {
            !matches!(
                kind,
                Kind::Float | Kind::Double | Kind::Bytes | Kind::Enum(_) | Kind::Message(_)
            )
        };
        field(2).is_some() && field(1).is_some_and(|key| can_be_key(key.kind()))
    };
    match pool.all_messages().find(|it| it.is_map_entry() && !is_sound(it)) {
        Some(entry) => {
            Err(Error::bad_schema(format_args!("{} is no entry of a map", entry.full_name())))
        }
        None => Ok(()),
    }
}

/// For whatever else it may count on. One schema must not bring its readers down.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::bad_schema("prost-reflect has panicked")))
}
