//! What both group protocols work with during one session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::{ApiKey, ErrorCode};

use super::subscribe::Subscription;
use super::{GroupConfig, GroupMember};
use crate::cluster::{Coordinator, Interest, Metadata, Topics, Updates};
use crate::consumer::inbox::Subject;
use crate::consumer::state::{Shared, State};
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
    pub session: u64,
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
    pub fn new(
        shared: Arc<Shared>,
        group: Arc<str>,
        session: u64,
        subscription: Subscription,
    ) -> Self {
        let interest = shared.cluster.interest();
        Self {
            coordinator: Coordinator::new(shared.cluster.clone(), group),
            updates: interest.updates(),
            interest,
            shared,
            session,
            watched: None,
            next_missing_check: None,
            last_subscription: subscription,
        }
    }

    pub fn config(&self) -> &GroupConfig {
        &self.shared.config.membership
    }

    pub fn member(&self, member_id: &str, generation: i32) -> GroupMember {
        let instance_id = self.config().instance_id.as_deref().map(Arc::from);
        GroupMember { member_id: member_id.into(), instance_id, generation }
    }

    /// Changes the state, unless the application has unsubscribed since this session began.
    pub fn update(&self, change: impl FnOnce(&mut State)) {
        self.shared.update(|state| {
            if state.membership.session == self.session {
                change(state);
            }
        });
    }

    pub fn subscription(&mut self) -> Subscription {
        if let Some(current) = &self.shared.lock().membership.subscription {
            self.last_subscription = current.clone();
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
            self.interest.set_or_all(wanted.clone());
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
        let first_look = self.next_missing_check.is_none();
        if failures.is_empty() {
            self.next_missing_check = None;
        } else if self.next_missing_check.is_none_or(|at| at <= now()) {
            self.next_missing_check = Some(now() + MISSING_TOPIC_CHECK);
            self.interest.refresh();
            for (topic, error) in failures.into_iter().filter(|(topic, _)| own.contains(*topic)) {
                if error.kind() == ErrorKind::Authorization {
                    self.update(|state| state.inbox.raise(Subject::Topic(topic.clone()), error));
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
            () = self.shared.group_changed.notified() => {}
            () = self.updates.changed() => {}
            () = sleep_until(Some(missing_check.map_or(deadline, |at| at.min(deadline)))) => {}
        }
    }

    /// Gives the time by which to call again while partitions are on their way out.
    pub fn advance_release(&self) -> Option<Instant> {
        let mut state = self.shared.lock();
        state.membership.revocation.as_ref()?;
        let deadline = state.advance_release(&self.shared, now());
        drop(state);
        if deadline.is_none() {
            self.shared.update(|_| ());
        }
        deadline
    }

    pub fn take_heartbeat_request(&self) -> bool {
        std::mem::take(&mut self.shared.lock().membership.heartbeat_due)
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
        tracing::debug!(%error, "a group request failed");
        let (now, mut retry_at) = (now(), None);
        self.update(|state| {
            if let Some(error) =
                state.membership.health.fail(error, now, &self.shared.cluster.backoff)
            {
                state.inbox.raise(Subject::Group, error);
            }
            retry_at = state.membership.health.waits_until(now);
        });
        retry_at.unwrap_or(now + MISSING_TOPIC_CHECK)
    }

    /// Gives the time at which to join again: at once, unless it keeps happening.
    pub fn fenced(&self, code: ErrorCode) -> Instant {
        let (now, mut retry_at) = (now(), None);
        self.update(|state| {
            state.lose_all(&format!("the group answered {code}"));
            state.membership.health.back_off(now, &self.shared.cluster.backoff);
            retry_at = state.membership.health.waits_until(now);
        });
        retry_at.unwrap_or(now)
    }
}
