//! Reading both parts of a record.

use std::fmt;

use gracchus::typed::{Missing, Part};
use gracchus::{Deserializer, OwnedRecord};

use super::Reader;
use crate::{Error, Result};

/// A [`Deserializer`] of a record's key and its value. It comes from [`Reader::with_values`].
pub struct KeyAndValue<K, V> {
    pub(super) keys: Reader<K>,
    pub(super) values: Reader<V>,
}

impl<K, V> Deserializer for &KeyAndValue<K, V> {
    type Output = (K, V);
    type Error = Error;

    fn deserialize(&mut self, record: &OwnedRecord) -> Result<(K, V)> {
        Ok((self.keys.try_read(record.as_record())?, self.values.try_read(record.as_record())?))
    }

    fn missing(&mut self, error: &Error) -> Option<Missing> {
        match error.part()? {
            Part::Key => self.keys.missing_for(error),
            Part::Value => self.values.missing_for(error),
        }
    }
}

impl<K, V> Deserializer for KeyAndValue<K, V> {
    type Output = (K, V);
    type Error = Error;

    fn deserialize(&mut self, record: &OwnedRecord) -> Result<(K, V)> {
        (&*self).deserialize(record)
    }

    fn missing(&mut self, error: &Error) -> Option<Missing> {
        (&*self).missing(error)
    }
}

// Deriving these would ask the same of `K` and `V`.
impl<K, V> Clone for KeyAndValue<K, V> {
    fn clone(&self) -> Self {
        Self { keys: self.keys.clone(), values: self.values.clone() }
    }
}

impl<K, V> fmt::Debug for KeyAndValue<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeyAndValue").field(&self.keys).field(&self.values).finish()
    }
}
