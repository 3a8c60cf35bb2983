//! `gracchus acls`

mod flags;

use std::collections::BTreeSet;
use std::fmt::Display;

use gracchus::admin::{Acl, AclFilter};
use serde_json::Value;

use crate::args::acls::{AclAction, AclFlags, AclSelection, AclsArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &AclsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let filters = match &args.action {
        None => vec![AclFilter::any()],
        Some(AclAction::List(selection)) => flags::filters(selection)?,
        Some(AclAction::Add(flags)) => return add(flags, cluster, json).await,
        Some(AclAction::Delete { selection, execute }) => {
            return delete(selection, *execute, cluster, json).await;
        }
    };
    print(&select(filters, cluster).await?, json).await
}

async fn select(filters: Vec<AclFilter>, cluster: &Cluster) -> Result<BTreeSet<Acl>, Failure> {
    let (admin, mut acls) = (cluster.connect().await?.admin(), BTreeSet::new());
    for filter in filters {
        acls.extend(admin.describe_acls(filter).await?);
    }
    Ok(acls)
}

async fn add(flags: &AclFlags, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let acls = flags::acls(flags)?;
    let (mut added, mut failures) = (BTreeSet::new(), ItemFailures::default());
    for (acl, result) in cluster.connect().await?.admin().create_acls(acls).await {
        added.extend(failures.check(format!("add the ACL {acl}"), result).map(|()| acl));
    }
    if !added.is_empty() {
        print(&added, json).await?;
    }
    failures.finish()
}

async fn delete(
    selection: &AclSelection,
    execute: bool,
    cluster: &Cluster,
    json: bool,
) -> Result<(), Failure> {
    let filters = flags::filters(selection)?;
    if filters == [AclFilter::any()] && selection.flags.pattern.is_none() {
        return Err(Failure::usage("say which ACLs to delete; --pattern any selects all of them"));
    }
    let (mut failures, mut has_failed) = (ItemFailures::default(), false);
    let mut acls = BTreeSet::new();
    if execute {
        for (_, result) in cluster.connect().await?.admin().delete_acls(filters).await {
            has_failed |= result.is_err();
            acls.extend(failures.check("delete ACLs", result).into_iter().flatten());
        }
    } else {
        acls = select(filters, cluster).await?;
    }
    if !acls.is_empty() {
        print(&acls, json).await?;
        if !execute {
            note_not_executed();
        }
    } else if !has_failed {
        stderr::note("no ACL matches, so there is nothing to delete");
    }
    failures.finish()
}

async fn print(acls: &BTreeSet<Acl>, json: bool) -> Result<(), Failure> {
    let row = |acl: &Acl| -> [Value; 7] {
        let resource = acl.resource();
        [
            word(resource.resource_type()).into(),
            resource.name().into(),
            word(resource.pattern_type()).into(),
            acl.principal().into(),
            word(acl.permission()).into(),
            word(acl.operation()).into(),
            acl.host().into(),
        ]
    };
    let columns = ["type", "name", "pattern", "principal", "permission", "operation", "host"];
    Table { columns, rows: acls.iter().map(row).collect() }.print(json).await
}

/// Kafka's name for something, spelled as in our flags.
fn word(name: impl Display) -> String {
    name.to_string().to_lowercase().replace('_', "-")
}
