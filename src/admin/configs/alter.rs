//! Changing settings.

use std::collections::BTreeMap;
use std::fmt;

use gracchus_protocol::messages::admin::{
    AlterConfigsRequest, AlterableConfig, AlterableResource, AlteredResource,
    IncrementalAlterConfigsRequest, ReplacedResource, ReplacingConfig,
};
use gracchus_protocol::{ApiKey, Secret};

use super::ConfigResource;
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, Result};

/// With Kafka's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Set = 0,
    Delete = 1,
    Append = 2,
    Subtract = 3,
}

/// Changes to some settings, which leave the others alone. `Debug` shows no values.
///
/// `set` and `unset` take the place of any earlier change to their key. Kafka does one thing to a
/// key at a time, so `append` or `subtract` after another kind of change to it is an error.
#[derive(Clone, Default)]
#[must_use]
pub struct ConfigChanges(Vec<(String, Operation, Option<String>)>);

impl ConfigChanges {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a setting a value.
    pub fn set(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.with(key.into(), Operation::Set, Some(value.into()))
    }

    /// Returns a setting to its default.
    pub fn unset(self, key: impl Into<String>) -> Self {
        self.with(key.into(), Operation::Delete, None)
    }

    /// Adds items, with commas between them, to a setting that is a list and does not have them.
    pub fn append(self, key: impl Into<String>, items: impl Into<String>) -> Self {
        self.with(key.into(), Operation::Append, Some(items.into()))
    }

    /// Takes items, with commas between them, out of a setting that is a list.
    pub fn subtract(self, key: impl Into<String>, items: impl Into<String>) -> Self {
        self.with(key.into(), Operation::Subtract, Some(items.into()))
    }

    fn with(mut self, key: String, operation: Operation, value: Option<String>) -> Self {
        self.0.push((key, operation, value));
        self
    }

    /// One change for each key.
    fn on_wire(self) -> Result<Vec<AlterableConfig>> {
        let mut by_key = BTreeMap::<String, (Operation, Option<String>)>::new();
        for (key, operation, value) in self.0 {
            match (by_key.get_mut(&key), operation) {
                (None, _) | (_, Operation::Set | Operation::Delete) => {
                    by_key.insert(key, (operation, value));
                }
                (Some((earlier, Some(items))), _) if *earlier == operation => {
                    *items = format!("{items},{}", value.unwrap_or_default());
                }
                _ => return Err(Error::usage(format!("{key:?} has changes of two kinds"))),
            }
        }
        let config = |(name, (operation, value))| AlterableConfig {
            name,
            operation: operation as i8,
            value: Secret(value),
        };
        Ok(by_key.into_iter().map(config).collect())
    }
}

impl fmt::Debug for ConfigChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConfigChanges")
            .field(&Vec::from_iter(self.0.iter().map(|it| &it.0)))
            .finish()
    }
}

impl Admin {
    /// Changes settings, all or none for each resource. It takes Kafka 2.3. If it is cancelled,
    /// any resource may have been changed. A change is the same if made twice, so it is repeated
    /// after a lost answer.
    pub async fn alter_configs(
        &self,
        changes: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    ) -> Results<ConfigResource> {
        let (targets, changes) = prepare(changes, |_| Ok(()));
        let alter = |to, resources| alter(to, resources, &changes, self.options.validates_only);
        Results(self.checkable_change("altering configs").each(targets, alter).await)
    }

    /// Gives each resource exactly these settings, and **returns all its others to their defaults**.
    /// Prefer [`alter_configs`](Self::alter_configs), unless the cluster is older than Kafka 2.3.
    /// If it is cancelled, any resource may have been changed.
    pub async fn replace_configs(
        &self,
        settings: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    ) -> Results<ConfigResource> {
        let is_whole = |config: &AlterableConfig| match config.operation > Operation::Delete as i8 {
            true => Err(Error::usage(format!("{:?} must be given a whole value", config.name))),
            false => Ok(()),
        };
        let (targets, settings) = prepare(settings, is_whole);
        let replace =
            |to, resources| replace(to, resources, &settings, self.options.validates_only);
        Results(self.checkable_change("replacing configs").each(targets, replace).await)
    }
}

type Changes = BTreeMap<ConfigResource, Vec<AlterableConfig>>;

/// Puts the changes of each resource together, and finds its target unless one of them is wrong.
fn prepare(
    changes: impl IntoIterator<Item = (ConfigResource, ConfigChanges)>,
    check: impl Fn(&AlterableConfig) -> Result<()>,
) -> (Vec<(ConfigResource, Result<Target>)>, Changes) {
    let mut merged = BTreeMap::<ConfigResource, ConfigChanges>::new();
    for (resource, more) in changes {
        merged.entry(resource).or_default().0.extend(more.0);
    }
    let (mut targets, mut prepared) = (Vec::new(), Changes::new());
    for (resource, changes) in merged {
        let target = changes.on_wire().and_then(|configs| {
            configs.iter().try_for_each(&check)?;
            prepared.insert(resource.clone(), configs);
            resource.target()
        });
        targets.push((resource, target));
    }
    (targets, prepared)
}

async fn alter(
    to: Destination<'_>,
    asked: Vec<ConfigResource>,
    changes: &Changes,
    validate_only: bool,
) -> Answers<ConfigResource, ()> {
    let resources = asked.iter().map(|resource| {
        let (resource_type, resource_name) = resource.on_wire();
        AlterableResource { resource_type, resource_name, configs: changes[resource].clone() }
    });
    let request = IncrementalAlterConfigsRequest { resources: resources.collect(), validate_only };
    outcomes(&to, ApiKey::IncrementalAlterConfigs, to.send(&request).await?.responses, &asked)
}

async fn replace(
    to: Destination<'_>,
    asked: Vec<ConfigResource>,
    settings: &Changes,
    validate_only: bool,
) -> Answers<ConfigResource, ()> {
    let resources = asked.iter().map(|resource| {
        let set = settings[resource].iter().filter(|config| config.value.0.is_some()).cloned();
        let configs = set.map(|it| ReplacingConfig { name: it.name, value: it.value });
        let (resource_type, resource_name) = resource.on_wire();
        ReplacedResource { resource_type, resource_name, configs: configs.collect() }
    });
    let request = AlterConfigsRequest { resources: resources.collect(), validate_only };
    outcomes(&to, ApiKey::AlterConfigs, to.send(&request).await?.responses, &asked)
}

fn outcomes(
    from: &Destination<'_>,
    api: ApiKey,
    answers: Vec<AlteredResource>,
    asked: &[ConfigResource],
) -> Answers<ConfigResource, ()> {
    let mut outcomes = BTreeMap::new();
    for answer in answers {
        let outcome = from.outcome(api, answer.error, answer.message);
        for resource in ConfigResource::answered(answer.resource_type, answer.resource_name, asked)
        {
            let outcome = outcome.clone().map_err(|error| resource.explain(error));
            outcomes.insert(resource, outcome);
        }
    }
    Ok(outcomes)
}
