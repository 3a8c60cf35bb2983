//! An ACL, and the resource that it protects.

use std::fmt;

use super::{AclOperation, AclPatternType, AclPermission, AclResourceType, split_principal};
use crate::{Error, Result};

/// The only name that Kafka takes for the cluster.
const CLUSTER_NAME: &str = "kafka-cluster";

/// What an [`Acl`] protects: one resource, or all whose names start alike. The name `*` stands for
/// every resource of its type.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AclResource {
    pub(super) resource_type: AclResourceType,
    pub(super) name: String,
    pub(super) pattern_type: AclPatternType,
}

impl AclResource {
    /// The resource of this type and name.
    pub fn new(resource_type: AclResourceType, name: impl Into<String>) -> Self {
        Self { resource_type, name: name.into(), pattern_type: AclPatternType::Literal }
    }

    /// A topic.
    pub fn topic(name: impl Into<String>) -> Self {
        Self::new(AclResourceType::Topic, name)
    }

    /// A group.
    pub fn group(id: impl Into<String>) -> Self {
        Self::new(AclResourceType::Group, id)
    }

    /// The cluster.
    pub fn cluster() -> Self {
        Self::new(AclResourceType::Cluster, CLUSTER_NAME)
    }

    /// A transactional id.
    pub fn transactional_id(id: impl Into<String>) -> Self {
        Self::new(AclResourceType::TransactionalId, id)
    }

    /// Every resource whose name starts with this one's.
    #[must_use]
    pub fn prefixed(self) -> Self {
        Self { pattern_type: AclPatternType::Prefixed, ..self }
    }

    /// The kind of resource.
    pub fn resource_type(&self) -> AclResourceType {
        self.resource_type
    }

    /// Its name, or the prefix.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the name is a whole one or a prefix.
    pub fn pattern_type(&self) -> AclPatternType {
        self.pattern_type
    }

    pub(super) fn from_wire(resource_type: i8, name: String, pattern_type: i8) -> Self {
        let resource_type = AclResourceType::from_code(resource_type);
        Self { resource_type, name, pattern_type: AclPatternType::from_code(pattern_type) }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.name.is_empty() {
            return Err(Error::usage("the name of a resource cannot be empty"));
        }
        if self.resource_type == AclResourceType::Cluster && self.name != CLUSTER_NAME {
            return Err(Error::usage(format!("the cluster's name in ACLs is {CLUSTER_NAME}")));
        }
        Ok(())
    }
}

impl fmt::Display for AclResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pattern_type != AclPatternType::Literal {
            write!(f, "{} ", self.pattern_type)?;
        }
        write!(f, "{} {:?}", self.resource_type, self.name)
    }
}

/// A rule that allows or forbids a principal one operation on a resource.
///
/// A principal has a type and a name, as in `User:alice`. `User:*` stands for every user.
///
/// ```no_run
/// use gracchus::admin::{Acl, AclOperation, AclResource};
///
/// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
/// let resources = [AclResource::topic("orders"), AclResource::group("billing-").prefixed()];
/// let acls = resources.map(|it| Acl::allow("User:alice", AclOperation::Read, it));
/// admin.create_acls(acls).await.all()?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Acl {
    pub(super) resource: AclResource,
    pub(super) principal: String,
    pub(super) permission: AclPermission,
    pub(super) operation: AclOperation,
    pub(super) host: String,
}

impl Acl {
    /// Allows the operation, from any host.
    pub fn allow(
        principal: impl Into<String>,
        operation: AclOperation,
        resource: AclResource,
    ) -> Self {
        let (principal, permission) = (principal.into(), AclPermission::Allow);
        Self { resource, principal, permission, operation, host: "*".to_owned() }
    }

    /// Forbids the operation from any host, whatever other ACLs allow.
    pub fn deny(
        principal: impl Into<String>,
        operation: AclOperation,
        resource: AclResource,
    ) -> Self {
        Self { permission: AclPermission::Deny, ..Self::allow(principal, operation, resource) }
    }

    /// Applies it only to connections from this IP address. Kafka compares the text, so a host
    /// name never matches, and an IPv6 address needs all its groups, as in `0:0:0:0:0:0:0:1`.
    #[must_use]
    pub fn for_host(self, address: impl Into<String>) -> Self {
        Self { host: address.into(), ..self }
    }

    /// What it protects.
    pub fn resource(&self) -> &AclResource {
        &self.resource
    }

    /// Whom it applies to.
    pub fn principal(&self) -> &str {
        &self.principal
    }

    /// Whether it allows or forbids.
    pub fn permission(&self) -> AclPermission {
        self.permission
    }

    /// What it allows or forbids.
    pub fn operation(&self) -> AclOperation {
        self.operation
    }

    /// The address whose connections it applies to, or `*` for all.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub(super) fn check(&self) -> Result<()> {
        self.resource.check()?;
        split_principal(&self.principal)?;
        if self.host.is_empty() {
            return Err(Error::usage("the host of an ACL cannot be empty; * stands for all"));
        }
        Ok(())
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resource, principal, permission, operation, host } = self;
        write!(f, "{permission} {principal:?} to {operation} {resource}")?;
        if host != "*" {
            write!(f, " from {host:?}")?;
        }
        Ok(())
    }
}
