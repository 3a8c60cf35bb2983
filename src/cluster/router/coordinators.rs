//! Finding the coordinators of groups and transactions, and remembering them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::Endpoint;
use gracchus_protocol::messages::find_coordinator::{
    FindCoordinatorRequest, FoundCoordinator, GROUP, TRANSACTION,
};

use super::Router;
use crate::cluster::policy;
use crate::net::Address;
use crate::runtime::{lock, now};
use crate::{Error, ErrorKind, Result};

/// A coordinator may move or die while nobody asks it anything.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
/// A broker that takes only one key a request is sent this many requests at a time.
const SINGLE_LOOKUPS_AT_ONCE: usize = 64;

/// A group id, or a transactional id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CoordinatorKey {
    key_type: i8,
    pub id: Arc<str>,
}

impl CoordinatorKey {
    pub(crate) fn group(id: impl Into<Arc<str>>) -> Self {
        Self { key_type: GROUP, id: id.into() }
    }

    pub(crate) fn transaction(id: impl Into<Arc<str>>) -> Self {
        Self { key_type: TRANSACTION, id: id.into() }
    }

    /// Says whom an error is about.
    pub(crate) fn name_in(&self, error: Error) -> Error {
        let kind = error.kind();
        error.escalate(kind, self)
    }
}

impl fmt::Display for CoordinatorKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.key_type == GROUP { "group" } else { "transactional id" };
        write!(f, "{what} {:?}", self.id)
    }
}

/// With the time at which each was found.
#[derive(Default)]
pub(super) struct Coordinators(Mutex<BTreeMap<CoordinatorKey, (Address, Instant)>>);

type Found = BTreeMap<CoordinatorKey, Result<Address>>;

impl Router {
    pub(in crate::cluster) async fn find_coordinator(
        &self,
        key: &CoordinatorKey,
    ) -> Result<Address> {
        let found = self.find_coordinators([key.clone()].into()).await.remove(key);
        found.unwrap_or_else(|| Err(policy::omission(ApiKey::FindCoordinator)))
    }

    pub(in crate::cluster) fn forget_coordinator(&self, key: &CoordinatorKey) {
        lock(&self.coordinators.0).remove(key);
    }

    /// Makes one attempt, and gives an outcome for each key.
    pub(super) async fn find_coordinators(&self, keys: BTreeSet<CoordinatorKey>) -> Found {
        let (mut found, mut unknown) = (Found::new(), Vec::new());
        {
            let (mut cache, now) = (lock(&self.coordinators.0), now());
            cache.retain(|_, (_, found_at)| now < *found_at + REMEMBERED_FOR);
            for key in keys {
                match cache.get(&key) {
                    Some((address, _)) => drop(found.insert(key, Ok(address.clone()))),
                    // It would spoil the request for the others.
                    None if key.id.len() > i16::MAX as usize => {
                        found.insert(key, Err(Error::usage("an id is limited to 32,767 bytes")));
                    }
                    None => unknown.push(key),
                }
            }
        }
        for keys in unknown.chunk_by(|a, b| a.key_type == b.key_type) {
            found.extend(self.ask_for_coordinators(keys).await);
            // Before Kafka 3.0, a broker answers only for the first.
            let left = Vec::from_iter(keys.iter().filter(|key| !found.contains_key(key)));
            for keys in left.chunks(SINGLE_LOOKUPS_AT_ONCE) {
                let each =
                    keys.iter().map(|key| self.ask_for_coordinators(std::slice::from_ref(key)));
                found.extend(join_all(Vec::from_iter(each)).await.into_iter().flatten());
            }
        }
        for key in unknown {
            found.entry(key).or_insert_with(|| Err(policy::omission(ApiKey::FindCoordinator)));
        }
        found
    }

    /// The keys are sorted, and all of one type.
    async fn ask_for_coordinators(&self, keys: &[CoordinatorKey]) -> Found {
        let key_type = keys[0].key_type;
        let ids = keys.iter().map(|key| key.id.clone()).collect();
        let request = FindCoordinatorRequest::new(key_type, ids);
        let answers = match self.ask_any_broker(&request).await {
            Ok(response) => request.answers(response),
            Err(error) => {
                return keys.iter().map(|key| (key.clone(), Err(error.clone()))).collect();
            }
        };
        let mut found = Found::new();
        for FoundCoordinator { key: id, node_id, host, port, error, .. } in answers {
            let key = CoordinatorKey { key_type, id };
            if keys.binary_search(&key).is_err() {
                continue;
            }
            let nowhere = || Error::new(ErrorKind::Unreachable, "its coordinator has no address");
            let address = match error {
                Some(code) => Err(policy::refusal(ApiKey::FindCoordinator, code)),
                None => Address::of(&Endpoint { id: node_id, host, port, rack: None })
                    .ok_or_else(nowhere),
            };
            if let Ok(address) = &address {
                tracing::debug!(%key, %address, "found the coordinator");
                lock(&self.coordinators.0).insert(key.clone(), (address.clone(), now()));
            }
            found.insert(key.clone(), address.map_err(|error| key.name_in(error)));
        }
        found
    }
}
