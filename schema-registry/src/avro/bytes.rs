//! Walking a datum without allocating, to hold it to its schema and to the limits.

use super::types::{Shape, TypeId, Types};
use crate::{Error, Result, limits, varint};

/// What is left of a datum.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn long(&mut self) -> Result<i64> {
        varint::read(&mut self.0)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let left = self.0.len();
        (self.0.split_off(..length)).ok_or_else(|| {
            Error::malformed(format_args!("{length} bytes are to follow, but {left} are left"))
        })
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into().expect("that many were taken"))
    }

    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length =
            usize::try_from(self.long()?).map_err(|_| Error::malformed("a length is negative"))?;
        self.take(length)
    }

    pub fn string(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::malformed("a string is not UTF-8"))
    }

    /// Reads the index of a union's branch or of an enum's symbol.
    #[inline]
    pub fn choose<'c, T>(&mut self, choices: &'c [T]) -> Result<&'c T> {
        let index = self.long()?;
        usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(|| {
            Error::malformed(format_args!(
                "a union or an enum of {} has no index {index}",
                choices.len()
            ))
        })
    }

    /// How many items the next block of an array or a map has. The last has none.
    #[inline]
    pub fn block(&mut self) -> Result<u64> {
        let count = self.long()?;
        if count < 0 {
            // The block's size in bytes.
            self.long()?;
        }
        Ok(count.unsigned_abs())
    }

    /// Some producers send the unused end of their buffer too, and Java's reader does not mind.
    #[inline]
    pub fn end(self) -> Result<()> {
        match self.0.iter().all(|byte| *byte == 0) {
            true => Ok(()),
            false => {
                Err(Error::malformed(format_args!("{} bytes are left after its end", self.0.len())))
            }
        }
    }
}

pub fn write_bytes(output: &mut Vec<u8>, bytes: &[u8]) {
    varint::write(output, bytes.len() as i64);
    output.extend_from_slice(bytes);
}

/// What a walk may still visit.
pub struct Budget {
    values: usize,
}

impl Budget {
    pub fn for_bytes(bytes: usize) -> Self {
        Self { values: limits::values(bytes) }
    }

    /// For a datum that has been checked.
    pub fn unlimited() -> Self {
        Self { values: usize::MAX }
    }

    #[inline(always)]
    pub fn spend(&mut self, depth: usize) -> Result<()> {
        if depth > limits::DEPTH {
            return Err(Error::over_limit(format_args!(
                "it is nested over {} deep",
                limits::DEPTH
            )));
        }
        self.values = (self.values.checked_sub(1))
            .ok_or_else(|| Error::over_limit("it has far more values than bytes"))?;
        Ok(())
    }
}

/// After this, each length and count in the datum is known to be true.
#[inline]
pub fn check(types: &Types, datum: &[u8]) -> Result<()> {
    let mut input = Input(datum);
    skip(types, types.root, &mut input, &mut Budget::for_bytes(datum.len()), 0)?;
    input.end()
}

/// It is inlined, so that only a value which holds others costs a call.
#[inline(always)]
pub fn skip(
    types: &Types,
    of: TypeId,
    input: &mut Input<'_>,
    budget: &mut Budget,
    depth: usize,
) -> Result<()> {
    budget.spend(depth)?;
    match &types[of].shape {
        Shape::Null => Ok(()),
        Shape::Boolean => match input.array()? {
            [0 | 1] => Ok(()),
            _ => Err(Error::malformed("a boolean is neither 0 nor 1")),
        },
        Shape::Int => i32::try_from(input.long()?)
            .map(drop)
            .map_err(|_| Error::malformed("an int has over 32 bits")),
        Shape::Long => input.long().map(drop),
        Shape::Float => input.take(4).map(drop),
        Shape::Double => input.take(8).map(drop),
        Shape::Bytes | Shape::String => input.bytes().map(drop),
        Shape::Fixed(size) => input.take(*size).map(drop),
        Shape::Enum { symbols, .. } => input.choose(symbols).map(drop),
        shape => skip_parts(types, shape, input, budget, depth + 1),
    }
}

fn skip_parts(
    types: &Types,
    of: &Shape,
    input: &mut Input<'_>,
    budget: &mut Budget,
    depth: usize,
) -> Result<()> {
    match of {
        Shape::Union(branches) => skip(types, *input.choose(branches)?, input, budget, depth)?,
        Shape::Record(fields) => {
            for field in fields {
                skip(types, field.of, input, budget, depth)?;
            }
        }
        Shape::Array(items) | Shape::Map(items) => {
            while let count @ 1.. = input.block()? {
                for _ in 0..count {
                    if matches!(of, Shape::Map(_)) {
                        input.bytes()?;
                    }
                    skip(types, *items, input, budget, depth)?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
