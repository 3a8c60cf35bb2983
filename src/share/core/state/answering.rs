//! Taking in a session's answers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::messages::fetch::LeaderHint;
use gracchus_protocol::messages::share::{
    CurrentLeader, ShareAcknowledgeResponse, ShareFetchResponse, ShareFetchedPartition,
};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::confirming::{Answers, leadership_ended};
use super::settling::{lock_lost, lock_lost_by};
use super::{Stage, State};
use crate::cluster::policy::{self, Action};
use crate::read::Charge;
use crate::share::core::acquisition::Terms;
use crate::share::core::arrival::{Acquired, Arrival};
use crate::share::core::offsets::{self, PartitionId};
use crate::share::core::troubles::Subject;
use crate::{Error, Result};

/// Kafka's default, for a broker that acquires records and names no duration.
const USUAL_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest pause between fetches that may not wait is this part of `fetch_max_wait`.
const MAX_PAUSE_DIVISOR: u32 = 5;
/// However short that wait is, an idle broker is not asked more often than this.
const LEAST_MAX_PAUSE: Duration = Duration::from_millis(10);

impl State {
    pub fn connected(&mut self, broker: i32, can_renew: bool, now: Instant) {
        self.session(broker).connected(can_renew);
        // With a demand, the fetch that follows will show whether the trouble is over.
        if self.demand.wanted(now).is_none() {
            self.troubles.clear(&Subject::Broker(broker));
        }
    }

    /// The connection is gone, or must go. The broker then releases all that the session has locked.
    pub fn session_failed(
        &mut self,
        broker: i32,
        cause: Error,
        may_have_arrived: bool,
        now: Instant,
    ) {
        self.metrics.errors += 1;
        self.session(broker).disconnected();
        self.lose_session(broker, &cause, may_have_arrived);
        self.fail(Subject::Broker(broker), cause, now);
        self.effects.refreshes_metadata = true;
        self.request_ended(now);
    }

    pub(super) fn lose_session(&mut self, broker: i32, cause: &Error, may_have_arrived: bool) {
        let why = lock_lost_by(cause, "the lock ended with its session");
        for acquisition in self.ledger.all_mut().filter(|it| it.terms.broker == broker) {
            if let Some((_, mut sent)) = acquisition.take_in_flight() {
                sent.is_in_doubt |= may_have_arrived;
                let why = why.clone().with_partition(&acquisition.terms.partition);
                self.outcomes.fail(acquisition.lock.id, sent, &why, &mut self.effects);
            }
        }
        self.lose_locks(|acquisition| acquisition.terms.broker == broker, |_| why.clone());
        self.ledger.remove_finished();
    }

    pub fn acknowledged(
        &mut self,
        broker: i32,
        response: ShareAcknowledgeResponse,
        latency: Duration,
        now: Instant,
    ) {
        self.session(broker).end_errand();
        let mut acknowledged = Answers::new();
        for topic in response.responses {
            for answer in topic.partitions {
                let Some(id) = topic.topic_id.map(|id| (id, answer.partition)) else { continue };
                let (api, message) = (ApiKey::ShareAcknowledge, answer.error_message);
                acknowledged.insert(
                    id,
                    self.check(broker, id, api, answer.error, message, &answer.current_leader),
                );
            }
        }
        self.apply_answers(broker, &acknowledged, response.lock_timeout, latency, now);
        self.request_ended(now);
    }

    pub fn fetched(
        &mut self,
        broker: i32,
        response: ShareFetchResponse,
        frame_bytes: usize,
        latency: Duration,
        now: Instant,
    ) {
        self.metrics.fetches += 1;
        self.metrics.fetch_latency.record(latency);
        self.troubles.clear(&Subject::Broker(broker));
        let topics =
            response.responses.into_iter().filter_map(|it| it.topic_id.zip(Some(it.partitions)));
        let answers = Vec::from_iter(topics.flat_map(|(topic_id, partitions)| {
            partitions.into_iter().map(move |answer| ((topic_id, answer.partition), answer))
        }));

        // These come first, since a record that they have released may have been acquired again.
        let mut acknowledged = Answers::new();
        for (id, answer) in &answers {
            let (code, message) =
                (answer.acknowledge_error, answer.acknowledge_error_message.clone());
            let api = ApiKey::ShareAcknowledge;
            acknowledged
                .insert(*id, self.check(broker, *id, api, code, message, &answer.current_leader));
        }
        self.apply_answers(broker, &acknowledged, response.lock_timeout, latency, now);

        self.clear_mended_partitions(broker, &answers, now);
        let lock_timeout = Some(response.lock_timeout).filter(|it| !it.is_zero());
        let lock_timeout = lock_timeout.unwrap_or(USUAL_LOCK_TIMEOUT);
        let has_records = answers.iter().any(|(_, answer)| !answer.acquired.is_empty());
        let frame = has_records.then(|| Arc::new(self.memory.charge(frame_bytes)));
        for (id, answer) in answers {
            self.partition_fetched(broker, id, answer, frame.as_ref(), lock_timeout, now);
        }
        let max_pause = (self.config.fetch_max_wait / MAX_PAUSE_DIVISOR).max(LEAST_MAX_PAUSE);
        self.session(broker).end_fetch(has_records, max_pause, now);
        self.request_ended(now);
    }

    fn request_ended(&mut self, now: Instant) {
        if self.stage > Stage::Open || !self.inbox.is_empty() {
            self.wake_reader();
        }
        self.offer_turn(now);
    }

    /// An answer leaves out a partition that has neither records nor an error.
    fn clear_mended_partitions(
        &mut self,
        broker: i32,
        answers: &[(PartitionId, ShareFetchedPartition)],
        now: Instant,
    ) {
        let asked = self.sessions[&broker].partitions();
        let mended = self.troubles.all().filter(|(subject, health)| match subject {
            Subject::Partition(id) => {
                let fails = answers.iter().any(|(of, answer)| of == id && answer.error.is_some());
                asked.contains_key(id) && !fails && health.waits_until(now).is_none()
            }
            _ => false,
        });
        for subject in Vec::from_iter(mended.map(|(subject, _)| subject.clone())) {
            self.troubles.clear(&subject);
        }
    }

    fn partition_fetched(
        &mut self,
        broker: i32,
        id: PartitionId,
        answer: ShareFetchedPartition,
        frame: Option<&Arc<Charge>>,
        lock_timeout: Duration,
        now: Instant,
    ) {
        let Some(partition) = self.sessions[&broker].partitions().get(&id).cloned() else { return };
        let (api, leader) = (ApiKey::ShareFetch, &answer.current_leader);
        if let Err(error) = self.check(broker, id, api, answer.error, answer.error_message, leader)
        {
            let subject = Subject::Partition(id);
            if self.troubles.get(&subject).is_some_and(|health| health.disputes_metadata(now)) {
                self.effects.disputed_topics.push(partition.topic.clone());
                self.effects.refreshes_metadata = true;
            }
            if error.error_code().is_some_and(has_moved) {
                self.lose_locks(
                    |it| (it.terms.broker, it.terms.partition_id) == (broker, id),
                    |_| leadership_ended(&error),
                );
            }
            return self.fail(subject, error.with_partition(&partition), now);
        }
        self.metrics.fetched_bytes += answer.records.len() as u64;
        let acquired = Acquired::all(answer.acquired);
        let Some(frame) = frame.filter(|_| !acquired.is_empty()) else { return };

        // Nothing in an acknowledgement names the delivery, so a stale one would settle the new.
        let offsets = Vec::from_iter(acquired.iter().map(|it| it.offsets.clone()));
        let count = offsets.iter().map(offsets::count).sum();
        self.session(broker).note_acquired(answer.records.len(), count);
        self.lose_locks(
            |earlier| earlier.terms.partition_id == id && earlier.claims_any(&offsets),
            |_| lock_lost("the lock has ended, and the record has been delivered again"),
        );
        let can_renew = self.sessions[&broker].can_renew();
        let terms = Terms {
            broker,
            partition_id: id,
            partition: partition.clone(),
            since: now,
            lock_timeout,
            renew_for: if can_renew { self.config.renew_locks_for } else { Duration::ZERO },
        };
        let lock = self.ledger.add(terms, offsets);
        self.inbox.push_back(Arrival::new(
            lock,
            partition,
            acquired,
            answer.records,
            frame.clone(),
        ));
        if self.stage >= Stage::Closing {
            self.release_everything();
        }
    }

    /// The error for a partition's code, if it has one. It also sets out to find a new leader.
    fn check(
        &mut self,
        broker: i32,
        id: PartitionId,
        api: ApiKey,
        code: Option<ErrorCode>,
        message: Option<String>,
        leader: &CurrentLeader,
    ) -> Result<()> {
        let Some(code) = code else { return Ok(()) };
        self.metrics.errors += 1;
        self.effects.refreshes_metadata |= policy::action(api, code) == Action::Refresh;
        if let Some((leader, epoch)) =
            leader.leader_id.zip(leader.leader_epoch).filter(|_| has_moved(code))
        {
            let partition = self.sessions[&broker].partitions().get(&id);
            self.effects
                .leader_hints
                .extend(partition.map(|it| (it.clone(), LeaderHint { leader, epoch })));
        }
        Err(policy::refusal(api, code).with_detail(message.as_deref()))
    }
}

fn has_moved(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::NotLeaderOrFollower | ErrorCode::FencedLeaderEpoch)
}
