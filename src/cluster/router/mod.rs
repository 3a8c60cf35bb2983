//! The one way to a broker, for the consumer, the producer and admin.
//!
//! - `directory` knows the brokers, keeps the connections to them, and notices another cluster.
//! - `lookups` lets all who wait for metadata share one request.
//! - `coordinators` finds and caches the coordinators of groups and transactions.
//! - `call` takes many items, puts them together for each broker, and retries those that fail.
//!
//! A task that speaks to one broker for long, such as a fetcher, takes a link of its own from here.

mod call;
mod coordinators;
mod directory;
mod lookups;
mod targets;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use call::{Answers, Call};
pub(crate) use coordinators::CoordinatorKey;
use coordinators::Coordinators;
use directory::Directory;
use gracchus_protocol::Request;
use gracchus_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use lookups::Lookups;
pub(crate) use targets::{Destination, Target};

use super::backoff::Backoff;
use super::metadata::{Metadata, Topics};
use crate::Result;
use crate::net::{Address, Dialer, Link};
use crate::observe::Purpose;

pub(crate) struct Router {
    directory: Arc<Directory>,
    lookups: Lookups,
    coordinators: Coordinators,
    backoff: Arc<Backoff>,
    api_timeout: Duration,
}

impl Router {
    pub(super) fn new(
        dialer: Dialer,
        bootstrap: Vec<Address>,
        backoff: Arc<Backoff>,
        api_timeout: Duration,
    ) -> Self {
        let directory = Arc::new(Directory::new(Arc::new(dialer), bootstrap, backoff.clone()));
        let (lookups, coordinators) = Default::default();
        Self { directory, lookups, coordinators, backoff, api_timeout }
    }

    /// Makes one attempt at a request that every broker serves.
    pub(crate) async fn ask_any_broker<R: Request>(&self, request: &R) -> Result<R::Response> {
        self.directory.ask_any(request, |response, _| Ok(response)).await
    }

    /// Makes one attempt to describe `topics`, or all if `None`. The answer is no older than the call.
    pub(crate) async fn describe(&self, topics: Option<Topics>) -> Result<Metadata> {
        Ok(Metadata::default().merge(self.look_up(topics, false).await?))
    }

    /// Like `describe`, but the broker creates the topics that it lacks, if it is set to.
    pub(crate) async fn describe_or_create(&self, topics: Topics) -> Result<Metadata> {
        Ok(Metadata::default().merge(self.look_up(Some(topics), true).await?))
    }

    /// Makes one attempt, which it shares with nobody, and also gives the address that answered.
    pub(crate) async fn ask_metadata(
        &self,
        request: &MetadataRequest,
    ) -> Result<(MetadataResponse, Address)> {
        self.directory.ask_metadata_with_source(request).await
    }

    /// The latest answer about the cluster, without its topics.
    pub(crate) fn last_known_cluster(&self) -> Option<MetadataResponse> {
        self.directory.last_known_cluster()
    }

    /// It is unknown if the cluster has none, or if ids are not checked.
    #[cfg(feature = "opentelemetry")]
    pub(crate) fn cluster_id(&self) -> Option<&str> {
        self.directory.cluster_id()
    }

    /// Where a broker listened when any broker was last asked.
    pub(crate) fn address_of(&self, broker: i32) -> Option<Address> {
        self.directory.address_of(broker)
    }

    /// Every address that may lead to a broker, in the order in which to try them.
    pub(crate) fn candidates(&self) -> Vec<Address> {
        self.directory.candidates()
    }

    /// The link that everyone shares, for requests that a broker answers at once.
    pub(crate) fn shared_link(&self, to: &Address) -> Arc<Link> {
        self.directory.link(to)
    }

    /// A link of the caller's own, for requests that a broker may hold.
    pub(crate) fn private_link(&self, purpose: Purpose) -> Link {
        self.directory.new_link(purpose)
    }
}
