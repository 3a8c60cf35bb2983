//! The list of a client's live consumers and producers, for whatever exports their figures.

#![cfg_attr(not(feature = "metrics"), allow(dead_code, reason = "only the exporter reads these"))]

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{ConsumerInfo, Observer, ProcessMetrics, ProducerInfo, ProducerMetrics};
use crate::health::Health;
use crate::runtime::lock;
use crate::share::ShareMetrics;
use crate::{ConsumerMetrics, SubscriptionState};

/// All that an exporter may want to know of one consumer or producer, at one moment.
#[derive(Clone)]
pub(crate) enum Report {
    Consumer(Box<ConsumerReport>),
    ShareConsumer(Box<ShareReport>),
    Producer(Box<ProducerReport>),
}

#[derive(Clone)]
pub(crate) struct ConsumerReport {
    pub consumer: ConsumerInfo,
    pub metrics: ConsumerMetrics,
    pub state: SubscriptionState,
    pub health: Health,
    pub handlers: Option<ProcessMetrics>,
}

#[derive(Clone)]
pub(crate) struct ShareReport {
    pub consumer: ConsumerInfo,
    pub metrics: ShareMetrics,
    pub assigned_partitions: usize,
    pub health: Health,
    pub handlers: Option<ProcessMetrics>,
}

#[derive(Clone)]
pub(crate) struct ProducerReport {
    pub producer: ProducerInfo,
    pub metrics: ProducerMetrics,
}

/// A consumer or a producer.
pub(crate) trait Reporter: Send + Sync {
    fn report(&self) -> Report;
}

#[derive(Default)]
pub(super) struct Reporters {
    live: BTreeMap<u64, Weak<dyn Reporter>>,
    awaiting_last_reports: Vec<UnboundedSender<Report>>,
}

/// Keeps a reporter on the list until it is dropped, which must not happen under the reporter's lock.
pub(crate) struct Registration {
    observer: Arc<Observer>,
    id: u64,
    reporter: Arc<dyn Reporter>,
}

impl Observer {
    pub(crate) fn register(self: &Arc<Self>, id: u64, reporter: Arc<dyn Reporter>) -> Registration {
        lock(&self.reporters).live.insert(id, Arc::downgrade(&reporter));
        Registration { observer: self.clone(), id, reporter }
    }

    /// A report of each live consumer and producer, oldest first.
    pub(crate) fn reports(&self) -> Vec<Report> {
        let live = Vec::from_iter(lock(&self.reporters).live.values().cloned());
        live.iter().filter_map(Weak::upgrade).map(|reporter| reporter.report()).collect()
    }

    /// Gets the last report of each consumer and producer that ends from now on, once it is off the
    /// list. They pile up unless they are received.
    pub(crate) fn last_reports(&self) -> UnboundedReceiver<Report> {
        let (sender, receiver) = unbounded_channel();
        lock(&self.reporters).awaiting_last_reports.push(sender);
        receiver
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let awaiting = {
            let mut reporters = lock(&self.observer.reporters);
            reporters.live.remove(&self.id);
            reporters.awaiting_last_reports.retain(|sender| !sender.is_closed());
            reporters.awaiting_last_reports.clone()
        };
        awaiting.iter().for_each(|sender| drop(sender.send(self.reporter.report())));
    }
}
