//! What the leaders of partitions know of share groups (KIP-932): who holds which record.
//!
//! Leaders know nothing of membership, which is the coordinator's. No task watches the locks.
//! Whoever looks at the state first ends those that are due, and a held fetch sleeps until the next.

mod acknowledge;
mod acquire;
pub(crate) mod configs;
mod control;
mod dead_letters;
mod partition;
pub(crate) mod sessions;

use std::collections::BTreeMap;

use tokio::time::Instant;
use uuid::Uuid;

pub(crate) use acknowledge::Acknowledgement;
pub(crate) use acquire::{Acquired, Demand};
pub use control::{ShareRecord, ShareState};
pub(crate) use partition::SharePartition;
use sessions::{Member, Session, Sessions};

use super::partition::{NO_EPOCH, Partition};
use super::topics::{TopicKey, Topics};
use super::{Refusal, State};
use crate::codes;

/// A topic's id and a partition's index.
pub(crate) type PartitionId = (Uuid, i32);

#[derive(Debug, Default)]
pub(crate) struct Shares {
    pub sessions: Sessions,
    /// By group. A partition is here once the group has a start offset in it.
    pub partitions: BTreeMap<String, BTreeMap<PartitionId, SharePartition>>,
}

impl Shares {
    pub fn get(&self, group: &str, id: PartitionId) -> Option<&SharePartition> {
        self.partitions.get(group)?.get(&id)
    }

    fn get_mut(&mut self, group: &str, id: PartitionId) -> Option<&mut SharePartition> {
        self.partitions.get_mut(group)?.get_mut(&id)
    }

    pub fn remove_topic(&mut self, topic: Uuid) {
        self.partitions.values_mut().for_each(|group| group.retain(|id, _| id.0 != topic));
    }
}

impl Topics {
    pub fn partition_by_id(&self, (topic, index): PartitionId) -> Result<&Partition, i16> {
        self.partition(self.name(&TopicKey::Id(topic))?, index)
    }
}

impl State {
    /// Plays out changes of leader and locks that have run out. Returns whether there were any.
    pub fn expire_share_locks(&mut self, now: impl Fn() -> Instant) -> bool {
        let mut expired = Vec::new();
        let mut has_new_leader = false;
        for (group, partitions) in &mut self.shares.partitions {
            for (&id, shared) in partitions {
                if let Ok(partition) = self.topics.partition_by_id(id) {
                    has_new_leader |= shared.follow_leader(partition.epoch());
                }
                if shared.next_expiry().is_some_and(|due| due <= now()) {
                    expired.push((group.clone(), id));
                }
            }
        }
        for (group, id) in &expired {
            let now = now();
            self.release_share_locks(group, *id, |lock| lock.expires <= now);
        }
        has_new_leader || !expired.is_empty()
    }

    fn release_share_locks(
        &mut self,
        group: &str,
        id: PartitionId,
        ends: impl Fn(&partition::Lock) -> bool,
    ) {
        let limit = self.share_configs(group).delivery_limit;
        if let Some(shared) = self.shares.get_mut(group, id) {
            let exhausted = shared.release(ends, limit);
            self.write_dead_letters(group, id, &exhausted);
        }
    }

    pub fn close_share_session(&mut self, member: &Member) {
        // As in Kafka, a partition that the session has forgotten keeps its locks.
        for id in self.shares.sessions.remove(member).iter().flat_map(Session::partitions) {
            if self.topics.partition_by_id(id).is_ok_and(|it| it.leader() == Some(member.broker)) {
                self.release_share_locks(&member.group, id, |lock| *lock.member == *member.id);
            }
        }
    }

    /// Locks are only in a leader's memory, and so are sessions.
    pub(super) fn forget_shares_of(&mut self, broker: i32) {
        self.shares.sessions.clear(broker);
        for (&id, shared) in self.shares.partitions.values_mut().flatten() {
            if self.topics.partition_by_id(id).is_ok_and(|it| it.leader() == Some(broker)) {
                shared.forget_locks();
            }
        }
    }

    /// Readies a partition for a fetch, and returns how many bytes the fetch would find there.
    pub fn prepare_share_fetch(&mut self, member: &Member, id: PartitionId) -> Result<usize, i16> {
        let configs = self.share_configs(&member.group);
        // A session keeps the name of a topic that has been deleted, so Kafka fails to find that.
        let was_known = self.shares.sessions.get_mut(member).is_some_and(|it| it.knew(id));
        let missing = |code| if was_known { codes::UNKNOWN_TOPIC_OR_PARTITION } else { code };
        let partition = self.topics.partition_by_id(id).map_err(missing)?;
        partition.check_leader(member.broker, NO_EPOCH)?;
        let group = self.shares.partitions.entry(member.group.clone()).or_default();
        let shared = group.entry(id).or_insert_with(|| {
            SharePartition::new(configs.reset.offset_in(&partition.log), partition.epoch())
        });
        shared.follow_log_start(partition.log.start());
        Ok(shared.waiting_bytes(&partition.log, &configs))
    }

    pub fn acquire(&mut self, member: &Member, id: PartitionId, demand: &Demand) -> Acquired {
        let configs = self.share_configs(&member.group);
        match (self.topics.partition_by_id(id), self.shares.get_mut(&member.group, id)) {
            (Ok(partition), Some(shared)) => {
                shared.acquire(&partition.log, &member.id, demand, &configs)
            }
            _ => Acquired::default(),
        }
    }

    /// Applies all of the acknowledgements or none.
    pub fn acknowledge(
        &mut self,
        member: &Member,
        id: PartitionId,
        acknowledgements: &[Acknowledgement<'_>],
        now: Instant,
    ) -> Result<(), Refusal> {
        let configs = self.share_configs(&member.group);
        // A former leader has dropped all that it knew of the partition, and says just that.
        let leads = self.topics.partition_by_id(id)?.leader() == Some(member.broker);
        let shared = self.shares.get_mut(&member.group, id).filter(|_| leads);
        let shared = shared.ok_or(codes::UNKNOWN_TOPIC_OR_PARTITION)?;
        let dead = shared.acknowledge(&member.id, acknowledgements, &configs, now)?;
        self.write_dead_letters(&member.group, id, &dead);
        Ok(())
    }
}
