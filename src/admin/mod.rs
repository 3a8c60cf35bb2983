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
use std::sync::Arc;
use std::time::Duration;

pub use configs::{ConfigChanges, ConfigEntry, ConfigResource};
pub use groups::{GroupInfo, MemberInfo};
pub use logs::OffsetSpec;
pub use offsets::Lag;
pub use reset::{OffsetChange, ResetPlan};
pub use results::Results;
pub use topics::{BrokerInfo, ClusterInfo, NewTopic};

use crate::Result;
use crate::cluster::{Cluster, Router, Target};

/// Manages a cluster. It comes from [`Client::admin`](crate::Client::admin), and is cheap to clone.
///
/// Calls are retried until the client's API timeout, and follow controllers, leaders and
/// coordinators as they move. A call about a long list goes on for as long as its items succeed. If
/// a change fails after an attempt that went unanswered,
/// [`may_be_written`](crate::Error::may_be_written) is true: that attempt may have made it.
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

    fn router(&self) -> &Router {
        &self.cluster.router
    }

    /// How long a broker may take over a change.
    fn broker_timeout(&self) -> Duration {
        self.cluster.config.dialer.request_timeout
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").finish_non_exhaustive()
    }
}

/// Each name with its target, or with the reason why it has none.
fn targets(
    names: impl IntoIterator<Item = impl AsRef<str>>,
    target: impl Fn(&str) -> Result<Target>,
) -> BTreeMap<String, Result<Target>> {
    names.into_iter().map(|name| (name.as_ref().to_owned(), target(name.as_ref()))).collect()
}
