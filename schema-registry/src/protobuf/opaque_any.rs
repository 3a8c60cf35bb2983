//! A twin of a schema in which each `Any` is a plain message: its `@type`, and its bytes as `value`.
//!
//! Protobuf's JSON has no form for an `Any` whose type the schema does not import, which is common.

use prost_reflect::prost_types::DescriptorProto;
use prost_reflect::{DescriptorPool, FileDescriptor};

const FILE: &str = "google/protobuf/any.proto";
const ANY: &str = ".google.protobuf.Any";
const TWIN: &str = "OpaqueAny";

/// `None` if the schema has no `Any`.
pub fn twin_of(file: &FileDescriptor) -> Option<FileDescriptor> {
    let mut files = Vec::from_iter(file.parent_pool().file_descriptor_protos().cloned());
    let messages = &mut files.iter_mut().find(|it| it.name() == FILE)?.message_type;
    let mut twin = DescriptorProto { name: Some(TWIN.into()), ..messages.first()?.clone() };
    twin.field.first_mut()?.json_name = Some("@type".into());
    messages.push(twin);
    files.iter_mut().flat_map(|file| &mut file.message_type).for_each(redirect);
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_protos(files).ok()?;
    pool.get_file_by_name(file.name())
}

fn redirect(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| field.type_name() == ANY) {
        field.type_name = Some(format!(".google.protobuf.{TWIN}"));
    }
    message.nested_type.iter_mut().for_each(redirect);
}
