//! The part of ASN.1 that Kerberos uses (RFC 4120, section 5.2), on the framing of the crate `der`.
//!
//! Every structure is a sequence of numbered fields. Reading goes down only as far as it is asked
//! to, so no input can make it recurse.

use std::time::Duration;

use der::asn1::{AnyRef, GeneralizedTime};
use der::{Decode, Encode, Reader, SliceReader, Tag, TagNumber, Tagged};

use crate::clock::Time;
use crate::error::Malformed;

/// No structure numbers a field higher. Those of later standards are passed over.
const FIELD_COUNT: usize = 13;
const MOST_ELEMENTS: usize = 256;
/// The end of the year 9999.
const LATEST_TIME: i64 = 253_402_300_799;

pub(crate) trait Value<'a>: Sized {
    fn from_any(any: AnyRef<'a>) -> Result<Self, Malformed>;
}

pub(crate) fn read<'a, T: Value<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    T::from_any(AnyRef::from_der(bytes)?)
}

/// The number and the contents of a value that is tagged `[APPLICATION number]`.
pub(crate) fn read_application(bytes: &[u8]) -> Result<(u32, &[u8]), Malformed> {
    let any = AnyRef::from_der(bytes)?;
    match any.tag() {
        Tag::Application { constructed: true, number } => Ok((number.0, any.value())),
        _ => Err(Malformed),
    }
}

/// The fields of a message that has one of these numbers.
pub(crate) fn read_message<'a>(bytes: &'a [u8], numbers: &[u32]) -> Result<Fields<'a>, Malformed> {
    let (number, contents) = read_application(bytes)?;
    if numbers.contains(&number) { read(contents) } else { Err(Malformed) }
}

pub(crate) struct Fields<'a>([Option<&'a [u8]>; FIELD_COUNT]);

impl<'a> Fields<'a> {
    pub fn get<T: Value<'a>>(&self, number: usize) -> Result<T, Malformed> {
        read(self.encoded(number)?)
    }

    pub fn optional<T: Value<'a>>(&self, number: usize) -> Result<Option<T>, Malformed> {
        self.0[number].map(read).transpose()
    }

    pub fn encoded(&self, number: usize) -> Result<&'a [u8], Malformed> {
        self.0[number].ok_or(Malformed)
    }
}

impl<'a> Value<'a> for Fields<'a> {
    fn from_any(any: AnyRef<'a>) -> Result<Self, Malformed> {
        let mut fields = [None; FIELD_COUNT];
        for field in Vec::<AnyRef<'a>>::from_any(any)? {
            let Tag::ContextSpecific { number, .. } = field.tag() else { return Err(Malformed) };
            let slot = fields.get_mut(number.0 as usize);
            if slot.is_some_and(|slot| slot.replace(field.value()).is_some()) {
                return Err(Malformed);
            }
        }
        Ok(Self(fields))
    }
}

impl<'a> Value<'a> for AnyRef<'a> {
    fn from_any(any: AnyRef<'a>) -> Result<Self, Malformed> {
        Ok(any)
    }
}

impl<'a, T: Value<'a>> Value<'a> for Vec<T> {
    fn from_any(any: AnyRef<'a>) -> Result<Self, Malformed> {
        let mut reader = SliceReader::new(contents(any, Tag::Sequence)?)?;
        let mut elements = Vec::new();
        while !reader.is_finished() {
            if elements.len() == MOST_ELEMENTS {
                return Err(Malformed);
            }
            elements.push(T::from_any(AnyRef::decode(&mut reader)?)?);
        }
        Ok(elements)
    }
}

/// Wide enough for a field of 32 bits, whether its writer took it as signed or not.
impl Value<'_> for i64 {
    fn from_any(any: AnyRef<'_>) -> Result<Self, Malformed> {
        Ok(any.decode_as()?)
    }
}

impl<'a> Value<'a> for &'a [u8] {
    fn from_any(any: AnyRef<'a>) -> Result<Self, Malformed> {
        contents(any, Tag::OctetString)
    }
}

impl Value<'_> for String {
    fn from_any(any: AnyRef<'_>) -> Result<Self, Malformed> {
        Ok(String::from_utf8_lossy(contents(any, Tag::GeneralString)?).into_owned())
    }
}

impl Value<'_> for Time {
    fn from_any(any: AnyRef<'_>) -> Result<Self, Malformed> {
        Ok(Time(any.decode_as::<GeneralizedTime>()?.to_unix_duration().as_secs() as i64))
    }
}

fn contents(any: AnyRef<'_>, tag: Tag) -> Result<&[u8], Malformed> {
    if any.tag() == tag { Ok(any.value()) } else { Err(Malformed) }
}

fn encoded(value: der::Result<impl Encode>) -> Vec<u8> {
    value.and_then(|it| it.to_der()).expect("all that is written is far below DER's limits")
}

fn tagged(tag: Tag, contents: &[u8]) -> Vec<u8> {
    encoded(AnyRef::new(tag, contents))
}

pub(crate) fn application(number: u32, contents: &[u8]) -> Vec<u8> {
    tagged(Tag::Application { constructed: true, number: TagNumber(number) }, contents)
}

/// A field that is empty is left out.
pub(crate) fn fields<const N: usize>(fields: [(u32, Vec<u8>); N]) -> Vec<u8> {
    let present = fields.into_iter().filter(|(_, value)| !value.is_empty());
    sequence(present.map(|(number, value)| {
        tagged(Tag::ContextSpecific { constructed: true, number: TagNumber(number) }, &value)
    }))
}

pub(crate) fn sequence(elements: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    tagged(Tag::Sequence, &Vec::from_iter(elements).concat())
}

pub(crate) fn integer(value: impl Into<i64>) -> Vec<u8> {
    encoded(Ok(value.into()))
}

pub(crate) fn octets(bytes: &[u8]) -> Vec<u8> {
    tagged(Tag::OctetString, bytes)
}

pub(crate) fn string(text: &str) -> Vec<u8> {
    tagged(Tag::GeneralString, text.as_bytes())
}

/// Kerberos sends all 32 bits, where DER would drop the zeros at the end.
pub(crate) fn flags(bits: u32) -> Vec<u8> {
    tagged(Tag::BitString, &[&[0][..], &bits.to_be_bytes()].concat())
}

pub(crate) fn time(time: Time) -> Vec<u8> {
    let seconds = time.0.clamp(0, LATEST_TIME) as u64;
    encoded(GeneralizedTime::from_unix_duration(Duration::from_secs(seconds)))
}
