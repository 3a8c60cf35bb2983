//! What befalls the logs, the topics and the brokers while clients work.

use fastrand::Rng;
use gracchus::TopicPartition;
use gracchus_mock::{Api, Fault, Versions};
use tokio::time::sleep;

use crate::history::{History, Truncation};
use crate::world::{BROKERS, SeededWorld, TOPICS, millis};

const MAX_PARTITIONS: i32 = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Truncation,
    Retention,
    /// A topic is deleted, and comes back at once or later with any number of partitions.
    Recreation,
    Growth,
    Damage,
    Restart,
}

/// The changes that one seed has.
#[derive(Debug)]
pub struct Changes {
    /// Apart from the world's, so that a seed takes much the same steps whichever changes it has.
    pub rng: Rng,
    pub kinds: Vec<Change>,
    steps_apart: u8,
    /// Transaction markers keep truncations shallow.
    pub has_transactions: bool,
    /// An offset that the application chooses excuses all below it, and so hides losses there.
    pub has_chosen_offsets: bool,
}

impl Changes {
    fn none() -> Self {
        let (rng, kinds) = (Rng::with_seed(0), Vec::new());
        Self { rng, kinds, steps_apart: 1, has_transactions: true, has_chosen_offsets: true }
    }

    pub fn of_seed(seed: u64, versions: Versions) -> Self {
        use Change::*;
        let mut rng = Rng::with_seed(!seed);
        if rng.u8(..4) == 0 {
            return Self::none();
        }
        let mut kinds = vec![Truncation, Retention, Recreation, Growth, Damage, Restart];
        kinds.retain(|_| rng.bool());
        // Only leader epochs and topic ids let a client notice these.
        kinds.retain(|kind| {
            versions == Versions::Latest || !matches!(kind, Truncation | Recreation)
        });
        Self {
            steps_apart: [6, 15, 40][rng.usize(..3)],
            has_transactions: rng.u8(..3) == 0 || !kinds.contains(&Truncation),
            has_chosen_offsets: rng.u8(..3) == 0 || kinds.is_empty(),
            kinds,
            rng,
        }
    }

    /// A producer must cope with a topic that is created again even where topics have no ids.
    pub fn for_producers(seed: u64) -> Self {
        let mut changes = Self::of_seed(seed, Versions::Latest);
        let concerns_producers =
            |kind: &Change| matches!(kind, Change::Recreation | Change::Growth | Change::Restart);
        changes.kinds.retain(concerns_producers);
        changes
    }

    pub fn for_transactors(seed: u64, versions: Versions) -> Self {
        let mut changes = Self::of_seed(seed, versions);
        // Only the application can skip a damaged batch, and a `Transactor` has no way to.
        changes.kinds.retain(|kind| *kind != Change::Damage);
        changes
    }

    pub fn for_sharers(seed: u64, versions: Versions) -> Self {
        let mut changes = Self::of_seed(seed, versions);
        // A share group's state names records by offset alone, so no client can follow a truncation.
        changes.kinds.retain(|kind| *kind != Change::Truncation);
        changes.has_transactions = true;
        changes
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }
}

impl SeededWorld {
    /// Now and then makes one change, and tells whether it did. Most changes are made close to
    /// `reader`, which is where a record was last handed out.
    pub async fn change(&mut self, reader: Option<(TopicPartition, i64)>) -> bool {
        let changes = &mut self.changes;
        if changes.kinds.is_empty() || changes.rng.u8(..changes.steps_apart) > 0 {
            return false;
        }
        let reader = reader.filter(|(partition, _)| self.histories.contains_key(partition));
        let (partition, near) = reader.filter(|_| changes.rng.u8(..3) > 0).unwrap_or_else(|| {
            let partition = self.changes.pick(&self.partitions());
            let near = self.changes.rng.i64(0..=self.end(&partition));
            (partition, near)
        });
        match self.changes.pick(&self.changes.kinds.clone()) {
            Change::Truncation => {
                let at = near + self.changes.rng.i64(-15..5);
                self.truncate(&partition, at);
            }
            Change::Retention => self.overtake(&partition, near),
            Change::Recreation => self.recreate(partition.topic()),
            Change::Growth => self.grow(partition.topic()),
            Change::Damage => self.damage(&partition, near),
            Change::Restart => self.restart_brokers(),
        }
        // The client may find out while the application still has its records in hand.
        if self.changes.rng.u8(..3) == 0 {
            sleep(millis(self.changes.pick(&[100, 1500, 6000]))).await;
        }
        true
    }

    /// Brings back a deleted topic, and ends each rewritten log with a record that only a reader
    /// who has followed every change gets to. It lies above the offset that `chosen` gives.
    pub fn end_changes(&mut self, chosen: impl Fn(&TopicPartition) -> i64) {
        self.bring_back_topic();
        for partition in self.partitions() {
            if self.is_rewritten(&partition) {
                while self.end(&partition) < chosen(&partition) {
                    self.write_plainly(&partition);
                }
                self.write_plainly(&partition);
            }
        }
    }

    pub fn truncate(&mut self, partition: &TopicPartition, at: i64) {
        let (topic, number) = (partition.topic(), partition.partition());
        let floor = self.histories[partition].floor.max(self.start(partition));
        let offset = at.clamp(floor, self.end(partition));
        // This record shows the leader's epoch, and is cut off before any client can see it.
        self.cluster.append(topic, number, ["probe"]);
        let epoch = self.cluster.records(topic, number).last().unwrap().leader_epoch;
        self.cluster.truncate(topic, number, offset);
        self.tell(format_args!("TRUNCATE {partition} at {offset}, which ends epoch {epoch}"));
        self.history_mut(partition).truncate(Truncation { offset, epoch });
        for _ in 0..self.changes.rng.u8(..6) {
            self.write_plainly(partition);
        }
    }

    /// Writes on and deletes the start of the log, so that even a reader at its end falls off it.
    fn overtake(&mut self, partition: &TopicPartition, near: i64) {
        for _ in 0..self.changes.rng.u8(..4) {
            self.write_plainly(partition);
        }
        self.end_transactions();
        let end = self.end(partition);
        let before = self.changes.rng.i64(near.min(end)..=end);
        self.cluster.delete_records(partition.topic(), partition.partition(), before);
        let start = self.start(partition);
        self.tell(format_args!("RETENTION moves the start of {partition} to {start}"));
        self.history_mut(partition).keep_only(|offset| offset >= start);
    }

    /// One topic always stays, so that there is something to read and write.
    fn recreate(&mut self, topic: &str) {
        if self.bring_back_topic() {
            return;
        }
        self.tell(format_args!("DELETE topic {topic}"));
        self.archive(topic);
        self.cluster.delete_topic(topic);
        if self.changes.rng.u8(..3) > 0 {
            self.bring_back_topic();
        }
    }

    /// Keeps what a topic holds, just before it goes.
    fn archive(&mut self, topic: &str) {
        for partition in self.partitions_of(topic) {
            let log = self.cluster.records(topic, partition.partition());
            self.deleted_logs.push((partition.clone(), log));
            self.history_mut(&partition).keep_only(|_| false);
            self.deleted.extend(self.histories.remove_entry(&partition));
        }
    }

    /// Puts another cluster at the same addresses, with empty topics of the same names.
    pub fn replace_cluster(&mut self) {
        self.end_transactions();
        self.tell(format_args!("REPLACE the cluster"));
        TOPICS.into_iter().for_each(|(topic, _)| self.archive(topic));
        self.cluster.replace();
        TOPICS.into_iter().for_each(|(topic, partitions)| self.create_topic(topic, partitions));
    }

    /// Has the brokers write what they are sent next, and answer none of it.
    pub fn lose_produce_replies(&mut self) {
        self.tell(format_args!("the replies to Produce are lost"));
        self.cluster.inject(Fault::on(Api::Produce).times(BROKERS as _).lose_all_replies());
    }

    /// Each broker keeps its partitions, and forgets all but the last batch of each producer.
    pub fn restart_in_place(&mut self) {
        self.tell(format_args!("RESTART every broker in place"));
        (1..=BROKERS).for_each(|id| self.cluster.restart_broker(id));
    }

    /// Tells whether one was missing.
    pub fn bring_back_topic(&mut self) -> bool {
        let missing = TOPICS.into_iter().find(|(topic, _)| self.partitions_of(topic).is_empty());
        let Some((topic, usual)) = missing else { return false };
        let count = self.changes.pick(&[usual, usual, 1, usual - 1, usual + 1]);
        self.create_topic(topic, count);
        for partition in self.partitions_of(topic) {
            // An old offset does harm unnoticed only where the new log has grown past it.
            for _ in 0..self.changes.pick(&[0, 2, 8, 16]) {
                self.write_plainly(&partition);
            }
        }
        true
    }

    fn grow(&mut self, topic: &str) {
        let present = self.partitions_of(topic);
        let added = TopicPartition::from((topic, present.len() as i32));
        if added.partition() < MAX_PARTITIONS {
            self.tell(format_args!("GROW by {added}"));
            self.cluster.grow_topic_to(topic, added.partition() + 1);
            let history = History::new(self.histories[&present[0]].incarnation);
            self.histories.insert(added.clone(), history);
            self.write_plainly(&added);
        }
    }

    /// Damages a batch for good, ahead of the reader if there is one.
    fn damage(&mut self, partition: &TopicPartition, near: i64) {
        self.write_plainly(partition);
        let from = (near + self.changes.rng.i64(0..20)).min(self.end(partition) - 1);
        let from = from.max(self.start(partition));
        let history = self.history_mut(partition);
        let Some(index) = history.intact.iter().position(|batch| batch.end > from) else { return };
        let batch = history.intact.remove(index);
        // The offset after a skipped batch has no epoch by which a truncation could be found.
        history.floor = history.floor.max(batch.end);
        history.damaged.push(batch.clone());
        self.cluster.corrupt_batch(partition.topic(), partition.partition(), batch.start);
        self.tell(format_args!("DAMAGE {partition} {batch:?}"));
    }

    /// Restarts one running broker, or all of them together.
    fn restart_brokers(&mut self) {
        let mut brokers: Vec<_> = (1..=BROKERS).filter(|id| !self.stopped.contains(id)).collect();
        self.changes.rng.shuffle(&mut brokers);
        brokers.truncate(self.changes.pick(&[1, BROKERS as usize]));
        self.tell(format_args!("RESTART brokers {brokers:?}"));
        brokers.iter().for_each(|id| self.cluster.stop_broker(*id));
        brokers.iter().for_each(|id| self.cluster.start_broker(*id));
    }
}
