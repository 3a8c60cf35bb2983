//! Watermarks, alignment and merging.

mod acknowledged;
mod alignment;
mod click_windows;
mod flink;
mod idleness;
mod merging;
mod watermarks;

use std::time::Duration;

use gracchus::event_time::Watermarks;
use gracchus::{Client, Consumer, ConsumerBuilder, Event, Start};
use gracchus_mock::{Cluster, Record};
use test_support::kafka::{Backend, NewRecord, Topic, patiently};
use tokio::time::timeout;

const CLICKS: &str = "clicks";

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A partition's watermark is then its largest time less 10.
fn usual() -> Watermarks {
    Watermarks::bounded_out_of_orderness(millis(9))
}

fn at(times: impl IntoIterator<Item = i64>) -> Vec<NewRecord> {
    let record =
        |time| NewRecord { timestamp: Some(time), ..NewRecord::of(format!("{time:0100}")) };
    times.into_iter().map(record).collect()
}

/// A partition for each list of times.
async fn topic_of(kafka: &Backend, times: &[&[i64]]) -> Topic {
    let topic = kafka.empty_topic(times.len() as i32).await;
    for (partition, times) in topic.partitions().iter().zip(times).filter(|it| !it.1.is_empty()) {
        kafka.produce(partition, &at(times.iter().copied())).await;
    }
    topic
}

/// Polls until the watermark is `time`, which it must not pass. Gives the times of the late records.
async fn poll_to(consumer: &mut Consumer, time: i64) -> Vec<i64> {
    let mut late = Vec::new();
    loop {
        match patiently(&format!("the watermark {time}"), consumer.poll()).await.unwrap() {
            Event::Records(batch) => {
                late.extend(
                    batch.iter().filter(|it| consumer.is_late(*it)).flat_map(|it| it.event_time()),
                );
            }
            Event::Watermark(reached) if reached >= time => {
                assert_eq!((reached, consumer.watermark()), (time, Some(time)));
                return late;
            }
            Event::End => panic!("the read has ended at {:?}", consumer.watermark()),
            _ => {}
        }
    }
}

/// An embedded cluster for a paused clock. Broker 1 leads partition 0, and so on.
struct Clicks(Cluster);

impl Clicks {
    fn new(brokers: usize, partitions: i32) -> Self {
        let cluster = Cluster::in_memory(brokers);
        cluster.create_topic(CLICKS, partitions);
        Self(cluster)
    }

    fn write(&self, partition: i32, times: impl IntoIterator<Item = i64>) {
        let record = |time| Record::new(format!("{time:0100}")).timestamp(time);
        self.0.append(CLICKS, partition, times.into_iter().map(record));
    }

    async fn consumer(&self) -> ConsumerBuilder {
        let client =
            Client::builder(self.0.bootstrap()).connector(self.0.connector()).replayable(1);
        client
            .metadata_max_age(millis(2000))
            .connect()
            .await
            .unwrap()
            .consumer()
            .start(Start::Earliest)
    }

    async fn read(&self, watermarks: Watermarks) -> Consumer {
        self.consumer().await.watermarks(watermarks).assign_topics([CLICKS]).unwrap()
    }
}

/// Polls for this long, and gives the times of the records that came. None may be late.
async fn poll_for(consumer: &mut Consumer, duration: u64) -> Vec<i64> {
    let mut times = Vec::new();
    let read = async {
        loop {
            let batch = consumer.next_batch().await.unwrap().unwrap();
            assert!(!batch.iter().any(|it| consumer.is_late(it)), "at {:?}", consumer.watermark());
            times.extend(batch.iter().flat_map(|it| it.event_time()));
        }
    };
    let _ = timeout(millis(duration), read).await;
    times
}

fn idle_partitions(consumer: &Consumer) -> Vec<i32> {
    let state = consumer.state();
    state.partitions().filter(|(_, it)| it.is_idle()).map(|(it, _)| it.partition()).collect()
}
