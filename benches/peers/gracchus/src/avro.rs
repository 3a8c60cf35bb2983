//! Reads Avro into a struct, through a schema registry.

use anyhow::{Result, bail};
use gracchus::Consumer;
use gracchus_schema_registry::{Reader, Registry, Schema};
use order::Order;
use peer::{Job, Sink};

pub async fn read(job: &Job, url: &str, mut consumer: Consumer, mut sink: Sink) -> Result<()> {
    let schema = job.setting("evolved").map_or(order::SCHEMA.into(), |_| order::evolved_schema());
    let orders = Reader::<Order>::avro(&Registry::new(url)?, &Schema::avro(schema))?;
    match job.setting("read") {
        None => {
            while sink.wants_more()
                && let Some(batch) = consumer.next_batch().await?
            {
                for record in &batch {
                    orders.read(record).await?.add_to(&mut sink);
                }
            }
            sink.finish()
        }
        Some("ack") => {
            let mut stream = consumer.stream()?.deserialize(orders);
            while sink.wants_more()
                && let Some(item) = stream.recv().await?
            {
                let (order, record) = item.into_parts();
                order?.add_to(&mut sink);
                record.ack();
            }
            sink.finish()
        }
        Some(other) => bail!("unknown way to read: {other}"),
    }
}
