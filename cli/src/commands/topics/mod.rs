//! `gracchus topics`

mod describe;
mod trim;

use gracchus::admin::{Admin, NewTopic, Results};
use gracchus::{Client, ErrorKind};

use crate::args::topics::{CreateArgs, TopicAction, TopicsArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub async fn run(args: &TopicsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let admin = if args.is_change() { client.admin() } else { client.admin().validate_only() };
    match &args.action {
        None => list(&client, json).await,
        Some(TopicAction::Describe(args)) => describe::run(args, &client, json).await,
        Some(TopicAction::Create(args)) => create(args, &admin).await,
        Some(TopicAction::Grow(args)) => {
            let totals = Vec::from_iter(args.names.iter().map(|name| (name, args.partitions)));
            report("grow", admin.grow_topics_to(totals).await, None)
        }
        Some(TopicAction::Trim(args)) => trim::run(args, &client, json).await,
        Some(TopicAction::Delete(args)) => {
            let excused = args.if_exists.then_some(ErrorKind::UnknownTopic);
            report("delete", admin.delete_topics(&args.names).await, excused)
        }
    }
}

async fn list(client: &Client, json: bool) -> Result<(), Failure> {
    let topics = client.list_topics().await?;
    let rows = topics.iter().map(|t| [t.name().into(), t.partitions().len().into()]).collect();
    Table { columns: ["topic", "partitions"], rows }.print(json).await
}

async fn create(args: &CreateArgs, admin: &Admin) -> Result<(), Failure> {
    let topic = |name: &String| {
        let replicas = args.replica_assignment.iter().map(|replicas| replicas.0.clone());
        let topic = NewTopic::new(name).replicas(replicas);
        let topic = args.partitions.into_iter().fold(topic, NewTopic::partitions);
        let topic = args.replication_factor.into_iter().fold(topic, NewTopic::replication);
        args.set.iter().fold(topic, |topic, config| topic.config(&config.key, &config.value))
    };
    let results = admin.create_topics(args.names.iter().map(topic)).await;
    report("create", results, args.if_not_exists.then_some(ErrorKind::TopicExists))
}

fn report(verb: &str, results: Results<String>, excused: Option<ErrorKind>) -> Result<(), Failure> {
    let mut failures = ItemFailures::default();
    for (name, result) in results {
        if !result.as_ref().is_err_and(|error| Some(error.kind()) == excused) {
            failures.check(format!("{verb} {name:?}"), result);
        }
    }
    failures.finish()
}
