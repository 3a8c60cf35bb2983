//! Moves records from the consumer to the output, until something ends the read.

use std::fmt::Display;
use std::time::Duration;

use gracchus::{Batch, Consumer, Error, ErrorKind, Event, SubscriptionType, TopicPartition};
use tokio::time::{Instant, sleep_until, timeout};

use super::checkpoints::Checkpoints;
use super::commits::Commits;
use super::decoding::{Decoder, Obstacle};
use super::idle::Idle;
use super::ledger::Ledger;
use super::progress::Progress;
use super::{FLUSH_PATIENCE, LEAVE_PATIENCE, or_never};
use crate::args::ConsumeArgs;
use crate::failure::Failure;
use crate::output::{Decoded, Output, excuse_closed_pipe};
use crate::signals::Signals;
use crate::stderr;

/// With the commits done, closing only spares the brokers some idle state.
const CLOSE_PATIENCE: Duration = Duration::from_millis(500);

pub struct Pump {
    consumer: Consumer,
    output: Output,
    decoder: Option<Decoder>,
    /// The batch that the decoder is at, and how many of its records are wanted. The next poll waits for it.
    undecoded: Option<(Batch, usize)>,
    decoded: Vec<Decoded>,
    ledger: Ledger,
    commits: Option<Commits>,
    checkpoints: Option<Checkpoints>,
    /// The next poll waits until all lines are out, when the positions say what was written.
    owes_checkpoint: bool,
    /// Partitions whose read has ended or jumped. The next poll waits until their lines are out.
    ending: Vec<TopicPartition>,
    progress: Option<Progress>,
    idle: Option<Idle>,
    count: u64,
    limit: u64,
    is_at_stop: bool,
    /// Set by a signal.
    flush_deadline: Option<Instant>,
    failures: Vec<Failure>,
}

impl Pump {
    pub fn new(
        consumer: Consumer,
        output: Output,
        ledger: Ledger,
        commits: Option<Commits>,
        checkpoints: Option<Checkpoints>,
        progress: Option<Progress>,
        args: &ConsumeArgs,
    ) -> Self {
        Self {
            consumer,
            output,
            decoder: None,
            undecoded: None,
            decoded: Vec::new(),
            ledger,
            commits,
            checkpoints,
            owes_checkpoint: false,
            ending: Vec::new(),
            progress,
            idle: args.idle_timeout.map(Idle::new),
            count: 0,
            limit: args.count.unwrap_or(u64::MAX),
            is_at_stop: false,
            flush_deadline: None,
            failures: Vec::new(),
        }
    }

    pub fn decoding(self, decoder: Option<Decoder>) -> Self {
        Self { decoder, ..self }
    }

    pub fn may_have_cut_a_line(&self) -> bool {
        self.output.has_failed() || !self.output.is_flushed()
    }

    /// However the read has ended, what was written out is checkpointed and committed.
    pub async fn finish(mut self, signals: &mut Signals) -> Result<(), Failure> {
        self.output.abandon();

        if let Some(checkpoints) = &mut self.checkpoints {
            let outcome = checkpoints.finish(&self.consumer, self.output.written()).await;
            self.failures.extend(outcome.err());
        }
        if let Some(commits) = &mut self.commits {
            let finish = commits.finish(&self.consumer, &self.ledger, &mut self.output);
            let outcome = signals.interruptible(finish).await;
            let outcome = outcome.unwrap_or_else(|| Err(commits.failure("interrupted")));
            self.failures.extend(outcome.err());
        }
        let is_member = self.consumer.state().subscription_type() == SubscriptionType::Topics;
        let patience =
            if is_member && self.failures.is_empty() { LEAVE_PATIENCE } else { CLOSE_PATIENCE };
        signals.interruptible(timeout(patience, self.consumer.close())).await;

        let last = self.failures.pop();
        self.failures.iter().for_each(|failure| tracing::error!("{failure}"));
        last.map_or(Ok(()), Err)
    }

    fn is_reading(&self) -> bool {
        self.count < self.limit
            && !self.is_at_stop
            && self.flush_deadline.is_none()
            && self.failures.is_empty()
    }

    pub async fn read_and_flush(&mut self, signals: &mut Signals) {
        while self.is_reading() || !self.output.is_flushed() {
            if !self.ending.is_empty() && self.output.is_flushed() {
                self.settle_ending();
            }
            if self.owes_checkpoint && self.output.is_flushed() {
                self.save_checkpoint();
            }
            let awaits_flush = self.owes_checkpoint || !self.ending.is_empty();
            let may_decode = self.is_reading() && self.undecoded.is_some();
            let may_poll =
                self.is_reading() && self.output.has_room() && !awaits_flush && !may_decode;
            let may_checkpoint = self.is_reading() && !self.owes_checkpoint;
            let decoding = (self.decoder.as_mut().zip(self.undecoded.as_ref()))
                .map(|(decoder, (batch, count))| decoder.decode(batch, *count, &mut self.decoded));
            // In this order, output is flushed when its buffer is full or the consumer would wait.
            tokio::select! {
                biased;
                () = signals.next() => match self.flush_deadline {
                    None => self.flush_deadline = Some(Instant::now() + FLUSH_PATIENCE),
                    Some(_) => return,
                },
                () = or_never(self.flush_deadline.map(sleep_until)) => return,
                due = or_never(self.commits.as_mut().map(Commits::due)) => self.commit(due),
                due = or_never(self.checkpoints.as_mut().map(Checkpoints::due)), if may_checkpoint => {
                    self.owes_checkpoint = due.is_ok();
                    self.failures.extend(due.err());
                }
                () = or_never(self.progress.as_ref().map(Progress::due)) => self.draw_progress(),
                outcome = or_never(decoding), if may_decode => self.push_decoded(outcome),
                event = self.consumer.poll(), if may_poll => match event {
                    Ok(event) => self.handle(event),
                    Err(error) => self.fail(error),
                },
                () = or_never(self.idle.as_ref().map(Idle::due)) => self.check_idle(may_poll),
                flushed = self.output.flush_some() => match flushed {
                    Ok(()) => self.note_written(),
                    Err(error) => return self.failures.extend(excuse_closed_pipe(error).err()),
                },
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Records(batch) => {
                let count = (self.limit - self.count).min(batch.len() as u64);
                self.ledger.note_batch(&batch);
                match self.decoder {
                    Some(_) => self.undecoded = Some((batch.clone(), count as usize)),
                    None => self.push(&batch, count as usize),
                }
                if let Some(checkpoints) = &mut self.checkpoints {
                    checkpoints.note_batch(batch);
                }
            }
            Event::End => self.is_at_stop = true,
            Event::Revoking(partitions) => self.ending = partitions,
            Event::Lost(partitions) => {
                self.ledger.note_lost(&partitions);
                self.ending = partitions;
            }
            Event::Reset(reset) => self.ending = vec![reset.topic_partition().clone()],
            Event::Recovered => stderr::note("the cluster answers again"),
            // The library logs losses, resets and outages as warnings, which reach standard error.
            _ => {}
        }
    }

    fn push(&mut self, batch: &Batch, count: usize) {
        self.output.push(batch, count, None, &self.decoded);
        self.decoded.clear();
        self.idle.iter_mut().for_each(Idle::restart);
        self.count += count as u64;
    }

    /// The records before an obstacle are still printed.
    fn push_decoded(&mut self, outcome: Result<(), Obstacle>) {
        let Some((batch, _)) = self.undecoded.take() else { return };
        self.push(&batch, self.decoded.len());
        let failure = outcome.err().map(|obstacle| match obstacle {
            Obstacle::Registry(failure) => failure,
            Obstacle::BadRecord(error) => self.with_way_past(
                &error,
                batch.topic_partition(),
                error.offset().unwrap_or_default() + 1,
            ),
        });
        self.failures.extend(failure);
    }

    /// A group's member takes no `--from`.
    fn with_way_past(
        &self,
        error: &impl Display,
        partition: &TopicPartition,
        offset: i64,
    ) -> Failure {
        let position = format!("{}:{offset}", partition.partition());
        Failure::new(match self.consumer.state().subscription_type() {
            SubscriptionType::Topics => {
                format!(
                    "{error}. To go on: gracchus reset GROUP {} --to {position} --execute",
                    partition.topic()
                )
            }
            _ => format!("{error}. To go on: --from {position}"),
        })
    }

    /// The commit needs no waiting for: the library holds on to partitions until it has ended.
    fn settle_ending(&mut self) {
        self.commit(Ok(()));
        for partition in self.ending.drain(..) {
            self.output.forget(&partition);
            self.ledger.forget(&partition);
        }
    }

    fn fail(&mut self, error: Error) {
        if let (ErrorKind::Stalled, Some(commits)) = (error.kind(), &mut self.commits) {
            commits.lose_patience();
        }
        let failure = match error.topic_partition().zip(error.resume_offset()) {
            Some((partition, offset)) => self.with_way_past(&error, partition, offset),
            None => error.into(),
        };
        self.failures.push(failure);
    }

    fn commit(&mut self, due: Result<(), Failure>) {
        let Some(commits) = &mut self.commits else { return };
        match due {
            Ok(()) => _ = commits.start(&self.consumer, &self.ledger, &mut self.output),
            Err(refusal) => {
                self.commits = None;
                self.failures.push(refusal);
            }
        }
    }

    fn note_written(&mut self) {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.note_written(self.output.written());
        }
    }

    fn save_checkpoint(&mut self) {
        self.owes_checkpoint = false;
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.start(&self.consumer);
        }
    }

    fn draw_progress(&mut self) {
        if let Some(progress) = &mut self.progress {
            progress.draw(self.count, self.consumer.progress());
        }
    }

    fn check_idle(&mut self, may_poll: bool) {
        if let Some(idle) = &mut self.idle {
            self.is_at_stop |= idle.has_run_out(may_poll && self.consumer.health().is_ready());
        }
    }
}
