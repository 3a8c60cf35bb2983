//! From a datum to its JSON form, which the manual describes.

use apache_avro::Uuid;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::bytes::Input;
use super::logical::{Duration, Logical, decimal_as_text};
use super::types::{Shape, TypeId, Types};
use crate::{Error, Result, limits};

/// The datum must have been checked. It came from a record of `record_bytes`.
pub fn print(types: &Types, datum: &[u8], record_bytes: usize) -> Result<Vec<u8>> {
    let limit = limits::grown_bytes(record_bytes);
    let mut printer = Printer { types, input: Input(datum), json: Vec::new(), limit };
    printer.value(types.root)?;
    Ok(printer.json)
}

struct Printer<'a> {
    types: &'a Types,
    input: Input<'a>,
    json: Vec<u8>,
    limit: usize,
}

impl Printer<'_> {
    fn value(&mut self, of: TypeId) -> Result<()> {
        if self.json.len() > self.limit {
            return Err(Error::over_limit(format_args!("its JSON is over {} bytes", self.limit)));
        }
        let types = self.types;
        match &types[of].shape {
            Shape::Union(branches) => {
                let branch = *self.input.choose(branches)?;
                if types[branch].shape == Shape::Null || types.optional(branches).is_some() {
                    return self.value(branch);
                }
                self.json.push(b'{');
                self.member(types[branch].name(), branch)?;
                self.close(b'}');
            }
            Shape::Record(fields) => {
                self.json.push(b'{');
                fields.iter().try_for_each(|field| self.member(&field.name, field.of))?;
                self.close(b'}');
            }
            Shape::Array(items) => {
                self.json.push(b'[');
                while let count @ 1.. = self.input.block()? {
                    (0..count)
                        .try_for_each(|_| self.value(*items).map(|()| self.json.push(b',')))?;
                }
                self.close(b']');
            }
            Shape::Map(values) => {
                self.json.push(b'{');
                while let count @ 1.. = self.input.block()? {
                    (0..count).try_for_each(|_| {
                        self.input.string().and_then(|key| self.member(key, *values))
                    })?;
                }
                self.close(b'}');
            }
            shape => self.scalar(shape, types[of].logical)?,
        }
        Ok(())
    }

    fn member(&mut self, name: &str, of: TypeId) -> Result<()> {
        self.push(name);
        self.json.push(b':');
        self.value(of).map(|()| self.json.push(b','))
    }

    fn close(&mut self, bracket: u8) {
        self.json.pop_if(|last| *last == b',');
        self.json.push(bracket);
    }

    fn scalar(&mut self, shape: &Shape, logical: Option<Logical>) -> Result<()> {
        let mut input = self.input;
        match shape {
            Shape::Boolean => self.push(input.array()? == [1]),
            Shape::Int | Shape::Long => {
                let number = input.long()?;
                match logical.and_then(|logical| logical.time_as_text(number)) {
                    Some(text) => self.push(text),
                    None => self.push(number),
                }
            }
            Shape::Float => self.float(f32::from_le_bytes(input.array()?)),
            Shape::Double => self.float(f64::from_le_bytes(input.array()?)),
            Shape::String => self.push(input.string()?),
            Shape::Enum { symbols, .. } => self.push(input.choose(symbols)?),
            Shape::Bytes => self.bytes(input.bytes()?, logical)?,
            Shape::Fixed(size) => self.bytes(input.take(*size)?, logical)?,
            _ => self.push(()),
        }
        self.input = input;
        Ok(())
    }

    /// JSON has no number for three of them.
    fn float(&mut self, number: impl Into<f64> + Serialize + Copy) {
        match number.into() {
            f64::INFINITY => self.push("Infinity"),
            f64::NEG_INFINITY => self.push("-Infinity"),
            other if other.is_nan() => self.push("NaN"),
            _ => self.push(number),
        }
    }

    fn bytes(&mut self, bytes: &[u8], logical: Option<Logical>) -> Result<()> {
        let mut input = Input(bytes);
        match logical {
            Some(Logical::Decimal { scale, .. }) => {
                self.push(decimal_as_text(bytes, i64::try_from(scale).unwrap_or(i64::MAX))?);
            }
            Some(Logical::BigDecimal) => self.push(decimal_as_text(input.bytes()?, input.long()?)?),
            Some(Logical::Uuid) => self.push(Uuid::from_bytes(input.array()?).to_string()),
            Some(Logical::Duration) => {
                let mut next = || input.array().map(u32::from_le_bytes);
                self.push(Duration { months: next()?, days: next()?, millis: next()? });
            }
            _ => self.push(BASE64_STANDARD.encode(bytes)),
        }
        Ok(())
    }

    fn push(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut self.json, &value).expect("a Vec takes every write");
    }
}
