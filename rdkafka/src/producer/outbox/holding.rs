//! Holding messages until their partition can be told, and releasing them in order.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use gracchus::{ErrorKind, Leaders};
use tokio::time::sleep;

use super::sending::Refusal;
use super::topic::{Held, Topic};
use super::{Outbox, State};
use crate::error::RDKafkaErrorCode;
use crate::producer::context::PARTITION_UA;
use crate::producer::messages::{Outgoing, Reports};
use crate::runtime::{self, Task, lock};
use crate::util::current_time_millis;

/// How often held messages are checked for their timeout, and a failed lookup is repeated.
const KEEPER_INTERVAL: Duration = Duration::from_millis(100);
/// How often a topic that brokers deny is looked for again.
pub(super) const MISSING_TOPIC_INTERVAL: Duration = Duration::from_secs(1);

/// A held message that the application's partitioner must place. Dropping it gives the answer, so if
/// the partitioner panics, the message fails alone.
pub(in crate::producer) struct Question<'a> {
    outbox: &'a Outbox,
    about: (usize, u64),
    pub topic: Arc<str>,
    pub key: Option<Vec<u8>>,
    pub leaders: Leaders,
    pub answer: i32,
}

impl Outbox {
    #[cold]
    pub(super) fn hold(
        &self,
        state: &mut State,
        number: usize,
        message: &mut Outgoing<'_>,
    ) -> Result<(), Refusal> {
        self.inbox.charge(message.payload_len());
        let topic = &mut state.topics[number];
        let held = topic.copy_to_hold(message);
        topic.held.push_back(held);
        self.keep(topic, number);
        self.release(state, number);
        Ok(())
    }

    #[cold]
    pub(super) fn decline(&self, topic: &mut Topic, number: usize, message: &mut Outgoing<'_>) {
        self.inbox.charge(message.payload_len());
        let held = topic.copy_to_hold(message);
        topic.declined.push_back(held);
        self.keep(topic, number);
    }

    /// Starts the topic's keeper, unless it runs.
    pub(super) fn keep(&self, topic: &mut Topic, number: usize) {
        if let (None, Some(native)) = (&topic.keeper, self.native.get()) {
            let keeping = keep(self.this.clone(), native.clone(), topic.name.clone(), number);
            topic.keeper = Some(Task::spawn(keeping));
        }
    }

    /// A topic that is deleted under queued messages is looked up, which may create it again.
    pub(super) fn keep_missing_topics(&self) {
        let Some(native) = self.native.get().filter(|_| !self.inbox.is_settled()) else { return };
        let State { topics, lanes, .. } = &mut *lock(&self.state);
        for (number, topic) in topics.iter_mut().enumerate() {
            let has_queued = topic.lanes.values().any(|lane| !lanes[*lane].is_empty());
            if has_queued && native.leaders(&topic.name).is_none() {
                self.keep(topic, number);
            }
        }
    }

    /// The application has been told a topic's partition count, so its next send must know it too.
    pub fn learn_of(&self, name: &str, partition_count: i32, deadline: Option<Instant>) {
        let Some(native) = self.native.get() else { return };
        if native.leaders(name).is_some_and(|known| known.partition_count() < partition_count) {
            let (producer, topic) = (native.clone(), name.to_owned());
            let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            runtime::block_on_for(left.into(), async move {
                producer.look_up_partition(&topic, partition_count - 1).await
            });
            let State { topics, topic_numbers, .. } = &mut *lock(&self.state);
            if let Some(number) = topic_numbers.get(name) {
                topics[*number].read_leaders(native, current_time_millis());
            }
        }
    }

    /// Hands held messages over until one needs the leaders or the application's partitioner.
    fn release(&self, state: &mut State, number: usize) {
        let Some(native) = self.native.get() else { return };
        let Some(leaders) = state.topics[number].leaders.clone() else { return };
        let (mut failed, now) =
            (Reports::of_unsent(state.topics[number].name.clone()), current_time_millis());
        self.expire(&mut state.topics[number], &mut failed);
        loop {
            let topic = &mut state.topics[number];
            let Some(mut held) = topic.held.pop_front() else { break };
            if held.partition == PARTITION_UA {
                let key = held.as_outgoing().key;
                let Some(chosen) = self.settings.rule.choose(key, &leaders, &mut topic.sticky, now)
                else {
                    topic.held.push_front(held);
                    self.has_questions.store(true, Ordering::Release);
                    self.inbox.wake();
                    break;
                };
                held.partition = chosen;
            }
            let (since, mut message) = (held.since, held.as_outgoing());
            let sent = match (0..leaders.partition_count()).contains(&message.partition) {
                // A refusal means that the producer or its transaction has failed meanwhile.
                true => (self.hand_over(state, native, number, &mut message, Some(since)))
                    .map_err(|_| RDKafkaErrorCode::PurgeQueue),
                false => Err(RDKafkaErrorCode::UnknownPartition),
            };
            if let Err(code) = sent {
                failed.add_failure(&mut message, code);
            }
        }
        self.report_unsent(state, failed);
    }

    fn expire(&self, topic: &mut Topic, failed: &mut Reports) {
        let now = Instant::now();
        let timeout = self.settings.message_timeout.filter(|_| now >= self.settings.first_expiry);
        let Some(timeout) = timeout else { return };
        for queue in [&mut topic.declined, &mut topic.held] {
            let overdue = queue.iter().take_while(|held| now >= held.since + timeout).count();
            for mut held in queue.drain(..overdue) {
                failed.add_failure(&mut held.as_outgoing(), RDKafkaErrorCode::MessageTimedOut);
            }
        }
    }

    pub(super) fn fail_held(&self, state: &mut State, number: usize, code: RDKafkaErrorCode) {
        let Topic { name, held, declined, .. } = &mut state.topics[number];
        let mut failed = Reports::of_unsent(name.clone());
        let all = std::mem::take(declined).into_iter().chain(std::mem::take(held));
        all.for_each(|mut held| failed.add_failure(&mut held.as_outgoing(), code));
        self.report_unsent(state, failed);
    }

    fn report_unsent(&self, state: &mut State, failed: Reports) {
        if !failed.fates.is_empty() {
            state.standing.note_lost_message();
            self.inbox.post(failed);
        }
    }

    pub fn next_question(&self) -> Option<Question<'_>> {
        let mut state = lock(&self.state);
        let question = state.topics.iter_mut().enumerate().find_map(|(number, topic)| {
            let leaders = topic.leaders.as_ref().filter(|_| !topic.is_being_asked)?.clone();
            let first = topic.held.front_mut().filter(|held| held.partition == PARTITION_UA)?;
            let (about, key) = ((number, first.serial), first.as_outgoing().key);
            // The built-in rule places the others, when they are released.
            self.settings.rule.needs_asking(key).then_some(())?;
            let (key, name) = (key.map(<[u8]>::to_vec), topic.name.clone());
            topic.is_being_asked = true;
            Some(Question { outbox: self, about, topic: name, key, leaders, answer: i32::MIN })
        });
        self.has_questions.store(question.is_some(), Ordering::Release);
        question
    }

    /// Tells whether the keeper is still needed.
    fn review(
        &self,
        number: usize,
        native: &gracchus::Producer,
        lookup: Option<&gracchus::Error>,
    ) -> bool {
        let state = &mut *lock(&self.state);
        if let Some(error) = lookup {
            self.note_failed_lookup(state, number, error);
        }
        let topic = &mut state.topics[number];
        topic.read_leaders(native, current_time_millis());
        let mut failed = Reports::of_unsent(topic.name.clone());
        self.expire(topic, &mut failed);
        self.report_unsent(state, failed);
        self.release(state, number);
        let topic = &mut state.topics[number];
        if topic.held.is_empty() && topic.declined.is_empty() {
            // Their memory goes too, since a start can hold a full queue.
            (topic.held, topic.declined) = Default::default();
            // A topic that refuses sends holds nothing, and is looked for until it is mended.
            topic.keeper.take_if(|_| topic.refusal.is_none());
        }
        topic.keeper.is_some()
    }

    fn note_failed_lookup(&self, state: &mut State, number: usize, error: &gracchus::Error) {
        use RDKafkaErrorCode::*;
        let (of_held, of_later) = match (error.kind(), RDKafkaErrorCode::of(error)) {
            _ if error.is_fatal() => return self.judge(state, error),
            (ErrorKind::UnknownTopic, _) => (UnknownTopicOrPartition, UnknownTopic),
            (ErrorKind::Usage, _) | (_, InvalidTopic) => (InvalidTopic, UnknownTopic),
            (_, TopicAuthorizationFailed) => (TopicAuthorizationFailed, TopicAuthorizationFailed),
            // Like an outage, a failed login is retried until the messages time out.
            _ => return,
        };
        state.topics[number].refusal = Some(of_later);
        self.fail_held(state, number, of_held);
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let (state, (number, serial)) = (&mut *lock(&self.outbox.state), self.about);
        let topic = &mut state.topics[number];
        topic.is_being_asked = false;
        // It may have been purged meanwhile, or have timed out.
        match topic.held.front_mut().filter(|held| held.serial == serial) {
            Some(_) if self.answer == PARTITION_UA => topic.declined.extend(topic.held.pop_front()),
            Some(Held { partition, .. }) => *partition = self.answer,
            None => {}
        }
        self.outbox.release(state, number);
    }
}

/// Runs until it has nothing left to do, when `review` drops its handle.
async fn keep(outbox: Weak<Outbox>, native: gracchus::Producer, topic: Arc<str>, number: usize) {
    let review = |lookup: Option<&gracchus::Error>| {
        outbox.upgrade().is_some_and(|outbox| outbox.review(number, &native, lookup))
    };
    loop {
        let mut lookup = std::pin::pin!(native.look_up(&topic));
        let outcome = loop {
            match tokio::time::timeout(KEEPER_INTERVAL, &mut lookup).await {
                Ok(outcome) => break outcome,
                Err(_) if review(None) => {}
                Err(_) => return,
            }
        };
        let failure = outcome.err();
        if !review(failure.as_ref()) {
            return;
        }
        let is_denied = failure.is_some_and(|failure| !failure.is_retriable());
        sleep(if is_denied { MISSING_TOPIC_INTERVAL } else { KEEPER_INTERVAL }).await;
    }
}
