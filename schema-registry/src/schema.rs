//! A schema's text, with the schemas that it refers to.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::{Error, Result, limits};

/// The language of a schema, which is also that of the records under it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Avro.
    Avro,
    /// Protocol Buffers.
    Protobuf,
    /// JSON Schema.
    Json,
}

impl Format {
    pub(crate) const ALL: [Self; 3] = [Self::Avro, Self::Protobuf, Self::Json];

    /// The registry's `schemaType`.
    pub(crate) fn schema_type(self) -> &'static str {
        match self {
            Self::Avro => "AVRO",
            Self::Protobuf => "PROTOBUF",
            Self::Json => "JSON",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::Json => "JSON Schema",
        })
    }
}

/// A schema as text, with the schemas that it refers to. It is parsed when a [`Reader`](crate::Reader)
/// or a [`Writer`](crate::Writer) is made of it. Clones are cheap.
///
/// ```
/// use gracchus_schema_registry::Schema;
///
/// let money = Schema::protobuf(r#"syntax = "proto3"; message Money { int64 cents = 1; }"#);
/// let order = r#"syntax = "proto3"; import "money.proto"; message Order { Money total = 1; }"#;
/// let order = Schema::protobuf(order).reference("money.proto", money);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Schema {
    format: Format,
    text: Arc<str>,
    pub(crate) references: Arc<Vec<Reference>>,
}

#[derive(Clone)]
pub(crate) struct Reference {
    pub name: String,
    pub subject: String,
    /// Known if the schema came from the registry.
    pub version: Option<i32>,
    pub schema: Schema,
}

impl Schema {
    /// The text of an `.avsc` file.
    pub fn avro(text: impl AsRef<str>) -> Self {
        Self::new(Format::Avro, text.as_ref(), Vec::new())
    }

    /// The text of a `.proto` file, or a `FileDescriptorProto` in base64. The imports that registries
    /// know by themselves, such as `google/protobuf/timestamp.proto`, need no reference.
    pub fn protobuf(text: impl AsRef<str>) -> Self {
        Self::new(Format::Protobuf, text.as_ref(), Vec::new())
    }

    /// The text of a JSON Schema. Without `$schema`, it is of draft 7.
    pub fn json(text: impl AsRef<str>) -> Self {
        Self::new(Format::Json, text.as_ref(), Vec::new())
    }

    /// Adds a schema that this one refers to by `name`: an Avro type's full name, the path of an
    /// import, or a `$ref`. Its subject is that name too, as in Confluent's clients.
    pub fn reference(self, name: impl AsRef<str>, schema: Schema) -> Self {
        self.reference_in(&name, &name, schema)
    }

    /// As [`reference`](Self::reference), for a schema that is kept under another subject.
    pub fn reference_in(
        mut self,
        name: impl AsRef<str>,
        subject: impl AsRef<str>,
        schema: Schema,
    ) -> Self {
        let (name, subject) = (name.as_ref().into(), subject.as_ref().into());
        Arc::make_mut(&mut self.references).push(Reference {
            name,
            subject,
            version: None,
            schema,
        });
        self
    }

    /// Its language.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its own text, without that of its references.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn new(format: Format, text: &str, references: Vec<Reference>) -> Self {
        // Editors on Windows begin a file with a byte order mark.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { format, text: text.into(), references: references.into() }
    }

    pub(crate) fn require(&self, format: Format) -> Result<()> {
        match self.format == format {
            true => Ok(()),
            false => {
                Err(Error::mismatch(format_args!("the schema is {}, not {format}", self.format)))
            }
        }
    }

    /// All that it refers to, directly or not. Each name comes once, and after those that it needs.
    pub(crate) fn all_references(&self) -> Result<Vec<&Reference>> {
        let mut all = Vec::new();
        self.add_references(&mut all, &mut BTreeSet::new(), 0)?;
        Ok(all)
    }

    fn add_references<'a>(
        &'a self,
        all: &mut Vec<&'a Reference>,
        names: &mut BTreeSet<&'a str>,
        depth: usize,
    ) -> Result<()> {
        for reference in self.references.iter() {
            if names.insert(&reference.name) {
                check_references(names.len(), depth + 1)?;
                reference.schema.add_references(all, names, depth + 1)?;
                all.push(reference);
            }
        }
        Ok(())
    }
}

pub(crate) fn check_references(count: usize, depth: usize) -> Result<()> {
    let (max_count, max_depth) = (limits::REFERENCES, limits::REFERENCE_DEPTH);
    match (count > max_count, depth > max_depth) {
        (true, _) => {
            Err(Error::over_limit(format_args!("the schema has over {max_count} references")))
        }
        (_, true) => Err(Error::over_limit(format_args!(
            "the schema's references run in a circle, or are over {max_depth} deep"
        ))),
        _ => Ok(()),
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let references = Vec::from_iter(self.references.iter().map(|it| &it.name));
        let mut schema = f.debug_struct("Schema");
        schema.field("format", &self.format).field("text", &self.text);
        schema.field("references", &references).finish()
    }
}
