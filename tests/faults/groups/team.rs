//! Members of one group, checked against a shared account of what has been read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{Batch, Consumer, ConsumerBuilder, Error, GroupProtocol, TopicPartition};
use gracchus_mock::Request;

use crate::support::*;

pub const SESSION: Duration = seconds(45);
pub const HEARTBEAT: Duration = seconds(1);
pub const POLL_INTERVAL: Duration = seconds(100);
pub const BATCH: i64 = 10;
/// Slow enough for a backlog to outlast a session.
const TIME_PER_BATCH: Duration = millis(500);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    Eager,
    Cooperative,
    NextGeneration,
}

pub const CLASSIC: [Protocol; 2] = [Protocol::Eager, Protocol::Cooperative];
pub const ALL: [Protocol; 3] = [Protocol::Eager, Protocol::Cooperative, Protocol::NextGeneration];

impl Protocol {
    pub fn heartbeat(self) -> Api {
        if self == Self::NextGeneration { Api::ConsumerGroupHeartbeat } else { Api::Heartbeat }
    }

    /// What a member needs in order to get partitions and keep them.
    pub fn apis(self) -> &'static [Api] {
        match self {
            Self::NextGeneration => &[Api::ConsumerGroupHeartbeat],
            _ => &[Api::JoinGroup, Api::SyncGroup, Api::Heartbeat],
        }
    }
}

#[derive(Default)]
struct Account {
    read_to: [i64; 2],
    repeats: i64,
}

/// Three brokers, and a topic of two partitions.
pub struct Team {
    world: World,
    pub protocol: Protocol,
    account: Rc<RefCell<Account>>,
}

impl Team {
    pub fn new(protocol: Protocol) -> Self {
        Self::speaking(Versions::Latest, protocol)
    }

    pub fn speaking(versions: Versions, protocol: Protocol) -> Self {
        println!("under {protocol:?}");
        let cluster = Cluster::builder().brokers(3).versions(versions);
        let cluster = cluster.consumer_heartbeat_interval(HEARTBEAT).in_memory();
        Self { world: World::on(cluster, 2, BACKLOG), protocol, account: Rc::default() }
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
        let consumer = match self.protocol {
            Protocol::Eager => consumer.assignor(Range).heartbeat_interval(HEARTBEAT),
            Protocol::Cooperative => {
                consumer.assignor(CooperativeSticky).heartbeat_interval(HEARTBEAT)
            }
            Protocol::NextGeneration => consumer.group_protocol(GroupProtocol::Consumer),
        };
        Member {
            consumer: settings(consumer.max_poll_interval(POLL_INTERVAL))
                .subscribe([TOPIC])
                .unwrap(),
            owned: BTreeSet::new(),
            revoked: Vec::new(),
            lost: Vec::new(),
            errors: Vec::new(),
            account: self.account.clone(),
        }
    }

    /// A member that has both partitions and has read some of each.
    pub async fn reading_member(&self, name: &str) -> Member {
        let mut member = self.join(name).await;
        self.assert_reading([&mut member]).await;
        member.next_batch().await;
        member
    }

    pub fn progress(&self) -> [i64; 2] {
        self.account.borrow().read_to
    }

    pub fn repeats(&self) -> i64 {
        self.account.borrow().repeats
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

impl Deref for Team {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// Fails the test on a gap, a record that it does not own, or an event out of order.
pub struct Member {
    pub consumer: Consumer,
    /// According to the events.
    pub owned: BTreeSet<i32>,
    pub revoked: Vec<i32>,
    pub lost: Vec<i32>,
    /// From polls, and from commits that nobody awaited.
    pub errors: Vec<Error>,
    account: Rc<RefCell<Account>>,
}

impl Member {
    /// Polls once, and gives the batch if it was one.
    pub async fn step(&mut self) -> Option<Batch> {
        let numbers = |list: Vec<TopicPartition>| list.into_iter().map(|p| p.partition());
        match self.consumer.poll().await {
            Ok(Event::Records(batch)) => return Some(batch).inspect(|batch| self.check(batch)),
            Ok(Event::Assigned(added)) => assert!(numbers(added).all(|p| self.owned.insert(p))),
            Ok(Event::Revoking(going)) => {
                self.revoked.extend(numbers(going).inspect(|p| assert!(self.owned.remove(p))));
            }
            Ok(Event::Lost(gone)) => {
                for partition in numbers(gone) {
                    assert!(self.owned.remove(&partition) || self.revoked.contains(&partition));
                    self.lost.push(partition);
                }
            }
            Ok(Event::CommitFailed(error)) | Err(error) => self.errors.push(error),
            Ok(Event::Outage(_) | Event::Recovered) => {}
            Ok(event) => panic!("unexpected {event:?}"),
        }
        None
    }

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

    pub async fn close(self) -> gracchus::Result<()> {
        self.consumer.close().await
    }

    fn check(&self, batch: &Batch) {
        assert!(self.owned.contains(&batch.partition()), "{batch:?} is not owned");
        let account = &mut *self.account.borrow_mut();
        let read_to = &mut account.read_to[batch.partition() as usize];
        let first = batch.get(0).unwrap().offset();
        assert!(first <= *read_to, "a gap from {read_to} to {batch:?}");
        account.repeats += batch.next_offset().min(*read_to) - first;
        *read_to = batch.next_offset().max(*read_to);
    }
}

impl Deref for Member {
    type Target = Consumer;

    fn deref(&self) -> &Consumer {
        &self.consumer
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
