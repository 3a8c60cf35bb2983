//! Metrics snapshots, hooks, and the export to the `metrics` crate.

mod connections;
mod consuming;
mod exporting;
mod hooks;
mod producing;
mod quotas;
mod wire;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use gracchus::observe::*;
use gracchus::{Client, ClientBuilder, Producer, ProducerRecord};

/// Hooks that keep every event.
#[derive(Default)]
struct Recorder(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    opened: Vec<ConnectionOpened>,
    failed: Vec<ConnectionFailed>,
    closed: Vec<ConnectionClosed>,
    requests: Vec<RequestEnded>,
    throttled: Vec<Throttled>,
    batches: Vec<BatchEnded>,
    fetched: Vec<BatchFetched>,
    commits: Vec<CommitEnded>,
    rebalances: Vec<Rebalance>,
}

impl Recorder {
    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap()
    }

    fn requests(&self, api: Api) -> Vec<RequestEnded> {
        self.heard().requests.iter().filter(|request| request.api() == api).cloned().collect()
    }
}

macro_rules! keep {
    ($($method:ident: $event:ty => $list:ident,)*) => {
        impl Hooks for Recorder {
            $(fn $method(&self, event: &$event) {
                self.heard().$list.push(event.clone());
            })*
        }
    };
}

keep! {
    on_connection_opened: ConnectionOpened => opened,
    on_connection_failed: ConnectionFailed => failed,
    on_connection_closed: ConnectionClosed => closed,
    on_request_ended: RequestEnded => requests,
    on_throttled: Throttled => throttled,
    on_batch_ended: BatchEnded => batches,
    on_batch_fetched: BatchFetched => fetched,
    on_commit_ended: CommitEnded => commits,
    on_rebalance: Rebalance => rebalances,
}

async fn watched(client: ClientBuilder) -> (Client, Arc<Recorder>) {
    let recorder = Arc::new(Recorder::default());
    (client.hooks(recorder.clone()).connect().await.unwrap(), recorder)
}

/// Queues `count` records of 100 zeros for each of the partitions.
async fn queue(producer: &Producer, topic: &str, partitions: Range<i32>, count: usize) {
    for partition in partitions.flat_map(|partition| vec![partition; count]) {
        let record = ProducerRecord::to(topic).partition(partition).value(&[0; 100]);
        producer.send(record).await.unwrap();
    }
}

async fn write(producer: &Producer, topic: &str, partitions: Range<i32>, count: usize) {
    queue(producer, topic, partitions, count).await;
    producer.flush().await.unwrap();
}
