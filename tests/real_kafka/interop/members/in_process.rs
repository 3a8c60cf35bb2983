//! Our consumer as a task of the test.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use gracchus::assignor::{self, Assignment, Assignor, Standing};
use gracchus::{
    Batch, Consumer, ConsumerBuilder, GroupProtocol, OffsetResetStrategy, TopicPartition,
};
use tokio::time::sleep;

use super::{Event, HEARTBEAT_MILLIS, Journal, Protocol, Setup, Stop};

/// Slower than the producer, so that rebalances find records fetched and not yet delivered.
const WORK_PER_BATCH: Duration = Duration::from_millis(5);
const RECORDS_PER_BATCH: usize = 200;
const IDLE_LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub async fn run_heeding_events(setup: &Arc<Setup>, journal: &Journal, mut stop: Stop) {
    let mut consumer = subscribe(setup).await;
    loop {
        let event = tokio::select! {
            biased;
            _ = &mut stop => break,
            event = consumer.poll() => event.unwrap(),
        };
        journal.note(match event {
            gracchus::Event::Records(batch) => consumed(&batch),
            gracchus::Event::Assigned(partitions) => Event::Assigned(indices(&partitions)),
            gracchus::Event::Revoking(partitions) => Event::Revoked(indices(&partitions)),
            gracchus::Event::Lost(partitions) => panic!("lost {partitions:?} in a healthy group"),
            _ => continue,
        });
    }
    let owned = journal.lock().owned.iter().copied().collect();
    journal.note(Event::Revoked(owned));
    consumer.close().await.unwrap();
}

pub async fn run_ignoring_events(setup: &Arc<Setup>, journal: &Journal, mut stop: Stop) {
    let mut consumer = subscribe(setup).await;
    loop {
        // Only so that the test can tell when the group has settled.
        journal.lock().owned = indices(&consumer.assignment()).into_iter().collect();
        let batch = tokio::select! {
            biased;
            _ = &mut stop => break,
            batch = consumer.next_batch() => batch.unwrap().unwrap(),
            () = sleep(IDLE_LOOK_INTERVAL) => continue,
        };
        sleep(WORK_PER_BATCH).await;
        journal.note(consumed(&batch));
    }
    consumer.close().await.unwrap();
}

async fn subscribe(setup: &Arc<Setup>) -> Consumer {
    let builder = setup.kafka.consumer().await.group(&setup.group);
    let builder = builder.reset(OffsetResetStrategy::Earliest).max_poll_records(RECORDS_PER_BATCH);
    let builder = match setup.protocol {
        Protocol::Range => classic(builder, assignor::Range, setup),
        Protocol::RoundRobin => classic(builder, assignor::RoundRobin, setup),
        Protocol::Sticky => classic(builder, assignor::Sticky, setup),
        Protocol::CooperativeSticky => classic(builder, assignor::CooperativeSticky, setup),
        Protocol::Kip848 => builder.group_protocol(GroupProtocol::Consumer),
    };
    builder.subscribe([&setup.topic.name]).unwrap()
}

fn classic(builder: ConsumerBuilder, inner: impl Assignor, setup: &Arc<Setup>) -> ConsumerBuilder {
    let builder = builder.assignor(Counted { inner, setup: setup.clone() });
    builder.heartbeat_interval(Duration::from_millis(HEARTBEAT_MILLIS))
}

fn indices(partitions: &[TopicPartition]) -> Vec<i32> {
    partitions.iter().map(TopicPartition::partition).collect()
}

fn consumed(batch: &Batch) -> Event {
    let offsets: Vec<_> = batch.iter().map(|record| record.offset()).collect();
    // The event has room for the ends of a batch only.
    assert!(offsets.is_sorted_by(|a, b| a < b), "a batch is out of order: {offsets:?}");
    Event::Consumed {
        partition: batch.partition(),
        offsets: offsets[0]..offsets[offsets.len() - 1] + 1,
        count: offsets.len() as i64,
    }
}

/// Shows who leads, because only a leader assigns.
struct Counted<A> {
    inner: A,
    setup: Arc<Setup>,
}

impl<A: Assignor> Assignor for Counted<A> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn is_cooperative(&self) -> bool {
        self.inner.is_cooperative()
    }

    fn user_data(&self, standing: &Standing) -> Option<Vec<u8>> {
        self.inner.user_data(standing)
    }

    fn assign(&self, group: &assignor::Group) -> Assignment {
        self.setup.our_assignments.fetch_add(1, Ordering::Relaxed);
        self.inner.assign(group)
    }
}
