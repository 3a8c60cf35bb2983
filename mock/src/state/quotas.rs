//! The quotas of clients. They are stored, and throttle nobody.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::{Refusal, refuse};
use crate::codes::{self, INVALID_REQUEST};

const TYPES: [&str; 3] = ["user", "client-id", IP];
const IP: &str = "ip";

/// The name for each type, where `None` is the default.
pub(crate) type Entity = BTreeMap<String, Option<String>>;
pub(crate) type Values = BTreeMap<String, f64>;

/// What a filter wants of an entity's name of one type.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Name(Option<&'a str>),
    Any,
}

#[derive(Debug, Default)]
pub(crate) struct Quotas(BTreeMap<Entity, Values>);

impl Quotas {
    /// Makes all of the changes or none. A value of `None` removes its key.
    pub fn alter(
        &mut self,
        entity: Entity,
        changes: &[(&str, Option<f64>)],
        validate_only: bool,
    ) -> Result<(), Refusal> {
        check_entity(&entity)?;
        let mut values = self.0.get(&entity).cloned().unwrap_or_default();
        let mut seen = BTreeSet::new();
        for &(key, value) in changes {
            if !seen.insert(key) {
                return refuse(INVALID_REQUEST, format!("the quota {key} is given twice"));
            }
            match value {
                Some(value) => {
                    check_value(entity.contains_key(IP), key, value)?;
                    values.insert(key.to_owned(), value)
                }
                None => values.remove(key),
            };
        }
        match (validate_only, values.is_empty()) {
            (true, _) => {}
            (false, true) => _ = self.0.remove(&entity),
            (false, false) => _ = self.0.insert(entity, values),
        }
        Ok(())
    }

    /// A strict filter leaves out the entities that have a type which it does not name.
    pub fn matching(
        &self,
        filter: &[(&str, Wanted<'_>)],
        is_strict: bool,
    ) -> Result<Vec<(&Entity, &Values)>, Refusal> {
        let mut types = BTreeSet::new();
        for &(kind, _) in filter {
            if kind.is_empty() || !types.insert(kind) {
                return refuse(INVALID_REQUEST, "an entity type is empty or is given twice");
            }
            if !TYPES.contains(&kind) {
                return refuse(
                    codes::UNSUPPORTED_VERSION,
                    format!("no entity type is called {kind}"),
                );
            }
        }
        if types.contains(IP) && types.len() > 1 {
            return refuse(
                INVALID_REQUEST,
                "an address cannot be combined with a user or client id",
            );
        }
        let matches = |entity: &Entity| {
            (!is_strict || entity.len() == filter.len())
                && filter.iter().all(|&(kind, wanted)| match (entity.get(kind), wanted) {
                    (Some(name), Wanted::Name(wanted)) => name.as_deref() == wanted,
                    (name, _) => name.is_some(),
                })
        };
        Ok(self.0.iter().filter(|(entity, _)| matches(entity)).collect())
    }
}

fn check_entity(entity: &Entity) -> Result<(), Refusal> {
    // Kafka takes any name that it can resolve, and we resolve none.
    let is_address = |name: &str| name == "localhost" || name.parse::<IpAddr>().is_ok();
    let flaw = match entity.get(IP) {
        _ if entity.is_empty() => "the entity is empty",
        _ if entity.keys().any(|kind| !TYPES.contains(&kind.as_str())) => {
            "an entity's types are user, client-id and ip"
        }
        _ if entity.values().flatten().any(String::is_empty) => "an entity's name is empty",
        Some(_) if entity.len() > 1 => "an address cannot be combined with a user or client id",
        Some(Some(name)) if !is_address(name) => "the entity's name is not an IP address",
        _ => return Ok(()),
    };
    refuse(INVALID_REQUEST, flaw)
}

fn check_value(is_address: bool, key: &str, value: f64) -> Result<(), Refusal> {
    let largest_whole = match (is_address, key) {
        (false, "producer_byte_rate" | "consumer_byte_rate") => Some(i64::MAX as f64),
        (false, "request_percentage" | "controller_mutation_rate") => None,
        (true, "connection_creation_rate") => Some(i32::MAX.into()),
        _ => return refuse(INVALID_REQUEST, format!("this entity has no quota called {key}")),
    };
    if value <= 0.0 {
        refuse(INVALID_REQUEST, format!("the quota {key} must be greater than 0"))
    } else if let Some(largest) = largest_whole.filter(|&it| value > it || value.fract() != 0.0) {
        refuse(INVALID_REQUEST, format!("the quota {key} must be a whole number up to {largest}"))
    } else {
        Ok(())
    }
}
