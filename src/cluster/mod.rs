//! What a client knows about its cluster, and how it finds the right broker.

mod backoff;
mod committed;
mod coordinator;
mod deletions;
mod health;
mod info;
mod metadata;
mod offsets;
pub(crate) mod policy;
mod refresh;
mod retry;
mod router;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use backoff::{Backoff, RetrySchedule};
pub(crate) use committed::with_names;
pub(crate) use coordinator::Coordinator;
pub(crate) use health::{Health, REPEAT_ERRORS_EVERY};
pub use info::{PartitionInfo, TopicInfo};
pub(crate) use metadata::{Metadata, Route, Topics, no_such_partition};
pub(crate) use offsets::{Listed, Query, by_partition};
pub(crate) use refresh::Interest;
use refresh::Refresher;
pub(crate) use retry::{PROPAGATION_GRACE, Retry, timed_out};
pub(crate) use router::{Answers, Call, CoordinatorKey, Destination, Router, Target};
pub(crate) use snapshot::Updates;
use tokio::runtime::Handle;
use tracing::Instrument;

use crate::Result;
use crate::net::{Address, Dialer};
use crate::observe::Observer;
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
    #[cfg(feature = "opentelemetry")]
    pub otel: Option<crate::otel::Instrumentation>,
}

/// Shared by a client and all that it makes. The metadata task ends with the last of them.
pub(crate) struct Cluster {
    pub config: ClusterConfig,
    pub backoff: Arc<Backoff>,
    pub runtime: Handle,
    pub router: Arc<Router>,
    refresher: Arc<Refresher>,
    _refresh_task: Task,
    #[cfg(feature = "metrics")]
    pub export_task: std::sync::OnceLock<Task>,
}

impl Cluster {
    /// Does no I/O: [`Cluster::probe`] makes the first contact.
    pub(crate) fn new(bootstrap: Vec<Address>, mut config: ClusterConfig) -> Self {
        let runtime = Handle::current();
        config.dialer.runtime = Some(runtime.clone());
        let rng = config.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let backoff = Arc::new(Backoff::new(config.initial_backoff, config.max_backoff, rng));
        let router =
            Router::new(config.dialer.clone(), bootstrap, backoff.clone(), config.api_timeout);
        let router = Arc::new(router);
        let refresher = Arc::new(Refresher::default());
        let refreshing = refresher
            .run(router.clone(), backoff.clone(), config.metadata_max_age)
            .instrument(tracing::debug_span!("metadata"));
        let _refresh_task = Task::spawn(&runtime, refreshing);
        Self {
            config,
            backoff,
            runtime,
            router,
            refresher,
            _refresh_task,
            #[cfg(feature = "metrics")]
            export_task: Default::default(),
        }
    }

    /// Tries each bootstrap address once.
    pub(crate) async fn probe(&self) -> Result<()> {
        self.router.describe(Some(Topics::new())).await.map(drop)
    }

    /// Keeps metadata fresh for as long as the result lives.
    pub(crate) fn interest(&self) -> Interest {
        Interest::new(self.refresher.clone())
    }

    pub(crate) fn observer(&self) -> &Arc<Observer> {
        &self.config.dialer.observer
    }

    /// Other threads would keep a seed from replaying a run.
    pub(crate) fn may_offload(&self) -> bool {
        self.config.seed.is_none()
    }

    /// Retries one call of the user's until the API timeout.
    pub(crate) fn retry(&self, doing: &'static str) -> Retry<'_> {
        Retry::new(doing, self.config.api_timeout, &self.backoff, self.observer())
    }
}
