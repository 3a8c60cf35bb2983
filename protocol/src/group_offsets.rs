//! The records in which `__consumer_offsets` holds commits.

use bytes::Bytes;

use crate::{DecodeError, Reader};

pub const MAX_VALUE_VERSION: i16 = 4;
const FIRST_FLEXIBLE_VALUE_VERSION: i16 = 4;

#[derive(Debug)]
pub enum Key<'a> {
    Commit { group: &'a str, topic: &'a str, partition: i32 },
    Other { record_type: i16 },
}

#[derive(Debug)]
pub enum Value<'a> {
    Commit {
        offset: i64,
        leader_epoch: Option<i32>,
        metadata: &'a str,
        commit_timestamp: i64,
        expire_timestamp: Option<i64>,
    },
    Newer {
        version: i16,
    },
}

fn version_of(bytes: &Bytes) -> Result<i16, DecodeError> {
    match Reader::new(bytes, 0, false).i16()? {
        ..0 => Err(DecodeError::Invalid("a negative version")),
        version => Ok(version),
    }
}

fn finish<T>(reader: &Reader<'_>, decoded: T) -> Result<T, DecodeError> {
    match reader.remaining() {
        0 => Ok(decoded),
        _ => Err(DecodeError::Invalid("bytes after its last field")),
    }
}

pub fn decode_key(bytes: &Bytes) -> Result<Key<'_>, DecodeError> {
    let record_type = version_of(bytes)?;
    if record_type > 1 {
        return Ok(Key::Other { record_type });
    }
    let mut r = Reader::new(bytes, record_type, false);
    r.i16()?;
    let key = Key::Commit { group: r.str()?, topic: r.str()?, partition: r.i32()? };
    finish(&r, key)
}

/// Reads the value under a [`Key::Commit`].
pub fn decode_value(bytes: &Bytes) -> Result<Value<'_>, DecodeError> {
    let version = version_of(bytes)?;
    if version > MAX_VALUE_VERSION {
        return Ok(Value::Newer { version });
    }
    let mut r = Reader::new(bytes, version, version >= FIRST_FLEXIBLE_VALUE_VERSION);
    r.i16()?;
    let value = Value::Commit {
        offset: r.i64()?,
        leader_epoch: r.since(3, Reader::optional_i32)?,
        metadata: r.str()?,
        commit_timestamp: r.i64()?,
        expire_timestamp: if version == 1 { r.optional_i64()? } else { None },
    };
    r.skip_tags()?;
    finish(&r, value)
}
