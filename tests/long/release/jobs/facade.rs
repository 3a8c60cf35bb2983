//! With rdkafka's API, writes the lines of standard input to a topic, and prints what a group reads.

use std::time::Duration;

use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let topic = std::env::args().nth(1).ok_or("name a topic")?;
    let lines: Vec<String> = std::io::stdin().lines().collect::<Result<_, _>>()?;
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", std::env::var("KAFKA_BOOTSTRAP_SERVERS")?);
    let producer: FutureProducer = config.clone().set("linger.ms", "0").create()?;
    for line in &lines {
        let record = FutureRecord::<(), _>::to(&topic).payload(line);
        producer.send(record, Duration::ZERO).await.map_err(|(error, _)| error)?;
    }

    config.set("group.id", &topic).set("auto.offset.reset", "earliest");
    let consumer: StreamConsumer = config.create()?;
    consumer.subscribe(&[&topic])?;
    for _ in &lines {
        let message = consumer.recv().await?;
        println!("{}", String::from_utf8_lossy(message.payload().unwrap_or_default()));
    }
    Ok(())
}
