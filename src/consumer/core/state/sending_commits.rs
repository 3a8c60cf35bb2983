//! The queued commits on their way to the group, and their results on the way back.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Instant;

use gracchus_protocol::ErrorCode;

use super::committing::{anchor, not_owner, topic_recreated};
use super::{Stage, State};
use crate::consumer::core::commits::{
    CommitId, CommitRequest, CommitStep, Ended, Entry, means_unknown_topic,
};
use crate::consumer::core::effects::Waiter;
use crate::consumer::core::event::Event;
use crate::consumer::core::group_member::GroupMember;
use crate::consumer::core::membership::Lifecycle;
use crate::consumer::core::progress::ack_list;
use crate::consumer::core::subscription_state::Incarnation;
use crate::{Error, ErrorKind, Result, TopicPartition};

impl State {
    /// Ends the calls that can be ended, and says what to send next.
    pub fn next_commit(&mut self, now: Instant) -> CommitStep {
        // Calls pile up in an outage, and each new one must not cost a pass over them all.
        if self.commits.retry_at(now).is_none() {
            self.refuse_outdated_commits();
        }
        while let Some(call) = self.commits.pop_ended(now) {
            self.report_commit(call);
        }
        self.commits.next_step(self.membership.member(), self.membership.leaving_after(), now)
    }

    pub fn commit_answered(
        &mut self,
        request: &CommitRequest,
        mut outcomes: BTreeMap<TopicPartition, Result<()>>,
        now: Instant,
    ) {
        self.shorten_refused_ack_lists(request, &mut outcomes);
        for (partition, entry) in &request.entries {
            match (outcomes.get_mut(partition), entry.owner) {
                (Some(Ok(())), Some(of)) => {
                    let state = self.subscriptions.get(of);
                    let is_of_its_topic = |id| entry.topic_id.is_none() || entry.topic_id == id;
                    if state.is_some_and(|state| is_of_its_topic(state.incarnation().last_id())) {
                        self.subscriptions.set_committed(of, Some((&entry.offset).into()));
                        self.progress.note_committed_metadata(of, &entry.offset.metadata);
                    }
                }
                (Some(Err(error)), _) => {
                    *error = self.judge_refusal(error.clone(), &request.member)
                }
                _ => {}
            }
        }
        self.commits.answered(request, outcomes, &mut self.retries, now);
        // A revocation waits for its partitions' commits, and so does the lookup of a start.
        self.effects.wake([Waiter::Member]);
        self.wake_lookups_behind_commits();
    }

    /// The result of a commit by hand, once it has one. Until then `waker` is kept.
    pub fn poll_commit(&mut self, id: CommitId, waker: &Waker) -> Option<Result<()>> {
        let result = self.reports.poll(id, waker, &mut self.effects);
        let can_go_on = self.stage != Stage::Ended && self.fatal.is_none();
        let ended =
            || Error::task_ended("commit").with_advice("close a consumer to finish its commits");
        result.or_else(|| (!can_go_on).then(|| Err(ended())))
    }

    /// Nobody will ask for this commit's result any more.
    pub fn abandon_commit(&mut self, id: CommitId) {
        if let Some(unheard) = self.reports.close_handle(id, self.membership.is_subscribed()) {
            self.inbox.mention(Event::CommitFailed(unheard));
        }
    }

    /// The application has been given an [`Event::CommitFailed`] with this error.
    pub fn note_commit_failure_seen(&mut self, error: &Error) {
        self.reports.mark_heard(error);
    }

    pub fn last_commit(&self) -> CommitId {
        self.commits.last_id()
    }

    /// Whether this commit and all before it have ended.
    pub fn commits_have_ended(&self, id: CommitId) -> bool {
        self.commits.have_ended(id)
    }

    /// What was right when it was queued may have become wrong while it waited.
    fn refuse_outdated_commits(&mut self) {
        let Self { commits, membership, subscriptions, config, .. } = self;
        commits.refuse(|partition, entry, terms| {
            let may_commit = || match entry.owner {
                Some(owner) => membership.owns(partition, owner),
                None => config.membership.coordinates_only,
            };
            if terms.is_by_member && !may_commit() {
                return Some(not_owner());
            }
            let id = entry.topic_id?;
            let is_outdated = match subscriptions[subscriptions.find(partition)?].incarnation() {
                Incarnation::Current(Some(current)) => current != id,
                Incarnation::Replaced(replaced) => replaced == id,
                _ => false,
            };
            is_outdated.then(topic_recreated)
        });
    }

    /// A broker limits each partition's metadata, and also the size of a whole commit. If lists of
    /// acknowledgements have made it too large, the commit is tried again with shorter ones.
    fn shorten_refused_ack_lists(
        &mut self,
        request: &CommitRequest,
        outcomes: &mut BTreeMap<TopicPartition, Result<()>>,
    ) {
        use ErrorCode::{InvalidCommitOffsetSize, OffsetMetadataTooLarge};
        let code_of = |partition| outcomes.get(partition)?.as_ref().err()?.error_code();
        let refused = Vec::from_iter(request.entries.iter().filter(|(partition, entry)| {
            code_of(partition) == Some(InvalidCommitOffsetSize)
                || (code_of(partition) == Some(OffsetMetadataTooLarge)
                    && ack_list::is_list(&entry.offset.metadata))
        }));
        let lists = refused.iter().filter(|(_, entry)| ack_list::is_list(&entry.offset.metadata));
        let Some(longest) = lists.clone().map(|(_, it)| it.offset.metadata.len()).max() else {
            return;
        };
        self.progress.note_ack_list_too_long(longest);
        for (partition, Entry { offset, topic_id, .. }) in lists {
            let anchor = anchor(offset.offset, *topic_id);
            let shorter = self.progress.shortened_ack_list(&offset.metadata, anchor);
            self.commits.replace_metadata(partition, &offset.metadata, &shorter);
        }
        for (partition, _) in refused {
            if let Some(Err(error)) = outcomes.get_mut(partition) {
                *error = error.clone().retriable(true);
            }
        }
    }

    /// A commit that crossed a rebalance is retried in the new generation. Whether the member is
    /// still in the group is for a heartbeat to find out, so a refusal never loses partitions.
    fn judge_refusal(&mut self, error: Error, sent_as: &Option<GroupMember>) -> Error {
        use ErrorCode::*;
        match error.error_code() {
            Some(code) if means_unknown_topic(code) => {
                self.effects.refresh_metadata();
                error.retriable(true)
            }
            Some(
                code @ (RebalanceInProgress | IllegalGeneration | UnknownMemberId | GroupIdNotFound
                | StaleMemberEpoch | FencedMemberEpoch),
            ) if sent_as.is_some() => {
                self.membership.request_heartbeat();
                let is_overtaken = self.membership.lifecycle() == Lifecycle::Joining
                    || self.membership.member() != sent_as.as_ref();
                if is_overtaken || code == StaleMemberEpoch {
                    return error.retriable(true);
                }
                let error = error.escalate(ErrorKind::NotOwner, "the group has moved on");
                error.with_advice("the records since the last commit may be delivered again")
            }
            _ => error,
        }
    }

    fn report_commit(&mut self, call: Ended) {
        if call.result.is_err() {
            self.metrics.commit_failures += 1;
            self.last_commit_failure = call.result.clone().err();
            self.commits.forget_doubts_unless(|of| self.subscriptions.get(of).is_some());
        } else if !call.confirmed.is_empty() {
            self.metrics.commits += 1;
        }
        let is_assigned = |partition: &TopicPartition| self.subscriptions.find(partition).is_some();
        if let Some(unheard) = self.reports.report(call, is_assigned, &mut self.effects) {
            self.inbox.mention(Event::CommitFailed(unheard));
        }
        self.effects.wake([Waiter::Member, Waiter::Watchers]);
        self.wake_lookups_behind_commits();
    }

    fn wake_lookups_behind_commits(&mut self) {
        if self.has_lookups_behind_commits {
            self.effects.wake([Waiter::Positions]);
        }
    }
}
