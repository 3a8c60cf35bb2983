//! Sends events through the rdkafka binding of `cloudevents-sdk`, in both of its encodings.

use std::env;
use std::time::Duration;

use cloudevents::binding::rdkafka::{FutureRecordExt, MessageExt, MessageRecord};
use cloudevents::message::StructuredDeserializer;
use cloudevents::{EventBuilder, EventBuilderV10};
use rdkafka::ClientConfig;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::producer::{FutureProducer, FutureRecord};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", env::var("KAFKA_BOOTSTRAP_SERVERS")?);
    let producer: FutureProducer = config.create()?;
    let mut events = Vec::new();
    for number in 0..100u8 {
        let event =
            EventBuilderV10::new().id(number.to_string()).ty("counted").source("urn:judges");
        let event = event.data("application/octet-stream", vec![number; 10]).build()?;
        let encoded = match number % 2 {
            0 => MessageRecord::from_event(event.clone())?,
            _ => event.clone().deserialize_structured(MessageRecord::new())?,
        };
        let record = FutureRecord::to("events").key("event").message_record(&encoded);
        producer.send(record, Duration::ZERO).await.map_err(|(error, _)| error)?;
        events.push(event);
    }

    config.set("group.id", "events").set("auto.offset.reset", "earliest");
    let consumer: StreamConsumer = config.create()?;
    consumer.subscribe(&["events"])?;
    for sent in &events {
        assert_eq!(&consumer.recv().await?.to_event()?, sent);
    }
    println!("{} events came back as they were sent", events.len());
    Ok(())
}
