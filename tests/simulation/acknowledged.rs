//! A job that acknowledges in any order, takes checkpoints, crashes and is restored.

use std::collections::{BTreeMap, BTreeSet};

use gracchus::{
    Checkpoint, Consumer, ErrorKind, PendingRecord, RecordStream, Start, TopicPartition,
};
use tokio::time::{Instant, sleep, timeout};

use crate::world::{World, expect_damage, millis};

const STEPS: usize = 80;

/// The offsets that are acknowledged in each partition.
type Finished = BTreeMap<TopicPartition, BTreeSet<i64>>;

struct Run<'a> {
    world: &'a mut World,
    consumer: Consumer,
    stream: RecordStream,
    in_flight: Vec<PendingRecord>,
    /// A crash takes this back to what the stored checkpoint covers, as it would a job's state.
    finished: Finished,
    ever_finished: Finished,
    stored: Option<Checkpoint>,
}

pub async fn scenario(world: &mut World) {
    let (consumer, stream) = start(world, None).await;
    let finished: Finished = world.partitions().into_iter().map(|p| (p, [].into())).collect();
    let (ever_finished, in_flight) = (finished.clone(), Vec::new());
    let mut run = Run { world, consumer, stream, in_flight, finished, ever_finished, stored: None };
    for _ in 0..STEPS {
        run.step().await;
    }
    run.finish().await;
}

async fn start(world: &mut World, from: Option<Checkpoint>) -> (Consumer, RecordStream) {
    let builder = world.consumer("acknowledged").await.auto_commit(world.rng.bool());
    let builder =
        builder.max_in_flight_per_partition(world.pick(&[1, 6, 1000])).start(Start::Earliest);
    let mut consumer = builder.restore(from).assign(world.partitions()).unwrap();
    let stream = consumer.stream().unwrap();
    (consumer, stream)
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u8(..100) {
            0..35 => self.receive().await,
            35..60 => {
                self.check_commits();
                let count = self.world.rng.usize(..=self.in_flight.len());
                self.acknowledge(count);
            }
            60..65 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            65..75 => self.world.write(),
            75 => self.world.clean(),
            76..84 => self.world.disturb(&[]),
            84..92 => self.take_checkpoint(),
            92..96 => drop(self.consumer.commit()),
            96 => drop(self.in_flight.pop()),
            _ => self.crash().await,
        }
    }

    /// Takes a few records, with a timeout that often cancels the wait.
    async fn receive(&mut self) {
        let patience = millis(self.world.pick(&[0, 1, 50, 400]));
        for _ in 0..self.world.rng.u8(1..12) {
            let Ok(outcome) = timeout(patience, self.stream.recv()).await else { return };
            self.world.tell(format_args!("receive {outcome:?}"));
            match outcome {
                Ok(record) => {
                    let record = record.expect("the stream has ended");
                    self.world.histories[record.topic_partition()].check(record.as_record());
                    self.in_flight.push(record);
                }
                Err(error) if error.kind() == ErrorKind::Unacknowledged => {}
                Err(error) => expect_damage(&error),
            }
        }
    }

    fn acknowledge(&mut self, count: usize) {
        self.world.rng.shuffle(&mut self.in_flight);
        for record in self.in_flight.drain(..count) {
            let (partition, offset) = (record.topic_partition().clone(), record.offset());
            self.world.tell(format_args!("acknowledge {partition} {offset}"));
            let is_new = self.finished.get_mut(&partition).unwrap().insert(offset);
            assert!(is_new, "{partition} gave {offset} twice");
            self.ever_finished.get_mut(&partition).unwrap().insert(offset);
            if !record.ack() {
                let start =
                    self.world.cluster.start_offset(partition.topic(), partition.partition());
                assert!(offset < start, "{partition} refused {offset} without a reset past it");
            }
        }
    }

    fn assert_covered(&self, finished: &Finished, partition: &TopicPartition, until: i64) {
        let due = self.world.histories[partition].due();
        let missed = due.take_while(|at| *at < until).find(|at| !finished[partition].contains(at));
        assert_eq!(missed, None, "{partition} counts as finished up to {until}");
    }

    fn check_commits(&self) {
        for partition in self.finished.keys() {
            let highest = self.world.commits(partition).into_iter().max();
            self.assert_covered(&self.ever_finished, partition, highest.unwrap_or(0));
        }
    }

    fn take_checkpoint(&mut self) {
        let checkpoint = self.consumer.checkpoint();
        self.world.tell(format_args!("{checkpoint:?}"));
        for (partition, offset) in checkpoint.offsets() {
            self.assert_covered(&self.finished, partition, offset.unwrap_or(0));
        }
        if self.world.rng.bool() {
            drop(self.consumer.commit_checkpoint(&checkpoint));
        }
        self.stored = Some(checkpoint);
    }

    async fn crash(&mut self) {
        self.world.tell(format_args!("crash"));
        let stored = self.stored.as_ref().map(|c| Checkpoint::from_bytes(&c.to_bytes()).unwrap());
        let offsets: BTreeMap<_, _> = self.stored.iter().flat_map(Checkpoint::offsets).collect();
        for (partition, finished) in &mut self.finished {
            let until = offsets.get(partition).copied().flatten().unwrap_or(0);
            finished.retain(|offset| *offset < until);
        }
        (self.consumer, self.stream) = start(self.world, stored).await;
        assert!(self.in_flight.drain(..).all(|late| !late.ack()));
    }

    /// Once the faults stop, everything is read and committed, and all memory is given back.
    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        // Records that were dropped come again only after a restore.
        self.take_checkpoint();
        self.crash().await;

        let deadline = Instant::now() + millis(600_000);
        let is_read = |run: &Self| {
            run.consumer.checkpoint().offsets().all(|(p, at)| at == Some(run.world.end(p)))
        };
        while !is_read(&self) {
            assert!(Instant::now() < deadline, "no progress: {:#?}", self.consumer.state());
            self.receive().await;
            self.acknowledge(self.in_flight.len());
        }
        self.take_checkpoint();
        sleep(millis(1000)).await;
        assert_eq!(self.consumer.metrics().buffered_bytes(), 0);
        self.consumer.commit().await.unwrap();
        self.check_commits();
        for partition in self.finished.keys() {
            assert_eq!(self.world.commits(partition).last(), Some(&self.world.end(partition)));
        }
        self.consumer.close().await.unwrap();
    }
}
