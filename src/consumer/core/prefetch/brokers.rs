//! Which partitions are fetched from which broker.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Prefetch;
use crate::TopicPartition;
use crate::consumer::core::ownership::{Ownership, Token};

/// One broker's partitions.
///
/// A partition that is caught up and holds no data is *idle*: it stays in the fetch session, and
/// plans pass it over until a response mentions it or its state changes. The cost of a fetch then
/// depends on the busy partitions alone.
#[derive(Default)]
pub(super) struct BrokerPartitions {
    pub active: BTreeMap<TopicPartition, Ownership>,
    pub idle: usize,
    /// Since when no fetch has been sent, so that nothing is heard of the idle partitions either.
    pub silent_since: Option<Instant>,
    /// The partitions whose end is confirmed by the answer to the fetch that was last planned.
    pub unconfirmed: Vec<Token>,
    /// Those that have gone since the last plan, which the fetch session must forget.
    pub departed: Vec<TopicPartition>,
    /// The open fetch session, so that `close` can end it.
    pub session_id: Option<i32>,
}

impl BrokerPartitions {
    pub fn is_empty(&self) -> bool {
        self.active.is_empty() && self.idle == 0
    }
}

impl Prefetch {
    /// The brokers that have partitions but no fetcher. The caller must start one for each.
    pub fn enlist_fetchers(&mut self) -> Vec<i32> {
        self.brokers.keys().copied().filter(|id| self.budget.enlist(*id)).collect()
    }

    pub fn note_response(&mut self, broker: i32, session_id: Option<i32>, has_records: bool) {
        self.brokers.entry(broker).or_default().session_id = session_id;
        if has_records {
            self.budget.note_idle(broker, None);
        }
    }

    /// Gives each open fetch session's broker and id.
    pub fn take_sessions(&mut self) -> Vec<(i32, i32)> {
        let all = self.brokers.iter_mut();
        all.filter_map(|(id, partitions)| Some((*id, partitions.session_id.take()?))).collect()
    }

    pub(super) fn move_to_broker(&mut self, ownership: Ownership, broker: Option<i32>) {
        if self.partitions[ownership].broker == broker {
            return;
        }
        self.activate(ownership);
        let buffer = &mut self.partitions[ownership];
        let partition = buffer.queue.partition();
        if let Some(old) = buffer.broker.and_then(|old| self.brokers.get_mut(&old)) {
            old.active.remove(partition);
            old.departed.push(partition.clone());
        }
        if let Some(new) = broker {
            self.brokers.entry(new).or_default().active.insert(partition.clone(), ownership);
        }
        buffer.broker = broker;
    }

    /// Has the next plan look at the partition.
    pub fn activate(&mut self, ownership: Ownership) {
        let buffer = &mut self.partitions[ownership];
        if std::mem::take(&mut buffer.is_idle)
            && let Some(broker) = buffer.broker.and_then(|id| self.brokers.get_mut(&id))
        {
            broker.idle -= 1;
            broker.active.insert(buffer.queue.partition().clone(), ownership);
        }
    }
}
