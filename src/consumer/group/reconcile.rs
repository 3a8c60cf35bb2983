//! Taking partitions on and giving them up, whichever protocol asks for it.
//!
//! A revoked partition stops delivering at once, but stays committable until the poll that follows
//! [`Event::Revoking`]. Then come the final auto-commit and the commit queue, and only then may the
//! protocol tell the group that the partition is free.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::TopicPartition;
use crate::consumer::Event;
use crate::consumer::state::{Shared, State};
use crate::consumer::streams::Delivery;
use crate::consumer::subscription_state::Phase;

pub(super) type Partitions = BTreeSet<TopicPartition>;

/// How much of the rebalance timeout is kept from the application, for the final commit.
const MAX_COMMIT_MARGIN: Duration = Duration::from_secs(5);

pub(super) struct Revocation {
    partitions: Partitions,
    stage: Stage,
    /// When the present stage is cut short.
    deadline: Instant,
}

#[derive(PartialEq)]
enum Stage {
    /// The event waits for a poll.
    Announced,
    /// The application has the event, and may commit until it polls again.
    Seen,
    Acknowledged,
    /// Where records are acknowledged, these three give way to waiting for those in flight.
    Draining,
    Committing {
        in_time: bool,
    },
}

fn commit_margin(shared: &Shared) -> Duration {
    MAX_COMMIT_MARGIN.min(shared.config.membership.max_poll_interval() / 5)
}

impl State {
    pub(super) fn owned(&self) -> Partitions {
        self.membership.owned.keys().cloned().collect()
    }

    pub(super) fn install(&mut self, partitions: Partitions, shared: &Shared) {
        let mut added = Vec::new();
        for partition in partitions {
            self.subscriptions.add(partition.clone(), Phase::Initializing { fallback: None });
            let Ok(assigned) = self.subscriptions.get_mut(&partition) else { continue };
            let subscription = self.membership.subscription.as_ref();
            assigned.set_unwanted(!subscription.is_some_and(|s| s.covers(partition.topic())));
            if self.membership.owned.insert(partition.clone(), assigned.token()).is_none() {
                assigned.set_stop(self.bounds.stop_of(&partition));
                self.checkpoints.ownership_began(&partition);
                added.push(partition);
            }
        }
        if !added.is_empty() {
            tracing::info!(partitions = ?added, "assigned");
            self.inbox.announce(Event::Assigned(added));
            shared.interest.set(self.subscriptions.assigned().map(|p| p.topic.clone()).collect());
        }
    }

    /// [`State::advance_release`] must then be called until it is done.
    pub(super) fn begin_release(&mut self, partitions: Partitions, shared: &Shared, now: Instant) {
        if partitions.is_empty() {
            return;
        }
        tracing::info!(?partitions, "revoking");
        for partition in &partitions {
            if let Ok(assigned) = self.subscriptions.get_mut(partition) {
                assigned.begin_revoking();
            }
        }
        let known = self.inbox.retract_assigned(&partitions);
        let mut patience = shared.config.membership.max_poll_interval() - commit_margin(shared);
        let stage = match self.delivery {
            Delivery::Polled if known.is_empty() => Stage::Acknowledged,
            Delivery::Polled => Stage::Announced,
            Delivery::Streamed { .. } => {
                patience = patience.min(shared.config.drain_timeout);
                Stage::Draining
            }
        };
        if stage == Stage::Announced {
            self.inbox.announce(Event::Revoking(known));
        }
        let deadline = now + patience;
        self.membership.revocation = Some(Revocation { partitions, stage, deadline });
    }

    /// Takes a release as far as it can go. Gives the time by which to call again, or `None` once
    /// no partition is on its way out.
    pub(super) fn advance_release(&mut self, shared: &Shared, now: Instant) -> Option<Instant> {
        let mut revocation = self.membership.revocation.take()?;
        let partitions = &revocation.partitions;
        let in_flight = |p| self.subscriptions.get(p).is_ok_and(|p| p.in_flight() > 0);
        let acknowledged = match revocation.stage {
            Stage::Draining => !partitions.iter().any(in_flight),
            _ => revocation.stage == Stage::Acknowledged || self.membership.closing,
        };
        let waiting = !matches!(revocation.stage, Stage::Committing { .. });
        if waiting && (acknowledged || now >= revocation.deadline) {
            self.auto_commit(shared, |partition| partitions.contains(partition));
            revocation.deadline = revocation.deadline.max(now) + commit_margin(shared) / 2;
            revocation.stage = Stage::Committing { in_time: acknowledged };
        }
        if let Stage::Committing { in_time } = revocation.stage {
            let committing = |p| self.subscriptions.get(p).is_ok_and(|p| p.has_commits_under_way());
            if now >= revocation.deadline || !partitions.iter().any(committing) {
                self.subscriptions.remove(partitions);
                self.membership.owned.retain(|partition, _| !partitions.contains(partition));
                if !in_time {
                    self.announce_lost(
                        partitions,
                        "the application did not finish with them in time",
                    );
                }
                return None;
            }
        }
        Some(self.membership.revocation.insert(revocation).deadline)
    }

    /// Others may own our partitions already, so nothing more is delivered or committed.
    pub(super) fn lose_all(&mut self, reason: &str) {
        let partitions = self.owned();
        self.membership.owned.clear();
        self.membership.revocation = None;
        self.membership.member = None;
        self.membership.lease = None;
        self.subscriptions.remove(&partitions);
        self.announce_lost(&partitions, reason);
    }

    fn announce_lost(&mut self, partitions: &Partitions, reason: &str) {
        self.inbox.retract_revoking();
        let known = self.inbox.retract_assigned(partitions);
        if !known.is_empty() {
            tracing::warn!(partitions = ?known, "lost partitions: {reason}");
            self.inbox.announce(Event::Lost(known));
        }
    }

    /// The application is polling. Tells whether the member has been waiting for that.
    pub(in crate::consumer) fn note_poll(&mut self) -> bool {
        self.membership.polls += 1;
        self.move_revocation(Stage::Seen, Stage::Acknowledged)
            || std::mem::take(&mut self.membership.wake_on_poll)
    }

    pub(in crate::consumer) fn note_revoking_seen(&mut self) {
        self.move_revocation(Stage::Announced, Stage::Seen);
    }

    fn move_revocation(&mut self, from: Stage, to: Stage) -> bool {
        let revocation = self.membership.revocation.as_mut().filter(|r| r.stage == from);
        revocation.map(|revocation| revocation.stage = to).is_some()
    }
}
