//! The levels of the cluster's features. Only that of share groups changes what is served.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Refusal, refuse};
use crate::{Versions, codes};

pub(crate) const TRANSACTION_VERSION: &str = "transaction.version";
const METADATA_VERSION: &str = "metadata.version";
pub(crate) const SHARE_VERSION: &str = "share.version";

#[derive(Debug, Clone)]
pub(crate) struct Features {
    supported: [(&'static str, RangeInclusive<i16>); 4],
    levels: BTreeMap<&'static str, i16>,
    epoch: i64,
}

impl Features {
    /// Each starts at its highest level.
    pub fn new(versions: Versions) -> Self {
        let supported = [
            ("group.version", 0..=1),
            (METADATA_VERSION, 7..=27),
            (SHARE_VERSION, 0..=if versions == Versions::Kafka41 { 1 } else { 2 }),
            (TRANSACTION_VERSION, 0..=2),
        ];
        let levels = supported.iter().map(|(name, levels)| (*name, *levels.end())).collect();
        Self { supported, levels, epoch: 0 }
    }

    pub fn supported(&self) -> impl Iterator<Item = &(&'static str, RangeInclusive<i16>)> {
        self.supported.iter()
    }

    pub fn level(&self, name: &str) -> i16 {
        self.levels.get(name).copied().unwrap_or(0)
    }

    pub fn check_share_groups(&self) -> Result<(), i16> {
        if self.level(SHARE_VERSION) > 0 { Ok(()) } else { Err(codes::UNSUPPORTED_VERSION) }
    }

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
        let flaw = match self.supported.clone().iter().find(|(known, _)| *known == name) {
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
