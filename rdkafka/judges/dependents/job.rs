//! An ordinary program for rdkafka. It writes its input's lines to a topic, and prints what it reads.

use std::time::Duration;
use std::{env, io};

use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let topic = env::args().nth(1).ok_or("name a topic")?;
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", env::var("KAFKA_BOOTSTRAP_SERVERS")?);

    let producer: FutureProducer = config.clone().set("compression.type", "zstd").create()?;
    let lines: Vec<_> = io::stdin().lines().collect::<Result<_, _>>()?;
    for line in &lines {
        let record = FutureRecord::to(&topic).key("line").payload(line);
        producer.send(record, Duration::ZERO).await.map_err(|(error, _)| error)?;
    }

    config.set("group.id", &topic).set("auto.offset.reset", "earliest");
    let consumer: StreamConsumer = config.create()?;
    consumer.subscribe(&[&topic])?;
    for _ in &lines {
        println!("{}", consumer.recv().await?.payload_view::<str>().ok_or("no value")??);
    }
    Ok(consumer.commit_consumer_state(CommitMode::Sync)?)
}
