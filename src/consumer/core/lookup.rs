//! The questions that find and check positions, and their answers.

use gracchus_protocol::TopicId;
use gracchus_protocol::messages::list_offsets::OffsetTarget;

use super::ownership::Token;
use super::position::{Position, ResetTarget};
use super::tail::Tail;
use crate::{CommittedOffset, TopicPartition, cluster};

/// One request's worth of questions. Each is tried once: the next review decides on any retry.
pub enum Lookup {
    /// Asks the group, or the application's offset loader, where partitions start.
    Committed(Vec<Query<()>>),
    Reset {
        leader: i32,
        queries: Vec<Query<ResetTarget>>,
    },
    /// Counts records back from the end, which takes several requests.
    Tail {
        leader: i32,
        queries: Vec<Query<Tail>>,
    },
    Validate {
        leader: i32,
        queries: Vec<Query<Position>>,
    },
}

/// A question about one partition. The answer is used only if `token` is still current.
pub struct Query<T> {
    pub partition: TopicPartition,
    pub token: Token,
    pub topic_id: Option<TopicId>,
    pub leader_epoch: Option<i32>,
    pub about: T,
}

pub enum Answer {
    Committed(Option<CommittedOffset>),
    /// A start from the offset loader, which the group need not have.
    Loaded(Position),
    Listed(i64),
    Validated(Verdict),
}

/// What a leader says of the epoch that a position was read in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Intact,
    DivergedAt(Position),
    /// The leader has not reached that epoch. Either it is stale, or the position is from elsewhere.
    NewerThanLeader,
    /// The leader knows no such epoch.
    Unknown,
}

impl<T> Query<T> {
    pub fn for_offset(&self, target: OffsetTarget) -> cluster::Query {
        cluster::Query {
            partition: self.partition.clone(),
            leader_epoch: self.leader_epoch,
            target,
        }
    }
}

impl Query<Position> {
    /// Takes the leader's answer: the last epoch up to the position's own, and where that ends.
    pub fn verdict(&self, epoch: Option<i32>, end_offset: Option<i64>) -> Verdict {
        match epoch.and(end_offset) {
            Some(end) if end >= self.about.offset => Verdict::Intact,
            Some(offset) => Verdict::DivergedAt(Position { offset, epoch }),
            None if self.about.epoch > self.leader_epoch => Verdict::NewerThanLeader,
            None => Verdict::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::consumer::core::ownership::Issuer;
    use crate::testing::partition;

    #[test]
    fn a_position_is_intact_if_its_epoch_reaches_it() {
        let query = |epoch| Query {
            partition: partition(0),
            token: Issuer::default().begin_ownership(),
            topic_id: None,
            leader_epoch: Some(4),
            about: Position { offset: 100, epoch: Some(epoch) },
        };
        let diverged = Verdict::DivergedAt(Position { offset: 99, epoch: Some(2) });
        assert_eq!(query(3).verdict(Some(3), Some(100)), Verdict::Intact);
        assert_eq!(query(3).verdict(Some(2), Some(99)), diverged);
        assert_eq!(query(3).verdict(None, None), Verdict::Unknown);
        assert_eq!(query(5).verdict(None, None), Verdict::NewerThanLeader);
    }
}
