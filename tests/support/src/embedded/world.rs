//! A cluster with one topic, whose records say where they belong.

use std::ops::Deref;

use gracchus::{Client, ClientBuilder, Consumer, ConsumerBuilder, Start};
use gracchus_mock::{Api, Cluster, Request, Versions};

use super::Reader;

pub const TOPIC: &str = "orders";
pub const GROUP: &str = "billing";
/// Several batches, and more than one poll hands out.
pub const BACKLOG: i64 = 3000;

const RECORDS_PER_BATCH: i64 = 50;
const VALUE_BYTES: usize = 100;
const SEED: u64 = 7;

pub fn value(partition: i32, offset: i64) -> Vec<u8> {
    let mut value = vec![0; VALUE_BYTES];
    value[..8].copy_from_slice(&offset.to_be_bytes());
    value[8..12].copy_from_slice(&partition.to_be_bytes());
    value
}

pub struct World {
    cluster: Cluster,
    partitions: i32,
}

impl World {
    /// Each partition gets `backlog` records. Partition 0 is led by broker 1, and so on.
    pub fn new(brokers: usize, partitions: i32, backlog: i64) -> Self {
        Self::on(Cluster::in_memory(brokers), partitions, backlog)
    }

    pub fn speaking(versions: Versions, brokers: usize, partitions: i32, backlog: i64) -> Self {
        let cluster = Cluster::builder().brokers(brokers).versions(versions).in_memory();
        Self::on(cluster, partitions, backlog)
    }

    pub fn on(cluster: Cluster, partitions: i32, backlog: i64) -> Self {
        cluster.create_topic(TOPIC, partitions);
        let world = Self { cluster, partitions };
        world.fill_all(backlog);
        world
    }

    pub fn fill(&self, partition: i32, count: i64) {
        let start = self.end_offset(TOPIC, partition);
        let end = start + count;
        for first in (start..end).step_by(RECORDS_PER_BATCH as usize) {
            let offsets = first..end.min(first + RECORDS_PER_BATCH);
            self.append(TOPIC, partition, offsets.map(|offset| value(partition, offset)));
        }
    }

    pub fn fill_all(&self, count: i64) {
        (0..self.partitions).for_each(|partition| self.fill(partition, count));
    }

    /// Deletes the topic, and creates it again with `backlog` records in each partition.
    pub fn recreate(&self, backlog: i64) {
        self.delete_topic(TOPIC);
        self.create_topic(TOPIC, self.partitions);
        self.fill_all(backlog);
    }

    pub fn partitions(&self) -> impl Iterator<Item = (&'static str, i32)> + use<> {
        (0..self.partitions).map(|partition| (TOPIC, partition))
    }

    pub fn client(&self) -> ClientBuilder {
        Client::builder(self.bootstrap()).connector(self.connector()).replayable(SEED)
    }

    /// Reads every partition from its beginning.
    pub async fn reader(&self) -> Reader {
        self.reader_with(|consumer| consumer).await
    }

    /// Reads every partition from the group's offsets, and commits only when told to.
    pub async fn group_reader(&self) -> Reader {
        self.group_reader_of(self.client()).await
    }

    pub async fn group_reader_of(&self, client: ClientBuilder) -> Reader {
        let settings = |consumer: ConsumerBuilder| {
            let consumer = consumer.group(GROUP).auto_commit(false).start(Start::Committed);
            consumer.reset(gracchus::OffsetResetStrategy::Earliest)
        };
        let mut reader = self.reader_of(client, settings).await;
        for (topic, partition) in self.partitions() {
            reader.expect(partition, self.committed(GROUP, topic, partition).unwrap_or(0));
        }
        reader
    }

    pub async fn reader_with(
        &self,
        settings: impl FnOnce(ConsumerBuilder) -> ConsumerBuilder,
    ) -> Reader {
        self.reader_of(self.client(), settings).await
    }

    pub async fn reader_of(
        &self,
        client: ClientBuilder,
        settings: impl FnOnce(ConsumerBuilder) -> ConsumerBuilder,
    ) -> Reader {
        let consumer = client.connect().await.unwrap().consumer().start(Start::Earliest);
        Reader::new(settings(consumer).assign(self.partitions()).unwrap())
    }

    pub fn sent(&self, api: Api) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.api() == api).collect()
    }

    /// The offset of each fetch that named `partition`, in order.
    pub fn fetch_offsets(&self, partition: i32) -> Vec<i64> {
        let fetches = self.sent(Api::Fetch);
        let asked = fetches.iter().flat_map(Request::offsets);
        asked.filter(|(_, number, _)| *number == partition).map(|(.., offset)| *offset).collect()
    }

    /// Has a transaction commit what the consumer has consumed, and gives partition 0's offset.
    pub async fn commit_in_a_transaction(&self, consumer: &Consumer) -> Option<i64> {
        let client = self.client().connect().await.unwrap();
        let producer = client.producer().build_transactional("copier").await.unwrap();
        let earlier = self.commits(0).len();
        producer.begin_transaction().unwrap();
        producer.send_offsets(&consumer.consumed().unwrap()).await.unwrap();
        producer.commit_transaction().await.unwrap();
        self.commits(0)[earlier..].last().copied()
    }

    pub fn commits(&self, partition: i32) -> Vec<i64> {
        self.commit_history(GROUP, TOPIC, partition)
    }
}

impl Deref for World {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}
