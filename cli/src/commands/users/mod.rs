//! `gracchus users`

mod password;

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, ScramChange, ScramMechanism};

use crate::args::users::{UserAction, UsersArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

/// Kafka's error for a user or a password that does not exist.
const RESOURCE_NOT_FOUND: i16 = 91;

pub async fn run(args: &UsersArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let admin = async || cluster.connect().await.map(|client| client.admin());
    match &args.action {
        None => list(&admin().await?, &[], json).await,
        Some(UserAction::List { names }) => list(&admin().await?, names, json).await,
        Some(UserAction::Set { name, password_file, mechanism, iterations }) => {
            let password = password::read(password_file.as_deref()).await?;
            let set =
                |mechanism| ScramChange::set(name, mechanism, &password).iterations(*iterations);
            let changes = mechanisms(*mechanism).into_iter().map(set);
            let mut failures = ItemFailures::default();
            for ((_, mechanism), result) in admin().await?.alter_scram_users(changes).await {
                failures.check(format!("set the {mechanism} password of {name:?}"), result);
            }
            failures.finish()?;
            crate::stderr::note_to_person(format_args!("the password of {name:?} is set"));
            Ok(())
        }
        Some(UserAction::Delete { names, mechanism }) => {
            delete(&admin().await?, names, *mechanism).await
        }
    }
}

/// Both by default, since an old password would otherwise stay valid under the other.
fn mechanisms(chosen: Option<ScramMechanism>) -> Vec<ScramMechanism> {
    chosen.map_or_else(|| vec![ScramMechanism::Sha256, ScramMechanism::Sha512], |it| vec![it])
}

async fn list(admin: &Admin, names: &[String], json: bool) -> Result<(), Failure> {
    let (mut users, mut failures) = (BTreeMap::new(), ItemFailures::default());
    if names.is_empty() {
        users = admin.list_scram_users().await?;
    }
    for (name, result) in admin.describe_scram_users(names).await {
        if is_not_found(&result) {
            failures.add(Failure::new(format!("there is no SCRAM user {name:?}")));
        } else if let Some(mechanisms) = failures.check(format!("describe {name:?}"), result) {
            users.insert(name, mechanisms);
        }
    }
    let rows = users.iter().flat_map(|(name, mechanisms)| {
        (mechanisms.iter())
            .map(|(it, count)| [name.as_str().into(), it.to_string().into(), (*count).into()])
    });
    if names.is_empty() || !users.is_empty() {
        let columns = ["user", "mechanism", "iterations"];
        Table { columns, rows: rows.collect() }.print(json).await?;
    }
    failures.finish()
}

/// It tries each mechanism, since a broker may not know yet which of them a user has.
async fn delete(
    admin: &Admin,
    names: &[String],
    mechanism: Option<ScramMechanism>,
) -> Result<(), Failure> {
    let mut unknown = BTreeSet::from_iter(names);
    let changes = Vec::from_iter(unknown.iter().flat_map(|name| {
        mechanisms(mechanism).into_iter().map(|mechanism| ScramChange::delete(*name, mechanism))
    }));
    let mut failures = ItemFailures::default();
    for ((name, mechanism), result) in admin.alter_scram_users(changes).await {
        if !is_not_found(&result) {
            failures.check(format!("delete the {mechanism} password of {name:?}"), result);
            unknown.remove(&name);
        }
    }
    let kind = mechanism.map_or_else(|| "SCRAM".to_owned(), |it| it.to_string());
    for name in unknown {
        failures.add(Failure::new(format!("there is no {kind} user {name:?}")));
    }
    failures.finish()
}

fn is_not_found<T>(result: &gracchus::Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.code() == Some(RESOURCE_NOT_FOUND))
}
