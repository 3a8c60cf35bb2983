//! The share group's settings, and the brokers' own account of it.

use std::time::Duration;

use gracchus::admin::{ConfigChanges, ConfigResource};
use gracchus::{Client, OffsetResetStrategy, OwnedRecord, Start, Stop, TopicPartition};
use serde_json::json;

use crate::Result;
use crate::history::{DELIVERY_LIMIT, Fact, PARTITIONS, Place, SHARE_LETTERS, SHARERS};
use crate::kafka::Kafka;

/// The last record that is held too long delays the end of a campaign by little more than this.
pub const LOCK_DURATION: Duration = Duration::from_secs(2);

pub async fn create(kafka: &Kafka) -> Result<()> {
    let fields = json!({"topic": SHARE_LETTERS, "partitions": 1, "replication": 3});
    kafka.ask("create_topic", fields).await?;
    let admin = Client::connect(&kafka.bootstrap).await?.admin();
    let takes_letters = ConfigChanges::new().set("errors.deadletterqueue.group.enable", "true");
    admin
        .alter_configs([(ConfigResource::Topic(SHARE_LETTERS.into()), takes_letters)])
        .await
        .all()?;
    let settings = ConfigChanges::new()
        .set("share.isolation.level", "read_committed")
        .set("share.record.lock.duration.ms", LOCK_DURATION.as_millis().to_string())
        .set("share.delivery.count.limit", DELIVERY_LIMIT.to_string())
        .set("errors.deadletterqueue.topic.name", SHARE_LETTERS);
    admin.alter_configs([(ConfigResource::Group(SHARERS.into()), settings)]).await.all()?;
    // This waits for every broker, which has then learnt of the others too.
    Ok(admin.set_share_group_start(SHARERS, OffsetResetStrategy::Earliest).await?)
}

pub async fn has_finished(client: &Client) -> bool {
    let lags = lags(client).await.unwrap_or_default();
    lags.iter().filter(|(_, lag)| *lag == 0).count() == 2 * PARTITIONS as usize
}

/// Its lag and its dead letters.
pub async fn account(client: &Client) -> Result<Vec<Fact>> {
    let lags = lags(client).await?.into_iter();
    let mut facts = Vec::from_iter(lags.map(|(place, lag)| Fact::ShareLag { place, lag }));
    let builder = client.consumer().start(Start::Earliest).stop(Stop::Latest);
    let mut letters = builder.assign_topics([SHARE_LETTERS])?;
    while let Some(letter) = letters.recv().await? {
        facts.push(read_letter(&letter).ok_or_else(|| format!("{letter:?} names no record"))?);
    }
    Ok(facts)
}

async fn lags(client: &Client) -> Result<Vec<(Place, i64)>> {
    let offsets = client.admin().share_group_offsets(SHARERS).await?.all()?;
    Ok(offsets.iter().filter_map(|(of, offset)| Some((Place::of(of), offset.lag()?))).collect())
}

fn read_letter(letter: &OwnedRecord) -> Option<Fact> {
    let header =
        |name| str::from_utf8(letter.last_header(&format!("__dlq.errors.{name}"))?.value()?).ok();
    let partition = TopicPartition::from((header("topic")?, header("partition")?.parse().ok()?));
    Some(Fact::ShareLetter {
        place: Place::of(&partition),
        offset: header("offset")?.parse().ok()?,
        is_rejected: header("message")?.contains("rejected"),
    })
}
