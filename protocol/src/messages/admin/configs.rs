//! DescribeConfigs and IncrementalAlterConfigs.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use super::{Outcome, only, outcome};
use crate::{ApiKey, DecodeError, Reader, Request, Writer};

const SET: i8 = 0;
const DELETE: i8 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource<'a> {
    Topic(&'a str),
    Broker(i32),
}

impl Resource<'_> {
    fn encode(&self, w: &mut Writer) {
        let (kind, name) = match self {
            Self::Topic(name) => (2, name.to_string()),
            Self::Broker(id) => (4, id.to_string()),
        };
        w.i8(kind);
        w.str(&name);
    }
}

#[derive(Debug)]
pub struct DescribeConfigs<'a>(pub Resource<'a>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    pub name: String,
    /// `None` if it is sensitive, whatever the broker sent.
    pub value: Option<String>,
    pub read_only: bool,
    pub source: i8,
    pub sensitive: bool,
}

impl Request for DescribeConfigs<'_> {
    const KEY: ApiKey = ApiKey::DescribeConfigs;
    type Response = Outcome<Vec<Config>>;

    fn versions(&self) -> RangeInclusive<i16> {
        1..=4
    }

    fn encode(&self, w: &mut Writer) {
        w.structs(&[self.0], |w, resource| {
            resource.encode(w);
            w.length(None);
        });
        // Neither synonyms nor documentation.
        w.bool(false);
        w.since(3, |w| w.bool(false));
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(0, 2)?;
        only(r.structs(|r| {
            let (outcome, configs) = (resource_outcome(r)?, r.structs(config)?);
            Ok(outcome.map(|()| configs))
        })?)
    }
}

fn config(r: &mut Reader<'_>) -> Result<Config, DecodeError> {
    let (name, value) = (r.str()?.to_owned(), r.nullable_string()?);
    let (read_only, source, sensitive) = (r.bool()?, r.i8()?, r.bool()?);
    let _synonyms = r.structs(|r| Ok((r.str()?, r.str()?, r.i8()?)))?;
    let _type_and_documentation = r.since(3, |r| Ok((r.i8()?, r.str()?)))?;
    Ok(Config { name, value: value.filter(|_| !sensitive), read_only, source, sensitive })
}

fn resource_outcome(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
    let outcome = outcome(r, 0)?;
    let _resource = (r.i8()?, r.str()?);
    Ok(outcome)
}

pub struct AlterConfigs<'a> {
    pub resource: Resource<'a>,
    /// `None` restores the default.
    pub changes: &'a BTreeMap<String, Option<String>>,
}

/// Values may be passwords.
impl fmt::Debug for AlterConfigs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AlterConfigs").field(&self.resource).field(&self.changes.keys()).finish()
    }
}

impl Request for AlterConfigs<'_> {
    const KEY: ApiKey = ApiKey::IncrementalAlterConfigs;
    type Response = Outcome;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=1
    }

    fn encode(&self, w: &mut Writer) {
        w.structs(&[self.resource], |w, resource| {
            resource.encode(w);
            w.structs(&Vec::from_iter(self.changes), |w, (key, value)| {
                w.str(key);
                w.i8(if value.is_some() { SET } else { DELETE });
                w.nullable_str(value.as_deref());
            });
        });
        w.bool(false);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Outcome, DecodeError> {
        r.throttle(0, 0)?;
        only(r.structs(resource_outcome)?)
    }
}
