//! The three nodes that `../run` has started.

use std::env;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

/// How long anything that is bound to happen may take on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const MOMENT: Duration = Duration::from_millis(20);

pub fn config(settings: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", env::var("KAFKA_BOOTSTRAP_SERVERS").unwrap());
    for &(key, value) in settings {
        config.set(key, value);
    }
    config
}

/// Runs `tests/cluster/kafka`, as in `kill 1`.
pub fn order(words: &str) {
    let mut script = Command::new("tests/cluster/kafka");
    assert!(script.args(words.split(' ')).stdout(Stdio::null()).status().unwrap().success());
}

/// Creates a topic with a replica on each node. Its name also serves as a group's.
pub fn new_topic(partitions: i32) -> String {
    let name = format!("twins-{:016x}", fastrand::u64(..));
    let admin: AdminClient<_> = config(&[]).create().unwrap();
    let topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(3));
    let options = AdminOptions::new().operation_timeout(Some(PATIENCE));
    assert_eq!(block_on(admin.create_topics([&topic], &options)).unwrap(), [Ok(name.clone())]);
    for partition in 0..partitions {
        let second = Duration::from_secs(1);
        wait_for("a leader", || admin.inner().fetch_watermarks(&name, partition, second).is_ok());
    }
    name
}

pub fn all_of(topic: &str, partitions: i32, offset: Offset) -> TopicPartitionList {
    (0..partitions).map(|partition| (topic.to_owned(), partition, offset)).collect()
}

/// What the group `group` has committed for each partition.
pub fn committed(group: &str, topic: &str, partitions: i32) -> Vec<Offset> {
    let consumer: BaseConsumer = config(&[("group.id", group)]).create().unwrap();
    let asked = all_of(topic, partitions, Offset::Invalid);
    let answer = consumer.committed_offsets(asked, PATIENCE).unwrap();
    answer.elements().iter().map(|element| element.offset()).collect()
}

/// The values of each partition, as far as a consumer with these settings can read.
pub fn contents(topic: &str, partitions: i32, settings: &[(&str, &str)]) -> Vec<Vec<String>> {
    let own = [("group.id", "reader"), ("enable.auto.commit", "false")];
    let mut config = config(&[&own, settings].concat());
    let consumer: BaseConsumer = config.set("enable.partition.eof", "true").create().unwrap();
    consumer.assign(&all_of(topic, partitions, Offset::Beginning)).unwrap();
    let mut values = vec![Vec::new(); partitions as usize];
    let mut unfinished: Vec<_> = (0..partitions).collect();
    let began = Instant::now();
    while !unfinished.is_empty() {
        assert!(began.elapsed() < PATIENCE, "partitions {unfinished:?} do not end");
        match consumer.poll(MOMENT) {
            Some(Ok(message)) => values[message.partition() as usize].push(text_of(&message)),
            Some(Err(KafkaError::PartitionEOF(ended))) => unfinished.retain(|&id| id != ended),
            Some(Err(error)) => eprintln!("{error}"),
            None => {}
        }
    }
    values
}

pub fn text_of(message: &impl Message) -> String {
    message.payload_view::<str>().unwrap().unwrap().to_owned()
}

/// An error by its variant and code, since each crate has its own words for people.
pub fn name_of(error: &KafkaError) -> String {
    match error {
        KafkaError::MessageProduction(code) => format!("MessageProduction({code:?})"),
        KafkaError::Flush(code) => format!("Flush({code:?})"),
        other => other.to_string(),
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[track_caller]
pub fn wait_for(what: &str, mut is_there: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_there() {
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(MOMENT);
    }
}
