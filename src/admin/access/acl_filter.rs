//! A choice of ACLs to describe or to delete.

use gracchus_protocol::messages::admin::DescribeAclsRequest;

use super::{Acl, AclOperation, AclPatternType, AclPermission, AclResource, AclResourceType};

/// Kafka's number for any type, pattern, operation or permission.
const ANY: i8 = 1;
/// Kafka's number for the patterns that apply to a name.
const MATCH: i8 = 2;

/// Selects ACLs. It starts with all of them, and each method narrows that. An [`Acl`] converts into
/// the filter that selects it alone.
///
/// Values are compared as they are: `User:alice` does not select an ACL for `User:*`, and `Read`
/// does not select one for `All`.
///
/// ```
/// use gracchus::admin::{AclFilter, AclResourceType};
///
/// let of_alice = AclFilter::any().principal("User:alice");
/// let on_orders = AclFilter::any().resource_type(AclResourceType::Topic).matching("orders");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use]
pub struct AclFilter {
    resource_type: Option<AclResourceType>,
    resource_name: Option<String>,
    pattern: Pattern,
    principal: Option<String>,
    permission: Option<AclPermission>,
    operation: Option<AclOperation>,
    host: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Pattern {
    Any,
    Match,
    Only(AclPatternType),
}

impl AclFilter {
    /// Every ACL.
    pub fn any() -> Self {
        Self {
            resource_type: None,
            resource_name: None,
            pattern: Pattern::Any,
            principal: None,
            permission: None,
            operation: None,
            host: None,
        }
    }

    /// Those with exactly this type of resource, name and type of pattern.
    pub fn resource(self, resource: AclResource) -> Self {
        let AclResource { resource_type, name, pattern_type } = resource;
        self.resource_type(resource_type).resource_name(name).pattern_type(pattern_type)
    }

    /// Those for this kind of resource.
    pub fn resource_type(self, resource_type: AclResourceType) -> Self {
        Self { resource_type: Some(resource_type), ..self }
    }

    /// Those that have this very name, be it as a whole name or as a prefix.
    pub fn resource_name(self, name: impl Into<String>) -> Self {
        Self { resource_name: Some(name.into()), ..self }
    }

    /// Those with whole names, or those with prefixes.
    pub fn pattern_type(self, pattern_type: AclPatternType) -> Self {
        Self { pattern: Pattern::Only(pattern_type), ..self }
    }

    /// Those that apply to a resource of this name: by the name itself, by a prefix of it, or by
    /// `*`. This is Kafka's pattern type `MATCH`, so it takes the place of any other.
    pub fn matching(self, name: impl Into<String>) -> Self {
        Self { pattern: Pattern::Match, ..self.resource_name(name) }
    }

    /// Those for this principal, such as `User:alice`.
    pub fn principal(self, principal: impl Into<String>) -> Self {
        Self { principal: Some(principal.into()), ..self }
    }

    /// Those that allow, or those that forbid.
    pub fn permission(self, permission: AclPermission) -> Self {
        Self { permission: Some(permission), ..self }
    }

    /// Those for this operation.
    pub fn operation(self, operation: AclOperation) -> Self {
        Self { operation: Some(operation), ..self }
    }

    /// Those for this host.
    pub fn host(self, host: impl Into<String>) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    pub(super) fn on_wire(&self) -> DescribeAclsRequest {
        DescribeAclsRequest {
            resource_type: self.resource_type.map_or(ANY, AclResourceType::code),
            resource_name: self.resource_name.clone(),
            pattern_type: match self.pattern {
                Pattern::Any => ANY,
                Pattern::Match => MATCH,
                Pattern::Only(pattern_type) => pattern_type.code(),
            },
            principal: self.principal.clone(),
            host: self.host.clone(),
            operation: self.operation.map_or(ANY, AclOperation::code),
            permission_type: self.permission.map_or(ANY, AclPermission::code),
        }
    }
}

impl From<Acl> for AclFilter {
    fn from(Acl { resource, principal, permission, operation, host }: Acl) -> Self {
        let filter = Self::any().resource(resource).principal(principal).host(host);
        filter.permission(permission).operation(operation)
    }
}
