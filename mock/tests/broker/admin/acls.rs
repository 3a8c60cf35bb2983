use gracchus_mock::Cluster;
use gracchus_mock::codes::*;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::{CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest};
use kafka_protocol::protocol::StrBytes;

use super::site::{Site, text};

const ANY: i8 = 1;
const MATCH: i8 = 2;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const ALL: i8 = 2;
const READ: i8 = 3;

as_in_kafka!(acls_are_filtered_and_deleted, flawed_acls_are_refused);

fn principal(site: &Site) -> StrBytes {
    format!("User:{}", site.name("user")).into()
}

/// Allows reading a topic.
pub fn acl(principal: StrBytes, name: StrBytes, pattern_type: i8) -> AclCreation {
    AclCreation::default()
        .with_resource_type(2)
        .with_resource_name(name)
        .with_resource_pattern_type(pattern_type)
        .with_principal(principal)
        .with_host(text("*"))
        .with_operation(READ)
        .with_permission_type(3)
}

pub fn every_acl() -> DescribeAclsRequest {
    DescribeAclsRequest::default()
        .with_resource_type_filter(ANY)
        .with_resource_name_filter(None)
        .with_pattern_type_filter(ANY)
        .with_principal_filter(None)
        .with_host_filter(None)
        .with_operation(ANY)
        .with_permission_type(ANY)
}

pub fn deletion(principal: StrBytes, name: Option<StrBytes>) -> DeleteAclsFilter {
    DeleteAclsFilter::default()
        .with_resource_type_filter(ANY)
        .with_resource_name_filter(name)
        .with_pattern_type_filter(MATCH)
        .with_principal_filter(Some(principal))
        .with_host_filter(None)
        .with_operation(ANY)
        .with_permission_type(ANY)
}

async fn create(site: &Site, acls: Vec<AclCreation>) -> Vec<i16> {
    let response = site.call(&CreateAclsRequest::default().with_creations(acls)).await;
    response.results.iter().map(|it| it.error_code).collect()
}

async fn count(site: &Site, filter: DescribeAclsRequest) -> usize {
    let response = site.call(&filter.with_principal_filter(Some(principal(site)))).await;
    response.resources.iter().map(|it| it.acls.len()).sum()
}

async fn acls_are_filtered_and_deleted(site: &Site) {
    let acl = |name, pattern_type| acl(principal(site), site.name(name), pattern_type);
    let acls = vec![
        acl("orders", LITERAL),
        acl("orders", LITERAL),
        acl("orders", LITERAL).with_operation(ALL).with_host(text("127.0.0.1")),
        acl("ord", PREFIXED),
        acl("ord", LITERAL),
        acl("orders", LITERAL).with_resource_type(3).with_permission_type(2),
    ];
    assert_eq!(create(site, acls).await, [NONE; 6]);
    site.eventually(async || count(site, every_acl()).await, 5).await;

    let named = |name, pattern_type| {
        let filter = every_acl().with_pattern_type_filter(pattern_type);
        filter.with_resource_name_filter(Some(site.name(name)))
    };
    for (filter, expected) in [
        (named("orders", ANY), 3),
        (named("orders", MATCH), 4),
        (named("ordinary", MATCH), 1),
        (named("orders", PREFIXED), 0),
        (named("ord", ANY), 2),
        (named("ord", LITERAL), 1),
        (every_acl().with_pattern_type_filter(MATCH), 5),
        (every_acl().with_operation(READ), 4),
        (every_acl().with_host_filter(Some(text("127.0.0.1"))), 1),
        (every_acl().with_resource_type_filter(3), 1),
        (every_acl().with_permission_type(3), 4),
    ] {
        site.check(&filter, count(site, filter.clone()).await, expected);
    }

    let delete = async |names: &[Option<&str>]| {
        let filters = names.iter().map(|it| deletion(principal(site), it.map(|it| site.name(it))));
        let response =
            site.call(&DeleteAclsRequest::default().with_filters(filters.collect())).await;
        Vec::from_iter(response.filter_results.iter().map(|it| it.matching_acls.len()))
    };
    site.check("overlapping", delete(&[Some("ordinary"), Some("ord")]).await, vec![1, 2]);
    site.eventually(async || count(site, every_acl()).await, 3).await;
    site.check("the rest", delete(&[None]).await, vec![3]);
    site.check("again", delete(&[None]).await, vec![0]);
}

async fn flawed_acls_are_refused(site: &Site) {
    let good = || acl(principal(site), site.name("orders"), LITERAL);
    for (flawed, expected) in [
        (good().with_resource_name(text("")), INVALID_REQUEST),
        (good().with_resource_type(4), INVALID_REQUEST),
        (good().with_principal(site.name("no-type")), INVALID_REQUEST),
    ] {
        site.check(&flawed, create(site, vec![flawed.clone(), good()]).await, vec![expected, NONE]);
    }
    site.eventually(async || count(site, every_acl()).await, 1).await;
    site.call(&DeleteAclsRequest::default().with_filters(vec![deletion(principal(site), None)]))
        .await;
}

/// Not on real Kafka, where an ACL for every topic could disturb other tests.
#[tokio::test]
async fn a_wildcard_matches_every_name_and_is_not_enforced() {
    let cluster = Cluster::start(1).await.unwrap();
    let site = &Site::embedded(&cluster);
    let wildcard = acl(principal(site), text("*"), LITERAL);
    let denial = wildcard.clone().with_principal(text("User:*")).with_operation(ALL);
    let vague = wildcard.clone().with_operation(ANY);
    let acls = vec![wildcard, denial.with_permission_type(2), vague];
    assert_eq!(create(site, acls).await, [NONE, NONE, INVALID_REQUEST]);
    let orders = every_acl().with_resource_name_filter(Some(text("orders")));
    assert_eq!(count(site, orders.clone()).await, 0);
    assert_eq!(count(site, orders.with_pattern_type_filter(MATCH)).await, 1);
    site.topic("allowed", 1).await;
    cluster.replace();
    assert_eq!(count(site, every_acl()).await, 0);
}

#[tokio::test]
async fn one_request_deletes_at_most_ten_thousand_acls() {
    let cluster = Cluster::start(1).await.unwrap();
    let site = &Site::embedded(&cluster);
    let acls = (0..101).map(|number| acl(text("User:a"), number.to_string().into(), LITERAL));
    create(site, acls.collect()).await;
    let filters = vec![deletion(text("User:a"), None); 100];
    let results =
        site.call(&DeleteAclsRequest::default().with_filters(filters)).await.filter_results;
    assert_eq!([results[98].error_code, results[99].error_code], [NONE, POLICY_VIOLATION]);
}
