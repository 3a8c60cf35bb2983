//! Reading and changing settings, and listing what has them.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::list_config_resources_response::ConfigResource;
use kafka_protocol::messages::*;

use super::repeated;
use crate::codes::{self, INVALID_REQUEST};
use crate::handlers::{Call, Handler, outcome, text};
use crate::request::Subject;
use crate::state::configs::{Kind, Settings};
use crate::state::share::configs::ShareConfigs;
use crate::state::{Refusal, State, refuse};

const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;
const TYPES_SINCE: i16 = 1;

/// A type's number and a name.
type Resource<'a> = (i8, &'a str);
/// A key, an operation and a value.
type Change<'a> = (&'a str, i8, Option<&'a str>);

fn subject<'a>(resources: impl Iterator<Item = Resource<'a>>) -> Subject {
    Subject::of_topics(resources.filter(|it| it.0 == Kind::Topic as i8).map(|(_, name)| name))
}

fn admit(call: &Call<'_>, (number, name): Resource<'_>) -> Result<Kind, Refusal> {
    call.check_topic(name)?;
    match Kind::from_number(number) {
        None => refuse(INVALID_REQUEST, format!("there is no resource type {number}")),
        Some(Kind::Broker) if name.is_empty() => Ok(Kind::Broker),
        Some(Kind::Broker | Kind::BrokerLogger) if name != call.broker.to_string() => {
            refuse(INVALID_REQUEST, format!("this is broker {}", call.broker))
        }
        Some(Kind::ClientMetrics | Kind::Group) if name.is_empty() => {
            refuse(INVALID_REQUEST, "the resource's name is empty")
        }
        Some(kind) => Ok(kind),
    }
}

/// Kafka's number for where the settings of a resource come from.
fn source(kind: Kind, name: &str) -> i8 {
    match kind {
        Kind::Topic => 1,
        Kind::Broker if name.is_empty() => 3,
        Kind::Broker => 2,
        Kind::BrokerLogger => 6,
        Kind::ClientMetrics => 7,
        Kind::Group => 8,
    }
}

impl Handler for DescribeConfigsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(self.resources.iter().map(|it| (it.resource_type, &*it.resource_name)))
    }

    async fn handle(self, call: &Call<'_>) -> DescribeConfigsResponse {
        let state = call.shared.state();
        let results = self.resources.into_iter().map(|asked| {
            let found = describe(&state, call, &asked, self.include_synonyms);
            let (code, message) = outcome(&found);
            DescribeConfigsResult::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name)
                .with_configs(found.unwrap_or_default())
        });
        DescribeConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

fn describe(
    state: &State,
    call: &Call<'_>,
    asked: &DescribeConfigsResource,
    with_synonyms: bool,
) -> Result<Vec<DescribeConfigsResourceResult>, Refusal> {
    let name = asked.resource_name.as_str();
    let kind = admit(call, (asked.resource_type, name))?;
    let defaults = (kind == Kind::Broker && !name.is_empty()).then_some("");
    // The values of each key, with the one that is in force first.
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for name in [name].into_iter().chain(defaults) {
        for (key, value) in state.settings(kind, name)? {
            let synonym = DescribeConfigsSynonym::default()
                .with_name(text(&key))
                .with_value(Some(text(&value)))
                .with_source(source(kind, name));
            values.entry(text(&key)).or_default().push(synonym);
        }
    }
    let keys = asked.configuration_keys.as_deref().unwrap_or_default();
    values.retain(|key, _| keys.is_empty() || keys.contains(key));
    let entries = values.into_iter().map(|(key, synonyms)| {
        DescribeConfigsResourceResult::default()
            .with_name(key)
            .with_value(synonyms[0].value.clone())
            .with_config_source(synonyms[0].source)
            .with_synonyms(if with_synonyms { synonyms } else { Vec::new() })
    });
    Ok(entries.collect())
}

/// What the two requests that change settings have in common.
struct Alteration<'a> {
    call: &'a Call<'a>,
    repeated: BTreeSet<Resource<'a>>,
    /// Whether the settings that are not named are dropped.
    replaces: bool,
    validate_only: bool,
}

impl Alteration<'_> {
    /// Makes all of the changes or none.
    fn apply(&self, resource: Resource<'_>, changes: Vec<Change<'_>>) -> Result<(), Refusal> {
        let (kind, name) = (admit(self.call, resource)?, resource.1);
        if self.repeated.contains(&resource) || !repeated(changes.iter().map(|it| it.0)).is_empty()
        {
            return refuse(INVALID_REQUEST, "a resource or one of its keys is given twice");
        }
        let mut state = self.call.shared.state();
        let present = state.settings(kind, name)?;
        let mut settings = if self.replaces { Settings::new() } else { present };
        for (key, operation, value) in changes {
            match (operation, value) {
                (SET, Some(value)) => _ = settings.insert(key.to_owned(), value.to_owned()),
                (DELETE, _) => _ = settings.remove(key),
                (APPEND | SUBTRACT, Some(items)) => {
                    kind.edit_list(&mut settings, key, items, operation == APPEND)?;
                }
                _ => {
                    return refuse(INVALID_REQUEST, format!("{key} lacks a value or an operation"));
                }
            }
        }
        if kind == Kind::Group {
            ShareConfigs::check(&settings)?;
        }
        if !self.validate_only {
            state.store_settings(kind, name, settings)?;
        }
        Ok(())
    }
}

impl Handler for IncrementalAlterConfigsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(self.resources.iter().map(|it| (it.resource_type, &*it.resource_name)))
    }

    async fn handle(self, call: &Call<'_>) -> IncrementalAlterConfigsResponse {
        let repeated =
            repeated(self.resources.iter().map(|it| (it.resource_type, &*it.resource_name)));
        let alteration =
            Alteration { call, repeated, replaces: false, validate_only: self.validate_only };
        let responses = self.resources.iter().map(|asked| {
            let changes = asked
                .configs
                .iter()
                .map(|it| (&*it.name, it.config_operation, it.value.as_deref()));
            let resource = (asked.resource_type, &*asked.resource_name);
            let (code, message) = outcome(&alteration.apply(resource, changes.collect()));
            incremental_alter_configs_response::AlterConfigsResourceResponse::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name.clone())
        });
        IncrementalAlterConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(responses.collect())
    }
}

impl Handler for AlterConfigsRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        subject(self.resources.iter().map(|it| (it.resource_type, &*it.resource_name)))
    }

    async fn handle(self, call: &Call<'_>) -> AlterConfigsResponse {
        let repeated =
            repeated(self.resources.iter().map(|it| (it.resource_type, &*it.resource_name)));
        let alteration =
            Alteration { call, repeated, replaces: true, validate_only: self.validate_only };
        let responses = self.resources.iter().map(|asked| {
            let changes = asked.configs.iter().map(|it| (&*it.name, SET, it.value.as_deref()));
            let resource = (asked.resource_type, &*asked.resource_name);
            let (code, message) = outcome(&alteration.apply(resource, changes.collect()));
            alter_configs_response::AlterConfigsResourceResponse::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_resource_type(asked.resource_type)
                .with_resource_name(asked.resource_name.clone())
        });
        AlterConfigsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(responses.collect())
    }
}

impl Handler for ListConfigResourcesRequest {
    async fn handle(self, call: &Call<'_>) -> ListConfigResourcesResponse {
        let response =
            ListConfigResourcesResponse::default().with_throttle_time_ms(call.throttle_ms());
        let kinds: Option<BTreeSet<_>> = match &self.resource_types[..] {
            _ if call.version < TYPES_SINCE => Some([Kind::ClientMetrics].into()),
            [] => Some(Kind::ALL.into()),
            numbers => numbers.iter().map(|&number| Kind::from_number(number)).collect(),
        };
        let kinds = match call.check().and(kinds.ok_or(codes::UNSUPPORTED_VERSION)) {
            Ok(kinds) => kinds,
            Err(code) => return response.with_error_code(code),
        };
        let state = call.shared.state();
        let resources = kinds.into_iter().flat_map(|kind| {
            let resource = ConfigResource::default().with_resource_type(kind as i8);
            names(&state, kind)
                .into_iter()
                .map(move |it| resource.clone().with_resource_name(it.into()))
        });
        response.with_config_resources(resources.collect())
    }
}

fn names(state: &State, kind: Kind) -> Vec<String> {
    match kind {
        Kind::Topic => state.topics.names().cloned().collect(),
        Kind::Broker | Kind::BrokerLogger => {
            state.brokers.running().map(|broker| broker.id.to_string()).collect()
        }
        Kind::ClientMetrics | Kind::Group => state.configs.names(kind).cloned().collect(),
    }
}
