//! Read, process and write, exactly once.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::runtime::FOREVER;
use crate::{
    Batch, ConsumedOffsets, Consumer, ConsumerMetrics, Error, ErrorKind, Event, Producer,
    ProducerRecord, Progress, Recovery, Result, SubscriptionState,
};

/// How often positions that moved over markers alone are looked at while no record comes.
const IDLE_CHECK: Duration = Duration::from_secs(1);

/// Joins a consumer and a transactional producer, so that what is read and what is written for it
/// take effect together or not at all.
///
/// Asking for the next batch says that all output for the earlier ones has been sent. After an
/// abort, the batches since the last commit come again, so keep no other effect of them.
///
/// ```no_run
/// use gracchus::{ProducerRecord, Transactor};
///
/// # async fn example(client: gracchus::Client, producer: gracchus::Producer) -> gracchus::Result<()> {
/// let consumer = client.consumer().group("copier").auto_commit(false).subscribe(["orders"])?;
/// let mut job = Transactor::new(consumer, producer)?;
/// while let Some(batch) = job.next_batch().await? {
///     for record in &batch {
///         job.send(ProducerRecord::copy_of(record, "orders-copy")).await?;
///     }
/// }
/// job.close().await
/// # }
/// ```
#[derive(Debug)]
pub struct Transactor {
    consumer: Consumer,
    producer: Producer,
    commit_interval: Duration,
    stage: Stage,
    last_committed: Option<ConsumedOffsets>,
    /// Kept between calls, or one that is always cancelled sooner would never get there.
    next_idle_check: Instant,
}

/// Kept between calls, so that one which is cancelled is finished by the next.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    Idle,
    Open { due: Instant },
    Committing,
    Aborting,
}

impl Transactor {
    /// The consumer needs a group and auto-commit off, and should read committed records only.
    ///
    /// Partitions that start from the group's offsets load them again now, since an earlier instance
    /// may have committed until the producer fenced it.
    pub fn new(consumer: Consumer, producer: Producer) -> Result<Self> {
        if !producer.is_transactional() {
            return Err(Error::config("the producer is not transactional")
                .with_advice("use build_transactional"));
        }
        consumer.begin_transacting()?;
        Ok(Self {
            consumer,
            producer,
            commit_interval: Duration::from_millis(100),
            stage: Stage::Idle,
            last_committed: None,
            next_idle_check: Instant::now() + IDLE_CHECK,
        })
    }

    /// How long a transaction takes in more batches before it is committed. The default is 100 ms.
    #[must_use]
    pub fn commit_interval(self, interval: Duration) -> Self {
        Self { commit_interval: interval.min(FOREVER), ..self }
    }

    /// A handle on the consumer, for health checks from other tasks. It cannot commit.
    pub fn handle(&self) -> crate::ConsumerHandle {
        self.consumer.handle()
    }

    /// A snapshot of the consumer's counters.
    pub fn metrics(&self) -> ConsumerMetrics {
        self.consumer.metrics()
    }

    /// A snapshot of the consumer's partitions.
    pub fn state(&self) -> SubscriptionState {
        self.consumer.state()
    }

    /// How far a bounded read has come.
    pub fn progress(&self) -> Option<Progress> {
        self.consumer.progress()
    }

    /// The next records, or `None` at the end of a bounded read, once all is committed.
    ///
    /// It first commits if that is due. A rebalance aborts and rewinds, and is no error. Any other
    /// failure is returned. Unless it says to [give up](Recovery::GiveUp), the next call retries the
    /// commit or reads on from the last one. It is safe to cancel.
    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let wake_at = match self.stage {
                Stage::Open { due } if Instant::now() < due => due,
                Stage::Idle => self.next_idle_check,
                _ => {
                    self.commit_unless_rebalanced().await?;
                    continue;
                }
            };
            let Ok(event) = timeout_at(wake_at, self.consumer.poll()).await else {
                self.commit_unless_rebalanced().await?;
                continue;
            };
            let give_up = |error: Error| error.with_recovery(Recovery::GiveUp);
            match event.map_err(|error| if error.is_fatal() { give_up(error) } else { error })? {
                Event::Records(batch) => {
                    self.open()?;
                    return Ok(Some(batch));
                }
                Event::Revoking(_) | Event::Lost(_) => self.abort().await?,
                Event::End if self.commit_unless_rebalanced().await? => return Ok(None),
                _ => {}
            }
        }
    }

    /// Sends a record in the open transaction. If it is refused, the transaction can only be
    /// aborted, so that no input is committed without its output: the next batch is the first since
    /// the last commit. A failure after it was queued fails the commit.
    ///
    /// Cancelling it while it waits counts as a refusal.
    pub async fn send(&mut self, record: ProducerRecord<'_>) -> Result<()> {
        self.open()?;
        let stage = self.stage;
        if let Stage::Open { .. } = stage {
            self.stage = Stage::Aborting;
        }
        self.producer.send(record).await?;
        self.stage = stage;
        Ok(())
    }

    /// Commits all that was sent with all that was read, now. If that fails and cannot be retried,
    /// it aborts and rewinds. If it is cancelled, this or `next_batch` finishes it.
    pub async fn commit(&mut self) -> Result<()> {
        let Err(error) = self.try_commit().await else { return Ok(()) };
        if !matches!(error.recovery(), Some(Recovery::Retry | Recovery::GiveUp)) {
            self.stage = if self.stage == Stage::Idle { Stage::Idle } else { Stage::Aborting };
            self.abort().await?;
        }
        Err(error)
    }

    /// Drops all that was sent since the last commit, and reads again from there. If it is
    /// cancelled, this or `next_batch` finishes it.
    pub async fn abort(&mut self) -> Result<()> {
        if self.stage == Stage::Committing {
            return Err(Error::usage("a commit is under way").with_advice("call commit again"));
        }
        // Before any await, so that a partition on its way out is never committed past this.
        self.consumer.rewind_transaction();
        if self.stage != Stage::Idle {
            self.stage = Stage::Aborting;
            self.producer.abort_transaction().await?;
        }
        (self.stage, self.last_committed) = (Stage::Idle, None);
        Ok(())
    }

    /// Commits, and closes the consumer and the producer. Cancelling it is like a crash: nothing
    /// takes effect twice, and the cluster aborts what is open.
    ///
    /// Every batch that was handed out counts as handled, so [abort](Self::abort) first when
    /// stopping in the middle of one.
    pub async fn close(mut self) -> Result<()> {
        let committed = self.commit().await;
        let left = self.consumer.close().await;
        committed.and(left).and(self.producer.close().await)
    }

    fn open(&mut self) -> Result<()> {
        if self.stage == Stage::Idle {
            self.producer.begin_transaction()?;
            self.stage = Stage::Open { due: Instant::now() + self.commit_interval };
        }
        Ok(())
    }

    /// Tells whether nothing had to be taken back.
    async fn commit_unless_rebalanced(&mut self) -> Result<bool> {
        let aborting = self.stage == Stage::Aborting;
        match self.commit().await {
            Err(error) if error.kind() == ErrorKind::NotOwner => Ok(false),
            Err(error) if aborting && error.kind() == ErrorKind::Aborted => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    async fn try_commit(&mut self) -> Result<()> {
        self.next_idle_check = Instant::now() + IDLE_CHECK;
        if self.stage == Stage::Aborting {
            return Err(Error::new(ErrorKind::Aborted, "the transaction was being aborted"));
        }
        if self.stage != Stage::Committing {
            let consumed = self.consumer.consumed()?;
            let is_same =
                |last: &ConsumedOffsets| *last == consumed && last.read_from == consumed.read_from;
            let unchanged =
                consumed.offsets.is_empty() || self.last_committed.as_ref().is_some_and(is_same);
            if self.stage == Stage::Idle && unchanged {
                return Ok(());
            }
            self.open()?;
            // If this is cancelled or must be retried, no more is read until it has been finished.
            self.stage = Stage::Open { due: Instant::now() };
            self.producer.send_offsets(&consumed).await?;
            (self.stage, self.last_committed) = (Stage::Committing, Some(consumed));
        }
        self.producer.commit_transaction().await?;
        self.consumer.transaction_committed();
        self.stage = Stage::Idle;
        Ok(())
    }
}
