//! From a schema and its references to descriptors. Imports are never looked for on the disk.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::Message;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto, UninterpretedOption};
use prost_reflect::{DynamicMessage, FileDescriptor, ReflectMessage, Value};
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::{known_files, soundness};
use crate::{Error, Format, Result, Schema, limits};

/// A schema's own file has no name in the registry. Confluent's clients call it this.
const OWN_FILE: &str = "default";

/// What becomes of options in parentheses, which have no bearing on a message's bytes or its JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum CustomOptions {
    /// Their values are parsed with no limit on depth, so this is for a schema that is to be registered.
    Kept,
    Dropped,
}

pub fn parse(schema: &Schema, options: CustomOptions) -> Result<FileDescriptor> {
    schema.require(Format::Protobuf)?;
    soundness::contained(|| compile(schema, options))
}

fn compile(schema: &Schema, options: CustomOptions) -> Result<FileDescriptor> {
    let references = schema.all_references()?.into_iter().map(|it| (&*it.name, &it.schema));
    // Old serializers registered the well-known files too.
    let references =
        references.filter(|(name, _)| GoogleFileResolver::new().open_file(name).is_err());
    let (mut files, mut cost) = (BTreeMap::new(), 0);
    for (name, schema) in references.chain([(OWN_FILE, schema)]) {
        let mut file = parse_file(name, schema.text())?.transcode_to_dynamic();
        inspect(&mut file, 0, options, &mut cost)?;
        files.insert(name.to_owned(), file.transcode_to().map_err(Error::bad_schema)?);
    }
    let mut compiler = Compiler::with_file_resolver(Files(files));
    let pool = compiler.open_file(OWN_FILE).map_err(Error::bad_schema)?.descriptor_pool();
    soundness::check_maps(&pool)?;
    pool.get_file_by_name(OWN_FILE).ok_or_else(|| Error::bad_schema("it has no file"))
}

/// The schema as a descriptor in base64, unless it is one already. Some registries give a schema back
/// in the form in which it came, and Confluent's Python client reads no other.
pub fn as_descriptor(schema: &Schema) -> Result<Option<String>> {
    if decode_base64(schema.text()).is_some() {
        return Ok(None);
    }
    Ok(Some(BASE64_STANDARD.encode(parse(schema, CustomOptions::Kept)?.encode_to_vec())))
}

/// The text of a file with a message has braces, and so is never base64.
fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.trim()).ok()
}

fn parse_file(name: &str, text: &str) -> Result<FileDescriptorProto> {
    let file = match decode_base64(text) {
        Some(bytes) => FileDescriptorProto::decode(&*bytes).map_err(Error::bad_schema)?,
        None => {
            // Its `Debug` has the line.
            let file = File::from_source(name, text)
                .map_err(|cause| Error::bad_schema(format_args!("{cause:?}")));
            let mut file = FileDescriptorProto::from(file?);
            file.message_type.iter_mut().for_each(put_map_entries_last);
            file
        }
    };
    soundness::check_file(&file)?;
    Ok(FileDescriptorProto { name: Some(name.into()), source_code_info: None, ..file })
}

/// The parser adds a nested message for each `map<>`. Java's indexes count only those that the text
/// declares, whose `map_entry` option, if they have one, is not interpreted yet.
fn put_map_entries_last(message: &mut DescriptorProto) {
    message
        .nested_type
        .sort_by_key(|it| it.options.as_ref().is_some_and(|options| options.map_entry()));
    message.nested_type.iter_mut().for_each(put_map_entries_last);
}

/// Drops options, and adds up the full names. Each repeats the names around it, so a short file can
/// ask for any amount of memory.
fn inspect(
    part: &mut DynamicMessage,
    mut prefix: usize,
    options: CustomOptions,
    cost: &mut usize,
) -> Result<()> {
    const COPIES_OF_A_NAME: usize = 4;
    const BYTES_OF_A_PART: usize = 256;
    for name in ["name", "package"].into_iter().filter_map(|field| part.get_field_by_name(field)) {
        prefix += name.as_str().map_or(0, str::len);
    }
    *cost += BYTES_OF_A_PART + COPIES_OF_A_NAME * prefix;
    if *cost > limits::PARSED_SCHEMA_BYTES {
        return Err(Error::over_limit("the schema would take too much memory to parse"));
    }
    for (field, value) in part.fields_mut() {
        if let (Value::List(all), "uninterpreted_option", CustomOptions::Dropped) =
            (&mut *value, field.name(), options)
        {
            all.retain(|option| option.as_message().is_some_and(is_built_in));
        }
        let children = match value {
            Value::List(all) => all.as_mut_slice(),
            single => std::slice::from_mut(single),
        };
        for child in children.iter_mut().filter_map(Value::as_message_mut) {
            inspect(child, prefix, options, cost)?;
        }
    }
    Ok(())
}

fn is_built_in(option: &DynamicMessage) -> bool {
    option.transcode_to::<UninterpretedOption>().is_ok_and(|option| {
        option.aggregate_value.is_none() && matches!(&*option.name, [part] if !part.is_extension)
    })
}

struct Files(BTreeMap<String, FileDescriptorProto>);

impl FileResolver for Files {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        match (self.0.get(name), known_files::text(name)) {
            (Some(file), _) => Ok(File::from_file_descriptor_proto(file.clone())),
            (None, Some(text)) => File::from_source(name, &text),
            (None, None) => GoogleFileResolver::new().open_file(name),
        }
    }
}
