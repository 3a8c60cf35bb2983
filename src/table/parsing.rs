//! Turning a record into an update of one key.

use std::error::Error;
use std::sync::Arc;

use super::bad_record::{BadRecord, Flaw};
use super::entries::{Origin, Update};
use crate::missing::Missing;
use crate::{Deserializer, OwnedRecord, Record};

pub type Cause = Box<dyn Error + Send + Sync>;
pub type Parse<T> = Box<dyn FnMut(&OwnedRecord) -> Result<T, Unparsed> + Send>;
type Parsed<K, V> = (Option<Update<K, V>>, Option<BadRecord>);

pub enum Unparsed {
    Bad(Cause),
    NotYet(Missing),
}

pub fn boxed<D>(mut deserializer: D) -> Parse<D::Output>
where
    D: Deserializer<Error: Into<Cause>> + Send + 'static,
{
    Box::new(move |record| {
        deserializer.deserialize(record).map_err(|error| match deserializer.missing(&error) {
            Some(missing) => Unparsed::NotYet(missing),
            None => Unparsed::Bad(error.into()),
        })
    })
}

pub struct Parser<K, V> {
    pub key: Parse<K>,
    pub value: Parse<V>,
}

impl<K, V> Parser<K, V> {
    /// A record whose value is bad gives both an update, which removes its key, and a complaint.
    pub fn parse(&mut self, record: Record<'_>) -> Result<Parsed<K, V>, Missing> {
        // A deserializer may keep a share of the record, which must not be a share of the response.
        let copy = record.to_copy();
        let bad = |flaw, cause: Option<Cause>| {
            Some(BadRecord { record: copy.clone(), flaw, cause: cause.map(Arc::from) })
        };
        let Some(key_len) = record.key().map(<[u8]>::len) else {
            return Ok((None, bad(Flaw::NoKey, None)));
        };
        let key = match (self.key)(&copy) {
            Ok(key) => key,
            Err(Unparsed::Bad(cause)) => return Ok((None, bad(Flaw::Key, Some(cause)))),
            Err(Unparsed::NotYet(missing)) => return Err(missing),
        };
        let (value, complaint) = match record.value().map(|_| (self.value)(&copy)).transpose() {
            Ok(value) => (value.map(Arc::new), None),
            Err(Unparsed::Bad(cause)) => (None, bad(Flaw::Value, Some(cause))),
            Err(Unparsed::NotYet(missing)) => return Err(missing),
        };
        let value_len = value.as_ref().and(record.value()).map_or(0, <[u8]>::len);
        let origin = Origin { timestamp: record.timestamp(), partition: record.partition() };
        Ok((Some(Update { key, value, origin, record_bytes: key_len + value_len }), complaint))
    }
}
