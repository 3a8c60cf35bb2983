//! Finding a group's coordinator, and reading the offsets that it keeps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gracchus_protocol::messages::find_coordinator::FindCoordinatorRequest;
use gracchus_protocol::messages::offset_fetch::OffsetFetchRequest;
use gracchus_protocol::{ApiKey, ErrorCode, Request, Topic};

use super::policy::{self, Action};
use super::{Cluster, by_partition};
use crate::net::{Address, Link};
use crate::runtime::lock;
use crate::{CommittedOffset, Error, ErrorKind, Result, TopicPartition};

/// A link that follows a group's or a transaction's coordinator from broker to broker.
pub(crate) struct Coordinator {
    cluster: Arc<Cluster>,
    /// The group id, or the transactional id.
    pub group: Arc<str>,
    transactional: bool,
    address: Mutex<Option<Address>>,
    link: Link,
}

/// Covers a caller who gives up before the request does, and so never sees it fail.
struct ForgetOnDrop<'a>(Option<&'a Coordinator>);

impl Drop for ForgetOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(coordinator) = self.0 {
            coordinator.forget();
        }
    }
}

impl Coordinator {
    pub(crate) fn new(cluster: Arc<Cluster>, group: Arc<str>) -> Self {
        Self {
            link: cluster.private_link(),
            cluster,
            group,
            transactional: false,
            address: Mutex::default(),
        }
    }

    pub(crate) fn of_transaction(cluster: Arc<Cluster>, id: Arc<str>) -> Self {
        Self { transactional: true, ..Self::new(cluster, id) }
    }

    /// Makes one attempt. Unless it is answered, the next one looks for the coordinator again.
    pub(crate) async fn call<R: Request>(&self, request: &R) -> Result<R::Response> {
        let address = self.find().await?;
        let mut unanswered = ForgetOnDrop(Some(self));
        self.link.call(&address, request).await.inspect(|_| unanswered.0 = None)
    }

    /// Connects, and gives the version that `request` would be sent in, if there is one.
    pub(crate) async fn connect_for<R: Request>(&self, request: &R) -> Result<Option<i16>> {
        let address = self.find().await?;
        let mut unanswered = ForgetOnDrop(Some(self));
        let pipe = self.link.open(&address).await?;
        unanswered.0 = None;
        Ok(pipe.version_for(request))
    }

    /// The error for a code in the coordinator's answer. Forgets one that has moved.
    pub(crate) fn refusal(&self, api: ApiKey, code: ErrorCode) -> Error {
        if policy::action(api, code) == Action::Rediscover {
            self.forget();
        }
        self.in_group(policy::refusal(api, code))
    }

    fn in_group(&self, error: Error) -> Error {
        let kind = error.kind();
        let what = if self.transactional { "transactional id" } else { "group" };
        error.escalate(kind, format!("{what} {:?}", self.group))
    }

    pub(crate) fn forget(&self) {
        *lock(&self.address) = None;
    }

    pub(crate) async fn disconnect(&self) {
        self.forget();
        self.link.disconnect().await;
    }

    async fn find(&self) -> Result<Address> {
        if let Some(address) = lock(&self.address).clone() {
            return Ok(address);
        }
        let request =
            FindCoordinatorRequest { key: &self.group, transactional: self.transactional };
        let found = self.cluster.directory.ask_any(&request, Ok).await?;
        let endpoint = found.map_err(|code| self.refusal(ApiKey::FindCoordinator, code))?;
        let address = Address::of(&endpoint).ok_or_else(|| {
            self.in_group(Error::new(ErrorKind::Unreachable, "its coordinator has no address"))
        })?;
        tracing::debug!(group = &*self.group, %address, "found the coordinator");
        *lock(&self.address) = Some(address.clone());
        Ok(address)
    }

    /// Makes one attempt. Only an explicit answer of "no offset" is `Ok(None)`: anything less
    /// must not lead to a reset.
    pub(crate) async fn fetch_offsets(
        &self,
        partitions: BTreeSet<TopicPartition>,
    ) -> BTreeMap<TopicPartition, Result<Option<CommittedOffset>>> {
        let topics = Topic::group(partitions.iter().map(|p| (&p.topic, p.partition)));
        let request = OffsetFetchRequest { group: &self.group, topics: Some(topics) };
        let answers = self.call(&request).await.and_then(|response| match response.error {
            Some(code) => Err(self.refusal(ApiKey::OffsetFetch, code)),
            None => Ok(by_partition(response.topics, |answer| answer.partition)),
        });
        let outcome = |partition: &TopicPartition| {
            let answer = answers.as_ref().map_err(Error::clone)?.get(partition);
            let answer = answer.ok_or_else(|| policy::omission(ApiKey::OffsetFetch))?;
            if let Some(code) = answer.error {
                return Err(self.refusal(ApiKey::OffsetFetch, code));
            }
            Ok(answer.offset.map(|offset| {
                let committed = CommittedOffset::new(offset).with_metadata(&answer.metadata);
                committed.with_leader_epoch(answer.leader_epoch)
            }))
        };
        let outcomes = partitions.into_iter().map(|partition| {
            let outcome = outcome(&partition).map_err(|error| error.with_partition(&partition));
            (partition, outcome)
        });
        outcomes.collect()
    }
}
