//! Reading and replacing the settings of topics, groups and brokers.

use std::collections::{BTreeMap, HashMap};

use gracchus::ErrorKind;
use gracchus::admin::{self as native, Admin, ConfigChanges, ConfigResource as Resource, Results};

use super::options::Call;
use super::{AdminClient, AdminOptions, distinct, without_nul};
use crate::client::ClientContext;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::logging::warn;

/// The settings of one resource. It is never an error: see [`AdminClient::describe_configs`].
pub type ConfigResourceResult = Result<ConfigResource, RDKafkaErrorCode>;

/// A resource that was sent new settings. It is never an error: see [`AdminClient::alter_configs`].
pub type AlterConfigsResult =
    Result<OwnedResourceSpecifier, (OwnedResourceSpecifier, RDKafkaErrorCode)>;

/// Something that has settings.
#[derive(Copy, Clone, Debug, Eq, PartialEq)]
pub enum ResourceSpecifier<'a> {
    /// A topic, by name.
    Topic(&'a str),
    /// A group, by id.
    Group(&'a str),
    /// A broker, by id.
    Broker(i32),
}

impl ResourceSpecifier<'_> {
    fn checked(&self) -> KafkaResult<Resource> {
        match *self {
            Self::Topic("") | Self::Group("") => {
                Err(KafkaError::AdminOpCreation("the name of a resource is empty".to_owned()))
            }
            Self::Topic(name) => without_nul(name).map(Resource::Topic),
            Self::Group(id) => without_nul(id).map(Resource::Group),
            Self::Broker(id) => Ok(Resource::Broker(id)),
        }
    }
}

/// A [`ResourceSpecifier`] that owns its name.
#[derive(Debug, Eq, PartialEq)]
pub enum OwnedResourceSpecifier {
    /// A topic, by name.
    Topic(String),
    /// A group, by id.
    Group(String),
    /// A broker, by id.
    Broker(i32),
}

impl OwnedResourceSpecifier {
    fn of(resource: Resource) -> Self {
        match resource {
            Resource::Topic(name) => Self::Topic(name),
            Resource::Group(id) => Self::Group(id),
            Resource::Broker(id) => Self::Broker(id),
            _ => unreachable!("only resources that were specified are converted back"),
        }
    }
}

/// Where the value of a setting comes from.
#[derive(Debug, Eq, PartialEq)]
pub enum ConfigSource {
    /// The broker did not say, or named a source that has no variant here.
    Unknown,
    /// It was set on the topic.
    DynamicTopic,
    /// It was set on this broker while it ran.
    DynamicBroker,
    /// It was set for all brokers while they ran.
    DynamicDefaultBroker,
    /// The broker was started with it.
    StaticBroker,
    /// Nobody has set it.
    Default,
}

/// One setting.
#[derive(Debug, Eq, PartialEq)]
pub struct ConfigEntry {
    /// Its key.
    pub name: String,
    /// Its value, unless there is none or it is sensitive.
    pub value: Option<String>,
    /// Where the value comes from.
    pub source: ConfigSource,
    /// Whether it cannot be changed while the broker runs.
    pub is_read_only: bool,
    /// Whether nobody has set it.
    pub is_default: bool,
    /// Whether it is a secret.
    pub is_sensitive: bool,
}

impl ConfigEntry {
    fn of((name, entry): (String, native::ConfigEntry)) -> Self {
        let source = match entry.source() {
            native::ConfigSource::Topic => ConfigSource::DynamicTopic,
            native::ConfigSource::Broker => ConfigSource::DynamicBroker,
            native::ConfigSource::AllBrokers => ConfigSource::DynamicDefaultBroker,
            native::ConfigSource::BrokerFile => ConfigSource::StaticBroker,
            native::ConfigSource::Default => ConfigSource::Default,
            _ => ConfigSource::Unknown,
        };
        Self {
            name,
            value: entry.value().map(str::to_owned),
            is_read_only: entry.is_read_only(),
            is_default: source == ConfigSource::Default,
            is_sensitive: entry.is_sensitive(),
            source,
        }
    }
}

/// A resource with all its settings.
#[derive(Debug)]
pub struct ConfigResource {
    /// Which resource it is.
    pub specifier: OwnedResourceSpecifier,
    /// Its settings, sorted by key.
    pub entries: Vec<ConfigEntry>,
}

impl ConfigResource {
    /// The settings by key, for looking up many.
    pub fn entry_map(&self) -> HashMap<&str, &ConfigEntry> {
        HashMap::from_iter(self.entries.iter().map(|entry| (entry.name.as_str(), entry)))
    }

    /// The setting with this key.
    pub fn get(&self, name: &str) -> Option<&ConfigEntry> {
        self.entries.iter().find(|entry| entry.name == name)
    }
}

/// All the settings that a resource is to have.
#[allow(missing_debug_implementations, reason = "its values may be passwords")]
pub struct AlterConfig<'a> {
    /// The resource.
    pub specifier: ResourceSpecifier<'a>,
    /// The values, by key. A key that is not here returns to its default.
    pub entries: HashMap<&'a str, &'a str>,
}

impl<'a> AlterConfig<'a> {
    /// No settings yet.
    pub fn new(specifier: ResourceSpecifier<'_>) -> AlterConfig<'_> {
        AlterConfig { specifier, entries: HashMap::new() }
    }

    /// Gives a key its value.
    pub fn set(mut self, key: &'a str, value: &'a str) -> AlterConfig<'a> {
        self.entries.insert(key, value);
        self
    }

    fn checked(&self) -> KafkaResult<(Resource, ConfigChanges)> {
        let (resource, mut settings) = (self.specifier.checked()?, ConfigChanges::new());
        for (key, value) in &self.entries {
            settings = settings.set(without_nul(key)?, without_nul(value)?);
        }
        Ok((resource, settings))
    }
}

impl<C: ClientContext> AdminClient<C> {
    /// Reads the settings of each resource, of which only one may be a broker. A resource that the
    /// broker refuses, such as a topic that does not exist, has no entries.
    pub fn describe_configs<'a, I>(
        &self,
        configs: I,
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<ConfigResourceResult>>> + use<C, I>
    where
        I: IntoIterator<Item = &'a ResourceSpecifier<'a>>,
    {
        self.start(configs.into_iter().map(ResourceSpecifier::checked).collect(), opts, describe)
    }

    /// Gives each resource these settings, and **returns all its others to their defaults**. Only
    /// one resource may be a broker.
    ///
    /// As in rdkafka, a resource is reported as `Ok` even if the broker refuses its settings. The
    /// refusal is logged as a warning. The native [`Admin`] gives it as an error.
    pub fn alter_configs<'a, I>(
        &self,
        configs: I,
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<AlterConfigsResult>>> + use<C, I>
    where
        I: IntoIterator<Item = &'a AlterConfig<'a>>,
    {
        self.start(configs.into_iter().map(AlterConfig::checked).collect(), opts, alter)
    }
}

async fn describe(call: Call, resources: Vec<Resource>) -> KafkaResult<Vec<ConfigResourceResult>> {
    let send = |admin: Admin, all: Vec<Resource>| async move { admin.describe_configs(all).await };
    let described = ask(call, resources, send).await?.into_iter().map(|(specifier, entries)| {
        let entries = entries.into_iter().flatten().map(ConfigEntry::of).collect();
        Ok(ConfigResource { specifier, entries })
    });
    Ok(described.collect())
}

async fn alter(
    call: Call,
    settings: Vec<(Resource, ConfigChanges)>,
) -> KafkaResult<Vec<AlterConfigsResult>> {
    let resources = settings.iter().map(|(resource, _)| resource.clone()).collect();
    let settings = BTreeMap::from_iter(settings);
    let send = |admin: Admin, resources: Vec<Resource>| {
        let chosen = Vec::from_iter(resources.iter().map(|it| (it.clone(), settings[it].clone())));
        async move { admin.replace_configs(chosen).await }
    };
    let altered = ask(call.checkable(), resources, send).await?;
    Ok(altered.into_iter().map(|(specifier, _)| Ok(specifier)).collect())
}

/// Gives each resource in order, with its answer unless the broker refused it.
async fn ask<T, F: Future<Output = Results<Resource, T>>>(
    call: Call,
    resources: Vec<Resource>,
    send: impl Fn(Admin, Vec<Resource>) -> F,
) -> KafkaResult<Vec<(OwnedResourceSpecifier, Option<T>)>> {
    let brokers = Vec::from_iter(resources.iter().filter(|it| matches!(it, Resource::Broker(_))));
    match brokers[..] {
        [Resource::Broker(..0), ..] => {
            return Err(KafkaError::AdminOp(RDKafkaErrorCode::InvalidArgument));
        }
        [_, _, ..] => return Err(KafkaError::AdminOp(RDKafkaErrorCode::Conflict)),
        _ if resources.is_empty() => return call.refuse(RDKafkaErrorCode::InvalidArgument).await,
        // librdkafka takes a second answer about one resource for a damaged response.
        _ if distinct(&resources).len() < resources.len() => {
            return call.refuse(RDKafkaErrorCode::BadMessage).await;
        }
        _ => {}
    }
    let mut answers = call.attempts.each(resources.clone(), send).await;
    let answer = |resource: Resource| {
        let value = match answers.remove(&resource) {
            None => return Err(KafkaError::AdminOp(RDKafkaErrorCode::OperationTimedOut)),
            Some(Ok(value)) => Some(value),
            Some(Err(error)) if error.code().is_some() || error.kind() == ErrorKind::Usage => {
                // The broker's own words may quote a value, which may be a password.
                let code = error
                    .code()
                    .map_or(RDKafkaErrorCode::InvalidTopic, RDKafkaErrorCode::from_broker);
                warn!("the request for the configs of {resource:?} was refused with {code}");
                None
            }
            Some(Err(error)) => return Err(KafkaError::AdminOp(RDKafkaErrorCode::of(&error))),
        };
        Ok((OwnedResourceSpecifier::of(resource), value))
    };
    resources.into_iter().map(answer).collect()
}
