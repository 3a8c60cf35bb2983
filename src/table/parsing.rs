//! Turning a record into an update of one key.

use std::error::Error;
use std::sync::Arc;

use super::bad_record::{BadRecord, Flaw};
use super::entries::{Origin, Update};
use crate::{Deserializer, OwnedRecord, Record};

pub type Cause = Box<dyn Error + Send + Sync>;
pub type Parse<T> = Box<dyn FnMut(&OwnedRecord) -> Result<T, Cause> + Send>;

pub fn boxed<D>(mut deserializer: D) -> Parse<D::Output>
where
    D: Deserializer<Error: Into<Cause>> + Send + 'static,
{
    Box::new(move |record| deserializer.deserialize(record).map_err(Into::into))
}

pub struct Parser<K, V> {
    pub key: Parse<K>,
    pub value: Parse<V>,
}

impl<K, V> Parser<K, V> {
    /// A record whose value is bad gives both an update, which removes its key, and a complaint.
    pub fn parse(&mut self, record: Record<'_>) -> (Option<Update<K, V>>, Option<BadRecord>) {
        // A deserializer may keep a share of the record, which must not be a share of the response.
        let copy = record.to_copy();
        let bad = |flaw, cause: Option<Cause>| {
            Some(BadRecord { record: copy.clone(), flaw, cause: cause.map(Arc::from) })
        };
        let Some(key_len) = record.key().map(<[u8]>::len) else {
            return (None, bad(Flaw::NoKey, None));
        };
        let key = match (self.key)(&copy) {
            Ok(key) => key,
            Err(cause) => return (None, bad(Flaw::Key, Some(cause))),
        };
        let (value, complaint) = match record.value().map(|_| (self.value)(&copy)).transpose() {
            Ok(value) => (value.map(Arc::new), None),
            Err(cause) => (None, bad(Flaw::Value, Some(cause))),
        };
        let value_len = value.as_ref().and(record.value()).map_or(0, <[u8]>::len);
        let origin = Origin { timestamp: record.timestamp(), partition: record.partition() };
        (Some(Update { key, value, origin, record_bytes: key_len + value_len }), complaint)
    }
}
