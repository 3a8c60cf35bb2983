//! The work that is measured.

use futures_util::StreamExt;
use gracchus::admin::{NewTopic, OffsetSpec};
use gracchus::{
    Checkpoint, Client, OffsetResetStrategy, PartitionStream, ProducerRecord, Start, Stop,
    TopicPartition,
};

use crate::Result;

/// In this order: each needs what those before it have left.
pub const STEPS: [&str; 5] =
    ["write", "read in a group", "read and checkpoint", "read partition streams", "list offsets"];

#[derive(Clone, Copy)]
pub struct Shape {
    pub topics: usize,
    pub partitions: i32,
    pub records_each: usize,
    pub record_bytes: usize,
}

impl Shape {
    fn topics(self) -> Vec<String> {
        let Self { topics, partitions, record_bytes, .. } = self;
        (0..topics).map(|number| format!("{topics}-{partitions}-{record_bytes}-{number}")).collect()
    }

    fn partitions(self) -> Vec<TopicPartition> {
        let of_topic = |topic: String| {
            (0..self.partitions).map(move |number| TopicPartition::new(&topic, number))
        };
        self.topics().into_iter().flat_map(of_topic).collect()
    }
}

pub async fn run(bootstrap: &str, step: &str, shape: Shape) -> Result<()> {
    let client = Client::builder(bootstrap).connect().await?;
    let (admin, topics, partitions) = (client.admin(), shape.topics(), shape.partitions());
    let bounded = client.consumer().stop(Stop::Latest).reset(OffsetResetStrategy::Earliest);
    match step {
        "create" => {
            let new = |name| NewTopic::new(name).partitions(shape.partitions).replication(1);
            admin.create_topics(topics.iter().map(new)).await.all()?;
            let places = || partitions.iter().map(|partition| (partition, OffsetSpec::Latest));
            while admin.list_offsets(places()).await.all().is_err() {}
        }
        "delete" => drop(admin.delete_topics(&topics).await.all()?),
        "write" => {
            let (producer, value) = (client.producer().build()?, vec![7; shape.record_bytes]);
            for at in partitions.iter().cycle().take(partitions.len() * shape.records_each) {
                producer
                    .send(ProducerRecord::to(at.topic()).partition(at.partition()).value(&value))
                    .await?;
            }
            producer.close().await?;
        }
        "read in a group" => {
            let mut consumer =
                bounded.group(format!("scale-{}", std::process::id())).subscribe(&topics)?;
            while consumer.next_batch().await?.is_some() {}
            consumer.close().await?;
        }
        "read and checkpoint" => {
            let mut consumer = bounded.start(Start::Earliest).assign_topics(&topics)?;
            while consumer.next_batch().await?.is_some() {}
            Checkpoint::from_bytes(&consumer.checkpoint().to_bytes())?;
        }
        "read partition streams" => {
            let mut consumer = bounded.start(Start::Earliest).assign_topics(&topics)?;
            let mut streams = consumer.partition_streams()?;
            let mut readers = tokio::task::JoinSet::new();
            while let Some(stream) = streams.next().await {
                readers.spawn(acknowledge_all(stream?));
            }
            readers.join_all().await.into_iter().collect::<gracchus::Result<()>>()?;
        }
        "list offsets" => {
            admin
                .list_offsets(partitions.iter().map(|at| (at, OffsetSpec::Timestamp(0))))
                .await
                .all()?;
        }
        _ => return Err("an unknown step".into()),
    }
    Ok(())
}

async fn acknowledge_all(mut stream: PartitionStream) -> gracchus::Result<()> {
    while let Some(record) = stream.recv().await? {
        record.ack();
    }
    Ok(())
}
