//! What both group protocols work with from one join of the group until the member leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::{ApiKey, ErrorCode};

use crate::cluster::{Coordinator, Interest, Metadata, Topics, Updates};
use crate::consumer::config::GroupConfig;
use crate::consumer::core::{GroupMember, Subscription};
use crate::consumer::shared::Shared;
use crate::runtime::{now, sleep_until};
use crate::{Error, ErrorKind, Result};

/// How often a topic that is subscribed to but missing is looked for.
const MISSING_TOPIC_CHECK: Duration = Duration::from_secs(1);

/// Why a protocol cannot go on as it was.
pub(super) enum Setback {
    /// The group does not know the member, and its partitions may have gone to others.
    Fenced(ErrorCode),
    /// Worth another try, after the application has been told if it is not retriable.
    Failed(Error),
    /// Trying again would do harm, or could never work.
    Expelled(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        if error.kind() == ErrorKind::Unsupported {
            Self::Expelled(error)
        } else {
            Self::Failed(error)
        }
    }
}

pub(super) struct Context {
    pub shared: Arc<Shared>,
    /// A link of its own, since a join can hold it for minutes.
    pub coordinator: Coordinator,
    interest: Interest,
    updates: Updates,
    /// The topics that metadata is kept for. The inner `None` is all.
    watched: Option<Option<Topics>>,
    next_missing_check: Option<Instant>,
    last_subscription: Subscription,
}

impl Context {
    pub fn new(shared: Arc<Shared>, group: Arc<str>, subscription: Subscription) -> Self {
        let interest = shared.cluster.interest();
        Self {
            coordinator: Coordinator::of_member(&shared.cluster.router, group),
            updates: interest.updates(),
            interest,
            shared,
            watched: None,
            next_missing_check: None,
            last_subscription: subscription,
        }
    }

    pub fn config(&self) -> &GroupConfig {
        &self.shared.config.membership
    }

    pub fn member(&self, member_id: &str, generation: i32) -> GroupMember {
        GroupMember::new(member_id, generation, self.config())
    }

    pub fn subscription(&mut self) -> Subscription {
        if let Some(current) = self.shared.lock().subscription() {
            self.last_subscription = current;
        }
        self.last_subscription.clone()
    }

    /// Keeps metadata for the subscription and for `others`. Gives it once it has come.
    pub fn watch(&mut self, subscription: &Subscription, others: &Topics) -> Option<Arc<Metadata>> {
        let wanted = match subscription {
            Subscription::Topics(topics) => Some(topics | others),
            Subscription::Pattern(_) | Subscription::BrokerPattern(_) => None,
        };
        if self.watched.as_ref() != Some(&wanted) {
            self.interest.set(wanted.clone());
            self.watched = Some(wanted);
        }
        let metadata = self.updates.take();
        let answered = self.interest.is_answered_by(&metadata);
        answered
            .then_some(metadata)
            .inspect(|metadata| self.check_topics(subscription, others, metadata))
    }

    /// Like [`Context::watch`], with metadata that was asked for after this call.
    pub async fn fresh_metadata(&mut self, others: &Topics) -> Result<Arc<Metadata>> {
        self.watched = None;
        loop {
            let subscription = self.subscription();
            if let Some(metadata) = self.watch(&subscription, others) {
                return Ok(metadata);
            }
            self.updates.changed().await;
            if let Some(failure) = self.interest.latest().failure.clone() {
                return Err(failure);
            }
        }
    }

    /// A missing topic may appear, and is looked for often. A forbidden one is an error.
    fn check_topics(&mut self, subscription: &Subscription, others: &Topics, metadata: &Metadata) {
        let own = match subscription {
            Subscription::Topics(topics) => topics,
            _ => &Topics::new(),
        };
        let failures: Vec<_> =
            own.union(others).filter_map(|t| Some((t, metadata.topic(t).err()?))).collect();
        let fault = failures.iter().find(|(topic, error)| {
            let kinds = [ErrorKind::Authorization, ErrorKind::UnknownTopic];
            own.contains(*topic) && kinds.contains(&error.kind())
        });
        self.shared.lock().note_topic_fault(fault.map(|(_, error)| error.clone()));
        let first_look = self.next_missing_check.is_none();
        if failures.is_empty() {
            self.next_missing_check = None;
        } else if self.next_missing_check.is_none_or(|at| at <= now()) {
            self.next_missing_check = Some(now() + MISSING_TOPIC_CHECK);
            self.interest.refresh();
            for (topic, error) in failures.into_iter().filter(|(topic, _)| own.contains(*topic)) {
                if error.kind() == ErrorKind::Authorization {
                    self.shared.lock().raise_group_error(Some(topic.clone()), error);
                } else if first_look {
                    tracing::warn!("{error}; waiting for it");
                }
            }
        }
    }

    pub fn refresh_metadata(&self) {
        self.interest.refresh();
    }

    /// Waits until `deadline`, or until something may have changed.
    pub async fn pause(&mut self, deadline: Instant) {
        let missing_check = self.next_missing_check.filter(|at| *at > now());
        tokio::select! {
            biased;
            () = self.shared.wakeups.member.notified() => {}
            () = self.updates.changed() => {}
            () = sleep_until(Some(missing_check.map_or(deadline, |at| at.min(deadline)))) => {}
        }
    }

    /// Waits until no transaction can commit offsets of partitions that the member has lost.
    pub async fn outwait_transaction(&self) {
        while !self.shared.lock().may_address_group() {
            self.shared.wakeups.member.notified().await;
        }
    }

    /// Gives the time by which to call again while partitions are on their way out.
    pub fn advance_revocation(&self) -> Option<Instant> {
        self.shared.lock().advance_revocation(now())
    }

    pub fn take_heartbeat_request(&self) -> bool {
        self.shared.lock().take_heartbeat_request()
    }

    pub fn refusal(&self, api: ApiKey, code: ErrorCode) -> Setback {
        use ErrorCode::*;
        match (code, self.coordinator.refusal(api, code)) {
            (UnknownMemberId | IllegalGeneration | FencedMemberEpoch, _) => Setback::Fenced(code),
            (FencedInstanceId | InvalidRegularExpression | UnsupportedAssignor, error) => {
                Setback::Expelled(error)
            }
            (_, error) => error.into(),
        }
    }

    /// Notes a failure, and gives the time of the next try.
    pub fn note_failure(&self, error: Error) -> Instant {
        self.shared.cluster.observer().count_retry(error.broker());
        let mut state = self.shared.lock();
        state.count_retry();
        state.group_request_failed(error, now())
    }
}
