//! Queuing one record.

use std::time::Duration;

use gracchus_protocol::records::{BatchBuilder, NewRecord};
use tokio::task::yield_now;

use super::partition::{BATCH_OVERHEAD_BYTES, Batch};
use super::partitioner::Choice;
use super::state::{Shared, State};
use super::topics::{Place, Topic};
use super::{Delivery, Producer, ProducerRecord, Written};
use crate::runtime::{now, wall_clock};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result, TopicPartition};

/// Records without a key move on after about a batch, but not before this much: a slow broker's
/// batches fill more, and it would otherwise be given the most (KIP-794).
const MIN_STICKY_BYTES: usize = 16 * 1024;
/// How long a failed lookup stands for further sends to the same topic.
const REMEMBER_MISSING: Duration = Duration::from_secs(5);

enum Blocked {
    /// The topic, or this partition of it, must be looked up.
    Unknown(i32),
    NoRoom,
    /// The caller has kept the runtime to itself, and the senders need their turn.
    MustYield,
    Refused(Error),
}

impl Producer {
    /// Queues a record. It waits only for room in the memory budget, and the first time for the
    /// topic's partitions. Records that are queued for one partition are written in that order.
    ///
    /// An error here means that this record, and no other, was refused and is not written. Await
    /// the [`Delivery`] for the broker's answer, or leave that to [`flush`](Self::flush).
    ///
    /// It is safe to cancel: the record is queued only if the call returns.
    pub async fn send(&self, record: ProducerRecord<'_>) -> Result<Delivery> {
        let shared = &*self.shared;
        let timestamp = record.timestamp.unwrap_or_else(wall_clock);
        let ProducerRecord { topic, key, value, .. } = record;
        let new = NewRecord { timestamp, key, value, headers: &record.headers };
        let size = new.max_len();
        check(&record, timestamp, size, shared.config.max_record_bytes)?;
        loop {
            let count = || {
                let topics = &mut shared.lock().topics;
                topics.number_of(topic).map(|number| topics[number].partitions.len() as i32)
            };
            let queued = match shared.config.partitioner.choose(&record, count) {
                Some(choice) => shared.queue(topic, choice, &new, size),
                None => Err(Blocked::Unknown(0)),
            };
            // Boxed, so that the common path's future stays small.
            match queued {
                Ok(delivery) => return Ok(delivery),
                Err(Blocked::Refused(error)) => return Err(error),
                Err(Blocked::Unknown(partition)) => {
                    Box::pin(shared.look_up(topic, partition)).await?
                }
                Err(Blocked::MustYield) => Box::pin(yield_now()).await,
                Err(Blocked::NoRoom) => {
                    let may_go_on =
                        |state: &State| state.has_room(size, shared) || state.refusal.is_some();
                    Box::pin(shared.hurry_until(may_go_on)).await;
                }
            }
        }
    }

    /// Sends a record and waits until it is written, as a dead letter must be before the next poll.
    /// Doing that for each of many records is slow. If it is cancelled, the record may be written.
    pub async fn send_and_wait(&self, record: ProducerRecord<'_>) -> Result<Written> {
        self.send(record).await?.await
    }
}

fn check(record: &ProducerRecord<'_>, timestamp: i64, size: usize, limit: usize) -> Result<()> {
    if timestamp < -1 {
        return Err(Error::usage(format!("the timestamp {timestamp} is before 1970")));
    }
    if size > limit {
        let topic = record.topic;
        let message =
            format!("a record of {size} bytes for topic {topic:?} is over the limit of {limit}");
        return Err(Error::new(ErrorKind::LimitExceeded, message)
            .with_advice("raise max_record_bytes, and the topic's max.message.bytes"));
    }
    Ok(())
}

impl State {
    /// With nothing queued there is always room, so that no budget is too small.
    fn has_room(&self, size: usize, shared: &Shared) -> bool {
        let used = self.books.buffered_bytes;
        used == 0 || used + size + BATCH_OVERHEAD_BYTES <= shared.config.memory_budget
    }
}

impl Topic {
    fn place(&mut self, choice: Choice, size: usize) -> Result<usize, Blocked> {
        let count = self.partitions.len();
        let batch_bytes = self.batch_bytes;
        let moves_on = match choice {
            Choice::Exactly(number) => {
                return usize::try_from(number)
                    .ok()
                    .filter(|at| *at < count)
                    .ok_or(Blocked::Unknown(number));
            }
            Choice::Hashed(hash) => return Ok(hash as usize % count),
            Choice::Next => true,
            Choice::Sticky => {
                let current = &self.partitions[self.cursor];
                let has_room = current
                    .open
                    .as_ref()
                    .is_some_and(|b| b.records.plain_len() + size <= batch_bytes);
                !has_room
                    && (current.leader.is_none()
                        || self.cursor_bytes >= MIN_STICKY_BYTES.min(batch_bytes / 2))
            }
        };
        if moves_on {
            let mut following = (1..=count).map(|step| (self.cursor + step) % count);
            let led = following.find(|at| self.partitions[*at].leader.is_some());
            (self.cursor, self.cursor_bytes) = (led.unwrap_or((self.cursor + 1) % count), 0);
        }
        self.cursor_bytes += size;
        Ok(self.cursor)
    }
}

impl Shared {
    fn queue(
        &self,
        topic: &str,
        choice: Choice,
        record: &NewRecord<'_>,
        size: usize,
    ) -> Result<Delivery, Blocked> {
        let mut guard = self.lock();
        let state = &mut *guard;
        if let Some(error) = &state.refusal {
            return Err(Blocked::Refused(error.clone()));
        }
        if state.pacer.must_yield(&self.cluster.runtime) {
            return Err(Blocked::MustYield);
        }
        if state.books.transactional {
            state.books.phase.check_open().map_err(Blocked::Refused)?;
        }
        let has_room = state.has_room(size, self);
        let number = state.topics.number_of(topic).ok_or(Blocked::Unknown(0))?;
        let topic = &mut state.topics[number];
        if topic.unknown_since.is_some() {
            return Err(Blocked::Unknown(0));
        }
        if !has_room {
            return Err(Blocked::NoRoom);
        }
        let place = Place { topic: number, partition: topic.place(choice, size)? };
        let used = &mut state.books.buffered_bytes;
        let free = self.config.memory_budget.saturating_sub(*used + BATCH_OVERHEAD_BYTES);
        // Room that is taken on a guess must leave most of the budget to records.
        let (batch_bytes, shares) = (topic.batch_bytes, 4 * topic.partitions.len());
        let partition = &mut topic.partitions[place.partition];

        let needs_review =
            partition.oldest().is_none() && (!state.has_timer || partition.leader.is_none());
        let is_full = partition
            .open
            .as_ref()
            .is_some_and(|batch| batch.records.plain_len() + size > batch_bytes);
        if is_full {
            partition.close_open();
        }
        let is_new = partition.open.is_none();
        let batch = partition.open.get_or_insert_with(|| {
            state.next_serial += 1;
            *used += BATCH_OVERHEAD_BYTES;
            Batch::new(BatchBuilder::default(), &partition.name, state.next_serial - 1, now())
        });
        let before = batch.records.allocated_bytes();
        let guess = if is_new {
            (partition.last_batch_bytes + size).min(batch_bytes).min(free / shares)
        } else {
            0
        };
        batch.records.reserve(size.max(guess), batch_bytes.min(before + free));
        *used += batch.records.allocated_bytes() - before;
        let delivery =
            Delivery::new(batch.completion.clone(), batch.records.count(), record.timestamp);
        batch.records.append(record);
        let is_awaited =
            || partition.leader.is_some_and(|broker| state.looking_soon.contains(&broker));
        let needs_sender = is_full || (is_new && !is_awaited());
        let needs_identity = is_new && state.identity.is_none();
        if is_new {
            state.topics.mark_busy(place);
        }
        drop(guard);

        if needs_sender {
            self.sendable.notify_waiters();
        }
        if needs_identity {
            self.identity_wanted.notify_one();
        }
        if needs_review {
            self.review.notify_one();
        }
        Ok(delivery)
    }

    /// Learns a topic's partitions, which must include `partition`.
    async fn look_up(&self, topic: &str, partition: i32) -> Result<()> {
        check_topic_name(topic)?;
        let wanted = TopicPartition::checked((topic, partition))?;
        {
            let (missing, now) = (&mut self.lock().missing, now());
            missing.retain(|_, (failed_at, _)| now < *failed_at + REMEMBER_MISSING);
            let earlier =
                missing.range(..=&wanted).next_back().filter(|(at, _)| at.topic() == topic);
            if let Some((_, (_, error))) = earlier {
                let error = error.clone();
                return Err(if error.topic_partition().is_some() {
                    error.with_partition(&wanted)
                } else {
                    error
                });
            }
        }
        let config = &self.config;
        let found = self
            .cluster
            .partitions_including(&wanted, config.create_topics, config.delivery_timeout)
            .await;
        self.update(|state| {
            let leaders = found.inspect_err(|error| {
                if !error.is_retriable() {
                    state.missing.insert(wanted.clone(), (now(), error.clone()));
                }
            })?;
            state.topics.learn(&wanted.topic, &leaders, || {
                let cursor = self.cluster.backoff.random(|rng| rng.usize(..leaders.len()));
                Topic::new(wanted.topic.clone(), config.batch_bytes, cursor)
            });
            self.interest.add(wanted.topic.clone());
            Ok(())
        })
    }
}
