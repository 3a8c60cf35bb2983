//! Listing and changing the quotas of clients.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::{
    alter_client_quotas_response as altered, describe_client_quotas_response as described, *,
};

use super::repeated;
use crate::codes::INVALID_REQUEST;
use crate::handlers::{Call, Handler, outcome, text};
use crate::state::quotas::{Entity, Values, Wanted};
use crate::state::{Refusal, refuse};

const EXACT: i8 = 0;
const DEFAULT: i8 = 1;
const ANY: i8 = 2;

impl Handler for DescribeClientQuotasRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeClientQuotasResponse {
        let entries = describe(&self, call);
        let (code, message) = outcome(&entries);
        DescribeClientQuotasResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code)
            .with_error_message(message)
            .with_entries(entries.ok())
    }
}

fn describe(
    request: &DescribeClientQuotasRequest,
    call: &Call<'_>,
) -> Result<Vec<described::EntryData>, Refusal> {
    call.check()?;
    let filter = request.components.iter().map(wanted).collect::<Result<Vec<_>, _>>()?;
    let state = call.shared.state();
    Ok(state.quotas.matching(&filter, request.strict)?.into_iter().map(entry).collect())
}

fn wanted(component: &ComponentData) -> Result<(&str, Wanted<'_>), Refusal> {
    let wanted = match (component.match_type, component._match.as_deref()) {
        (EXACT, name @ Some(_)) | (DEFAULT, name @ None) => Wanted::Name(name),
        (ANY, None) => Wanted::Any,
        _ => return refuse(INVALID_REQUEST, "a filter has a name only if it matches exactly"),
    };
    Ok((&component.entity_type, wanted))
}

fn entry((entity, values): (&Entity, &Values)) -> described::EntryData {
    let entity = entity.iter().map(|(kind, name)| {
        described::EntityData::default()
            .with_entity_type(text(kind))
            .with_entity_name(name.as_deref().map(text))
    });
    let values = values
        .iter()
        .map(|(key, value)| described::ValueData::default().with_key(text(key)).with_value(*value));
    described::EntryData::default().with_entity(entity.collect()).with_values(values.collect())
}

impl Handler for AlterClientQuotasRequest {
    async fn handle(self, call: &Call<'_>) -> AlterClientQuotasResponse {
        let quotas = &mut call.shared.state().quotas;
        let (repeated, mut seen) = (repeated(self.entries.iter().map(entity_of)), BTreeSet::new());
        let entries = self.entries.iter().filter(|it| seen.insert(entity_of(it))).map(|asked| {
            let entity = entity_of(asked);
            let changes = asked.ops.iter().map(|op| (&*op.key, (!op.remove).then_some(op.value)));
            let result = call.check().map_err(Refusal::from).and_then(|()| {
                if repeated.contains(&entity) {
                    return refuse(INVALID_REQUEST, "the entity is given twice");
                }
                quotas.alter(entity, &changes.collect::<Vec<_>>(), self.validate_only)
            });
            let (code, message) = outcome(&result);
            let entity = asked.entity.iter().map(|part| {
                altered::EntityData::default()
                    .with_entity_type(part.entity_type.clone())
                    .with_entity_name(part.entity_name.clone())
            });
            altered::EntryData::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_entity(entity.collect())
        });
        AlterClientQuotasResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_entries(entries.collect())
    }
}

fn entity_of(entry: &alter_client_quotas_request::EntryData) -> Entity {
    let names = entry
        .entity
        .iter()
        .map(|part| (part.entity_type.to_string(), part.entity_name.as_deref().map(str::to_owned)));
    names.collect()
}
