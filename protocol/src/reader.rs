//! The bounded reader that all responses go through.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::{ErrorCode, Topic, TopicId};

/// What is allocated on a count's word alone. Longer arrays grow as their elements parse.
const MAX_PREALLOCATED_BYTES: usize = 48 * 1024;

/// Why bytes did not parse.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("it ends early")]
    Truncated,
    #[error("it claims {count} items with only {remaining} bytes left")]
    CountTooLarge { count: usize, remaining: usize },
    #[error("it holds {0}")]
    Invalid(&'static str),
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Reads the fields of one message at one version.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    frame: &'a Bytes,
    rest: &'a [u8],
    version: i16,
    flexible: bool,
    throttle: Duration,
}

impl<'a> Reader<'a> {
    /// `flexible` selects compact lengths and tagged fields (KIP-482).
    pub fn new(frame: &'a Bytes, version: i16, flexible: bool) -> Self {
        Self { frame, rest: frame, version, flexible, throttle: Duration::ZERO }
    }

    pub fn version(&self) -> i16 {
        self.version
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub(crate) fn requested_throttle(&self) -> Duration {
        self.throttle
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or(DecodeError::Truncated)
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(DecodeError::Truncated)?;
        self.rest = rest;
        Ok(*head)
    }

    pub fn bool(&mut self) -> Result<bool> {
        Ok(self.i8()? != 0)
    }

    pub fn i8(&mut self) -> Result<i8> {
        self.fixed().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Result<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Result<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    /// An id or epoch, where a negative number means none.
    pub fn optional_i32(&mut self) -> Result<Option<i32>> {
        self.i32().map(|value| (value >= 0).then_some(value))
    }

    /// An offset or timestamp, where a negative number means none.
    pub fn optional_i64(&mut self) -> Result<Option<i64>> {
        self.i64().map(|value| (value >= 0).then_some(value))
    }

    pub fn error(&mut self) -> Result<Option<ErrorCode>> {
        self.i16().map(ErrorCode::try_from_code)
    }

    pub fn topic_id(&mut self) -> Result<Option<TopicId>> {
        self.fixed().map(|id| TopicId::new(u128::from_be_bytes(id)))
    }

    /// Reads a field that exists from `version` on, and gives its default before that.
    pub fn since<T: Default>(
        &mut self,
        version: i16,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.version >= version { read(self) } else { Ok(T::default()) }
    }

    /// Reads the throttle time that exists from version `since`. Before `ours_since` the broker
    /// has already done the waiting (KIP-219).
    pub fn throttle(&mut self, since: i16, ours_since: i16) -> Result<()> {
        let millis = self.since(since, Self::i32)?;
        if self.version >= ours_since {
            self.throttle = Duration::from_millis(millis.try_into().unwrap_or(0));
        }
        Ok(())
    }

    fn unsigned_varint(&mut self) -> Result<usize> {
        let mut value = 0u64;
        for shift in (0..35).step_by(7) {
            let [byte] = self.fixed()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return usize::try_from(value).map_err(|_| DecodeError::Truncated);
            }
        }
        Err(DecodeError::Invalid("a varint of over five bytes"))
    }

    /// A length or count, which is null if `None`. No element is shorter than a byte.
    fn length(&mut self, classic: fn(&mut Self) -> Result<i32>) -> Result<Option<usize>> {
        let length = if self.flexible {
            self.unsigned_varint()?.checked_sub(1)
        } else {
            usize::try_from(classic(self)?).ok()
        };
        match length {
            Some(count) if count > self.rest.len() => {
                Err(DecodeError::CountTooLarge { count, remaining: self.rest.len() })
            }
            _ => Ok(length),
        }
    }

    pub fn nullable_str(&mut self) -> Result<Option<&'a str>> {
        let Some(len) = self.length(|r| r.i16().map(i32::from))? else { return Ok(None) };
        let text = str::from_utf8(self.take(len)?);
        text.map(Some).map_err(|_| DecodeError::Invalid("a string that is not UTF-8"))
    }

    pub fn nullable_string(&mut self) -> Result<Option<String>> {
        Ok(self.nullable_str()?.map(str::to_owned))
    }

    /// Null reads as empty: brokers send it for strings that an error leaves unset.
    pub fn str(&mut self) -> Result<&'a str> {
        self.nullable_str().map(Option::unwrap_or_default)
    }

    /// A slice of the frame, not a copy.
    pub fn nullable_bytes(&mut self) -> Result<Option<Bytes>> {
        let Some(len) = self.length(Self::i32)? else { return Ok(None) };
        Ok(Some(self.frame.slice_ref(self.take(len)?)))
    }

    pub fn bytes(&mut self) -> Result<Bytes> {
        self.nullable_bytes().map(Option::unwrap_or_default)
    }

    /// Like [`Reader::bytes`], for a frame whose end is missing: it gives as much as there is.
    pub fn bytes_cut_short(&mut self) -> Result<&'a [u8]> {
        match self.length(Self::i32) {
            Err(DecodeError::CountTooLarge { remaining, .. }) => self.take(remaining),
            length => self.take(length?.unwrap_or(0)),
        }
    }

    /// An array of plain values. Null reads as empty.
    pub fn array<T>(&mut self, element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.nullable_array(element).map(Option::unwrap_or_default)
    }

    pub fn nullable_array<T>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Option<Vec<T>>> {
        let Some(count) = self.length(Self::i32)? else { return Ok(None) };
        let fitting = MAX_PREALLOCATED_BYTES / size_of::<T>().max(1);
        let mut elements = Vec::with_capacity(count.min(fitting));
        for _ in 0..count {
            elements.push(element(self)?);
        }
        Ok(Some(elements))
    }

    /// An array of structures whose tagged fields are of no use to us.
    pub fn structs<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.array(|r| {
            let value = fields(r)?;
            r.skip_tags()?;
            Ok(value)
        })
    }

    /// An array of named topics, each with an array of partition structures.
    pub fn topics<P>(
        &mut self,
        partition: impl FnMut(&mut Self) -> Result<P>,
    ) -> Result<Vec<Topic<P>>> {
        self.topics_with_ids_since(i16::MAX, partition)
    }

    /// The same, in a message that names topics by their ids from `version` on.
    pub fn topics_with_ids_since<P>(
        &mut self,
        version: i16,
        mut partition: impl FnMut(&mut Self) -> Result<P>,
    ) -> Result<Vec<Topic<P>>> {
        self.structs(|r| {
            let (name, id) = r.name_or_id_since(version)?;
            Ok(Topic { name, id, partitions: r.structs(&mut partition)? })
        })
    }

    /// A topic's name, or from `version` on its id and an empty name.
    pub fn name_or_id_since(&mut self, version: i16) -> Result<(Arc<str>, Option<TopicId>)> {
        if self.version >= version {
            Ok((Arc::default(), self.topic_id()?))
        } else {
            Ok((self.str()?.into(), None))
        }
    }

    /// Hands each tagged field to `field`, with a reader of just that field.
    pub fn tags(&mut self, mut field: impl FnMut(usize, &mut Self) -> Result<()>) -> Result<()> {
        if !self.flexible {
            return Ok(());
        }
        for _ in 0..self.unsigned_varint()? {
            let tag = self.unsigned_varint()?;
            let len = self.unsigned_varint()?;
            let rest = self.take(len)?;
            field(tag, &mut Self { rest, ..*self })?;
        }
        Ok(())
    }

    pub fn skip_tags(&mut self) -> Result<()> {
        self.tags(|_, _| Ok(()))
    }
}
