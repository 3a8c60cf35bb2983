//! One busy partition stream among many that wait.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gracchus::{PartitionStream, PartitionStreams};

use super::*;

const PARTITIONS: i32 = 2000;
const RECORDS: i64 = 100;

/// Every partition but the first has a task that waits on its stream, and counts its turns.
struct Crowd {
    busy: PartitionStream,
    idle_polls: Arc<AtomicUsize>,
    _offers: PartitionStreams,
}

impl Crowd {
    async fn of(consumer: &mut Consumer) -> Self {
        let mut offers = consumer.partition_streams().unwrap();
        let mut streams = take(&mut offers, PARTITIONS as usize).await;
        streams.sort_by_key(|stream| stream.topic_partition().partition());
        let (busy, idle_polls) = (streams.remove(0), Arc::new(AtomicUsize::new(0)));
        for mut stream in streams {
            let polls = idle_polls.clone();
            tokio::spawn(poll_fn(move |cx| {
                polls.fetch_add(1, Relaxed);
                stream.poll_next_unpin(cx)
            }));
        }
        sleep(seconds(2)).await;
        assert!(idle_polls.swap(0, Relaxed) >= PARTITIONS as usize - 1);
        Self { busy, idle_polls, _offers: offers }
    }

    /// Another task acknowledges each record, so the busy stream waits and is woken every time.
    async fn work_through(&mut self, count: i64) {
        for _ in 0..count {
            let record = self.busy.recv().await.unwrap().unwrap();
            tokio::spawn(async move { record.ack() });
        }
        sleep(millis(1)).await;
    }

    fn assert_nobody_else_woke(&self) {
        assert_eq!(self.idle_polls.load(Relaxed), 0, "polls of the streams that wait");
    }
}

fn one_at_a_time(consumer: ConsumerBuilder) -> ConsumerBuilder {
    consumer.max_in_flight_per_partition(1)
}

#[test]
fn a_backlog_in_one_partition_wakes_no_other_stream() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 0);
        world.fill(0, RECORDS);
        let mut consumer = assigned(&world, one_at_a_time).await;
        let mut crowd = Crowd::of(&mut consumer).await;
        crowd.work_through(RECORDS).await;
        crowd.assert_nobody_else_woke();
    });
}

#[test]
fn records_that_arrive_in_one_partition_wake_no_other_stream() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 0);
        let mut consumer = assigned(&world, |c| c).await;
        let mut crowd = Crowd::of(&mut consumer).await;
        for _ in 0..5 {
            world.fill(0, 1);
            crowd.work_through(1).await;
        }
        crowd.assert_nobody_else_woke();
    });
}

#[test]
fn pausing_and_seeking_in_one_partition_wake_no_other_stream() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 0);
        world.fill(0, RECORDS);
        let mut consumer = assigned(&world, |c| c).await;
        let mut crowd = Crowd::of(&mut consumer).await;
        consumer.pause([(TOPIC, 0)]).unwrap();
        consumer.seek((TOPIC, 0), RECORDS - 1).unwrap();
        consumer.resume([(TOPIC, 0)]).unwrap();
        crowd.work_through(1).await;
        crowd.assert_nobody_else_woke();
    });
}

#[test]
fn a_member_that_heartbeats_and_commits_for_one_partition_wakes_no_other_stream() {
    simulate(async || {
        let world = World::new(1, PARTITIONS, 0);
        world.fill(0, RECORDS);
        let member = one_at_a_time(builder(&world, 1).await).heartbeat_interval(millis(500));
        let mut member = member.auto_commit_interval(millis(500)).subscribe([TOPIC]).unwrap();
        let mut crowd = Crowd::of(&mut member).await;
        crowd.work_through(RECORDS).await;
        sleep(seconds(1)).await;
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(RECORDS));
        crowd.assert_nobody_else_woke();
    });
}
