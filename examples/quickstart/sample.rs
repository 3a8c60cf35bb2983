//! Sets the stage: a cluster, and on it a topic of sample orders.

use std::error::Error;
use std::process::ExitCode;

use gracchus::admin::NewTopic;
use gracchus::{Client, ProducerRecord};
use gracchus_mock::Cluster;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ORDERS: [&str; 6] = ["bread", "olives", "figs", "cheese", "honey", "wine"];

/// Calls `demo(bootstrap, topic)` on the cluster that the environment names, or an embedded one.
pub async fn with_topic(demo: impl AsyncFnOnce(&str, &str) -> gracchus::Result<()>) -> ExitCode {
    let outcome = match std::env::var("KAFKA_BOOTSTRAP_SERVERS") {
        Ok(bootstrap) if !bootstrap.is_empty() => {
            println!("Using the cluster at {bootstrap}");
            on_cluster(&bootstrap, demo).await
        }
        _ => on_embedded_broker(demo).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn on_embedded_broker(
    demo: impl AsyncFnOnce(&str, &str) -> gracchus::Result<()>,
) -> Result<()> {
    let cluster = Cluster::start(1).await?;
    println!("Started an embedded broker at {}", cluster.bootstrap());
    on_cluster(&cluster.bootstrap(), demo).await
}

pub async fn on_cluster(
    bootstrap: &str,
    demo: impl AsyncFnOnce(&str, &str) -> gracchus::Result<()>,
) -> Result<()> {
    let client = Client::connect(bootstrap).await?;
    let admin = client.admin();

    let topic = format!("gracchus-quickstart-{:08x}", fastrand::u32(..));
    // Brokers before Kafka 2.4 have no default to fall back on.
    let replicas = admin.describe_cluster().await?.brokers().len().min(3) as i16;
    let new_topic = NewTopic::new(&topic).partitions(1).replication(replicas);
    admin.create_topics([new_topic]).await.all()?;
    let outcome = async {
        write_orders(&client, &topic).await?;
        println!("Wrote {} orders to the new topic {topic}", ORDERS.len());
        demo(bootstrap, &topic).await
    }
    .await;
    let deletion = admin.delete_topics([&topic]).await.all().map(drop);
    if deletion.is_ok() {
        println!("\nDeleted the topic");
    }
    Ok(outcome.and(deletion)?)
}

async fn write_orders(client: &Client, topic: &str) -> gracchus::Result<()> {
    let producer = client.producer().build()?;
    for order in ORDERS {
        producer.send(ProducerRecord::to(topic).value(order)).await?;
    }
    producer.close().await
}
