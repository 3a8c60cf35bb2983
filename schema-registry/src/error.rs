//! The one error type.

use std::fmt;
use std::sync::Arc;

use gracchus::typed::Part;
use gracchus::{Record, TopicPartition};

use crate::SchemaId;

/// A message may quote a registry, a schema or a record, each of which can be huge.
const MAX_MESSAGE_BYTES: usize = 1000;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is invalid, or a type does not fit the schema that was given for it.
    Config,
    /// The registry is out of reach, or gives no usable answer. That may pass by itself.
    Unavailable,
    /// The registry refused, as for a wrong password or an incompatible schema, or TLS failed.
    Refused,
    /// The registry has no such schema, subject or version.
    NotFound,
    /// The schema has not been fetched yet. It says nothing against the record.
    NotFetched,
    /// A schema does not parse.
    BadSchema,
    /// The key or the value is null.
    Null,
    /// The bytes name no schema.
    NotFramed,
    /// The bytes are not what their schema says.
    Malformed,
    /// The record does not fit the reader, or the value to be written does not fit its schema.
    Mismatch,
    /// A record or a schema is over one of the limits.
    LimitExceeded,
    /// This build lacks a feature, or a schema has rules that this crate cannot run.
    Unsupported,
}

/// A failure, with its cause. It is cheap to clone.
///
/// Its text is for people, and may change in any release. It never holds a secret of the login, but
/// it may quote from a record.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    code: Option<i64>,
    schema_id: Option<SchemaId>,
    record: Option<(TopicPartition, i64, Part)>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The registry's `error_code`, such as 40401, if it gave one.
    pub fn code(&self) -> Option<i64> {
        self.0.code
    }

    /// The schema that the record names, or that the value was to be written under.
    pub fn schema_id(&self) -> Option<SchemaId> {
        self.0.schema_id
    }

    /// The partition of the record that could not be read.
    pub fn topic_partition(&self) -> Option<&TopicPartition> {
        self.0.record.as_ref().map(|(partition, ..)| partition)
    }

    /// Its offset.
    pub fn offset(&self) -> Option<i64> {
        self.0.record.as_ref().map(|(_, offset, _)| *offset)
    }

    /// Whether it was its key or its value.
    pub fn part(&self) -> Option<Part> {
        self.0.record.as_ref().map(|(.., part)| *part)
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = shortened(message.to_string());
        Self(Arc::new(Details { kind, message, code: None, schema_id: None, record: None }))
    }

    pub(crate) fn config(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn bad_schema(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadSchema, format_args!("the schema does not parse: {cause}"))
    }

    pub(crate) fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub(crate) fn mismatch(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Mismatch, cause)
    }

    pub(crate) fn over_limit(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::LimitExceeded, cause)
    }

    pub(crate) fn lacks_feature(what: impl fmt::Display, feature: &str) -> Self {
        let message = format_args!("this build lacks {what}; enable the feature \"{feature}\"");
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Puts `context` before the message.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        self.edit(|details| details.message = format!("{context}: {}", details.message))
    }

    pub(crate) fn with_code(self, code: Option<i64>) -> Self {
        self.edit(|details| details.code = code)
    }

    pub(crate) fn with_schema_id(self, id: SchemaId) -> Self {
        self.edit(|details| details.schema_id = Some(id))
    }

    pub(crate) fn with_record(self, record: Record<'_>, part: Part) -> Self {
        let place = (record.topic_partition().clone(), record.offset(), part);
        self.edit(|details| details.record = Some(place))
    }

    fn edit(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

/// The middle goes, since the cause often comes last.
fn shortened(message: String) -> String {
    if message.len() <= MAX_MESSAGE_BYTES {
        return message;
    }
    let boundary = |from: usize| (from..).find(|at| message.is_char_boundary(*at)).unwrap_or(from);
    let (head, tail) = (MAX_MESSAGE_BYTES / 2, message.len() - MAX_MESSAGE_BYTES / 2);
    format!("{} … {}", &message[..boundary(head)], &message[boundary(tail)..])
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((partition, offset, part)) = &self.record {
            write!(f, "{partition} at offset {offset}: cannot read the {part}: ")?;
        }
        if let Some(id) = self.schema_id {
            write!(f, "{id}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// `main` prints a returned error with `Debug`, so that reads as well as `Display`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
