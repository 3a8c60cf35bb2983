//! A group's member in a process of its own, so that either crate can play it.
//!
//! It prints a line for each thing that it sees. It commits at each line of its input, and drops its
//! consumer when that ends.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::{self, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rdkafka::consumer::{
    BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance, StreamConsumer,
};
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientContext, TopicPartitionList};

use super::cluster::{MOMENT, PATIENCE, config, text_of, wait_for};

/// The scenario's end of a member.
pub struct Member {
    process: Child,
    lines: Arc<Mutex<Vec<String>>>,
    listener: Option<JoinHandle<()>>,
}

impl Member {
    /// `way` is `poll` or `stream`.
    pub fn start(program: &str, way: &str, protocol: &str, topic: &str) -> Self {
        let mut command = Command::new(program);
        command.args(["member", way, protocol, topic]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let lines = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&lines);
        let listen =
            move || output.lines().for_each(|line| heard.lock().unwrap().push(line.unwrap()));
        Self { process, lines, listener: Some(thread::spawn(listen)) }
    }

    /// The rest of each line that starts with `word`.
    pub fn said(&self, word: &str) -> Vec<String> {
        let lines = self.lines.lock().unwrap();
        lines.iter().filter_map(|line| Some(line.strip_prefix(word)?.trim().to_owned())).collect()
    }

    pub fn records(&self) -> Vec<usize> {
        self.said("record").iter().map(|number| number.parse().unwrap()).collect()
    }

    pub fn holding(&self) -> usize {
        self.said("holding").last().map_or(0, |count| count.parse().unwrap())
    }

    pub fn commit(&mut self) {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
    }

    pub fn leave(&mut self) {
        self.process.stdin = None;
        wait_for("a member to end", || self.process.try_wait().unwrap().is_some());
        assert!(self.process.wait().unwrap().success());
        self.listener.take().unwrap().join().unwrap();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn run(way: &str, protocol: &str, topic: &str) {
    let mut config = config(&[("group.id", topic), ("auto.offset.reset", "earliest")]);
    match protocol {
        "eager" => config.set("heartbeat.interval.ms", "200"),
        "cooperative" => config
            .set("heartbeat.interval.ms", "200")
            .set("partition.assignment.strategy", "cooperative-sticky"),
        "kip-848" => config.set("group.protocol", "consumer"),
        _ => panic!("no protocol '{protocol}'"),
    };
    if way == "poll" {
        // Only giving up a partition will commit it.
        config.set("auto.commit.interval.ms", "3600000");
        let consumer: BaseConsumer<_> = config.create_with_context(Witness).unwrap();
        serve(&consumer, topic, || consumer.poll(MOMENT).iter().for_each(tell));
    } else {
        // When it stores offsets by itself, the real crate loses records as members leave.
        config.set("enable.auto.offset.store", "false").set("auto.commit.interval.ms", "300");
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _inside = runtime.enter();
        let consumer: StreamConsumer<_> = config.create_with_context(Witness).unwrap();
        let next = || runtime.block_on(tokio::time::timeout(MOMENT, consumer.recv()));
        serve(&consumer, topic, || {
            let Ok(polled) = next() else { return };
            tell(&polled);
            if let Ok(message) = polled {
                consumer.store_offset_from_message(&message).unwrap_or_else(|no| eprintln!("{no}"));
            }
        });
    }
}

fn serve(consumer: &impl Consumer<Witness>, topic: &str, poll: impl Fn()) {
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().for_each(move |_| sender.send(()).unwrap());
        // A member that hangs must not outlive its scenario.
        thread::sleep(PATIENCE);
        process::exit(1);
    });
    consumer.subscribe(&[topic]).unwrap();
    loop {
        match orders.try_recv() {
            Ok(()) => consumer.commit_consumer_state(CommitMode::Async).unwrap(),
            Err(TryRecvError::Empty) => poll(),
            Err(TryRecvError::Disconnected) => return println!("event dropping"),
        }
    }
}

fn tell(polled: &KafkaResult<BorrowedMessage<'_>>) {
    match polled {
        Ok(message) => println!("record {}", text_of(message)),
        Err(error) => println!("error {error}"),
    }
}

struct Witness;

impl ClientContext for Witness {}

impl ConsumerContext for Witness {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let held = consumer.assignment().unwrap().count();
        println!("event before {}, with {held}, on {}", describe(rebalance), this_thread());
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let held = consumer.assignment().unwrap().count();
        println!("event after {}, with {held}, on {}", describe(rebalance), this_thread());
        println!("holding {held}");
    }

    fn commit_callback(&self, result: KafkaResult<()>, offsets: &TopicPartitionList) {
        let mut offsets: Vec<_> = offsets.elements().iter().map(|one| one.offset()).collect();
        offsets.sort_by_key(|offset| offset.to_raw());
        println!("event commit {result:?} of {offsets:?}, on {}", this_thread());
    }
}

/// Which partitions a member gets is not guaranteed, but how many is.
fn describe(rebalance: &Rebalance<'_>) -> String {
    match rebalance {
        Rebalance::Assign(partitions) => format!("gaining {}", partitions.count()),
        Rebalance::Revoke(partitions) => format!("giving up {}", partitions.count()),
        Rebalance::Error(error) => error.to_string(),
    }
}

fn this_thread() -> String {
    thread::current().name().unwrap_or("another thread").to_owned()
}
