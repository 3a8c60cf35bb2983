//! A team on the embedded broker, under faults and on a paused clock.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::{Batch, ConsumerBuilder, Error, TopicPartition};
use gracchus_mock::Request;

use super::Account;
pub use super::{Member, Protocol, Team};
use crate::embedded::*;

pub const SESSION: Duration = seconds(45);
pub const HEARTBEAT: Duration = seconds(1);
pub const POLL_INTERVAL: Duration = seconds(100);
pub const BATCH: i64 = 10;
/// Slow enough for a backlog to outlast a session.
const TIME_PER_BATCH: Duration = millis(500);

/// Three brokers, and a topic of two partitions.
impl Team<World> {
    pub fn new(protocol: Protocol) -> Self {
        Self::speaking(Versions::Latest, protocol)
    }

    pub fn speaking(versions: Versions, protocol: Protocol) -> Self {
        println!("under {protocol:?}");
        let cluster = Cluster::builder().brokers(3).versions(versions);
        let cluster = cluster.consumer_heartbeat_interval(HEARTBEAT).in_memory();
        let account = Rc::new(RefCell::new(Account { expects_faults: true, ..Account::default() }));
        Self { cluster: World::on(cluster, 2, BACKLOG), protocol, group: GROUP.into(), account }
    }

    pub async fn join(&self, name: &str) -> Member {
        self.join_with(name, |consumer| consumer).await
    }

    /// Only rebalances and `close` commit by themselves, unless `settings` says otherwise.
    pub async fn join_with(
        &self,
        name: &str,
        settings: impl FnOnce(ConsumerBuilder) -> ConsumerBuilder,
    ) -> Member {
        // Members with the same seed would choose the same id.
        let seed = name.bytes().map(u64::from).sum();
        let client = self.client().client_id(name).replayable(seed).connect().await.unwrap();
        let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
        let consumer = consumer.auto_commit_interval(seconds(3600)).max_poll_records(BATCH as _);
        // Small fetches make the partitions take turns often.
        let consumer = consumer.max_partition_fetch_bytes(1);
        let consumer = self.protocol.choose(consumer, HEARTBEAT).max_poll_interval(POLL_INTERVAL);
        self.enrol(settings(consumer).subscribe([TOPIC]).unwrap())
    }

    /// A member that has both partitions and has read some of each.
    pub async fn reading_member(&self, name: &str) -> Member {
        let mut member = self.join(name).await;
        self.assert_reading([&mut member]).await;
        member.next_batch().await;
        member
    }

    pub fn progress(&self) -> [i64; 2] {
        [0, 1].map(|partition| self.offset_reached(&TopicPartition::new(TOPIC, partition)))
    }

    pub fn committed_offsets(&self) -> [i64; 2] {
        [0, 1].map(|partition| self.committed(GROUP, TOPIC, partition).unwrap_or(0))
    }

    pub fn member_names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.members(GROUP).iter().map(|m| m.client_id().into()));
        names.sort();
        names
    }

    pub fn expel(&self, member: &Member) {
        self.expel_member(GROUP, member.group_member().unwrap().id());
    }

    /// Asserts that the members read on in both partitions, with nothing to report.
    pub async fn assert_reading<const N: usize>(&self, mut members: [&mut Member; N]) {
        let before = self.progress();
        self.fill_all(BATCH);
        while (0..2).any(|index| self.progress()[index] == before[index]) {
            run_for(members.each_mut().map(|member| &mut **member), seconds(1)).await;
        }
        members.iter().for_each(|member| assert!(member.errors.is_empty(), "{:?}", member.errors));
    }
}

impl Member {
    /// Takes its time over a batch or an error.
    async fn work(&mut self) {
        let errors = self.errors.len();
        if self.step().await.is_some() || self.errors.len() > errors {
            sleep(TIME_PER_BATCH).await;
        }
    }

    pub async fn work_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            self.work().await;
        }
    }

    pub async fn run_for(&mut self, time: Duration) {
        let _ = timeout(time, self.work_until(|_| false)).await;
    }

    pub async fn next_batch(&mut self) -> Batch {
        loop {
            if let Some(batch) = self.step().await {
                return batch;
            }
        }
    }

    pub async fn next_error(&mut self) -> Error {
        self.work_until(|member| !member.errors.is_empty()).await;
        self.errors.remove(0)
    }
}

pub async fn run_for<const N: usize>(members: [&mut Member; N], time: Duration) {
    join_all(members.map(|member| member.run_for(time))).await;
}

/// Polls until the members own that many partitions each.
pub async fn settle<const N: usize>(mut members: [&mut Member; N], shares: [usize; N]) {
    while members.each_ref().map(|member| member.owned.len()) != shares {
        run_for(members.each_mut().map(|member| &mut **member), TIME_PER_BATCH).await;
    }
}

pub fn from(name: &'static str) -> impl Fn(&Request) -> bool + Send + Sync {
    move |request| request.client_id() == name
}

pub fn numbers(partitions: &[TopicPartition]) -> Vec<i32> {
    partitions.iter().map(TopicPartition::partition).collect()
}
