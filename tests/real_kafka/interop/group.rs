//! A group whose members come and go as a test says, and the verdict on what they did.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use test_support::kafka::{RealKafka, Topic, eventually};

use super::checker::{self, Delivery, Outcome, Stream};
use super::events::Event;
use super::members::{Ending, Kind, Member, Setup};
use super::protocol::Protocol;

/// Never reached by a member that lives, however busy the machine is.
const LONG_SESSION_MILLIS: u64 = 30_000;

pub type MemberId = usize;
pub type Shares = BTreeMap<MemberId, BTreeSet<i32>>;

pub struct Group {
    setup: Arc<Setup>,
    members: Vec<Member>,
}

impl Group {
    pub fn new(kafka: &RealKafka, topic: &Topic, protocol: Protocol) -> Self {
        Self::with_session_timeout(kafka, topic, protocol, LONG_SESSION_MILLIS)
    }

    pub fn with_session_timeout(
        kafka: &RealKafka,
        topic: &Topic,
        protocol: Protocol,
        session_timeout_millis: u64,
    ) -> Self {
        let setup = Setup {
            kafka: kafka.clone(),
            topic: topic.clone(),
            group: kafka.unique_group(),
            protocol,
            session_timeout_millis,
            our_assignments: AtomicUsize::new(0),
        };
        Self { setup: Arc::new(setup), members: Vec::new() }
    }

    pub fn name(&self) -> &str {
        &self.setup.group
    }

    pub fn join(&mut self, kind: Kind) -> MemberId {
        let id = self.members.len();
        self.members.push(Member::start(kind, id, self.setup.clone()));
        id
    }

    pub async fn end(&mut self, member: MemberId, ending: Ending) {
        self.members[member].end(ending).await;
    }

    /// For members whose sessions may have run out through no fault of theirs.
    pub fn excuse_repeats(&self, member: MemberId) {
        self.members[member].record().stream.delivery = Delivery::AtLeastOnce;
    }

    /// How often one of ours has assigned as the leader since the last call.
    pub fn take_our_assignments(&self) -> usize {
        self.setup.our_assignments.swap(0, Ordering::Relaxed)
    }

    /// Waits until the running members share all partitions evenly.
    pub async fn settled(&self) -> Shares {
        let mut shares = Shares::new();
        eventually("the group to settle", async || {
            shares = self.running().map(|(id, m)| (id, m.record().owned.clone())).collect();
            let mut owned: Vec<_> = shares.values().flatten().copied().collect();
            owned.sort_unstable();
            let sizes = || shares.values().map(BTreeSet::len);
            owned.into_iter().eq(0..self.setup.topic.partition_count)
                && sizes().max().unwrap() - sizes().min().unwrap() <= 1
        })
        .await;
        shares
    }

    pub async fn all_consume_more(&self) {
        let before: Vec<_> = self.members.iter().map(|member| member.record().consumed).collect();
        eventually("every member to consume", async || {
            self.running().all(|(id, member)| member.record().consumed > before[id])
        })
        .await;
    }

    pub fn consumed(&self) -> i64 {
        self.members.iter().map(|member| member.record().consumed).sum()
    }

    /// Waits until the group has reached what is now the end of each partition, and gives that.
    pub async fn caught_up(&self) -> Vec<i64> {
        let consumer = self.setup.kafka.consumer().await.build().unwrap();
        let ends = consumer.end_offsets(self.setup.topic.partitions()).await.unwrap();
        let ends: Vec<_> = ends.into_values().collect();
        let is_at_end = |partition: usize| {
            let reached = |member: &Member| member.record().reached[partition] >= ends[partition];
            self.members.iter().any(reached)
        };
        eventually("the group to catch up", async || {
            self.running().count() > 0 && (0..ends.len()).all(is_at_end)
        })
        .await;
        ends
    }

    /// Lets the group finish the topic and dissolve, then has the checker judge it. Gives the
    /// number of records in the topic.
    pub async fn finish(mut self) -> i64 {
        let ends = self.caught_up().await;
        for member in self.members.iter_mut().filter(|member| member.is_running()) {
            member.end(Ending::Leave).await;
        }
        let commits = self.setup.kafka.committed_offsets(self.name(), &self.setup.topic).await;
        let outcomes = ends.iter().zip(commits).map(|(&end, committed)| Outcome { end, committed });
        let streams: Vec<_> = self.members.iter().map(|m| m.record().stream.clone()).collect();
        if let Err(violation) = checker::check(&streams, &outcomes.collect::<Vec<_>>()) {
            streams.iter().for_each(|stream| show(stream, violation.partition));
            panic!("{:?} in partition {}", violation.fault, violation.partition);
        }
        ends.iter().sum()
    }

    fn running(&self) -> impl Iterator<Item = (MemberId, &Member)> {
        self.members.iter().enumerate().filter(|(_, member)| member.is_running())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for record in self.members.iter().map(Member::record) {
                eprintln!("{} last owned {:?}", record.stream.member, record.owned);
            }
        }
    }
}

/// Prints what a member did with one partition.
fn show(stream: &Stream, shown: i32) {
    let concerns = |event: &Event| match event {
        Event::Assigned(partitions) | Event::Revoked(partitions) => partitions.contains(&shown),
        Event::Consumed { partition, .. } | Event::Committed { partition, .. } => {
            *partition == shown
        }
        Event::Killed => true,
    };
    let mut events: Vec<_> = stream.events.iter().filter(|(_, e)| concerns(e)).cloned().collect();
    events.dedup_by(|(_, next), (_, run)| merge_into(run, next));
    eprintln!("{}:", stream.member);
    events.iter().for_each(|(time, event)| eprintln!("  {time} {event:?}"));
}

fn merge_into(run: &mut Event, next: &Event) -> bool {
    match (run, next) {
        (Event::Consumed { offsets, count, .. }, Event::Consumed { offsets: more, .. })
            if offsets.end == more.start =>
        {
            *count += more.end - more.start;
            offsets.end = more.end;
            true
        }
        _ => false,
    }
}
