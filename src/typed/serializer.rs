//! From a value of the application's to bytes.

use std::convert::Infallible;
use std::pin::Pin;
use std::{fmt, io};

use super::buffers::Field;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a serializer must await before it can write. See [`Serializer::look_up`].
pub type Lookup<'a, E> = Pin<Box<dyn Future<Output = Result<(), E>> + Send + 'a>>;

/// Writes a `T` as a record's key or value.
///
/// A closure with the arguments of [`serialize`](Self::serialize) is one. So is [`Raw`], and so is
/// `Json` under the `json` feature.
///
/// ```
/// use std::io::Write;
///
/// use gracchus::typed::{Output, Raw, TypedProducer};
///
/// # fn example(producer: gracchus::Producer) {
/// let big_endian = |cents: &u64, output: &mut Output<'_>| {
///     output.header("unit", "cents");
///     output.write_all(&cents.to_be_bytes())
/// };
/// let balances: TypedProducer<str, u64> = producer.typed("balances", Raw, big_endian);
/// # }
/// ```
pub trait Serializer<T: ?Sized>: Send + Sync {
    /// Why a value cannot be written. It becomes the `source` of the send's error.
    type Error: Into<Box<dyn std::error::Error + Send + Sync>> + 'static;

    /// Writes one key or value. It runs in the task that sends, so it should not block.
    fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<(), Self::Error>;

    /// What must be fetched before `data` can be written, such as a schema's id. A send awaits it,
    /// and then calls [`serialize`](Self::serialize). It is asked for every record, so keep what
    /// was fetched and give `None` from then on, as the default always does.
    fn look_up<'a>(
        &'a self,
        data: &'a T,
        topic: &'a str,
        part: Part,
    ) -> Option<Lookup<'a, Self::Error>> {
        let _ = (data, topic, part);
        None
    }
}

impl<T: ?Sized, F, E: Into<BoxError> + 'static> Serializer<T> for F
where
    F: Fn(&T, &mut Output<'_>) -> Result<(), E> + Send + Sync,
{
    type Error = E;

    fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<(), E> {
        self(data, output)
    }
}

/// Writes text or bytes as they are.
#[derive(Debug, Clone, Copy, Default)]
pub struct Raw;

impl<T: AsRef<[u8]> + ?Sized> Serializer<T> for Raw {
    type Error = Infallible;

    fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<(), Infallible> {
        output.buffer().extend_from_slice(data.as_ref());
        Ok(())
    }
}

/// Which part of a record a serializer writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// The key.
    Key,
    /// The value.
    Value,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Key => "key",
            Self::Value => "value",
        })
    }
}

/// Where a [`Serializer`] writes: through [`io::Write`], or straight into the
/// [`buffer`](Self::buffer).
pub struct Output<'a> {
    topic: &'a str,
    part: Part,
    field: &'a mut Field,
}

impl<'a> Output<'a> {
    pub(super) fn new(topic: &'a str, part: Part, field: &'a mut Field) -> Self {
        field.begin();
        Self { topic, part, field }
    }

    /// The topic that the record goes to.
    pub fn topic(&self) -> &'a str {
        self.topic
    }

    /// Whether this is the record's key or its value.
    pub fn part(&self) -> Part {
        self.part
    }

    /// The bytes so far. It begins empty, and its memory is used again for later records.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        self.field.buffer()
    }

    /// Gives the record a header, in place of any that it has of this name.
    pub fn header(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.field.add_header(name, value.as_ref());
    }

    /// Makes the key or the value null, whatever is written. A null value is a tombstone.
    pub fn set_null(&mut self) {
        self.field.set_null();
    }
}

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The bytes stay out, as they may be anyone's data.
impl fmt::Debug for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut output = f.debug_struct("Output");
        output.field("topic", &self.topic).field("part", &self.part).finish_non_exhaustive()
    }
}
