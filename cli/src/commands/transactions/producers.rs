//! The producers of partitions.

use gracchus::admin::{ActiveProducer, Admin};
use gracchus::{Client, TopicPartition};

use super::age_in_millis;
use crate::args::transactions::Place;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

pub type Producers = Vec<(TopicPartition, ActiveProducer)>;

pub async fn find(
    client: &Client,
    place: &Place,
    failures: &mut ItemFailures,
) -> Result<Producers, Failure> {
    let partitions = partitions(client, place, failures).await?;
    Ok(describe(&admin_for(client, place), partitions, failures).await)
}

pub fn admin_for(client: &Client, place: &Place) -> Admin {
    place.broker.map_or_else(|| client.admin(), |id| client.admin().through_broker(id))
}

pub async fn describe(
    admin: &Admin,
    partitions: Vec<TopicPartition>,
    failures: &mut ItemFailures,
) -> Producers {
    let mut found = Vec::new();
    for (at, result) in admin.describe_producers(partitions).await {
        let producers = failures.check("describe producers", result).unwrap_or_default();
        found.extend(producers.into_iter().map(|producer| (at.clone(), producer)));
    }
    found
}

async fn partitions(
    client: &Client,
    place: &Place,
    failures: &mut ItemFailures,
) -> Result<Vec<TopicPartition>, Failure> {
    let topics = match place.topics.is_empty() {
        true => client.list_topics().await?,
        false => (client.admin().describe_topics(&place.topics).await.into_iter())
            .filter_map(|(name, topic)| failures.check(format!("describe {name:?}"), topic))
            .collect(),
    };
    let mut partitions = Vec::new();
    for topic in &topics {
        match place.partition {
            // If the topic lacks it, describing it says so.
            Some(number) => partitions.push(TopicPartition::new(topic.name(), number)),
            None => partitions.extend(
                (topic.partitions().iter())
                    .filter(|it| place.broker.is_none_or(|id| it.replicas().contains(&id)))
                    .map(TopicPartition::from),
            ),
        }
    }
    match place.broker {
        Some(id) if partitions.is_empty() && !topics.is_empty() => {
            Err(Failure::new(format!("broker {id} holds none of the partitions")))
        }
        _ => Ok(partitions),
    }
}

pub fn table(producers: &[(TopicPartition, ActiveProducer)]) -> Table<7> {
    let row = |(at, producer): &(TopicPartition, ActiveProducer)| {
        [
            at.topic().into(),
            at.partition().into(),
            producer.producer_id().into(),
            producer.producer_epoch().into(),
            producer.last_sequence().into(),
            producer.last_timestamp().map(age_in_millis).into(),
            producer.transaction_start_offset().into(),
        ]
    };
    Table {
        columns: ["topic", "partition", "producer", "epoch", "sequence", "idle_ms", "start_offset"],
        rows: producers.iter().map(row).collect(),
    }
}
