//! Working out, once for two schemas, how each type of the writer's becomes one of the reader's.
//!
//! A pair that does not fit is an error only for a datum that has it, as when the writer's union has
//! gained a branch.

use std::collections::HashMap;

use super::from_json::encode_default;
use super::logical::Logical;
use super::types::{Field, Shape, Type, TypeId, Types};
use crate::{Error, Result};

/// Of the work for one pair of schemas, in about the bytes that its result takes.
const MAX_WORK: usize = 64 << 20;
const WORK_OF_A_STEP: usize = 256;

pub type StepId = usize;

pub enum Step {
    Copy(TypeId),
    IntegerToFloat,
    IntegerToDouble,
    FloatToDouble,
    /// For each of the writer's symbols, the reader's index.
    Enum(Vec<Result<usize>>),
    Array(StepId),
    Map(StepId),
    /// For each of the writer's branches.
    FromUnion(Vec<StepId>),
    IntoUnion(usize, StepId),
    /// The types of the writer's fields, and the source of each of the reader's.
    Record {
        written: Vec<TypeId>,
        sources: Vec<Source>,
        is_reordered: bool,
    },
    Fail(Error),
}

pub enum Source {
    Field(usize, StepId),
    Default(Vec<u8>),
}

/// The first step is the root's.
pub fn plan(written: &Types, read: &Types) -> Result<Vec<Step>> {
    let mut planner = Planner { written, read, pairs: Vec::new(), ids: HashMap::new(), work: 0 };
    planner.step_for(written.root, read.root, "");
    let mut steps = Vec::new();
    // Not by recursion, since types can refer to each other in a chain of any length.
    while let Some(&(from, to, field)) = planner.pairs.get(steps.len()) {
        let step = planner.step(from, to, field);
        steps.push(step.unwrap_or_else(|error| Step::Fail(in_field(error, field))));
        if planner.work > MAX_WORK {
            return Err(Error::over_limit("the schema is too large to resolve"));
        }
    }
    // A step's parts mostly come after it, so one pass backwards finds what can be copied whole.
    for (id, &(from, ..)) in planner.pairs.iter().enumerate().rev() {
        if changes_nothing(&steps, id) {
            steps[id] = Step::Copy(from);
        }
    }
    Ok(steps)
}

fn changes_nothing(steps: &[Step], id: StepId) -> bool {
    let is_copy = |step: StepId| matches!(steps[step], Step::Copy(_));
    match &steps[id] {
        Step::Enum(indexes) => indexes.iter().enumerate().all(|(from, to)| to.as_ref().is_ok_and(|to| *to == from)),
        Step::Array(items) | Step::Map(items) => is_copy(*items),
        Step::FromUnion(branches) => branches.iter().enumerate().all(|(from, step)| {
            matches!(steps[*step], Step::IntoUnion(to, branch) if to == from && is_copy(branch))
        }),
        Step::Record { written, sources, .. } => {
            let stays = |(to, source): (usize, &Source)| matches!(*source, Source::Field(from, step) if from == to && is_copy(step));
            written.len() == sources.len() && sources.iter().enumerate().all(stays)
        }
        _ => false,
    }
}

struct Planner<'a> {
    written: &'a Types,
    read: &'a Types,
    /// The pair of each step, and the field in which it was first met.
    pairs: Vec<(TypeId, TypeId, &'a str)>,
    ids: HashMap<(TypeId, TypeId), StepId>,
    work: usize,
}

impl<'a> Planner<'a> {
    fn step_for(&mut self, from: TypeId, to: TypeId, field: &'a str) -> StepId {
        self.work += WORK_OF_A_STEP;
        *self.ids.entry((from, to)).or_insert_with(|| {
            self.pairs.push((from, to, field));
            self.pairs.len() - 1
        })
    }

    fn step(&mut self, from: TypeId, to: TypeId, field: &'a str) -> Result<Step> {
        use Shape::*;
        let (written, read) = (&self.written[from], &self.read[to]);
        let misfit = || {
            Error::mismatch(format_args!(
                "{} cannot be read as {}",
                describe(written),
                describe(read)
            ))
        };
        Ok(match (&written.shape, &read.shape) {
            (Union(branches), _) => {
                Step::FromUnion(branches.iter().map(|it| self.step_for(*it, to, field)).collect())
            }
            (_, Union(branches)) => {
                self.work += branches.len();
                let fits = branches
                    .iter()
                    .enumerate()
                    .filter_map(|(index, it)| Some((fit(written, &self.read[*it])?, index)));
                let (_, index) = fits.min().ok_or_else(|| {
                    Error::mismatch(format_args!(
                        "the reader's union has no branch for {}",
                        describe(written)
                    ))
                })?;
                Step::IntoUnion(index, self.step_for(from, branches[index], field))
            }
            (Record(_), Record(_)) if fit(written, read).is_none() => {
                let (name, other) = (written.name(), read.name());
                return Err(Error::mismatch(format_args!(
                    "{name:.200} cannot be read as {other:.200}, which has no such alias"
                )));
            }
            _ if fit(written, read).is_none() => return Err(misfit()),
            (Int | Long, Float) => Step::IntegerToFloat,
            (Int | Long, Double) => Step::IntegerToDouble,
            (Float, Double) => Step::FloatToDouble,
            (Array(from), Array(to)) => Step::Array(self.step_for(*from, *to, field)),
            (Map(from), Map(to)) => Step::Map(self.step_for(*from, *to, field)),
            (Enum { symbols: theirs, .. }, Enum { symbols, default }) => {
                self.work += (theirs.len() + symbols.len()) * WORK_OF_A_STEP;
                let indexes: HashMap<_, _> = symbols.iter().zip(0..).collect();
                let index_of = |symbol| {
                    let index =
                        indexes.get(symbol).or(default.as_ref().and_then(|it| indexes.get(it)));
                    index.copied().ok_or_else(|| {
                        let name = read.short_name();
                        Error::mismatch(format_args!(
                            "the reader's {name:.50} has no symbol {symbol:.50}, and no default"
                        ))
                    })
                };
                Step::Enum(theirs.iter().map(index_of).collect())
            }
            (Record(from), Record(to)) => self.record(from, to)?,
            _ => Step::Copy(from),
        })
    }

    fn record(&mut self, from: &'a [Field], to: &'a [Field]) -> Result<Step> {
        self.work += size_of_val(from);
        let indexes: HashMap<&String, usize> =
            from.iter().map(|field| &field.name).zip(0..).collect();
        let (mut sources, mut last, mut is_reordered) = (Vec::new(), None, false);
        for field in to {
            let mut names = [&field.name].into_iter().chain(&field.aliases);
            sources.push(match names.find_map(|name| indexes.get(name).copied()) {
                Some(index) => {
                    is_reordered |= last.replace(index).is_some_and(|last| last >= index);
                    Source::Field(index, self.step_for(from[index].of, field.of, &field.name))
                }
                None if self.work > MAX_WORK => break,
                None => {
                    let bytes =
                        encode_default(self.read, field).map_err(|it| in_field(it, &field.name))?;
                    self.work += WORK_OF_A_STEP + bytes.len();
                    Source::Default(bytes)
                }
            });
        }
        Ok(Step::Record {
            written: from.iter().map(|field| field.of).collect(),
            sources,
            is_reordered,
        })
    }
}

/// How well a written type fits, the best first. That decides among a union's branches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Same,
    ByAlias,
    ByShortName,
    Promoted,
}

fn fit(written: &Type, read: &Type) -> Option<Fit> {
    use Shape::*;
    // Java would let milliseconds pass for microseconds.
    match written.logical.zip(read.logical) {
        Some((Logical::Decimal { scale, .. }, Logical::Decimal { scale: other, .. }))
            if scale == other => {}
        Some((one, other)) if one != other => return None,
        _ => {}
    }
    match (&written.shape, &read.shape) {
        (Fixed(size), Fixed(other)) if size != other => None,
        (Fixed(_), Fixed(_)) | (Enum { .. }, Enum { .. }) | (Record(_), Record(_)) => {
            match read.names.iter().position(|name| name == written.name()) {
                Some(0) => Some(Fit::Same),
                Some(_) => Some(Fit::ByAlias),
                None => (read
                    .names
                    .iter()
                    .any(|name| name.rsplit('.').next() == Some(written.short_name())))
                .then_some(Fit::ByShortName),
            }
        }
        (Int, Long | Float | Double) | (Long, Float | Double) | (Float, Double) => {
            Some(Fit::Promoted)
        }
        (String, Bytes) | (Bytes, String) => Some(Fit::Promoted),
        (one, other) => {
            (std::mem::discriminant(one) == std::mem::discriminant(other)).then_some(Fit::Same)
        }
    }
}

fn describe(of: &Type) -> String {
    of.logical.map_or_else(|| of.name().into(), |logical| logical.to_string())
}

fn in_field(error: Error, field: &str) -> Error {
    if field.is_empty() { error } else { error.within(format_args!("field {field}")) }
}
