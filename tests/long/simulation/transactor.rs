//! One instance of a job that copies its input with a `Transactor`, in a task of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fastrand::Rng;
use gracchus::{
    Client, ClientBuilder, Consumer, Error, GroupProtocol, Isolation, OffsetResetStrategy,
    Producer, ProducerRecord, Stop, Transactor,
};
use tokio::time::{sleep, timeout};

use crate::outputs::OUTPUT;
use crate::world::{GROUP, Story, TOPICS, millis};

pub const SESSION_TIMEOUT: u64 = 6000;
const TRANSACTION_TIMEOUT: u64 = 9000;

/// What the instances that share a transactional id know of each other.
#[derive(Default)]
pub struct Seat {
    pub transactional_id: String,
    /// How many are asking for the id, and how many have stopped asking.
    claiming: AtomicUsize,
    claims_ended: AtomicUsize,
}

/// Counts a claim as ended even if its task is aborted.
struct Claim<'a>(&'a Seat);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claiming.fetch_sub(1, Relaxed);
        self.0.claims_ended.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Signals {
    /// No more pauses or aborts of its own making.
    pub is_calm: AtomicBool,
    pub must_close: AtomicBool,
    pub has_started: AtomicBool,
}

pub struct Instance {
    pub name: String,
    pub seat: Arc<Seat>,
    pub signals: Arc<Signals>,
    pub client: ClientBuilder,
    /// `None` assigns the partitions.
    pub protocol: Option<GroupProtocol>,
    /// It closes by itself at the end of what was written before it began.
    pub is_bounded: bool,
    pub rng: Rng,
    pub story: Story,
}

pub enum Ending {
    Closed,
    /// With whether another instance has asked for its id meanwhile.
    GaveUp(Error, bool),
}

impl Seat {
    pub fn new(transactional_id: String) -> Arc<Self> {
        Arc::new(Self { transactional_id, ..Self::default() })
    }
}

impl Instance {
    pub async fn run(mut self) -> Ending {
        let (mut job, claims_before) = loop {
            match self.start().await {
                Ok(started) => break started,
                Err(error) => self.story.tell(format_args!("{} cannot start: {error}", self.name)),
            }
            sleep(millis(500)).await;
        };
        self.story.tell(format_args!("{} has started", self.name));
        self.signals.has_started.store(true, Relaxed);
        while !self.signals.must_close.load(Relaxed) {
            let Err(error) = self.step(&mut job).await else { continue };
            self.story.tell(format_args!("{}: {error:?}, {:?}", self.name, error.recovery()));
            if error.is_fatal() {
                let Seat { claiming, claims_ended, .. } = &*self.seat;
                let claims = claiming.load(Relaxed) + claims_ended.load(Relaxed);
                let has_rival = claims > claims_before + 1;
                // One that is only dropped keeps its partitions until its session has timed out.
                if self.signals.is_calm.load(Relaxed) || self.rng.bool() {
                    let _ = job.close().await;
                }
                return Ending::GaveUp(error, has_rival);
            }
        }
        let closed = job.close().await;
        self.story.tell(format_args!("{} has closed: {closed:?}", self.name));
        Ending::Closed
    }

    /// The consumer may come first, and have loaded its offsets before its predecessor is fenced.
    async fn start(&mut self) -> gracchus::Result<(Transactor, usize)> {
        let client = self.client.clone().connect().await?;
        let early = self.rng.bool().then(|| self.consumer(&client));
        sleep(millis(self.pick(&[0, 300]))).await;
        let claims_before = self.seat.claims_ended.load(Relaxed);
        let producer = self.producer(&client).await?;
        let consumer = early.unwrap_or_else(|| self.consumer(&client));
        let interval = millis(self.pick(&[0, 100, 2500]));
        Ok((Transactor::new(consumer, producer)?.commit_interval(interval), claims_before))
    }

    fn consumer(&mut self, client: &Client) -> Consumer {
        let builder = (client.consumer().group(GROUP).auto_commit(false))
            .reset(OffsetResetStrategy::Earliest)
            .isolation(Isolation::ReadCommitted)
            .max_poll_records(self.pick(&[1, 5, 500]))
            .session_timeout(millis(SESSION_TIMEOUT))
            .close_timeout(millis(5000));
        let builder = if self.is_bounded { builder.stop(Stop::Latest) } else { builder };
        let topics = TOPICS.map(|(topic, _)| topic);
        let built = match self.protocol {
            None => builder.assign_topics(topics),
            Some(protocol) => builder.group_protocol(protocol).subscribe(topics),
        };
        built.unwrap()
    }

    async fn producer(&mut self, client: &Client) -> gracchus::Result<Producer> {
        let builder = (client.producer().auto_create_topics(false))
            .batch_bytes(self.pick(&[1, 400, 1 << 20]))
            .memory_budget(self.pick(&[2000, 1 << 20]))
            .delivery_timeout(millis(self.pick(&[1500, 30_000])))
            .transaction_timeout(millis(TRANSACTION_TIMEOUT))
            .close_timeout(millis(5000));
        self.seat.claiming.fetch_add(1, Relaxed);
        let _claim = Claim(&self.seat);
        builder.build_transactional(&self.seat.transactional_id).await
    }

    async fn step(&mut self, job: &mut Transactor) -> gracchus::Result<()> {
        let patience = millis(self.pick(&[1, 50, 1000, 1000]));
        let Ok(batch) = timeout(patience, job.next_batch()).await else { return Ok(()) };
        let Some(batch) = batch? else {
            assert!(self.is_bounded, "the read has no end");
            self.signals.must_close.store(true, Relaxed);
            return Ok(());
        };
        let offsets = batch.get(0).unwrap().offset()..batch.next_offset();
        self.story.tell(format_args!("{} has {} {offsets:?}", self.name, batch.topic_partition()));
        for record in &batch {
            job.send(ProducerRecord::copy_of(record, OUTPUT)).await?;
        }
        let choice = self.rng.u8(..100);
        match choice {
            _ if self.signals.is_calm.load(Relaxed) => sleep(millis(2)).await,
            0..8 => {
                self.story.tell(format_args!("{} aborts", self.name));
                return timeout(patience, job.abort()).await.unwrap_or(Ok(()));
            }
            8..16 => return timeout(patience, job.commit()).await.unwrap_or(Ok(())),
            16 => sleep(millis(TRANSACTION_TIMEOUT + 500)).await,
            _ => sleep(millis(self.pick(&[1, 20, 200]))).await,
        }
        Ok(())
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
