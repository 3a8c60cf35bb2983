//! `gracchus topics`

use gracchus::Client;
use gracchus::admin::NewTopic;

use crate::args::topics::{TopicChange, TopicsArgs};
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::table::Table;

pub async fn run(args: &TopicsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let client = cluster.connect().await?;
    let admin = client.admin();
    let (results, verb) = match &args.change {
        None => return list(&client, json).await,
        Some(TopicChange::Create { name, partitions, replication_factor, .. }) => {
            let mut topic = NewTopic::new(name);
            if let Some(count) = *partitions {
                topic = topic.partitions(count);
            }
            if let Some(factor) = *replication_factor {
                topic = topic.replication(factor);
            }
            (admin.create_topics([topic]).await, "create")
        }
        Some(TopicChange::Delete { name, .. }) => (admin.delete_topics([name]).await, "delete"),
    };
    for (name, result) in results {
        result.map_err(|error| Failure::from(error).about(format!("cannot {verb} {name:?}")))?;
    }
    Ok(())
}

async fn list(client: &Client, json: bool) -> Result<(), Failure> {
    let topics = client.list_topics().await?;
    let rows = topics.iter().map(|t| [t.name().into(), t.partitions().len().into()]).collect();
    Table { columns: ["topic", "partitions"], rows }.print(json).await
}
