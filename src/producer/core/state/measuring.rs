//! Counting batches, and listing those that the hooks are to be told of.

use std::time::{Duration, Instant};

use super::State;
use crate::observe::ProducerMetrics;
use crate::producer::completion::Outcome;
use crate::producer::core::batch::{Batch, Settlement};
use crate::producer::core::effects::EndedBatch;

impl State {
    pub fn metrics(&self) -> ProducerMetrics {
        let mut metrics = ProducerMetrics::clone(&self.metrics);
        (metrics.buffered_bytes, metrics.waiting_sends) =
            (self.budget.used(), self.budget.waiters());
        metrics
    }

    pub fn count_response(&mut self, latency: Duration, throttle_time: Duration) {
        self.metrics.request_latency.record(latency);
        if !throttle_time.is_zero() {
            self.metrics.throttle_time.record(throttle_time);
        }
    }

    pub(super) fn time_written(&mut self, settlement: &Settlement, now: Instant) {
        for (batch, outcome) in &settlement.ended {
            if let Outcome::Written(_) = outcome {
                self.metrics.send_latency.record(now - batch.age().created);
            }
        }
    }

    pub(super) fn count_ended(&mut self, batch: &Batch, outcome: &Outcome) {
        let (partition, records) = (batch.completion().partition(), batch.count() as u64);
        let (bytes, uncompressed_bytes) = (batch.records().wire_len(), batch.len());
        let outcome = match outcome {
            Outcome::Moved(_) => return,
            Outcome::Written(placement) => {
                self.metrics.batch_bytes.record(bytes as u64);
                self.metrics.batch_records.record(records);
                self.metrics.count(&partition.topic, |counts| {
                    counts.records += records;
                    counts.batches += 1;
                    counts.bytes += bytes as u64;
                    counts.uncompressed_bytes += uncompressed_bytes as u64;
                });
                Ok(placement.base_offset)
            }
            Outcome::Failed(error) => {
                self.metrics.count(&partition.topic, |counts| counts.failed_records += records);
                Err(error.clone())
            }
        };
        if self.config.has_hooks {
            self.effects.report(EndedBatch {
                partition: partition.clone(),
                records: records as usize,
                bytes,
                uncompressed_bytes,
                created: batch.age().created,
                sends: batch.sends(),
                outcome,
            });
        }
    }
}
