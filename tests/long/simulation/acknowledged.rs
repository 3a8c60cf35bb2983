//! A job that acknowledges in any order, releases, takes checkpoints, crashes and is restored.

use std::collections::BTreeSet;

use gracchus::{
    Checkpoint, Consumer, Error, ErrorKind, OwnedRecord, PendingRecord, RecordStream, Start,
    TopicPartition, TypedStream,
};
use test_support::missing::Schemas;
use tokio::time::{Instant, sleep, timeout};

use crate::history::{History, Id, Stored, Written, id_of};
use crate::ledger::Ledger;
use crate::world::{SeededWorld, TOPICS, millis};

const STEPS: usize = 80;

type Stream = TypedStream<RecordStream, Schemas>;

struct Run<'a> {
    world: &'a mut SeededWorld,
    consumer: Consumer,
    stream: Stream,
    schemas: Schemas,
    in_flight: Vec<PendingRecord>,
    /// Given back, and not yet handed out again.
    released: Vec<OwnedRecord>,
    /// A crash takes this back to what the stored checkpoint covers, as it would a job's state.
    finished: BTreeSet<Id>,
    ledger: Ledger,
    stored: Option<Checkpoint>,
}

pub async fn scenario(world: &mut SeededWorld) {
    let schemas = Schemas::new(world.rng.fork(), world.pick(&[5, i64::MAX]), 3000);
    let (consumer, stream) = start(world, None, &schemas).await;
    let mut run = Run {
        world,
        consumer,
        stream,
        schemas,
        in_flight: Vec::new(),
        released: Vec::new(),
        finished: BTreeSet::new(),
        ledger: Ledger::default(),
        stored: None,
    };
    for _ in 0..STEPS {
        run.step().await;
        run.ledger.check_commits(run.world);
        if run.world.change(run.ledger.last_handed_out()).await {
            run.ledger.check_commits(run.world);
            run.perhaps_commit_late();
        }
    }
    run.finish().await;
}

async fn start(
    world: &mut SeededWorld,
    from: Option<Checkpoint>,
    schemas: &Schemas,
) -> (Consumer, Stream) {
    let builder = world.consumer("acknowledged").await.auto_commit(world.rng.bool());
    let builder =
        builder.max_in_flight_per_partition(world.pick(&[1, 6, 1000])).start(Start::Earliest);
    // A job names its topics even while they are deleted.
    let mut partitions = BTreeSet::from_iter(world.partitions());
    partitions.extend(TOPICS.map(|(topic, _)| (topic, 0).into()));
    let mut consumer = builder.restore(from).assign(partitions).unwrap();
    if world.rng.u8(..3) == 0 {
        consumer.keep_acks();
    }
    let stream = consumer.stream().unwrap().deserialize(schemas.clone());
    (consumer, stream)
}

/// The offsets in a checkpoint, each with the log that a restore takes it to be of. Only the
/// checkpoint's text shows the leader epochs and the topic ids.
fn offsets_in<'a>(
    world: &'a SeededWorld,
    checkpoint: &'a Checkpoint,
) -> Vec<(&'a TopicPartition, &'a History, Stored)> {
    let text = String::from_utf8(checkpoint.to_bytes()).unwrap();
    let entry = |(partition, offset): (&'a TopicPartition, Option<i64>)| {
        let prefix = format!("partition {} {} ", partition.topic(), partition.partition());
        let line = text.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap();
        let field = |name| line.split(' ').skip_while(|word| *word != name).nth(1);
        let stored =
            Stored { offset: offset?, epoch: field("epoch").map(|it| it.parse().unwrap()) };
        let history = match field("topic-id") {
            None => world.histories.get(partition)?,
            Some(id) => {
                // The embedded broker counts its topics in the lower half of their ids.
                let incarnation = u128::from_str_radix(id, 16).unwrap() as u64;
                let found = world.incarnations(partition).find(|it| it.incarnation == incarnation);
                found.unwrap_or_else(|| panic!("{partition} never was in the topic of {line:?}"))
            }
        };
        Some((partition, history, stored))
    };
    checkpoint.offsets().filter_map(entry).collect()
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u8(..100) {
            0..35 => self.receive().await,
            35..38 => self.release(),
            38..60 => {
                let count = self.world.rng.usize(..=self.in_flight.len());
                self.acknowledge(count);
            }
            60..65 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            65..75 => self.world.write(),
            75 => self.world.clean(),
            76..84 => self.world.disturb(&[]),
            84..92 => self.take_checkpoint(),
            92..96 => {
                self.world.tell(format_args!("commit"));
                drop(self.consumer.commit());
            }
            96 => {
                // The ledger goes on holding it.
                let dropped = self.in_flight.pop();
                self.world.tell(format_args!("drop {dropped:?}"));
            }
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
                Ok(item) => {
                    let (parsed, record) = item.expect("the stream has ended").into_parts();
                    assert!(
                        parsed.is_ok(),
                        "{record:?} is taken for bad while its schema is missing"
                    );
                    self.take_in_hand(record);
                }
                Err(error) if error.kind() == ErrorKind::Unacknowledged => {
                    self.check_resume_offset(&error);
                }
                Err(error) => {
                    self.world.check_error(&error);
                    self.ledger.skip(self.world, &self.consumer.handle(), &error);
                }
            }
        }
    }

    /// A seek gives up all that is in flight, so the one that is advised must bring it all again.
    fn check_resume_offset(&self, error: &Error) {
        let (partition, resume) =
            (error.topic_partition().unwrap(), error.resume_offset().unwrap());
        for held in self.in_flight.iter().filter(|held| held.topic_partition() == partition) {
            let is_deleted = || self.world.is_deleted(self.world.origin(held.as_record()).0);
            assert!(held.offset() >= resume || is_deleted(), "a seek to {resume} passes {held:?}");
        }
    }

    fn release(&mut self) {
        self.world.rng.shuffle(&mut self.in_flight);
        let count = self.world.rng.usize(..=self.in_flight.len().min(4));
        for record in self.in_flight.drain(..count) {
            self.world.tell(format_args!("release {record:?}"));
            self.ledger.release(id_of(record.as_record()));
            self.released.push(record.as_record().to_copy());
            record.release();
        }
    }

    /// A released record comes again before any new one of its partition, unless its topic has gone.
    fn check_released_come_first(&mut self, record: &PendingRecord) {
        let id = id_of(record.as_record());
        if let Some(index) = self.released.iter().position(|it| id_of(it.as_record()) == id) {
            return drop(self.released.remove(index));
        }
        let overtaken = self.released.iter().find(|it| {
            it.topic_partition() == record.topic_partition()
                && !self.world.is_deleted(self.world.origin(it.as_record()).0)
        });
        assert!(overtaken.is_none(), "{record:?} comes before the released {overtaken:?}");
    }

    fn take_in_hand(&mut self, record: PendingRecord) {
        self.check_released_come_first(&record);
        self.ledger.hand_out(self.world, record.as_record());
        self.ledger.hold(id_of(record.as_record()));
        self.in_flight.push(record);
    }

    fn acknowledge(&mut self, count: usize) {
        self.world.rng.shuffle(&mut self.in_flight);
        for record in self.in_flight.drain(..count) {
            let (partition, offset) = (record.topic_partition().clone(), record.offset());
            let id = id_of(record.as_record());
            self.world.tell(format_args!("acknowledge {partition} {offset}, value {id}"));
            let is_new = self.finished.insert(id);
            assert!(
                is_new || self.world.is_rewritten(&partition),
                "{partition} gave {offset} twice"
            );
            self.ledger.finish(record.as_record());
            let copy = record.as_record().to_copy();
            let (history, written) = self.world.origin(copy.as_record());
            // Only a seek gives work up, but no commit can wait for a record of a deleted topic.
            assert!(
                record.ack() || self.world.is_deleted(history),
                "{partition} refuses to acknowledge value {id} at offset {offset}, which is {:?} ({})",
                written.fate,
                self.world.describe(history)
            );
        }
    }

    fn take_checkpoint(&mut self) {
        let checkpoint = self.consumer.checkpoint();
        self.world.tell(format_args!("{checkpoint:?}"));
        for (partition, history, stored) in offsets_in(self.world, &checkpoint) {
            let is_finished = |id| self.finished.contains(&id);
            if let Some(breach) =
                self.ledger.breach(self.world, partition, history, stored, is_finished)
            {
                panic!("{partition}: the checkpoint {breach}");
            }
        }
        if self.world.rng.bool() {
            self.world.tell(format_args!("commit the checkpoint"));
            drop(self.consumer.commit_checkpoint(&checkpoint));
        }
        self.stored = Some(checkpoint);
    }

    /// The log may have changed while the checkpoint was being stored.
    fn perhaps_commit_late(&mut self) {
        if let Some(stored) = self.stored.as_ref().filter(|_| self.world.changes.rng.u8(..4) == 0) {
            self.world.tell(format_args!("commit the stored checkpoint"));
            drop(self.consumer.commit_checkpoint(stored));
        }
    }

    async fn crash(&mut self) {
        self.world.tell(format_args!("crash"));
        let stored = self.stored.as_ref().map(|c| Checkpoint::from_bytes(&c.to_bytes()).unwrap());
        let mut covered = BTreeSet::new();
        for (_, history, offset) in stored.iter().flat_map(|it| offsets_in(self.world, it)) {
            covered
                .extend(history.written().filter(|it| history.passes(offset, it)).map(|it| it.id));
        }
        self.finished.retain(|id| covered.contains(id));
        (self.consumer, self.stream) = start(self.world, stored, &self.schemas).await;
        assert!(self.in_flight.drain(..).all(|late| !late.ack()));
        self.ledger.check_commits(self.world);
        self.ledger.release_all();
        self.released.clear();
    }

    /// Once the faults stop, everything is read and committed, and all memory is given back.
    async fn finish(mut self) {
        self.schemas.calm_down();
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|_| 0);
        // Records that were dropped come again only after a restore.
        self.take_checkpoint();
        self.crash().await;

        let deadline = Instant::now() + millis(600_000);
        while !self.is_read() {
            assert!(
                Instant::now() < deadline,
                "no progress, with {:?} owed\n{:#?}",
                self.ledger.owed(self.world),
                self.consumer.state()
            );
            self.receive().await;
            self.ledger.check_commits(self.world);
            self.acknowledge(self.in_flight.len());
        }
        // A start that was looked up counts only once the application has asked for more.
        let more = timeout(millis(400), self.stream.recv()).await;
        self.world.tell(format_args!("receive {more:?}"));
        match more {
            Ok(Ok(record)) => panic!("{record:?} comes after the end of every log"),
            Ok(Err(error)) => self.world.check_error(&error),
            Err(_) => {}
        }
        self.take_checkpoint();
        sleep(millis(1000)).await;
        assert_eq!(self.consumer.metrics().buffered_bytes(), 0);
        self.consumer.commit().await.unwrap();
        self.ledger.check_commits(self.world);
        for partition in self.world.histories.keys() {
            assert_eq!(self.world.commits(partition).last(), Some(&self.world.end(partition)));
        }
        self.world.check_close(self.consumer.close().await);
    }

    /// The restored checkpoint may be at the end of a log that has been replaced since.
    fn is_read(&self) -> bool {
        let checkpoint = self.consumer.checkpoint();
        let is_at_end = |(partition, at)| at == Some(self.world.end(partition));
        let is_done =
            |it: &Written| self.finished.contains(&it.id) || self.ledger.is_skipped(it.id);
        checkpoint.offsets().all(is_at_end)
            && self.world.histories.values().all(|history| history.due(0..i64::MAX).all(is_done))
    }
}
