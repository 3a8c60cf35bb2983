//! A bounded read that is aligned or merged, polled or acknowledged, on a cluster that fails.
//!
//! It ends, each record comes once and in an order that the rule allows, and the watermark passes no
//! record that is unfinished.

use std::collections::{BTreeMap, VecDeque};

use gracchus::event_time::Watermarks;
use gracchus::{Consumer, OwnedRecord, PendingRecord, Stop, TopicPartition};
use tokio::time::{sleep, timeout};

use crate::world::{SeededWorld, TOPICS, millis};

struct Model {
    /// The time and the offset of each record that is yet to come.
    to_come: BTreeMap<TopicPartition, VecDeque<(i64, i64)>>,
    delivered: BTreeMap<TopicPartition, i64>,
    /// `None` for a merge.
    drift: Option<i64>,
}

impl Model {
    fn of(world: &SeededWorld, drift: Option<i64>) -> Self {
        let log = |partition: TopicPartition| {
            let mut records = world.cluster.records(partition.topic(), partition.partition());
            records.retain(|it| !(world.read_committed && it.aborted));
            (partition, records.iter().map(|it| (it.timestamp, it.offset)).collect())
        };
        let to_come = world.partitions().into_iter().map(log).collect();
        Self { to_come, delivered: BTreeMap::new(), drift }
    }

    fn deliver(&mut self, record: &OwnedRecord) {
        let (own, time) = (record.topic_partition(), record.timestamp().unwrap());
        let nexts =
            self.to_come.iter().filter_map(|(partition, log)| Some((log.front()?.0, partition)));
        if let Some(drift) = self.drift {
            let largest = |partition| self.delivered.get(partition).copied().unwrap_or(i64::MIN);
            let slowest = nexts.map(|(_, partition)| largest(partition)).min().unwrap();
            assert!(largest(own) <= slowest + drift, "{record:?} runs ahead");
        } else {
            assert_eq!(nexts.min(), Some((time, own)), "{record:?} is out of order");
        }
        assert_eq!(self.to_come.get_mut(own).unwrap().pop_front(), Some((time, record.offset())));
        self.delivered.insert(own.clone(), time);
    }

    fn assert_none_is_late(&self, watermark: Option<i64>, unfinished: &[PendingRecord]) {
        let nexts = self.to_come.values().filter_map(|log| Some(log.front()?.0));
        let lowest = nexts.chain(unfinished.iter().flat_map(|it| it.timestamp())).min();
        assert!(lowest.is_none() || watermark < lowest, "{lowest:?} is late at {watermark:?}");
    }
}

pub async fn scenario(world: &mut SeededWorld) {
    for _ in 0..60 {
        world.write();
        sleep(millis(world.pick(&[0, 1, 50]))).await;
    }
    world.end_transactions();
    let drift = world.pick(&[None, None, Some(0), Some(100)]);
    let watermarks = Watermarks::bounded_out_of_orderness(millis(0)).idle_after(millis(1));
    let watermarks =
        drift.into_iter().fold(watermarks, |it, drift| it.aligned(millis(drift as u64)));
    let builder = world.consumer("backfill").await.auto_commit(false).stop(Stop::Latest);
    let builder = builder.watermarks(watermarks).merge_by_timestamp(drift.is_none());
    let builder = builder.max_in_flight_per_partition(world.pick(&[1, 4, 1000]));
    let mut consumer = builder.assign_topics(TOPICS.map(|(topic, _)| topic)).unwrap();
    let mut model = Model::of(world, drift);
    world.tell(format_args!("the drift is {drift:?}"));

    read(world, &mut consumer, &mut model).await;
    assert!(model.to_come.values().all(VecDeque::is_empty), "the read has ended too soon");
    assert_eq!(consumer.watermark(), Some(i64::MAX));
}

async fn read(world: &mut SeededWorld, consumer: &mut Consumer, model: &mut Model) {
    let mut stream = world.rng.bool().then(|| consumer.stream().unwrap());
    let (mut unfinished, mut waits) = (Vec::<PendingRecord>::new(), 0);
    loop {
        if world.rng.u8(..25) == 0 {
            world.disturb(&[]);
        }
        let next = async {
            match &mut stream {
                None => Ok(consumer
                    .next_batch()
                    .await?
                    .map(|it| Vec::from_iter(it.iter().map(|it| it.to_shared())))),
                Some(stream) => stream.recv().await.map(|record| {
                    let copy = vec![OwnedRecord::clone(record.as_ref()?)];
                    unfinished.extend(record);
                    Some(copy)
                }),
            }
        };
        match timeout(millis(3000), next).await {
            Ok(Ok(None)) => return unfinished.into_iter().for_each(|record| assert!(record.ack())),
            Ok(Ok(Some(records))) => {
                assert!(
                    !records.iter().any(|it| consumer.is_late(it.as_record())),
                    "a record is late"
                );
                records.iter().for_each(|record| model.deliver(record));
                waits = 0;
            }
            Ok(Err(error)) => assert!(!error.is_fatal(), "{error}"),
            Err(_) => {
                waits += 1;
                assert!(waits < 20, "the read is stuck");
                world.calm_down();
                unfinished.drain(..).for_each(|record| assert!(record.ack()));
            }
        }
        while !unfinished.is_empty() && world.rng.bool() {
            unfinished.swap_remove(world.rng.usize(..unfinished.len())).ack();
        }
        model.assert_none_is_late(consumer.watermark(), &unfinished);
    }
}
