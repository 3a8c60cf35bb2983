//! Partitions advance evenly in event time, within the memory budget, and never deadlock.

use futures_util::future::{join, join_all};
use gracchus::{Batch, Stop};
use gracchus_mock::{Api, Fault};

use super::*;

scenarios!(a_backfill_advances_evenly_within_the_budget);

const SPAN: i64 = 60_000;
const DRIFT: i64 = 500;

/// How far apart each partition's records are.
const STEPS: [i64; 4] = [5, 10, 100, 4000];

fn aligned() -> Watermarks {
    usual().aligned(millis(DRIFT as u64))
}

fn times(step: i64) -> impl Iterator<Item = i64> {
    (1..=SPAN / step).map(move |n| n * step)
}

/// The largest time that each partition has delivered.
#[derive(Default)]
struct Evenness([i64; STEPS.len()]);

impl Evenness {
    fn note(&mut self, record: gracchus::Record<'_>) {
        let own = record.partition() as usize;
        let slowest = self.0.iter().filter(|time| **time < SPAN).min().unwrap();
        assert!(self.0[own] <= slowest + DRIFT, "{own} runs ahead in {:?}", self.0);
        assert_eq!(record.event_time(), Some(self.0[own] + STEPS[own]));
        self.0[own] += STEPS[own];
    }

    fn note_all(&mut self, batch: &Batch) {
        batch.iter().for_each(|record| self.note(record));
    }
}

fn uneven(brokers: usize) -> Clicks {
    let clicks = Clicks::new(brokers, STEPS.len() as i32);
    for (partition, step) in (0..).zip(STEPS) {
        Vec::from_iter(times(step))
            .chunks(100)
            .for_each(|batch| clicks.write(partition, batch.to_vec()));
    }
    clicks
}

async fn a_backfill_advances_evenly_within_the_budget(kafka: Backend) {
    let times = STEPS.map(|step| Vec::from_iter(times(step)));
    let topic = kafka.empty_topic(STEPS.len() as i32).await;
    for (partition, times) in topic.partitions().iter().zip(times) {
        for batch in times.chunks(400) {
            kafka.produce_batch(partition, "none", &at(batch.to_vec())).await;
        }
    }
    let budget = 400_000;
    let builder =
        kafka.consumer().await.start(Start::Earliest).stop(Stop::Latest).memory_budget(budget);
    let mut consumer = builder.watermarks(aligned()).assign_topics([&topic.name]).unwrap();
    let mut evenness = Evenness::default();
    while let Some(batch) = patiently("a batch", consumer.next_batch()).await.unwrap() {
        evenness.note_all(&batch);
        assert!(consumer.metrics().buffered_bytes() <= budget, "{:?}", consumer.metrics());
    }
    assert_eq!(evenness.0, [SPAN; 4]);
}

#[tokio::test(start_paused = true)]
async fn no_budget_is_too_small_and_an_ample_one_fetches_nothing_twice() {
    let mut fetched = Vec::new();
    for (brokers, budget) in [(1, 64 << 20), (1, 1 << 20), (1, 40_000), (3, 40_000), (1, 1), (3, 1)]
    {
        let clicks = uneven(brokers);
        let builder = clicks.consumer().await.memory_budget(budget).watermarks(aligned());
        let (mut consumer, mut evenness) =
            (builder.assign_topics([CLICKS]).unwrap(), Evenness::default());
        while evenness.0 != [SPAN; 4] {
            evenness.note_all(&patiently("a batch", consumer.next_batch()).await.unwrap().unwrap());
            assert!(consumer.metrics().buffered_bytes() <= budget.max(100_000));
        }
        fetched.push(consumer.metrics().fetched_bytes());
    }
    assert!(
        fetched[1] < fetched[0] * 5 / 4 && fetched.iter().all(|it| *it < 4 * fetched[0]),
        "{fetched:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn partition_streams_are_aligned_too() {
    for budget in [1, 1 << 20] {
        let clicks = uneven(2);
        let builder = clicks.consumer().await.memory_budget(budget).stop(Stop::Latest);
        let mut consumer = builder.watermarks(aligned()).assign_topics([CLICKS]).unwrap();
        let (mut offers, mut tasks) = (consumer.partition_streams().unwrap(), Vec::new());
        let evenness = std::sync::Arc::new(std::sync::Mutex::new(Evenness::default()));
        while let Some(mut stream) = patiently("the end", offers.recv()).await.unwrap() {
            let evenness = evenness.clone();
            tasks.push(tokio::spawn(async move {
                while let Some(record) = stream.recv().await.unwrap() {
                    evenness.lock().unwrap().note(record.as_record());
                    record.ack();
                }
            }));
        }
        join_all(tasks).await.into_iter().for_each(Result::unwrap);
        assert_eq!((evenness.lock().unwrap().0, consumer.watermark()), ([SPAN; 4], Some(i64::MAX)));
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_waits_for_a_partition_that_is_empty_exhausted_or_paused() {
    let clicks = Clicks::new(2, 4);
    clicks.write(1, [100]);
    clicks.write(2, [100, 200]);
    clicks.write(3, [10_000, 20_000, 30_000]);
    let mut consumer = clicks.read(aligned()).await;
    consumer.pause([(CLICKS, 2)]).unwrap();
    assert_eq!(poll_for(&mut consumer, 1000).await.len(), 4);
    assert_eq!(consumer.watermark(), None);
}

#[tokio::test(start_paused = true)]
async fn the_others_wait_for_a_partition_that_is_out_of_reach() {
    let clicks = Clicks::new(2, 2);
    (0..2).for_each(|partition| clicks.write(partition, [10_000, 20_000, 30_000]));
    let mut consumer = clicks.read(aligned()).await;
    let outage = clicks.0.inject(Fault::on(Api::Fetch).broker(2).disconnect());
    assert_eq!(poll_for(&mut consumer, 5000).await, [10_000]);
    outage.remove();
    assert_eq!(poll_for(&mut consumer, 5000).await, [10_000, 20_000, 20_000, 30_000, 30_000]);
}

#[tokio::test(start_paused = true)]
async fn shards_are_aligned_with_each_other_and_an_empty_one_holds_none_back() {
    let (clicks, mut shards) = (uneven(2), Vec::new());
    for index in 0..5 {
        let builder = clicks.consumer().await.shard(index, 5).stop(Stop::Latest);
        shards.push(builder.watermarks(aligned()).assign_topics([CLICKS]).unwrap());
    }
    let handles = Vec::from_iter(shards.iter().map(Consumer::handle));
    let exchange = async {
        while handles.iter().any(|it| it.slowest_time().is_some()) {
            for (index, handle) in handles.iter().enumerate() {
                let others = handles.iter().enumerate().filter(|(other, _)| *other != index);
                handle.align_with(others.filter_map(|(_, it)| it.slowest_time()).min()).unwrap();
            }
            tokio::time::sleep(millis(20)).await;
        }
    };
    let evenness = &std::cell::RefCell::new(Evenness::default());
    let read = |mut shard: Consumer| async move {
        while let Some(batch) = shard.next_batch().await.unwrap() {
            evenness.borrow_mut().note_all(&batch);
        }
    };
    patiently("the end", join(exchange, join_all(shards.into_iter().map(read)))).await;
    assert_eq!(evenness.borrow().0, [SPAN; 4]);
}

#[tokio::test(start_paused = true)]
async fn held_data_gives_way_to_a_partition_that_had_been_at_its_end() {
    let clicks = Clicks::new(1, 2);
    (1..=5).for_each(|batch| clicks.write(0, batch * 10_000..batch * 10_000 + 100));
    let builder = clicks.consumer().await.memory_budget(1).max_poll_records(10);
    let mut consumer = builder.watermarks(aligned()).assign_topics([CLICKS]).unwrap();
    for _ in 0..25 {
        consumer.next_batch().await.unwrap();
    }
    // No fetch has room now, so only a lookup of its end can tell of this record.
    clicks.write(1, [60_000]);
    tokio::time::sleep(millis(5000)).await;
    assert!(poll_for(&mut consumer, 5000).await.ends_with(&[50_098, 50_099]));
}
