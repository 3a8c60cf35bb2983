//! A member of the share group, which settles records out of order and holds some for too long.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use gracchus::share::{self, AcquireMode, Confirmation, ShareBatch, ShareConsumer, ShareRecord};
use gracchus::{Client, Record};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::{Brief, is_stopping, spawn_own};
use crate::crew::SEATS;
use crate::history::{Fact, Id, Place, Records, SHARERS, Settlement, Topic, Verdict, decode};
use crate::share_group::LOCK_DURATION;

const MAX_JOBS: usize = 200;
const REST: Duration = Duration::from_millis(100);
const QUICK_MILLIS: u64 = 20;
/// One job in so many takes up to twice its lock, which is renewed once.
const SLOW_EVERY: u32 = 400;
/// One record in so many is never accepted, and runs out of deliveries.
const POISON_EVERY: Id = 503;

enum Job {
    Record(ShareRecord),
    Batch(ShareBatch),
}

pub async fn run(brief: &Brief, client: &Client, by_batch: bool) {
    let mode = match by_batch == (brief.seat < SEATS / 2) {
        true => AcquireMode::BatchOptimized,
        false => AcquireMode::RecordLimit,
    };
    let builder = client.share_consumer(SHARERS).acquire_mode(mode);
    let builder = builder.max_records(100).renew_locks_for(LOCK_DURATION * 5 / 4);
    // A fetch for each record of the plain topic would be much work for the brokers.
    let topics = if by_batch { &[Topic::Plain, Topic::Ledger][..] } else { &[Topic::Ledger] };
    let mut consumer = builder.subscribe(topics.iter().map(|topic| topic.name())).unwrap();
    let (mut rng, room) = (brief.rng(), Arc::new(Semaphore::new(MAX_JOBS)));
    let mut next_rest = Instant::now();
    while !is_stopping() {
        let patience = Duration::from_millis(rng.u64(..600));
        // Records gather meanwhile, which also spares the brokers.
        if by_batch && Instant::now() > next_rest {
            sleep(REST).await;
            next_rest = Instant::now() + REST / 4;
        }
        let job = match timeout(patience, next(&mut consumer, by_batch)).await {
            Ok(Ok(job)) => job,
            Ok(Err(error)) => {
                brief.note(&error);
                continue;
            }
            Err(_) => continue,
        };
        let (place, delivery_count) = job.delivery();
        brief.tell(Fact::Acquired { place, records: job.records(), delivery_count });
        for job in job.split(&mut rng) {
            let (brief, rng) = (brief.clone(), rng.fork());
            let permit = room.clone().acquire_owned().await;
            spawn_own(async move {
                job.work(&brief, rng).await;
                drop(permit);
            });
        }
    }
    if let Err(error) = consumer.close().await {
        brief.note(&error);
    }
}

async fn next(consumer: &mut ShareConsumer, by_batch: bool) -> gracchus::Result<Job> {
    let job = match by_batch {
        true => consumer.next_batch().await?.map(Job::Batch),
        false => consumer.recv().await?.map(Job::Record),
    };
    Ok(job.expect("nobody has stopped the consumer"))
}

impl Job {
    fn delivery(&self) -> (Place, u32) {
        match self {
            Self::Record(it) => (Place::of(it.topic_partition()), it.delivery_count()),
            Self::Batch(it) => (Place::of(it.topic_partition()), it.delivery_count()),
        }
    }

    fn records(&self) -> Records {
        let entry = |record: Record<'_>| {
            (record.offset(), record.value().and_then(decode).expect("a value is damaged"))
        };
        match self {
            Self::Record(record) => vec![entry(record.as_record())],
            Self::Batch(batch) => batch.iter().map(entry).collect(),
        }
    }

    fn is_poisoned(&self) -> bool {
        self.records().iter().any(|(_, record)| record.is_multiple_of(POISON_EVERY))
    }

    fn split(self, rng: &mut Rng) -> Vec<Self> {
        let splits = self.is_poisoned() || rng.u8(..4) == 0;
        match self {
            Self::Batch(batch) if splits => batch.into_iter().map(Self::Record).collect(),
            job => vec![job],
        }
    }

    fn settle(self, verdict: share::Verdict) -> Confirmation {
        match self {
            Self::Record(record) => record.settle(verdict),
            Self::Batch(batch) => batch.settle(verdict),
        }
    }

    async fn work(self, brief: &Brief, mut rng: Rng) {
        let is_slow = rng.u32(..SLOW_EVERY) == 0;
        let longest = if is_slow { 2 * LOCK_DURATION.as_millis() as u64 } else { QUICK_MILLIS };
        sleep(Duration::from_millis(rng.u64(..longest))).await;
        let (verdict, told) = match rng.u8(..50) {
            0 => return drop(self),
            choice if choice == 1 || self.is_poisoned() => {
                return drop(self.settle(share::Verdict::Release));
            }
            2 => (Verdict::Reject, share::Verdict::Reject),
            _ => (Verdict::Accept, share::Verdict::Accept),
        };
        let (place, delivery_count) = self.delivery();
        let offsets = self.records().into_iter().map(|(offset, _)| offset).collect();
        let settlement = Settlement { place, offsets, delivery_count, verdict };
        brief.tell(Fact::Settling(settlement.clone()));
        match self.settle(told).await {
            Ok(()) => brief.tell(Fact::Confirmed(settlement)),
            Err(error) if error.may_be_written() => brief.note(&error),
            Err(error) => {
                brief.note(&error);
                brief.tell(Fact::NotSettled(settlement));
            }
        }
    }
}
