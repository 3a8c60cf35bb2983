//! The settings of topics and brokers.

use std::collections::BTreeMap;
use std::fmt;

use gracchus_protocol::messages::admin::configs::{
    AlterConfigs, Config, DescribeConfigs, Resource,
};

use super::{Admin, Results};
use crate::Result;
use crate::net::Address;
use crate::types::check_topic_name;

const SET_ON_TOPIC: i8 = 1;
const SET_ON_BROKER: i8 = 2;

/// Something that has settings.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic, by name.
    Topic(String),
    /// A broker, by id.
    Broker(i32),
}

impl ConfigResource {
    fn on_wire(&self) -> Resource<'_> {
        match self {
            Self::Topic(name) => Resource::Topic(name),
            Self::Broker(id) => Resource::Broker(*id),
        }
    }
}

/// One setting of a topic or a broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigEntry {
    config: Config,
    overridden: bool,
}

impl ConfigEntry {
    /// The value in force, unless there is none or it is sensitive.
    pub fn value(&self) -> Option<&str> {
        self.config.value.as_deref()
    }

    /// Whether it was set on this very resource, and so can be [unset](ConfigChanges::unset).
    pub fn is_overridden(&self) -> bool {
        self.overridden
    }

    /// Whether it cannot be altered while the broker runs.
    pub fn is_read_only(&self) -> bool {
        self.config.read_only
    }

    /// Whether it is a secret, whose value is withheld.
    pub fn is_sensitive(&self) -> bool {
        self.config.sensitive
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
        let resources = resources.into_iter().map(|resource| (resource, ())).collect();
        self.each("describing configs", resources, |resource: ConfigResource, (), _| async move {
            let request = DescribeConfigs(resource.on_wire());
            let configs = self.ask(&self.keeper(&resource).await?, &request).await?;
            let own = match resource {
                ConfigResource::Topic(_) => SET_ON_TOPIC,
                ConfigResource::Broker(_) => SET_ON_BROKER,
            };
            let entry = |config: Config| {
                (config.name.clone(), ConfigEntry { overridden: config.source == own, config })
            };
            Ok(configs.into_iter().map(entry).collect())
        })
        .await
    }

    /// Changes settings, all or none for each resource. It takes Kafka 2.3. If it is cancelled,
    /// any resource may have been changed.
    pub async fn alter_configs(
        &self,
        changes: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    ) -> Results<ConfigResource> {
        let mut merged = BTreeMap::<ConfigResource, ConfigChanges>::new();
        for (resource, more) in changes {
            merged.entry(resource).or_default().0.extend(more.0);
        }
        self.each("altering configs", merged, |resource, changes, doubt| async move {
            let request = AlterConfigs { resource: resource.on_wire(), changes: &changes.0 };
            self.change(&self.keeper(&resource).await?, &request, &doubt).await
        })
        .await
    }

    async fn keeper(&self, resource: &ConfigResource) -> Result<Address> {
        match resource {
            ConfigResource::Topic(name) => {
                check_topic_name(name)?;
                self.controller().await
            }
            ConfigResource::Broker(id) => self.survey().await?.address(*id).cloned(),
        }
    }
}
