//! Incremental fetch sessions (KIP-227): telling a broker only what has changed.

use std::cmp::Ordering;

use gracchus_protocol::messages::fetch::{FetchPartition, FetchRequest, Session};
use gracchus_protocol::{Topic, TopicId};

use crate::TopicPartition;
use crate::consumer::subscription_state::Token;

/// One partition of a fetch.
#[derive(Debug, Clone)]
pub(super) struct Wanted {
    pub partition: TopicPartition,
    pub token: Token,
    pub topic_id: Option<TopicId>,
    pub leader_epoch: Option<i32>,
    pub offset: i64,
    /// Whether an answer would end some trouble.
    pub recovering: bool,
    /// Whether the broker has told of records beyond `offset`.
    pub has_backlog: bool,
}

#[derive(Default)]
pub(super) struct FetchSession {
    id: Option<i32>,
    /// The epoch of the next request, or `None` if that must be a full one.
    next_epoch: Option<i32>,
    /// What the broker takes us to want, in partition order.
    wanted: Vec<Wanted>,
    /// A full fetch begins after this partition. A broker fills a response in order, so without a
    /// session nothing else gives every partition its turn.
    last_served: Option<TopicPartition>,
}

impl FetchSession {
    /// The partitions of the last request.
    pub fn wanted(&self) -> &[Wanted] {
        &self.wanted
    }

    pub fn find(&self, partition: &TopicPartition) -> Option<&Wanted> {
        let index = self.wanted.binary_search_by(|wanted| wanted.partition.cmp(partition));
        index.ok().map(|index| &self.wanted[index])
    }

    /// The partitions and session fields of a request for `wanted`, which is in partition order.
    pub fn request(&mut self, wanted: Vec<Wanted>, max_bytes: usize) -> FetchRequest<'static> {
        let previous = std::mem::replace(&mut self.wanted, wanted);
        let by_name = |all: &[Wanted]| all.iter().any(|wanted| wanted.topic_id.is_none());
        let by_name_now = by_name(&self.wanted);
        let changes =
            difference(&previous, &self.wanted).filter(|_| by_name(&previous) == by_name_now);
        let (session, (sent, forgotten)) = match (self.id, self.next_epoch, changes) {
            (Some(id), Some(epoch), Some(changes)) => (Session::Continue { id, epoch }, changes),
            (replacing, ..) => {
                self.next_epoch = None;
                (Session::Open { replacing }, (self.in_turn().collect(), Vec::new()))
            }
        };
        let topics = Topic::group_with_ids(sent.into_iter().map(|wanted| {
            let partition = FetchPartition {
                partition: wanted.partition.partition,
                current_leader_epoch: wanted.leader_epoch,
                offset: wanted.offset,
                max_bytes,
            };
            (&wanted.partition.topic, wanted.topic_id, partition)
        }));
        let forgotten = Topic::group_with_ids(
            forgotten.into_iter().map(|w| (&w.partition.topic, w.topic_id, w.partition.partition)),
        );
        FetchRequest { session, topics, forgotten, by_name: by_name_now, ..FetchRequest::default() }
    }

    fn in_turn(&self) -> impl Iterator<Item = &Wanted> {
        let served =
            self.wanted.partition_point(|w| Some(&w.partition) <= self.last_served.as_ref());
        self.wanted[served..].iter().chain(&self.wanted[..served])
    }

    pub fn answered(&mut self, id: Option<i32>, last_served: Option<TopicPartition>) {
        let continued = self.next_epoch.filter(|_| id == self.id);
        self.next_epoch = id.map(|_| continued.and_then(|epoch| epoch.checked_add(1)).unwrap_or(1));
        self.id = id;
        self.last_served = last_served.or(self.last_served.take());
    }

    /// Makes the next request a full one, which ends this session and opens another.
    pub fn restart(&mut self) {
        self.next_epoch = None;
        // The first partition may be the one whose data cannot be received.
        let first = self.in_turn().next().map(|wanted| wanted.partition.clone());
        self.last_served = first;
    }

    pub fn forget(&mut self) {
        self.id = None;
        self.restart();
    }
}

/// The partitions to send and to forget, or `None` if only a full fetch will do.
fn difference<'a>(
    mut old: &'a [Wanted],
    new: &'a [Wanted],
) -> Option<(Vec<&'a Wanted>, Vec<&'a Wanted>)> {
    let (mut sent, mut forgotten) = (Vec::new(), Vec::new());
    for wanted in new {
        let mut known = None;
        while let Some((first, rest)) = old.split_first() {
            match first.partition.cmp(&wanted.partition) {
                Ordering::Less => forgotten.push(first),
                Ordering::Equal => known = Some(first),
                Ordering::Greater => break,
            }
            old = rest;
        }
        match known {
            // A session repeats no watermark that it has told, and a new owner knows none.
            Some(known) if !known.token.same_ownership(wanted.token) => return None,
            Some(known) if known.topic_id != wanted.topic_id => return None,
            Some(known)
                if (known.offset, known.leader_epoch) == (wanted.offset, wanted.leader_epoch) => {}
            _ => sent.push(wanted),
        }
    }
    forgotten.extend(old);
    Some((sent, forgotten))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::OffsetResetStrategy;
    use crate::consumer::SubscriptionState;
    use crate::consumer::subscription_state::Phase;

    fn wanted(offsets: &[(i32, i64)]) -> Vec<Wanted> {
        let mut subscriptions = SubscriptionState::new(OffsetResetStrategy::None);
        subscriptions.add(("t", 0).into(), Phase::Initializing { fallback: None });
        let token = subscriptions.partition(("t", 0)).unwrap().token();
        let one = |&(partition, offset)| Wanted {
            partition: ("t", partition).into(),
            token,
            topic_id: TopicId::new(1),
            leader_epoch: Some(0),
            offset,
            recovering: false,
            has_backlog: false,
        };
        offsets.iter().map(one).collect()
    }

    fn ask(session: &mut FetchSession, offsets: &[(i32, i64)]) -> (Session, Vec<i32>, Vec<i32>) {
        let request = session.request(wanted(offsets), 1);
        let sent = Topic::flatten(request.topics).map(|(_, p)| p.partition).collect();
        (request.session, sent, Topic::flatten(request.forgotten).map(|(_, p)| p).collect())
    }

    #[test]
    fn an_incremental_request_holds_only_changes() {
        let mut session = FetchSession::default();
        let full = ask(&mut session, &[(0, 0), (1, 0), (2, 0)]);
        assert_eq!(full, (Session::Open { replacing: None }, vec![0, 1, 2], vec![]));
        session.answered(Some(9), None);
        let next = ask(&mut session, &[(1, 5), (2, 0), (3, 0)]);
        assert_eq!(next, (Session::Continue { id: 9, epoch: 1 }, vec![1, 3], vec![0]));
        session.answered(Some(9), None);
        assert_eq!(
            ask(&mut session, &[(1, 5)]),
            (Session::Continue { id: 9, epoch: 2 }, vec![], vec![2, 3])
        );
        session.restart();
        assert_eq!(ask(&mut session, &[(1, 5)]).0, Session::Open { replacing: Some(9) });
    }

    #[test]
    fn the_epoch_wraps_to_one() {
        let mut session =
            FetchSession { id: Some(9), next_epoch: Some(i32::MAX), ..Default::default() };
        session.answered(Some(9), None);
        assert_eq!(session.next_epoch, Some(1));
    }

    #[test]
    fn without_a_session_partitions_take_turns_at_the_front() {
        let (mut session, all) = (FetchSession::default(), [(0, 0), (1, 0), (2, 0)]);
        ask(&mut session, &all);
        session.answered(None, Some(("t", 1).into()));
        assert_eq!(ask(&mut session, &all).1, [2, 0, 1]);
    }
}
