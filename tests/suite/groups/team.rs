//! Members of one group, checked against a shared account of who owns and has read what.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{
    Batch, Client, Consumer, ConsumerBuilder, Event, GroupProtocol, OffsetResetStrategy,
    TopicPartition,
};
use tokio::time::{Instant, sleep, timeout};

use crate::support::{Backend, Topic, patiently};

pub const SHORT_BACKLOG: i64 = 300;
/// Leaves all auto-commits to rebalances and `close`.
const NEVER: Duration = Duration::from_secs(3_600);
const TURN: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Eager,
    Cooperative,
    NextGeneration,
}

pub struct Team {
    kafka: Backend,
    client: Client,
    pub protocol: Protocol,
    pub group: String,
    next_offsets: Rc<RefCell<BTreeMap<TopicPartition, i64>>>,
}

impl Team {
    pub async fn new(kafka: Backend, protocol: Protocol) -> Self {
        let client = kafka.client_builder().metadata_max_age(Duration::from_millis(250));
        let (client, group) = (client.connect().await.unwrap(), kafka.unique_group());
        Self { kafka, client, protocol, group, next_offsets: Rc::default() }
    }

    pub async fn with_default_metadata_age(self) -> Self {
        Self { client: self.kafka.client().await, ..self }
    }

    /// A member with no assignor chosen.
    pub fn bare_builder(&self) -> ConsumerBuilder {
        let builder = self.client.consumer().group(&self.group).auto_commit_interval(NEVER);
        let builder = builder.reset(OffsetResetStrategy::Earliest).max_poll_records(50);
        let builder = builder.fetch_max_wait(Duration::from_millis(50));
        match self.protocol {
            Protocol::NextGeneration => builder.group_protocol(GroupProtocol::Consumer),
            _ => builder.heartbeat_interval(Duration::from_millis(50)),
        }
    }

    pub fn builder(&self) -> ConsumerBuilder {
        match self.protocol {
            Protocol::Eager => self.bare_builder().assignor(Range),
            Protocol::Cooperative => self.bare_builder().assignor(CooperativeSticky),
            Protocol::NextGeneration => self.bare_builder(),
        }
    }

    pub fn join(&self, topic: &Topic) -> Member {
        self.enrol(self.builder().subscribe([&topic.name]).unwrap())
    }

    pub fn enrol(&self, consumer: Consumer) -> Member {
        Member {
            consumer,
            owned: BTreeSet::new(),
            revoked: Vec::new(),
            ignores_events: false,
            commits_on_revoking: false,
            next_offsets: self.next_offsets.clone(),
        }
    }

    pub async fn short_backlog(&self, partition_count: i32) -> Topic {
        let topic = self.empty_topic(partition_count).await;
        self.produce_sequence(&topic, 0..SHORT_BACKLOG).await;
        topic
    }

    /// How far the members together have read each partition.
    pub fn progress(&self, topic: &Topic) -> Vec<i64> {
        let next_offsets = self.next_offsets.borrow();
        topic.partitions().iter().map(|p| next_offsets.get(p).copied().unwrap_or(0)).collect()
    }

    pub async fn read_to(&self, members: &mut [&mut Member], topic: &Topic, end: i64) {
        patiently(&format!("every partition to be read to {end}"), async {
            while self.progress(topic).iter().any(|next| *next < end) {
                take_turns(members).await;
            }
        })
        .await;
    }

    pub async fn assert_progress_is_committed(&self, topic: &Topic) {
        let committed = self.committed_offsets(&self.group, topic).await;
        let committed: Vec<_> = committed.into_iter().map(Option::unwrap_or_default).collect();
        assert_eq!(committed, self.progress(topic));
    }
}

impl Deref for Team {
    type Target = Backend;

    fn deref(&self) -> &Backend {
        &self.kafka
    }
}

/// Fails the test on a gap, a repeat, an error, a loss, or an event out of order.
pub struct Member {
    pub consumer: Consumer,
    /// According to the events.
    pub owned: BTreeSet<TopicPartition>,
    pub revoked: Vec<TopicPartition>,
    pub ignores_events: bool,
    pub commits_on_revoking: bool,
    next_offsets: Rc<RefCell<BTreeMap<TopicPartition, i64>>>,
}

impl Member {
    pub async fn close(self) {
        self.consumer.close().await.unwrap();
    }

    async fn take_turn(&mut self) {
        if self.ignores_events {
            let batch = timeout(TURN, self.consumer.next_batch()).await;
            self.owned = self.assignment().into_iter().collect();
            return batch.into_iter().for_each(|batch| self.check(&batch.unwrap().unwrap()));
        }
        let Ok(event) = timeout(TURN, self.consumer.poll()).await else { return };
        match event.unwrap() {
            Event::Records(batch) => self.check(&batch),
            Event::Assigned(added) => {
                assert!(!added.is_empty());
                assert!(added.into_iter().all(|partition| self.owned.insert(partition)));
            }
            Event::Revoking(going) => {
                assert!(going.iter().all(|partition| self.owned.remove(partition)));
                self.revoked.extend(going);
                if self.commits_on_revoking {
                    self.commit().await.unwrap();
                }
            }
            // A new cluster takes a moment to have a coordinator.
            Event::Outage(_) | Event::Recovered => {}
            event => panic!("unexpected {event:?}"),
        }
    }

    fn check(&self, batch: &Batch) {
        let partition = TopicPartition::new(batch.topic(), batch.partition());
        assert!(self.owned.contains(&partition), "records of {partition}, which is not owned");
        let first = batch.get(0).unwrap().offset();
        let expected = self.next_offsets.borrow_mut().insert(partition, batch.next_offset());
        assert_eq!(first, expected.unwrap_or(0), "a gap or a repeat in {batch:?}");
    }
}

impl Deref for Member {
    type Target = Consumer;

    fn deref(&self) -> &Consumer {
        &self.consumer
    }
}

async fn take_turns(members: &mut [&mut Member]) {
    for member in members.iter_mut() {
        member.take_turn().await;
    }
    if members.iter().all(|member| !member.ignores_events) {
        let owned: Vec<_> = members.iter().flat_map(|member| &member.owned).collect();
        assert_eq!(owned.len(), BTreeSet::from_iter(&owned).len(), "two owners: {owned:?}");
    }
}

/// Polls until the members own that many partitions each. It reads slowly, so that a backlog lasts.
pub async fn settle(members: &mut [&mut Member], shares: &[usize]) {
    patiently(&format!("shares of {shares:?}"), async {
        while !members.iter().map(|member| member.owned.len()).eq(shares.iter().copied()) {
            take_turns(members).await;
            sleep(TURN).await;
        }
    })
    .await;
}

pub async fn poll_for(members: &mut [&mut Member], time: Duration) {
    let end = Instant::now() + time;
    while Instant::now() < end {
        take_turns(members).await;
        sleep(TURN).await;
    }
}
