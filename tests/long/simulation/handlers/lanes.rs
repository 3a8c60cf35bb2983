//! What the order of the tries, the dead letters and the lists in commits must be.
//!
//! A *lane* is the records that the run's `Order` has wait for each other.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::process::Order;
use gracchus::{Record, TopicPartition};

use super::handler::MemberId;
use super::{DEAD_LETTERS, Plan};
use crate::history::{Id, Written, id_in, id_of};
use crate::ledger::Ledger;
use crate::world::SeededWorld;

/// Names a lane within its partition.
type Lane = usize;

pub struct Lanes {
    plan: Plan,
    running: BTreeMap<(TopicPartition, Lane), Vec<MemberId>>,
    /// The last try in each lane, within the member's present ownership of the partition.
    last_tries: BTreeMap<(MemberId, TopicPartition), BTreeMap<Lane, LastTry>>,
    /// The records that have had a try which did not succeed.
    failed: BTreeSet<Id>,
    handled: BTreeSet<Id>,
    dead: BTreeSet<Id>,
    letters_read: usize,
}

#[derive(Debug, Clone, Copy)]
struct LastTry {
    id: Id,
    attempt: u32,
    is_handled: bool,
}

impl Lanes {
    pub fn new(plan: Plan) -> Self {
        let (running, last_tries, failed, handled, dead) = Default::default();
        Self { plan, running, last_tries, failed, handled, dead, letters_read: 0 }
    }

    pub fn begin_ownership(&mut self, member: MemberId, partition: &TopicPartition) {
        self.last_tries.remove(&(member, partition.clone()));
    }

    pub fn running(&self, member: MemberId) -> usize {
        self.running.values().flatten().filter(|it| **it == member).count()
    }

    pub fn begin(
        &mut self,
        (world, ledger): (&SeededWorld, &Ledger),
        member: MemberId,
        record: Record<'_>,
        attempt: u32,
    ) {
        let (partition, (history, &Written { id, offset, .. })) =
            (record.topic_partition(), world.origin(record));
        let (lane, plan) = (self.lane_of(world, id), self.plan);
        let what = || format!("{partition}: member {member} begins value {id} at offset {offset}");
        assert!(attempt <= plan.retries + 1, "{}, on try {attempt}", what());
        let may_repeat = !plan.clean || world.was_deleted(partition.topic());
        assert!(may_repeat || !self.handled.contains(&id), "{}, which is handled", what());

        // A member that the group has dropped may overlap another, but never itself.
        let has_one_owner = plan.clean && !plan.protocol.may_share(world, partition);
        let running = self.running.entry((partition.clone(), lane)).or_default();
        let overlaps = running.iter().any(|other| *other == member || has_one_owner);
        let may_overlap = plan.order == Order::Any && may_repeat;
        assert!(!overlaps || may_overlap, "{}, while its lane runs on {running:?}", what());
        running.push(member);

        let previous = history.due(0..offset).rev().find(|it| {
            it.id < id && self.lane_of(world, it.id) == lane && !ledger.is_excused(partition, it)
        });
        if let Some(previous) = previous {
            assert!(ledger.is_finished(previous.id), "{} before {previous:?}", what());
        }

        let last_tries = self.last_tries.entry((member, partition.clone())).or_default();
        let last = last_tries.insert(lane, LastTry { id, attempt, is_handled: false });
        let Some(last) = last else { return };
        let is_retry = last.id == id && !last.is_handled && attempt == last.attempt + 1;
        let is_last_done = last.is_handled || self.dead.contains(&last.id);
        // A reset can go back, and then hands out again what is still in the log.
        let may_go_back = world.is_rewritten(partition) || ledger.chosen(partition) > 0;
        let may_overtake = plan.order == Order::Any && may_go_back;
        let follows = (last.id < id || may_go_back) && is_last_done && attempt == 1;
        assert!(is_retry || follows || may_overtake, "{} on try {attempt} after {last:?}", what());
        if let Some(previous) = previous.filter(|previous| previous.id > last.id) {
            panic!("{} after value {}, and does not repeat {previous:?}", what(), last.id);
        }
    }

    pub fn end(&mut self, world: &SeededWorld, member: MemberId, record: Record<'_>, ok: bool) {
        let (partition, id) = (record.topic_partition().clone(), id_of(record));
        let key = (partition.clone(), self.lane_of(world, id));
        let running = self.running.get_mut(&key).unwrap();
        running.remove(running.iter().position(|it| *it == member).unwrap());
        if running.is_empty() {
            self.running.remove(&key);
        }
        let last = self.last_tries.get_mut(&(member, partition)).and_then(|it| it.get_mut(&key.1));
        if let Some(last) = last.filter(|last| last.id == id) {
            last.is_handled = ok;
        }
        let may_repeat = !self.plan.clean || world.was_deleted(record.topic());
        assert!(!ok || may_repeat || !self.dead.contains(&id), "value {id} was a dead letter");
        self.handled.extend(ok.then_some(id));
    }

    pub fn note_failure(&mut self, id: Id) {
        self.failed.insert(id);
    }

    /// A record is finished once its dead letter is in the log.
    pub fn read_dead_letters(&mut self, world: &SeededWorld, ledger: &mut Ledger) {
        if world.cluster.end_offset(DEAD_LETTERS, 0) == self.letters_read as i64 {
            return;
        }
        let letters = world.cluster.records(DEAD_LETTERS, 0).split_off(self.letters_read);
        self.letters_read += letters.len();
        for letter in letters {
            let id = id_in(letter.value.as_deref());
            world.tell(format_args!("value {id} is a dead letter"));
            assert_eq!(letter.key, Some(world.keys[&id].to_string().into()), "value {id}");
            assert!(self.failed.contains(&id), "value {id} is a dead letter, but never failed");
            let may_repeat = !self.plan.clean || !world.deleted.is_empty();
            let is_new = self.dead.insert(id) && !self.handled.contains(&id);
            assert!(is_new || may_repeat, "value {id} is a dead letter, but was finished");
            ledger.finish_id(id);
        }
    }

    /// What the next owner repeats of a lane must be its end, or the lane would run out of order.
    pub fn check_list(&self, world: &SeededWorld, ledger: &Ledger, partition: &TopicPartition) {
        let listed = world.listed(partition);
        let Some((commit, last)) = world.last_commit(partition).zip(listed.last()) else { return };
        let mut left_out = BTreeMap::new();
        for record in world.histories[partition].due(commit.offset..last.offset + 1) {
            let lane = self.lane_of(world, record.id);
            if ledger.is_excused(partition, record) {
                continue;
            }
            if !listed.iter().any(|it| it.id == record.id) {
                left_out.insert(lane, record);
            } else if let Some(earlier) = left_out.get(&lane) {
                panic!("{partition}: {commit:?} lists {record:?} without {earlier:?} of its lane");
            }
        }
    }

    fn lane_of(&self, world: &SeededWorld, id: Id) -> Lane {
        match self.plan.order {
            Order::ByKey => world.keys[&id].into(),
            Order::ByPartition => 0,
            _ => id,
        }
    }
}
