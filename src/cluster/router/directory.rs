//! The brokers that can be asked about the cluster, and the links to them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use gracchus_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use gracchus_protocol::{ApiKey, ErrorCode, Request};

use crate::cluster::backoff::Backoff;
use crate::cluster::metadata::addresses;
use crate::cluster::policy;
use crate::net::{Address, Dialer, Link};
use crate::observe::Purpose;
use crate::runtime::{first_success, lock};
use crate::{Error, ErrorKind, Result};

/// How long one broker has to answer before the next is asked too.
const BROKER_HEAD_START: Duration = Duration::from_secs(1);
/// A broker that is cut off from its cluster goes on answering, with what it last knew.
const ANSWERS_PER_TURN: usize = 4;
/// Enough for a bootstrap list, while the error about a large cluster stays readable.
const MAX_ADDRESSES_NAMED: usize = 5;

pub(super) struct Directory {
    dialer: Arc<Dialer>,
    bootstrap: Vec<Address>,
    backoff: Arc<Backoff>,
    known: Mutex<Known>,
    /// Set for good once another cluster has taken the place of ours.
    replaced: OnceLock<Error>,
}

#[derive(Default)]
struct Known {
    brokers: BTreeMap<i32, Address>,
    /// The latest answer, without its topics.
    cluster: Option<MetadataResponse>,
    /// The broker that is asked first, as its connection is open, and how often it has answered.
    favourite: Option<(Address, usize)>,
    links: BTreeMap<Address, Arc<Link>>,
    /// Idle links for requests that a broker may hold.
    spare_links: BTreeMap<Address, Link>,
}

impl Known {
    fn answered(&mut self, address: Address) {
        let earlier = self.favourite.take().filter(|(favourite, _)| *favourite == address);
        let answers = earlier.map_or(1, |(_, answers)| answers + 1);
        self.favourite = (answers < ANSWERS_PER_TURN).then_some((address, answers));
    }
}

impl Directory {
    pub(super) fn new(dialer: Arc<Dialer>, bootstrap: Vec<Address>, backoff: Arc<Backoff>) -> Self {
        Self { dialer, bootstrap, backoff, known: Mutex::default(), replaced: OnceLock::new() }
    }

    pub(super) fn dialer(&self) -> &Dialer {
        &self.dialer
    }

    pub(super) fn address_of(&self, broker: i32) -> Option<Address> {
        lock(&self.known).brokers.get(&broker).cloned()
    }

    pub(super) fn new_link(&self, purpose: Purpose) -> Link {
        Link::new(self.dialer.clone(), purpose)
    }

    pub(super) fn link(&self, to: &Address) -> Arc<Link> {
        let new_link = || Arc::new(self.new_link(Purpose::General));
        lock(&self.known).links.entry(to.clone()).or_insert_with(new_link).clone()
    }

    pub(super) fn borrow_spare_link(&self, to: &Address) -> Link {
        lock(&self.known).spare_links.remove(to).unwrap_or_else(|| self.new_link(Purpose::Admin))
    }

    /// Only for a link whose requests have all been answered.
    pub(super) fn return_spare_link(&self, to: &Address, link: Link) {
        lock(&self.known).spare_links.insert(to.clone(), link);
    }

    /// Makes one attempt, and notes the brokers in the answer.
    pub(super) async fn ask_metadata(&self, request: &MetadataRequest) -> Result<MetadataResponse> {
        Ok(self.ask_metadata_with_source(request).await?.0)
    }

    /// Also gives the address that answered.
    pub(super) async fn ask_metadata_with_source(
        &self,
        request: &MetadataRequest,
    ) -> Result<(MetadataResponse, Address)> {
        let accept = |response, from: &Address| Ok((self.usable(response, from)?, from.clone()));
        let (response, from) = self.ask_any(request, accept).await?;
        self.dialer.observer.list_brokers(addresses(&response.brokers));
        let Known { brokers, cluster, links, spare_links, .. } = &mut *lock(&self.known);
        *cluster = Some(MetadataResponse {
            brokers: response.brokers.clone(),
            cluster_id: response.cluster_id.clone(),
            topics: Vec::new(),
            ..response
        });
        *brokers = addresses(&response.brokers).collect();
        let is_broker = |address: &Address| brokers.values().any(|broker| broker == address);
        links.retain(|address, _| is_broker(address) || self.bootstrap.contains(address));
        spare_links.retain(|address, _| is_broker(address));
        Ok((response, from))
    }

    pub(super) fn last_known_cluster(&self) -> Option<MetadataResponse> {
        lock(&self.known).cluster.clone()
    }

    fn usable(&self, response: MetadataResponse, from: &Address) -> Result<MetadataResponse> {
        match response.error {
            Some(code @ ErrorCode::RebootstrapRequired) => {
                *lock(&self.known) = Known::default();
                Err(policy::refusal(ApiKey::Metadata, code).retriable(true))
            }
            Some(code) => Err(policy::refusal(ApiKey::Metadata, code)),
            None if response.brokers.is_empty() => {
                Err(Error::new(ErrorKind::Unreachable, "the cluster lists no brokers"))
            }
            None => self.compare_cluster_id(&response, from).map(|()| response),
        }
    }

    #[cfg(feature = "opentelemetry")]
    pub(super) fn cluster_id(&self) -> Option<&str> {
        self.dialer.cluster_id.get().map(String::as_str)
    }

    /// The first answer says which cluster is ours. Later connections are checked as they open, so
    /// another id here means that a proxy has changed the cluster behind an open one.
    fn compare_cluster_id(&self, response: &MetadataResponse, from: &Address) -> Result<()> {
        let theirs = response.cluster_id.as_ref().filter(|id| !id.is_empty());
        let Some(theirs) = theirs.filter(|_| self.dialer.checks_cluster_id) else { return Ok(()) };
        if self.dialer.cluster_id.set(theirs.clone()).is_ok() {
            lock(&self.known).links.retain(|unchecked, _| unchecked == from);
        } else if self.dialer.cluster_id.get() != Some(theirs) {
            lock(&self.known).links.remove(from);
            return Err(Error::new(ErrorKind::Unreachable, "the answer is from another cluster"));
        }
        Ok(())
    }

    /// Asks one broker after another until `accept` takes an answer. The bootstrap list comes
    /// last, so a cluster that has moved altogether is found again (KIP-899).
    pub(super) async fn ask_any<R: Request, T>(
        &self,
        request: &R,
        accept: impl Fn(R::Response, &Address) -> Result<T>,
    ) -> Result<T> {
        if let Some(replaced) = self.replaced.get() {
            return Err(replaced.clone());
        }
        let accept = &accept;
        let ask = |address: Address| async move {
            let response = self.link(&address).call(&address, request).await?;
            let value = accept(response, &address).map_err(|error| error.with_broker(&address))?;
            lock(&self.known).answered(address);
            Ok(value)
        };
        let attempts = self.candidates().into_iter().map(ask).collect();
        let outcome = first_success(attempts, BROKER_HEAD_START).await;
        outcome
            .map_err(|failures| self.replacement(&failures).unwrap_or_else(|| summarize(failures)))
    }

    /// The cluster counts as replaced if none of its brokers answers, and a bootstrap address leads
    /// to another. A broker's old address alone may well have been given to a stranger.
    fn replacement(&self, failures: &[Error]) -> Option<Error> {
        let is_bootstrap = |name| self.bootstrap.iter().any(|address| address.to_string() == name);
        let foreign = failures.iter().find(|error| {
            error.kind() == ErrorKind::ClusterReplaced && error.broker().is_some_and(is_bootstrap)
        })?;
        let replaced = self.replaced.get_or_init(|| {
            let error = (foreign.clone())
                .escalate(ErrorKind::ClusterReplaced, "the cluster has been replaced")
                .with_advice("connect a new client if the new cluster is the right one");
            tracing::error!("{error}");
            error.retriable(false).fatal()
        });
        Some(replaced.clone())
    }

    pub(super) fn candidates(&self) -> Vec<Address> {
        let known = lock(&self.known);
        let mut brokers = Vec::from_iter(known.brokers.values().cloned());
        self.backoff.random(|rng| rng.shuffle(&mut brokers));
        let mut candidates = Vec::new();
        let favourite = known.favourite.iter().map(|(address, _)| address);
        for address in favourite.chain(&brokers).chain(&self.bootstrap) {
            if !candidates.contains(address) {
                candidates.push(address.clone());
            }
        }
        candidates
    }
}

/// A broker's refusal says the most. Failing that, one address that may yet answer is reason to
/// go on, whatever is wrong with the others.
fn summarize(failures: Vec<Error>) -> Error {
    let count = failures.len();
    let mut named: Vec<_> = failures.iter().filter_map(Error::broker).collect();
    if named.len() > MAX_ADDRESSES_NAMED {
        named.splice(MAX_ADDRESSES_NAMED.., ["..."]);
    }
    let named = named.join(", ");
    let is_refusal = |error: &Error| error.error_code().is_some() || error.is_lockout();
    let rank = |error: &Error| (!is_refusal(error), !error.is_retriable());
    match failures.into_iter().min_by_key(rank) {
        Some(error) if count > 1 && !is_refusal(&error) => {
            let kind = error.kind();
            error.escalate(kind, format!("none of {count} addresses answered ({named})"))
        }
        Some(error) => error,
        None => Error::config("the bootstrap list is empty"),
    }
}
