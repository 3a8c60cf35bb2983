//! A job that release 0.1.0 began goes on with today's code. `writer.rs` made its checkpoint.

mod logs;

use std::collections::BTreeMap;
use std::time::Duration;

use gracchus::{Checkpoint, Client, Event, ResetCause, Stop};
use gracchus_mock::Cluster;
use logs::values;
use tokio::time::timeout;

const CHECKPOINT: &[u8] = include_bytes!("0.1.0.checkpoint");

/// All that a job saw, by the name of the partition.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    values: BTreeMap<String, Vec<String>>,
    resets: Vec<(String, ResetCause, i64, i64)>,
}

impl Outcome {
    /// The job had read 15 of 30 from orders-0, all of orders-1, none of orders-2, and 4 refunds.
    fn the_rest() -> Self {
        Self::default()
            .reading("orders-0", values("old", 15..30))
            .reading("orders-2", values("old", 0..10))
            .reading("refunds-0", values("old", 4..10))
    }

    fn reading(mut self, partition: &str, values: Vec<String>) -> Self {
        self.values.insert(partition.into(), values);
        self
    }

    fn reset(mut self, partition: &str, cause: ResetCause, from: i64, to: i64) -> Self {
        self.resets.push((partition.into(), cause, from, to));
        self
    }
}

async fn resume(kafka: &Cluster, stop: Stop) -> Outcome {
    let builder = Client::connect(kafka.bootstrap()).await.unwrap().consumer();
    let builder = builder.restore(Checkpoint::from_bytes(CHECKPOINT).unwrap()).stop(stop);
    let mut consumer = builder.assign_topics(logs::TOPICS).unwrap();
    let mut outcome = Outcome::default();
    loop {
        let event = timeout(Duration::from_secs(60), consumer.poll()).await;
        match event.unwrap_or_else(|_| panic!("the job hangs after {outcome:?}")).unwrap() {
            Event::Records(batch) => {
                let values = batch.iter().map(|record| record.value().unwrap().to_vec());
                let so_far = outcome.values.entry(batch.topic_partition().to_string()).or_default();
                so_far.extend(values.map(|value| String::from_utf8(value).unwrap()));
            }
            Event::Reset(reset) => {
                let (from, to) = (reset.old_offset(), reset.new_offset());
                outcome =
                    outcome.reset(&reset.topic_partition().to_string(), reset.cause(), from, to);
            }
            Event::End => return outcome,
            _ => {}
        }
    }
}

fn old_then_new(first: i64, first_new: i64, end: i64) -> Vec<String> {
    [values("old", first..first_new), values("new", first_new..end)].concat()
}

async fn grown_cluster() -> Cluster {
    let kafka = logs::cluster().await;
    kafka.append("orders", 0, values("new", 30..35));
    kafka.append("orders", 1, values("new", 10..15));
    kafka
}

/// An unclean election cuts orders-0 off at `offset`, and it then grows to its old length.
async fn cluster_truncated_at(offset: i64) -> Cluster {
    let kafka = logs::cluster().await;
    kafka.truncate("orders", 0, offset);
    kafka.append("orders", 0, values("new", offset..30));
    kafka
}

#[tokio::test]
async fn the_job_reads_from_its_positions_to_its_stops_although_the_logs_have_grown() {
    assert_eq!(resume(&grown_cluster().await, Stop::Latest).await, Outcome::the_rest());
}

#[tokio::test]
async fn another_stop_replaces_the_stored_ones() {
    let stop = Stop::offsets([(("orders", 0), 32)]);
    let expected = Outcome::the_rest()
        .reading("orders-0", old_then_new(15, 30, 32))
        .reading("orders-1", values("new", 10..15));
    assert_eq!(resume(&grown_cluster().await, stop).await, expected);
}

#[tokio::test]
async fn the_stored_epoch_reveals_a_truncation_before_the_position() {
    let expected = Outcome::the_rest()
        .reset("orders-0", ResetCause::Truncation, 15, 12)
        .reading("orders-0", values("new", 12..30));
    assert_eq!(resume(&cluster_truncated_at(12).await, Stop::Latest).await, expected);
}

#[tokio::test]
async fn a_truncation_past_the_position_resets_nothing() {
    let expected = Outcome::the_rest().reading("orders-0", old_then_new(15, 17, 30));
    assert_eq!(resume(&cluster_truncated_at(17).await, Stop::Latest).await, expected);
}

#[tokio::test]
async fn the_stored_topic_id_reveals_a_recreated_topic() {
    let kafka = logs::cluster().await;
    kafka.delete_topic("refunds");
    kafka.create_topic("refunds", 1);
    kafka.append("refunds", 0, values("new", 0..10));
    let expected = Outcome::the_rest()
        .reset("refunds-0", ResetCause::TopicRecreated, 4, 0)
        .reading("refunds-0", values("new", 0..10));
    assert_eq!(resume(&kafka, Stop::Latest).await, expected);
}
