//! `gracchus quotas`

use std::collections::BTreeMap;

use gracchus::admin::{Admin, QuotaChanges, QuotaEntity, QuotaFilter};
use serde_json::Value;

use crate::args::quotas::{DEFAULT_NAME, QuotaAction, QuotasArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;
use crate::stderr;

/// The types of entity that have a column.
const TYPES: [&str; 3] = ["user", "client-id", "ip"];

const KEYS: [&str; 5] = [
    "producer_byte_rate",
    "consumer_byte_rate",
    "request_percentage",
    "controller_mutation_rate",
    "connection_creation_rate",
];

type Quotas = BTreeMap<QuotaEntity, BTreeMap<String, f64>>;

pub async fn run(args: &QuotasArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let admin = cluster.connect().await?.admin();
    match &args.action {
        None => print(&select(&admin, Vec::new(), false).await?, json).await,
        Some(QuotaAction::List { entities, strict }) => {
            print(&select(&admin, entities.each(), *strict).await?, json).await
        }
        Some(QuotaAction::Set { entities, quotas, validate_only }) => {
            let changes = quotas.iter().fold(QuotaChanges::new(), |all, (k, v)| all.set(k, *v));
            let changes = entities.each().into_iter().map(|entity| (entity, changes.clone()));
            let admin = if *validate_only { admin.validate_only() } else { admin };
            alter(&admin, "set", changes).await.1.finish()?;
            if *validate_only {
                stderr::note("the cluster would accept this; nothing was changed");
            } else {
                stderr::note_to_person("the quotas are set");
            }
            Ok(())
        }
        Some(QuotaAction::Delete { entities, keys, execute }) if keys.is_empty() => {
            delete_all(&admin, entities.each(), *execute, json).await
        }
        Some(QuotaAction::Delete { entities, keys, .. }) => {
            let changes = entities.each().into_iter().map(|entity| (entity, without(keys)));
            // Kafka takes the deletion of any key.
            for key in keys.iter().filter(|key| !KEYS.contains(&key.as_str())) {
                tracing::warn!("Kafka has no quota {key:?}, only {}", KEYS.join(", "));
            }
            alter(&admin, "delete", changes).await.1.finish()
        }
    }
}

/// Without entities, it gives all quotas.
async fn select(
    admin: &Admin,
    entities: Vec<QuotaEntity>,
    strict: bool,
) -> Result<Quotas, Failure> {
    let mut filters =
        Vec::from_iter(entities.into_iter().map(|it| QuotaFilter::any().containing(it)));
    filters.extend(filters.is_empty().then(QuotaFilter::any));
    let mut quotas = Quotas::new();
    for filter in filters {
        let filter = if strict { filter.strict() } else { filter };
        quotas.extend(admin.describe_client_quotas(filter).await?);
    }
    Ok(quotas)
}

async fn delete_all(
    admin: &Admin,
    entities: Vec<QuotaEntity>,
    execute: bool,
    json: bool,
) -> Result<(), Failure> {
    let mut quotas = select(admin, entities, true).await?;
    if quotas.is_empty() {
        stderr::note("no quota is set, so there is nothing to delete");
        return Ok(());
    }
    if !execute {
        print(&quotas, json).await?;
        note_not_executed();
        return Ok(());
    }
    let changes = quotas.iter().map(|(entity, values)| (entity.clone(), without(values.keys())));
    let (failed, failures) = alter(admin, "delete", changes).await;
    quotas.retain(|entity, _| !failed.contains(entity));
    print(&quotas, json).await?;
    failures.finish()
}

fn without<'a>(keys: impl IntoIterator<Item = &'a String>) -> QuotaChanges {
    keys.into_iter().fold(QuotaChanges::new(), QuotaChanges::unset)
}

/// Gives the entities that have failed, and why.
async fn alter(
    admin: &Admin,
    verb: &str,
    changes: impl Iterator<Item = (QuotaEntity, QuotaChanges)>,
) -> (Vec<QuotaEntity>, ItemFailures) {
    let (mut failed, mut failures) = (Vec::new(), ItemFailures::default());
    for (entity, result) in admin.alter_client_quotas(changes).await {
        if failures.check(format!("{verb} the quotas of {entity}"), result).is_none() {
            failed.push(entity);
        }
    }
    (failed, failures)
}

async fn print(quotas: &Quotas, json: bool) -> Result<(), Failure> {
    let mut rows = Vec::new();
    for (entity, values) in quotas {
        if entity.parts().any(|(of, _)| !TYPES.contains(&of)) {
            tracing::warn!("the rows have no column for a part of {entity}");
        }
        let name = |wanted| {
            let part = entity.parts().find(|(of, _)| *of == wanted);
            Value::from(part.map(|(_, name)| name.unwrap_or(DEFAULT_NAME)))
        };
        rows.extend(values.iter().map(|(key, value)| {
            let [user, client_id, ip] = TYPES.map(name);
            [user, client_id, ip, key.as_str().into(), number(*value)]
        }));
    }
    // So that a user's rows stay together.
    rows.sort_by_cached_key(|row| (row[0].is_null(), row[0].as_str().map(str::to_owned)));
    Table { columns: ["user", "client_id", "ip", "key", "value"], rows }.print(json).await
}

/// Most quotas are whole numbers. JSON has no NaN, which another client may have set.
fn number(value: f64) -> Value {
    match value as i64 {
        whole if whole as f64 == value => whole.into(),
        _ if value.is_finite() => value.into(),
        _ => value.to_string().into(),
    }
}
