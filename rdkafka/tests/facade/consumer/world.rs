//! A topic and a group to test on, and a context that writes down its callbacks.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, Statistics, TopicPartitionList};

use crate::support::*;

pub const MOMENT: Duration = Duration::from_millis(10);
/// Long enough for a fetch to bring whatever should not come.
pub const WHILE: Duration = Duration::from_millis(400);

/// Makes two tests of each function: one on the embedded broker, and one on real Kafka.
macro_rules! on_both {
    ($($name:ident),+ $(,)?) => {
        mod embedded {
            $(#[test]
            fn $name() {
                super::$name(super::World::embedded);
            })+
        }
        mod real {
            $(#[test]
            #[ignore = "needs Kafka: run tests/run"]
            fn $name() {
                super::$name(super::World::real);
            })+
        }
    };
}
pub(crate) use on_both;

/// It takes the number of records to put in each partition.
pub type NewWorld = fn(&[usize]) -> World;

pub struct World {
    pub topic: String,
    pub group: String,
    base: ClientConfig,
    broker: Option<Embedded>,
}

impl World {
    pub fn embedded(records: &[usize]) -> Self {
        let broker = Embedded::start(1);
        broker.create_topic("orders", records.len() as i32);
        let (topic, group) = ("orders".into(), "billing".into());
        Self { topic, group, base: broker.config(), broker: Some(broker) }.filled(records)
    }

    pub fn real(records: &[usize]) -> Self {
        let (topic, group) = (new_topic(records.len() as i32), unique("group"));
        Self { topic, group, base: kafka(), broker: None }.filled(records)
    }

    fn filled(self, records: &[usize]) -> Self {
        (0..).zip(records).for_each(|(partition, count)| self.fill(partition, *count));
        self
    }

    pub fn broker(&self) -> &Embedded {
        self.broker.as_ref().unwrap()
    }

    pub fn fill(&self, partition: i32, count: usize) {
        match &self.broker {
            _ if count == 0 => {}
            Some(broker) => _ = broker.append(&self.topic, partition, vec!["value"; count]),
            None => {
                let producer: BaseProducer = self.base.create().unwrap();
                for _ in 0..count {
                    let record = BaseRecord::<(), _>::to(&self.topic).payload("value");
                    producer.send(record.partition(partition)).unwrap();
                }
                producer.flush(PATIENCE).unwrap();
            }
        }
    }

    pub fn config(&self, settings: &[(&str, &str)]) -> ClientConfig {
        let mut config = self.base.clone();
        config.set("group.id", &self.group).set("auto.offset.reset", "earliest");
        config.set("fetch.wait.max.ms", "20").set("auto.commit.interval.ms", "600000");
        if !settings.contains(&("group.protocol", "consumer")) {
            config.set("heartbeat.interval.ms", "100");
        }
        config.extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        config
    }

    pub fn consumer(&self, settings: &[(&str, &str)]) -> Watched {
        self.config(settings).create_with_context(Diary::default()).unwrap()
    }

    pub fn member(&self, settings: &[(&str, &str)]) -> Watched {
        let consumer = self.consumer(settings);
        consumer.subscribe(&[&self.topic]).unwrap();
        consumer
    }

    /// A consumer that is assigned these partitions at these offsets.
    pub fn reader(&self, at: &[(i32, Offset)], settings: &[(&str, &str)]) -> Watched {
        let consumer = self.consumer(settings);
        consumer.assign(&self.list(at)).unwrap();
        consumer
    }

    pub fn list(&self, at: &[(i32, Offset)]) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in at {
            list.add_partition_offset(&self.topic, *partition, *offset).unwrap();
        }
        list
    }

    pub fn committed(&self, partition: i32) -> Offset {
        let list = self.list(&[(partition, Offset::Invalid)]);
        offsets(&self.consumer(&[]).committed_offsets(list, PATIENCE).unwrap())[0]
    }
}

pub fn offsets(list: &TopicPartitionList) -> Vec<Offset> {
    list.elements().iter().map(|element| element.offset()).collect()
}

pub fn numbers(list: &TopicPartitionList) -> Vec<i32> {
    let mut numbers = Vec::from_iter(list.elements().iter().map(|element| element.partition()));
    numbers.sort_unstable();
    numbers
}

pub type Watched = BaseConsumer<Diary>;

#[derive(Default)]
pub struct Diary {
    lines: Mutex<Vec<String>>,
    pub threads: Mutex<Vec<ThreadId>>,
    pub errors: Mutex<Vec<RDKafkaErrorCode>>,
    pub statistics: Mutex<Option<Statistics>>,
}

impl Diary {
    pub fn write(&self, line: String) {
        self.lines.lock().unwrap().push(line);
        self.threads.lock().unwrap().push(thread::current().id());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.lines.lock().unwrap())
    }

    pub fn has(&self, start: &str) -> bool {
        self.lines.lock().unwrap().iter().any(|line| line.starts_with(start))
    }
}

impl ClientContext for Diary {
    fn error(&self, error: KafkaError, _: &str) {
        self.errors.lock().unwrap().extend(error.rdkafka_error_code());
    }

    fn stats(&self, statistics: Statistics) {
        *self.statistics.lock().unwrap() = Some(statistics);
    }
}

impl ConsumerContext for Diary {
    /// Each line has the step, its partitions, and how many are assigned before it.
    fn pre_rebalance(&self, consumer: &Watched, rebalance: &Rebalance<'_>) {
        let (step, list) = match rebalance {
            Rebalance::Assign(list) => ("assign", list),
            Rebalance::Revoke(list) if consumer.assignment_lost() => ("lose", list),
            Rebalance::Revoke(list) => ("revoke", list),
            Rebalance::Error(error) => panic!("{error}"),
        };
        let had = consumer.assignment().unwrap().count();
        self.write(format!("{step} {} with {had}", list.count()));
    }

    fn commit_callback(&self, result: KafkaResult<()>, list: &TopicPartitionList) {
        self.write(format!("commit {:?} {:?}", result.map_err(code), offsets(list)));
    }
}

pub fn code(error: KafkaError) -> RDKafkaErrorCode {
    error.rdkafka_error_code().unwrap()
}

/// The partition and offset of the next message, or the next error.
#[track_caller]
pub fn next<C: ConsumerContext>(consumer: &BaseConsumer<C>) -> KafkaResult<(i32, i64)> {
    let began = Instant::now();
    loop {
        assert!(began.elapsed() < PATIENCE, "nothing came");
        if let Some(result) = consumer.poll(MOMENT) {
            return result.map(|message| (message.partition(), message.offset()));
        }
    }
}

#[track_caller]
pub fn read<C: ConsumerContext>(consumer: &BaseConsumer<C>, count: usize) -> Read {
    let mut read = Read::new();
    for _ in 0..count {
        let (partition, offset) = next(consumer).unwrap();
        read.entry(partition).or_default().push(offset);
    }
    read
}

/// The offsets of each partition, in the order in which they came.
pub type Read = BTreeMap<i32, Vec<i64>>;

pub fn ranges<const N: usize>(ranges: [(i32, std::ops::Range<i64>); N]) -> Read {
    ranges.into_iter().map(|(partition, range)| (partition, range.collect())).collect()
}

/// Polls until `is_done`, and expects no message or error meanwhile.
#[track_caller]
pub fn poll_until<C: ConsumerContext>(all: &[&BaseConsumer<C>], mut is_done: impl FnMut() -> bool) {
    wait_until(|| {
        for consumer in all {
            let polled = consumer.poll(MOMENT);
            assert!(polled.is_none(), "{polled:?}");
        }
        is_done()
    });
}

#[track_caller]
pub fn assert_quiet<C: ConsumerContext>(consumer: &BaseConsumer<C>) {
    let began = Instant::now();
    poll_until(&[consumer], || began.elapsed() > WHILE);
}

pub fn count<C: ConsumerContext>(consumer: &BaseConsumer<C>) -> usize {
    consumer.assignment().unwrap().count()
}
