//! The native consumer that belongs to the group.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use gracchus::{Error, ErrorKind, Event, TopicPartition};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{fail, is_of_connection, poll_once, topics};
use crate::client::Core;
use crate::consumer::shared::Shared;
use crate::consumer::state::MemberOrder;
use crate::consumer::subscription::Subscription;
use crate::error::RDKafkaErrorCode as Code;

/// How long a member that the group has refused waits before it asks again.
const REJOIN_BACKOFF: Duration = Duration::from_secs(1);

pub struct Member {
    pub native: gracchus::Consumer,
    broker_matches: bool,
    subscription: Option<Subscription>,
    /// The native consumer is not subscribed until this has ended.
    before_joining: Option<BoxFuture<'static, ()>>,
    /// The native consumer repeats an error until it passes, and rdkafka gives it once.
    reported: Option<Code>,
    topic_checks: JoinSet<()>,
}

impl Member {
    pub fn new(core: &Core, broker_matches: bool) -> gracchus::Result<Self> {
        let builder = core.native.consumer().coordinate_only(true);
        let native = builder.auto_commit(false).push_metrics(false).build()?;
        let (subscription, before_joining, reported, topic_checks) = Default::default();
        Ok(Self { native, broker_matches, subscription, before_joining, reported, topic_checks })
    }

    pub fn obey(&mut self, shared: &Arc<Shared>, order: MemberOrder) {
        let is_in_group = self.subscription.take().is_some() && self.before_joining.is_none();
        (self.before_joining, self.reported, self.topic_checks) = Default::default();
        let MemberOrder::Subscribe(subscription) = order else { return self.native.unsubscribe() };
        self.subscription = Some(subscription.clone());
        // Under KIP-848 the broker waits for topics, and rdkafka says nothing of those that it lacks.
        if self.broker_matches {
            return self.subscribe(shared);
        }
        let (waiting, any_exists) = oneshot::channel();
        self.topic_checks.spawn(topics::look_for(shared.clone(), subscription, waiting));
        match is_in_group {
            true => self.subscribe(shared),
            false => self.before_joining = Some(any_exists.map(drop).boxed()),
        }
    }

    fn subscribe(&mut self, shared: &Shared) {
        let Some(subscription) = &self.subscription else { return };
        if let Err(error) = subscription.apply(&self.native, self.broker_matches) {
            self.report(shared, &error);
        }
    }

    /// Takes one event at most, since the state says after each whether another poll may follow.
    pub fn poll(&mut self, shared: &Arc<Shared>, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(wait) = &mut self.before_joining {
            ready!(wait.poll_unpin(cx));
            self.before_joining = None;
            self.subscribe(shared);
        }
        match ready!(poll_once(&mut self.native, cx)) {
            Ok(Event::Assigned(partitions)) => {
                self.reported = None;
                shared.change(|state| state.group_assigned(partitions));
            }
            Ok(Event::Revoking(going)) => {
                self.look_for_deleted(shared, &going);
                shared.change(|state| state.group_revoked(going, false));
            }
            Ok(Event::Lost(gone)) => shared.change(|state| state.group_revoked(gone, true)),
            Ok(_) => {}
            Err(error) => self.handle(shared, &error),
        }
        Poll::Ready(())
    }

    fn look_for_deleted(&mut self, shared: &Arc<Shared>, going: &[TopicPartition]) {
        let Some(subscription) = self.subscription.as_ref().filter(|_| !self.broker_matches) else {
            return;
        };
        let going = BTreeSet::from_iter(going.iter().map(TopicPartition::topic));
        let names = subscription.names().filter(|name| going.contains(name)).map(Into::into);
        while self.topic_checks.try_join_next().is_some() {}
        self.topic_checks.spawn(topics::report_deleted(shared.clone(), names.collect()));
    }

    fn handle(&mut self, shared: &Shared, error: &Error) {
        match error.kind() {
            ErrorKind::Fenced | ErrorKind::ClusterReplaced | ErrorKind::Closed => {
                return fail(shared, Code::of(error), error.to_string());
            }
            // The reader reports what is wrong with a partition, and `topics` what is missing.
            _ if error.topic_partition().is_some() => {}
            ErrorKind::UnknownTopic | ErrorKind::Usage => {}
            _ => self.report(shared, error),
        }
        if error.is_fatal() {
            self.before_joining = Some(sleep(REJOIN_BACKOFF).boxed());
        }
    }

    fn report(&mut self, shared: &Shared, error: &Error) {
        let code = Code::of(error);
        if !is_of_connection(error) && self.reported.replace(code) != Some(code) {
            shared.change(|state| state.report_error(code, error.to_string()));
        }
    }
}
