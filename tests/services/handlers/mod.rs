//! Handlers.

mod dead_letters;
mod failures;
mod handovers;
mod limits;
mod order;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use gracchus::process::{Attempt, Failure, Order, Retry};
use gracchus::{Consumer, ConsumerBuilder, Stop};
use gracchus_mock::Record;
use test_support::embedded::*;

type Handled = Result<(), Failure>;

/// A topic whose records have the keys that `key_of` gives for their offsets.
fn keyed(partitions: i32, count: i64, key_of: impl Fn(i64) -> i64) -> World {
    let cluster = Cluster::builder().brokers(1).consumer_heartbeat_interval(seconds(1));
    let world = World::on(cluster.in_memory(), partitions, 0);
    (0..partitions).for_each(|partition| append(&world, partition, 0..count, &key_of));
    world
}

fn append(world: &World, partition: i32, offsets: Range<i64>, key_of: impl Fn(i64) -> i64) {
    for offsets in Vec::from_iter(offsets).chunks(50) {
        let record = |at: &i64| Record::new(value(partition, *at)).key(key_of(*at).to_string());
        world.append(TOPIC, partition, offsets.iter().map(record));
    }
}

async fn member(world: &World, seed: u64) -> ConsumerBuilder {
    let client = world.client().replayable(seed).connect().await.unwrap();
    client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest)
}

/// It reads what the topic holds now, from the group's offsets, and then ends.
async fn bounded(world: &World) -> Consumer {
    member(world, 1).await.stop(Stop::Latest).assign_topics([TOPIC]).unwrap()
}

/// What handlers have done.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    finished: Vec<(i32, i64)>,
    by_key: BTreeMap<(i32, Vec<u8>), Vec<i64>>,
    running: Vec<(i32, Vec<u8>)>,
    most_at_once: usize,
    overlaps: usize,
}

struct Running<'a>(&'a Journal, (i32, Vec<u8>));

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let running = &mut self.0.entries().running;
        running.swap_remove(running.iter().position(|key| *key == self.1).unwrap());
    }
}

impl Journal {
    fn entries(&self) -> std::sync::MutexGuard<'_, Entries> {
        self.0.lock().unwrap()
    }

    /// Notes the record as finished if `work` succeeds.
    async fn note(self, record: Attempt, work: impl Future<Output = Handled>) -> Handled {
        let key = (record.partition(), record.key().unwrap_or_default().to_vec());
        {
            let entries = &mut *self.entries();
            entries.overlaps += usize::from(entries.running.contains(&key));
            entries.running.push(key.clone());
            entries.most_at_once = entries.most_at_once.max(entries.running.len());
        }
        let _running = Running(&self, key.clone());
        work.await?;
        self.entries().finished.push((record.partition(), record.offset()));
        self.entries().by_key.entry(key).or_default().push(record.offset());
        Ok(())
    }

    /// A handler that takes its time over each record, and never fails.
    fn taking(
        &self,
        time_for: impl Fn(&Attempt) -> std::time::Duration + Send + Sync + 'static,
    ) -> Box<dyn Fn(Attempt) -> BoxFuture<'static, Handled> + Send + Sync> {
        let journal = self.clone();
        Box::new(move |record| {
            let time = time_for(&record);
            Box::pin(journal.clone().note(record, async move {
                sleep(time).await;
                Ok(())
            }))
        })
    }

    fn count(&self) -> i64 {
        self.entries().finished.len() as i64
    }

    async fn reaches(&self, count: i64) {
        while self.count() < count {
            sleep(millis(10)).await;
        }
    }

    fn offsets(&self, partition: i32) -> Vec<i64> {
        let of_partition =
            |(number, offset): &(i32, i64)| (*number == partition).then_some(*offset);
        self.entries().finished.iter().filter_map(of_partition).collect()
    }

    fn assert_each_once(&self, partitions: i32, count: i64) {
        for partition in 0..partitions {
            let mut offsets = self.offsets(partition);
            offsets.sort();
            assert_eq!(offsets.len() as i64, count, "records of partition {partition}");
            assert_eq!(offsets, Vec::from_iter(0..count));
        }
    }

    fn assert_each_once_in_key_order(&self, partitions: i32, count: i64) {
        self.assert_each_once(partitions, count);
        let entries = self.entries();
        assert_eq!(entries.overlaps, 0, "handlers of one key have overlapped");
        entries.by_key.values().for_each(|offsets| assert!(offsets.is_sorted(), "{offsets:?}"));
    }
}
