//! The levels of the cluster's features. They are advertised, and change nothing that is served.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Refusal, refuse};
use crate::codes;

pub(crate) const TRANSACTION_VERSION: &str = "transaction.version";
const METADATA_VERSION: &str = "metadata.version";

/// Each starts at its highest level.
pub(crate) const SUPPORTED: [(&str, RangeInclusive<i16>); 3] =
    [("group.version", 0..=1), (METADATA_VERSION, 7..=27), (TRANSACTION_VERSION, 0..=2)];

#[derive(Debug, Clone)]
pub(crate) struct Features {
    levels: BTreeMap<&'static str, i16>,
    epoch: i64,
}

impl Default for Features {
    fn default() -> Self {
        Self { levels: SUPPORTED.map(|(name, levels)| (name, *levels.end())).into(), epoch: 0 }
    }
}

impl Features {
    /// Rises with every change.
    pub fn epoch(&self) -> i64 {
        self.epoch
    }

    /// A feature at level 0 is off, and is not listed.
    pub fn finalized(&self) -> impl Iterator<Item = (&'static str, i16)> {
        self.levels.iter().map(|(name, level)| (*name, *level)).filter(|(_, level)| *level > 0)
    }

    pub fn set(&mut self, name: &'static str, level: i16) {
        self.levels.insert(name, level);
        self.epoch += 1;
    }

    pub fn update(&mut self, name: &str, level: i16, may_downgrade: bool) -> Result<(), Refusal> {
        let flaw = match SUPPORTED.iter().find(|(known, _)| *known == name) {
            None => "there is no such feature".to_owned(),
            Some((_, levels)) if !levels.contains(&level) => {
                format!("its levels are {} to {}", levels.start(), levels.end())
            }
            Some((name, _)) if level < self.levels[name] && !may_downgrade => {
                "that is a downgrade, which the request does not allow".to_owned()
            }
            Some(&(METADATA_VERSION, _)) if level < self.levels[name] => {
                "a downgrade might lose metadata".to_owned()
            }
            Some((name, _)) => {
                self.set(name, level);
                return Ok(());
            }
        };
        refuse(codes::INVALID_UPDATE_VERSION, format!("{name} cannot have level {level}: {flaw}"))
    }
}
