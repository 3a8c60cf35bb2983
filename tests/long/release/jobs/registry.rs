//! Writes the lines of standard input to a topic as Avro, and prints what is read back.

use gracchus::typed::Raw;
use gracchus::{Client, Start, Stop};
use gracchus_mock::SchemaRegistry;
use gracchus_schema_registry::{Reader, Registry, Schema, Writer};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let topic = std::env::args().nth(1).ok_or("name a topic")?;
    let client = Client::connect(std::env::var("KAFKA_BOOTSTRAP_SERVERS")?).await?;
    let server = SchemaRegistry::start().await?;
    let schema = Schema::avro(r#""string""#);
    let writer = Writer::avro(&Registry::new(server.url())?, schema.clone())?;
    let producer = client.producer().build()?;
    let lines = producer.typed(&topic, Raw, writer);
    for line in std::io::stdin().lines() {
        lines.send("key", &line?).await?;
    }
    producer.close().await?;

    // A second `Registry` has nothing cached, so it must fetch the schema.
    let reader = Reader::<String>::avro(&Registry::new(server.url())?, &schema)?;
    let consumer = client.consumer().start(Start::Earliest).stop(Stop::Latest);
    let mut consumer = consumer.assign_topics([&topic])?;
    while let Some(record) = consumer.recv().await? {
        println!("{}", reader.read(record.as_record()).await?);
    }
    Ok(consumer.close().await?)
}
