//! One consumer with manual assignment, doing all that an application can do, in any order.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::{Batch, Consumer, Error, Event, OwnedRecord, Record, TopicPartition};
use tokio::time::{Instant, sleep, timeout};

use crate::history::id_of;
use crate::ledger::Ledger;
use crate::model::{Model, Place};
use crate::world::{SeededWorld, millis};

const STEPS: usize = 250;

struct Run<'a> {
    world: &'a mut SeededWorld,
    consumer: Consumer,
    auto_commit: bool,
    models: BTreeMap<TopicPartition, Model>,
    ledger: Ledger,
    /// Handed out, and not yet followed by a poll or commit; and the batch, if they came as one.
    in_hand: Vec<OwnedRecord>,
    batch_in_hand: Option<Batch>,
    /// The partitions whose end is being looked up for a seek.
    seeking_end: BTreeSet<TopicPartition>,
}

pub async fn scenario(world: &mut SeededWorld) {
    let auto_commit = world.rng.bool();
    let consumer = world.consumer("single").await.auto_commit(auto_commit).build().unwrap();
    world.tell(format_args!("auto-commit: {auto_commit}"));
    let mut run = Run {
        world,
        consumer,
        auto_commit,
        models: BTreeMap::new(),
        ledger: Ledger::default(),
        in_hand: Vec::new(),
        batch_in_hand: None,
        seeking_end: BTreeSet::new(),
    };
    run.reassign();
    for _ in 0..STEPS {
        run.step().await;
        run.check();
        if run.world.change(run.ledger.last_handed_out()).await {
            run.check();
            run.perhaps_give_back_late();
        }
    }
    run.finish().await;
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u8(..100) {
            0..32 => self.poll().await,
            32..40 => self.recv_some().await,
            40..48 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            48..62 => self.world.write(),
            62 => self.world.clean(),
            63..73 => self.world.disturb(&[]),
            73..80 => self.seek(),
            80..86 => self.pause_or_resume(),
            86..95 => self.commit().await,
            95..99 => self.reassign(),
            _ => self.restart().await,
        }
    }

    fn check(&mut self) {
        let state = self.consumer.state();
        for (partition, model) in &mut self.models {
            let assigned = state.partition(partition);
            assert_eq!(assigned.is_some(), model.place != Place::Unassigned, "{partition}");
            if let Some(position) = assigned.and_then(|state| state.position()) {
                model.observe(self.world, partition, position);
            }
            model.check_commits(self.world, partition);
        }
        self.seeking_end.retain(|partition| {
            self.ledger.choose(partition, self.world.end(partition));
            state.partition(partition).is_some_and(|state| state.position().is_none())
        });
        self.ledger.check_commits(self.world);
    }

    fn any_assigned(&mut self) -> TopicPartition {
        self.world.pick(&self.consumer.assignment())
    }

    fn mark_processed(&mut self) {
        self.models.values_mut().for_each(Model::mark_processed);
        self.batch_in_hand = None;
        for record in self.in_hand.drain(..) {
            self.ledger.finish(record.as_record());
        }
    }

    fn begin_poll(&mut self) {
        self.mark_processed();
        self.models.values_mut().for_each(Model::note_poll);
    }

    /// Gives up the records in hand from this offset on.
    fn give_up(&mut self, partition: &TopicPartition, from: i64) {
        let goes = |it: &mut OwnedRecord| it.topic_partition() == partition && it.offset() >= from;
        for record in self.in_hand.extract_if(.., goes) {
            self.ledger.release(id_of(record.as_record()));
            self.batch_in_hand = None;
        }
    }

    /// Polls with a timeout that often cancels it.
    async fn poll(&mut self) {
        self.begin_poll();
        let patience = millis(self.world.pick(&[0, 0, 1, 50, 800]));
        let outcome = timeout(patience, self.consumer.poll()).await;
        self.world.tell(format_args!("poll: {outcome:?}"));
        match outcome {
            Ok(Ok(Event::Records(batch))) => self.receive(batch),
            Ok(Ok(Event::Reset(reset))) => self.world.check_reset(&reset),
            Ok(Err(error)) => self.handle_error(&error),
            _ => {}
        }
    }

    /// Nothing looks at the consumer between these records, but its own tasks.
    async fn recv_some(&mut self) {
        for _ in 0..self.world.rng.usize(1..12) {
            self.ledger.check_commits(self.world);
            self.begin_poll();
            let outcome = timeout(millis(50), self.consumer.recv()).await;
            self.world.tell(format_args!("recv: {outcome:?}"));
            match outcome {
                Ok(Ok(Some(record))) => self.take_in_hand(record.as_record()),
                Ok(Err(error)) => self.handle_error(&error),
                _ => return,
            }
            if self.world.rng.u8(..4) == 0 {
                sleep(millis(self.world.pick(&[1, 400]))).await;
            }
        }
    }

    fn take_in_hand(&mut self, record: Record<'_>) {
        self.ledger.hand_out(self.world, record);
        self.ledger.hold(id_of(record));
        self.models.get_mut(record.topic_partition()).unwrap().receive(self.world, record);
        self.in_hand.push(record.to_copy());
    }

    fn receive(&mut self, batch: Batch) {
        batch.iter().for_each(|record| self.take_in_hand(record));
        if self.world.rng.u8(..20) > 0 {
            return self.batch_in_hand = Some(batch);
        }
        let handled = self.world.rng.usize(..batch.len());
        let (position, next) = self.give_back(&batch, handled);
        // The records of a log that has been replaced cannot come again.
        let is_rewritten = self.world.is_rewritten(batch.topic_partition());
        assert!(is_rewritten || position.is_some_and(|at| at <= next), "it is at {position:?}");
    }

    /// By then the client may have moved the position by itself.
    fn perhaps_give_back_late(&mut self) {
        if let Some(batch) = self.batch_in_hand.take_if(|_| self.world.changes.rng.u8(..3) == 0) {
            let handled = self.world.changes.rng.usize(..batch.len());
            self.give_back(&batch, handled);
        }
    }

    /// Gives the position afterwards, and the offset of the first record that was given back.
    fn give_back(&mut self, batch: &Batch, handled: usize) -> (Option<i64>, i64) {
        let (partition, next) = (batch.topic_partition(), batch.get(handled).unwrap().offset());
        self.consumer.give_back(batch, handled);
        let position = self.position(partition);
        self.world.tell(format_args!("give back {partition} from {next}: now at {position:?}"));
        self.give_up(partition, next);
        if !self.world.is_rewritten(partition) {
            // Only a reset to the start of the log leaves it without a position.
            let at = position.unwrap_or(0);
            let is_back = self.world.histories[partition].same_place(at, next);
            assert!(is_back, "{partition} is at {position:?}, but {next} was given back");
            self.models.get_mut(partition).unwrap().give_back(at);
        }
        (position, next)
    }

    fn position(&self, partition: &TopicPartition) -> Option<i64> {
        self.consumer.state().partition(partition)?.position()
    }

    fn handle_error(&mut self, error: &Error) {
        self.world.check_error(error);
        let Some(next) = self.ledger.skip(self.world, &self.consumer.handle(), error) else {
            return;
        };
        let partition = error.topic_partition().unwrap();
        let model = self.models.get_mut(partition).unwrap();
        model.observe(self.world, partition, error.offset().unwrap());
        model.skip(self.world, partition, next);
    }

    fn seek(&mut self) {
        let partition = self.any_assigned();
        let end = self.world.end(&partition);
        let choice = self.world.rng.u8(..6);
        let place = match if self.world.changes.has_chosen_offsets { choice } else { 0 } {
            0 => self.consumer.seek_to_beginning([&partition]).map(|()| Place::Beginning),
            1 => {
                // Then the last stable offset is the end too.
                self.world.end_transactions();
                let from = self.world.end(&partition);
                self.seeking_end.insert(partition.clone());
                self.consumer.seek_to_end([&partition]).map(|()| Place::End { from })
            }
            _ => {
                let offset = self.world.rng.i64(0..=end);
                self.ledger.choose(&partition, offset);
                self.consumer.seek(&partition, offset).map(|()| Place::At(offset))
            }
        };
        self.world.tell(format_args!("seek {partition} to {place:?}"));
        self.give_up(&partition, 0);
        self.models.get_mut(&partition).unwrap().seek(place.unwrap());
    }

    fn pause_or_resume(&mut self) {
        let (partition, paused) = (self.any_assigned(), self.world.rng.u8(..3) == 0);
        self.world.tell(format_args!("{partition} paused: {paused}"));
        let change = if paused { Consumer::pause } else { Consumer::resume };
        change(&self.consumer, [partition.clone()]).unwrap();
        self.models.get_mut(&partition).unwrap().paused = paused;
    }

    async fn commit(&mut self) {
        let mut offsets = BTreeMap::new();
        let commit = if self.world.rng.bool() || !self.world.changes.has_chosen_offsets {
            self.mark_processed();
            let state = self.consumer.state();
            let covered = state.partitions().filter(|(p, _)| self.models[p].position_counts);
            offsets.extend(covered.filter_map(|(p, at)| Some((p.clone(), at.position()?))));
            self.consumer.commit()
        } else {
            let partition = self.world.any_partition();
            let offset = self.world.rng.i64(0..=self.world.end(&partition));
            self.models.entry(partition.clone()).or_default().commit_chosen(offset);
            self.ledger.choose(&partition, offset);
            offsets.insert(partition, offset);
            self.consumer.commit_offsets(offsets.clone())
        };
        let awaited = self.world.rng.u8(..3) == 0;
        self.world.tell(format_args!("commit {offsets:?}, awaited: {awaited}"));
        if awaited && commit.await.is_ok() && !self.auto_commit {
            offsets.retain(|partition, _| !self.world.is_rewritten(partition));
            for (partition, offset) in offsets {
                let stored = self.world.commits(&partition).last().copied();
                // A reset to the start of the log need not count before the next poll.
                let start = self.world.start(&partition);
                let is_stored = stored.is_some_and(|it| it == offset || it.max(offset) <= start);
                assert!(is_stored, "{partition}: a commit of {offset} succeeded with {stored:?}");
            }
        }
    }

    fn reassign(&mut self) {
        let mut partitions = self.world.partitions();
        self.world.rng.shuffle(&mut partitions);
        partitions.truncate(self.world.rng.usize(1..=partitions.len()));
        self.assign(&partitions);
    }

    fn assign(&mut self, partitions: &[TopicPartition]) {
        self.world.tell(format_args!("assign {partitions:?}"));
        self.consumer.assign(partitions).unwrap();
        for partition in self.world.partitions() {
            self.models.entry(partition).or_default();
        }
        let in_hand = self.in_hand.first().map(|record| record.topic_partition().clone());
        if let Some(gone) = in_hand.filter(|partition| !partitions.contains(partition)) {
            self.give_up(&gone, 0);
        }
        for (partition, model) in &mut self.models {
            if !partitions.contains(partition) {
                model.unassign();
            } else if model.place == Place::Unassigned {
                model.jump(Place::Committed { commits: self.world.commits(partition).len() });
            }
        }
    }

    /// Closes or drops the consumer, and goes on with another.
    async fn restart(&mut self) {
        let fresh = self.world.consumer("single").await.auto_commit(self.auto_commit);
        self.check();
        let old = std::mem::replace(&mut self.consumer, fresh.build().unwrap());
        if self.world.rng.bool() {
            self.world.tell(format_args!("close"));
            self.mark_processed();
            // What it finds while it closes is not for the model to follow.
            let unresolved = old.state().partitions().any(|(_, state)| state.position().is_none());
            if !unresolved {
                let _ = old.close().await;
            }
        } else {
            self.world.tell(format_args!("crash"));
            drop(old);
        }
        self.assign(&[]);
        self.reassign();
    }

    /// Once the faults stop, everything is read and committed, and all memory is given back.
    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|partition| self.ledger.chosen(partition));
        let all = self.world.partitions();
        self.assign(&all);
        self.consumer.resume(&all).unwrap();
        self.models.values_mut().for_each(|model| model.paused = false);

        let deadline = Instant::now() + millis(600_000);
        while !self.is_read() {
            assert!(
                Instant::now() < deadline,
                "no progress, with {:?} owed\n{:#?}",
                self.ledger.owed(self.world),
                self.consumer.state()
            );
            self.poll().await;
            self.check();
        }
        // A start that was looked up counts only after a poll.
        self.poll().await;
        sleep(millis(10_000)).await;
        assert_eq!(self.consumer.metrics().buffered_bytes(), 0);
        self.mark_processed();
        self.consumer.commit().await.unwrap();
        self.check();
        for partition in &all {
            assert_eq!(self.world.commits(partition).last(), Some(&self.world.end(partition)));
        }
        self.world.check_close(self.consumer.close().await);
    }

    fn is_read(&self) -> bool {
        let is_at_end = |p: &TopicPartition| self.models[p].place == Place::At(self.world.end(p));
        self.world.histories.keys().all(is_at_end) && self.ledger.owed(self.world).is_empty()
    }
}
