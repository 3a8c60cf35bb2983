//! From the flags to the ACLs that they add, or to the filters that they stand for.

use std::collections::BTreeSet;
use std::net::IpAddr;

use gracchus::admin::{
    Acl, AclFilter, AclOperation, AclPatternType, AclPermission, AclResource, AclResourceType,
};

use super::word;
use crate::args::acls::{AclFlags, AclSelection, Pattern};
use crate::failure::Failure;

pub fn acls(flags: &AclFlags) -> Result<Vec<Acl>, Failure> {
    let resources = resources(flags)?;
    if resources.is_empty() {
        return Err(Failure::usage("name a resource, as with --topic, --group or --cluster"));
    }
    let hosts = Result::<Vec<_>, _>::from_iter(flags.host.iter().map(|host| new_host(host)))?;
    let hosts = if hosts.is_empty() { vec!["*".to_owned()] } else { hosts };
    let mut acls = Vec::new();
    for (resource, operations) in resources {
        let resource = with_pattern(resource, flags.pattern)?;
        check_operations(resource.resource_type(), &operations)?;
        for (principal, host) in pairs(&flags.principal, &hosts) {
            acls.extend(operations.iter().map(|operation| {
                let acl = match flags.permission {
                    Some(AclPermission::Deny) => Acl::deny,
                    _ => Acl::allow,
                };
                acl(principal, *operation, resource.clone()).for_host(host)
            }));
        }
    }
    Ok(acls)
}

pub fn filters(selection: &AclSelection) -> Result<Vec<AclFilter>, Failure> {
    let AclSelection { flags, resource_type } = selection;
    let (resources, is_shorthand) = (resources(flags)?, flags.producer || flags.consumer);
    let has_no_names = resources.is_empty();
    if flags.pattern == Some(Pattern::Match) && has_no_names {
        return Err(Failure::usage("--pattern match takes a name, as in --topic orders"));
    }
    // Together they would select more than either, where a second flag reads as narrowing.
    if !resources.is_empty() && !resource_type.is_empty() {
        return Err(Failure::usage("--resource-type selects every name, so it takes none"));
    }
    let pattern = |filter: AclFilter| match flags.pattern {
        Some(Pattern::Literal) => filter.pattern_type(AclPatternType::Literal),
        Some(Pattern::Prefixed) => filter.pattern_type(AclPatternType::Prefixed),
        _ => filter,
    };
    let mut filters = Vec::new();
    if has_no_names {
        let of_types =
            narrow(vec![pattern(AclFilter::any())], resource_type, AclFilter::resource_type);
        filters = narrow(of_types, &flags.operation, AclFilter::operation);
    }
    for (resource, operations) in resources {
        let of_type = AclFilter::any().resource_type(resource.resource_type());
        let filter = match flags.pattern {
            Some(Pattern::Match) => of_type.matching(resource.name()),
            _ if resource.resource_type() == AclResourceType::Cluster => pattern(of_type),
            _ => pattern(of_type.resource_name(resource.name())),
        };
        filters.extend(narrow(vec![filter], &operations, AclFilter::operation));
    }
    // Taking away a producer's rights must not lift a ban.
    let permission = flags.permission.or(is_shorthand.then_some(AclPermission::Allow));
    let hosts = flags.host.iter().flat_map(|host| [Some(host.clone()), as_kafka_spells(host)]);
    let hosts = Vec::from_iter(BTreeSet::from_iter(hosts.flatten()));
    let filters = narrow(filters, permission.as_slice(), AclFilter::permission);
    Ok(narrow(narrow(filters, &flags.principal, AclFilter::principal), &hosts, AclFilter::host))
}

/// Each filter with each value. Without values, the filters stay as wide as they are.
fn narrow<T: Clone>(
    filters: Vec<AclFilter>,
    values: &[T],
    by: impl Fn(AclFilter, T) -> AclFilter,
) -> Vec<AclFilter> {
    if values.is_empty() {
        return filters;
    }
    pairs(&filters, values).map(|(filter, value)| by(filter.clone(), value.clone())).collect()
}

fn pairs<'a, A, B>(left: &'a [A], right: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    left.iter().flat_map(move |a| right.iter().map(move |b| (a, b)))
}

/// Each resource that is named, with the operations that are given for it.
fn resources(flags: &AclFlags) -> Result<Vec<(AclResource, Vec<AclOperation>)>, Failure> {
    use AclResourceType::*;
    let named = [
        (Topic, &flags.topic),
        (Group, &flags.group),
        (TransactionalId, &flags.transactional_id),
        (DelegationToken, &flags.delegation_token),
        (User, &flags.token_owner),
    ];
    let named = (named.into_iter())
        .flat_map(|(of, names)| names.iter().map(move |name| AclResource::new(of, name)));
    let resources = named.chain((flags.cluster || flags.idempotent).then(AclResource::cluster));
    resources.map(|it| operations(flags, it.resource_type()).map(|given| (it, given))).collect()
}

fn operations(flags: &AclFlags, of: AclResourceType) -> Result<Vec<AclOperation>, Failure> {
    use AclOperation::*;
    use AclResourceType::*;
    if !flags.producer && !flags.consumer {
        return Ok(flags.operation.clone());
    }
    let shorthands: [(_, _, &[_]); 5] = [
        (flags.producer, Topic, &[Write, Describe, Create]),
        (flags.producer, TransactionalId, &[Write, Describe]),
        (flags.idempotent, Cluster, &[IdempotentWrite]),
        (flags.consumer, Topic, &[Read, Describe]),
        (flags.consumer, Group, &[Read]),
    ];
    let given = shorthands.iter().filter(|(is_given, on, _)| *is_given && *on == of);
    let operations = Vec::from_iter(given.flat_map(|(.., operations)| *operations).copied());
    if operations.is_empty() {
        let shorthand = if flags.producer { "--producer" } else { "--consumer" };
        return Err(Failure::usage(format!("{shorthand} has no operation for a {}", word(of))));
    }
    Ok(operations)
}

/// Kafka would store an operation that its resource does not have, and never use it.
fn check_operations(of: AclResourceType, operations: &[AclOperation]) -> Result<(), Failure> {
    use AclOperation::*;
    if operations.is_empty() {
        return Err(Failure::usage("give --operation, --producer or --consumer"));
    }
    let known: &[_] = match of {
        AclResourceType::Topic => {
            &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs]
        }
        AclResourceType::Group => &[Read, Delete, Describe, DescribeConfigs, AlterConfigs],
        AclResourceType::Cluster => &[
            Create,
            Alter,
            Describe,
            ClusterAction,
            DescribeConfigs,
            AlterConfigs,
            IdempotentWrite,
        ],
        AclResourceType::TransactionalId => &[Write, Describe, TwoPhaseCommit],
        AclResourceType::User => &[CreateTokens, DescribeTokens],
        _ => &[Describe],
    };
    let Some(odd) = operations.iter().find(|it| **it != All && !known.contains(it)) else {
        return Ok(());
    };
    let (of, odd, known) = (word(of), word(odd), Vec::from_iter(known.iter().map(word)).join(", "));
    Err(Failure::usage(format!("a {of} has no operation {odd}, only {known}")))
}

fn with_pattern(resource: AclResource, pattern: Option<Pattern>) -> Result<AclResource, Failure> {
    let (name, of) = (resource.name(), resource.resource_type());
    let is_prefix = pattern == Some(Pattern::Prefixed) && of != AclResourceType::Cluster;
    if matches!(pattern, Some(Pattern::Match | Pattern::Any)) {
        return Err(Failure::usage("the --pattern of a new ACL is literal or prefixed"));
    }
    // Only a topic's name can never hold a star.
    if (of == AclResourceType::Topic && name != "*" && name.contains('*'))
        || (is_prefix && name == "*")
    {
        return Err(Failure::usage(format!(
            "{name:?} matches nothing: * is a wildcard only as a whole literal name, and a prefix \
             is given without it, with --pattern prefixed"
        )));
    }
    let is_legal = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    if of == AclResourceType::Topic && name != "*" && !name.chars().all(is_legal) {
        return Err(Failure::usage(format!(
            "{name:?} cannot be the name of a topic; give each topic a --topic of its own"
        )));
    }
    if name != "*" && name.ends_with('*') {
        tracing::warn!("the * in {name:?} is no wildcard; for a prefix, use --pattern prefixed");
    }
    Ok(if is_prefix { resource.prefixed() } else { resource })
}

/// Kafka would store a host's name, which then matches no connection.
fn new_host(host: &str) -> Result<String, Failure> {
    let is_range = host.split_once('/').is_some_and(|(first, _)| first.parse::<IpAddr>().is_ok());
    let host_as_given = (host == "*" || is_range).then(|| host.to_owned());
    (host_as_given.or_else(|| as_kafka_spells(host)))
        .ok_or_else(|| Failure::usage(format!("--host takes an IP address or *, not {host:?}")))
}

/// Brokers compare the text, and write an IPv6 address with all its groups.
fn as_kafka_spells(address: &str) -> Option<String> {
    Some(match address.parse::<IpAddr>().ok()?.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => address.segments().map(|group| format!("{group:x}")).join(":"),
    })
}
