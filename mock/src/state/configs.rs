//! The settings of all resources. Only those that were given are known, and only those of share groups
//! are checked.

use std::collections::{BTreeMap, BTreeSet};

use super::{Refusal, State, refuse};
use crate::codes;

pub(crate) type Settings = BTreeMap<String, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Topic = 2,
    /// The one with an empty name holds the defaults of all brokers.
    Broker = 4,
    BrokerLogger = 8,
    ClientMetrics = 16,
    Group = 32,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Topic, Self::Broker, Self::BrokerLogger, Self::ClientMetrics, Self::Group];

    pub fn from_number(number: i8) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| *kind as i8 == number)
    }

    /// What a list holds until it is set, or `None` if the setting is not a list.
    fn default_list(self, key: &str) -> Option<&'static str> {
        match (self, key) {
            (Self::Topic, "cleanup.policy") => Some("delete"),
            (Self::Topic, _) if key.ends_with(".replication.throttled.replicas") => Some(""),
            // We do not know which of a broker's many settings are lists.
            (Self::Broker, _) => Some(""),
            _ => None,
        }
    }

    /// Appends to a list the items that it lacks, or takes items out of it.
    pub fn edit_list(
        self,
        settings: &mut Settings,
        key: &str,
        items: &str,
        appends: bool,
    ) -> Result<(), Refusal> {
        let Some(default) = self.default_list(key) else {
            return refuse(codes::INVALID_CONFIG, format!("{key} is not a list"));
        };
        let mut list: Vec<_> = split(settings.get(key).map_or(default, String::as_str)).collect();
        let mut given: BTreeSet<_> = split(items).collect();
        if appends {
            list.iter().for_each(|item| _ = given.remove(item));
            list.extend(split(items).filter(|item| given.remove(item)));
        } else {
            list.retain(|item| !given.contains(item));
        }
        settings.insert(key.to_owned(), list.join(","));
        Ok(())
    }
}

fn split(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Those of all resources but topics, which hold their own. Only those of share groups have an effect.
#[derive(Debug, Default)]
pub(crate) struct Configs(BTreeMap<(Kind, String), Settings>);

impl Configs {
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &String> {
        self.0.keys().filter(move |key| key.0 == kind).map(|(_, name)| name)
    }
}

impl State {
    pub fn settings(&self, kind: Kind, name: &str) -> Result<Settings, i16> {
        Ok(match kind {
            Kind::Topic => self.topics.get(name)?.configs.clone(),
            _ => self.configs.0.get(&(kind, name.to_owned())).cloned().unwrap_or_default(),
        })
    }

    pub fn store_settings(
        &mut self,
        kind: Kind,
        name: &str,
        settings: Settings,
    ) -> Result<(), i16> {
        match kind {
            Kind::Topic => *self.topics.configs_mut(name)? = settings,
            _ if settings.is_empty() => _ = self.configs.0.remove(&(kind, name.to_owned())),
            _ => _ = self.configs.0.insert((kind, name.to_owned()), settings),
        }
        Ok(())
    }
}
