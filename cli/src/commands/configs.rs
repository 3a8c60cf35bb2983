//! `gracchus configs`

use gracchus::OffsetResetStrategy;
use gracchus::admin::{Admin, ConfigChanges, ConfigResource, ConfigResourceKind, ConfigSource};

use super::brokers::check_runs;
use super::groups::share::{START_CONFIG, start_offsets};
use super::groups::shell_word;
use crate::args::Assignment;
use crate::args::configs::{ConfigsArgs, Kind};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &ConfigsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let Some(name) = &args.name else {
        return list(args.kind, &cluster.connect().await?.admin(), json).await;
    };
    let (resource, changes) = (resource(args.kind, name)?, changes(args)?);
    let admin = cluster.connect().await?.admin();
    if let ConfigResource::Broker(id) | ConfigResource::BrokerLoggers(id) = resource {
        check_runs(&admin.describe_cluster().await?, id)?;
    }
    if !args.has_changes() {
        return show(resource, args, &admin, json).await;
    }
    warn_of_unknown_keys(args, &resource, &admin).await;
    let admin = if args.validate_only { admin.validate_only() } else { admin };
    let mut failures = ItemFailures::default();
    let result = admin.alter_configs([(resource, changes)]).await.all();
    failures.check(format!("change the configs of {name:?}"), result);
    failures.finish()?;
    let start = args.set.iter().rfind(|it| it.key == START_CONFIG);
    if let Some(start) = start.filter(|_| args.kind == Kind::Group && !args.validate_only) {
        follow_new_start(&admin, name, &start.value).await;
    }
    stderr::note_to_person(match args.validate_only {
        true => "the cluster would accept this; nothing was changed",
        false => "the configs are changed",
    });
    Ok(())
}

/// The config is set by now, so nothing here is a failure.
async fn follow_new_start(admin: &Admin, group: &str, start: &str) {
    // Setting it again waits for the brokers. A member that came sooner would skip records.
    if start == "earliest"
        && let Err(error) = admin.set_share_group_start(group, OffsetResetStrategy::Earliest).await
    {
        return tracing::warn!("{START_CONFIG} is set, but may have no effect: {error}");
    }
    let starts = start_offsets(&admin.without_retries(), group).await.unwrap_or_default();
    if starts.values().any(Option::is_some) {
        tracing::warn!(
            "this does not move the group where it has a start offset; `gracchus reset {}` does",
            shell_word(group)
        );
    }
}

fn resource(kind: Kind, name: &str) -> Result<ConfigResource, Failure> {
    let id = || {
        name.trim()
            .parse()
            .map_err(|_| Failure::usage(format!("{name:?} is not the id of a broker")))
    };
    Ok(match kind {
        Kind::Topic => ConfigResource::Topic(name.into()),
        Kind::Broker if name.eq_ignore_ascii_case("default") => ConfigResource::AllBrokers,
        Kind::Broker => ConfigResource::Broker(id()?),
        Kind::Group => ConfigResource::Group(name.into()),
        Kind::BrokerLogger => ConfigResource::BrokerLoggers(id()?),
        Kind::ClientMetrics => ConfigResource::ClientMetrics(name.into()),
    })
}

fn changes(args: &ConfigsArgs) -> Result<ConfigChanges, Failure> {
    let mut changes = ConfigChanges::new();
    for Assignment { key, value } in &args.set {
        changes = changes.set(key, value);
    }
    for key in args.delete.iter().map(|key| key.trim()) {
        if key.contains('=') {
            return Err(Failure::usage("--delete takes a key without a value"));
        }
        if args.set.iter().any(|set| set.key == key) {
            return Err(Failure::usage(format!("{key:?} is both set and deleted")));
        }
        changes = changes.unset(key);
    }
    for Assignment { key, value } in &args.append {
        changes = changes.append(key, value);
    }
    for Assignment { key, value } in &args.subtract {
        changes = changes.subtract(key, value);
    }
    Ok(changes)
}

/// Kafka stores any key for a broker, and takes the deletion of any key. A key that is not listed
/// may still be a plugin's or a listener's, so this only warns.
async fn warn_of_unknown_keys(
    args: &ConfigsArgs,
    resource: &ConfigResource,
    admin: &Admin,
) -> Option<()> {
    let model = match resource {
        ConfigResource::AllBrokers => {
            ConfigResource::Broker(admin.describe_cluster().await.ok()?.brokers().first()?.id())
        }
        other => other.clone(),
    };
    let set = args.set.iter().map(|it| it.key.as_str()).filter(|_| args.kind == Kind::Broker);
    let keys = Vec::from_iter(set.chain(args.delete.iter().map(|key| key.trim())));
    keys.first()?;
    let known = admin.without_retries().describe_configs([model]).await.all().ok()?.pop_first()?.1;
    // A service that lists no defaults does not tell which keys it has.
    known.values().find(|entry| entry.source() == ConfigSource::Default)?;
    for key in
        keys.iter().filter(|key| !known.contains_key(**key) && !key.starts_with("listener.name."))
    {
        tracing::warn!("the broker lists no config {key:?}; check its spelling");
    }
    Some(())
}

async fn show(
    resource: ConfigResource,
    args: &ConfigsArgs,
    admin: &Admin,
    json: bool,
) -> Result<(), Failure> {
    let described = admin.describe_configs([resource]).await.all();
    let name = args.name.as_deref().unwrap_or_default();
    let entries = described
        .map_err(|error| {
            Failure::from(error).about(format!("cannot read the configs of {name:?}"))
        })?
        .into_values()
        .flatten();
    let rows = entries
        .filter(|(_, entry)| entry.is_overridden() || !args.overridden)
        .map(|(key, entry)| [key.into(), entry.value().into(), word_for(entry.source()).into()]);
    Table { columns: ["key", "value", "source"], rows: rows.collect() }.print(json).await
}

fn word_for(source: ConfigSource) -> &'static str {
    match source {
        ConfigSource::Topic => "topic",
        ConfigSource::Group => "group",
        ConfigSource::Broker => "broker",
        ConfigSource::AllBrokers => "all-brokers",
        ConfigSource::BrokerFile => "broker-file",
        ConfigSource::BrokerLogger => "broker-logger",
        ConfigSource::ClientMetrics => "client-metrics",
        ConfigSource::Default => "default",
        _ => "unknown",
    }
}

async fn list(kind: Kind, admin: &Admin, json: bool) -> Result<(), Failure> {
    let kind = match kind {
        Kind::Topic => ConfigResourceKind::Topic,
        Kind::Broker => ConfigResourceKind::Broker,
        Kind::Group => ConfigResourceKind::Group,
        Kind::BrokerLogger => ConfigResourceKind::BrokerLoggers,
        Kind::ClientMetrics => ConfigResourceKind::ClientMetrics,
    };
    let name = |resource| match resource {
        ConfigResource::Topic(name)
        | ConfigResource::Group(name)
        | ConfigResource::ClientMetrics(name) => [name.into()],
        ConfigResource::Broker(id) | ConfigResource::BrokerLoggers(id) => [id.to_string().into()],
        _ => ["default".into()],
    };
    let rows = admin.list_config_resources([kind]).await?.into_iter().map(name).collect();
    Table { columns: ["name"], rows }.print(json).await
}
