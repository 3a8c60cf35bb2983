//! How a record names its schema.

use std::fmt;

use gracchus::Record;
use gracchus::typed::Part;

use crate::{Error, ErrorKind, Result};

const NUMBER_FOLLOWS: u8 = 0;
const GUID_FOLLOWS: u8 = 1;

/// Where a [`Writer`](crate::Writer) names the schema. A reader takes both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Framing {
    /// A zero and the schema's number come before the data. Every client reads this.
    #[default]
    Prefix,
    /// The schema's GUID is in the header `__key_schema_id` or `__value_schema_id`, and the data is
    /// bare. The registry and all readers must be as new as Confluent Platform 8.
    Header,
}

/// What a record calls its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SchemaId {
    /// The registry's `id`.
    Number(i32),
    /// The registry's `guid`.
    Guid([u8; 16]),
}

impl SchemaId {
    /// The id that a record's key or value is framed with, if it looks framed. Any bytes that begin
    /// with a zero or a one may look so.
    pub fn of(record: Record<'_>, part: Part) -> Option<Self> {
        Frame::of(record, part).ok().map(|frame| frame.id)
    }

    pub(crate) fn parse_guid(text: &str) -> Option<Self> {
        let digits = Some(text.replace('-', "")).filter(|digits| digits.len() == 32)?;
        Some(Self::Guid(u128::from_str_radix(&digits, 16).ok()?.to_be_bytes()))
    }

    /// As the registry writes it.
    pub(crate) fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Guid(guid) => {
                let hex = format!("{:032x}", u128::from_be_bytes(guid));
                [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
            }
        }
    }

    pub(crate) fn framed(self) -> Vec<u8> {
        match self {
            Self::Number(number) => [&[NUMBER_FOLLOWS][..], &number.to_be_bytes()].concat(),
            Self::Guid(guid) => [&[GUID_FOLLOWS][..], &guid].concat(),
        }
    }

    #[inline]
    fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        match bytes.split_first()? {
            (&NUMBER_FOLLOWS, rest) => rest
                .split_first_chunk()
                .map(|(id, rest)| (Self::Number(i32::from_be_bytes(*id)), rest)),
            (&GUID_FOLLOWS, rest) => {
                rest.split_first_chunk().map(|(id, rest)| (Self::Guid(*id), rest))
            }
            _ => None,
        }
    }
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "schema id {}", self.text())
    }
}

pub(crate) fn header_name(part: Part) -> &'static str {
    match part {
        Part::Key => "__key_schema_id",
        Part::Value => "__value_schema_id",
    }
}

/// A key or a value, apart from its schema's id.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub id: SchemaId,
    /// What follows the id, if that is in a header.
    pub rest_of_header: Option<&'a [u8]>,
    pub data: &'a [u8],
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn of(record: Record<'a>, part: Part) -> Result<Self> {
        let data = match part {
            Part::Key => record.key(),
            Part::Value => record.value(),
        };
        let data = data.ok_or_else(|| Error::new(ErrorKind::Null, "it is null"))?;
        let not_framed = |what: fmt::Arguments<'_>| {
            let expected = "a zero and 4 bytes, or a one and 16";
            Error::new(
                ErrorKind::NotFramed,
                format_args!("{what} does not begin with a schema id, which is {expected}"),
            )
        };
        let name = header_name(part);
        match record.last_header(name).and_then(|header| header.value()) {
            Some(header) => SchemaId::split(header)
                .map(|(id, rest)| Self { id, rest_of_header: Some(rest), data })
                .ok_or_else(|| not_framed(format_args!("its header {name}"))),
            None => SchemaId::split(data)
                .map(|(id, data)| Self { id, rest_of_header: None, data })
                .ok_or_else(|| not_framed(format_args!("it"))),
        }
    }
}
