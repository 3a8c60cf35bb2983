//! Reads Avro into a struct with `schema_registry_converter` over rdkafka.
//!
//! It takes the blocking decoder and `BaseConsumer`, which need no future for each record.

use anyhow::{Context, Result};
use order::Order;
use peer::{Job, Sink};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::util::Timeout;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use schema_registry_converter::blocking::avro::AvroDecoder;
use schema_registry_converter::blocking::schema_registry::SrSettings;

fn main() -> Result<()> {
    let mut job = Job::from_args()?;
    let url = job.take_setting("schema.registry.url").context("no schema.registry.url")?;
    let decoder = AvroDecoder::new(SrSettings::new_builder(url).no_proxy().build()?);
    // It has no reader's schema. serde fills in the field that the records lack.
    job.take_setting("evolved");
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &job.bootstrap);
    config.extend(job.settings.iter().cloned());
    let consumer: BaseConsumer = config.create()?;
    let mut assignment = TopicPartitionList::new();
    for partition in 0..job.partitions {
        assignment.add_partition_offset(&job.topic, partition, Offset::Beginning)?;
    }
    consumer.assign(&assignment)?;

    let mut sink = Sink::new(&job);
    while sink.wants_more() {
        if let Some(message) = consumer.poll(Timeout::Never).transpose()? {
            let decoded = decoder.decode(message.payload())?;
            apache_avro::from_value::<Order>(&decoded.value)?.add_to(&mut sink);
        }
    }
    sink.finish()
}
