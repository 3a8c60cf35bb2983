//! Managing topics, configs, groups and their offsets. See [`Admin`].

mod configs;
mod groups;
mod logs;
mod offsets;
mod reset;
mod results;
mod topics;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use configs::{ConfigChanges, ConfigEntry, ConfigResource};
use futures_util::{StreamExt, stream};
use gracchus_protocol::messages::admin::{Outcome, Refusal};
use gracchus_protocol::{ApiKey, ErrorCode, Request};
pub use groups::{GroupInfo, MemberInfo};
pub use logs::OffsetSpec;
pub use offsets::Lag;
pub use reset::{OffsetChange, ResetPlan};
pub use results::Results;
use tokio::time::Instant;
pub use topics::{BrokerInfo, ClusterInfo, NewTopic};

use crate::cluster::{Cluster, policy};
use crate::net::Address;
use crate::runtime::lock;
use crate::{Error, ErrorKind, Result};

/// Bounds the connections that a call about many groups opens.
const ITEMS_AT_ONCE: usize = 16;

/// Manages a cluster. It comes from [`Client::admin`](crate::Client::admin), and is cheap to clone.
///
/// Calls are retried until the client's API timeout, and follow controllers, leaders and
/// coordinators as they move. A call about a long list goes on for as long as its items succeed. If
/// a change fails after an attempt that went unanswered, [`Error::may_be_written`] is true: that
/// attempt may have made it.
///
/// ```no_run
/// use gracchus::admin::NewTopic;
///
/// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
/// client.admin().create_topics([NewTopic::new("orders").partitions(6)]).await.all()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Admin {
    cluster: Arc<Cluster>,
}

impl Admin {
    pub(crate) fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster }
    }

    /// Retries each item on its own. One that waited for its turn has its time counted from the
    /// last success, so a long list goes on while it makes progress, and gives up when it does not.
    async fn each<K: Ord + Clone, V: Clone, T, F: Future<Output = Result<T>>>(
        &self,
        doing: &'static str,
        items: BTreeMap<K, V>,
        attempt: impl Fn(K, V, Doubt) -> F,
    ) -> Results<K, T> {
        let (attempt, last_success) = (&attempt, &Mutex::new(Instant::now()));
        let mut work = Vec::new();
        for (key, value) in items {
            work.push(async move {
                let retry = self.cluster.retry(doing).since(*lock(last_success));
                let doubt = Doubt::default();
                let result = retry.run(|| attempt(key.clone(), value.clone(), doubt.clone())).await;
                if result.is_ok() {
                    *lock(last_success) = Instant::now();
                }
                (key, result.map_err(|error| doubt.explain(error)))
            });
        }
        Results(stream::iter(work).buffer_unordered(ITEMS_AT_ONCE).collect().await)
    }

    async fn ask<R, T>(&self, broker: &Address, request: &R) -> Result<T>
    where
        R: Request<Response = Outcome<T>>,
    {
        let outcome = self.cluster.control_link(broker).call(broker, request).await?;
        outcome.map_err(|refusal| refused(R::KEY, refusal).with_broker(broker))
    }

    /// A broker may hold a change, which must not delay the requests on the shared link.
    async fn change<R, T>(&self, broker: &Address, request: &R, doubt: &Doubt) -> Result<T>
    where
        R: Request<Response = Outcome<T>>,
    {
        let link = self.cluster.private_link();
        // A connection that never opened leaves no doubt.
        link.open(broker).await?;
        let call = async {
            let outcome = link.call(broker, request).await?;
            outcome.map_err(|refusal| refused(R::KEY, refusal).with_broker(broker))
        };
        doubt.watch(call).await
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").finish_non_exhaustive()
    }
}

/// Whether an attempt at a change may have taken effect unseen.
#[derive(Clone, Default)]
struct Doubt(Arc<AtomicBool>);

impl Doubt {
    async fn watch<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        // Set first, since the deadline may drop this future.
        let earlier = self.0.swap(true, Ordering::Relaxed);
        change.await.inspect_err(|error| {
            let settled = match error.error_code() {
                Some(code) => code != ErrorCode::RequestTimedOut,
                None => matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Usage),
            };
            self.0.store(earlier || !settled, Ordering::Relaxed);
        })
    }

    fn explain(&self, error: Error) -> Error {
        if !self.0.load(Ordering::Relaxed) {
            return error;
        }
        error.in_doubt(true).with_advice("an attempt went unanswered, and may have made the change")
    }
}

fn refused(api: ApiKey, Refusal { code, message }: Refusal) -> Error {
    let mut error = policy::refusal(api, code);
    if code == ErrorCode::UnknownTopicOrPartition {
        error = error.escalate(ErrorKind::UnknownTopic, "no such topic or partition");
        error = error.retriable(false);
    }
    error.with_detail(message.as_deref())
}

fn names(items: impl IntoIterator<Item = impl AsRef<str>>) -> BTreeMap<String, ()> {
    items.into_iter().map(|name| (name.as_ref().to_owned(), ())).collect()
}
