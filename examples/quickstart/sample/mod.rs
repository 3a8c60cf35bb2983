//! Sets the stage: a cluster, and on it a topic of sample orders.

mod wire;

use std::error::Error;
use std::process::ExitCode;

use gracchus::Client;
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
    // The client is best at saying what is wrong with an address.
    Client::connect(bootstrap).await?;

    let topic = format!("gracchus-quickstart-{:08x}", fastrand::u32(..));
    wire::create_topic(bootstrap, &topic).await?;
    let outcome: Result<()> = async {
        wire::produce(bootstrap, &topic, &ORDERS).await?;
        println!("Wrote {} orders to the new topic {topic}", ORDERS.len());
        Ok(demo(bootstrap, &topic).await?)
    }
    .await;
    let deletion = wire::delete_topic(bootstrap, &topic).await;
    if deletion.is_ok() {
        println!("\nDeleted the topic");
    }
    outcome.and(deletion)
}
