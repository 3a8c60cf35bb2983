//! The settings of topics, brokers and groups.

use std::collections::BTreeMap;
use std::fmt;

use gracchus_protocol::messages::admin::{
    AlterConfigsRequest, AlterableConfig, AlterableResource, AlteredResource, DescribableResource,
    DescribeConfigsRequest, DescribedConfig, IncrementalAlterConfigsRequest, ReplacedResource,
    ReplacingConfig,
};
use gracchus_protocol::{ApiKey, Secret};

use super::{Admin, Results};
use crate::Result;
use crate::cluster::{Answers, Destination, Target};
use crate::types::check_topic_name;

/// Kafka's numbers for the types of resource, and for the operations.
const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const GROUP: i8 = 32;
const SET: i8 = 0;
const DELETE: i8 = 1;

/// Something that has settings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic, by name.
    Topic(String),
    /// A broker, by id.
    Broker(i32),
    /// A group, by id. Groups have settings since Kafka 4.0.
    Group(String),
}

impl ConfigResource {
    /// Its type and its name.
    fn on_wire(&self) -> (i8, String) {
        match self {
            Self::Topic(name) => (TOPIC, name.clone()),
            Self::Broker(id) => (BROKER, id.to_string()),
            Self::Group(id) => (GROUP, id.clone()),
        }
    }

    fn from_wire(resource_type: i8, name: String) -> Option<Self> {
        match resource_type {
            TOPIC => Some(Self::Topic(name)),
            BROKER => name.parse().ok().map(Self::Broker),
            GROUP => Some(Self::Group(name)),
            _ => None,
        }
    }

    fn with_target(self) -> (Self, Result<Target>) {
        let target = match &self {
            Self::Topic(name) => check_topic_name(name).map(|()| Target::Controller),
            Self::Broker(id) => Ok(Target::Broker(*id)),
            Self::Group(_) => Ok(Target::Controller),
        };
        (self, target)
    }
}

/// Where the value of a setting comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConfigSource {
    /// It was set on the topic.
    Topic,
    /// It was set on the group.
    Group,
    /// It was set on this broker while it ran.
    Broker,
    /// It was set for all brokers while they ran.
    AllBrokers,
    /// The broker was started with it.
    BrokerFile,
    /// Nobody has set it.
    Default,
    /// The broker did not say, or named a source that this release does not know.
    Unknown,
}

impl ConfigSource {
    fn from_wire(source: i8) -> Self {
        match source {
            1 => Self::Topic,
            2 => Self::Broker,
            3 => Self::AllBrokers,
            4 => Self::BrokerFile,
            5 => Self::Default,
            8 => Self::Group,
            _ => Self::Unknown,
        }
    }
}

/// One setting of a topic, a broker or a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigEntry {
    value: Option<String>,
    source: ConfigSource,
    overridden: bool,
    read_only: bool,
    sensitive: bool,
}

impl ConfigEntry {
    fn named(config: DescribedConfig, of: &ConfigResource) -> (String, Self) {
        let DescribedConfig { name, value, read_only, source, is_sensitive: sensitive, .. } =
            config;
        let source = ConfigSource::from_wire(source);
        let own_source = match of {
            ConfigResource::Topic(_) => ConfigSource::Topic,
            ConfigResource::Broker(_) => ConfigSource::Broker,
            ConfigResource::Group(_) => ConfigSource::Group,
        };
        // A secret is withheld whatever the broker sent.
        let value = value.0.filter(|_| !sensitive);
        (name, Self { value, source, overridden: source == own_source, read_only, sensitive })
    }

    /// The value in force, unless there is none or it is sensitive.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    /// Where that value comes from.
    pub fn source(&self) -> ConfigSource {
        self.source
    }

    /// Whether it was set on this very resource, and so can be [unset](ConfigChanges::unset).
    pub fn is_overridden(&self) -> bool {
        self.overridden
    }

    /// Whether it cannot be altered while the broker runs.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether it is a secret, whose value is withheld.
    pub fn is_sensitive(&self) -> bool {
        self.sensitive
    }
}

/// Changes to some settings, which leave the others alone. `Debug` shows no values.
#[derive(Clone, Default)]
#[must_use]
pub struct ConfigChanges(BTreeMap<String, Option<String>>);

impl ConfigChanges {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a setting a value.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.insert(key.into(), Some(value.into()));
        self
    }

    /// Returns a setting to its default.
    pub fn unset(mut self, key: impl Into<String>) -> Self {
        self.0.insert(key.into(), None);
        self
    }
}

impl fmt::Debug for ConfigChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConfigChanges").field(&self.0.keys()).finish()
    }
}

impl Admin {
    /// Reads each resource's settings, by name. Cancelling it changes nothing.
    pub async fn describe_configs(
        &self,
        resources: impl IntoIterator<Item = ConfigResource>,
    ) -> Results<ConfigResource, BTreeMap<String, ConfigEntry>> {
        let resources = Vec::from_iter(resources.into_iter().map(ConfigResource::with_target));
        Results(self.call("describing configs").each(resources, describe).await)
    }

    /// Changes settings, all or none for each resource. It takes Kafka 2.3. If it is cancelled,
    /// any resource may have been changed.
    pub async fn alter_configs(
        &self,
        changes: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    ) -> Results<ConfigResource> {
        let merged = merge(changes);
        let resources = Vec::from_iter(merged.keys().cloned().map(ConfigResource::with_target));
        let alter = |to, resources| alter(to, resources, &merged, self.options.validates_only);
        Results(self.checkable_change("altering configs").each(resources, alter).await)
    }

    /// Gives each resource exactly these settings, and **returns all its others to their defaults**.
    /// Prefer [`alter_configs`](Self::alter_configs), unless the cluster is older than Kafka 2.3.
    /// If it is cancelled, any resource may have been changed.
    pub async fn replace_configs(
        &self,
        settings: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    ) -> Results<ConfigResource> {
        let merged = merge(settings);
        let resources = Vec::from_iter(merged.keys().cloned().map(ConfigResource::with_target));
        let replace = |to, resources| replace(to, resources, &merged, self.options.validates_only);
        Results(self.checkable_change("replacing configs").each(resources, replace).await)
    }
}

type Changes = BTreeMap<ConfigResource, ConfigChanges>;

fn merge(changes: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>) -> Changes {
    let mut merged = Changes::new();
    for (resource, more) in changes {
        merged.entry(resource).or_default().0.extend(more.0);
    }
    merged
}

async fn describe(
    to: Destination<'_>,
    resources: Vec<ConfigResource>,
) -> Answers<ConfigResource, BTreeMap<String, ConfigEntry>> {
    let resources =
        resources.iter().map(ConfigResource::on_wire).map(|(resource_type, resource_name)| {
            DescribableResource { resource_type, resource_name, keys: None }
        });
    let request = DescribeConfigsRequest { resources: resources.collect(), ..Default::default() };
    let answers = to.send(&request).await?.results.into_iter().filter_map(|answer| {
        let resource = ConfigResource::from_wire(answer.resource_type, answer.resource_name)?;
        let entries = answer.configs.into_iter().map(|it| ConfigEntry::named(it, &resource));
        let outcome = to.outcome(ApiKey::DescribeConfigs, answer.error, answer.message);
        let outcome = outcome.map(|()| entries.collect());
        Some((resource, outcome))
    });
    Ok(answers.collect())
}

async fn alter(
    to: Destination<'_>,
    resources: Vec<ConfigResource>,
    changes: &Changes,
    validate_only: bool,
) -> Answers<ConfigResource, ()> {
    let resources = resources.iter().map(|resource| {
        let configs = changes[resource].0.clone().into_iter().map(|(name, value)| {
            let operation = if value.is_some() { SET } else { DELETE };
            AlterableConfig { name, operation, value: Secret(value) }
        });
        let (resource_type, resource_name) = resource.on_wire();
        AlterableResource { resource_type, resource_name, configs: configs.collect() }
    });
    let request = IncrementalAlterConfigsRequest { resources: resources.collect(), validate_only };
    outcomes(&to, ApiKey::IncrementalAlterConfigs, to.send(&request).await?.responses)
}

async fn replace(
    to: Destination<'_>,
    resources: Vec<ConfigResource>,
    settings: &Changes,
    validate_only: bool,
) -> Answers<ConfigResource, ()> {
    let resources = resources.iter().map(|resource| {
        let set = settings[resource].0.clone().into_iter().filter(|(_, value)| value.is_some());
        let configs = set.map(|(name, value)| ReplacingConfig { name, value: Secret(value) });
        let (resource_type, resource_name) = resource.on_wire();
        ReplacedResource { resource_type, resource_name, configs: configs.collect() }
    });
    let request = AlterConfigsRequest { resources: resources.collect(), validate_only };
    outcomes(&to, ApiKey::AlterConfigs, to.send(&request).await?.responses)
}

fn outcomes(
    from: &Destination<'_>,
    api: ApiKey,
    answers: Vec<AlteredResource>,
) -> Answers<ConfigResource, ()> {
    let answers = answers.into_iter().filter_map(|answer| {
        let resource = ConfigResource::from_wire(answer.resource_type, answer.resource_name)?;
        Some((resource, from.outcome(api, answer.error, answer.message)))
    });
    Ok(answers.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_never_holds_a_sensitive_value() {
        let value = Secret(Some("hunter2".to_owned()));
        let config = DescribedConfig { value, is_sensitive: true, ..Default::default() };
        assert_eq!(ConfigEntry::named(config, &ConfigResource::Broker(1)).1.value(), None);
    }
}
