//! The calls that start and end transactions.
//!
//! Each runs as a background task, which goes on if the caller's timeout passes. The same call then
//! waits for that task again, and any other is refused until it has.

mod standing;

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gracchus::{CommittedOffset, ConsumedOffsets, ErrorKind, ProducerBuilder, Recovery};
use tokio::sync::oneshot;

use self::standing::Phase;
pub(super) use self::standing::Standing;
use super::outbox::Outbox;
use super::purge::PurgeConfig;
use crate::consumer::ConsumerGroupMetadata;
use crate::error::{RDKafkaError, RDKafkaErrorCode};
use crate::runtime::{self, Task, lock};
use crate::topic_partition_list::{Offset, TopicPartitionList};
use crate::util::Timeout;

/// The native producer has backed off already. This only keeps a quick failure from spinning.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

type Outcome = Result<(), RDKafkaError>;

pub(super) struct Transactions {
    outbox: Arc<Outbox>,
    builder: ProducerBuilder,
    current: Mutex<Option<Unfinished>>,
}

struct Unfinished {
    name: &'static str,
    has_caller: bool,
    work: Option<Work>,
}

struct Work {
    outcome: oneshot::Receiver<gracchus::Result<()>>,
    _task: Task,
}

/// One caller's turn. No other call can be made until it is dropped.
struct Call<'a> {
    transactions: &'a Transactions,
    name: &'static str,
    deadline: Option<Instant>,
    work: Option<Work>,
    must_be_resumed: bool,
}

impl Transactions {
    pub fn new(outbox: Arc<Outbox>, builder: ProducerBuilder) -> Self {
        Self { outbox, builder, current: Mutex::default() }
    }

    pub fn init(&self, timeout: Timeout) -> Outcome {
        let settings = &self.outbox.settings;
        let timeout = match timeout {
            Timeout::Never => Timeout::After(settings.transaction_timeout * 2),
            given => given,
        };
        let mut call = self.enter("init_transactions", timeout)?;
        self.advance(&[Phase::New, Phase::Initializing], Phase::Initializing)?;
        let (builder, id) = (self.builder.clone(), settings.transactional_id.clone());
        let outbox = Arc::downgrade(&self.outbox);
        let outcome = call.finish(async move {
            let build = || builder.clone().build_transactional(id.clone().unwrap_or_default());
            let native = persist(build).await?;
            outbox.upgrade().inspect(|outbox| drop(outbox.native.set(native)));
            Ok(())
        })?;
        outcome.map_err(|error| self.outbox.fail_for_good(&error))?;
        self.advance(&[Phase::Initializing], Phase::Ready)
    }

    pub fn begin(&self) -> Outcome {
        let _call = self.enter("begin_transaction", Timeout::Never)?;
        // The native transaction opens first, since a send may come as soon as the phase allows it.
        let begun = self.native_in(&[Phase::Ready], Phase::Ready)?.begin_transaction();
        begun.map_err(|error| self.outbox.note_failed_call(&error))?;
        self.advance(&[Phase::Ready], Phase::Open)
    }

    pub fn send_offsets(
        &self,
        offsets: &TopicPartitionList,
        reader: &ConsumerGroupMetadata,
        timeout: Timeout,
    ) -> Outcome {
        let longest = Timeout::After(self.outbox.settings.transaction_timeout);
        let mut call = self.enter("send_offsets_to_transaction", timeout.min(longest))?;
        let Some(consumed) = consumed(offsets, reader) else { return Ok(()) };
        let native = self.native_in(&[Phase::Open], Phase::Open)?;
        let outcome = call.finish(async move { persist(|| native.send_offsets(&consumed)).await });
        // The next call may bring other offsets, so it starts afresh.
        (call.work, call.must_be_resumed) = (None, false);
        if outcome.is_err() {
            self.outbox.with_standing(|standing| standing.failure()).map_or(Ok(()), Err)?;
        }
        outcome?.map_err(|error| self.outbox.note_failed_call(&error))
    }

    pub fn commit(&self, timeout: Timeout) -> Outcome {
        let mut call = self.enter("commit_transaction", timeout)?;
        let native = self.native_in(&[Phase::Open, Phase::Committing], Phase::Committing)?;
        call.wait_for_reports()?;
        self.outbox.with_standing(Standing::check_is_whole)?;
        let outcome = call.finish(async move { persist(|| native.commit_transaction()).await })?;
        outcome.map_err(|error| self.outbox.note_failed_call(&error))?;
        self.advance(&[Phase::Committing], Phase::Ready)
    }

    pub fn abort(&self, timeout: Timeout) -> Outcome {
        let mut call = self.enter("abort_transaction", timeout)?;
        let from = [Phase::Open, Phase::MustAbort, Phase::Aborting];
        let native = self.native_in(&from, Phase::Aborting)?;
        self.outbox.purge(PurgeConfig::default().queue());
        call.wait_for_reports()?;
        let outcome = call.finish(async move { persist(|| native.abort_transaction()).await })?;
        outcome.map_err(|error| self.outbox.note_failed_call(&error))?;
        self.advance(&[Phase::Aborting], Phase::Ready)
    }

    fn advance(&self, from: &[Phase], to: Phase) -> Outcome {
        self.outbox.with_standing(|standing| standing.advance(from, to))
    }

    fn native_in(&self, from: &[Phase], to: Phase) -> Result<gracchus::Producer, RDKafkaError> {
        self.advance(from, to)?;
        Ok(self.outbox.native.get().expect("the phase comes after initializing").clone())
    }

    fn enter(&self, name: &'static str, timeout: Timeout) -> Result<Call<'_>, RDKafkaError> {
        if self.outbox.settings.transactional_id.is_none() {
            let text = "transactions need the setting transactional.id";
            return Err(RDKafkaError::new(RDKafkaErrorCode::NotConfigured, text));
        }
        let mut current = lock(&self.current);
        let current = current.get_or_insert(Unfinished { name, has_caller: false, work: None });
        if current.name != name || current.has_caller {
            let code = match current.name == name {
                true => RDKafkaErrorCode::PreviousInProgress,
                false => RDKafkaErrorCode::Conflict,
            };
            let text = format!("a call to {} has yet to finish", current.name);
            return Err(RDKafkaError::new(code, text).retriable());
        }
        current.has_caller = true;
        let (deadline, work) = (runtime::deadline(timeout), current.work.take());
        Ok(Call { transactions: self, name, deadline, work, must_be_resumed: false })
    }
}

impl Call<'_> {
    fn wait_for_reports(&mut self) -> Outcome {
        let outbox = &self.transactions.outbox;
        let _hurry = (!outbox.inbox.is_settled()).then(|| outbox.hurry());
        match outbox.inbox.wait_until_settled(self.deadline) {
            true => Ok(()),
            false => Err(self.time_out("with delivery reports that no poll has served")),
        }
    }

    /// Starts `work` unless an earlier call has, and waits for it. The outer error is the timeout.
    fn finish(
        &mut self,
        work: impl Future<Output = gracchus::Result<()>> + Send + 'static,
    ) -> Result<gracchus::Result<()>, RDKafkaError> {
        let Work { outcome, .. } = self.work.get_or_insert_with(|| {
            let (ended, outcome) = oneshot::channel();
            Work { outcome, _task: Task::spawn(async move { drop(ended.send(work.await)) }) }
        });
        match runtime::park_on(Pin::new(outcome), self.deadline) {
            Some(outcome) => Ok(outcome.expect("the transaction's task has panicked")),
            None => Err(self.time_out("waiting for the cluster")),
        }
    }

    fn time_out(&mut self, how: &str) -> RDKafkaError {
        self.must_be_resumed = true;
        let text = format!("{} timed out {how}; call it again to go on", self.name);
        RDKafkaError::new(RDKafkaErrorCode::OperationTimedOut, text).retriable()
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let unfinished = Unfinished { name: self.name, has_caller: false, work: self.work.take() };
        *lock(&self.transactions.current) = self.must_be_resumed.then_some(unfinished);
    }
}

/// Repeats a native call for as long as librdkafka would, which includes failed logins.
async fn persist<T, Attempt>(attempt: impl Fn() -> Attempt) -> gracchus::Result<T>
where
    Attempt: Future<Output = gracchus::Result<T>>,
{
    let may_pass = |error: &gracchus::Error| match error.recovery() {
        Some(recovery) => recovery == Recovery::Retry,
        None => {
            error.is_retriable()
                || matches!(error.kind(), ErrorKind::Authentication | ErrorKind::Tls)
        }
    };
    loop {
        match attempt().await {
            Err(error) if may_pass(&error) => tokio::time::sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

/// `None` if no entry has a number for its offset.
fn consumed(
    offsets: &TopicPartitionList,
    reader: &ConsumerGroupMetadata,
) -> Option<ConsumedOffsets> {
    let numbered = offsets.entries().into_iter().filter_map(|entry| {
        let Offset::Offset(offset @ 0..) = entry.offset else { return None };
        let at = CommittedOffset::new(offset).with_metadata(entry.metadata);
        let partition = gracchus::TopicPartition::new(&*entry.topic, entry.partition);
        Some((partition, at.with_leader_epoch(entry.leader_epoch)))
    });
    let mut numbered = numbered.peekable();
    numbered.peek()?;
    Some(
        reader
            .member
            .iter()
            .fold(ConsumedOffsets::new(&reader.group, numbered), ConsumedOffsets::with_member),
    )
}
