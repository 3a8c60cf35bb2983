//! Keeps records flowing into a topic for as long as a test needs them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use test_support::kafka::{RealKafka, Topic};
use tokio::sync::{Mutex, MutexGuard, oneshot};
use tokio::task::JoinHandle;
use tokio::time::sleep;

const ROUND_INTERVAL: Duration = Duration::from_millis(25);
const RECORDS_PER_PARTITION_AND_ROUND: usize = 3;

pub struct Feed {
    round: Arc<Mutex<()>>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Feed {
    pub async fn start(kafka: &RealKafka, topic: &Topic, partitions: Range<i32>) -> Self {
        let (kafka, producer) = (kafka.clone(), json!({"name": topic.name}));
        kafka.ask_java("producer_open", producer.clone()).await;
        let record = |partition| json!({"partition": partition, "value": "AA=="});
        let records = partitions.flat_map(|p| vec![record(p); RECORDS_PER_PARTITION_AND_ROUND]);
        let request =
            json!({"name": topic.name, "topic": topic.name, "records": records.collect::<Value>()});

        let (stop, mut stopped) = oneshot::channel();
        let round = Arc::new(Mutex::new(()));
        let turn = round.clone();
        let task = tokio::spawn(async move {
            while stopped.try_recv().is_err() {
                sleep(ROUND_INTERVAL).await;
                let _turn = turn.lock().await;
                kafka.ask_java("producer_send", request.clone()).await;
            }
            kafka.ask_java("producer_close", producer).await;
        });
        Self { round, stop, task }
    }

    /// Nothing is written while the result lives.
    pub async fn pause(&self) -> MutexGuard<'_, ()> {
        self.round.lock().await
    }

    pub async fn stop(self) {
        self.stop.send(()).expect("the feed has failed");
        self.task.await.unwrap();
    }
}
