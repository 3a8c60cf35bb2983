//! A team on a sound cluster, real or embedded, whose members take turns in real time.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use gracchus::{Client, ConsumerBuilder, GroupProtocol, OffsetResetStrategy};
use tokio::time::{Instant, sleep, timeout};

pub use super::{Member, Protocol, Team};
use crate::kafka::{Backend, Topic, patiently};

pub const SHORT_BACKLOG: i64 = 300;
/// Leaves all auto-commits to rebalances and `close`.
const NEVER: Duration = Duration::from_secs(3_600);
const TURN: Duration = Duration::from_millis(5);
const HEARTBEAT: Duration = Duration::from_millis(50);

/// A backend, and the client that a team's members share.
pub struct Connected {
    kafka: Backend,
    client: Client,
}

impl Deref for Connected {
    type Target = Backend;

    fn deref(&self) -> &Backend {
        &self.kafka
    }
}

impl Team<Connected> {
    pub async fn on(kafka: Backend, protocol: Protocol) -> Self {
        let client = kafka.client_builder().metadata_max_age(Duration::from_millis(250));
        let (client, group) = (client.connect().await.unwrap(), kafka.unique_group());
        Self { cluster: Connected { kafka, client }, protocol, group, account: Rc::default() }
    }

    pub async fn with_default_metadata_age(mut self) -> Self {
        self.cluster.client = self.kafka.client().await;
        self
    }

    /// A member with no assignor chosen.
    pub fn bare_builder(&self) -> ConsumerBuilder {
        let builder = self.client.consumer().group(&self.group).auto_commit_interval(NEVER);
        let builder = builder.reset(OffsetResetStrategy::Earliest).max_poll_records(50);
        let builder = builder.fetch_max_wait(Duration::from_millis(50));
        match self.protocol {
            Protocol::Kip848 => builder.group_protocol(GroupProtocol::Consumer),
            _ => builder.heartbeat_interval(HEARTBEAT),
        }
    }

    pub fn builder(&self) -> ConsumerBuilder {
        self.protocol.choose(self.bare_builder(), HEARTBEAT)
    }

    pub fn join(&self, topic: &Topic) -> Member {
        self.enrol(self.builder().subscribe([&topic.name]).unwrap())
    }

    pub async fn short_backlog(&self, partition_count: i32) -> Topic {
        let topic = self.empty_topic(partition_count).await;
        self.produce_sequence(&topic, 0..SHORT_BACKLOG).await;
        topic
    }

    /// How far the members together have read each partition.
    pub fn progress(&self, topic: &Topic) -> Vec<i64> {
        topic.partitions().iter().map(|partition| self.offset_reached(partition)).collect()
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

impl Member {
    async fn take_turn(&mut self) {
        if self.ignores_events {
            let batch = timeout(TURN, self.consumer.next_batch()).await;
            self.owned = self.assignment().into_iter().collect();
            return batch.into_iter().for_each(|batch| self.check(&batch.unwrap().unwrap()));
        }
        if let Ok(polled) = timeout(TURN, self.consumer.poll()).await {
            self.handle(polled).await;
        }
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
