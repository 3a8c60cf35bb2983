//! Prints a topic as a group's member, and ends. `../run` builds it outside the checkout.

use gracchus::{Client, Stop};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let topic = std::env::args().nth(1).ok_or("name a topic")?;
    let client = Client::connect(std::env::var("KAFKA_BOOTSTRAP_SERVERS")?).await?;
    let mut consumer = client.consumer().group(&topic).stop(Stop::Latest).subscribe([&topic])?;
    while let Some(batch) = consumer.next_batch().await? {
        for record in &batch {
            println!("{}", String::from_utf8_lossy(record.value().unwrap_or_default()));
        }
    }
    Ok(consumer.close().await?)
}
