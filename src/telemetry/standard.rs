//! The standard metrics of KIP-714, under Java's names, and where their figures come from.

use gracchus_protocol::ApiKey;

use super::reading::{Figure, Reading, millis};
use crate::ConsumerMetrics;
use crate::observe::{Api, ClientMetrics, ProducerMetrics};
use crate::runtime::{now, wall_clock};
use crate::share::ShareMetrics;

impl Reading {
    pub(crate) fn of_producer(client: &ClientMetrics, producer: &ProducerMetrics) -> Self {
        let (pauses, answers) = (producer.throttle_time(), producer.request_latency().count());
        let figures = [
            ("produce.throttle.time", Figure::Times(Box::new(pauses.clone()), answers)),
            ("record.queue.time", Figure::times(producer.queue_time())),
        ];
        Self::new("org.apache.kafka.producer.", figures, client, Api::PRODUCE)
    }

    pub(crate) fn of_consumer(
        client: &ClientMetrics,
        consumer: &ConsumerMetrics,
        assigned_partitions: usize,
    ) -> Self {
        let rebalances = consumer.rebalance_latency();
        let figures = [
            ("coordinator.assigned.partitions", Figure::Level(assigned_partitions as f64)),
            ("coordinator.commit.latency", Figure::times(consumer.commit_latency())),
            ("coordinator.rebalance.latency", Figure::times(rebalances)),
            ("coordinator.rebalance.latency.total", Figure::Total(millis(rebalances.sum()))),
            ("fetch.manager.fetch.latency", Figure::times(consumer.fetch_latency())),
        ];
        Self::new("org.apache.kafka.consumer.", figures, client, Api::FETCH)
    }

    /// As in Java, the figures of its connections have the names of a consumer's.
    pub(crate) fn of_share_consumer(client: &ClientMetrics, consumer: &ShareMetrics) -> Self {
        let total = |count: u64| Figure::Total(count as f64);
        let (fetches, records) = (consumer.fetches(), consumer.records());
        let failed = consumer.failed_acknowledgements();
        let confirmed = [consumer.accepted(), consumer.released(), consumer.rejected()];
        let sent = confirmed.into_iter().fold(failed, u64::saturating_add);
        let figures = [
            ("share.fetch.manager.fetch.latency", Figure::times(consumer.fetch_latency())),
            ("share.fetch.manager.fetch.rate", Figure::Rate(fetches)),
            ("share.fetch.manager.fetch.total", total(fetches)),
            ("share.fetch.manager.records.consumed.rate", Figure::Rate(records)),
            ("share.fetch.manager.records.consumed.total", total(records)),
            ("share.fetch.manager.acknowledgements.send.rate", Figure::Rate(sent)),
            ("share.fetch.manager.acknowledgements.send.total", total(sent)),
            ("share.fetch.manager.acknowledgements.error.rate", Figure::Rate(failed)),
            ("share.fetch.manager.acknowledgements.error.total", total(failed)),
        ];
        Self::new("org.apache.kafka.consumer.", figures, client, Api::of(ApiKey::ShareFetch))
    }

    /// Adds a label of the resource, unless it is missing or empty.
    pub(crate) fn label(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.labels.extend(value.filter(|it| !it.is_empty()).map(|it| (name, it.to_owned())));
        self
    }

    /// As in Java, a broker's latency is that of the requests that carry records.
    fn new(
        prefix: &'static str,
        own: impl IntoIterator<Item = (&'static str, Figure)>,
        client: &ClientMetrics,
        timed: Api,
    ) -> Self {
        let opened = client.traffic().connections_opened();
        let connections = [
            ("connection.creation.rate", Figure::Rate(opened)),
            ("connection.creation.total", Figure::Total(opened as f64)),
        ];
        let overall = connections.into_iter().chain(own).map(|(name, it)| ((None, name), it));
        let by_broker = client.brokers().iter().filter_map(|broker| {
            let latency = Figure::times(broker.traffic().latency_by_api().get(&timed)?);
            Some(((Some(broker.id()?), "node.request.latency"), latency))
        });
        let figures = overall.chain(by_broker).collect();
        Self { at: now(), wall_clock: wall_clock(), labels: Vec::new(), prefix, figures }
    }
}
