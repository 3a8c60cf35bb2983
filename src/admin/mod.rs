//! Managing topics, configs, groups, access, replicas and transactions. See [`Admin`].

mod access;
mod cluster;
mod configs;
mod groups;
mod logs;
mod options;
mod results;
mod topics;
mod transactions;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use access::*;
pub use cluster::*;
pub use configs::*;
pub use groups::*;
pub use logs::*;
use options::Options;
pub use results::Results;
pub use topics::*;
pub use transactions::*;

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
