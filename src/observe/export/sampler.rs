//! The hooks that fill the recorder's histograms.

use metrics::{Key, with_recorder};
use tokio::sync::Notify;

use super::family::{METADATA, labels};
use super::figures::{
    BATCH_SIZE, COMMIT_DURATION, QUEUE_DURATION, REBALANCE_DURATION, REQUEST_DURATION,
    SEND_DURATION, Sampled, THROTTLE_DURATION,
};
use crate::observe::{
    Api, BatchEnded, CommitEnded, ConnectionInfo, ConsumerInfo, Hooks, Rebalance, RequestEnded,
    Throttled,
};

#[derive(Default)]
pub struct Sampler {
    /// The gauges of a partition that has gone should not wait for the next export.
    pub rebalanced: Notify,
}

impl Hooks for Sampler {
    fn on_request_ended(&self, event: &RequestEnded) {
        if event.bytes_received() > 0 {
            REQUEST_DURATION.record_for_request(
                event.connection(),
                event.api(),
                event.latency().as_secs_f64(),
            );
        }
    }

    fn on_throttled(&self, event: &Throttled) {
        THROTTLE_DURATION.record_for_request(
            event.connection(),
            event.api(),
            event.throttle_time().as_secs_f64(),
        );
    }

    fn on_batch_ended(&self, event: &BatchEnded) {
        if let (None, Some(queue_time)) = (event.error(), event.queue_time()) {
            let labels = [event.producer().client_id()];
            BATCH_SIZE.record(&labels, event.bytes() as f64);
            QUEUE_DURATION.record(&labels, queue_time.as_secs_f64());
            SEND_DURATION.record(&labels, event.latency().as_secs_f64());
        }
    }

    fn on_commit_ended(&self, event: &CommitEnded) {
        if event.errors().is_empty() {
            COMMIT_DURATION
                .record(&consumer_labels(event.consumer()), event.latency().as_secs_f64());
        }
    }

    fn on_rebalance(&self, event: &Rebalance) {
        self.rebalanced.notify_one();
        if let Some(latency) = event.latency() {
            REBALANCE_DURATION.record(&consumer_labels(event.consumer()), latency.as_secs_f64());
        }
    }
}

impl Sampled {
    fn record(&self, label_values: &[&str], value: f64) {
        let key = Key::from_parts(self.name, labels(self.labels, label_values));
        with_recorder(|recorder| recorder.register_histogram(&key, &METADATA)).record(value);
    }

    fn record_for_request(&self, to: &ConnectionInfo, api: Api, value: f64) {
        self.record(&[to.client_id(), &broker_label(to.broker()), &api.to_string()], value);
    }
}

pub fn consumer_labels(consumer: &ConsumerInfo) -> [&str; 2] {
    [consumer.client_id(), consumer.group().unwrap_or_default()]
}

pub fn broker_label(id: Option<i32>) -> String {
    id.map_or_else(|| "bootstrap".to_owned(), |id| id.to_string())
}
