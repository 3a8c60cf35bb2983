//! Avro's schema resolution: rewriting a datum of the writer's schema as one of the reader's.

use std::borrow::Cow;
use std::sync::Arc;

use super::bytes::{self, Budget, Input, skip, write_bytes};
use super::planning::{Source, Step, StepId, plan};
use super::types::{TypeId, Types};
use crate::{Error, Result, limits, varint};

pub struct Resolution {
    written: Arc<Types>,
    /// The first is the root's. There are none if the two schemas are the same.
    steps: Vec<Step>,
}

impl Resolution {
    pub fn new(written: Arc<Types>, read: Arc<Types>) -> Result<Self> {
        let steps = if written == read { Vec::new() } else { plan(&written, &read)? };
        Ok(Self { written, steps })
    }

    pub fn written(&self) -> &Types {
        &self.written
    }

    /// Fails if any datum could.
    pub fn check_complete(&self) -> Result<()> {
        self.steps.iter().try_for_each(|step| match step {
            Step::Fail(error) => Err(error.clone()),
            Step::Enum(indexes) => indexes.iter().try_for_each(|index| index.clone().map(drop)),
            _ => Ok(()),
        })
    }

    /// Checks the datum too.
    #[inline]
    pub fn apply<'a>(&self, datum: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        bytes::check(&self.written, datum)?;
        if self.steps.is_empty() {
            return Ok(datum.into());
        }
        let mut output = Vec::with_capacity(datum.len() + 32);
        self.run(0, &mut Input(datum), &mut output, limits::grown_bytes(datum.len()))?;
        Ok(output.into())
    }

    fn run(
        &self,
        step: StepId,
        input: &mut Input<'_>,
        output: &mut Vec<u8>,
        limit: usize,
    ) -> Result<()> {
        if output.len() > limit {
            return Err(Error::over_limit(format_args!(
                "with the defaults it is over {limit} bytes"
            )));
        }
        match &self.steps[step] {
            Step::Copy(of) => output.extend_from_slice(self.skip(*of, input)?),
            Step::IntegerToFloat => output.extend((input.long()? as f32).to_le_bytes()),
            Step::IntegerToDouble => output.extend((input.long()? as f64).to_le_bytes()),
            Step::FloatToDouble => {
                output.extend(f64::from(f32::from_le_bytes(input.array()?)).to_le_bytes())
            }
            Step::Enum(indexes) => varint::write(output, input.choose(indexes)?.clone()? as i64),
            step @ (Step::Array(items) | Step::Map(items)) => loop {
                let count = input.block()?;
                varint::write(output, count as i64);
                if count == 0 {
                    break;
                }
                for _ in 0..count {
                    if matches!(step, Step::Map(_)) {
                        write_bytes(output, input.bytes()?);
                    }
                    self.run(*items, input, output, limit)?;
                }
            },
            Step::FromUnion(branches) => {
                self.run(*input.choose(branches)?, input, output, limit)?
            }
            Step::IntoUnion(index, branch) => {
                varint::write(output, *index as i64);
                self.run(*branch, input, output, limit)?;
            }
            Step::Record { written, sources, is_reordered } => {
                let mut parts = Vec::new();
                if *is_reordered {
                    parts =
                        written.iter().map(|of| self.skip(*of, input)).collect::<Result<_>>()?;
                }
                let mut next = parts.len();
                for source in sources {
                    match source {
                        Source::Default(bytes) => output.extend_from_slice(bytes),
                        Source::Field(index, step) if *is_reordered => {
                            self.run(*step, &mut Input(parts[*index]), output, limit)?;
                        }
                        Source::Field(index, step) => {
                            written[next..*index]
                                .iter()
                                .try_for_each(|of| self.skip(*of, input).map(drop))?;
                            self.run(*step, input, output, limit)?;
                            next = index + 1;
                        }
                    }
                }
                written[next..].iter().try_for_each(|of| self.skip(*of, input).map(drop))?;
            }
            Step::Fail(error) => return Err(error.clone()),
        }
        Ok(())
    }

    /// Gives the bytes that it has passed.
    #[inline]
    fn skip<'a>(&self, of: TypeId, input: &mut Input<'a>) -> Result<&'a [u8]> {
        let start = input.0;
        skip(&self.written, of, input, &mut Budget::unlimited(), 0)?;
        Ok(&start[..start.len() - input.0.len()])
    }
}
