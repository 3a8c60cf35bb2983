//! One consumer with manual assignment, doing all that an application can do, in any order.

use std::collections::BTreeMap;

use gracchus::{Batch, Consumer, Event, TopicPartition};
use tokio::time::{Instant, sleep, timeout};

use crate::model::{Model, Place};
use crate::world::{World, expect_damage, millis};

const STEPS: usize = 250;

struct Run<'a> {
    world: &'a mut World,
    consumer: Consumer,
    auto_commit: bool,
    models: BTreeMap<TopicPartition, Model>,
}

pub async fn scenario(world: &mut World) {
    let auto_commit = world.rng.bool();
    let consumer = world.consumer("single").await.auto_commit(auto_commit).build().unwrap();
    let models = world.partitions().into_iter().map(|p| (p, Model::default())).collect();
    let mut run = Run { world, consumer, auto_commit, models };
    run.reassign();
    for _ in 0..STEPS {
        run.step().await;
        run.check();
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
    }

    fn any_assigned(&mut self) -> TopicPartition {
        self.world.pick(&self.consumer.assignment())
    }

    fn mark_processed(&mut self) {
        self.models.values_mut().for_each(Model::mark_processed);
    }

    /// Polls with a timeout that often cancels it.
    async fn poll(&mut self) {
        self.mark_processed();
        let patience = millis(self.world.pick(&[0, 0, 1, 50, 800]));
        let outcome = timeout(patience, self.consumer.poll()).await;
        self.world.tell(format_args!("poll: {outcome:?}"));
        match outcome {
            Ok(Ok(Event::Records(batch))) => self.receive(&batch),
            Ok(Err(error)) => expect_damage(&error),
            _ => {}
        }
    }

    /// Nothing looks at the consumer between these records, but its own tasks.
    async fn recv_some(&mut self) {
        for _ in 0..self.world.rng.usize(1..12) {
            self.mark_processed();
            let outcome = timeout(millis(50), self.consumer.recv()).await;
            self.world.tell(format_args!("recv: {outcome:?}"));
            match outcome {
                Ok(Ok(Some(record))) => {
                    let model = self.models.get_mut(record.topic_partition()).unwrap();
                    model.receive(self.world, record.as_record());
                }
                Ok(Err(error)) => expect_damage(&error),
                _ => return,
            }
            if self.world.rng.u8(..4) == 0 {
                sleep(millis(self.world.pick(&[1, 400]))).await;
            }
        }
    }

    fn receive(&mut self, batch: &Batch) {
        let model = self.models.get_mut(batch.topic_partition()).unwrap();
        batch.iter().for_each(|record| model.receive(self.world, record));
        if self.world.rng.u8(..20) == 0 {
            let handled = self.world.rng.usize(..batch.len());
            self.consumer.give_back(batch, handled);
            let next = batch.get(handled).unwrap().offset();
            let position =
                self.consumer.state().partition(batch.topic_partition()).unwrap().position();
            self.world.tell(format_args!("give back from {next}"));
            let history = &self.world.histories[batch.topic_partition()];
            assert!(position.is_some_and(|at| at <= next && history.same_place(at, next)));
            model.give_back(position.unwrap());
        }
    }

    fn seek(&mut self) {
        let partition = self.any_assigned();
        let end = self.world.end(&partition);
        let place = match self.world.rng.u8(..6) {
            0 => self.consumer.seek_to_beginning([&partition]).map(|()| Place::Beginning),
            1 => {
                // Then the last stable offset is the end too.
                self.world.end_transactions();
                let from = self.world.end(&partition);
                self.consumer.seek_to_end([&partition]).map(|()| Place::End { from })
            }
            _ => {
                let offset = self.world.rng.i64(0..=end);
                self.consumer.seek(&partition, offset).map(|()| Place::At(offset))
            }
        };
        self.world.tell(format_args!("seek {partition} to {place:?}"));
        self.models.get_mut(&partition).unwrap().jump(place.unwrap());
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
        let commit = if self.world.rng.bool() {
            self.mark_processed();
            let state = self.consumer.state();
            offsets
                .extend(state.partitions().filter_map(|(p, at)| Some((p.clone(), at.position()?))));
            self.consumer.commit()
        } else {
            let partition = self.world.any_partition();
            let offset = self.world.rng.i64(0..=self.world.end(&partition));
            self.models.get_mut(&partition).unwrap().commit_chosen(offset);
            offsets.insert(partition, offset);
            self.consumer.commit_offsets(offsets.clone())
        };
        let awaited = self.world.rng.u8(..3) == 0;
        self.world.tell(format_args!("commit {offsets:?}, awaited: {awaited}"));
        if awaited && commit.await.is_ok() && !self.auto_commit {
            for (partition, offset) in offsets {
                assert_eq!(self.world.commits(&partition).last(), Some(&offset), "{partition}");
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
        for (partition, model) in &mut self.models {
            if !partitions.contains(partition) {
                model.jump(Place::Unassigned);
                model.paused = false;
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
        let all = self.world.partitions();
        self.assign(&all);
        self.consumer.resume(&all).unwrap();
        self.models.values_mut().for_each(|model| model.paused = false);

        let deadline = Instant::now() + millis(600_000);
        while self.models.iter().any(|(p, model)| model.place != Place::At(self.world.end(p))) {
            assert!(Instant::now() < deadline, "no progress: {:#?}", self.consumer.state());
            self.poll().await;
            self.check();
        }
        sleep(millis(10_000)).await;
        assert_eq!(self.consumer.metrics().buffered_bytes(), 0);
        self.mark_processed();
        self.consumer.commit().await.unwrap();
        self.check();
        for partition in &all {
            assert_eq!(self.world.commits(partition).last(), Some(&self.world.end(partition)));
        }
        self.consumer.close().await.unwrap();
    }
}
