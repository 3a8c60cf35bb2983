//! Which records a fetch acquires.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use tokio::time::Instant;

use super::configs::ShareConfigs;
use super::partition::{Delivery, Lock};
use super::{SharePartition, ShareState};
use crate::batch::Batch;
use crate::state::log::{Isolation, Log, SizeLimit};

/// What a fetch still has room for.
#[derive(Debug)]
pub(crate) struct Demand {
    pub records: i64,
    /// Whether `records` holds even inside a batch (KIP-1206).
    pub is_strict: bool,
    /// A range of new records ends with the batch that brings it to this length.
    pub range_len: i64,
    pub size: SizeLimit,
    pub now: Instant,
}

#[derive(Debug, Default)]
pub(crate) struct Acquired {
    /// Each with its delivery count.
    pub ranges: Vec<(RangeInclusive<i64>, i16)>,
    /// The whole batches from the first range to the last.
    pub bytes: Vec<u8>,
    pub count: i64,
}

impl SharePartition {
    /// The batches from the first available offset on, unless the span of locks is used up.
    fn waiting<'a>(&self, log: &'a Log, configs: &ShareConfigs) -> &'a [Batch] {
        let next = self.next_available();
        if next == self.end && self.end - self.start >= configs.max_locks {
            return &[];
        }
        log.batches(next..log.visible_end(configs.isolation))
    }

    pub(super) fn waiting_bytes(&self, log: &Log, configs: &ShareConfigs) -> usize {
        self.waiting(log, configs).iter().map(Batch::len).sum()
    }

    pub(super) fn acquire(
        &mut self,
        log: &Log,
        member: &str,
        demand: &Demand,
        configs: &ShareConfigs,
    ) -> Acquired {
        let batches = within(self.waiting(log, configs), demand.size);
        let Some(read_end) = batches.last().map(Batch::next_offset) else {
            return Acquired::default();
        };
        let room = configs.max_locks - (self.end - self.start);
        let wanted = if room > 0 { demand.records.min(room) } else { demand.records };
        let (mut offsets, is_throttled) = self.redeliveries(read_end, wanted, demand, configs);
        let (redelivered, wanted) = (offsets.len(), wanted - offsets.len() as i64);
        if !is_throttled && room > 0 && wanted > 0 {
            for range in new_ranges(batches, self.end, wanted, demand) {
                let shape = (range.start, range.end - range.start);
                let state = ShareState::Available;
                let new = |offset| (offset, Delivery { state, count: 0, lock: None, range: shape });
                self.deliveries.extend(range.clone().map(new));
                self.end = range.end;
                offsets.extend(range);
            }
        }

        let (member, expires) = (Arc::<str>::from(member), demand.now + configs.lock_duration);
        let mut acquired = Acquired::default();
        for (index, offset) in offsets.into_iter().enumerate() {
            let Some(delivery) = self.deliveries.get_mut(&offset) else { continue };
            if configs.isolation == Isolation::ReadCommitted && is_aborted(log, offset) {
                delivery.state = ShareState::Skipped;
                continue;
            }
            delivery.state = ShareState::Acquired;
            delivery.count += 1;
            delivery.lock = Some(Lock { member: member.clone(), expires });
            acquired.add(
                offset,
                delivery.count,
                index >= redelivered && offset == delivery.range.0,
            );
        }
        self.settle();
        if let (Some(first), Some(last)) = (acquired.ranges.first(), acquired.ranges.last()) {
            let batches = log.batches(*first.0.start()..last.0.end() + 1);
            batches.iter().for_each(|batch| batch.write_to(&mut acquired.bytes));
        }
        acquired
    }

    /// The offsets to deliver again, and whether nothing may follow them. From half the delivery
    /// limit on, Kafka halves a range with each attempt, and the last attempt comes alone. That
    /// keeps a record that crashes its consumer from using up the deliveries of its neighbours.
    fn redeliveries(
        &self,
        read_end: i64,
        wanted: i64,
        demand: &Demand,
        configs: &ShareConfigs,
    ) -> (Vec<i64>, bool) {
        let limit = configs.delivery_limit;
        let throttled_from = (limit - limit / 2).max(2);
        let is_last_attempt = |it: &Delivery| limit > 2 && it.count >= limit - 1;
        let readable = self.in_flight().take_while(|(offset, _)| *offset < read_end);
        let available = Vec::from_iter(readable.filter(|it| it.1.state == ShareState::Available));
        let mut offsets = Vec::new();
        for range in available.chunk_by(|a, b| a.1.range == b.1.range) {
            let is_throttled = range.iter().any(|(_, it)| it.count >= throttled_from);
            if offsets.len() as i64 >= wanted || (is_throttled && !offsets.is_empty()) {
                return (offsets, true);
            }
            let mut shrunk = None;
            for &(offset, delivery) in range {
                if is_last_attempt(delivery) && !offsets.is_empty() {
                    break;
                }
                if delivery.count >= throttled_from {
                    let halvings = (delivery.count - throttled_from + 1).min(63);
                    shrunk.get_or_insert(delivery.range.1 >> halvings);
                }
                offsets.push(offset);
                let count = offsets.len() as i64;
                if is_last_attempt(delivery)
                    || shrunk.is_some_and(|most| count >= most)
                    || (demand.is_strict && count >= wanted)
                {
                    break;
                }
            }
            if is_throttled {
                return (offsets, true);
            }
        }
        (offsets, false)
    }
}

impl Acquired {
    fn add(&mut self, offset: i64, deliveries: i16, begins_range: bool) {
        self.count += 1;
        match self.ranges.last_mut() {
            Some((range, count))
                if !begins_range && *count == deliveries && range.end() + 1 == offset =>
            {
                *range = *range.start()..=offset;
            }
            _ => self.ranges.push((offset..=offset, deliveries)),
        }
    }
}

fn within(batches: &[Batch], limit: SizeLimit) -> &[Batch] {
    let mut used = 0;
    let fitting = batches.iter().take_while(|batch| {
        used += batch.len();
        used <= limit.bytes
    });
    &batches[..fitting.count().max(limit.at_least_one_batch.into()).min(batches.len())]
}

/// The ranges in which so many offsets, from `first` on, are acquired for the first time.
fn new_ranges(batches: &[Batch], first: i64, wanted: i64, demand: &Demand) -> Vec<Range<i64>> {
    let mut ranges: Vec<Range<i64>> = Vec::new();
    let enough = first.saturating_add(wanted);
    let unread = batches.iter().skip_while(|batch| batch.next_offset() <= first);
    for batch in unread.take_while(|batch| batch.base_offset < enough) {
        let end = batch.next_offset().min(if demand.is_strict { enough } else { i64::MAX });
        match ranges.last_mut() {
            Some(last) if demand.is_strict || last.end - last.start < demand.range_len => {
                last.end = end;
            }
            _ => ranges.push(batch.base_offset.max(first)..end),
        }
    }
    ranges
}

/// A marker is not part of its transaction here: the client acknowledges it as a gap.
fn is_aborted(log: &Log, offset: i64) -> bool {
    let batch = log.batches(offset..offset + 1).first();
    batch.is_some_and(|it| !it.header.is_control() && log.transactions.is_aborted(it))
}
