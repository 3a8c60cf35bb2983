//! For tests of share groups, on either backend.

use std::collections::BTreeMap;
use std::ops::Range;

use gracchus::admin::{Admin, ConfigChanges, ConfigEntry, ConfigResource};
use gracchus::share::{ShareConsumer, ShareConsumerBuilder, ShareRecord};
use gracchus::{Client, Error};

use crate::kafka::{Backend, NewRecord, Topic, eventually, patiently};

/// A key and a value of a group's configs.
pub type GroupConfig<'a> = (&'a str, &'a str);

/// The shortest locks that Kafka allows.
pub const LOCKS_OF_A_SECOND: GroupConfig = ("share.record.lock.duration.ms", "1000");

/// A share group that nobody has joined yet, and a client for its members.
#[derive(Clone, Debug)]
pub struct ShareGroup {
    pub name: String,
    pub client: Client,
}

impl ShareGroup {
    pub fn builder(&self) -> ShareConsumerBuilder {
        self.client.share_consumer(&self.name)
    }

    /// A member with the default settings.
    pub fn member(&self, topic: &Topic) -> ShareConsumer {
        self.builder().subscribe([&topic.name]).unwrap()
    }
}

impl Backend {
    /// A new share group that starts at the earliest record, unless `configs` says otherwise.
    pub async fn share_group(&self, configs: &[GroupConfig<'_>]) -> ShareGroup {
        let group = ShareGroup { name: self.unique_group(), client: self.client().await };
        configure_share_group(&group.client.admin(), &group.name, configs).await;
        group
    }

    /// A topic with one batch in each partition, whose values are their offsets in decimal.
    pub async fn jobs(&self, partition_count: i32, depth: i64) -> Topic {
        let topic = self.empty_topic(partition_count).await;
        for partition in topic.partitions() {
            self.produce_batch(&partition, "none", &numbered_jobs(0..depth)).await;
        }
        topic
    }
}

pub fn numbered_jobs(numbers: Range<i64>) -> Vec<NewRecord> {
    numbers.map(|number| NewRecord::of(number.to_string())).collect()
}

/// Sets these configs, and a start at the earliest record unless they name another. It returns once
/// every broker shows them.
pub async fn configure_share_group(admin: &Admin, group: &str, configs: &[GroupConfig<'_>]) {
    let mut wanted = BTreeMap::from([("share.auto.offset.reset", "earliest")]);
    wanted.extend(configs.iter().copied());
    let resource = ConfigResource::Group(group.to_owned());
    let changes =
        wanted.iter().fold(ConfigChanges::new(), |all, (&key, &value)| all.set(key, value));
    admin.alter_configs([(resource.clone(), changes)]).await.all().unwrap();
    for broker in admin.describe_cluster().await.unwrap().brokers() {
        let broker = admin.through_broker(broker.id());
        eventually("a broker to show the group's configs", async || {
            let shown = broker.describe_configs([resource.clone()]).await.all().unwrap();
            let value_of = |key| shown[&resource].get(key).and_then(ConfigEntry::value);
            wanted.iter().all(|(&key, &value)| value_of(key) == Some(value))
        })
        .await;
    }
}

pub async fn next_job(member: &mut ShareConsumer) -> ShareRecord {
    patiently("a record", member.recv()).await.unwrap().expect("the member has stopped")
}

/// The records are unsettled, and in the order in which they came.
pub async fn next_jobs(member: &mut ShareConsumer, count: usize) -> Vec<ShareRecord> {
    let mut jobs = Vec::new();
    while jobs.len() < count {
        let batch = patiently("a batch", member.next_batch_of(count - jobs.len())).await;
        jobs.extend(batch.unwrap().expect("the member has stopped"));
    }
    jobs
}

pub async fn next_share_error(member: &mut ShareConsumer) -> Error {
    patiently("an error", member.recv()).await.expect_err("an error should have come")
}

/// A record's offset and delivery count.
pub fn delivery(job: &ShareRecord) -> (i64, u32) {
    (job.offset(), job.delivery_count())
}
