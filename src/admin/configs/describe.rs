//! Reading settings.

use std::collections::BTreeMap;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::admin::{
    DescribableResource, DescribeConfigsRequest, DescribedConfig,
};

use super::ConfigResource;
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination};

/// These keep an answer about topics under about 10 MB.
const DESCRIBED_PER_REQUEST: usize = 5000;
const EXPLAINED_PER_REQUEST: usize = 500;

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
    /// It is the level of one of a broker's loggers.
    BrokerLogger,
    /// It was set on the subscription to client metrics.
    ClientMetrics,
}

impl ConfigSource {
    fn from_wire(source: i8) -> Self {
        match source {
            1 => Self::Topic,
            2 => Self::Broker,
            3 => Self::AllBrokers,
            4 => Self::BrokerFile,
            5 => Self::Default,
            6 => Self::BrokerLogger,
            7 => Self::ClientMetrics,
            8 => Self::Group,
            _ => Self::Unknown,
        }
    }
}

/// The kind of value that a setting takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConfigType {
    /// `true` or `false`.
    Boolean,
    /// Any text.
    String,
    /// A whole number of 32 bits.
    Int,
    /// A whole number of 16 bits.
    Short,
    /// A whole number of 64 bits.
    Long,
    /// A number with a fraction.
    Double,
    /// Items with commas between them.
    List,
    /// The name of a Java class.
    Class,
    /// A secret.
    Password,
    /// The broker did not say, as before Kafka 2.6, or named a type that this release does not know.
    Unknown,
}

impl ConfigType {
    fn from_wire(number: i8) -> Self {
        match number {
            1 => Self::Boolean,
            2 => Self::String,
            3 => Self::Int,
            4 => Self::Short,
            5 => Self::Long,
            6 => Self::Double,
            7 => Self::List,
            8 => Self::Class,
            9 => Self::Password,
            _ => Self::Unknown,
        }
    }
}

/// One of the places from which a setting could take its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigSynonym {
    name: String,
    value: Option<String>,
    source: ConfigSource,
}

impl ConfigSynonym {
    /// The setting's name there, such as `log.retention.ms` for a topic's `retention.ms`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value there, unless there is none or it is sensitive.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    /// Which place it is.
    pub fn source(&self) -> ConfigSource {
        self.source
    }
}

/// One setting of a resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigEntry {
    value: Option<String>,
    source: ConfigSource,
    overridden: bool,
    read_only: bool,
    sensitive: bool,
    config_type: ConfigType,
    synonyms: Vec<ConfigSynonym>,
    documentation: Option<String>,
}

impl ConfigEntry {
    fn named(config: DescribedConfig, of: &ConfigResource) -> (String, Self) {
        let (source, sensitive) = (ConfigSource::from_wire(config.source), config.is_sensitive);
        let own_source = match of {
            ConfigResource::Topic(_) => ConfigSource::Topic,
            ConfigResource::Broker(_) => ConfigSource::Broker,
            ConfigResource::Group(_) => ConfigSource::Group,
            ConfigResource::AllBrokers => ConfigSource::AllBrokers,
            ConfigResource::BrokerLoggers(_) => ConfigSource::BrokerLogger,
            ConfigResource::ClientMetrics(_) => ConfigSource::ClientMetrics,
        };
        // A secret is withheld whatever the broker sent.
        let shown = |value: Option<String>| value.filter(|_| !sensitive);
        let synonyms = config.synonyms.into_iter().map(|it| ConfigSynonym {
            name: it.name,
            value: shown(it.value.0),
            source: ConfigSource::from_wire(it.source),
        });
        let entry = Self {
            value: shown(config.value.0),
            source,
            overridden: source == own_source,
            read_only: config.read_only,
            sensitive,
            config_type: ConfigType::from_wire(config.config_type),
            synonyms: synonyms.collect(),
            documentation: config.documentation,
        };
        (config.name, entry)
    }

    /// The value in force, unless there is none or it is sensitive.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    /// Where that value comes from.
    pub fn source(&self) -> ConfigSource {
        self.source
    }

    /// Whether it was set on this very resource, and so can be [unset](super::ConfigChanges::unset).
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

    /// The kind of value that it takes.
    pub fn config_type(&self) -> ConfigType {
        self.config_type
    }

    /// Every place that gives it a value, starting with the one that wins. Only
    /// [`explain_configs`](Admin::explain_configs) asks for these.
    pub fn synonyms(&self) -> &[ConfigSynonym] {
        &self.synonyms
    }

    /// What the broker's manual says of it, in HTML. Only
    /// [`explain_configs`](Admin::explain_configs) asks for this. Brokers before Kafka 2.6 give none.
    pub fn documentation(&self) -> Option<&str> {
        self.documentation.as_deref()
    }
}

type Entries = BTreeMap<String, ConfigEntry>;

impl Admin {
    /// Reads each resource's settings, by name. Cancelling it changes nothing.
    pub async fn describe_configs(
        &self,
        resources: impl IntoIterator<Item = ConfigResource>,
    ) -> Results<ConfigResource, BTreeMap<String, ConfigEntry>> {
        self.read_configs(resources.into_iter().collect(), false).await
    }

    /// Like [`describe_configs`](Self::describe_configs), with the synonyms and the documentation
    /// of each setting. That makes the answer many times as large.
    pub async fn explain_configs(
        &self,
        resources: impl IntoIterator<Item = ConfigResource>,
    ) -> Results<ConfigResource, BTreeMap<String, ConfigEntry>> {
        self.read_configs(resources.into_iter().collect(), true).await
    }

    async fn read_configs(
        &self,
        resources: Vec<ConfigResource>,
        explains: bool,
    ) -> Results<ConfigResource, Entries> {
        let targets = Vec::from_iter(resources.iter().map(|it| (it.clone(), it.target())));
        let limit = if explains { EXPLAINED_PER_REQUEST } else { DESCRIBED_PER_REQUEST };
        let call = self.call("describing configs").in_requests_of(limit);
        Results(call.each(targets, |to, resources| describe(to, resources, explains)).await)
    }
}

async fn describe(
    to: Destination<'_>,
    asked: Vec<ConfigResource>,
    explains: bool,
) -> Answers<ConfigResource, Entries> {
    let resources =
        asked.iter().map(ConfigResource::on_wire).map(|(resource_type, resource_name)| {
            DescribableResource { resource_type, resource_name, keys: None }
        });
    let request = DescribeConfigsRequest {
        resources: resources.collect(),
        include_synonyms: explains,
        include_documentation: explains,
    };
    let mut answers = BTreeMap::new();
    for mut answer in to.send(&request).await?.results {
        let outcome = to.outcome(ApiKey::DescribeConfigs, answer.error, answer.message);
        for resource in ConfigResource::answered(answer.resource_type, answer.resource_name, &asked)
        {
            let entries = answer.configs.drain(..).map(|it| ConfigEntry::named(it, &resource));
            let outcome =
                outcome.clone().map(|()| entries.collect()).map_err(|it| resource.explain(it));
            answers.insert(resource, outcome);
        }
    }
    Ok(answers)
}

#[cfg(test)]
mod tests {
    use gracchus_protocol::Secret;
    use gracchus_protocol::messages::admin::ConfigSynonym;

    use super::*;

    #[test]
    fn an_entry_never_holds_a_sensitive_value() {
        let value = Secret(Some("hunter2".to_owned()));
        let synonyms = vec![ConfigSynonym { value: value.clone(), ..Default::default() }];
        let config = DescribedConfig { value, synonyms, is_sensitive: true, ..Default::default() };
        let (_, entry) = ConfigEntry::named(config, &ConfigResource::Broker(1));
        assert_eq!((entry.value(), entry.synonyms()[0].value()), (None, None));
    }
}
