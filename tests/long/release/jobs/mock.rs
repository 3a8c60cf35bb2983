//! Writes the lines of standard input to the embedded broker, and prints what a client reads there.

use gracchus::{Client, ProducerRecord, Start, Stop};
use gracchus_mock::Cluster;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cluster = Cluster::start(3).await?;
    cluster.create_topic("lines", 1);
    let client = Client::connect(cluster.bootstrap()).await?;
    let producer = client.producer().build()?;
    for line in std::io::stdin().lines() {
        producer.send(ProducerRecord::to("lines").value(&line?)).await?;
    }
    producer.close().await?;

    let consumer = client.consumer().start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = consumer.assign_topics(["lines"])?;
    while let Some(record) = consumer.recv().await? {
        println!("{}", String::from_utf8_lossy(record.value().unwrap_or_default()));
    }
    Ok(consumer.close().await?)
}
