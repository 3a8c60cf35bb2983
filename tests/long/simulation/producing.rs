//! A producer, idempotent or transactional, while brokers restart and topics are replaced.

use gracchus::{Producer, ProducerRecord, Recovery};
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Fault, Versions};
use tokio::time::{sleep, timeout};

use crate::sends::{Fate, Lane, Sends};
use crate::world::{SeededWorld, millis};

const STEPS: usize = 70;
/// The group's name, so that moves of its coordinator hit the producer.
const TRANSACTIONAL_ID: &str = crate::world::GROUP;
const MAX_MESSAGE_BYTES: usize = 1500;
const ERRORS: [(Api, i16); 13] = [
    (Api::Produce, NOT_LEADER_OR_FOLLOWER),
    (Api::Produce, NOT_LEADER_OR_FOLLOWER),
    (Api::Produce, NOT_ENOUGH_REPLICAS),
    (Api::Produce, NOT_ENOUGH_REPLICAS),
    (Api::Produce, REQUEST_TIMED_OUT),
    (Api::Produce, KAFKA_STORAGE_ERROR),
    (Api::Produce, CORRUPT_MESSAGE),
    (Api::Produce, TOPIC_AUTHORIZATION_FAILED),
    (Api::InitProducerId, COORDINATOR_LOAD_IN_PROGRESS),
    (Api::AddPartitionsToTxn, CONCURRENT_TRANSACTIONS),
    (Api::EndTxn, CONCURRENT_TRANSACTIONS),
    (Api::EndTxn, NOT_COORDINATOR),
    (Api::EndTxn, UNKNOWN_SERVER_ERROR),
];

struct Run<'a> {
    world: &'a mut SeededWorld,
    producer: Producer,
    transactional: bool,
    sends: Sends,
}

pub async fn scenario(world: &mut SeededWorld) {
    world.cluster.set_topic_config("a", "max.message.bytes", &MAX_MESSAGE_BYTES.to_string());
    let transactional = world.rng.bool() && world.versions != Versions::EventHubs;
    let producer = start(world, transactional).await;
    let mut run = Run { world, producer, transactional, sends: Sends::default() };
    for _ in 0..STEPS {
        run.step().await;
        run.world.change(None).await;
    }
    run.finish().await;
}

async fn start(world: &mut SeededWorld, transactional: bool) -> Producer {
    let builder = (world.client("producing").await.producer())
        .linger(millis(world.pick(&[0, 5, 200])))
        .batch_bytes(world.pick(&[1, 400, 1 << 20]))
        .memory_budget(world.pick(&[1, 8_000, 1 << 20, 1 << 20]))
        .delivery_timeout(millis(world.pick(&[1500, 6000, 30_000])))
        .batch_records(world.pick(&[2, usize::MAX, usize::MAX]))
        .auto_create_topics(false)
        .transaction_timeout(millis(900_000));
    let builder = match world.rng.u8(..3) {
        0 => builder.delivery_timeout_precision(millis(300)).max_retries(world.pick(&[0, 1, 3])),
        _ => builder,
    };
    let builder = builder
        .adaptive_partitioning(world.rng.u8(..4) > 0)
        .partition_availability_timeout(millis(world.pick(&[0, 20, 1000])))
        .rack(world.pick(&["rack-1", "rack-2", "elsewhere"]))
        .rack_aware_partitioning(world.rng.bool());
    if !transactional {
        return builder.build().unwrap();
    }
    let producer = builder.build_transactional(TRANSACTIONAL_ID).await.unwrap();
    producer.begin_transaction().unwrap();
    producer
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u16(..300) {
            0..110 => self.send_some().await,
            110..120 => {
                self.send_some().await;
                sleep(millis(self.world.pick(&[0, 6, 210]))).await;
                self.purge();
            }
            120..180 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            180..240 => self.world.disturb(&ERRORS),
            240..252 => {
                let fault = Fault::on(Api::Produce).skip(self.world.rng.usize(..4)).times(1);
                self.world.cluster.inject(fault.lose_reply());
            }
            252..262 => self.restart_behind_lost_replies().await,
            262..293 if self.transactional => {
                let commit = self.world.rng.u8(..3) > 0;
                self.end_transaction(commit).await;
            }
            262..293 => drop(timeout(millis(500), self.producer.flush()).await),
            293..299 => self.crash().await,
            _ => self.replace_cluster().await,
        }
    }

    fn purge(&mut self) {
        let (what, purge) = self.world.pick::<(_, fn(&Producer))>(&[
            ("the queue", Producer::purge_queued),
            ("what is in flight", Producer::purge_in_flight),
            ("all", Producer::purge_all),
        ]);
        self.world.tell(format_args!("purge {what}"));
        purge(&self.producer);
    }

    async fn send_some(&mut self) {
        let partition = self.world.any_partition();
        let (topic, kind) = (|| partition.topic().to_owned(), self.world.rng.u8(..4));
        for _ in 0..self.world.rng.u8(1..9) {
            let lane = match kind {
                0 => Lane::Key(topic(), [self.world.rng.u8(..6)]),
                1 => Lane::Keyless(topic(), self.sends.len()),
                _ => Lane::Partition(partition.clone()),
            };
            self.send(&self.producer.clone(), lane, 300).await;
        }
    }

    async fn send(&mut self, producer: &Producer, lane: Lane, patience: u64) {
        let oversized = patience < 1000 && self.world.rng.u8(..100) == 0;
        let len = if oversized { MAX_MESSAGE_BYTES } else { self.world.rng.usize(..300) };
        let value = self.sends.next_value(len);
        let record = match &lane {
            Lane::Partition(to) => ProducerRecord::to(to.topic()).partition(to.partition()),
            Lane::Key(topic, key) => ProducerRecord::to(topic).key(key),
            Lane::Keyless(topic, _) => ProducerRecord::to(topic),
        };
        let record = record.timestamp(self.world.timestamp());
        let record = record.value(&value);
        let sent = match patience < 1000 && self.world.rng.u8(..3) == 0 {
            true if self.world.rng.u8(..4) == 0 => {
                let since = tokio::time::Instant::now().into_std() - millis(1000);
                Ok(producer.try_send_since(record, since))
            }
            true => Ok(producer.try_send(record)),
            false => timeout(millis(patience), producer.send(record)).await,
        };
        self.world.tell(format_args!("send {} to {lane:?}: {sent:?}", self.sends.len()));
        self.sends.add(lane, sent.ok().and_then(Result::ok));
    }

    /// The first record is confirmed, so that those after it go out together.
    async fn restart_behind_lost_replies(&mut self) {
        let (producer, partition) = (self.producer.clone(), self.world.any_partition());
        for round in 0..self.world.rng.u8(3..8) {
            self.send(&producer, Lane::Partition(partition.clone()), 300).await;
            sleep(millis(210)).await;
            if round == 0 {
                self.world.lose_produce_replies();
            }
        }
        self.world.restart_in_place();
    }

    /// Does as the errors say. The only reason to give up here is a lost answer with a new epoch,
    /// which an old coordinator does not give again.
    async fn end_transaction(&mut self, mut commit: bool) -> Fate {
        loop {
            let producer = &self.producer;
            let ending = async {
                match commit {
                    true => producer.commit_transaction().await,
                    false => producer.abort_transaction().await,
                }
            };
            let outcome = timeout(millis(self.world.pick(&[1, 700, 60_000])), ending).await;
            self.world.tell(format_args!("end with commit {commit}: {outcome:?}"));
            match outcome.map(|outcome| outcome.map_err(|error| (error.recovery(), error))) {
                Ok(Ok(())) => break,
                Err(_cancelled) => {}
                Ok(Err((Some(Recovery::Retry), _))) => self.world.calm_down(),
                Ok(Err((Some(Recovery::Abort), _))) if commit => commit = false,
                Ok(Err((_, error)))
                    if !commit && error.to_string().contains("epoch was skipped") =>
                {
                    assert_eq!(self.world.versions, Versions::Kafka21);
                    self.crash().await;
                    return Fate::Aborted;
                }
                Ok(Err((_, error))) => panic!("{error:?}"),
            }
        }
        self.producer.begin_transaction().unwrap();
        let fate = if commit { Fate::Committed } else { Fate::Aborted };
        self.sends.end_transaction(fate);
        fate
    }

    /// Without transactions nothing orders the writes of two producers, so only those crash.
    async fn crash(&mut self) {
        if self.transactional {
            self.world.tell(format_args!("crash"));
            self.world.calm_down();
            self.producer = start(self.world, true).await;
            self.sends.end_transaction(Fate::Aborted);
        }
    }

    /// The successor gets the old producer's id, and writes first.
    async fn replace_cluster(&mut self) {
        self.world.replace_cluster();
        self.world.calm_down();
        self.sends.begin_cluster();
        let successor = start(self.world, self.transactional).await;
        let outdated = std::mem::replace(&mut self.producer, successor);
        for partition in self.world.partitions() {
            self.send(&self.producer.clone(), Lane::Partition(partition.clone()), 300).await;
            sleep(millis(210)).await;
            self.send(&outdated, Lane::Partition(partition), 300).await;
            self.sends.expect_last_to_fail();
        }
        sleep(millis(20_000)).await;
        let refusal = outdated.send(ProducerRecord::to("a")).await.unwrap_err();
        assert!(refusal.is_fatal() && refusal.to_string().contains("cluster"), "{refusal}");
    }

    async fn finish(mut self) {
        self.world.calm_down();
        self.world.bring_back_topic();
        sleep(millis(60_000)).await;
        if self.transactional {
            self.end_transaction(true).await;
        }
        // Without topic ids, it takes a refusal to learn that a topic is a new one.
        if self.transactional && self.world.versions == Versions::Kafka21 {
            for lane in self.world.partitions().into_iter().map(Lane::Partition) {
                self.send(&self.producer.clone(), lane, 60_000).await;
                self.end_transaction(true).await;
            }
        }
        // Whatever went before, every partition and every key takes records again.
        let keys = (0..6).map(|key| Lane::Key(self.world.any_partition().topic().into(), [key]));
        let keys = Vec::from_iter(keys);
        for lane in self.world.partitions().into_iter().map(Lane::Partition).chain(keys) {
            self.send(&self.producer.clone(), lane, 60_000).await;
            self.sends.expect_last_to_succeed();
        }
        if self.transactional {
            assert_eq!(self.end_transaction(true).await, Fate::Committed);
        }
        let _ = self.producer.close().await;
        self.sends.check(self.world, self.transactional).await;
    }
}
