//! How far event time has come, in each partition and in all of them together.
//!
//! A partition's watermark follows from the largest event time among its finished records. The
//! consumer's is the lowest of those of the active partitions or, if all are idle, the highest of
//! theirs. It never falls.

mod idleness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use idleness::Silence;

use super::ownership::{Ownership, PerPartition};
use super::progress::Receipt;
use crate::consumer::config::Watermarks;

/// The watermark at the end of a bounded read.
pub const FINAL: i64 = i64::MAX;
const NONE: i64 = i64::MIN;

pub struct WatermarkTracker {
    settings: Watermarks,
    partitions: PerPartition<Times>,
    /// Each by its largest finished time. A partition that has ended is in neither.
    active: BTreeSet<(Option<i64>, Ownership)>,
    idle: BTreeSet<(Option<i64>, Ownership)>,
    /// The last watermark before the final one. A checkpoint stores this, so that a job which is
    /// given a later stop does not find every record late.
    last_ordinary: Option<i64>,
    published: Published,
    /// The last one that a poll has given.
    announced: Option<i64>,
    /// The lowest that somebody waits for.
    awaited: Option<i64>,
    /// When each broker's partitions may next be checked for idleness.
    next_checks: BTreeMap<i32, Instant>,
}

#[derive(Default)]
struct Times {
    /// The largest among the records that have been handed out.
    delivered: Option<i64>,
    /// For each unfinished record of a stream, by its receipt, the largest before it.
    before_unfinished: BTreeMap<u64, Option<i64>>,
    silence: Option<Silence>,
    /// What it is listed under, in `active` or in `idle`.
    listed: Option<(Option<i64>, Activity)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Activity {
    Active,
    Idle,
}

/// The consumer's watermark, which may be asked for once for each record, and so without the lock.
#[derive(Clone)]
pub struct Published(Arc<AtomicI64>);

impl Published {
    #[inline]
    pub fn get(&self) -> Option<i64> {
        Some(self.0.load(Ordering::Acquire)).filter(|time| *time != NONE)
    }
}

impl Times {
    fn finished(&self) -> Option<i64> {
        self.before_unfinished.values().next().copied().unwrap_or(self.delivered)
    }
}

/// One partition's times. After any change, [`relist`](Self::relist) must be called.
impl WatermarkTracker {
    pub fn new(settings: Watermarks, restored: Option<i64>) -> Self {
        Self {
            settings,
            partitions: PerPartition::default(),
            active: BTreeSet::new(),
            idle: BTreeSet::new(),
            last_ordinary: restored,
            published: Published(Arc::new(restored.unwrap_or(NONE).into())),
            announced: None,
            awaited: None,
            next_checks: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, of: Ownership, restored: Option<i64>) {
        self.partitions.insert(of, Times { delivered: restored, ..Times::default() });
    }

    pub fn remove(&mut self, of: Ownership) {
        self.list(of, None);
        self.partitions.remove(of);
    }

    /// `receipt` is that of a stream's record, which counts only once it is finished.
    pub fn hand_out(&mut self, of: Ownership, largest: Option<i64>, receipt: Option<Receipt>) {
        let times = &mut self.partitions[of];
        if let Some(receipt) = receipt {
            times.before_unfinished.insert(receipt.number(), times.delivered);
        }
        (times.delivered, times.silence) = (times.delivered.max(largest), None);
    }

    pub fn finish(&mut self, receipt: Receipt) {
        self.partitions[receipt.ownership()].before_unfinished.remove(&receipt.number());
    }

    /// The position has moved back, so records that counted will come again, or are gone. The
    /// partition then has no watermark until it has delivered anew, which makes nothing late.
    pub fn moved_back(&mut self, of: Ownership) {
        let times = &mut self.partitions[of];
        times.before_unfinished.values_mut().for_each(|largest| *largest = None);
        (times.delivered, times.silence) = (None, None);
    }

    /// Likewise, and the unfinished records have been given up.
    pub fn forget_work(&mut self, of: Ownership) {
        self.partitions[of].before_unfinished.clear();
        self.moved_back(of);
    }

    /// Brings the partition's part in the consumer's watermark up to date.
    pub fn relist(&mut self, of: Ownership, is_at_stop: bool) {
        let times = &self.partitions[of];
        let activity = if self.is_idle(of) { Activity::Idle } else { Activity::Active };
        let has_ended = is_at_stop && times.before_unfinished.is_empty();
        self.list(of, (!has_ended).then(|| (times.finished(), activity)));
    }

    fn list(&mut self, of: Ownership, new: Option<(Option<i64>, Activity)>) {
        let old = std::mem::replace(&mut self.partitions[of].listed, new);
        if old == new {
            return;
        }
        if let Some((largest, activity)) = old {
            self.list_of(activity).remove(&(largest, of));
        }
        if let Some((largest, activity)) = new {
            self.list_of(activity).insert((largest, of));
        }
    }

    fn list_of(&mut self, activity: Activity) -> &mut BTreeSet<(Option<i64>, Ownership)> {
        match activity {
            Activity::Active => &mut self.active,
            Activity::Idle => &mut self.idle,
        }
    }

    pub fn largest_delivered(&self, of: Ownership) -> Option<i64> {
        self.partitions[of].delivered
    }

    pub fn largest_finished(&self, of: Ownership) -> Option<i64> {
        self.partitions[of].finished()
    }

    pub fn of_partition(&self, of: Ownership) -> Option<i64> {
        self.partitions[of].listed.map_or(Some(FINAL), |(largest, _)| self.behind(largest))
    }

    fn behind(&self, largest: Option<i64>) -> Option<i64> {
        let watermark = largest?.saturating_sub(self.settings.disorder_millis).saturating_sub(1);
        Some(watermark).filter(|time| *time != NONE)
    }
}

/// The consumer's watermark.
impl WatermarkTracker {
    pub fn published(&self) -> &Published {
        &self.published
    }

    pub fn last_ordinary(&self) -> Option<i64> {
        self.last_ordinary
    }

    /// What the partitions allow, which may be below the present watermark.
    pub fn combined(&self) -> Option<i64> {
        let (largest, _) = self.active.first().or(self.idle.last())?;
        self.behind(*largest)
    }

    pub fn have_all_ended(&self) -> bool {
        self.active.is_empty() && self.idle.is_empty()
    }

    /// `to` must be above the present watermark. Tells whether somebody has been waiting for it.
    pub fn advance(&mut self, to: i64) -> bool {
        if to != FINAL {
            self.last_ordinary = Some(to);
        }
        self.published.0.store(to, Ordering::Release);
        self.awaited.take_if(|awaited| to >= *awaited).is_some()
    }

    /// The watermark, unless a poll has given it already. A restored one is given too, since the
    /// job may have been stopped before it had acted on it.
    pub fn announce(&mut self) -> Option<i64> {
        let present = self.published.get();
        present.filter(|_| std::mem::replace(&mut self.announced, present) != present)
    }

    /// The watermark if it has reached `time`. Otherwise `advance` will tell when it has.
    pub fn reached(&mut self, time: i64) -> Option<i64> {
        let reached = self.published.get().filter(|present| *present >= time);
        if reached.is_none() {
            self.awaited = Some(self.awaited.map_or(time, |awaited| awaited.min(time)));
        }
        reached
    }
}
