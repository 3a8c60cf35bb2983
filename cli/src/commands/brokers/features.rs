//! `gracchus brokers features`

use std::collections::{BTreeMap, BTreeSet};

use gracchus::admin::{Admin, FeatureUpdate, Features};

use super::check_runs;
use crate::args::brokers::{FeatureChange, NewLevel};
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;

pub async fn run(
    admin: &Admin,
    change: Option<&FeatureChange>,
    broker: Option<i32>,
    json: bool,
) -> Result<(), Failure> {
    let features = match broker {
        Some(id) => {
            check_runs(&admin.describe_cluster().await?, id)?;
            admin.through_broker(id).describe_features().await?
        }
        None => admin.describe_features().await?,
    };
    match change {
        Some(change) => update(admin, &features, change, json).await,
        None => list(&features).print(json).await,
    }
}

fn level_of(features: &Features, name: &str) -> i16 {
    features.finalized().get(name).copied().unwrap_or(0)
}

fn list(features: &Features) -> Table<4> {
    let names = BTreeSet::from_iter(features.supported().keys().chain(features.finalized().keys()));
    let rows = names.into_iter().map(|name| {
        let supported = features.supported().get(name);
        let (min, max) = supported.map(|levels| (*levels.start(), *levels.end())).unzip();
        [name.as_str().into(), level_of(features, name).into(), min.into(), max.into()]
    });
    Table { columns: ["feature", "level", "min", "max"], rows: rows.collect() }
}

async fn update(
    admin: &Admin,
    features: &Features,
    change: &FeatureChange,
    json: bool,
) -> Result<(), Failure> {
    let (levels, execute) = (resolve(features, &change.levels().levels)?, change.levels().execute);
    let updates = levels.iter().map(|(&name, &level)| match change {
        FeatureChange::Upgrade(_) => FeatureUpdate::upgrade(name, level),
        FeatureChange::Downgrade { is_unsafe: false, .. } => {
            FeatureUpdate::safe_downgrade(name, level)
        }
        FeatureChange::Downgrade { .. } => FeatureUpdate::unsafe_downgrade(name, level),
    });
    let admin = if execute { admin.clone() } else { admin.validate_only() };
    let (mut rows, mut failures) = (Vec::new(), ItemFailures::default());
    for (name, result) in admin.update_features(updates).await {
        let (old, new) = (level_of(features, &name), levels[name.as_str()]);
        if failures.check(format_args!("set {name:?} to level {new}"), result).is_some() {
            rows.push([name.into(), old.into(), new.into()]);
        }
    }
    if !rows.is_empty() {
        Table { columns: ["feature", "old", "new"], rows }.print(json).await?;
        if !execute {
            note_not_executed();
        }
    }
    failures.finish()
}

/// One bad name stops all, because the levels of features depend on each other.
fn resolve<'a>(
    features: &Features,
    wanted: &'a [NewLevel],
) -> Result<BTreeMap<&'a str, i16>, Failure> {
    let mut levels = BTreeMap::new();
    for NewLevel { feature, level } in wanted {
        let supported = features.supported().get(feature).ok_or_else(|| {
            Failure::new(format!("there is no feature {feature:?}; `brokers features` lists them"))
        })?;
        if levels.insert(feature.as_str(), level.unwrap_or(*supported.end())).is_some() {
            return Err(Failure::usage(format!("the feature {feature:?} is named twice")));
        }
    }
    Ok(levels)
}
