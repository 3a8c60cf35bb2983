//! Fills a topic. Only the codec is set.

use anyhow::Result;
use gracchus::{Client, Compression, ProducerRecord};
use peer::{Job, Tally, Values};

pub async fn write(client: Client, job: &Job, values: &Values) -> Result<Tally> {
    let lz4 = job.setting("compression.type") == Some("lz4");
    let compression = if lz4 { Compression::Lz4 } else { Compression::None };
    let producer = client.producer().compression(compression).build()?;
    let mut tally = Tally::default();
    for value in values.take(job.records) {
        producer.send(ProducerRecord::to(&job.topic).value(value)).await?;
        tally.add(None, Some(value));
    }
    producer.flush().await?;
    Ok(tally)
}
