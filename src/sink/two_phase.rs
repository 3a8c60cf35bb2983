//! The sink, which takes turns between three transactional producers.
//!
//! Recovery commits the stored transaction again, and can trust the answer only if nothing has been
//! done under its id since. So that id rests until a later `Prepared` has been stored, which the
//! application says by committing it.

use std::borrow::Borrow;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};

use super::prepared::{Output, Prepared, SLOTS, check_name};
use crate::{Error, ErrorKind, Producer, ProducerBuilder, ProducerRecord, Recovery, Result};

/// The most that brokers allow by default.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const RESTART: &str = "nothing is lost: start the job again from what it has stored";

/// Writes records that take effect together with a checkpoint, or not at all. It comes from
/// [`ProducerBuilder::build_sink`].
///
/// For each checkpoint, [prepare](Self::prepare), store the result together with the job's state,
/// and then [commit](Self::commit). Only one process at a time may have a sink's name.
///
/// ```no_run
/// use gracchus::sink::Prepared;
/// use gracchus::{Checkpoint, ProducerRecord};
///
/// # fn load() -> (Option<Checkpoint>, Option<Prepared>) { (None, None) }
/// # fn save(_: Checkpoint, _: &Prepared) {}
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let (checkpoint, prepared) = load();
/// let mut sink = client.producer().build_sink("copier", prepared).await?;
/// let mut consumer = client.consumer().restore(checkpoint).assign_topics(["orders"])?;
/// while let Some(batch) = consumer.next_batch().await? {
///     for record in &batch {
///         sink.send(ProducerRecord::copy_of(record, "orders-copy")).await?;
///     }
///     let prepared = sink.prepare().await?;
///     save(consumer.checkpoint(), &prepared);
///     sink.commit(prepared).await?;
/// }
/// sink.close().await
/// # }
/// ```
#[derive(Debug)]
pub struct Sink {
    name: String,
    producers: Vec<Producer>,
    /// The last that is known to be stored, and is committed.
    committed: Option<Prepared>,
    /// Prepared since, and perhaps stored.
    pending: Option<Prepared>,
    /// The slot of the open transaction, and how many records it has.
    open: Option<(usize, u64)>,
    /// Still set at the next call if a send was cancelled.
    is_sending: bool,
    /// Why output is missing, so that no state may be stored any more.
    failure: Option<Error>,
}

impl ProducerBuilder {
    /// A [`Sink`], which goes on from the last [`Prepared`] that the job has stored, if there is one.
    ///
    /// It commits that one, unless that has been done, and aborts whatever else an earlier process
    /// has written. Its transactional ids are `name` followed by `-0`, `-1` and `-2`. The
    /// [transaction timeout](Self::transaction_timeout) defaults to 15 minutes.
    ///
    /// If the stored transaction cannot be committed, the error is of kind
    /// [`TransactionLost`](ErrorKind::TransactionLost). After any other, call it again.
    pub async fn build_sink(
        self,
        name: impl Into<String>,
        stored: impl Into<Option<Prepared>>,
    ) -> Result<Sink> {
        let (name, stored) = (name.into(), stored.into());
        check_name(&name)?;
        if let Some(Prepared { sink, .. }) = stored.as_ref().filter(|it| it.sink != name) {
            let message = format!("the prepared transaction is of sink {sink:?}, not of {name:?}");
            return Err(Error::new(ErrorKind::BadCheckpoint, message)
                .with_advice("finish it by building a sink of that name, and closing it"));
        }
        let (builder, id) =
            (self.or_transaction_timeout(DEFAULT_TIMEOUT), |n| format!("{name}-{n}"));
        let mut resumed = None;
        if let Some(output) = stored.as_ref().and_then(|it| it.output) {
            let resuming = builder.clone().build_by_committing(id(output.slot), output.transaction);
            let producer = resuming.await.map_err(|error| explain(error, &name, output))?;
            resumed = Some((output.slot, producer));
        }
        let others = (0..SLOTS).filter(|slot| resumed.as_ref().is_none_or(|(it, _)| it != slot));
        let others = others.map(|slot| builder.clone().build_transactional(id(slot)));
        let mut producers = try_join_all(others).await?;
        resumed.into_iter().for_each(|(slot, producer)| producers.insert(slot, producer));
        Ok(Sink {
            name,
            producers,
            committed: stored,
            pending: None,
            open: None,
            is_sending: false,
            failure: None,
        })
    }
}

impl Sink {
    /// Queues a record, which belongs to the next [`prepare`](Self::prepare). That may be done while
    /// the last one is being stored.
    ///
    /// Any failure ends the sink, so that no state is stored without its output. A failure after the
    /// record was queued shows at a later call. Cancelling it while it waits counts as a failure.
    pub async fn send(&mut self, record: ProducerRecord<'_>) -> Result<()> {
        self.check_is_sound()?;
        self.is_sending = true;
        let sent = self.try_send(record).await;
        self.is_sending = false;
        sent.map_err(|error| self.fail(error))
    }

    /// Waits until the brokers have all that was sent. Readers of committed records see none of it
    /// before the [commit](Self::commit), which must come before the next `prepare`. Without a send
    /// in between, it gives the same value again. It is safe to cancel.
    ///
    /// Take the job's state and its checkpoint right after it, before any further poll or send.
    ///
    /// It fails if a send has, if the cluster has aborted the transaction, or if nine tenths of its
    /// timeout have passed. Store nothing then, and start the job again from what it stored last.
    pub async fn prepare(&mut self) -> Result<Prepared> {
        self.check_is_sound()?;
        let output = match (&self.pending, self.open) {
            (Some(pending), None) => return Ok(pending.clone()),
            (Some(_), Some(_)) => {
                let error = Error::usage("the last prepared transaction has not been committed");
                return Err(error.with_advice("store and commit that first"));
            }
            (None, None) => None,
            (None, Some((slot, records))) => {
                let transaction = self.producers[slot].prepare_transaction().await;
                Some(Output {
                    slot,
                    transaction: transaction.map_err(|it| self.fail(it))?,
                    records,
                })
            }
        };
        self.open = None;
        Ok(self.pending.insert(Prepared { sink: self.name.clone(), output }).clone())
    }

    /// Commits what was prepared last. Call it only once that is safely stored, even if it has no
    /// records. If it is cancelled or its error says to [retry](Recovery::Retry), call it again, or
    /// leave it to the next process.
    ///
    /// If the cluster has aborted the transaction, as after its timeout, the error is of kind
    /// [`TransactionLost`](ErrorKind::TransactionLost).
    pub async fn commit(&mut self, prepared: impl Borrow<Prepared>) -> Result<()> {
        let prepared = Some(prepared.borrow());
        if prepared != self.pending.as_ref() {
            let stranger = || Error::usage("that is not what this sink has prepared last");
            return (prepared == self.committed.as_ref()).then_some(()).ok_or_else(stranger);
        }
        if let Some(output) = prepared.and_then(|it| it.output) {
            let committed = self.producers[output.slot].commit_prepared(output.transaction).await;
            committed.map_err(|error| explain(error, &self.name, output))?;
        }
        self.committed = self.pending.take();
        Ok(())
    }

    /// Aborts what has been sent and not prepared. Dropping the sink instead leaves that open, which
    /// holds up readers of committed records until the next process starts.
    ///
    /// It fails if records are prepared and not committed. They stay for the next process.
    pub async fn close(self) -> Result<()> {
        let aborted = match self.open {
            Some((slot, _)) => self.producers[slot].abort_transaction().await,
            None => Ok(()),
        };
        // Their sends have been prepared or given up, so they have nothing to report.
        join_all(self.producers.into_iter().map(Producer::close)).await;
        if self.pending.is_some_and(|it| it.output.is_some()) {
            let error = Error::usage("the sink was closed with a prepared transaction uncommitted");
            return Err(error.with_advice("start the job again within the transaction timeout"));
        }
        aborted.or_else(|error| if self.failure.is_some() { Ok(()) } else { Err(error) })
    }

    async fn try_send(&mut self, record: ProducerRecord<'_>) -> Result<()> {
        let (slot, records) = match self.open {
            Some(open) => open,
            None => (self.begin().await?, 0),
        };
        self.open = Some((slot, records + 1));
        self.producers[slot].send(record).await.map(drop)
    }

    async fn begin(&self) -> Result<usize> {
        let resting = [&self.committed, &self.pending].map(|it| Some(it.as_ref()?.output?.slot));
        let slot = (0..SLOTS).find(|slot| !resting.contains(&Some(*slot)));
        let slot = slot.expect("two slots rest at most");
        self.producers[slot].begin_distinct_transaction().await.map(|()| slot)
    }

    fn check_is_sound(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_sending) {
            self.fail(Error::new(ErrorKind::Aborted, "a send to the sink was cancelled"));
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn fail(&mut self, error: Error) -> Error {
        let error = if error.has_advice() { error } else { error.with_advice(RESTART) };
        let error = error.in_doubt(false).retriable(false).with_recovery(Recovery::GiveUp);
        self.failure.insert(error).clone()
    }
}

/// Says what the failure of a commit means for the output.
fn explain(error: Error, name: &str, Output { slot, transaction, records }: Output) -> Error {
    let what = format!(
        "the output of {name}-{slot} since {} ms after 1970 (records: {records})",
        transaction.began
    );
    let timeout = transaction.timeout;
    if error.kind() == ErrorKind::TransactionLost {
        let summary = format!(
            "{what} may be lost, as its transaction outlasted its timeout of {timeout:?}, or \
             its id has expired or been taken over"
        );
        let advice = "check the output; to go on without it, build the sink from None";
        return error.escalate(ErrorKind::TransactionLost, summary).with_advice(advice);
    }
    let (kind, recovery) = (error.kind(), error.recovery().unwrap_or(Recovery::GiveUp));
    let summary = format!("{what} will be lost unless it is committed within {timeout:?} of that");
    error.escalate(kind, summary).with_recovery(recovery)
}
