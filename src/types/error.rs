//! The one error type.

use std::fmt;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use gracchus_protocol::ErrorCode;

use crate::TopicPartition;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is invalid, or conflicts with another.
    Config,
    /// A call that cannot work as made, such as seeking a partition that is not assigned.
    Usage,
    /// A broker could not be reached, or the connection to it broke.
    Unreachable,
    /// What listens at an address does not speak Kafka's protocol.
    NotKafka,
    /// A deadline passed.
    Timeout,
    /// The broker is too old for what was asked, or this build lacks a feature.
    Unsupported,
    /// A broker's answer made no sense.
    Protocol,
    /// A broker refused, for the reason in [`Error::code`]. A later release may give a code a kind
    /// of its own, so test the code alone.
    Broker,
    /// TLS could not be set up: a certificate is refused, or only one side speaks it.
    Tls,
    /// The broker refused the client's credentials, or only one side uses SASL.
    Authentication,
    /// The client lacks a permission.
    Authorization,
    /// The topic does not exist.
    UnknownTopic,
    /// The topic to be created exists already.
    TopicExists,
    /// The group does not exist.
    UnknownGroup,
    /// The topic exists, but has no such partition.
    UnknownPartition,
    /// There is no committed offset, and the reset strategy is `None`.
    NoOffset,
    /// The position is outside the log, and the reset strategy is `None`.
    OffsetOutOfRange,
    /// A new leader lacks records that were read, and the reset strategy is `None`.
    LogTruncated,
    /// The topic was deleted and created again, so an offset of the old one cannot be committed. A
    /// poll gives this too if the reset strategy is `None`, and so does a send or a transaction that
    /// may have written to the old topic.
    TopicRecreated,
    /// The group has not given the partition to this consumer, or has taken it back.
    NotOwner,
    /// Another member has joined with this consumer's instance id, or another producer has taken
    /// over this one's transactional id.
    Fenced,
    /// The application's offset loader failed.
    Loader,
    /// A record from a stream was dropped without being acknowledged.
    Unacknowledged,
    /// A checkpoint is damaged, is cut off, is from a newer release, is of other topics, or does not
    /// merge with the others.
    BadCheckpoint,
    /// A checkpoint's file cannot be read or written. What it holds may well be sound. The
    /// blocking client gives this too if it cannot start a thread.
    Io,
    /// The record was dropped because its transaction was aborted.
    Aborted,
    /// The group has members, so it cannot be deleted or have its offsets changed from outside.
    GroupInUse,
    /// A batch is damaged. [`Consumer::skip`](crate::Consumer::skip) passes it.
    CorruptBatch,
    /// A record, a response or a decompressed batch is over its limit.
    LimitExceeded,
    /// An outage has lasted longer than the stall timeout.
    Stalled,
    /// The client's background work has ended, as when its runtime shuts down.
    Closed,
    /// Another cluster has taken the place of the one that the client connected to. Nothing that the
    /// client knows holds there, so it and all that it has made can do no more.
    ClusterReplaced,
    /// A handler failed on a record for good. The error's `source` is the handler's own.
    Handler,
    /// A key or a value could not be serialized. The error's `source` is the serializer's own.
    Serializer,
    /// The producer's memory budget has no room for the record now, and
    /// [`try_send`](crate::Producer::try_send) does not wait.
    BufferFull,
    /// Another thread has [interrupted](crate::blocking::ConsumerHandle::interrupt) a blocking poll.
    Interrupted,
    /// The application gave the send up, by [purging](crate::Producer::purge_queued) it.
    Purged,
    /// A record of a share group has lost its lock, so it cannot be settled, and may come again.
    LockLost,
    /// A deserializer cannot fetch what it needs, such as a schema. The record is not at fault, and
    /// stays unfinished. The error's `source` is the deserializer's own.
    Deserializer,
    /// A [sink's](crate::sink::Sink) stored transaction can no longer be committed, so its records
    /// may be lost.
    TransactionLost,
}

/// What to do about an error in a transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Recovery {
    /// Make the same call again.
    Retry,
    /// Abort the transaction. The producer can then begin another.
    Abort,
    /// This producer can do no more. Another instance may have taken over its work.
    GiveUp,
}

/// A failure, with its cause, where it happened and what to try. It is cheap to clone.
///
/// Its text is for people, and may change in any release. That text already tells the cause.
///
/// ```no_run
/// use gracchus::ErrorKind;
///
/// # async fn example(consumer: gracchus::Consumer) -> gracchus::Result<()> {
/// match consumer.commit().await {
///     Err(error) if error.kind() == ErrorKind::NotOwner => eprintln!("too late: {error}"),
///     outcome => outcome?,
/// }
/// # Ok(()) }
/// ```
///
/// For a program, [`source`](std::error::Error::source) gives the cause itself: the
/// [`io::Error`](std::io::Error) of a socket or a file, the TLS library's error, or whatever the
/// application's own code returned, such as its offset loader, token provider or serializer. The
/// type of any other source may change in any release. A cause that could quote a secret is left out.
///
/// ```
/// use std::error::Error as _;
/// use std::io;
///
/// fn is_disk_full(error: &gracchus::Error) -> bool {
///     let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
///     cause.is_some_and(|cause| cause.kind() == io::ErrorKind::StorageFull)
/// }
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

/// The wrapper lets an `Error` cross `catch_unwind`. A source is only ever read.
type Source = AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    retriable: bool,
    fatal: bool,
    message: String,
    advice: Option<String>,
    code: Option<ErrorCode>,
    broker: Option<String>,
    partition: Option<TopicPartition>,
    offset: Option<i64>,
    resume_offset: Option<i64>,
    failures: Vec<Error>,
    may_be_written: bool,
    recovery: Option<Recovery>,
    /// When the wait began that this error ends.
    waited_since: Option<Instant>,
    source: Option<Arc<Source>>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the same call may succeed later with nobody changing anything.
    pub fn is_retriable(&self) -> bool {
        self.0.retriable
    }

    /// Whether the consumer or producer can do no more as it is, so that a loop should end: every
    /// further poll or send gives this error at once.
    pub fn is_fatal(&self) -> bool {
        self.0.fatal || self.0.recovery == Some(Recovery::GiveUp)
    }

    /// Kafka's error code, if a broker gave one.
    pub fn code(&self) -> Option<i16> {
        self.0.code.map(|code| code.code())
    }

    /// The `host:port` at fault.
    pub fn broker(&self) -> Option<&str> {
        self.0.broker.as_deref()
    }

    /// The partition at fault.
    pub fn topic_partition(&self) -> Option<&TopicPartition> {
        self.0.partition.as_ref()
    }

    /// The offset at fault.
    pub fn offset(&self) -> Option<i64> {
        self.0.offset
    }

    /// Where to [seek](crate::Consumer::seek) to go on.
    ///
    /// After a truncation, this is where the logs diverge, and after a dropped record it is that
    /// record. In both cases it is lower if an earlier record from a stream is not acknowledged,
    /// because a seek gives such records up.
    ///
    /// For a batch that cannot be read, it is the offset after the batch. With a stream, use
    /// [`skip`](crate::Consumer::skip) instead, which goes on waiting for the records in flight.
    pub fn resume_offset(&self) -> Option<i64> {
        self.0.resume_offset
    }

    /// For a failed send, whether the record may be in the log all the same, as after a timeout.
    /// If not, it is sure not to be. For a failed [admin](crate::admin::Admin) call, whether the
    /// change may have been made, and likewise for an acknowledgement in a share group. It says
    /// nothing about a consumer's commit.
    pub fn may_be_written(&self) -> bool {
        self.0.may_be_written
    }

    /// For an error in a transaction, whether to retry, abort or give up.
    pub fn recovery(&self) -> Option<Recovery> {
        self.0.recovery
    }

    /// For a failed commit, one error for each partition that was not confirmed. The commit's
    /// other partitions were stored. For a failed flush, one for each batch, up to a limit.
    ///
    /// It is empty if the commit failed as a whole. Then none of it is known to be stored.
    pub fn failures(&self) -> &[Error] {
        &self.0.failures
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            retriable: matches!(
                kind,
                ErrorKind::Unreachable
                    | ErrorKind::Timeout
                    | ErrorKind::Stalled
                    | ErrorKind::BufferFull
            ),
            fatal: kind == ErrorKind::Closed,
            message: message.into(),
            advice: None,
            code: None,
            broker: None,
            partition: None,
            offset: None,
            resume_offset: None,
            failures: Vec::new(),
            may_be_written: false,
            recovery: None,
            waited_since: None,
            source: None,
        }))
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// Takes each setting's name, and whether it is zero.
    pub(crate) fn require_above_zero<const N: usize>(settings: [(&str, bool); N]) -> Result<()> {
        match settings.iter().find(|(_, is_zero)| *is_zero) {
            Some((name, _)) => Err(Self::config(format!("{name} must be above zero"))),
            None => Ok(()),
        }
    }

    pub(crate) fn task_ended(task: &str) -> Self {
        Self::new(ErrorKind::Closed, format!("the client's {task} task has ended"))
            .with_advice("its runtime was shut down or it panicked; connect again")
    }

    /// One error that stands for all of `failures`, if there are any.
    pub(crate) fn combine(failures: Vec<Error>) -> Option<Self> {
        let lead = failures.iter().find(|error| !error.is_retriable()).or(failures.first())?;
        let lead = lead.clone().in_doubt(failures.iter().any(Error::may_be_written));
        Some(lead.edit(|details| details.failures = failures))
    }

    /// Whether no connection will open until somebody changes a setting, a password or a certificate.
    pub(crate) fn is_lockout(&self) -> bool {
        matches!(self.kind(), ErrorKind::Tls | ErrorKind::Authentication) && !self.is_retriable()
    }

    /// The offsets of the batch, if this error is about one that cannot be read.
    pub(crate) fn unreadable_offsets(&self) -> Option<Range<i64>> {
        use ErrorKind::{CorruptBatch, LimitExceeded, Unsupported};
        let offsets = self.offset()?..self.resume_offset()?;
        matches!(self.kind(), CorruptBatch | LimitExceeded | Unsupported).then_some(offsets)
    }

    /// Whether the two are clones of one error.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn error_code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    fn edit(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Names the feature behind a request that a broker is too old for. Other errors pass.
    pub(crate) fn if_cluster_lacks(self, feature: &str, advice: &str) -> Self {
        if self.kind() != ErrorKind::Unsupported {
            return self;
        }
        self.escalate(ErrorKind::Unsupported, format!("this cluster lacks {feature}"))
            .with_advice(advice)
    }

    /// The same context under another kind, with `summary` before the old message.
    pub(crate) fn escalate(self, kind: ErrorKind, summary: impl fmt::Display) -> Self {
        self.edit(|details| {
            details.kind = kind;
            details.message = format!("{summary}: {}", details.message);
        })
    }

    pub(crate) fn retriable(self, retriable: bool) -> Self {
        self.edit(|details| details.retriable = retriable)
    }

    pub(crate) fn fatal(self) -> Self {
        self.edit(|details| details.fatal = true)
    }

    pub(crate) fn is_unknown_topic_or_partition(&self) -> bool {
        matches!(self.kind(), ErrorKind::UnknownTopic | ErrorKind::UnknownPartition)
    }

    pub(crate) fn after_waiting_since(self, since: Instant) -> Self {
        self.edit(|details| details.waited_since = Some(since))
    }

    pub(crate) fn waited_since(&self) -> Option<Instant> {
        self.0.waited_since
    }

    /// Adds a broker's own words, if it had any.
    pub(crate) fn with_detail(self, detail: Option<&str>) -> Self {
        let Some(detail) = detail.filter(|detail| !detail.is_empty()) else { return self };
        self.edit(|details| details.message = format!("{}: {detail}", details.message))
    }

    pub(crate) fn in_doubt(self, may_be_written: bool) -> Self {
        self.edit(|details| details.may_be_written = may_be_written)
    }

    pub(crate) fn with_recovery(self, recovery: Recovery) -> Self {
        self.edit(|details| details.recovery = Some(recovery))
    }

    pub(crate) fn has_advice(&self) -> bool {
        self.0.advice.is_some()
    }

    pub(crate) fn with_advice(self, advice: impl Into<String>) -> Self {
        self.edit(|details| details.advice = Some(advice.into()))
    }

    /// Keeps the cause for the application to downcast. The text does not change, so the message
    /// should tell the cause too. Never give one that could quote a secret.
    pub(crate) fn with_source(
        self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.edit(|details| details.source = Some(Arc::new(AssertUnwindSafe(source.into()))))
    }

    /// For an error that takes the place of `earlier`, and has the same cause.
    pub(crate) fn with_source_of(self, earlier: &Self) -> Self {
        self.edit(|details| details.source.clone_from(&earlier.0.source))
    }

    pub(crate) fn with_code(self, code: ErrorCode) -> Self {
        self.edit(|details| details.code = Some(code))
    }

    pub(crate) fn with_broker(self, broker: impl ToString) -> Self {
        self.edit(|details| details.broker = Some(broker.to_string()))
    }

    pub(crate) fn with_partition(self, partition: &TopicPartition) -> Self {
        self.edit(|details| details.partition = Some(partition.clone()))
    }

    pub(crate) fn with_offset(self, offset: i64) -> Self {
        self.edit(|details| details.offset = Some(offset))
    }

    pub(crate) fn with_resume_offset(self, offset: i64) -> Self {
        self.edit(|details| details.resume_offset = Some(offset))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.partition, self.offset) {
            (Some(partition), Some(offset)) => write!(f, "{partition} at offset {offset}: ")?,
            (Some(partition), None) => write!(f, "{partition}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        if let Some(broker) = self.broker.as_ref().filter(|name| !self.message.contains(*name)) {
            write!(f, " (broker {broker})")?;
        }
        if self.may_be_written {
            f.write_str(" (it may have been written)")?;
        }
        if self.failures.len() > 1 {
            write!(f, " (one of {} failures)", self.failures.len())?;
        }
        self.advice.iter().try_for_each(|advice| write!(f, "; {advice}"))
    }
}

/// `main` prints a returned error with `Debug`, so that reads as well as `Display`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
