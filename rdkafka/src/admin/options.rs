//! The options of one call.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::attempts::{Attempts, coded};
use crate::client::Core;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::util::Timeout;

const HOUR_MS: i64 = 3_600_000;

/// How an [`AdminClient`](super::AdminClient) makes a call.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use std::time::Duration;
///
/// let dry_run = rdkafka::admin::AdminOptions::new()
///     .request_timeout(Some(Duration::from_secs(5)))
///     .validate_only(true);
/// ```
#[derive(Debug, Default)]
pub struct AdminOptions {
    request_timeout: Option<Timeout>,
    operation_timeout: Option<Timeout>,
    validate_only: bool,
    broker_id: Option<i32>,
}

impl AdminOptions {
    /// The defaults.
    pub fn new() -> AdminOptions {
        Self::default()
    }

    /// How long the whole call may take, up to an hour. The default is `socket.timeout.ms`.
    pub fn request_timeout<T: Into<Timeout>>(self, timeout: Option<T>) -> Self {
        Self { request_timeout: timeout.map(T::into), ..self }
    }

    /// How long the broker waits for a change to topics or records to be complete, up to an hour.
    /// The default is `socket.timeout.ms`. With zero or `Never`, it does not wait.
    pub fn operation_timeout<T: Into<Timeout>>(self, timeout: Option<T>) -> Self {
        Self { operation_timeout: timeout.map(T::into), ..self }
    }

    /// Whether new topics, partitions and configs are only checked. **Deletions ignore this.**
    pub fn validate_only(self, validate_only: bool) -> Self {
        Self { validate_only, ..self }
    }

    /// The broker to ask in place of the controller, a leader or a coordinator.
    pub fn broker_id<T: Into<Option<i32>>>(self, broker_id: T) -> Self {
        Self { broker_id: broker_id.into(), ..self }
    }

    pub(super) fn call(&self, core: &Arc<Core>) -> KafkaResult<Call> {
        let default = core.config.millis("socket.timeout.ms");
        let duration = |name, timeout: Option<Timeout>, least| {
            let millis = match timeout {
                None => return Ok(default),
                Some(Timeout::Never) => -1,
                Some(Timeout::After(time)) => {
                    time.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i64::MAX)
                }
            };
            require_within(name, millis, least..=HOUR_MS)?;
            KafkaResult::Ok(Duration::from_millis(millis.max(0).unsigned_abs()))
        };
        let limit = duration("request_timeout in milliseconds", self.request_timeout, 0)?;
        let wait = duration("operation_timeout in milliseconds", self.operation_timeout, -1)?;
        let mut attempts = Attempts::new(core, Some(Instant::now() + limit));
        attempts.admin = attempts.admin.operation_timeout(wait);
        if let Some(id) = self.broker_id {
            require_within("broker_id", id.into(), 0..=i32::MAX.into())?;
            attempts.admin = attempts.admin.through_broker(id);
        }
        let (core, validates_only) = (core.clone(), self.validate_only);
        Ok(Call { core, attempts, validates_only, awaits_completion: !wait.is_zero() })
    }
}

pub(super) fn require_within(
    name: &str,
    value: i64,
    range: RangeInclusive<i64>,
) -> KafkaResult<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(KafkaError::AdminOpCreation(format!("{name} must be from {least} to {most}, not {value}")))
}

/// One call, with its options checked.
pub(super) struct Call {
    pub core: Arc<Core>,
    pub attempts: Attempts,
    validates_only: bool,
    pub awaits_completion: bool,
}

impl Call {
    /// For a change that Kafka can check without making it.
    pub fn checkable(mut self) -> Self {
        if self.validates_only {
            self.attempts.admin = self.attempts.admin.validate_only();
        }
        self
    }

    /// Fails with `code`, but as a timeout if there is no broker, since librdkafka looks for one
    /// before it looks at the request.
    pub async fn refuse<T>(&self, code: RDKafkaErrorCode) -> KafkaResult<T> {
        let reached = self.attempts.one(async |admin| admin.describe_cluster().await).await;
        Err(KafkaError::AdminOp(coded(reached).err().unwrap_or(code)))
    }
}
