//! Keeping the data of partitions that alignment holds back out of the way of those that are due.

use std::cmp::Reverse;
use std::iter::successors;

use super::room::Room;
use super::{Buffer, Prefetch};
use crate::consumer::core::ownership::Ownership;
use crate::consumer::core::view::View;
use crate::read::{Account, Budget, Charge};

/// Less than this is not worth keeping for a partition.
const MIN_QUOTA: usize = 512;

impl Prefetch {
    /// Whether the read waits for a partition of this broker that has nothing.
    pub(super) fn has_starved(&self, broker: i32, view: View<'_>) -> bool {
        let is_starved = |of: &Ownership| {
            let Buffer { queue, is_end_confirmed, log, fetch_offset, .. } = &self.partitions[*of];
            let end = log.end(view.config.read_committed());
            queue.is_empty()
                && (!is_end_confirmed || end > Some(*fetch_offset))
                && view.is_fetchable(*of)
                && !view.is_held(*of)
        };
        self.brokers[&broker].active.values().any(is_starved)
    }

    /// Held partitions fetch ahead into half of the room. The other half keeps them from being
    /// fetched only to give way again.
    pub(super) fn room_beside_held(
        &self,
        room: Room,
        account: &Account,
        size: usize,
        has_starved: bool,
    ) -> Room {
        let is_ample = || self.budget.allowance(account, 2 * account.used(), size).is_some();
        match room {
            Room::ForAll(bytes) if has_starved || !is_ample() => Room::ForDue(bytes),
            room => room,
        }
    }

    /// Has held data give way if it would block a fetch even after all the rest has been read.
    pub(super) fn make_room_on(
        &mut self,
        account: &Account,
        size: usize,
        view: View<'_>,
    ) -> Option<Vec<Ownership>> {
        if self.budget.allowance(account, account.used(), size).is_some() {
            return None;
        }
        let fits = |budget: &Budget, bytes| budget.allowance(account, bytes, size).is_some();
        self.give_way(view, |charge| charge.is_on(account), fits)
    }

    /// Each held partition may keep a decompressed block, which no fetch has allowed for.
    pub fn keep_held_within_budget(&mut self, view: View<'_>) -> Vec<Ownership> {
        let total = view.config.memory_budget;
        if view.alignment.is_none() || self.buffered_bytes() <= total {
            return Vec::new();
        }
        self.give_way(view, |_| true, |_, bytes| bytes <= total / 4 * 3).unwrap_or_default()
    }

    /// Drops what waits until the rest `fits`, and first what is needed last. Partitions keep their
    /// next records if they can, or a merge would fetch a batch for each. It gives `None` if all
    /// fits, and otherwise the partitions that must lose their whole queue.
    fn give_way(
        &mut self,
        view: View<'_>,
        counts: impl Fn(&Charge) -> bool + Copy,
        fits: impl Fn(&Budget, usize) -> bool,
    ) -> Option<Vec<Ownership>> {
        let (alignment, Self { partitions, budget, turns, .. }) = (view.alignment?, self);
        let is_paused = |of: Ownership| view.subscriptions[of].is_paused();
        let bytes_of = |buffer: &Buffer| buffer.queue.bytes(counts);
        let mut waiting = Vec::from_iter(turns.iter().copied());
        waiting
            .retain(|of| (is_paused(*of) || view.is_held(*of)) && bytes_of(&partitions[*of]) > 0);
        let mut bytes: usize = waiting.iter().map(|of| bytes_of(&partitions[*of])).sum();
        if fits(budget, bytes) {
            return None;
        }

        waiting.sort_by_key(|of| Reverse((is_paused(*of), alignment.time_of(*of))));
        // Each round allows a partition half as much as the one before.
        let most = view.config.memory_budget / waiting.len().max(1);
        let quotas = successors(Some(most), |quota| Some(quota / 2));
        let mut emptied = Vec::new();
        for quota in quotas.take_while(|quota| *quota >= MIN_QUOTA) {
            for &of in &waiting {
                let buffer = &mut partitions[of];
                if fits(budget, bytes) {
                    break;
                }
                let before = bytes_of(buffer);
                if before > quota {
                    match buffer.queue.shrink(quota) {
                        Some(offset) => buffer.fetch_offset = offset,
                        None => emptied.extend(buffer.queue.is_empty().then_some(of)),
                    }
                    bytes = bytes - before + bytes_of(buffer);
                }
            }
        }
        for of in waiting.into_iter().filter(|of| !partitions[*of].queue.is_empty()) {
            if !fits(budget, bytes) {
                bytes -= bytes_of(&partitions[of]);
                emptied.push(of);
            }
        }
        turns.retain(|of| !partitions[*of].queue.is_empty());
        Some(emptied)
    }
}
