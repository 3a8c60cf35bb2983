//! What a client knows about its cluster, and how it finds the right broker.

mod backoff;
mod committed;
mod coordinator;
mod directory;
mod info;
mod metadata;
mod offsets;
pub(crate) mod policy;
mod refresh;
mod retry;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use backoff::{Backoff, RetrySchedule};
pub(crate) use coordinator::Coordinator;
use directory::Directory;
pub use info::{PartitionInfo, TopicInfo};
pub(crate) use metadata::{Metadata, Route};
pub(crate) use offsets::{Listed, Query, by_partition};
use refresh::Refresher;
pub(crate) use refresh::{Interest, Topics};
pub(crate) use retry::{PROPAGATION_GRACE, Retry};
pub(crate) use snapshot::Updates;
use tokio::runtime::Handle;
use tracing::Instrument;

use crate::Result;
use crate::net::{Address, Dialer, Link};
use crate::runtime::Task;

#[derive(Clone)]
pub(crate) struct ClusterConfig {
    pub dialer: Dialer,
    pub api_timeout: Duration,
    pub metadata_max_age: Duration,
    pub initial_backoff: Duration,
    pub max_backoff: Duration,
    /// Makes a run replayable: it seeds all jitter, and keeps all work on the runtime.
    pub seed: Option<u64>,
}

/// Shared by a client and all that it makes. The metadata task ends with the last of them.
pub(crate) struct Cluster {
    pub config: ClusterConfig,
    pub backoff: Arc<Backoff>,
    pub runtime: Handle,
    directory: Arc<Directory>,
    refresher: Arc<Refresher>,
    _refresh_task: Task,
}

impl Cluster {
    /// Does no I/O: [`Cluster::probe`] makes the first contact.
    pub(crate) fn new(bootstrap: Vec<Address>, mut config: ClusterConfig) -> Self {
        let runtime = Handle::current();
        config.dialer.runtime = Some(runtime.clone());
        let rng = config.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let backoff = Arc::new(Backoff::new(config.initial_backoff, config.max_backoff, rng));
        let dialer = Arc::new(config.dialer.clone());
        let directory = Arc::new(Directory::new(dialer, bootstrap, backoff.clone()));
        let refresher = Arc::new(Refresher::default());
        let refreshing = refresher
            .run(directory.clone(), backoff.clone(), config.metadata_max_age)
            .instrument(tracing::debug_span!("metadata"));
        let _refresh_task = Task::spawn(&runtime, refreshing);
        Self { config, backoff, runtime, directory, refresher, _refresh_task }
    }

    /// Tries each bootstrap address once.
    pub(crate) async fn probe(&self) -> Result<()> {
        self.directory.describe(Some(Vec::new())).await.map(drop)
    }

    /// Makes one attempt at a request that every broker serves.
    pub(crate) async fn ask_any_broker<R: gracchus_protocol::Request>(
        &self,
        request: &R,
    ) -> Result<R::Response> {
        self.directory.ask_any(request, Ok).await
    }

    /// The shared link for requests that a broker answers at once.
    pub(crate) fn control_link(&self, to: &Address) -> Arc<Link> {
        self.directory.link(to)
    }

    /// A link of the caller's own, for requests that a broker may hold.
    pub(crate) fn private_link(&self) -> Link {
        Link::new(self.directory.dialer.clone())
    }

    /// Keeps metadata fresh for as long as the result lives.
    pub(crate) fn interest(&self) -> Interest {
        Interest::new(self.refresher.clone())
    }

    /// Other threads would keep a seed from replaying a run.
    pub(crate) fn may_offload(&self) -> bool {
        self.config.seed.is_none()
    }

    /// Retries one call of the user's until the API timeout.
    pub(crate) fn retry(&self, doing: &'static str) -> Retry<'_> {
        Retry::new(doing, self.config.api_timeout, &self.backoff)
    }
}
