//! One stay in the group, which lasts until the read ends or the output's reader pauses.

use std::time::Duration;

use gracchus::Error;
use gracchus::share::{ShareBatch, ShareConsumer};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};

use super::Task;
use super::outage::Outage;
use super::printer::Printer;
use crate::commands::consume::decoding::{Decoder, Obstacle};
use crate::commands::consume::idle::Idle;
use crate::commands::consume::{FLUSH_PATIENCE, or_never};
use crate::failure::{Failure, ItemFailures};
use crate::output::{Decoded, Room, excuse_closed_pipe};
use crate::signals::Signals;
use crate::stderr;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// Some partitions may be assigned to this member alone, and wait for as long as its reader does.
const DEFAULT_READER_PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_AFTER_OUTAGE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Done,
    /// The read goes on once the output has room.
    ReaderPaused,
}

pub struct Member<'a> {
    task: &'a Task<'a>,
    consumer: ShareConsumer,
    printer: &'a mut Printer,
    decoder: Option<&'a mut Decoder>,
    /// The batch that the decoder is at. No other is asked for meanwhile.
    undecoded: Option<ShareBatch>,
    decoded: Vec<Decoded>,
    accepted_before: u64,
    /// Whether the output is known to take more at once. Only then are records asked for.
    has_room: bool,
    /// When the wait for records, or else for the reader, began.
    waiting_since: Instant,
    is_reader_paused: bool,
    /// Whether no more records are to be acquired, whatever the reader does.
    is_done: bool,
    /// Whether the consumer has no more to hand out.
    is_drained: bool,
    /// Set by a signal.
    flush_deadline: Option<Instant>,
    idle: Option<Idle>,
    outage: Outage,
    failure: Option<Failure>,
}

impl<'a> Member<'a> {
    pub fn new(
        task: &'a Task<'a>,
        consumer: ShareConsumer,
        printer: &'a mut Printer,
        decoder: Option<&'a mut Decoder>,
    ) -> Self {
        Self {
            task,
            consumer,
            accepted_before: printer.accepted(),
            printer,
            decoder,
            undecoded: None,
            decoded: Vec::new(),
            has_room: true,
            waiting_since: Instant::now(),
            is_reader_paused: false,
            is_done: false,
            is_drained: false,
            flush_deadline: None,
            idle: task.args.idle_timeout.map(Idle::new),
            outage: Outage::default(),
            failure: None,
        }
    }

    /// However it ends, what was written out is accepted, and the rest is released.
    pub async fn work(mut self, room: &mut Room, signals: &mut Signals) -> Result<End, Failure> {
        self.print(room, signals).await;
        self.undecoded.take().into_iter().for_each(ShareBatch::release);
        self.printer.release_unwritten();
        self.warn_of_surplus();
        let mut failures = ItemFailures::default();
        self.failure.take().into_iter().for_each(|failure| failures.add(failure));
        let end =
            if self.is_reader_paused && !self.is_done { End::ReaderPaused } else { End::Done };
        let end = self.leave(signals, &mut failures).await.map_or(End::Done, |()| end);
        failures.finish().map(|()| end).inspect_err(|last| {
            last.earlier.iter().for_each(|earlier| tracing::error!("{earlier}"));
        })
    }

    async fn print(&mut self, room: &mut Room, signals: &mut Signals) {
        let mut watch = interval(WATCH_INTERVAL);
        watch.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let wanted = self.printer.wants();
            let expects_more = wanted > 0 && !self.is_drained;
            if !expects_more && !self.printer.holds_records() {
                return;
            }
            // A consumer that is stopping acquires nothing, so asking it is free.
            let may_ask = expects_more
                && self.undecoded.is_none()
                && (self.has_room || self.is_done || self.is_reader_paused);
            let decoding = (self.decoder.as_mut().zip(self.undecoded.as_ref()))
                .map(|(decoder, batch)| decoder.decode(batch, batch.len(), &mut self.decoded));
            let room = Some(&mut *room).filter(|_| !self.has_room);
            tokio::select! {
                biased;
                () = signals.next() => match self.flush_deadline {
                    None => {
                        self.flush_deadline = Some(Instant::now() + FLUSH_PATIENCE);
                        self.stop();
                    }
                    Some(_) => return,
                },
                () = or_never(self.flush_deadline.map(sleep_until)) => return,
                _ = watch.tick() => self.watch(),
                advanced = self.printer.advance(room) => match advanced {
                    Ok(true) => self.note_room(),
                    Ok(false) => {}
                    Err(error) => {
                        self.is_done = true;
                        self.failure = self.failure.take().or(excuse_closed_pipe(error).err());
                        return;
                    }
                },
                outcome = or_never(decoding) => self.push_decoded(outcome),
                next = self.consumer.next_batch_of(wanted), if may_ask => match next {
                    Ok(Some(batch)) => self.take(batch),
                    Ok(None) => self.is_drained = true,
                    Err(error) => self.handle(error),
                },
            }
        }
    }

    fn take(&mut self, batch: ShareBatch) {
        if self.is_reader_paused {
            return batch.release();
        }
        match self.decoder {
            Some(_) => self.undecoded = Some(batch),
            None => self.push(batch, None),
        }
    }

    fn push_decoded(&mut self, outcome: Result<(), Obstacle>) {
        match outcome {
            Ok(()) => {}
            Err(Obstacle::BadRecord(error)) if self.task.args.reject_unreadable => {
                tracing::warn!("{error}; rejected it");
                return self.decoded.push(Decoded::Rejected);
            }
            Err(Obstacle::BadRecord(error)) => {
                self.fail(Failure::new(format!("{error}; --reject-unreadable passes it for good")));
            }
            Err(Obstacle::Registry(failure)) => self.fail(failure),
        }
        let decoded = std::mem::take(&mut self.decoded);
        self.undecoded.take().into_iter().for_each(|batch| self.push(batch, Some(&decoded)));
    }

    fn push(&mut self, batch: ShareBatch, decoded: Option<&[Decoded]>) {
        self.printer.push(batch, decoded, self.waiting_since.elapsed());
        (self.has_room, self.waiting_since) = (false, Instant::now());
        self.idle.iter_mut().for_each(Idle::restart);
    }

    fn note_room(&mut self) {
        self.printer.appetite.note_wait_for_reader(self.waiting_since.elapsed());
        (self.has_room, self.waiting_since) = (true, Instant::now());
    }

    fn handle(&mut self, error: Error) {
        let rejects = self.task.args.reject_unreadable;
        let Some(end) = error.resume_offset().filter(|_| rejects) else {
            return self.fail(error.into());
        };
        if self.consumer.reject_unreadable(&error) {
            let text = error.to_string();
            let cause = text.rsplit_once("; ").map_or(text.as_str(), |(cause, _advice)| cause);
            tracing::warn!("{cause}; rejected its records up to offset {}", end - 1);
        }
        self.idle.iter_mut().for_each(Idle::restart);
    }

    fn watch(&mut self) {
        self.printer.accept_written();
        self.printer.draw_progress();
        let Task { cluster, .. } = self.task;
        let patience = cluster.duration("max.poll.interval.ms").unwrap_or(DEFAULT_READER_PATIENCE);
        if !self.has_room && !self.is_reader_paused && self.waiting_since.elapsed() >= patience {
            self.make_way();
        }
        if self.is_done || self.is_reader_paused {
            return;
        }
        let health = self.consumer.health();
        if let Err(failure) = self.outage.check(&health, cluster.timeout) {
            return self.fail(failure);
        }
        let Some(idle) = &mut self.idle else { return };
        // A member is ready before any leader has answered.
        let is_fetching = self.consumer.metrics().fetches() > 0;
        if idle.has_run_out(
            self.has_room && self.undecoded.is_none() && health.is_ready() && is_fetching,
        ) {
            self.stop();
        }
    }

    /// Leaves the records and the partitions to the other members.
    fn make_way(&mut self) {
        tracing::info!("the output is not being read, so the member leaves its group until it is");
        self.is_reader_paused = true;
        self.printer.appetite.note_wait_for_reader(Duration::MAX);
        self.printer.release_unbegun();
        self.consumer.handle().stop_acquiring();
    }

    /// What has been acquired is still printed, since releasing it would waste a delivery.
    fn stop(&mut self) {
        self.is_done = true;
        self.consumer.handle().stop_acquiring();
    }

    fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
        self.is_drained = true;
        self.stop();
    }

    /// A loop of short runs would use up the deliveries of a batch's other records in silence.
    fn warn_of_surplus(&self) {
        let surplus = self.consumer.metrics().locked();
        if surplus > 0 && self.printer.wants() == 0 {
            tracing::warn!(
                "the broker has locked {surplus} records beyond --count, as Kafka 4.1 does; they are \
                 released, and each has spent one of its few deliveries"
            );
        }
    }

    /// Gives `None` if a signal has come meanwhile.
    async fn leave(self, signals: &mut Signals, failures: &mut ItemFailures) -> Option<()> {
        let (Task { cluster, group, .. }, handle) = (self.task, self.consumer.handle());
        handle.stop_acquiring();
        let mut patience = cluster.duration("close.timeout.ms").unwrap_or(cluster.timeout);
        if self.outage.has_outlasted(cluster.timeout) {
            patience = patience.min(PATIENCE_AFTER_OUTAGE);
        }
        let waiting = format!("waiting for share group {group:?} to confirm; a signal gives up");
        let flushing = timeout(patience, stderr::note_if_slow(waiting, handle.flush()));
        let (cause, closed) = match signals.interruptible(flushing).await {
            None => (Some("interrupted".to_owned()), None),
            Some(Err(_)) => (Some(format!("no answer within {patience:?}")), Some(())),
            Some(Ok(flushed)) => {
                let closed = signals.interruptible(self.consumer.close()).await;
                (flushed.err().map(|error| error.to_string()), closed.map(drop))
            }
        };
        let metrics = handle.metrics();
        let printed = self.printer.accepted() - self.accepted_before;
        let unconfirmed = printed.saturating_sub(metrics.accepted());
        let cause = cause.unwrap_or_else(|| "no answer".to_owned());
        if unconfirmed > 0 {
            failures.add(Failure::new(format!(
                "share group {group:?} has not confirmed {unconfirmed} of the records that were \
                 printed, which may come again: {cause}"
            )));
        } else if metrics.failed_acknowledgements() > 0 {
            failures.add(Failure::new(format!("a rejection was not confirmed: {cause}")));
        }
        closed
    }
}
