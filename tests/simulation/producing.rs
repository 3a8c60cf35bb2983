//! A producer, idempotent or transactional, whose every outcome is checked against the logs.

use std::collections::BTreeMap;

use gracchus::{Delivery, Error, Producer, ProducerRecord, Recovery, TopicPartition};
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Fault, Versions};
use tokio::time::{sleep, timeout};

use crate::world::{World, millis};

const STEPS: usize = 70;
/// The group's name, so that moves of its coordinator hit the producer.
const TRANSACTIONAL_ID: &str = crate::world::GROUP;
const MAX_MESSAGE_BYTES: usize = 1500;
const ERRORS: [(Api, i16); 12] = [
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
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fate {
    Committed,
    Aborted,
}

struct Send {
    partition: TopicPartition,
    /// `None` if it was refused or cancelled.
    delivery: Option<Delivery>,
    /// `None` outside transactions, and until its own has ended.
    fate: Option<Fate>,
}

struct Run<'a> {
    world: &'a mut World,
    producer: Producer,
    transactional: bool,
    /// A record's key is its place here.
    sends: Vec<Send>,
}

pub async fn scenario(world: &mut World) {
    world.end_transactions();
    let starts: BTreeMap<_, _> =
        world.partitions().into_iter().map(|p| (p.clone(), world.end(&p))).collect();
    world.cluster.set_topic_config("a", "max.message.bytes", &MAX_MESSAGE_BYTES.to_string());
    let transactional = world.rng.bool() && world.versions != Versions::EventHubs;
    let producer = start(world, transactional).await;
    let mut run = Run { world, producer, transactional, sends: Vec::new() };
    for _ in 0..STEPS {
        run.step().await;
    }
    run.finish(&starts).await;
}

async fn start(world: &mut World, transactional: bool) -> Producer {
    let builder = (world.client("producing").await.producer())
        .linger(millis(world.pick(&[0, 5, 200])))
        .batch_bytes(world.pick(&[1, 400, 1 << 20]))
        .memory_budget(world.pick(&[1, 8_000, 1 << 20, 1 << 20]))
        .delivery_timeout(millis(world.pick(&[1500, 6000, 30_000])))
        .transaction_timeout(millis(900_000));
    if !transactional {
        return builder.build().unwrap();
    }
    let producer = builder.build_transactional(TRANSACTIONAL_ID).await.unwrap();
    producer.begin_transaction().unwrap();
    producer
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u8(..100) {
            0..42 => {
                let partition = self.world.any_partition();
                for _ in 0..self.world.rng.u8(1..9) {
                    self.send(partition.clone()).await;
                }
            }
            42..62 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            62..84 => self.world.disturb(&ERRORS),
            84..88 => {
                let fault = Fault::on(Api::Produce).skip(self.world.rng.usize(..4)).times(1);
                self.world.cluster.inject(fault.lose_reply());
            }
            88..98 if self.transactional => {
                let commit = self.world.rng.u8(..3) > 0;
                self.end_transaction(commit).await;
            }
            88..98 => drop(timeout(millis(500), self.producer.flush()).await),
            _ => self.crash().await,
        }
    }

    async fn send(&mut self, partition: TopicPartition) {
        let key = self.sends.len().to_be_bytes();
        let oversized = self.world.rng.u8(..100) == 0;
        let value =
            vec![0; if oversized { MAX_MESSAGE_BYTES } else { self.world.rng.usize(..300) }];
        let record = ProducerRecord::to(partition.topic()).partition(partition.partition());
        let sending = timeout(millis(300), self.producer.send(record.key(&key).value(&value)));
        let delivery = sending.await.ok().and_then(Result::ok);
        self.world.tell(format_args!("send {} to {partition}: {delivery:?}", self.sends.len()));
        self.sends.push(Send { partition, delivery, fate: None });
    }

    /// Does as the errors say. None of the faults here is a reason to give up.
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
                Ok(Err((_, error))) => panic!("{error:?}"),
            }
        }
        self.producer.begin_transaction().unwrap();
        self.seal(if commit { Fate::Committed } else { Fate::Aborted })
    }

    fn seal(&mut self, fate: Fate) -> Fate {
        for send in &mut self.sends {
            send.fate.get_or_insert(fate);
        }
        fate
    }

    /// Without transactions nothing orders the writes of two producers, so only those crash.
    async fn crash(&mut self) {
        if self.transactional {
            self.world.tell(format_args!("crash"));
            self.world.calm_down();
            self.producer = start(self.world, true).await;
            self.seal(Fate::Aborted);
        }
    }

    async fn finish(mut self, starts: &BTreeMap<TopicPartition, i64>) {
        self.world.calm_down();
        sleep(millis(60_000)).await;
        if self.transactional {
            self.end_transaction(true).await;
        }
        // Whatever went before, every partition takes records again.
        let first_calm = self.sends.len();
        for partition in self.world.partitions() {
            let key = self.sends.len().to_be_bytes();
            let record = ProducerRecord::to(partition.topic()).partition(partition.partition());
            let delivery = Some(self.producer.send(record.key(&key)).await.unwrap());
            self.sends.push(Send { partition, delivery, fate: None });
        }
        if self.transactional {
            assert_eq!(self.end_transaction(true).await, Fate::Committed);
        }
        let _ = self.producer.close().await;

        let logs = read_logs(self.world, starts);
        for (id, Send { partition, delivery, fate }) in self.sends.into_iter().enumerate() {
            let outcome = match delivery {
                Some(delivery) => Some(delivery.await),
                None => None,
            };
            let found = logs.get(&id);
            let story = format!("send {id}: {outcome:?}, {fate:?}, found at {found:?}");
            assert!(id < first_calm || matches!(outcome, Some(Ok(_))), "{story}");
            if let Some((place, _, aborted)) = found {
                assert_eq!((place, *aborted), (&partition, fate == Some(Fate::Aborted)), "{story}");
            }
            let found = found.map(|(_, offset, _)| *offset);
            match outcome {
                Some(Ok(written)) => {
                    assert!(found.is_some() && found == written.offset(), "{story}")
                }
                Some(Err(error)) => check_failure(&error, fate, found, &story),
                None => assert_eq!(found, None, "{story}"),
            }
        }
    }
}

fn check_failure(error: &Error, fate: Option<Fate>, found: Option<i64>, story: &str) {
    assert_ne!(fate, Some(Fate::Committed), "{story}");
    assert!(found.is_none() || error.may_be_written(), "{story}");
}

/// Where each send is and whether it is aborted, given that none is repeated or out of order.
fn read_logs(
    world: &World,
    starts: &BTreeMap<TopicPartition, i64>,
) -> BTreeMap<usize, (TopicPartition, i64, bool)> {
    let mut found = BTreeMap::new();
    for (partition, &start) in starts {
        let mut last = None;
        let records = world.cluster.records(partition.topic(), partition.partition());
        for record in records.into_iter().filter(|record| record.offset >= start) {
            let id = usize::from_be_bytes(record.key.unwrap().try_into().unwrap());
            assert!(last < Some(id), "{partition} has send {id} after {last:?}");
            last = Some(id);
            found.insert(id, (partition.clone(), record.offset, record.aborted));
        }
    }
    found
}
