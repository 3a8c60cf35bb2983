//! The things that have settings.

use std::collections::BTreeSet;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::admin::{CLIENT_METRICS, ListConfigResourcesRequest};

use crate::admin::Admin;
use crate::cluster::{Destination, Target};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result};

/// Kafka's numbers for the types of resource.
const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const BROKER_LOGGERS: i8 = 8;
const GROUP: i8 = 32;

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
    /// The defaults of all brokers. It has only the settings that were set on it.
    AllBrokers,
    /// The log levels of a broker, by id, which last until it restarts. It takes Kafka 2.4.
    BrokerLoggers(i32),
    /// A subscription to the metrics of clients (KIP-714), by name. It takes Kafka 3.7.
    ClientMetrics(String),
}

/// A kind of [`ConfigResource`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConfigResourceKind {
    /// Topics.
    Topic,
    /// Brokers.
    Broker,
    /// Groups on which a setting has been set.
    Group,
    /// The log levels of brokers.
    BrokerLoggers,
    /// Subscriptions to the metrics of clients.
    ClientMetrics,
}

impl ConfigResource {
    /// Its type and its name.
    pub(super) fn on_wire(&self) -> (i8, String) {
        match self {
            Self::Topic(name) => (TOPIC, name.clone()),
            Self::Broker(id) => (BROKER, id.to_string()),
            Self::Group(id) => (GROUP, id.clone()),
            Self::AllBrokers => (BROKER, String::new()),
            Self::BrokerLoggers(id) => (BROKER_LOGGERS, id.to_string()),
            Self::ClientMetrics(name) => (CLIENT_METRICS, name.clone()),
        }
    }

    /// The resources that an answer is about. A broker that does not know a type calls it zero.
    pub(super) fn answered(resource_type: i8, name: String, asked: &[Self]) -> Vec<Self> {
        if resource_type != 0 {
            return Vec::from_iter(Self::from_wire(resource_type, name));
        }
        let is_meant = |it: &&Self| it.first_release().is_some() && it.on_wire().1 == name;
        asked.iter().filter(is_meant).cloned().collect()
    }

    fn from_wire(resource_type: i8, name: String) -> Option<Self> {
        match resource_type {
            TOPIC => Some(Self::Topic(name)),
            BROKER if name.is_empty() => Some(Self::AllBrokers),
            BROKER => name.parse().ok().map(Self::Broker),
            GROUP => Some(Self::Group(name)),
            BROKER_LOGGERS => name.parse().ok().map(Self::BrokerLoggers),
            CLIENT_METRICS => Some(Self::ClientMetrics(name)),
            _ => None,
        }
    }

    pub(super) fn target(&self) -> Result<Target> {
        match self {
            Self::Topic(name) => check_topic_name(name).map(|()| Target::Controller),
            Self::Broker(id) | Self::BrokerLoggers(id) => Ok(Target::Broker(*id)),
            Self::Group(_) | Self::AllBrokers | Self::ClientMetrics(_) => Ok(Target::Controller),
        }
    }

    fn first_release(&self) -> Option<&'static str> {
        match self {
            Self::BrokerLoggers(_) => Some("2.4"),
            Self::ClientMetrics(_) => Some("3.7"),
            Self::Group(_) => Some("4.0"),
            Self::Topic(_) | Self::Broker(_) | Self::AllBrokers => None,
        }
    }

    /// A broker that does not know a type of resource calls the request invalid, and no more.
    pub(super) fn explain(&self, error: Error) -> Error {
        let Some(release) = self.first_release() else { return error };
        if !error.to_string().to_lowercase().contains("resource type") {
            return error;
        }
        error
            .escalate(ErrorKind::Unsupported, "the broker has no such settings")
            .with_advice(format!("it needs at least Kafka {release}"))
    }
}

impl Admin {
    /// The resources of these kinds, in order. It takes Kafka 4.1, or for client metrics alone 3.7.
    /// Cancelling it changes nothing.
    pub async fn list_config_resources(
        &self,
        kinds: impl IntoIterator<Item = ConfigResourceKind>,
    ) -> Result<Vec<ConfigResource>> {
        let types = BTreeSet::from_iter(kinds.into_iter().map(|kind| match kind {
            ConfigResourceKind::Topic => TOPIC,
            ConfigResourceKind::Broker => BROKER,
            ConfigResourceKind::Group => GROUP,
            ConfigResourceKind::BrokerLoggers => BROKER_LOGGERS,
            ConfigResourceKind::ClientMetrics => CLIENT_METRICS,
        }));
        if types.is_empty() {
            // The protocol would take none for all.
            return Ok(Vec::new());
        }
        let request = ListConfigResourcesRequest { resource_types: types.into_iter().collect() };
        self.call("listing config resources").one(Target::AnyBroker, |to| list(to, &request)).await
    }
}

async fn list(
    to: Destination<'_>,
    request: &ListConfigResourcesRequest,
) -> Result<Vec<ConfigResource>> {
    let response = to.send(request).await?;
    to.outcome(ApiKey::ListConfigResources, response.error, None)?;
    let resources = response.config_resources.into_iter().filter_map(|it| {
        // Version 0 gives no type.
        let resource_type = if it.resource_type == 0 { CLIENT_METRICS } else { it.resource_type };
        ConfigResource::from_wire(resource_type, it.resource_name)
    });
    Ok(BTreeSet::from_iter(resources).into_iter().collect())
}
