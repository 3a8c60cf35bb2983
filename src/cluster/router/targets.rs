//! Which broker an item is for, and where that broker is.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use gracchus_protocol::{ApiKey, ErrorCode, Request};

use super::Router;
use super::coordinators::CoordinatorKey;
use crate::cluster::metadata::{Metadata, Topics};
use crate::cluster::policy;
use crate::net::Address;
use crate::{Error, Result, TopicPartition};

#[derive(Debug, Clone)]
pub(crate) enum Target {
    AnyBroker,
    Controller,
    Broker(i32),
    Leader(TopicPartition),
    Coordinator(CoordinatorKey),
}

/// A broker's address, or `None` for any broker.
pub(super) type Location = Option<Address>;

impl Router {
    /// Makes one attempt to find each target. It takes one metadata lookup at most, and one request
    /// for the coordinators that are not known.
    pub(super) async fn locate(
        &self,
        targets: &[Target],
    ) -> (Vec<Result<Location>>, Arc<Metadata>) {
        let (mut topics, mut keys) = (None::<Topics>, BTreeSet::new());
        for target in targets {
            match target {
                Target::AnyBroker => {}
                Target::Controller | Target::Broker(_) => drop(topics.get_or_insert_default()),
                Target::Leader(of) => drop(topics.get_or_insert_default().insert(of.topic.clone())),
                Target::Coordinator(key) => drop(keys.insert(key.clone())),
            }
        }
        let described = match topics {
            Some(topics) => self.describe(Some(topics)).await.map(Arc::new),
            None => Ok(Arc::default()),
        };
        let coordinators = self.find_coordinators(keys).await;
        let locate = |target: &Target| {
            let metadata = || described.as_ref().map_err(Clone::clone);
            let broker = match target {
                Target::AnyBroker => return Ok(None),
                Target::Coordinator(key) => return coordinators[key].clone().map(Some),
                Target::Controller => metadata()?.controller()?,
                Target::Broker(id) => *id,
                Target::Leader(partition) => metadata()?.route(partition)?.leader,
            };
            Ok(Some(metadata()?.address(broker)?.clone()))
        };
        (targets.iter().map(locate).collect(), described.unwrap_or_default())
    }
}

/// The broker that some items of a call go to.
pub(crate) struct Destination<'a> {
    pub(super) router: &'a Router,
    pub(super) location: Location,
    /// What the items' leaders were found in.
    pub(super) metadata: Arc<Metadata>,
    pub(super) is_change: bool,
    pub(super) is_repeat: bool,
    /// Set once a change may have reached the broker.
    pub(super) change_sent: Arc<OnceLock<ApiKey>>,
}

impl Destination<'_> {
    pub(crate) async fn send<R: Request>(&self, request: &R) -> Result<R::Response> {
        let (directory, Some(address)) = (&self.router.directory, &self.location) else {
            return self.router.ask_any_broker(request).await;
        };
        if !self.is_change {
            return directory.link(address).call(address, request).await;
        }
        // A broker may hold a change, which must not delay the requests on the shared link.
        let link = directory.borrow_spare_link(address);
        // A connection that never opened leaves no doubt.
        link.open(address).await?;
        let _ = self.change_sent.set(R::KEY);
        let response = link.call(address, request).await?;
        directory.return_spare_link(address, link);
        Ok(response)
    }

    /// Whether an earlier attempt may have made the change. It holds for all items or for none.
    pub(crate) fn is_repeat(&self) -> bool {
        self.is_repeat
    }

    /// It is unknown for a request that any broker may answer.
    pub(crate) fn address(&self) -> Option<&Address> {
        self.location.as_ref()
    }

    pub(crate) fn leader_epoch(&self, partition: &TopicPartition) -> Option<i32> {
        self.metadata.route(partition).ok()?.leader_epoch
    }

    /// The outcome for one item, from the error code and the message that the broker gave for it.
    pub(crate) fn outcome(
        &self,
        api: ApiKey,
        code: Option<ErrorCode>,
        message: Option<String>,
    ) -> Result<()> {
        let Some(code) = code else { return Ok(()) };
        Err(self.name_in(policy::refusal_of_named(api, code).with_detail(message.as_deref())))
    }

    /// Says which broker an error is from.
    pub(crate) fn name_in(&self, error: Error) -> Error {
        self.location.iter().fold(error, Error::with_broker)
    }
}
