//! Accepting a message, or refusing it for the first reason that librdkafka would find.

use std::sync::Arc;
use std::time::Instant;

use gracchus::Leaders;

use super::lane::Lane;
use super::topic::Topic;
use super::{Outbox, State};
use crate::error::RDKafkaErrorCode;
use crate::producer::context::PARTITION_UA;
use crate::producer::messages::Outgoing;
use crate::runtime::lock;

/// librdkafka leaves shorter names for the broker to judge.
const MAX_TOPIC_NAME_LEN: usize = 512;

pub(in crate::producer) enum Refusal {
    Error(RDKafkaErrorCode),
    /// The application's partitioner must be asked, without the lock.
    Unpartitioned(Leaders),
    /// No name with a NUL gets as far as librdkafka.
    NulInTopic,
}

impl From<RDKafkaErrorCode> for Refusal {
    fn from(code: RDKafkaErrorCode) -> Self {
        Self::Error(code)
    }
}

impl Outbox {
    /// `now` is in milliseconds since the epoch. `was_asked` says that the message has its partition
    /// from the application's partitioner.
    #[inline]
    pub fn send(
        &self,
        topic: &str,
        message: &mut Outgoing<'_>,
        now: i64,
        was_asked: bool,
    ) -> Result<(), Refusal> {
        let state = &mut *lock(&self.state);
        let known = state.find_topic(topic);
        if known.is_none() && topic.contains('\0') {
            return Err(Refusal::NulInTopic);
        }
        state.standing.check_accepts_messages()?;
        let native = self.native.get().ok_or(RDKafkaErrorCode::State)?;
        if topic.len() > MAX_TOPIC_NAME_LEN || message.timestamp < -1 {
            return Err(RDKafkaErrorCode::InvalidArgument.into());
        }
        self.check_room(message)?;

        let number = known.unwrap_or_else(|| state.add_topic(topic));
        let topic = &mut state.topics[number];
        topic.follow(native, now);
        let Topic { leaders: Some(leaders), sticky, held, .. } = topic else {
            let refusal = topic.refusal;
            return refusal
                .map_or_else(|| self.hold(state, number, message), |code| Err(code.into()));
        };
        if !(PARTITION_UA..leaders.partition_count()).contains(&message.partition) {
            return Err(RDKafkaErrorCode::UnknownPartition.into());
        }
        if !held.is_empty() {
            return self.hold(state, number, message);
        }
        if message.partition == PARTITION_UA {
            if was_asked {
                self.decline(topic, number, message);
                return Ok(());
            }
            let chosen = self.settings.rule.choose(message.key, leaders, sticky, now);
            message.partition = chosen.ok_or_else(|| Refusal::Unpartitioned(leaders.clone()))?;
        }
        Ok(self.hand_over(state, native, number, message, None)?)
    }

    #[inline]
    fn check_room(&self, message: &Outgoing<'_>) -> Result<(), RDKafkaErrorCode> {
        let (limits, taken) = (&self.settings, self.inbox.outstanding());
        if message.size() > limits.max_message_bytes {
            return Err(RDKafkaErrorCode::MessageSizeTooLarge);
        }
        let is_full = (limits.max_messages > 0 && taken.messages >= limits.max_messages)
            || taken.bytes + message.payload_len() > limits.max_payload_bytes;
        if is_full { Err(RDKafkaErrorCode::QueueFull) } else { Ok(()) }
    }

    /// Gives the native producer a message that has its partition. One that was held comes with the
    /// time of its send, and counts against the limits already.
    #[inline]
    pub(super) fn hand_over(
        &self,
        state: &mut State,
        native: &gracchus::Producer,
        topic: usize,
        message: &mut Outgoing<'_>,
        held_since: Option<Instant>,
    ) -> Result<(), RDKafkaErrorCode> {
        let record = message.to_native(&state.topics[topic].name);
        let sent = match held_since {
            None => native.try_send(record),
            Some(since) => native.try_send_since(record, since),
        };
        let delivery = sent.map_err(|error| self.note_refusal(state, &error))?;
        if held_since.is_none() {
            self.inbox.charge(message.payload_len());
        }
        let (Topic { name, lanes, .. }, all) = (&mut state.topics[topic], &mut state.lanes);
        let lane = *lanes.entry(message.partition).or_insert_with(|| {
            all.push(Lane::new(name.clone(), all.len(), self.woken_lanes.clone()));
            all.len() - 1
        });
        if all[lane].push(delivery, message) {
            self.collect_oldest(state, lane);
        }
        Ok(())
    }
}

impl State {
    #[inline]
    fn find_topic(&mut self, name: &str) -> Option<usize> {
        if *self.topics.get(self.last_topic)?.name != *name {
            self.last_topic = *self.topic_numbers.get(name)?;
        }
        Some(self.last_topic)
    }

    #[cold]
    fn add_topic(&mut self, name: &str) -> usize {
        let (name, number) = (Arc::<str>::from(name), self.topics.len());
        self.topic_numbers.insert(name.clone(), number);
        self.topics.push(Topic::new(name));
        number
    }
}
