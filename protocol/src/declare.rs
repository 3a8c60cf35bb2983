//! Declaring a message once, and deriving its writer and its bounded reader from that.
//!
//! ```text
//! structures! {
//!     pub struct HeartbeatRequest {
//!         group_id: Arc<str>,
//!         generation: i32,
//!         member_id: String,
//!         instance_id: Option<String> [3..],
//!     }
//!     pub struct HeartbeatResponse {
//!         throttle: Throttle<2> [1..],
//!         error: Option<ErrorCode>,
//!     }
//! }
//! request!(Heartbeat: HeartbeatRequest => HeartbeatResponse, 0..=4);
//! ```
//!
//! Fields are listed in the order of Kafka's schema, each under its name there or a part of that.
//! `[3..]` or `[0..=3]` gives a field's versions, and `[tag 2]` makes it a tagged field. A tagged
//! field that is of no use may be left out. [`Field`] is implemented for each type that they can have.
//!
//! A new request also gets a line in [`with_declared_requests`](crate::with_declared_requests). That
//! has it checked against `kafka-protocol` in every version, and has its response fuzzed.

use std::ops::RangeInclusive;

use crate::{DecodeError, Field, Reader, Writer};

/// Where a field is on the wire.
pub(crate) enum Presence {
    Versions(RangeInclusive<i16>),
    Tag(usize),
}

impl Presence {
    /// Writes the field now, or adds it to `tagged` for the end of its structure.
    pub fn write<T: Field>(self, value: &T, w: &mut Writer, tagged: &mut Vec<(usize, Writer)>) {
        match self {
            Self::Versions(versions) if versions.contains(&w.version()) => value.write(w),
            Self::Tag(tag) if *value != T::default() => {
                let mut own = Writer::new(w.version(), true);
                value.write(&mut own);
                tagged.push((tag, own));
            }
            _ => {}
        }
    }

    pub fn read<T: Field>(self, r: &mut Reader<'_>) -> Result<T, DecodeError> {
        match self {
            Self::Versions(versions) if versions.contains(&r.version()) => T::read(r),
            _ => Ok(T::default()),
        }
    }

    pub fn is_tag(&self, found: usize) -> bool {
        matches!(self, Self::Tag(tag) if *tag == found)
    }
}

macro_rules! presence {
    () => {
        presence!(0..)
    };
    (tag $tag:literal) => {
        $crate::declare::Presence::Tag($tag)
    };
    ($first:literal..) => {
        $crate::declare::Presence::Versions($first..=i16::MAX)
    };
    ($first:literal..=$last:literal) => {
        $crate::declare::Presence::Versions($first..=$last)
    };
}

macro_rules! structures {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty $([$($presence:tt)+])?),* $(,)?
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type),*
        }

        impl $crate::field::Structure for $name {}

        impl $crate::Field for $name {
            fn write(&self, w: &mut $crate::Writer) {
                let mut tagged = Vec::new();
                $(presence!($($($presence)+)?).write(&self.$field, w, &mut tagged);)*
                w.tags(tagged);
            }

            fn read(r: &mut $crate::Reader<'_>) -> Result<Self, $crate::DecodeError> {
                let mut read = Self { $($field: presence!($($($presence)+)?).read(r)?),* };
                r.tags(|tag, r| {
                    $(if presence!($($($presence)+)?).is_tag(tag) {
                        read.$field = $crate::Field::read(r)?;
                    })*
                    Ok(())
                })?;
                Ok(read)
            }
        }
    )*};
}

/// Ties a request to its API, its response and its versions. These clauses may follow, in order:
///
/// - `needs version N if |request| ..`, for contents that an older version would drop in silence.
///   Several of these go from the newest version to the oldest.
/// - `stops at version N if |request| ..`, for contents that a newer version cannot carry.
/// - `held for |request| ..`, if the broker may rightly hold it that long.
/// - `read by FUNCTION`, if the response takes more than reading its fields.
macro_rules! request {
    (
        $key:ident: $request:ty => $response:ty, $oldest:literal..=$newest:literal
        $(, needs version $needed:literal if $needs:expr)*
        $(, stops at version $last:literal if $stops:expr)?
        $(, held for $hold_time:expr)?
        $(, read by $read:path)?
    ) => {
        impl $crate::Request for $request {
            const KEY: $crate::ApiKey = $crate::ApiKey::$key;
            type Response = $response;

            fn versions(&self) -> std::ops::RangeInclusive<i16> {
                let oldest = $(if $crate::declare::ask(self, $needs) { $needed } else)* { $oldest };
                let newest = $(if $crate::declare::ask(self, $stops) { $last } else)? { $newest };
                oldest..=newest
            }

            $(fn hold_time(&self) -> std::time::Duration {
                $crate::declare::ask(self, $hold_time)
            })?

            fn encode(&self, w: &mut $crate::Writer) {
                $crate::Field::write(self, w);
            }

            fn decode(r: &mut $crate::Reader<'_>) -> Result<$response, $crate::DecodeError> {
                request!(@reader $($read)?)(r)
            }
        }
    };
    (@reader) => { $crate::Field::read };
    (@reader $read:path) => { $read };
}

/// Gives a clause's closure the type of its argument.
pub(crate) fn ask<R, T>(request: &R, question: impl FnOnce(&R) -> T) -> T {
    question(request)
}
