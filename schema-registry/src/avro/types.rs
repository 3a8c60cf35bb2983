//! A schema as a table of types, in which a reference by name has become an index.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Index;

use apache_avro::Schema as Parsed;
use apache_avro::schema::{InnerDecimalSchema, UuidSchema};

use super::bytes::{Input, write_bytes};
use super::logical::{Logical, Unit};
use super::names::unescaped;
use super::parsing::{Bundle, Defaults, HIDDEN_DEFAULT};
use crate::{Error, Result, Schema};

pub type TypeId = usize;

#[derive(PartialEq)]
pub struct Types {
    all: Vec<Type>,
    pub root: TypeId,
}

#[derive(PartialEq)]
pub struct Type {
    pub shape: Shape,
    pub logical: Option<Logical>,
    /// The full name and then the aliases, of a record, an enum or a fixed.
    pub names: Vec<String>,
}

#[derive(PartialEq)]
pub enum Shape {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum { symbols: Vec<String>, default: Option<String> },
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
    Record(Vec<Field>),
}

#[derive(PartialEq)]
pub struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub of: TypeId,
    /// As JSON.
    pub default: Option<String>,
}

impl Types {
    pub fn of(schema: &Schema) -> Result<Self> {
        let bundle = Bundle::of(schema, Defaults::Hidden)?;
        let (mut types, mut by_name) = (Self { all: Vec::new(), root: 0 }, HashMap::new());
        for field in bundle.fields() {
            types.root = types.add(&field.schema, &mut by_name)?;
        }
        Ok(types)
    }

    fn add(&mut self, parsed: &Parsed, by_name: &mut HashMap<String, TypeId>) -> Result<TypeId> {
        let (id, name) = (self.all.len(), parsed.name().map(|name| name.fullname(None)));
        if let Parsed::Ref { name } = parsed {
            let found = by_name.get(&name.fullname(None)).copied();
            return found.ok_or_else(|| Error::bad_schema(format_args!("{name} is not defined")));
        }
        // It takes its place first, since its fields may refer to it.
        by_name.extend(name.clone().map(|name| (name, id)));
        let aliases =
            parsed.aliases().into_iter().flatten().map(|it| it.fullname(parsed.namespace()));
        let names = name.into_iter().chain(aliases).map(|name| unescaped(&name)).collect();
        self.all.push(Type { shape: Shape::Null, logical: logical(parsed), names });
        self.all[id].shape = self.shape(parsed, by_name)?;
        Ok(id)
    }

    fn shape(&mut self, parsed: &Parsed, by_name: &mut HashMap<String, TypeId>) -> Result<Shape> {
        use Parsed::*;
        let mut add = |parsed| self.add(parsed, by_name);
        Ok(match parsed {
            Null | Ref { .. } => Shape::Null,
            Boolean => Shape::Boolean,
            Int | Date | TimeMillis => Shape::Int,
            Long | TimeMicros | TimestampMillis | TimestampMicros | TimestampNanos => Shape::Long,
            LocalTimestampMillis | LocalTimestampMicros | LocalTimestampNanos => Shape::Long,
            Float => Shape::Float,
            Double => Shape::Double,
            Bytes | BigDecimal | Uuid(UuidSchema::Bytes) => Shape::Bytes,
            String | Uuid(UuidSchema::String) => Shape::String,
            Fixed(fixed) | Duration(fixed) | Uuid(UuidSchema::Fixed(fixed)) => {
                Shape::Fixed(fixed.size)
            }
            Decimal(decimal) => match &decimal.inner {
                InnerDecimalSchema::Bytes => Shape::Bytes,
                InnerDecimalSchema::Fixed(fixed) => Shape::Fixed(fixed.size),
            },
            Enum(it) => Shape::Enum { symbols: it.symbols.clone(), default: it.default.clone() },
            Array(array) => Shape::Array(add(&array.items)?),
            Map(map) => Shape::Map(add(&map.types)?),
            Union(union) => Shape::Union(union.variants().iter().map(add).collect::<Result<_>>()?),
            Record(record) => {
                let fields = record.fields.iter().map(|field| {
                    let default =
                        field.custom_attributes.get(HIDDEN_DEFAULT).map(ToString::to_string);
                    let (name, aliases) = (field.name.clone(), field.aliases.clone());
                    Ok(Field { name, aliases, of: add(&field.schema)?, default })
                });
                Shape::Record(fields.collect::<Result<_>>()?)
            }
        })
    }

    /// The one branch of a union that is otherwise only null.
    pub fn optional(&self, branches: &[TypeId]) -> Option<usize> {
        let is_null = |id: &TypeId| self[*id].shape == Shape::Null;
        match branches {
            [null, _] if is_null(null) => Some(1),
            [_, null] if is_null(null) => Some(0),
            _ => None,
        }
    }

    /// Confluent's clients write a record that is only `bytes` without its length. This adds it.
    #[inline]
    pub fn datum_of<'a>(&self, data: &'a [u8]) -> Cow<'a, [u8]> {
        if !matches!(self[self.root].shape, Shape::Bytes) {
            return data.into();
        }
        let mut datum = Vec::new();
        write_bytes(&mut datum, data);
        datum.into()
    }

    /// This takes it away again, from the datum that begins at `start`.
    pub fn finish_datum(&self, output: &mut Vec<u8>, start: usize) -> Result<()> {
        if matches!(self[self.root].shape, Shape::Bytes) {
            let length = Input(&output[start..]).bytes()?.len();
            output.drain(start..output.len() - length);
        }
        Ok(())
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.all[id]
    }
}

impl Type {
    /// What a union calls it.
    pub fn name(&self) -> &str {
        match self.shape {
            Shape::Null => "null",
            Shape::Boolean => "boolean",
            Shape::Int => "int",
            Shape::Long => "long",
            Shape::Float => "float",
            Shape::Double => "double",
            Shape::Bytes => "bytes",
            Shape::String => "string",
            Shape::Array(_) => "array",
            Shape::Map(_) => "map",
            Shape::Union(_) => "union",
            Shape::Fixed(_) | Shape::Enum { .. } | Shape::Record(_) => {
                self.names.first().map_or("fixed", |it| it)
            }
        }
    }

    /// Without the namespace.
    pub fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }
}

fn logical(parsed: &Parsed) -> Option<Logical> {
    use Parsed::*;
    Some(match parsed {
        Decimal(decimal) => {
            Logical::Decimal { precision: decimal.precision.get(), scale: decimal.scale }
        }
        BigDecimal => Logical::BigDecimal,
        Uuid(UuidSchema::Fixed(_)) => Logical::Uuid,
        Date => Logical::Date,
        TimeMillis => Logical::Time(Unit::Millis),
        TimeMicros => Logical::Time(Unit::Micros),
        TimestampMillis => Logical::Timestamp(Unit::Millis),
        TimestampMicros => Logical::Timestamp(Unit::Micros),
        TimestampNanos => Logical::Timestamp(Unit::Nanos),
        LocalTimestampMillis => Logical::LocalTimestamp(Unit::Millis),
        LocalTimestampMicros => Logical::LocalTimestamp(Unit::Micros),
        LocalTimestampNanos => Logical::LocalTimestamp(Unit::Nanos),
        Duration(_) => Logical::Duration,
        _ => return None,
    })
}
