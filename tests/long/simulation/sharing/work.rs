//! What the application does with the records that it is handed, and what it tells of that.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use gracchus::share::{Confirmation, RecordLock, ShareBatch, ShareHandle, ShareRecord, Verdict};
use gracchus::{Error, ErrorKind, Record, TopicPartition};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{sleep, timeout};

use super::Plan;
use crate::history::{Id, id_of};
use crate::world::millis;

/// Longer than any run of faults that can hold an answer up.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(90);

pub type MemberId = usize;

/// A record, and where the consumer says that it is.
#[derive(Debug, Clone)]
pub struct Seen {
    pub partition: TopicPartition,
    pub offset: i64,
    pub id: Id,
}

#[derive(Debug)]
pub enum Report {
    HandedOut {
        records: Vec<Seen>,
        delivery_count: u32,
    },
    /// It comes before the consumer is told.
    Settling(Vec<Seen>, Verdict),
    Answered(Vec<Seen>, Verdict, Result<(), Error>),
    /// It has rejected a batch that cannot be read, or a handler has failed that may not be retried.
    MayReject(TopicPartition, Range<i64>),
    /// A call for records has ended or been cancelled.
    Called(Option<Error>),
    Flushing,
    Flushed(Result<(), Error>),
    Closing,
    Closed {
        member_id: String,
        outcome: Result<(), Error>,
    },
}

pub enum Job {
    Record(ShareRecord),
    Batch(ShareBatch),
}

#[derive(Clone)]
pub struct Worker {
    pub member: MemberId,
    pub plan: Plan,
    pub reporter: UnboundedSender<(MemberId, Report)>,
    /// Once it is set, every record is accepted without delay.
    pub is_calm: Arc<AtomicBool>,
}

impl Seen {
    pub fn of(record: Record<'_>) -> Self {
        let partition = record.topic_partition().clone();
        Self { partition, offset: record.offset(), id: id_of(record) }
    }
}

impl Job {
    fn records(&self) -> Vec<Seen> {
        match self {
            Self::Record(record) => vec![Seen::of(record.as_record())],
            Self::Batch(batch) => batch.iter().map(Seen::of).collect(),
        }
    }

    fn delivery_count(&self) -> u32 {
        match self {
            Self::Record(record) => record.delivery_count(),
            Self::Batch(batch) => batch.delivery_count(),
        }
    }

    fn lock(&self) -> &RecordLock {
        match self {
            Self::Record(record) => record.lock(),
            Self::Batch(batch) => batch.lock(),
        }
    }

    fn settle(self, verdict: Verdict) -> Confirmation {
        match self {
            Self::Record(record) => record.settle(verdict),
            Self::Batch(batch) => batch.settle(verdict),
        }
    }

    fn settle_without_asking(self, verdict: Verdict) {
        match (self, verdict) {
            (Self::Record(record), Verdict::Accept) => record.accept(),
            (Self::Record(record), Verdict::Reject) => record.reject(),
            (Self::Batch(batch), Verdict::Accept) => batch.accept(),
            (Self::Batch(batch), Verdict::Reject) => batch.reject(),
            (job, _) => drop(job),
        }
    }
}

impl Worker {
    pub fn report(&self, report: Report) {
        // The scenario has stopped listening if a check has failed.
        let _ = self.reporter.send((self.member, report));
    }

    pub fn is_calm(&self) -> bool {
        self.is_calm.load(Relaxed)
    }

    pub fn take(&self, job: &Job) {
        self.report(Report::HandedOut {
            records: job.records(),
            delivery_count: job.delivery_count(),
        });
    }

    /// How long a job takes, and how it ends. A few outlast their lock, unless that is renewed.
    pub fn decide(&self, rng: &mut Rng) -> (Duration, Verdict) {
        let duration = match rng.u8(..100) {
            _ if self.is_calm() => return (Duration::ZERO, Verdict::Accept),
            0..2 => self.plan.lock_duration * rng.u32(9..25) / 10,
            2..8 => millis(rng.u64(..400)),
            8..50 => millis(rng.u64(..12)),
            _ => Duration::ZERO,
        };
        let verdict = match rng.u8(..10) {
            0 | 1 => Verdict::Release,
            2 => Verdict::Reject,
            _ => Verdict::Accept,
        };
        (duration, verdict)
    }

    pub fn decide_on(&self, error: Error, consumer: &ShareHandle, rng: &mut Rng) {
        let rejects = error.kind() == ErrorKind::CorruptBatch && (self.is_calm() || rng.bool());
        if rejects && consumer.reject_unreadable(&error) {
            let offsets = error.offset().unwrap()..error.resume_offset().unwrap();
            self.report(Report::MayReject(error.topic_partition().unwrap().clone(), offsets));
        }
        self.report(Report::Called(Some(error)));
    }

    pub async fn work(self, job: Job, mut rng: Rng) {
        let (records, (duration, verdict)) = (job.records(), self.decide(&mut rng));
        let watches_lock = rng.bool();
        tokio::select! {
            biased;
            _ = job.lock().lost(), if watches_lock => {}
            () = sleep(duration), if !duration.is_zero() => {}
            () = async {}, if duration.is_zero() => {}
        }
        assert!(!self.plan.clean || !job.lock().is_lost(), "{records:?} lost their lock");
        self.report(Report::Settling(records.clone(), verdict));
        if rng.bool() {
            return job.settle_without_asking(verdict);
        }
        let answer = timeout(ANSWER_LIMIT, job.settle(verdict)).await;
        let answer = answer.unwrap_or_else(|_| panic!("{verdict:?} of {records:?} has no answer"));
        self.report(Report::Answered(records, verdict, answer));
    }
}
