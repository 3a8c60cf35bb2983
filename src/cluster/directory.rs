//! The brokers that can be asked about the cluster, and the shared links to them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gracchus_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use gracchus_protocol::{ApiKey, ErrorCode, Request};

use super::{Backoff, policy};
use crate::net::{Address, Dialer, Link};
use crate::runtime::{first_success, lock};
use crate::{Error, ErrorKind, Result};

/// How long one broker has to answer before the next is asked too.
const BROKER_HEAD_START: Duration = Duration::from_secs(1);
/// A broker that is cut off from its cluster goes on answering, with what it last knew.
const ANSWERS_PER_TURN: usize = 4;
/// Enough for a bootstrap list, while the error about a large cluster stays readable.
const MAX_ADDRESSES_NAMED: usize = 5;

pub(super) struct Directory {
    pub dialer: Arc<Dialer>,
    bootstrap: Vec<Address>,
    backoff: Arc<Backoff>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    brokers: Vec<Address>,
    /// The broker that is asked first, as its connection is open, and how often it has answered.
    favourite: Option<(Address, usize)>,
    links: BTreeMap<Address, Arc<Link>>,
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
        Self { dialer, bootstrap, backoff, known: Mutex::default() }
    }

    pub(super) fn link(&self, to: &Address) -> Arc<Link> {
        let new_link = || Arc::new(Link::new(self.dialer.clone()));
        lock(&self.known).links.entry(to.clone()).or_insert_with(new_link).clone()
    }

    /// Asks for the metadata of `topics`, or of all if `None`, and notes the brokers in it.
    pub(super) async fn describe(&self, topics: Option<Vec<Arc<str>>>) -> Result<MetadataResponse> {
        self.ask_metadata(&MetadataRequest { topics, create_topics: false }).await
    }

    pub(super) async fn ask_metadata(&self, request: &MetadataRequest) -> Result<MetadataResponse> {
        let response = self.ask_any(request, |r| self.usable(r)).await?;
        let brokers: Vec<_> = response.brokers.iter().filter_map(Address::of).collect();
        let mut known = lock(&self.known);
        known
            .links
            .retain(|address, _| brokers.contains(address) || self.bootstrap.contains(address));
        known.brokers = brokers;
        Ok(response)
    }

    fn usable(&self, response: MetadataResponse) -> Result<MetadataResponse> {
        match response.error {
            Some(code @ ErrorCode::RebootstrapRequired) => {
                *lock(&self.known) = Known::default();
                Err(policy::refusal(ApiKey::Metadata, code).retriable(true))
            }
            Some(code) => Err(policy::refusal(ApiKey::Metadata, code)),
            None if response.brokers.is_empty() => {
                Err(Error::new(ErrorKind::Unreachable, "the cluster lists no brokers"))
            }
            None => Ok(response),
        }
    }

    /// Asks one broker after another until `accept` takes an answer. The bootstrap list comes
    /// last, so a cluster that has moved altogether is found again (KIP-899).
    pub(super) async fn ask_any<R: Request, T>(
        &self,
        request: &R,
        accept: impl Fn(R::Response) -> Result<T>,
    ) -> Result<T> {
        let accept = &accept;
        let ask = |address: Address| async move {
            let response = self.link(&address).call(&address, request).await?;
            let value = accept(response).map_err(|error| error.with_broker(&address))?;
            lock(&self.known).answered(address);
            Ok(value)
        };
        let attempts = self.candidates().into_iter().map(ask).collect();
        first_success(attempts, BROKER_HEAD_START).await.map_err(summarize)
    }

    fn candidates(&self) -> Vec<Address> {
        let known = lock(&self.known);
        let mut brokers = known.brokers.clone();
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
