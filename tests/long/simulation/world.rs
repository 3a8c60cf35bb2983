//! The cluster, what is written to it, and what goes wrong with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Arguments;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use gracchus::{
    Client, ClientBuilder, ConsumerBuilder, Isolation, OffsetResetStrategy, TopicPartition,
};
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Cluster, Corruption, Fault, Record, StoredRecord, Transaction, Versions};
use tokio::time::Instant;

use crate::ack_list;
use crate::changes::Changes;
use crate::history::{Fate, History, Id, Stored, Written, id_in, value_of};

pub const GROUP: &str = "group";
pub const TOPICS: [(&str, i32); 2] = [("a", 3), ("b", 2)];
pub const BROKERS: i32 = 3;
const OLD_VERSIONS: [Versions; 2] = [Versions::Kafka21, Versions::EventHubs];
const FIRST_TIMESTAMP: i64 = 1_700_000_000_000;

/// The records of each batch that a transaction has written.
type Batches = Vec<(TopicPartition, Range<Id>)>;

pub struct SeededWorld {
    pub rng: Rng,
    pub cluster: Cluster,
    pub versions: Versions,
    /// Whether it has that protocol from start to end.
    pub has_kip_890: bool,
    /// The present level, in a world where it changes.
    changing_transaction_version: Option<i16>,
    pub changes: Changes,
    /// The partitions that exist, and those of deleted topics.
    pub histories: BTreeMap<TopicPartition, History>,
    pub deleted: Vec<(TopicPartition, History)>,
    /// What each deleted partition held at the end.
    pub deleted_logs: Vec<(TopicPartition, Vec<StoredRecord>)>,
    pub read_committed: bool,
    pub stopped: BTreeSet<i32>,
    transactions: Vec<(Transaction, Batches)>,
    topics_created: u64,
    pub written: Id,
    pub keys: BTreeMap<Id, u8>,
    pub story: Story,
}

/// Prints what happens, when one seed is being replayed.
#[derive(Clone, Copy)]
pub struct Story {
    began: Instant,
    is_told: bool,
}

impl Story {
    pub fn tell(&self, what: Arguments<'_>) {
        if self.is_told {
            println!("{:>10.3?} {what}", self.began.elapsed());
        }
    }
}

pub fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn some_keys(rng: &mut Rng) -> Vec<u8> {
    (0..rng.u64(1..12)).map(|_| rng.u8(..40)).collect()
}

impl SeededWorld {
    /// For consumers: its logs have a backlog.
    pub fn changing(seed: u64) -> Self {
        let mut world = Self::new(seed, OLD_VERSIONS, Changes::of_seed);
        (0..60).for_each(|_| world.write());
        world
    }

    /// For producers. Nobody has written yet, so the first gets the first producer id.
    pub fn empty(seed: u64) -> Self {
        Self::new(seed, OLD_VERSIONS, |seed, _| Changes::for_producers(seed))
    }

    /// Like `changing`, on a cluster that has transactions.
    pub fn transactional(seed: u64) -> Self {
        let rare = [Versions::Kafka21, Versions::Latest];
        let mut world = Self::new(seed, rare, Changes::for_transactors);
        world.read_committed = true;
        (0..30).for_each(|_| world.write());
        world
    }

    /// Like `changing`, on a cluster that has share groups.
    pub fn sharing(seed: u64) -> Self {
        let mut world = Self::new(seed, [Versions::Latest; 2], Changes::for_sharers);
        (0..10).for_each(|_| world.write());
        world
    }

    fn new(seed: u64, rare: [Versions; 2], changes: fn(u64, Versions) -> Changes) -> Self {
        let mut rng = Rng::with_seed(seed);
        let versions = rare.get(usize::from(rng.u8(..8))).copied().unwrap_or(Versions::Latest);
        let transaction_version = 1 + (seed % 2) as i16;
        let is_changing = versions == Versions::Latest && seed.is_multiple_of(3);
        let cluster = Cluster::builder()
            .brokers(BROKERS as _)
            .versions(versions)
            .transaction_version(transaction_version)
            .consumer_heartbeat_interval(millis(700))
            .in_memory();
        let mut world = Self {
            read_committed: rng.bool(),
            rng,
            cluster,
            versions,
            has_kip_890: versions == Versions::Latest && transaction_version == 2 && !is_changing,
            changing_transaction_version: is_changing.then_some(transaction_version),
            changes: changes(seed, versions),
            histories: BTreeMap::new(),
            deleted: Vec::new(),
            deleted_logs: Vec::new(),
            topics_created: 0,
            transactions: Vec::new(),
            stopped: BTreeSet::new(),
            written: 0,
            keys: BTreeMap::new(),
            story: Story {
                began: Instant::now(),
                is_told: std::env::var_os("GRACCHUS_SEED").is_some(),
            },
        };
        let Self { read_committed, changes, .. } = &world;
        world.tell(format_args!("{versions:?}, read committed: {read_committed}, {changes:?}"));
        TOPICS.into_iter().for_each(|(topic, partitions)| world.create_topic(topic, partitions));
        world
    }

    pub fn tell(&self, what: Arguments<'_>) {
        self.story.tell(what);
    }

    /// Now and then, upgrades the cluster to KIP-890 or takes that back.
    fn vary_transaction_version(&mut self) {
        if let Some(old) = self.changing_transaction_version
            && self.rng.u8(..3) == 0
        {
            let new = if old == 1 { 2 } else { 1 };
            self.tell(format_args!("transaction.version becomes {new}"));
            self.cluster.set_transaction_version(new);
            self.changing_transaction_version = Some(new);
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn partitions(&self) -> Vec<TopicPartition> {
        self.histories.keys().cloned().collect()
    }

    pub fn partitions_of(&self, topic: &str) -> Vec<TopicPartition> {
        self.histories.keys().filter(|partition| partition.topic() == topic).cloned().collect()
    }

    pub fn history_mut(&mut self, partition: &TopicPartition) -> &mut History {
        self.histories.get_mut(partition).unwrap()
    }

    pub fn any_partition(&mut self) -> TopicPartition {
        self.pick(&self.partitions())
    }

    pub fn start(&self, partition: &TopicPartition) -> i64 {
        self.cluster.start_offset(partition.topic(), partition.partition())
    }

    /// It is 0 for a partition that has been deleted.
    pub fn end(&self, partition: &TopicPartition) -> i64 {
        let end = |_| self.cluster.end_offset(partition.topic(), partition.partition());
        self.histories.get(partition).map_or(0, end)
    }

    pub fn last_commit(&self, partition: &TopicPartition) -> Option<Stored> {
        let (topic, number) = (partition.topic(), partition.partition());
        let offset = self.cluster.committed(GROUP, topic, number)?;
        Some(Stored { offset, epoch: self.cluster.committed_leader_epoch(GROUP, topic, number) })
    }

    pub fn last_metadata(&self, partition: &TopicPartition) -> String {
        let (topic, number) = (partition.topic(), partition.partition());
        self.cluster.committed_metadata(GROUP, topic, number).unwrap_or_default()
    }

    /// The records in the log that the last commit lists as acknowledged, in order.
    pub fn listed(&self, partition: &TopicPartition) -> Vec<&Written> {
        let offset = self.last_commit(partition).map_or(0, |commit| commit.offset);
        let runs = ack_list::listed(offset, &self.last_metadata(partition));
        if runs.is_empty() {
            return Vec::new();
        }
        let mut log = self.cluster.records(partition.topic(), partition.partition());
        log.retain(|it| {
            runs.iter().any(|(run, epoch)| run.contains(&it.offset) && *epoch == it.leader_epoch)
        });
        let history = &self.histories[partition];
        log.iter().map(|it| history.find(it.offset, id_in(it.value.as_deref())).unwrap()).collect()
    }

    pub fn commits(&self, partition: &TopicPartition) -> Vec<i64> {
        self.cluster.commit_history(GROUP, partition.topic(), partition.partition())
    }

    pub fn requests(&self) -> Vec<String> {
        let line = |r: &gracchus_mock::Request| {
            format!(
                "{:?} {:?} {} {:?}",
                r.received_at() - self.story.began.into_std(),
                r.api(),
                r.broker(),
                r.offsets()
            )
        };
        self.cluster.requests().iter().map(line).collect()
    }

    /// For every record. Times from the real clock would vary the size of a batch, and so the replay.
    pub fn timestamp(&self) -> i64 {
        FIRST_TIMESTAMP + self.story.began.elapsed().as_millis() as i64
    }

    pub fn client_builder(&mut self, client_id: &str) -> ClientBuilder {
        Client::builder(self.cluster.bootstrap())
            .client_id(client_id)
            .connector(self.cluster.connector())
            .replayable(self.rng.u64(..))
            .connect_timeout(millis(1000))
            .request_timeout(millis(2000))
            .api_timeout(millis(8000))
            .metadata_max_age(millis(5000))
    }

    pub async fn client(&mut self, client_id: &str) -> Client {
        loop {
            match self.client_builder(client_id).connect().await {
                Ok(client) => break client,
                Err(_) => self.calm_down(),
            }
        }
    }

    /// A consumer of the group on a client of its own, with sizes small enough to matter.
    pub async fn consumer(&mut self, client_id: &str) -> ConsumerBuilder {
        let client = self.client(client_id).await;
        let isolation =
            if self.read_committed { Isolation::ReadCommitted } else { Isolation::ReadUncommitted };
        client
            .consumer()
            .group(GROUP)
            .reset(OffsetResetStrategy::Earliest)
            .isolation(isolation)
            .rack(self.pick(&["", "", "rack-2"]))
            .memory_budget(self.pick(&[1, 8_000, 40_000, 1 << 20]))
            .fetch_max_bytes(self.pick(&[1, 700, 1 << 20]))
            .max_partition_fetch_bytes(self.pick(&[300, 1 << 20]))
            .max_poll_records(self.pick(&[1, 5, 500]))
            .auto_commit_interval(millis(self.pick(&[50, 700])))
            .close_timeout(millis(5000))
    }

    pub fn create_topic(&mut self, topic: &str, partitions: i32) {
        self.cluster.create_topic(topic, partitions);
        self.topics_created += 1;
        let incarnation = self.topics_created;
        self.tell(format_args!("CREATE topic {topic} of {partitions}, incarnation {incarnation}"));
        let empty = |number| ((topic, number).into(), History::new(incarnation));
        self.histories.extend((0..partitions).map(empty));
    }

    /// Appends a batch, plainly or in a transaction, or ends a transaction.
    pub fn write(&mut self) {
        let choice = self.rng.u8(..10);
        if choice == 0 && self.transactions.len() < 3 && self.changes.has_transactions {
            self.transactions.push((self.cluster.begin_transaction(), Vec::new()));
        }
        if choice == 1 && !self.transactions.is_empty() {
            return self.end_transaction();
        }
        let partition = self.any_partition();
        let keys = some_keys(&mut self.rng);
        let open = (choice < 5).then(|| self.rng.choice(0..self.transactions.len())).flatten();
        self.append(&partition, &keys, open);
    }

    /// Appends a batch as part of a change.
    pub fn write_plainly(&mut self, partition: &TopicPartition) {
        let keys = some_keys(&mut self.changes.rng);
        self.append(partition, &keys, None);
    }

    fn append(&mut self, partition: &TopicPartition, keys: &[u8], transaction: Option<usize>) {
        let (topic, number) = (partition.topic(), partition.partition());
        let ids = self.written..self.written + keys.len();
        self.written = ids.end;
        self.keys.extend(ids.clone().zip(keys.iter().copied()));
        let now = self.timestamp();
        let keyed =
            |(id, key): (Id, &u8)| Record::new(value_of(id)).key(key.to_string()).timestamp(now);
        let records = ids.clone().zip(keys).map(keyed);
        let (offsets, fate) = match transaction.map(|index| &mut self.transactions[index]) {
            Some((transaction, batches)) => {
                batches.push((partition.clone(), ids.clone()));
                let fate = if self.read_committed { Fate::Hidden } else { Fate::Due };
                (transaction.append(topic, number, records), fate)
            }
            None => (self.cluster.append(topic, number, records), Fate::Due),
        };
        self.tell(format_args!("write {partition} {offsets:?} {fate:?}, values {ids:?}"));
        self.history_mut(partition).add_batch(offsets, ids, fate);
    }

    fn end_transaction(&mut self) {
        let (transaction, batches) =
            self.transactions.remove(self.rng.usize(..self.transactions.len()));
        let is_aborted = self.rng.bool();
        self.tell(format_args!("end the transaction of {batches:?}, aborted: {is_aborted}"));
        if is_aborted {
            transaction.abort()
        } else {
            transaction.commit()
        }
        for (partition, ids) in &batches {
            let end = self.end(partition);
            let Some(history) = self.histories.get_mut(partition) else { continue };
            history.add_marker(end);
            if self.read_committed && !is_aborted {
                history.reveal(ids);
            }
        }
    }

    pub fn end_transactions(&mut self) {
        while !self.transactions.is_empty() {
            self.end_transaction();
        }
    }

    /// Compacts a partition, or deletes its start.
    pub fn clean(&mut self) {
        self.end_transactions();
        let partition = self.any_partition();
        let (topic, number) = (partition.topic(), partition.partition());
        if self.rng.bool() {
            self.cluster.compact(topic, number);
        } else {
            let start = self.cluster.start_offset(topic, number);
            let before = self.rng.i64(start..=self.end(&partition).min(start + 30));
            self.cluster.delete_records(topic, number, before);
        }
        let start = self.cluster.start_offset(topic, number);
        self.tell(format_args!("clean {partition}, which now starts at {start}"));
        let kept: BTreeSet<_> =
            self.cluster.records(topic, number).iter().map(|r| r.offset).collect();
        let is_kept = |offset| offset >= start && kept.contains(&offset);
        self.history_mut(&partition).keep_only(is_kept);
    }

    /// Makes one thing go wrong. `errors` are further codes that the scenario's APIs may give.
    pub fn disturb(&mut self, errors: &[(Api, i16)]) {
        self.vary_transaction_version();
        let broker = self.rng.i32(1..=BROKERS);
        let partition = self.any_partition();
        let is_up = !self.stopped.contains(&broker);
        let choice = self.rng.u8(..16);
        self.tell(format_args!("disturbance {choice} of broker {broker} or {partition}"));
        match choice {
            0 | 1 if is_up => {
                self.cluster.move_leader(partition.topic(), partition.partition(), broker)
            }
            2 => self.cluster.remove_leader(partition.topic(), partition.partition()),
            3 if is_up => self.cluster.move_coordinator(GROUP, broker),
            4 if is_up => {
                self.stopped.insert(broker);
                self.cluster.stop_broker(broker);
            }
            0..=5 => self.calm_down(),
            _ => self.inject(errors),
        }
    }

    pub fn expel_a_member(&mut self) {
        if let Some(member) = self.rng.choice(self.cluster.members(GROUP)) {
            self.tell(format_args!("{} is expelled", member.id()));
            self.cluster.expel_member(GROUP, member.id());
        }
    }

    fn inject(&mut self, errors: &[(Api, i16)]) {
        let common = [
            (Api::Fetch, NOT_LEADER_OR_FOLLOWER),
            (Api::Fetch, UNKNOWN_LEADER_EPOCH),
            (Api::Fetch, KAFKA_STORAGE_ERROR),
            (Api::ListOffsets, OFFSET_NOT_AVAILABLE),
            (Api::OffsetForLeaderEpoch, FENCED_LEADER_EPOCH),
            (Api::OffsetCommit, COORDINATOR_LOAD_IN_PROGRESS),
            (Api::OffsetCommit, NOT_COORDINATOR),
            (Api::OffsetFetch, COORDINATOR_LOAD_IN_PROGRESS),
            (Api::FindCoordinator, COORDINATOR_NOT_AVAILABLE),
            (Api::Metadata, LEADER_NOT_AVAILABLE),
        ];
        let (api, code) = self.pick(&[&common, errors].concat());
        let times = self.rng.usize(1..4);
        let wait = millis(self.pick(&[10, 300, 1500, 5000]));
        let on = Fault::on(api).times(times as _);
        let choice = self.rng.u8(..12);
        self.tell(format_args!("fault {choice} on {api:?} {times} times: code {code} or {wait:?}"));
        let fault = match choice {
            0..=2 => on.error(code),
            3 => on.delay(wait),
            4 | 5 => on.delay_reply(wait),
            6 => on.disconnect(),
            7 => on.lose_reply(),
            8 => on.hang(),
            9 => on.throttle(wait),
            10 => Fault::on(Api::Fetch).times(1).corrupt(Corruption::RecordByte),
            _ => on.corrupt(self.pick(&[
                Corruption::Truncate(5),
                Corruption::HugeSize,
                Corruption::WrongCorrelationId,
            ])),
        };
        self.cluster.inject(fault);
    }

    /// Ends every fault.
    pub fn calm_down(&mut self) {
        self.tell(format_args!("every fault ends"));
        self.cluster.clear_faults();
        for broker in std::mem::take(&mut self.stopped) {
            self.cluster.start_broker(broker);
        }
        for partition in self.partitions() {
            let (topic, number) = (partition.topic(), partition.partition());
            if self.cluster.leader(topic, number).is_none() {
                self.cluster.move_leader(topic, number, self.rng.i32(1..=BROKERS));
            }
        }
    }
}
