//! CreateAcls, DescribeAcls and DeleteAcls.

use crate::{ErrorCode, Throttle};

/// Users as resources, and the operations on their tokens, came with version 3 (KIP-373). An older
/// broker closes the connection when it meets them.
pub fn acl_needs_version_3(resource_type: i8, operation: i8) -> bool {
    resource_type >= 7 || operation >= 13
}

structures! {
    pub struct CreateAclsRequest { creations: Vec<AclCreation> }
    pub struct AclCreation {
        resource_type: i8,
        resource_name: String,
        pattern_type: i8,
        principal: String,
        host: String,
        operation: i8,
        permission_type: i8,
    }

    /// Its results are in the order of the request.
    pub struct CreateAclsResponse { throttle: Throttle<1>, results: Vec<CreatedAcl> }
    pub struct CreatedAcl { error: Option<ErrorCode>, message: Option<String> }
}
request!(CreateAcls: CreateAclsRequest => CreateAclsResponse, 1..=3,
needs version 3 if |request| {
    request.creations.iter().any(|acl| acl_needs_version_3(acl.resource_type, acl.operation))
});

structures! {
    pub struct DescribeAclsRequest {
        resource_type: i8,
        resource_name: Option<String>,
        pattern_type: i8,
        principal: Option<String>,
        host: Option<String>,
        operation: i8,
        permission_type: i8,
    }

    pub struct DescribeAclsResponse {
        throttle: Throttle<1>,
        error: Option<ErrorCode>,
        message: Option<String>,
        resources: Vec<ResourceAcls>,
    }
    pub struct ResourceAcls {
        resource_type: i8,
        resource_name: String,
        pattern_type: i8,
        acls: Vec<DescribedAcl>,
    }
    pub struct DescribedAcl { principal: String, host: String, operation: i8, permission_type: i8 }
}
request!(DescribeAcls: DescribeAclsRequest => DescribeAclsResponse, 1..=3,
    needs version 3 if |filter| acl_needs_version_3(filter.resource_type, filter.operation));

structures! {
    /// A filter has the very fields of a request to describe.
    pub struct DeleteAclsRequest { filters: Vec<DescribeAclsRequest> }

    /// Its results are in the order of the request.
    pub struct DeleteAclsResponse { throttle: Throttle<1>, filter_results: Vec<FilterResult> }
    pub struct FilterResult {
        error: Option<ErrorCode>,
        message: Option<String>,
        matching_acls: Vec<DeletedAcl>,
    }
    pub struct DeletedAcl {
        error: Option<ErrorCode>,
        message: Option<String>,
        resource_type: i8,
        resource_name: String,
        pattern_type: i8,
        principal: String,
        host: String,
        operation: i8,
        permission_type: i8,
    }
}
request!(DeleteAcls: DeleteAclsRequest => DeleteAclsResponse, 1..=3,
needs version 3 if |request| {
    request.filters.iter().any(|it| acl_needs_version_3(it.resource_type, it.operation))
});
