//! From a framed key or value to a value of the application's.

mod key_and_value;

use std::fmt;
use std::sync::Arc;

use gracchus::typed::{Missing, Part, Unavailable};
use gracchus::{Deserializer, OwnedRecord, Record};

pub use self::key_and_value::KeyAndValue;
use crate::client::{Cache, until_available};
use crate::framing::Frame;
use crate::{Error, ErrorKind, Registry, Result, Schema, SchemaId};

/// Reads what has been written under one schema.
pub(crate) type Decode<T> = Box<dyn Fn(Frame<'_>) -> Result<T> + Send + Sync>;
type Prepare<T> = Box<dyn Fn(&Schema) -> Result<Decode<T>> + Send + Sync>;

/// Reads records' values, or their [keys](Self::keys), as a `T`. Clones are cheap, and share what
/// has been worked out for each schema.
///
/// It is a [`Deserializer`], and so is a reference to it. Give it to a stream, a share consumer, a
/// table or a handler's `parse`, which wait for its schemas. In a loop of your own, call
/// [`read`](Self::read).
///
/// ```no_run
/// use gracchus_schema_registry::{Reader, Registry};
///
/// # async fn example(mut consumer: gracchus::Consumer) -> Result<(), Box<dyn std::error::Error>> {
/// let registry = Registry::new("http://localhost:8081")?;
/// let values = Reader::<serde_json::Value>::dynamic(&registry);
/// let mut stream = consumer.stream()?.deserialize(values);
/// while let Some(record) = stream.recv().await? {
///     match record.parsed() {
///         Ok(value) => println!("{value}"),
///         Err(bad) => eprintln!("passing over {bad}"),
///     }
///     record.ack();
/// }
/// # Ok(()) }
/// ```
pub struct Reader<T> {
    shared: Arc<Shared<T>>,
    part: Part,
    /// What a null is read as, if it is no error.
    null: Option<fn() -> T>,
}

struct Shared<T> {
    registry: Registry,
    prepare: Prepare<T>,
    decoders: Cache<Result<Decode<T>>>,
}

impl<T: 'static> Reader<T> {
    pub(crate) fn new(
        registry: &Registry,
        prepare: impl Fn(&Schema) -> Result<Decode<T>> + Send + Sync + 'static,
    ) -> Self {
        let decoders = Cache::new(registry.defaults().cache_capacity);
        let shared = Shared { registry: registry.clone(), prepare: Box::new(prepare), decoders };
        Self { shared: shared.into(), part: Part::Value, null: None }
    }

    /// Gives `None` for a tombstone, or for a null key. Without this, a null is an error of kind
    /// [`Null`](ErrorKind::Null).
    pub fn optional(self) -> Reader<Option<T>> {
        let (registry, shared) = (self.shared.registry.clone(), self.shared);
        let reader = Reader::new(&registry, move |written| {
            let decode = (shared.prepare)(written)?;
            Ok(Box::new(move |frame: Frame<'_>| decode(frame).map(Some)))
        });
        Reader { part: self.part, null: Some(|| None), ..reader }
    }
}

impl<T> Reader<T> {
    /// Reads keys instead of values.
    #[must_use]
    pub fn keys(self) -> Self {
        Self { part: Part::Key, ..self }
    }

    /// Reads each record's key with this reader, and its value with `values`.
    pub fn with_values<V>(self, values: Reader<V>) -> KeyAndValue<T, V> {
        KeyAndValue { keys: self.keys(), values: Reader { part: Part::Value, ..values } }
    }

    /// Reads one record, and first fetches its schema if need be. It waits through an outage for as
    /// long as that takes, and is safe to cancel.
    ///
    /// An error of kind [`Refused`](ErrorKind::Refused) is the registry's or the login's. Any other
    /// is the record's.
    pub async fn read(&self, record: Record<'_>) -> Result<T> {
        loop {
            let id = match self.try_read(record) {
                Err(error) => unfetched(&error).ok_or(error)?,
                value => return value,
            };
            let fetched = until_available(|| self.shared.registry.fetch(id)).await;
            fetched.map_err(|error| error.with_record(record, self.part))?;
        }
    }

    /// As [`read`](Self::read), without waiting. If the schema is not at hand, the error is of kind
    /// [`NotFetched`](ErrorKind::NotFetched), and says nothing against the record.
    #[inline]
    pub fn try_read(&self, record: Record<'_>) -> Result<T> {
        let value = match (Frame::of(record, self.part), self.null) {
            (Ok(frame), _) => self.decode(frame).map_err(|error| error.with_schema_id(frame.id)),
            (Err(error), Some(null)) if error.kind() == ErrorKind::Null => Ok(null()),
            (Err(error), _) => Err(error),
        };
        value.map_err(|error| error.with_record(record, self.part))
    }

    #[inline]
    fn decode(&self, frame: Frame<'_>) -> Result<T> {
        let Shared { registry, prepare, decoders } = &*self.shared;
        let run = |decode: &Result<Decode<T>>| decode.as_ref().map_err(Error::clone)?(frame);
        decoders.with(frame.id, run).unwrap_or_else(|| {
            let (schema, bytes) = registry.cached(frame.id)?;
            let decode = schema.and_then(|schema| prepare(&schema));
            let value = run(&decode);
            decoders.insert(frame.id, decode, bytes);
            value
        })
    }

    fn missing_for(&self, error: &Error) -> Option<Missing> {
        let (id, registry) = (unfetched(error)?, self.shared.registry.clone());
        Some(Missing::new(move || {
            let registry = registry.clone();
            async move {
                registry.fetch(id).await.map_err(|error| match error.kind() {
                    ErrorKind::Unavailable => Unavailable::outage(error),
                    _ => Unavailable::fault(error),
                })
            }
        }))
    }
}

fn unfetched(error: &Error) -> Option<SchemaId> {
    error.schema_id().filter(|_| error.kind() == ErrorKind::NotFetched)
}

impl<T> Deserializer for &Reader<T> {
    type Output = T;
    type Error = Error;

    #[inline]
    fn deserialize(&mut self, record: &OwnedRecord) -> Result<T> {
        self.try_read(record.as_record())
    }

    fn missing(&mut self, error: &Error) -> Option<Missing> {
        self.missing_for(error)
    }
}

impl<T> Deserializer for Reader<T> {
    type Output = T;
    type Error = Error;

    #[inline]
    fn deserialize(&mut self, record: &OwnedRecord) -> Result<T> {
        self.try_read(record.as_record())
    }

    fn missing(&mut self, error: &Error) -> Option<Missing> {
        self.missing_for(error)
    }
}

// Deriving this would ask the same of `T`.
impl<T> Clone for Reader<T> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Reader<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut reader = f.debug_struct("Reader");
        reader
            .field("registry", &self.shared.registry)
            .field("part", &self.part)
            .finish_non_exhaustive()
    }
}
