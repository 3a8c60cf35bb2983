//! Streams of records that have been through a deserializer.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};

use super::merged::RecordStream;
use super::partitioned::PartitionStream;
use super::pending::PendingRecord;
use crate::missing::{Missing, Waiting};
use crate::{OwnedRecord, Result};

/// Turns a record, with its key and headers, into a value of the application's.
///
/// A closure such as `|record: &OwnedRecord| parse(record.value())` is one, and so is `Json` under
/// the `json` feature.
pub trait Deserializer {
    /// What a record becomes.
    type Output;
    /// Why a record did not parse.
    type Error;

    /// Parses one record. It runs in the task that reads the stream, so it should not block.
    fn deserialize(&mut self, record: &OwnedRecord) -> Result<Self::Output, Self::Error>;

    /// What must be fetched first, if `error` only says that something is missing, such as a schema.
    /// By default nothing is.
    ///
    /// Streams, handlers, share consumers and tables never take such an error for a bad record. They
    /// wait until the fetch has succeeded, and parse the record again. Meanwhile the record stays
    /// unfinished, the consumer stays in its group, and its health shows an outage.
    fn missing(&mut self, error: &Self::Error) -> Option<Missing> {
        let _ = error;
        None
    }
}

impl<F: FnMut(&OwnedRecord) -> Result<T, E>, T, E> Deserializer for F {
    type Output = T;
    type Error = E;

    fn deserialize(&mut self, record: &OwnedRecord) -> Result<T, E> {
        self(record)
    }
}

impl RecordStream {
    /// Parses each record. One that fails is an item that carries its error, and the stream goes on.
    pub fn deserialize<D: Deserializer>(self, deserializer: D) -> TypedStream<Self, D> {
        TypedStream { records: self, deserializer, waiting: Waiting::default() }
    }
}

impl PartitionStream {
    /// Parses each record. One that fails is an item that carries its error, and the stream goes on.
    pub fn deserialize<D: Deserializer>(self, deserializer: D) -> TypedStream<Self, D> {
        TypedStream { records: self, deserializer, waiting: Waiting::default() }
    }
}

/// A stream of [`TypedRecord`]s, from [`RecordStream::deserialize`] or
/// [`PartitionStream::deserialize`]. Its `Err` items never say that a record is bad.
///
/// While the deserializer is [missing](Deserializer::missing) something, it gives no records.
pub struct TypedStream<S, D> {
    records: S,
    deserializer: D,
    waiting: Waiting,
}

impl<S, D> TypedStream<S, D> {
    /// The stream underneath.
    pub fn get_ref(&self) -> &S {
        &self.records
    }

    /// Goes back to records that are not parsed. None is lost.
    pub fn into_inner(self) -> S {
        self.records
    }
}

impl<S: Stream<Item = Result<PendingRecord>> + Unpin, D: Deserializer> TypedStream<S, D> {
    /// The next record, or `None` once the stream has ended. It is safe to cancel.
    pub async fn recv(&mut self) -> Result<Option<TypedRecord<D::Output, D::Error>>> {
        poll_fn(|cx| self.poll_next_unpin(cx)).await.transpose()
    }
}

// The deserializer is never pinned.
impl<S: Unpin, D> Unpin for TypedStream<S, D> {}

impl<S: Stream<Item = Result<PendingRecord>> + Unpin, D: Deserializer> Stream
    for TypedStream<S, D>
{
    type Item = Result<TypedRecord<D::Output, D::Error>>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { records, deserializer, waiting } = self.get_mut();
        loop {
            ready!(waiting.poll(cx))?;
            let Some(record) = ready!(records.poll_next_unpin(cx)?) else {
                return Poll::Ready(None);
            };
            let parsed = deserializer.deserialize(&record);
            let missing = parsed.as_ref().err().and_then(|error| deserializer.missing(error));
            let Some(wait) = waiting.needed(missing, &record) else {
                return Poll::Ready(Some(Ok(TypedRecord { parsed, record })));
            };
            let revocation = record.revocation();
            let mut revocations = revocation.of_any_record();
            let is_revoked = record.is_revoked();
            // The stream hands a released record out again first, and `close` need not wait for it.
            record.release();
            if is_revoked {
                continue;
            }
            waiting.begin(async move {
                tokio::select! {
                    biased;
                    fetched = revocation.wait_for(wait) => fetched,
                    () = revocations.next() => Ok(()),
                }
            });
        }
    }
}

impl<S: fmt::Debug, D> fmt::Debug for TypedStream<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedStream").field(&self.records).finish()
    }
}

/// A record and what the deserializer made of it. Whether it parsed or not, it holds its
/// partition's commits back until it is [acknowledged](Self::ack).
#[must_use = "a record that is not acknowledged holds its partition's commits back"]
pub struct TypedRecord<T, E> {
    parsed: Result<T, E>,
    record: PendingRecord,
}

impl<T, E> TypedRecord<T, E> {
    /// The value, or why there is none.
    pub fn parsed(&self) -> Result<&T, &E> {
        self.parsed.as_ref()
    }

    /// The record itself, with its partition, offset and bytes.
    pub fn record(&self) -> &PendingRecord {
        &self.record
    }

    /// The value or its error, and the record to acknowledge once that has been dealt with.
    pub fn into_parts(self) -> (Result<T, E>, PendingRecord) {
        (self.parsed, self.record)
    }

    /// See [`PendingRecord::ack`].
    pub fn ack(self) -> bool {
        self.record.ack()
    }
}

/// The value stays out, as it may be anyone's data.
impl<T, E> fmt::Debug for TypedRecord<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedRecord")
            .field("record", &self.record)
            .field("is_parsed", &self.parsed.is_ok())
            .finish()
    }
}

#[cfg(feature = "json")]
pub(super) mod json {
    use std::fmt;
    use std::marker::PhantomData;

    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::Deserializer;
    use crate::OwnedRecord;
    use crate::typed::{Output, Serializer};

    /// Parses a record's value as JSON, or writes a key or a value as JSON. Needs the `json` feature.
    ///
    /// A tombstone reads as `null`, so `Json<Option<T>>` gives `None` for it. But `None` is written
    /// as the text `null`: only a record that is sent without a value deletes its key.
    pub struct Json<T>(PhantomData<fn() -> T>);

    impl<T> Json<T> {
        /// A deserializer and a serializer of `T`.
        pub const fn new() -> Self {
            Self(PhantomData)
        }
    }

    impl<T: DeserializeOwned> Deserializer for Json<T> {
        type Output = T;
        type Error = JsonError;

        fn deserialize(&mut self, record: &OwnedRecord) -> Result<T, JsonError> {
            serde_json::from_slice(record.value().unwrap_or(b"null")).map_err(JsonError)
        }
    }

    impl<T: Serialize> Serializer<T> for Json<T> {
        type Error = JsonError;

        fn serialize(&self, data: &T, output: &mut Output<'_>) -> Result<(), JsonError> {
            serde_json::to_writer(output.buffer(), data).map_err(JsonError)
        }
    }

    // Deriving these would ask the same of `T`.
    impl<T> Default for Json<T> {
        fn default() -> Self {
            Self::new()
        }
    }

    impl<T> Clone for Json<T> {
        fn clone(&self) -> Self {
            *self
        }
    }

    impl<T> Copy for Json<T> {}

    impl<T> fmt::Debug for Json<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("Json")
        }
    }

    /// Why a value is not the JSON that was expected, and where, or why it cannot be written as
    /// JSON. It may quote from the value.
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    pub struct JsonError(serde_json::Error);
}
