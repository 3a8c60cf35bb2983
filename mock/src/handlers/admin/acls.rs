//! Creating, listing and deleting ACLs.

use kafka_protocol::messages::create_acls_response::AclCreationResult;
use kafka_protocol::messages::delete_acls_response::{
    DeleteAclsFilterResult, DeleteAclsMatchingAcl,
};
use kafka_protocol::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use kafka_protocol::messages::*;

use crate::codes;
use crate::handlers::{Call, Handler, outcome, text};
use crate::state::acls::{Acl, Acls, Filter, MAX_PER_REQUEST};
use crate::state::{Refusal, refuse};

/// The two requests that have a filter give its fields the same names.
macro_rules! filter_of {
    ($asked:expr) => {
        Filter {
            resource_type: $asked.resource_type_filter,
            name: $asked.resource_name_filter.as_deref(),
            pattern_type: $asked.pattern_type_filter,
            principal: $asked.principal_filter.as_deref(),
            host: $asked.host_filter.as_deref(),
            operation: $asked.operation,
            permission: $asked.permission_type,
        }
    };
}

fn find(acls: &Acls, call: &Call<'_>, filter: &Filter<'_>) -> Result<Vec<Acl>, Refusal> {
    call.check()?;
    acls.matching(filter)
}

fn check_count(count: usize) -> Result<(), Refusal> {
    if count <= MAX_PER_REQUEST {
        return Ok(());
    }
    refuse(codes::POLICY_VIOLATION, format!("one request changes at most {MAX_PER_REQUEST} ACLs"))
}

impl Handler for CreateAclsRequest {
    async fn handle(self, call: &Call<'_>) -> CreateAclsResponse {
        let acls = &mut call.shared.state().acls;
        let admitted = call.check().map_err(Refusal::from).and(check_count(self.creations.len()));
        let results = self.creations.iter().map(|asked| {
            let acl = Acl {
                resource_type: asked.resource_type,
                name: asked.resource_name.to_string(),
                pattern_type: asked.resource_pattern_type,
                principal: asked.principal.to_string(),
                host: asked.host.to_string(),
                operation: asked.operation,
                permission: asked.permission_type,
            };
            let (code, message) = outcome(&admitted.clone().and_then(|()| acls.create(acl)));
            AclCreationResult::default().with_error_code(code).with_error_message(message)
        });
        CreateAclsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}

impl Handler for DescribeAclsRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeAclsResponse {
        let found = find(&call.shared.state().acls, call, &filter_of!(self));
        let (code, message) = outcome(&found);
        let found = found.unwrap_or_default();
        let resources = found.chunk_by(|a, b| {
            (a.resource_type, &a.name, a.pattern_type) == (b.resource_type, &b.name, b.pattern_type)
        });
        DescribeAclsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code)
            .with_error_message(message)
            .with_resources(resources.map(resource).collect())
    }
}

fn resource(acls: &[Acl]) -> DescribeAclsResource {
    let entries = acls.iter().map(|acl| {
        AclDescription::default()
            .with_principal(text(&acl.principal))
            .with_host(text(&acl.host))
            .with_operation(acl.operation)
            .with_permission_type(acl.permission)
    });
    DescribeAclsResource::default()
        .with_resource_type(acls[0].resource_type)
        .with_resource_name(text(&acls[0].name))
        .with_pattern_type(acls[0].pattern_type)
        .with_acls(entries.collect())
}

impl Handler for DeleteAclsRequest {
    async fn handle(self, call: &Call<'_>) -> DeleteAclsResponse {
        let acls = &mut call.shared.state().acls;
        // As in Kafka, every filter sees the ACLs as they were before the request.
        let mut doomed = Vec::new();
        let results = self.filters.iter().map(|asked| {
            let found = find(acls, call, &filter_of!(asked))
                .and_then(|found| check_count(doomed.len() + found.len()).map(|()| found));
            let (code, message) = outcome(&found);
            let found = found.unwrap_or_default();
            let matching = found.iter().map(deleted).collect();
            doomed.extend(found);
            DeleteAclsFilterResult::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_matching_acls(matching)
        });
        let results = results.collect();
        doomed.iter().for_each(|acl| acls.remove(acl));
        DeleteAclsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_filter_results(results)
    }
}

fn deleted(acl: &Acl) -> DeleteAclsMatchingAcl {
    DeleteAclsMatchingAcl::default()
        .with_error_message(None)
        .with_resource_type(acl.resource_type)
        .with_resource_name(text(&acl.name))
        .with_pattern_type(acl.pattern_type)
        .with_principal(text(&acl.principal))
        .with_host(text(&acl.host))
        .with_operation(acl.operation)
        .with_permission_type(acl.permission)
}
