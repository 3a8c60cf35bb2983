//! Incremental fetch sessions (KIP-227): telling a broker only what has changed.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use gracchus_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchedPartition, Session};
use gracchus_protocol::{Topic, TopicId};

use crate::TopicPartition;
use crate::consumer::core::ownership::Token;

/// One partition of a fetch.
#[derive(Debug, Clone)]
pub(super) struct Wanted {
    pub partition: TopicPartition,
    pub token: Token,
    pub topic_id: Option<TopicId>,
    pub leader_epoch: Option<i32>,
    pub offset: i64,
    /// Whether an answer would end some trouble.
    pub is_recovering: bool,
    /// Whether the broker has told of records beyond `offset`.
    pub has_backlog: bool,
}

#[derive(Default)]
pub(super) struct FetchSession {
    id: Option<i32>,
    /// The epoch of the next request, or `None` if that must be a full one.
    next_epoch: Option<i32>,
    wanted: BTreeMap<TopicPartition, Wanted>,
    /// For each partition that was touched since the last request, what the broker knows of it.
    as_last_told: BTreeMap<TopicPartition, Option<Wanted>>,
    /// Topics are named by id unless some wanted partition has none.
    wanted_without_id: usize,
    was_by_name: bool,
    /// For reading responses, which name a topic by its id alone.
    names: BTreeMap<TopicId, Arc<str>>,
    /// A full fetch begins after this partition. A broker fills a response in order, so without a
    /// session nothing else gives every partition its turn.
    last_served: Option<TopicPartition>,
}

impl FetchSession {
    /// Keeps the partition in every request from now on.
    pub fn include(&mut self, wanted: Wanted) {
        self.wanted_without_id += usize::from(wanted.topic_id.is_none());
        let partition = wanted.partition.clone();
        let before = self.wanted.insert(partition.clone(), wanted);
        self.note_replaced(partition, before);
    }

    pub fn leave_out(&mut self, partition: &TopicPartition) {
        if let Some((partition, before)) = self.wanted.remove_entry(partition) {
            self.note_replaced(partition, Some(before));
        }
    }

    /// `sorted` may be far longer than the session, so this walks whichever is the shorter.
    pub fn leave_out_all(&mut self, sorted: &[Wanted]) {
        if sorted.len() <= self.wanted.len() {
            return sorted.iter().for_each(|wanted| self.leave_out(&wanted.partition));
        }
        let is_listed =
            |p: &&TopicPartition| sorted.binary_search_by_key(p, |w| &w.partition).is_ok();
        let listed: Vec<_> = self.wanted.keys().filter(is_listed).cloned().collect();
        listed.iter().for_each(|partition| self.leave_out(partition));
    }

    fn note_replaced(&mut self, partition: TopicPartition, before: Option<Wanted>) {
        self.wanted_without_id -=
            usize::from(before.as_ref().is_some_and(|w| w.topic_id.is_none()));
        self.as_last_told.entry(partition).or_insert(before);
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Wanted> {
        self.wanted.values()
    }

    pub fn find(&self, partition: &TopicPartition) -> Option<&Wanted> {
        self.wanted.get(partition)
    }

    /// The partition that a response means by a topic's name or id, and a number.
    pub fn name(&self, topic: &Arc<str>, id: Option<TopicId>, number: i32) -> TopicPartition {
        let topic = id.and_then(|id| self.names.get(&id)).unwrap_or(topic);
        TopicPartition::shared(topic.clone(), number)
    }

    /// The partitions and session fields of the next request.
    pub fn request(&mut self, max_bytes: usize) -> FetchRequest<'static> {
        let (told, by_name) = (std::mem::take(&mut self.as_last_told), self.wanted_without_id > 0);
        let is_same_naming = std::mem::replace(&mut self.was_by_name, by_name) == by_name;
        let changes = self.changes_since(&told).filter(|_| is_same_naming);
        let (session, (sent, forgotten)) = match (self.id, self.next_epoch, changes) {
            (Some(id), Some(epoch), Some(changes)) => (Session::Continue { id, epoch }, changes),
            (replacing, ..) => {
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
        if let Session::Open { .. } = session {
            self.next_epoch = None;
            self.names.clear();
        }
        self.names.extend(topics.iter().filter_map(|topic| Some((topic.id?, topic.name.clone()))));
        FetchRequest { session, topics, forgotten, by_name, ..FetchRequest::default() }
    }

    /// The partitions to send and to forget, or `None` if only a full fetch will do.
    fn changes_since<'a>(
        &'a self,
        told: &'a BTreeMap<TopicPartition, Option<Wanted>>,
    ) -> Option<(Vec<&'a Wanted>, Vec<&'a Wanted>)> {
        let (mut sent, mut forgotten) = (Vec::new(), Vec::new());
        for (partition, old) in told {
            match (old, self.wanted.get(partition)) {
                (old, None) => forgotten.extend(old),
                // A session repeats no watermark that it has told, and a new owner knows none.
                (Some(old), Some(new)) if old.token.ownership() != new.token.ownership() => {
                    return None;
                }
                (Some(old), Some(new)) if old.topic_id != new.topic_id => return None,
                (Some(old), Some(new))
                    if (old.offset, old.leader_epoch) == (new.offset, new.leader_epoch) => {}
                (_, Some(new)) => sent.push(new),
            }
        }
        Some((sent, forgotten))
    }

    fn in_turn(&self) -> impl Iterator<Item = &Wanted> {
        let after = (self.last_served.as_ref().map_or(Unbounded, Excluded), Unbounded);
        let all = self.wanted.range::<TopicPartition, _>(after).chain(&self.wanted);
        all.map(|(_, wanted)| wanted).take(self.wanted.len())
    }

    /// Pairs each partition of a response with what was asked for it, and tells whether any was not
    /// asked for at all.
    pub fn match_up(
        &self,
        topics: Vec<Topic<FetchedPartition>>,
    ) -> (Vec<(&Wanted, FetchedPartition)>, bool) {
        let (mut matched, mut has_strays) = (Vec::new(), false);
        for Topic { name, id, partitions } in topics {
            let mut partition = self.name(&name, id, 0);
            for answer in partitions {
                partition.partition = answer.partition;
                match self.find(&partition).filter(|wanted| id.is_none() || id == wanted.topic_id) {
                    Some(wanted) => matched.push((wanted, answer)),
                    None => has_strays = true,
                }
            }
        }
        (matched, has_strays)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::consumer::core::ownership::Issuer;
    use crate::testing::partition;

    fn ask(session: &mut FetchSession, offsets: &[(i32, i64)]) -> (Session, Vec<i32>, Vec<i32>) {
        (0..4).for_each(|number| session.leave_out(&partition(number)));
        for &(number, offset) in offsets {
            session.include(Wanted {
                partition: partition(number),
                token: Issuer::default().begin_ownership(),
                topic_id: TopicId::new(1),
                leader_epoch: Some(0),
                offset,
                is_recovering: false,
                has_backlog: false,
            });
        }
        let request = session.request(1);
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
    fn a_list_to_leave_out_may_be_shorter_or_longer_than_the_session() {
        let mut other = FetchSession::default();
        ask(&mut other, &[(1, 0), (2, 0), (3, 0)]);
        let listed = Vec::from_iter(other.wanted().cloned());
        for count in [1, 3] {
            let mut session = FetchSession::default();
            ask(&mut session, &[(0, 0), (1, 0)]);
            session.leave_out_all(&listed[..count]);
            assert_eq!(Vec::from_iter(session.wanted().map(|w| w.partition.partition)), [0]);
        }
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
