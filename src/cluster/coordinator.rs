//! Finding a group's coordinator, and following it when it moves.

use std::sync::{Arc, Mutex};

use gracchus_protocol::messages::find_coordinator::FindCoordinatorRequest;
use gracchus_protocol::{ApiKey, ErrorCode, Request};

use super::Cluster;
use super::policy::{self, Action};
use crate::net::{Address, Link};
use crate::runtime::lock;
use crate::{Error, ErrorKind, Result};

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

    pub(crate) fn disconnect(&self) {
        self.forget();
        self.link.disconnect();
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
}
