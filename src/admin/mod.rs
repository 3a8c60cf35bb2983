//! Managing topics, configs, groups and their offsets. See [`Admin`].

mod cluster;
mod configs;
mod groups;
mod logs;
mod offsets;
mod options;
mod reset;
mod results;
mod topics;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use cluster::{
    BrokerInfo, ClusterInfo, ClusterMetadata, PartitionMetadata, TopicMetadata, TopicSelection,
};
pub use configs::{ConfigChanges, ConfigEntry, ConfigResource, ConfigSource};
pub use groups::{GroupInfo, MemberInfo};
pub use logs::OffsetSpec;
pub use offsets::Lag;
use options::Options;
pub use reset::{OffsetChange, ResetPlan};
pub use results::Results;
pub use topics::{NewPartitions, NewTopic};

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
    options: Options,
}

impl Admin {
    pub(crate) fn new(cluster: Arc<Cluster>) -> Self {
        Self { options: Options::of(&cluster.config), cluster }
    }

    fn router(&self) -> &Router {
        &self.cluster.router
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
