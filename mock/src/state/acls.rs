//! The ACLs. They are stored, and no request is ever checked against them.

use std::collections::BTreeSet;

use super::{Refusal, refuse};
use crate::codes;

/// In a filter, this stands for every resource type, pattern type, operation or permission.
const ANY: i8 = 1;
const CLUSTER: i8 = 4;
const LAST_RESOURCE_TYPE: i8 = 7;
const MATCH: i8 = 2;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const LAST_OPERATION: i8 = 15;
const LAST_PERMISSION: i8 = 3;
/// Kafka's limit on the ACLs that one request creates or deletes.
pub(crate) const MAX_PER_REQUEST: usize = 10_000;

/// An ACL, or with optional texts a filter. The order keeps a resource's ACLs together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Acl<Text = String> {
    pub resource_type: i8,
    pub name: Text,
    pub pattern_type: i8,
    pub principal: Text,
    pub host: Text,
    pub operation: i8,
    pub permission: i8,
}

pub(crate) type Filter<'a> = Acl<Option<&'a str>>;

impl<Text> Acl<Text> {
    fn check_numbers(&self, first: i8, first_pattern_type: i8) -> Result<(), Refusal> {
        let numbers = [
            ("resource type", self.resource_type, first..=LAST_RESOURCE_TYPE),
            ("pattern type", self.pattern_type, first_pattern_type..=PREFIXED),
            ("operation", self.operation, first..=LAST_OPERATION),
            ("permission", self.permission, first..=LAST_PERMISSION),
        ];
        match numbers.into_iter().find(|(_, number, valid)| !valid.contains(number)) {
            Some((what, number, _)) => {
                refuse(codes::INVALID_REQUEST, format!("the {what} cannot be {number}"))
            }
            None => Ok(()),
        }
    }
}

impl Filter<'_> {
    fn matches(&self, acl: &Acl) -> bool {
        let number = |wanted, actual| wanted == ANY || wanted == actual;
        let text = |wanted: Option<&str>, actual: &str| wanted.is_none_or(|it| it == actual);
        let resource = match (self.pattern_type, self.name) {
            (MATCH, None) => true,
            (MATCH, Some(name)) if acl.pattern_type == PREFIXED => name.starts_with(&acl.name),
            (MATCH, Some(name)) => acl.name == name || acl.name == "*",
            (pattern_type, name) => number(pattern_type, acl.pattern_type) && text(name, &acl.name),
        };
        resource
            && number(self.resource_type, acl.resource_type)
            && text(self.principal, &acl.principal)
            && text(self.host, &acl.host)
            && number(self.operation, acl.operation)
            && number(self.permission, acl.permission)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Acls(BTreeSet<Acl>);

impl Acls {
    /// Creating one that exists changes nothing.
    pub fn create(&mut self, acl: Acl) -> Result<(), Refusal> {
        acl.check_numbers(ANY + 1, LITERAL)?;
        let flaw = if acl.resource_type == CLUSTER && acl.name != "kafka-cluster" {
            "the cluster's name in an ACL is kafka-cluster"
        } else if acl.name.is_empty() {
            "the resource's name is empty"
        } else if !acl.principal.contains(':') {
            "a principal is a type and a name with a colon between them, such as User:alice"
        } else {
            self.0.insert(acl);
            return Ok(());
        };
        refuse(codes::INVALID_REQUEST, flaw)
    }

    pub fn matching(&self, filter: &Filter<'_>) -> Result<Vec<Acl>, Refusal> {
        filter.check_numbers(ANY, ANY)?;
        Ok(self.0.iter().filter(|acl| filter.matches(acl)).cloned().collect())
    }

    pub fn remove(&mut self, acl: &Acl) {
        self.0.remove(acl);
    }
}
