//! From JSON to a datum: a value in the JSON form that the manual describes, or a field's default.
//!
//! Each part stays text until its type is known, so that no number is rounded on the way.

use std::collections::BTreeMap;
use std::str::FromStr;

use apache_avro::Uuid;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::bytes::{Budget, write_bytes};
use super::logical::{Duration, Logical, decimal_from_text, parse_decimal};
use super::types::{Field, Shape, Type, TypeId, Types};
use crate::{Error, Result, limits, varint};

type Object<'a> = BTreeMap<String, &'a RawValue>;

pub fn encode(types: &Types, json: &str, output: &mut Vec<u8>) -> Result<()> {
    let mut encoder = Encoder::new(types, json.len(), output);
    encoder.value(types.root, json.trim(), Notation::JsonForm, 0)
}

pub fn encode_default(types: &Types, field: &Field) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    Encoder::new(types, field.default.as_ref().map_or(0, String::len), &mut output)
        .default(field, 0)?;
    Ok(output)
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    JsonForm,
    /// Avro's own for defaults, which knows no logical types, and has a character for each byte.
    Default,
}

struct Encoder<'a> {
    types: &'a Types,
    output: &'a mut Vec<u8>,
    budget: Budget,
    limit: usize,
}

impl<'a> Encoder<'a> {
    fn new(types: &'a Types, json_bytes: usize, output: &'a mut Vec<u8>) -> Self {
        Self {
            types,
            output,
            budget: Budget::for_bytes(json_bytes),
            limit: limits::grown_bytes(json_bytes),
        }
    }

    fn default(&mut self, field: &Field, depth: usize) -> Result<()> {
        let json = field
            .default
            .as_ref()
            .ok_or_else(|| Error::mismatch("it is absent, and has no default"))?;
        self.value(field.of, json, Notation::Default, depth)
            .map_err(|error| error.within("its default"))
    }

    fn value(&mut self, of: TypeId, json: &str, notation: Notation, depth: usize) -> Result<()> {
        self.budget.spend(depth)?;
        if self.output.len() > self.limit {
            return Err(Error::over_limit(format_args!(
                "with the defaults it is over {} bytes",
                self.limit
            )));
        }
        let (types, depth) = (self.types, depth + 1);
        match &types[of].shape {
            Shape::Union(branches) => {
                let (index, json) = choose_branch(types, branches, json, notation)?;
                varint::write(self.output, index as i64);
                self.value(branches[index], json, notation, depth)
            }
            Shape::Record(fields) => {
                self.record(fields, parse(json, "an object")?, notation, depth)
            }
            Shape::Array(of) => {
                let items: Vec<&RawValue> = parse(json, "an array")?;
                self.block(items.into_iter().enumerate(), |encoder, (index, item)| {
                    encoder
                        .value(*of, item.get(), notation, depth)
                        .map_err(|it| it.within(format_args!("item {index}")))
                })
            }
            Shape::Map(of) => self.block(
                parse::<Object<'_>>(json, "an object")?.into_iter(),
                |encoder, (key, value)| {
                    write_bytes(encoder.output, key.as_bytes());
                    encoder
                        .value(*of, value.get(), notation, depth)
                        .map_err(|it| it.within(format_args!("key {key:.50?}")))
                },
            ),
            _ => self.scalar(&types[of], json, notation),
        }
    }

    fn record(
        &mut self,
        fields: &[Field],
        mut given: Object<'_>,
        notation: Notation,
        depth: usize,
    ) -> Result<()> {
        let values = Vec::from_iter(fields.iter().map(|field| given.remove(&field.name)));
        // Passing over a misspelt field would write its default.
        if let Some(name) = given.keys().next().filter(|_| notation == Notation::JsonForm) {
            return Err(Error::mismatch(format_args!("the schema has no field {name:?}")));
        }
        fields.iter().zip(values).try_for_each(|(field, value)| {
            let encoded = match value {
                Some(json) => self.value(field.of, json.get(), notation, depth),
                None => self.default(field, depth),
            };
            encoded.map_err(|error| error.within(format_args!("field {}", field.name)))
        })
    }

    fn block<I: ExactSizeIterator>(
        &mut self,
        mut items: I,
        encode: impl Fn(&mut Self, I::Item) -> Result<()>,
    ) -> Result<()> {
        if items.len() > 0 {
            varint::write(self.output, items.len() as i64);
        }
        items.try_for_each(|item| encode(self, item))?;
        self.output.push(0);
        Ok(())
    }

    fn scalar(&mut self, of: &Type, json: &str, notation: Notation) -> Result<()> {
        let (output, logical) =
            (&mut *self.output, of.logical.filter(|_| notation == Notation::JsonForm));
        match &of.shape {
            Shape::Boolean => output.push(parse::<bool>(json, "true or false")?.into()),
            Shape::Int | Shape::Long => {
                let number = match logical.filter(|_| json.starts_with('"')) {
                    Some(logical) => logical.time_from_text(&parse::<String>(json, "a string")?)?,
                    None => {
                        whole(json).ok_or_else(|| expected("a whole number of up to 64 bits"))?
                    }
                };
                if of.shape == Shape::Int && i32::try_from(number).is_err() {
                    return Err(expected("a whole number of up to 32 bits"));
                }
                varint::write(output, number);
            }
            Shape::Float => output.extend(float::<f32>(json)?.to_le_bytes()),
            Shape::Double => output.extend(float::<f64>(json)?.to_le_bytes()),
            Shape::String => write_bytes(output, parse::<String>(json, "a string")?.as_bytes()),
            Shape::Enum { symbols, .. } => {
                let index = parse::<String>(json, "")
                    .ok()
                    .and_then(|it| symbols.iter().position(|known| *known == it));
                varint::write(
                    output,
                    index.ok_or_else(|| expected(&format!("one of {}", symbols.join(", "))))?
                        as i64,
                );
            }
            Shape::Bytes => write_bytes(output, &bytes(json, logical, None, notation)?),
            Shape::Fixed(size) => match bytes(json, logical, Some(*size), notation)? {
                bytes if bytes.len() == *size => output.extend(bytes),
                _ => return Err(expected(&format!("{size} bytes"))),
            },
            _ => parse(json, "null")?,
        }
        Ok(())
    }
}

/// It never tries one branch after another, which nested unions would make endless.
fn choose_branch<'j>(
    types: &Types,
    branches: &[TypeId],
    json: &'j str,
    notation: Notation,
) -> Result<(usize, &'j str)> {
    let all = || branches.iter().map(|id| &types[*id]).enumerate();
    if notation == Notation::JsonForm
        && let Ok(mut object) = serde_json::from_str::<Object<'j>>(json)
        && let Some((name, value)) = object.pop_first().filter(|_| object.is_empty())
        && let Some((index, branch)) = all().find(|(_, it)| it.name() == name)
    {
        // An optional value is printed bare, and may itself look like a branch with its name.
        let may_be_bare = types.optional(branches) == Some(index)
            && match &branch.shape {
                Shape::Record(fields) => fields.iter().any(|field| field.name == name),
                shape => matches!(shape, Shape::Map(_)),
            };
        if !may_be_bare {
            return Ok((index, value.get()));
        }
    }
    if let Some(index) = types.optional(branches).filter(|_| json != "null") {
        return Ok((index, json));
    }
    let mut suitable = all().filter(|(_, it)| suits(it, json));
    match (suitable.next(), suitable.next()) {
        (Some((index, _)), second) if second.is_none() || notation == Notation::Default => {
            Ok((index, json))
        }
        _ => {
            let names = Vec::from_iter(all().map(|(_, it)| it.name())).join(", ");
            Err(expected(&format!("{{\"BRANCH\": value}}, where the branch is one of {names}")))
        }
    }
}

/// Whether a type has values of this kind of JSON.
fn suits(of: &Type, json: &str) -> bool {
    use Shape::*;
    match (json.bytes().next(), &of.shape) {
        (Some(b'n'), shape) => *shape == Null,
        (Some(b't' | b'f'), shape) => *shape == Boolean,
        (Some(b'['), shape) => matches!(shape, Array(_)),
        (Some(b'{'), shape) => matches!(shape, Record(_) | Map(_)),
        (Some(b'"'), shape) => {
            of.logical.is_some() || matches!(shape, String | Bytes | Fixed(_) | Enum { .. })
        }
        (_, Int | Long) => whole(json).is_some(),
        (_, shape) => matches!(shape, Float | Double),
    }
}

/// Spreadsheets and data frames write 7 as `7.0`.
fn whole(json: &str) -> Option<i64> {
    let (integer, fraction) = json.split_once('.').unwrap_or((json, ""));
    integer.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

fn float<F: FromStr + Into<f64> + Copy>(json: &str) -> Result<F> {
    let number = match json {
        r#""NaN""# | r#""Infinity""# | r#""-Infinity""# => json.trim_matches('"').parse().ok(),
        _ => json.parse().ok().filter(|number: &F| (*number).into().is_finite()),
    };
    number.ok_or_else(|| expected("a number within its type's range"))
}

fn bytes(
    json: &str,
    logical: Option<Logical>,
    size: Option<usize>,
    notation: Notation,
) -> Result<Vec<u8>> {
    let text = || parse::<String>(json, "a string");
    let digits = || text().unwrap_or_else(|_| json.into());
    match logical {
        Some(Logical::Decimal { precision, scale }) => {
            decimal_from_text(&digits(), precision, scale, size)
        }
        Some(Logical::BigDecimal) => {
            let ((unscaled, scale), mut bytes) = (parse_decimal(&digits())?, Vec::new());
            write_bytes(&mut bytes, &unscaled.to_signed_bytes_be());
            varint::write(&mut bytes, scale);
            Ok(bytes)
        }
        Some(Logical::Uuid) => {
            Uuid::parse_str(&text()?).map(Vec::from).map_err(|_| expected("a UUID"))
        }
        Some(Logical::Duration) => {
            let Duration { months, days, millis } =
                parse(json, "an object with months, days and millis")?;
            Ok([months, days, millis].map(u32::to_le_bytes).concat())
        }
        _ if notation == Notation::Default => text()?
            .chars()
            .map(|byte| u8::try_from(byte).map_err(|_| expected("characters up to U+00FF")))
            .collect(),
        _ => BASE64_STANDARD.decode(text()?).map_err(|_| expected("bytes in base64")),
    }
}

fn parse<'j, T: Deserialize<'j>>(json: &'j str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| expected(what))
}

fn expected(what: &str) -> Error {
    Error::mismatch(format_args!("expected {what}"))
}
