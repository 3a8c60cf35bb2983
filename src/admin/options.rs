//! How an [`Admin`] makes its calls.

use std::time::Duration;

use futures_util::future::try_join_all;
use gracchus_protocol::{ErrorCode, Request};

use super::Admin;
use crate::Result;
use crate::cluster::{Call, ClusterConfig, Retry, Topics, policy, timed_out};
use crate::net::Address;
use crate::runtime::FOREVER;

/// The protocol has 32 bits for it.
const LONGEST_OPERATION: Duration = Duration::from_millis(i32::MAX as u64);

#[derive(Clone, Copy)]
pub(super) struct Options {
    timeout: Duration,
    pub operation_timeout: Duration,
    pub validates_only: bool,
    broker: Option<i32>,
    pub retries: bool,
}

impl Options {
    pub fn of(config: &ClusterConfig) -> Self {
        Self {
            timeout: config.api_timeout,
            operation_timeout: config.dialer.request_timeout,
            validates_only: false,
            broker: None,
            retries: true,
        }
    }
}

/// Each of these gives an `Admin` whose calls differ in one way, and leaves this one as it is.
///
/// ```no_run
/// use gracchus::admin::NewTopic;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// let orders = NewTopic::new("orders").replication(3);
/// client.admin().validate_only().create_topics([orders]).await.all()?;
/// # Ok(()) }
/// ```
impl Admin {
    /// Has the cluster check each change and not make it. Kafka offers this for creating topics and
    /// partitions, and for changing configs, quotas and features. Any other change fails without being sent.
    #[must_use]
    pub fn validate_only(&self) -> Self {
        self.with(Options { validates_only: true, ..self.options })
    }

    /// How long a call is retried. The default is the client's API timeout.
    #[must_use]
    pub fn timeout(&self, timeout: Duration) -> Self {
        self.with(Options { timeout: timeout.min(FOREVER), ..self.options })
    }

    /// How long a broker may take to create, grow or delete topics, or to delete records, before it
    /// answers that the time is up. The default is the client's request timeout.
    #[must_use]
    pub fn operation_timeout(&self, timeout: Duration) -> Self {
        self.with(Options { operation_timeout: timeout.min(LONGEST_OPERATION), ..self.options })
    }

    /// Sends to this broker whatever would go to the controller, a leader, a coordinator or another
    /// particular broker, as for finding out what one broker believes. Calls about log directories
    /// still go to the brokers that they name.
    #[must_use]
    pub fn through_broker(&self, id: i32) -> Self {
        self.with(Options { broker: Some(id), ..self.options })
    }

    /// Reports the first failure of each item, even if it may pass, for a caller that decides by
    /// itself what to try again.
    #[must_use]
    pub fn without_retries(&self) -> Self {
        self.with(Options { retries: false, ..self.options })
    }

    fn with(&self, options: Options) -> Self {
        Self { cluster: self.cluster.clone(), options }
    }

    pub(super) fn call(&self, doing: &'static str) -> Call<'_> {
        self.configure(self.router().call(doing))
    }

    /// A change whose request has no way to ask only for a check.
    pub(super) fn change(&self, doing: &'static str) -> Call<'_> {
        let change = self.checkable_change(doing);
        if self.options.validates_only {
            return change.refused("cannot be validated without being done");
        }
        change
    }

    pub(super) fn checkable_change(&self, doing: &'static str) -> Call<'_> {
        let change = self.configure(self.router().change(doing));
        if self.options.validates_only { change.only_checked() } else { change }
    }

    fn configure<'a>(&self, call: Call<'a>) -> Call<'a> {
        let call = call.within(self.options.timeout).through(self.options.broker);
        if self.options.retries { call } else { call.once() }
    }

    /// Gives every broker's id and answer. Each attempt asks them all again, since what one broker
    /// held may have moved to another that has already answered.
    pub(super) async fn ask_every_broker<R: Request>(
        &self,
        doing: &'static str,
        request: &R,
        error_of: impl Fn(&R::Response) -> Option<ErrorCode>,
    ) -> Result<Vec<(i32, R::Response)>> {
        let error_of = &error_of;
        let ask = |id, broker: Address| async move {
            let response = self.router().shared_link(&broker).call(&broker, request).await?;
            match error_of(&response) {
                Some(code) => Err(policy::refusal(R::KEY, code).with_broker(broker)),
                None => Ok((id, response)),
            }
        };
        let attempt = || async {
            let metadata = self.router().describe(Some(Topics::new())).await?;
            try_join_all(Vec::from_iter(metadata.brokers().map(|(id, at)| ask(id, at.clone()))))
                .await
        };
        self.retrying(doing, attempt).await
    }

    /// For a call that has no items.
    pub(super) async fn retrying<T, F: Future<Output = Result<T>>>(
        &self,
        doing: &'static str,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        if self.options.retries {
            return self.persisting(doing, attempt).await;
        }
        let limit = self.options.timeout;
        let outcome = tokio::time::timeout(limit, attempt()).await;
        outcome.unwrap_or_else(|_| Err(timed_out(doing, limit, None)))
    }

    /// Repeats an attempt even for an `Admin` without retries, as waiting for something must.
    pub(super) async fn persisting<T, F: Future<Output = Result<T>>>(
        &self,
        doing: &'static str,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let (cluster, limit) = (&self.cluster, self.options.timeout);
        Retry::new(doing, limit, &cluster.backoff, cluster.observer()).run(attempt).await
    }
}
