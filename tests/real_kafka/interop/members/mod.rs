//! The clients that can be a member, each behind the same handle.

mod in_oracle;
mod in_process;
mod kcat;
mod process;
mod tool;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use test_support::kafka::{RealKafka, Topic, patiently};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::checker::{Delivery, Stream};
use super::events::{Event, Stamped, now};
use super::protocol::Protocol;

pub use tool::example_binary;

/// Members learn of a rebalance from a heartbeat, so this sets the pace of the tests.
const HEARTBEAT_MILLIS: u64 = 100;
/// Java and librdkafka let a waiting fetch delay their departure.
const FETCH_WAIT_MILLIS: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Our consumer in this process, with auto-commit.
    Ours,
    /// The same, read through `next_batch` by an application that takes its time.
    OursIgnoringEvents,
    /// Our example, committing after each batch.
    Example,
    ExampleWithAutoCommit,
    /// Kafka's `VerifiableConsumer` inside the oracle, committing after each batch.
    Java,
    /// The same as a process of its own.
    JavaTool,
    Kcat,
}

/// What all members of a group have in common.
pub struct Setup {
    pub kafka: RealKafka,
    pub topic: Topic,
    pub group: String,
    pub protocol: Protocol,
    /// For the classic protocol, in processes of their own. Only these can be killed.
    pub session_timeout_millis: u64,
    /// How often one of our members in this process has assigned as the leader.
    pub our_assignments: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Leave,
    Kill,
}

type Stop = oneshot::Receiver<Ending>;

/// What a member has reported so far.
pub struct Record {
    pub stream: Stream,
    pub owned: BTreeSet<i32>,
    pub consumed: i64,
    /// For each partition, the offset after the highest that was consumed.
    pub reached: Vec<i64>,
}

#[derive(Clone)]
struct Journal(Arc<Mutex<Record>>);

impl Journal {
    fn note(&self, event: Event) {
        self.extend([(now(), event)]);
    }

    fn extend(&self, events: impl IntoIterator<Item = Stamped>) {
        let mut record = self.lock();
        for (time, event) in events {
            match &event {
                Event::Assigned(partitions) => record.owned.extend(partitions),
                Event::Revoked(partitions) => record.owned.retain(|p| !partitions.contains(p)),
                Event::Consumed { partition, offsets, count } => {
                    record.consumed += count;
                    let reached = &mut record.reached[*partition as usize];
                    *reached = offsets.end.max(*reached);
                }
                Event::Committed { .. } | Event::Killed => {}
            }
            record.stream.events.push((time, event));
        }
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        // A failing test prints its members' records while it unwinds.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Member {
    journal: Journal,
    running: Option<(oneshot::Sender<Ending>, JoinHandle<()>)>,
}

impl Member {
    pub fn start(kind: Kind, number: usize, setup: Arc<Setup>) -> Self {
        let delivery = match kind {
            Kind::Java | Kind::JavaTool | Kind::Kcat => Delivery::AtLeastOnce,
            _ => Delivery::ExactlyOnce,
        };
        let member = format!("{kind:?}-{number}");
        let name = format!("{}-{member}", setup.group);
        let reports_ownership = kind != Kind::OursIgnoringEvents;
        let journal = Journal(Arc::new(Mutex::new(Record {
            stream: Stream { member, delivery, reports_ownership, events: Vec::new() },
            owned: BTreeSet::new(),
            consumed: 0,
            reached: vec![0; setup.topic.partition_count as usize],
        })));
        let (stop, stopped) = oneshot::channel();
        let task = tokio::spawn(run(kind, name, setup, journal.clone(), stopped));
        Self { journal, running: Some((stop, task)) }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.journal.lock()
    }

    /// Panics if the member has ended without being asked to.
    pub fn is_running(&self) -> bool {
        let Some((_, task)) = &self.running else { return false };
        assert!(!task.is_finished(), "{} has failed", self.record().stream.member);
        true
    }

    pub async fn end(&mut self, ending: Ending) {
        let (stop, task) = self.running.take().unwrap();
        assert!(stop.send(ending).is_ok(), "{} has failed", self.record().stream.member);
        patiently("a member to end", task).await.unwrap();
        if ending == Ending::Kill {
            self.journal.note(Event::Killed);
            self.record().stream.delivery = Delivery::AtLeastOnce;
        }
    }
}

async fn run(kind: Kind, name: String, setup: Arc<Setup>, journal: Journal, stop: Stop) {
    match kind {
        Kind::Ours => in_process::run_heeding_events(&setup, &journal, stop).await,
        Kind::OursIgnoringEvents => in_process::run_ignoring_events(&setup, &journal, stop).await,
        Kind::Java => in_oracle::run(&name, &setup, &journal, stop).await,
        Kind::Kcat => kcat::run(&setup, &journal, stop).await,
        Kind::Example | Kind::ExampleWithAutoCommit | Kind::JavaTool => {
            tool::run(kind, &name, &setup, &journal, stop).await;
        }
    }
}
