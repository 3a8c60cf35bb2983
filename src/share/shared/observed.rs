//! What the client's hooks and exporters, and the brokers' telemetry, learn of a share consumer.

use std::sync::{Arc, Mutex, OnceLock};

use super::Shared;
use crate::TopicPartition;
use crate::cluster::Cluster;
use crate::observe::{
    BatchFetched, ConsumerInfo, Hooks, ProcessMetrics, Rebalance, RebalanceKind, Registration,
    Report, Reporter, ShareReport,
};
use crate::runtime::lock;
use crate::share::core::Piece;
use crate::telemetry::{Reading, Telemetry};

pub struct Observed {
    info: ConsumerInfo,
    pub handlers: OnceLock<ProcessMetrics>,
    /// The partitions that the hooks know the member to have, in order.
    told: Mutex<Vec<TopicPartition>>,
}

/// Keeps the consumer among its client's, and pushes its metrics, for as long as it lives.
pub struct Reporting {
    pub telemetry: Telemetry,
    _registration: Registration,
}

impl Observed {
    pub fn new(cluster: &Cluster, group: Arc<str>) -> Self {
        let info = cluster.observer().name_consumer(Some(group));
        Self { info, handlers: OnceLock::new(), told: Mutex::default() }
    }
}

impl Shared {
    pub fn start_reporting(self: &Arc<Self>) -> Reporting {
        let owner = self.clone();
        let push = || Telemetry::start(&self.cluster, move || owner.reading());
        Reporting {
            telemetry: self.config.push_metrics.then(push).unwrap_or_default(),
            _registration: self.cluster.observer().register(self.observed.info.id(), self.clone()),
        }
    }

    /// Tells the hooks how the assignment has changed since they last heard of it.
    pub fn tell_of_assignment(&self) {
        if self.cluster.observer().has_hooks() {
            let assignment = self.lock().assignment();
            self.tell_of_change_to(assignment);
        }
    }

    pub fn tell_of_leaving(&self) {
        self.tell_of_change_to(Vec::new());
    }

    /// `pieces` are the records that were acquired, out of batches of these `sizes`.
    pub fn tell_of_batch(&self, pieces: &[Piece], sizes: Option<(usize, usize)>) {
        let observer = self.cluster.observer();
        let describe = || {
            let ((first, last), (bytes, uncompressed_bytes)) =
                (pieces.first().zip(pieces.last())?, sizes?);
            Some(BatchFetched {
                consumer: self.observed.info.clone(),
                partition: first.batch.topic_partition().clone(),
                first_offset: first.batch.iter().next()?.offset(),
                last_offset: last.batch.iter().next_back()?.offset(),
                records: pieces.iter().map(|piece| piece.batch.len()).sum(),
                bytes,
                uncompressed_bytes,
            })
        };
        if let Some(event) = observer.has_hooks().then(describe).flatten() {
            observer.tell(Hooks::on_batch_fetched, || event);
        }
    }

    fn tell_of_change_to(&self, now: Vec<TopicPartition>) {
        let before = std::mem::replace(&mut *lock(&self.observed.told), now.clone());
        for (kind, these, without) in
            [(RebalanceKind::Revoked, &before, &now), (RebalanceKind::Assigned, &now, &before)]
        {
            let changed = these.iter().filter(|it| without.binary_search(it).is_err());
            let (consumer, partitions) =
                (self.observed.info.clone(), Vec::from_iter(changed.cloned()));
            if !partitions.is_empty() {
                let event = || Rebalance { consumer, kind, partitions, latency: None };
                self.cluster.observer().tell(Hooks::on_rebalance, event);
            }
        }
    }

    fn reading(&self) -> Reading {
        Reading::of_share_consumer(&self.cluster.observer().metrics(), &self.metrics())
            .label("client_rack", Some(&self.config.rack))
            .label("group_id", Some(&self.config.group))
            .label("group_member_id", Some(&self.member_id))
    }
}

impl Reporter for Shared {
    fn report(&self) -> Report {
        let assigned_partitions = self.lock().assignment().len();
        Report::ShareConsumer(Box::new(ShareReport {
            consumer: self.observed.info.clone(),
            metrics: self.metrics(),
            health: self.health(),
            handlers: self.observed.handlers.get().cloned(),
            assigned_partitions,
        }))
    }
}
