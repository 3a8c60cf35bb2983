//! What a producer was told of each send, checked against the logs.

use std::collections::BTreeMap;

use gracchus::{Delivery, TopicPartition};
use gracchus_mock::{StoredRecord, Versions};

use crate::world::SeededWorld;

const PREFIX: &[u8] = b"send";

/// Sends that must keep their order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Partition(TopicPartition),
    Key(String, [u8; 1]),
    /// Records without a key keep no order, so each has a lane of its own, by its number.
    Keyless(String, usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Committed,
    Aborted,
    /// Its cluster was replaced first.
    Unfinished,
}

struct Send {
    lane: Lane,
    /// `None` if it was refused or cancelled.
    delivery: Option<Delivery>,
    /// `None` outside transactions, and until its own has ended.
    fate: Option<Fate>,
    must_succeed: Option<bool>,
}

#[derive(Debug)]
struct Found {
    partition: TopicPartition,
    offset: i64,
    /// It is unknown in a deleted topic, whose transactions may have been open.
    is_aborted: Option<bool>,
}

/// A record's value holds its place here.
#[derive(Default)]
pub struct Sends(Vec<Send>);

impl Sends {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn next_value(&self, padding: usize) -> Vec<u8> {
        [PREFIX, &self.len().to_be_bytes(), &vec![0; padding]].concat()
    }

    pub fn add(&mut self, lane: Lane, delivery: Option<Delivery>) {
        self.0.push(Send { lane, delivery, fate: None, must_succeed: None });
    }

    pub fn expect_last_to_succeed(&mut self) {
        self.0.last_mut().unwrap().must_succeed = Some(true);
    }

    pub fn expect_last_to_fail(&mut self) {
        let last = self.0.last_mut().unwrap();
        (last.must_succeed, last.fate) = (Some(false), Some(Fate::Unfinished));
    }

    pub fn end_transaction(&mut self, fate: Fate) {
        for send in &mut self.0 {
            send.fate.get_or_insert(fate);
        }
    }

    pub fn begin_cluster(&mut self) {
        self.end_transaction(Fate::Unfinished);
    }

    /// `Ok` means in the log, once. An error means not in the log, unless it says otherwise.
    pub async fn check(self, world: &SeededWorld, is_transactional: bool) {
        let writes_by_id =
            world.versions == Versions::Latest && (world.has_kip_890 || !is_transactional);
        let mut copies = self.find_in_logs(world);
        for (id, Send { lane, delivery, fate, must_succeed }) in self.0.into_iter().enumerate() {
            let outcome = match delivery {
                Some(delivery) => Some(delivery.await),
                None => None,
            };
            let found = copies.remove(&id).unwrap_or_default();
            let story = format!("send {id} to {lane:?}: {outcome:?}, {fate:?}, found {found:?}");
            // A request that names its topic may reach both a deleted one and its successor.
            assert!(found.len() <= 1 || !writes_by_id, "repeated: {story}");
            for Found { partition, is_aborted, .. } in &found {
                assert!(!matches!(&lane, Lane::Partition(to) if to != partition), "{story}");
                assert!(is_aborted.is_none_or(|is| is == (fate == Some(Fate::Aborted))), "{story}");
                assert!(fate != Some(Fate::Unfinished) || is_aborted.is_none(), "stray: {story}");
            }
            let has_succeeded = matches!(outcome, Some(Ok(_)));
            match outcome {
                Some(Ok(written)) => {
                    let is_there = |found: &Found| {
                        found.partition == *written.topic_partition()
                            && written.offset().is_none_or(|offset| offset == found.offset)
                    };
                    assert!(found.iter().any(is_there), "absent: {story}");
                }
                Some(Err(error)) => {
                    assert_ne!(fate, Some(Fate::Committed), "{story}");
                    assert!(found.is_empty() || error.may_be_written(), "denied: {story}");
                }
                None => assert!(found.is_empty(), "denied: {story}"),
            }
            assert!(must_succeed.is_none_or(|must| must == has_succeeded), "unexpected: {story}");
        }
    }

    /// Where each send is, given that no log repeats one or has a lane out of order.
    fn find_in_logs(&self, world: &SeededWorld) -> BTreeMap<usize, Vec<Found>> {
        let read = |p: TopicPartition| (world.cluster.records(p.topic(), p.partition()), p, true);
        let deleted = world.deleted_logs.iter().map(|(p, log)| (log.clone(), p.clone(), false));
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for (log, partition, is_live) in world.partitions().into_iter().map(read).chain(deleted) {
            let mut last_of_lane = BTreeMap::new();
            for StoredRecord { offset, value, aborted, .. } in log {
                let Some(id) = value.as_ref().and_then(|it| it.strip_prefix(PREFIX)) else {
                    continue;
                };
                let id = usize::from_be_bytes(*id.first_chunk().unwrap());
                let last = last_of_lane.insert(&self.0[id].lane, id);
                assert!(last < Some(id), "out of order: {partition} has send {id} after {last:?}");
                let (partition, is_aborted) = (partition.clone(), is_live.then_some(aborted));
                copies.entry(id).or_default().push(Found { partition, offset, is_aborted });
            }
        }
        copies
    }
}
