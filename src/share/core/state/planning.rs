//! Choosing a session's next request.
//!
//! A session takes one request at a time, so an acknowledgement cannot overtake a fetch that waits
//! at the broker. A fetch therefore waits there only while no record of that broker is locked.
//! Otherwise it returns at once, and the pause before the next is spent here.

use std::time::{Duration, Instant};

use gracchus_protocol::messages::share::{ShareAcknowledgeRequest, ShareFetchRequest};

use super::{Stage, State};
use crate::TopicPartition;
use crate::share::config::AcquireMode;
use crate::share::core::acquisition::Errand;
use crate::share::core::demand::Wanted;
use crate::share::core::effects::Waiter;
use crate::share::core::ledger::Batches;
use crate::share::core::offsets::PartitionId;
use crate::share::core::routing::Partitions;
use crate::share::core::session::{Session, by_topic};
use crate::share::core::troubles::Subject;

/// How long acknowledgements that nobody waits for may wait for others, or for a fetch to carry them.
const LINGER: Duration = Duration::from_millis(5);

pub enum Plan {
    Connect,
    Fetch(ShareFetchRequest),
    Acknowledge(ShareAcknowledgeRequest),
    Wait { until: Option<Instant>, for_memory: bool },
    Disconnect,
    Retire,
}

struct Fetch {
    records: usize,
    max_wait: Duration,
}

impl State {
    pub fn plan(&mut self, broker: i32, now: Instant) -> Plan {
        self.expire_locks(now);
        let is_needed = (self.stage == Stage::Open && self.routing.leads_any(broker))
            || self.ledger.locked_at(broker).next().is_some();
        let session = self.session(broker);
        match (is_needed, session.is_connected()) {
            _ if session.is_closed() => {
                session.disconnected();
                Plan::Disconnect
            }
            (true, true) => self.plan_request(broker, now),
            (true, false) => match self.troubles.waits_until(&Subject::Broker(broker), now) {
                None => Plan::Connect,
                until => Plan::Wait { until, for_memory: false },
            },
            (false, _) if session.is_open() => {
                let epoch = session.begin_closing();
                Plan::Acknowledge(self.acknowledge_request(epoch, Batches::new()))
            }
            (false, _) => {
                self.sessions.remove(&broker);
                self.troubles.clear(&Subject::Broker(broker));
                self.effects.wake(Waiter::Watchers);
                self.effects.wake(Waiter::Sessions);
                Plan::Retire
            }
        }
    }

    fn plan_request(&mut self, broker: i32, now: Instant) -> Plan {
        let renewal = self.ledger.due(broker, Errand::Renew);
        let renewal_is_due = renewal.is_some_and(|due| due <= now);
        // Renewals give way once, so that those of very short locks cannot crowd all else out.
        if renewal_is_due && !self.session(broker).has_just_renewed() {
            return self.send(broker, Errand::Renew, now);
        }
        // Memory is freed without the lock, so this is looked at only once.
        let for_memory = self.memory.used() >= self.config.memory_budget;
        if let Some(fetch) = self.fetch_for(broker, now).filter(|_| !for_memory) {
            let partitions: Partitions =
                self.fetchable(broker, now).map(|(id, name)| (*id, name.clone())).collect();
            // A fetch would add any other partition that it acknowledges to the session.
            let mut settled =
                self.ledger.locked_at(broker).filter(|it| it.may_join(Errand::Settle, now));
            let can_carry = settled.all(|it| partitions.contains_key(&it.terms.partition_id));
            drop(settled);
            return match can_carry {
                true => Plan::Fetch(self.fetch(broker, fetch, partitions, now)),
                false => self.send(broker, Errand::Settle, now),
            };
        }
        let settling = self.settling_time(broker, now);
        match settling {
            Some(due) if due <= now => self.send(broker, Errand::Settle, now),
            _ if renewal_is_due => self.send(broker, Errand::Renew, now),
            _ => {
                let expiry = self.ledger.locked_at(broker).filter_map(|it| it.expires()).min();
                let times = [renewal, settling, expiry, self.next_chance_to_fetch(broker, now)];
                Plan::Wait { until: times.into_iter().flatten().min(), for_memory }
            }
        }
    }

    fn settling_time(&mut self, broker: i32, now: Instant) -> Option<Instant> {
        let due = self.ledger.due(broker, Errand::Settle)?;
        let is_urgent =
            self.stage == Stage::Closing || self.ledger.locked_at(broker).any(|it| it.is_awaited());
        Some(if is_urgent { due } else { due.max(self.session(broker).linger(now + LINGER)) })
    }

    fn send(&mut self, broker: i32, errand: Errand, now: Instant) -> Plan {
        let epoch = self.session(broker).begin_errand(errand);
        let batches = self.ledger.send(broker, errand, now);
        self.offer_turn(now);
        let request = self.acknowledge_request(epoch, batches);
        Plan::Acknowledge(ShareAcknowledgeRequest {
            is_renew_ack: errand == Errand::Renew,
            ..request
        })
    }

    fn acknowledge_request(&self, session_epoch: i32, batches: Batches) -> ShareAcknowledgeRequest {
        ShareAcknowledgeRequest {
            group: self.config.group.clone(),
            member_id: self.member_id.clone(),
            session_epoch,
            is_renew_ack: false,
            topics: by_topic(batches),
        }
    }

    fn fetch(
        &mut self,
        broker: i32,
        fetch: Fetch,
        partitions: Partitions,
        now: Instant,
    ) -> ShareFetchRequest {
        let Fetch { records, max_wait } = fetch;
        let mut named = self.ledger.send(broker, Errand::Settle, now);
        self.turns += 1;
        let (turn, session) = (self.turns, self.session(broker));
        let session_epoch = session.begin_fetch(records, max_wait, turn, now);
        let forgotten = session.change_to(partitions, &mut named);
        let useful_bytes = session.useful_bytes();
        self.offer_turn(now);

        // Half of the room is left for what the responses take once they are decoded.
        let room = self.config.memory_budget.saturating_sub(self.memory.used());
        let bytes = (room / (2 * self.sessions.len()))
            .min(useful_bytes)
            .clamp(1, self.config.fetch_max_bytes);
        let on_the_wire = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
        ShareFetchRequest {
            group: self.config.group.clone(),
            member_id: self.member_id.clone(),
            session_epoch,
            max_wait,
            min_bytes: 1,
            max_bytes: on_the_wire(bytes),
            max_records: on_the_wire(records),
            batch_size: on_the_wire(records),
            acquire_mode: (self.config.acquire_mode == AcquireMode::RecordLimit).into(),
            is_renew_ack: false,
            topics: by_topic(named),
            forgotten,
        }
    }

    /// What `broker` may be asked for now. The fetches in flight never add up to more than is wanted.
    fn fetch_for(&self, broker: i32, now: Instant) -> Option<Fetch> {
        let wanted = self.wanted(now)?;
        let ready = |(id, session): (&i32, &Session)| {
            let may_ask = session.is_idle()
                && session.pauses_until(self.will_wait(*id, wanted), now).is_none()
                && self.fetchable(*id, now).next().is_some();
            may_ask.then_some((session.last_turn(), *id))
        };
        let own_turn = ready(self.sessions.get_key_value(&broker)?)?;
        let will_wait = self.will_wait(broker, wanted);
        let max_wait = if will_wait { self.config.fetch_max_wait } else { Duration::ZERO };
        if self.config.acquire_mode == AcquireMode::BatchOptimized {
            return Some(Fetch {
                records: self.config.max_batch_records.max(wanted.soon),
                max_wait,
            });
        }

        let expected = self.sessions.values().filter_map(|session| session.expected(now));
        let free = wanted.soon.saturating_sub(expected.map(|(records, _)| records).sum());
        let turns = Vec::from_iter(self.sessions.iter().filter_map(ready));
        if turns.iter().filter(|turn| **turn < own_turn).count() >= free {
            return None;
        }
        let share = free.div_ceil(turns.len());
        let records = match self.sessions[&broker].is_in_drought() {
            // Whatever a waiting fetch asks for is kept from the brokers that have a backlog.
            true if will_wait && self.sessions.len() > 1 => 1,
            // The pace was measured on earlier records, and the next may be of another kind.
            true => share.min(wanted.now),
            false => share,
        };
        Some(Fetch { records, max_wait })
    }

    fn wanted(&self, now: Instant) -> Option<Wanted> {
        // A record that waits for its deserializer may lose its lock, and would be acquired again.
        self.demand.wanted(now).filter(|_| self.stage == Stage::Open && self.missing.is_none())
    }

    /// Whether the next fetch may wait at the broker.
    fn will_wait(&self, broker: i32, wanted: Wanted) -> bool {
        let is_enough_for_all = self.config.acquire_mode == AcquireMode::BatchOptimized
            || wanted.now >= self.sessions.len();
        is_enough_for_all
            && self.demand.is_firm()
            && !self.config.fetch_max_wait.is_zero()
            && self.sessions[&broker].is_in_drought()
            && self.ledger.locked_at(broker).next().is_none()
    }

    fn fetchable(
        &self,
        broker: i32,
        now: Instant,
    ) -> impl Iterator<Item = (&PartitionId, &TopicPartition)> {
        let backs_off = move |id| self.troubles.waits_until(&Subject::Partition(id), now).is_some();
        self.routing.led_by(broker).filter(move |(id, _)| !backs_off(**id))
    }

    /// The next time at which `fetch_for` may answer otherwise, although nothing has happened.
    fn next_chance_to_fetch(&self, broker: i32, now: Instant) -> Option<Instant> {
        let wanted = self.wanted(now)?;
        let pause = self.sessions[&broker].pauses_until(self.will_wait(broker, wanted), now);
        let of_partitions =
            self.troubles.all().filter(|(it, _)| matches!(it, Subject::Partition(_)));
        let backoffs = of_partitions.filter_map(|(_, health)| health.waits_until(now));
        let overdue = self.sessions.values().filter_map(|session| Some(session.expected(now)?.1));
        backoffs.chain(overdue).chain(pause).min()
    }

    /// One session has become busy or idle, which may be another's turn to fetch.
    pub(super) fn offer_turn(&mut self, now: Instant) {
        if self.sessions.len() > 1 && self.wanted(now).is_some() {
            self.effects.wake(Waiter::Sessions);
        }
    }

    pub(super) fn session(&mut self, broker: i32) -> &mut Session {
        self.sessions.entry(broker).or_default()
    }
}
