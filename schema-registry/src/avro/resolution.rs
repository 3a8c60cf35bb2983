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
        if let None | Some(Step::Copy(_)) = self.steps.first() {
            return bytes::check(&self.written, datum).map(|()| datum.into());
        }
        let mut rewriting = Rewriting {
            resolution: self,
            input: Input(datum),
            budget: Budget::for_bytes(datum.len()),
            output: Vec::with_capacity(datum.len() + 32),
            limit: limits::grown_bytes(datum.len()),
        };
        rewriting.run(0, 0)?;
        rewriting.input.end().map(|()| rewriting.output.into())
    }
}

struct Rewriting<'a> {
    resolution: &'a Resolution,
    input: Input<'a>,
    budget: Budget,
    output: Vec<u8>,
    limit: usize,
}

impl<'a> Rewriting<'a> {
    #[inline]
    fn run(&mut self, step: StepId, depth: usize) -> Result<()> {
        match &self.resolution.steps[step] {
            Step::Copy(of) => {
                self.skip(*of, depth).map(|bytes| self.output.extend_from_slice(bytes))
            }
            step => self.change(step, depth),
        }
    }

    fn change(&mut self, step: &Step, depth: usize) -> Result<()> {
        self.budget.spend(depth)?;
        let Self { input, output, limit, .. } = self;
        if output.len() > *limit {
            return Err(Error::over_limit(format_args!(
                "with the defaults it is over {limit} bytes"
            )));
        }
        match step {
            Step::Copy(_) => unreachable!("it changes nothing"),
            Step::IntegerToFloat => output.extend((input.long()? as f32).to_le_bytes()),
            Step::IntegerToDouble => output.extend((input.long()? as f64).to_le_bytes()),
            Step::FloatToDouble => {
                output.extend(f64::from(f32::from_le_bytes(input.array()?)).to_le_bytes())
            }
            Step::Enum(indexes) => varint::write(output, input.choose(indexes)?.clone()? as i64),
            Step::Array(items) => self.blocks(*items, false, depth + 1)?,
            Step::Map(values) => self.blocks(*values, true, depth + 1)?,
            Step::FromUnion(branches) => {
                let branch = *input.choose(branches)?;
                self.run(branch, depth + 1)?;
            }
            Step::IntoUnion(index, branch) => {
                varint::write(output, *index as i64);
                self.run(*branch, depth)?;
            }
            Step::Record { written, sources, is_reordered: false } => {
                self.fields_in_order(written, sources, depth + 1)?
            }
            Step::Record { written, sources, .. } => {
                self.reordered_fields(written, sources, depth + 1)?
            }
            Step::Fail(error) => return Err(error.clone()),
        }
        Ok(())
    }

    fn blocks(&mut self, items: StepId, has_keys: bool, depth: usize) -> Result<()> {
        while let count @ 1.. = self.input.block()? {
            varint::write(&mut self.output, count as i64);
            for _ in 0..count {
                if has_keys {
                    write_bytes(&mut self.output, self.input.bytes()?);
                }
                self.run(items, depth)?;
            }
        }
        self.output.push(0);
        Ok(())
    }

    fn fields_in_order(
        &mut self,
        written: &[TypeId],
        sources: &[Source],
        depth: usize,
    ) -> Result<()> {
        let mut next = 0;
        for source in sources {
            match source {
                Source::Default(bytes) => self.output.extend_from_slice(bytes),
                Source::Field(index, step) => {
                    written[next..*index]
                        .iter()
                        .try_for_each(|of| self.skip(*of, depth).map(drop))?;
                    self.run(*step, depth)?;
                    next = index + 1;
                }
            }
        }
        written[next..].iter().try_for_each(|of| self.skip(*of, depth).map(drop))
    }

    fn reordered_fields(
        &mut self,
        written: &[TypeId],
        sources: &[Source],
        depth: usize,
    ) -> Result<()> {
        let fields = written.iter().map(|of| self.skip(*of, depth)).collect::<Result<Vec<_>>>()?;
        // Their values have just been counted.
        let after = (self.input, std::mem::replace(&mut self.budget, Budget::unlimited()));
        for source in sources {
            match source {
                Source::Default(bytes) => self.output.extend_from_slice(bytes),
                Source::Field(index, step) => {
                    self.input = Input(fields[*index]);
                    self.run(*step, depth)?;
                }
            }
        }
        (self.input, self.budget) = after;
        Ok(())
    }

    /// Gives the bytes that it has passed.
    #[inline]
    fn skip(&mut self, of: TypeId, depth: usize) -> Result<&'a [u8]> {
        let start = self.input.0;
        skip(&self.resolution.written, of, &mut self.input, &mut self.budget, depth)?;
        Ok(&start[..start.len() - self.input.0.len()])
    }
}
