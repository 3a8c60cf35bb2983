//! The task that reads a table's topic, and reads it anew when the log is no longer the same.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use tokio::sync::{broadcast, watch};
use tokio::time::sleep;

use super::bad_record::BadRecord;
use super::changes::Change;
use super::checks::{Check, Progress};
use super::entries::{Entries, TooLarge, Update};
use super::parsing::Parser;
use super::shared::{Condition, Shared};
use crate::missing::Wait;
use crate::runtime::{now, sleep_until};
use crate::{
    Batch, Client, Consumer, Error, ErrorKind, Event, Isolation, OffsetResetStrategy, Result, Start,
};

/// An outage of this length is an error for those who wait.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// The consumer repeats an error every second, so one that has not come for this long is over.
const ERROR_IS_OVER_AFTER: Duration = Duration::from_secs(2);
const CHECK_INTERVAL_AFTER_ERROR: Duration = Duration::from_secs(1);
/// Keeps a log that cannot be read through, as under very short retention, from making us spin.
const REST_BEFORE_RELOAD: Duration = Duration::from_millis(200);

type Report = Box<dyn FnMut(&BadRecord) + Send>;

pub struct Config {
    pub client: Client,
    pub topic: String,
    pub isolation: Isolation,
    pub max_bytes: usize,
    pub check_interval: Duration,
    pub on_bad_record: Option<Report>,
}

pub struct Follower<K, V> {
    config: Config,
    parser: Parser<K, V>,
    shared: Arc<Shared<K, V>>,
    changes: broadcast::Sender<Change<K, V>>,
    progress: Progress,
    /// During a reload, records go here. Readers see the old entries until these are complete.
    replacement: Option<Entries<K, V>>,
    last_failure: Option<Instant>,
}

impl Config {
    /// Without a reset strategy, every jump of a position comes as an error, and leads to a reload.
    pub fn consumer(&self) -> Result<Consumer> {
        (self.client.consumer().unbounded().auto_commit(false))
            .start(Start::Earliest)
            .reset(OffsetResetStrategy::None)
            .isolation(self.isolation)
            .caught_up_events(true)
            .stall_timeout(STALL_TIMEOUT)
            .assign_topics([&self.topic])
    }
}

impl<K: Ord + Clone, V> Follower<K, V> {
    pub fn new(
        config: Config,
        parser: Parser<K, V>,
        shared: Arc<Shared<K, V>>,
        changes: broadcast::Sender<Change<K, V>>,
    ) -> Self {
        let progress = Progress::default();
        Self { config, parser, shared, changes, progress, replacement: None, last_failure: None }
    }

    pub async fn run(mut self, mut consumer: Consumer, mut requests: watch::Receiver<()>) {
        while let Err(cause) = self.follow(&mut consumer, &mut requests).await {
            let next = if cause.is_fatal() { Err(cause) } else { self.begin_reload(cause).await };
            match next {
                // The old one's brokers may be silent, and the reload should not wait for them.
                Ok(next) => drop(tokio::spawn(std::mem::replace(&mut consumer, next).close())),
                Err(error) => {
                    tracing::error!(%error, "the table has stopped");
                    self.publish(|condition| condition.fail(error.fatal()));
                    break;
                }
            }
        }
        drop(self);
        // It has nothing to commit, so this only frees the brokers' fetch sessions.
        let _ = consumer.close().await;
    }

    /// Runs until the table has been dropped. An error is fatal, or else calls for a reload.
    async fn follow(
        &mut self,
        consumer: &mut Consumer,
        requests: &mut watch::Receiver<()>,
    ) -> Result<()> {
        let mut check = pin!(Fuse::terminated());
        let (mut is_requested, mut last_check) = (true, now());
        loop {
            if check.is_terminated() && std::mem::take(&mut is_requested) {
                let number = self.shared.last_check.fetch_add(1, Ordering::SeqCst) + 1;
                let (admin, topic) = (self.config.client.admin(), self.config.topic.clone());
                check.set(self.progress.begin_check(number, now()).run(admin, topic).fuse());
            }
            let next_check = check.is_terminated().then(|| last_check + self.check_interval());
            tokio::select! {
                biased;
                outcome = &mut check => {
                    last_check = now();
                    match outcome {
                        Ok(check) => self.accept_check(check, consumer)?,
                        Err(error) => self.fail(error)?,
                    }
                }
                request = requests.changed() => match request {
                    Ok(()) => is_requested = true,
                    Err(_) => return Ok(()),
                },
                () = sleep_until(next_check) => is_requested = true,
                event = consumer.poll() => match event {
                    Ok(event) => tokio::select! {
                        biased;
                        accepted = self.accept_event(event, consumer) => accepted?,
                        () = dropped(requests) => return Ok(()),
                    },
                    Err(error) => self.fail(error)?,
                },
            }
        }
    }

    fn check_interval(&self) -> Duration {
        let usual = self.config.check_interval;
        self.last_failure.map_or(usual, |_| usual.min(CHECK_INTERVAL_AFTER_ERROR))
    }

    async fn begin_reload(&mut self, cause: Error) -> Result<Consumer> {
        tracing::warn!(%cause, "the table is loaded anew");
        (self.progress, self.replacement) = (Progress::default(), Some(Entries::default()));
        self.publish(|condition| {
            (condition.reload_cause, condition.outage) = (Some(cause), None);
            condition.reloads += 1;
        });
        sleep(REST_BEFORE_RELOAD).await;
        self.config.consumer()
    }

    /// Gives the error back if this reading of the topic cannot go on.
    fn fail(&mut self, error: Error) -> Result<()> {
        use ErrorKind::{LogTruncated, OffsetOutOfRange, TopicRecreated};
        if error.is_fatal()
            || matches!(error.kind(), LogTruncated | OffsetOutOfRange | TopicRecreated)
        {
            return Err(error);
        }
        if self.last_failure.replace(now()).is_none() {
            tracing::warn!(%error, "the table cannot follow its topic");
        }
        self.publish(|condition| condition.fail(error));
        Ok(())
    }

    fn accept_check(&mut self, check: Check, consumer: &Consumer) -> Result<()> {
        let assigned = consumer.assignment();
        let added = check.partitions().filter(|it| assigned.binary_search(it).is_err());
        let added = Vec::from_iter(added.cloned());
        self.progress.add(check)?;
        if !added.is_empty() {
            consumer.assign(assigned.into_iter().chain(added)).map_err(Error::fatal)?;
        }
        self.note_progress(consumer);
        Ok(())
    }

    async fn accept_event(&mut self, event: Event, consumer: &Consumer) -> Result<()> {
        match event {
            Event::Records(batch) => self.accept_records(&batch).await?,
            Event::CaughtUp { partition, offset } => {
                self.progress.note_caught_up(partition, offset)
            }
            Event::Outage(cause) => self.publish(|condition| condition.outage = Some(cause)),
            Event::Recovered => self.publish(|condition| condition.outage = None),
            _ => {}
        }
        self.note_progress(consumer);
        Ok(())
    }

    async fn accept_records(&mut self, batch: &Batch) -> Result<()> {
        for record in batch {
            let mut waits = 0_u32;
            let (update, bad_record) = loop {
                match self.parser.parse(record) {
                    Ok(parsed) => break parsed,
                    Err(missing) => {
                        self.wait_for(Wait::new(missing, &record.to_shared(), waits)).await
                    }
                }
                waits = waits.saturating_add(1);
            };
            if let Some(Err(TooLarge)) = update.map(|update| self.apply(update)) {
                let message = format!("the table would hold over {} bytes", self.config.max_bytes);
                let error = Error::new(ErrorKind::LimitExceeded, message);
                let error = error.with_partition(batch.topic_partition());
                return Err(error
                    .with_offset(record.offset())
                    .with_advice("raise max_bytes")
                    .fatal());
            }
            bad_record.into_iter().for_each(|bad| self.report(bad));
        }
        self.progress.note_read(batch.topic_partition(), batch.next_offset());
        Ok(())
    }

    async fn wait_for(&mut self, wait: Wait) {
        let (client, condition, began) = (&self.config.client, &self.shared.condition, now());
        let last_failure = &mut self.last_failure;
        let report = |cause: Option<Error>| {
            condition.send_modify(|condition| match cause {
                Some(cause) if !cause.is_retriable() || now() >= began + STALL_TIMEOUT => {
                    *last_failure = Some(now());
                    condition.fail(cause);
                }
                cause => condition.outage = cause,
            });
        };
        // A fault has been reported to those who wait, and the record is tried again.
        let _ = wait.fetch(client.backoff(), STALL_TIMEOUT, report).await;
    }

    fn apply(&mut self, update: Update<K, V>) -> Result<(), TooLarge> {
        let (check, limit) = (self.shared.last_check.load(Ordering::SeqCst), self.config.max_bytes);
        if let Some(replacement) = &mut self.replacement {
            return replacement.apply(update, check, limit).map(drop);
        }
        let (key, value) = (update.key.clone(), update.value.clone());
        let applied = self.shared.write().apply(update, check, limit)?;
        // Whoever starts watching after this look finds the update in the table.
        if applied.is_change && self.changes.receiver_count() > 0 {
            let _ = self.changes.send(match value {
                Some(value) => Change::Set { key, value },
                None => Change::Removed { key },
            });
        }
        Ok(())
    }

    fn report(&mut self, bad: BadRecord) {
        self.config.on_bad_record.iter_mut().for_each(|report| report(&bad));
        let count = self.shared.condition.borrow().bad_records + 1;
        if count.is_power_of_two() {
            tracing::warn!(count, "{bad}");
        }
        let mut last = Some(bad);
        self.publish(|condition| {
            condition.bad_records = count;
            std::mem::swap(&mut condition.last_bad_record, &mut last);
        });
    }

    /// Also wakes those who wait for the entries to change.
    fn note_progress(&mut self, consumer: &Consumer) {
        let reached = self.progress.take_reached().map(|check| (check.number, check.began));
        let is_loaded = self.progress.is_loaded(self.config.isolation, || consumer.state());
        if let Some(mut entries) = self.replacement.take_if(|_| is_loaded) {
            std::mem::swap(&mut entries, &mut self.shared.write());
            let _ = self.changes.send(Change::Missed);
        }
        let mut is_mended = false;
        if let Some((number, began)) = reached {
            self.shared.write().forget_tombstones_before(number);
            is_mended =
                self.last_failure.take_if(|at| began >= *at + ERROR_IS_OVER_AFTER).is_some();
        }
        self.publish(|condition| {
            condition.is_loaded |= is_loaded;
            condition.reached = reached.or(condition.reached);
            condition.reload_cause.take_if(|_| is_loaded);
            condition.failure.take_if(|_| is_mended);
        });
    }

    fn publish(&self, change: impl FnOnce(&mut Condition)) {
        self.shared.condition.send_modify(change);
    }
}

async fn dropped(requests: &watch::Receiver<()>) {
    // A clone, so that requests for a check are still there afterwards.
    let mut requests = requests.clone();
    while requests.changed().await.is_ok() {}
}
