use std::collections::BTreeSet;

use gracchus::ErrorKind;
use gracchus::admin::AclOperation::*;
use gracchus::admin::{
    Acl, AclFilter, AclOperation, AclPatternType, AclPermission, AclResource, AclResourceType,
    Admin, NewTopic,
};
use serde_json::json;
use test_support::kafka::oracle::{ask, unique_name};
use test_support::kafka::*;

use super::{OPEN, WITH_LOGIN, log_in, superuser, unsigned};

real_only!(
    java_reads_our_acls_and_we_read_its,
    filters_select_and_delete_as_they_say,
    authorized_operations_follow_the_acls_as_java_sees_them,
    acls_need_an_authorizer_and_the_right_to_alter_the_cluster,
);

fn unique_principal() -> String {
    format!("User:{}", unique_name("user"))
}

fn words(acl: &Acl) -> [String; 7] {
    let resource = acl.resource();
    [
        resource.resource_type().to_string(),
        resource.name().to_owned(),
        resource.pattern_type().to_string(),
        acl.principal().to_owned(),
        acl.permission().to_string(),
        acl.operation().to_string(),
        acl.host().to_owned(),
    ]
}

/// Every type of resource, pattern, permission and operation that this Kafka has.
fn of_every_kind(kafka: &RealKafka, principal: &str) -> Vec<Acl> {
    let name = "größe, \"=\"";
    let mut resources = vec![
        AclResource::topic("*"),
        AclResource::topic("logs-").prefixed(),
        AclResource::group(name),
        AclResource::cluster(),
        AclResource::transactional_id(name).prefixed(),
        AclResource::new(AclResourceType::DelegationToken, name),
    ];
    let mut operations = vec![All, Read, Write, Create, Delete, Alter, Describe, ClusterAction];
    operations.extend([DescribeConfigs, AlterConfigs, IdempotentWrite]);
    if kafka.is_at_least(3, 3) {
        resources.push(AclResource::new(AclResourceType::User, "User:someone"));
        operations.extend([CreateTokens, DescribeTokens]);
    }
    operations.extend(kafka.is_at_least(4, 1).then_some(TwoPhaseCommit));
    let allowed =
        operations.into_iter().map(|it| Acl::allow(principal, it, AclResource::group("g")));
    let denied =
        resources.into_iter().map(|it| Acl::deny(principal, All, it).for_host("127.0.0.1"));
    BTreeSet::from_iter(allowed.chain(denied)).into_iter().collect()
}

async fn await_acls(admin: &Admin, principal: &str, expected: &[Acl]) {
    let filter = AclFilter::any().principal(principal);
    eventually("the ACLs", async || admin.describe_acls(filter.clone()).await.unwrap() == expected)
        .await;
}

async fn java_reads_our_acls_and_we_read_its(kafka: RealKafka) {
    let (admin, ours, theirs) = (superuser().await, unique_principal(), unique_principal());
    let acls = of_every_kind(&kafka, &ours);
    assert_eq!(admin.create_acls(acls.clone()).await.all().unwrap().len(), acls.len());
    await_acls(&admin, &ours, &acls).await;
    let read = ask(&OPEN, "describe_acls", json!({"principal": ours})).await;
    let read: BTreeSet<[String; 7]> = serde_json::from_value(read).unwrap();
    assert_eq!(read, acls.iter().map(words).collect());

    // Each ACL is a filter for itself alone.
    let deleted = admin.delete_acls(acls.clone()).await.all().unwrap();
    acls.iter().for_each(|acl| assert_eq!(deleted[&acl.clone().into()], std::slice::from_ref(acl)));
    await_acls(&admin, &ours, &[]).await;
    assert_eq!(ask(&OPEN, "describe_acls", json!({"principal": ours})).await, json!([]));

    let acls = of_every_kind(&kafka, &theirs);
    ask(&OPEN, "create_acls", json!({"acls": Vec::from_iter(acls.iter().map(words))})).await;
    await_acls(&admin, &theirs, &acls).await;
    let filter = AclFilter::any().principal(&theirs);
    assert_eq!(admin.delete_acls([filter.clone()]).await.all().unwrap()[&filter], acls);
}

async fn filters_select_and_delete_as_they_say(_: RealKafka) {
    let (admin, principal) = (superuser().await, unique_principal());
    let acls = [
        Acl::allow(&principal, Describe, AclResource::topic("*")),
        Acl::allow(&principal, Read, AclResource::topic("ord").prefixed()),
        Acl::deny(&principal, Write, AclResource::topic("orders")).for_host("127.0.0.1"),
        Acl::allow(&principal, Read, AclResource::topic("orders").prefixed()),
        Acl::allow(&principal, Read, AclResource::topic("other")),
        Acl::allow(&principal, Read, AclResource::group("orders")),
    ];
    admin.create_acls(acls.clone()).await.all().unwrap();
    await_acls(&admin, &principal, &acls).await;

    let own = || AclFilter::any().principal(&principal);
    let on_orders = own().resource_type(AclResourceType::Topic).matching("orders");
    for (filter, expected) in [
        (on_orders.clone(), &[0, 1, 2, 3][..]),
        (own().resource_name("orders"), &[2, 3, 5]),
        (own().resource(AclResource::topic("orders")), &[2]),
        (own().pattern_type(AclPatternType::Prefixed), &[1, 3]),
        (own().resource_type(AclResourceType::Group), &[5]),
        (own().permission(AclPermission::Deny), &[2]),
        (own().operation(Describe), &[0]),
        (own().host("127.0.0.1"), &[2]),
    ] {
        let expected = Vec::from_iter(expected.iter().map(|at| acls[*at].clone()));
        assert_eq!(admin.describe_acls(filter.clone()).await.unwrap(), expected, "{filter:?}");
    }

    let idle = own().operation(Alter);
    let deleted = admin.delete_acls([on_orders.clone(), idle.clone()]).await.all().unwrap();
    assert_eq!((&deleted[&on_orders][..], &deleted[&idle][..]), (&acls[..4], &[][..]));
    await_acls(&admin, &principal, &acls[4..]).await;
    admin.delete_acls([own()]).await.all().unwrap();
}

async fn authorized_operations_follow_the_acls_as_java_sees_them(_: RealKafka) {
    let (admin, name) = (superuser().await, unique_name("user"));
    let (principal, absent) = (format!("User:{name}"), format!("{name}-absent"));
    admin.create_topics([NewTopic::new(&name).partitions(1).replication(1)]).await.all().unwrap();
    eventually("a group", async || {
        let altered = admin.alter_group_offsets(&name, [((name.as_str(), 0), 0)]).await;
        altered.and_then(|results| results.all()).is_ok()
    })
    .await;
    let (sasl, java_login) = unsigned(&name);
    let user = log_in(sasl).await.unwrap();
    let resources = [AclResource::topic(&name), AclResource::group(&name), AclResource::cluster()];

    let before = user.authorized_operations(resources.clone()).await;
    let before = resources.each_ref().map(|it| before[it].clone().map_err(|error| error.kind()));
    let refused = Err(ErrorKind::Authorization);
    assert_eq!(before, [refused.clone(), refused, Ok(BTreeSet::new())]);

    let acls = [
        Acl::allow(&principal, Write, AclResource::topic(&name).prefixed()),
        Acl::allow(&principal, Read, AclResource::group(&name).prefixed()),
        Acl::allow(&principal, Describe, AclResource::cluster()),
    ];
    admin.create_acls(acls.clone()).await.all().unwrap();
    await_acls(&admin, &principal, &acls).await;
    let expected: [&[AclOperation]; 3] = [&[Write, Describe], &[Read, Describe], &[Describe]];
    let missing =
        [AclResource::topic(&absent), AclResource::group(&absent), AclResource::cluster()];
    for resources in [resources, missing] {
        let told = user.authorized_operations(resources.clone()).await.all().unwrap();
        assert_eq!(resources.map(|it| Vec::from_iter(told[&it].clone())), expected);
    }
    let fields = json!({"client": java_login, "topic": name, "group": name});
    let names = expected.map(|all| Vec::from_iter(all.iter().map(AclOperation::to_string)));
    assert_eq!(ask(&WITH_LOGIN, "authorized_operations", fields).await, json!(names));

    admin.delete_acls(acls).await.all().unwrap();
    admin.delete_topics([&name]).await.all().unwrap();
}

async fn acls_need_an_authorizer_and_the_right_to_alter_the_cluster(kafka: RealKafka) {
    let acl = Acl::allow(unique_principal(), Read, AclResource::topic("orders"));
    let nobody = log_in(unsigned("nobody").0).await.unwrap();
    for (admin, kind, advice) in [
        (kafka.client().await.admin(), ErrorKind::Broker, "authorizer.class.name"),
        (nobody, ErrorKind::Authorization, "check the cluster's ACLs"),
    ] {
        for error in [
            admin.create_acls([acl.clone()]).await.all().unwrap_err(),
            admin.describe_acls(AclFilter::any()).await.unwrap_err(),
            admin.delete_acls([acl.clone()]).await.all().unwrap_err(),
        ] {
            assert_eq!((error.kind(), error.may_be_written()), (kind, false), "{error}");
            assert_mentions(&error, advice);
        }
    }
}
