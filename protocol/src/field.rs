//! How each type of field is written and read, for the messages that are [declared](crate::declare).
//!
//! An `Option` is the wire's null, or its number for "none": -1, or zero for an error or a topic id.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::writer::saturating_millis;
use crate::{DecodeError, ErrorCode, Reader, TopicId, Writer};

/// A value with a form on the wire. A version that lacks the field reads as its default.
pub trait Field: Default + PartialEq {
    fn write(&self, w: &mut Writer);

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError>;
}

/// A field that has fields of its own.
pub trait Structure: Field {}

macro_rules! fields {
    ($($type:ty: |$value:ident, $w:ident| $write:expr, |$r:ident| $read:expr;)*) => {$(
        impl Field for $type {
            fn write(&self, $w: &mut Writer) {
                let $value = self;
                $write
            }

            fn read($r: &mut Reader<'_>) -> Result<Self, DecodeError> {
                $read
            }
        }
    )*};
}

fields! {
    bool: |value, w| w.bool(*value), |r| r.bool();
    i8: |value, w| w.i8(*value), |r| r.i8();
    i16: |value, w| w.i16(*value), |r| r.i16();
    i32: |value, w| w.i32(*value), |r| r.i32();
    i64: |value, w| w.i64(*value), |r| r.i64();
    u16: |value, w| w.i16(value.cast_signed()), |r| Ok(r.i16()?.cast_unsigned());
    Float: |value, w| w.i64(value.0.cast_signed()), |r| Ok(Self(r.i64()?.cast_unsigned()));
    Option<i16>: |value, w| w.i16(value.unwrap_or(-1)), |r| Ok(Some(r.i16()?).filter(|n| *n >= 0));
    Option<i32>: |value, w| w.optional_i32(*value), |r| r.optional_i32();
    Option<i64>: |value, w| w.i64(value.unwrap_or(-1)), |r| r.optional_i64();
    Option<ErrorCode>: |error, w| w.i16(error.map_or(0, |error| error.code())), |r| r.error();
    Option<TopicId>: |id, w| w.topic_id(*id), |r| r.topic_id();
    String: |text, w| w.str(text), |r| Ok(r.str()?.into());
    Arc<str>: |text, w| w.str(text), |r| Ok(r.str()?.into());
    Option<String>: |text, w| w.nullable_str(text.as_deref()), |r| r.nullable_string();
    Bytes: |bytes, w| w.nullable_bytes(Some(bytes)), |r| r.bytes();
    Duration: |time, w| w.millis(*time), |r| Ok(Option::read(r)?.unwrap_or_default());
    Option<Duration>:
        |time, w| w.optional_i32(time.map(saturating_millis)),
        |r| Ok(r.optional_i32()?.map(|millis| Duration::from_millis(millis as u64)));
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, w: &mut Writer) {
        w.array(self, |w, element| element.write(w));
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        r.array(T::read)
    }
}

impl<T: Field> Field for Option<Vec<T>> {
    fn write(&self, w: &mut Writer) {
        match self {
            Some(elements) => elements.write(w),
            None => w.length(None),
        }
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        r.nullable_array(T::read)
    }
}

impl<T: Structure> Field for Option<T> {
    fn write(&self, w: &mut Writer) {
        w.i8(if self.is_some() { 1 } else { -1 });
        self.iter().for_each(|structure| structure.write(w));
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        (r.i8()? >= 0).then(|| T::read(r)).transpose()
    }
}

/// A response's throttle time, which goes to its [`Reply`](crate::Reply). Before version
/// `OURS_SINCE` the broker has already done the waiting (KIP-219).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Throttle<const OURS_SINCE: i16>;

impl<const OURS_SINCE: i16> Field for Throttle<OURS_SINCE> {
    fn write(&self, w: &mut Writer) {
        w.i32(0);
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        r.throttle(0, OURS_SINCE).map(|()| Self)
    }
}

/// An `f64` that is kept as its bits, so that the structure around it can be `Eq`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Float(u64);

impl Float {
    pub fn new(value: f64) -> Self {
        Self(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// A field that `Debug` does not show, since it may hold a password.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret<T>(pub T);

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

impl<T: Field> Field for Secret<T> {
    fn write(&self, w: &mut Writer) {
        self.0.write(w);
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, DecodeError> {
        T::read(r).map(Self)
    }
}
