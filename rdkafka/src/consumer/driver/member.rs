//! The native consumer that belongs to the group.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use gracchus::{Error, ErrorKind, Event};
use tokio::time::{Sleep, sleep};

use super::{fail, is_of_connection, poll_once, topics};
use crate::client::Core;
use crate::consumer::shared::Shared;
use crate::consumer::state::MemberOrder;
use crate::consumer::subscription::Subscription;
use crate::error::RDKafkaErrorCode as Code;
use crate::runtime::Task;

/// How long a member that the group has refused waits before it asks again.
const REJOIN_BACKOFF: Duration = Duration::from_secs(1);

pub struct Member {
    pub native: gracchus::Consumer,
    broker_matches: bool,
    /// Present while there is something to poll for.
    subscription: Option<Subscription>,
    rejoin: Option<Pin<Box<Sleep>>>,
    /// The native consumer repeats an error until it passes, and rdkafka gives it once.
    reported: Option<Code>,
    _checking_topics: Option<Task>,
}

impl Member {
    pub fn new(core: &Core, broker_matches: bool) -> gracchus::Result<Self> {
        let builder = core.native.consumer().coordinate_only(true);
        let native = builder.auto_commit(false).push_metrics(false).build()?;
        let (subscription, rejoin, reported, _checking_topics) = Default::default();
        Ok(Self { native, broker_matches, subscription, rejoin, reported, _checking_topics })
    }

    pub fn obey(&mut self, shared: &Arc<Shared>, order: MemberOrder) {
        (self.subscription, self.rejoin, self.reported, self._checking_topics) = Default::default();
        match order {
            MemberOrder::Leave => self.native.unsubscribe(),
            MemberOrder::Subscribe(subscription) => {
                let check = topics::report_missing(shared.clone(), subscription.clone());
                self._checking_topics = Some(Task::spawn(check));
                self.subscription = Some(subscription);
                self.subscribe(shared);
            }
        }
    }

    fn subscribe(&mut self, shared: &Shared) {
        let Some(subscription) = &self.subscription else { return };
        if let Err(error) = subscription.apply(&self.native, self.broker_matches) {
            self.report(shared, &error);
        }
    }

    /// Takes one event at most, since the state says after each whether another poll may follow.
    pub fn poll(&mut self, shared: &Shared, cx: &mut Context<'_>) {
        if let Some(rejoin) = &mut self.rejoin {
            if rejoin.as_mut().poll(cx).is_pending() {
                return;
            }
            self.rejoin = None;
            self.subscribe(shared);
        }
        let Poll::Ready(event) = poll_once(&mut self.native, cx) else { return };
        cx.waker().wake_by_ref();
        match event {
            Ok(Event::Assigned(partitions)) => {
                self.reported = None;
                shared.change(|state| state.group_assigned(partitions));
            }
            Ok(Event::Revoking(going)) => shared.change(|state| state.group_revoked(going, false)),
            Ok(Event::Lost(gone)) => shared.change(|state| state.group_revoked(gone, true)),
            Ok(_) => {}
            Err(error) => self.handle(shared, &error),
        }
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
            self.rejoin = Some(Box::pin(sleep(REJOIN_BACKOFF)));
        }
    }

    fn report(&mut self, shared: &Shared, error: &Error) {
        let code = Code::of(error);
        if !is_of_connection(error) && self.reported.replace(code) != Some(code) {
            shared.change(|state| state.report_error(code, error.to_string()));
        }
    }
}
