//! A connection of one's own to a group's or a transaction's coordinator.

use std::sync::{Arc, Mutex};

use gracchus_protocol::{ApiKey, ErrorCode, Request};

use super::policy::{self, Action};
use super::router::{CoordinatorKey, Router};
use crate::net::{Address, Link};
use crate::observe::Purpose;
use crate::runtime::lock;
use crate::{Error, Result};

/// A link that follows a coordinator from broker to broker. Requests on it keep their order.
pub(crate) struct Coordinator {
    router: Arc<Router>,
    key: CoordinatorKey,
    /// Kept apart from the router's cache, so that another's failure does not interrupt this link.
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
    /// For a group's offsets.
    pub(crate) fn of_group(router: &Arc<Router>, id: Arc<str>) -> Self {
        Self::new(router, CoordinatorKey::group(id), Purpose::Offsets)
    }

    /// For a member's joins and heartbeats.
    pub(crate) fn of_member(router: &Arc<Router>, group: Arc<str>) -> Self {
        Self::new(router, CoordinatorKey::group(group), Purpose::Group)
    }

    pub(crate) fn of_transaction(router: &Arc<Router>, id: Arc<str>) -> Self {
        Self::new(router, CoordinatorKey::transaction(id), Purpose::Transaction)
    }

    fn new(router: &Arc<Router>, key: CoordinatorKey, purpose: Purpose) -> Self {
        let link = router.private_link(purpose);
        Self { link, router: router.clone(), key, address: Mutex::default() }
    }

    /// The group id, or the transactional id.
    pub(crate) fn id(&self) -> &Arc<str> {
        &self.key.id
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
        self.key.name_in(policy::refusal(api, code))
    }

    /// Like `refusal`, for a code that may be none.
    pub(crate) fn check(&self, api: ApiKey, code: Option<ErrorCode>) -> Result<()> {
        code.map_or(Ok(()), |code| Err(self.refusal(api, code)))
    }

    pub(crate) fn disconnect(&self) {
        self.forget();
        self.link.disconnect();
    }

    pub(crate) fn forget(&self) {
        *lock(&self.address) = None;
        self.router.forget_coordinator(&self.key);
    }

    async fn find(&self) -> Result<Address> {
        if let Some(address) = lock(&self.address).clone() {
            return Ok(address);
        }
        let address = self.router.find_coordinator(&self.key).await?;
        *lock(&self.address) = Some(address.clone());
        Ok(address)
    }
}
