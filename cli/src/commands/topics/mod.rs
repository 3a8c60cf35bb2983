//! `gracchus topics`

mod describe;
mod trim;

use gracchus::admin::{Admin, NewTopic, Results};
use gracchus::{Client, ErrorKind};

use crate::args::Assignment;
use crate::args::topics::{CreateArgs, TopicAction, TopicsArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &TopicsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let admin = if args.is_change() { client.admin() } else { client.admin().validate_only() };
    match &args.action {
        None | Some(TopicAction::List) => list(&client, json).await,
        Some(TopicAction::Describe(args)) => describe::run(args, &client, json).await,
        Some(TopicAction::Create(args)) => create(args, &admin).await,
        Some(TopicAction::Grow(args)) => {
            let totals = Vec::from_iter(args.names.iter().map(|name| (name, args.partitions)));
            let done = if args.validate_only { "could be grown" } else { "has grown" };
            report(["grow", done], admin.grow_topics_to(totals).await, None)
        }
        Some(TopicAction::Trim(args)) => trim::run(args, &client, json).await,
        Some(TopicAction::Delete(args)) => {
            let excused = args.if_exists.then_some(ErrorKind::UnknownTopic);
            report(["delete", "is deleted"], admin.delete_topics(&args.names).await, excused)
        }
    }
}

async fn list(client: &Client, json: bool) -> Result<(), Failure> {
    let topics = client.list_topics().await?;
    let rows = topics.iter().map(|t| [t.name().into(), t.partitions().len().into()]).collect();
    Table { columns: ["topic", "partitions"], rows }.print(json).await
}

async fn create(args: &CreateArgs, admin: &Admin) -> Result<(), Failure> {
    // One --set may have several values, which look like names. No topic's name has an equals sign.
    let (mut names, mut configs) = (vec![&args.names[0]], Vec::new());
    configs.extend(args.set.iter().map(|config| (config.key.as_str(), config.value.as_str())));
    for word in &args.names[1..] {
        match Assignment::split(word).filter(|_| !args.set.is_empty()) {
            Some(config) => configs.push(config),
            None if word.contains('=') => {
                return Err(Failure::usage("give a config with --set KEY=VALUE"));
            }
            None => names.push(word),
        }
    }
    let topic = |name: &String| {
        let replicas = args.replica_assignment.iter().map(|replicas| replicas.0.clone());
        let topic = NewTopic::new(name).replicas(replicas);
        let topic = args.partitions.into_iter().fold(topic, NewTopic::partitions);
        let topic = args.replication_factor.into_iter().fold(topic, NewTopic::replication);
        configs.iter().fold(topic, |topic, (key, value)| topic.config(*key, *value))
    };
    let results = admin.create_topics(names.into_iter().map(topic)).await;
    let done = if args.validate_only { "could be created" } else { "is created" };
    report(["create", done], results, args.if_not_exists.then_some(ErrorKind::TopicExists))
}

fn report(
    [verb, done]: [&str; 2],
    results: Results<String>,
    excused: Option<ErrorKind>,
) -> Result<(), Failure> {
    let mut failures = ItemFailures::default();
    for (name, result) in results {
        let is_excused = result.as_ref().is_err_and(|error| Some(error.kind()) == excused);
        if !is_excused && failures.check(format!("{verb} {name:?}"), result).is_some() {
            stderr::note_to_person(format_args!("topic {name:?} {done}"));
        }
    }
    failures.finish()
}
