//! Exporting to the recorder of the `metrics` crate.
//!
//! Histograms come from hooks, since a recorder wants each value. Counters and gauges come from
//! snapshots, which one task takes for the whole client.

mod family;
mod figures;
mod sampler;
mod slot;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use family::{Family, Series, unit_of};
use figures::{
    BROKER, CONSUMER, HANDLERS, HISTOGRAMS, PARTITION, PRODUCER, PRODUCER_TOPIC, Partition,
    SHARE_CONSUMER,
};
use sampler::{Sampler, broker_label, consumer_labels};
use slot::Slot;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    ConsumerReport, Hooks, Observer, ProcessMetrics, ProducerMetrics, ProducerReport, Report,
    SendCounts, ShareReport, Traffic,
};
use crate::runtime::{Task, now, sleep_until};
use crate::{Error, Result, TopicPartition};

/// No topic can have this name.
const OTHER_TOPICS: &str = "(other)";

/// An export that has yet to start.
pub(crate) struct Export {
    interval: Duration,
    sampler: Arc<Sampler>,
}

impl Export {
    pub(crate) fn every(interval: Duration) -> Result<Self> {
        Error::require_above_zero([("the interval of export_metrics", interval.is_zero())])?;
        Ok(Self { interval, sampler: Arc::default() })
    }

    pub(crate) fn hooks(&self) -> Arc<dyn Hooks> {
        self.sampler.clone()
    }

    /// It must start before the client has a consumer or a producer.
    pub(crate) fn start(self, observer: &Arc<Observer>, runtime: &Handle) -> Task {
        let mut exporter = Exporter {
            last_reports: observer.last_reports(),
            observer: observer.clone(),
            exported: Exported {
                slot: Slot::take(&["client", &observer.client_id]),
                brokers: Family::new(),
                consumers: BTreeMap::new(),
                share_consumers: BTreeMap::new(),
                producers: BTreeMap::new(),
            },
        };
        Task::spawn(runtime, async move { exporter.run(self).await })
    }
}

struct Exporter {
    observer: Arc<Observer>,
    last_reports: UnboundedReceiver<Report>,
    exported: Exported,
}

type OfConsumer =
    (Series<ConsumerReport>, Family<TopicPartition, Partition>, Family<(), ProcessMetrics>, Slot);
type OfShareConsumer = (Series<ShareReport>, Family<(), ProcessMetrics>, Slot);
type OfProducer = (Series<ProducerMetrics>, Family<String, SendCounts>, Slot);

struct Exported {
    slot: Slot,
    brokers: Family<Option<i32>, Traffic>,
    /// Each stays until its last report, or that would be counted from zero.
    consumers: BTreeMap<u64, OfConsumer>,
    share_consumers: BTreeMap<u64, OfShareConsumer>,
    producers: BTreeMap<u64, OfProducer>,
}

impl Exporter {
    async fn run(&mut self, Export { interval, sampler }: Export) {
        let mut due = now();
        loop {
            tokio::select! {
                biased;
                Some(report) = self.last_reports.recv() => {
                    self.observer.shielded(|| self.exported.update(&report));
                    self.observer.shielded(|| self.exported.end_reporter(id_of(&report)));
                    continue;
                }
                () = sleep_until(Some(due)) => {}
                () = sampler.rebalanced.notified() => {}
            }
            self.observer.shielded(|| self.exported.update_all(&self.observer));
            due = now() + interval;
        }
    }
}

/// The client has ended, or its runtime has.
impl Drop for Exporter {
    fn drop(&mut self) {
        let Self { observer, last_reports, exported } = self;
        observer.shielded(|| {
            exported.update_all(observer);
            while let Ok(report) = last_reports.try_recv() {
                exported.update(&report);
            }
            exported.end();
        });
    }
}

impl Exported {
    fn update_all(&mut self, observer: &Observer) {
        // Each time, since the recorder may have been installed after the client was made.
        describe();
        let mut by_id = BTreeMap::<_, Traffic>::new();
        for broker in observer.metrics().brokers() {
            by_id.entry(broker.id()).or_default().merge(broker.traffic());
        }
        self.brokers.update(by_id, |id| {
            Series::new(&BROKER, &[&observer.client_id, &broker_label(*id)], &self.slot)
        });
        observer.reports().iter().for_each(|report| self.update(report));
    }

    fn update(&mut self, report: &Report) {
        match report {
            Report::Consumer(report) => self.update_consumer(report),
            Report::ShareConsumer(report) => self.update_share_consumer(report),
            Report::Producer(report) => self.update_producer(report),
        }
    }

    fn update_consumer(&mut self, report: &ConsumerReport) {
        let [client_id, group] = consumer_labels(&report.consumer);
        let (own, partitions, handlers, slot) =
            self.consumers.entry(report.consumer.id()).or_insert_with(|| {
                let slot = Slot::take(&["consumer", client_id, group]);
                (
                    Series::new(&CONSUMER, &[client_id, group], &slot),
                    Family::new(),
                    Family::new(),
                    slot,
                )
            });
        own.update(report);
        handlers.update(report.handlers.clone().map(|counters| ((), counters)), |()| {
            Series::new(&HANDLERS, &[client_id, group], slot)
        });
        let assigned = report.state.partitions().map(|(partition, state)| {
            let lag = report.metrics.lag().get(partition).copied();
            (partition.clone(), Partition { lag, state: state.clone() })
        });
        partitions.update(assigned, |it| {
            let labels = [client_id, group, it.topic(), &it.partition().to_string()];
            Series::new(&PARTITION, &labels, slot)
        });
    }

    fn update_share_consumer(&mut self, report: &ShareReport) {
        let labels @ [client_id, group] = consumer_labels(&report.consumer);
        let (own, handlers, slot) =
            self.share_consumers.entry(report.consumer.id()).or_insert_with(|| {
                // Both kinds of consumer have the same gauges of handlers, and so share slots.
                let slot = Slot::take(&["consumer", client_id, group]);
                (Series::new(&SHARE_CONSUMER, &labels, &slot), Family::new(), slot)
            });
        own.update(report);
        handlers.update(report.handlers.clone().map(|counters| ((), counters)), |()| {
            Series::new(&HANDLERS, &labels, slot)
        });
    }

    fn update_producer(&mut self, ProducerReport { producer, metrics }: &ProducerReport) {
        let client_id = producer.client_id();
        let (own, topics, slot) = self.producers.entry(producer.id()).or_insert_with(|| {
            let slot = Slot::take(&["producer", client_id]);
            (Series::new(&PRODUCER, &[client_id], &slot), Family::new(), slot)
        });
        own.update(metrics);
        let all = metrics.topics().chain(metrics.other_topics().map(|it| (OTHER_TOPICS, it)));
        topics.update(all.map(|(topic, counts)| (topic.to_owned(), counts.clone())), |topic| {
            Series::new(&PRODUCER_TOPIC, &[client_id, topic], slot)
        });
    }

    /// The slot is given up last, or the next to take it could have its gauges set to zero.
    fn end_reporter(&mut self, id: u64) {
        if let Some((mut own, mut partitions, mut handlers, _slot)) = self.consumers.remove(&id) {
            own.end();
            partitions.end();
            handlers.end();
        }
        if let Some((mut own, mut handlers, _slot)) = self.share_consumers.remove(&id) {
            own.end();
            handlers.end();
        }
        if let Some((mut own, mut topics, _slot)) = self.producers.remove(&id) {
            own.end();
            topics.end();
        }
    }

    fn end(&mut self) {
        let consumers = self.consumers.keys().chain(self.share_consumers.keys());
        let ids = Vec::from_iter(consumers.chain(self.producers.keys()).copied());
        ids.into_iter().for_each(|id| self.end_reporter(id));
        self.brokers.end();
    }
}

fn id_of(report: &Report) -> u64 {
    match report {
        Report::Consumer(report) => report.consumer.id(),
        Report::ShareConsumer(report) => report.consumer.id(),
        Report::Producer(report) => report.producer.id(),
    }
}

fn describe() {
    BROKER.describe();
    PRODUCER.describe();
    PRODUCER_TOPIC.describe();
    CONSUMER.describe();
    PARTITION.describe();
    SHARE_CONSUMER.describe();
    HANDLERS.describe();
    for it in HISTOGRAMS {
        metrics::with_recorder(|to| {
            to.describe_histogram(it.name.into(), unit_of(it.name), it.help.into())
        });
    }
}
