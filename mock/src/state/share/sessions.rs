//! Share sessions, of which a member has one on each broker.

use std::collections::BTreeMap;

use super::PartitionId;
use crate::codes;
use crate::state::topics::{TopicKey, Topics};

pub(crate) const OPEN_EPOCH: i32 = 0;
pub(crate) const CLOSE_EPOCH: i32 = -1;
/// The default of `group.share.max.share.sessions`.
const MAX_PER_BROKER: usize = 2000;

/// A member, as one broker knows it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member {
    pub broker: i32,
    pub group: String,
    pub id: String,
}

#[derive(Debug)]
pub(crate) struct Session {
    /// The epoch that the next request must have.
    pub epoch: i32,
    /// The connection whose loss ends the session.
    connection: Option<u64>,
    partitions: BTreeMap<PartitionId, Entry>,
}

#[derive(Debug)]
struct Entry {
    /// Whether the next response names the partition even if it is idle.
    is_due: bool,
    /// Whether its topic existed when it joined the session.
    was_known: bool,
}

impl Session {
    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> + use<'_> {
        self.partitions.keys().copied()
    }

    pub fn update(
        &mut self,
        named: impl Iterator<Item = PartitionId>,
        forgotten: &[PartitionId],
        topics: &Topics,
    ) {
        for id in named {
            let was_known = topics.name(&TopicKey::Id(id.0)).is_ok();
            self.partitions.entry(id).or_insert(Entry { is_due: true, was_known });
        }
        forgotten.iter().for_each(|id| _ = self.partitions.remove(id));
    }

    /// Returns whether the partition is new to the session, or failed the last time.
    pub fn note_answer(&mut self, id: PartitionId, has_failed: bool) -> bool {
        self.partitions.get_mut(&id).is_some_and(|it| std::mem::replace(&mut it.is_due, has_failed))
    }

    pub fn knew(&self, id: PartitionId) -> bool {
        self.partitions.get(&id).is_some_and(|it| it.was_known)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Sessions(BTreeMap<Member, Session>);

impl Sessions {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get_mut(&mut self, member: &Member) -> Option<&mut Session> {
        self.0.get_mut(member)
    }

    /// A session that this replaces leaves its locks to the new one.
    pub fn open(&mut self, member: &Member, connection: u64) -> Result<&mut Session, i16> {
        self.0.remove(member);
        if self.0.keys().filter(|it| it.broker == member.broker).count() >= MAX_PER_BROKER {
            return Err(codes::SHARE_SESSION_LIMIT_REACHED);
        }
        // Kafka ties only the last session that a connection opened to that connection.
        self.0.values_mut().for_each(|it| _ = it.connection.take_if(|id| *id == connection));
        let session = Session { epoch: 1, connection: Some(connection), partitions: [].into() };
        Ok(self.0.entry(member.clone()).or_insert(session))
    }

    /// Admits a request that continues or closes a session.
    pub fn advance(&mut self, member: &Member, epoch: i32) -> Result<&mut Session, i16> {
        let session = self.0.get_mut(member).ok_or(codes::SHARE_SESSION_NOT_FOUND)?;
        if epoch != CLOSE_EPOCH {
            if epoch != session.epoch {
                return Err(codes::INVALID_SHARE_SESSION_EPOCH);
            }
            session.epoch = epoch.checked_add(1).unwrap_or(1);
        }
        Ok(session)
    }

    pub fn tied_to(&self, connection: u64) -> Option<Member> {
        self.0.iter().find(|(_, it)| it.connection == Some(connection)).map(|it| it.0.clone())
    }

    pub(super) fn remove(&mut self, member: &Member) -> Option<Session> {
        self.0.remove(member)
    }

    pub(super) fn clear(&mut self, broker: i32) {
        self.0.retain(|member, _| member.broker != broker);
    }
}
