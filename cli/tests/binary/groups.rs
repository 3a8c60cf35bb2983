//! `--group --assign` commits exactly what was written out, however the read ends.

use std::io::{BufRead, BufReader, PipeReader, Read};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::kafka::{
    bytes, command, java, numbers, produce, run, sorted, start, topic_with_sequence, unique_name,
};
use crate::process::{Lines, NO_PERIODIC_COMMITS, Running, eventually, fill_a_pipe, unread_bytes};

/// A fresh group on a topic, as the Java consumer sees it.
struct Group {
    name: String,
    topic: String,
}

impl Group {
    fn on(topic: String) -> Self {
        let name = unique_name();
        let configs = json!({"group.id": name, "enable.auto.commit": "false", "auto.offset.reset": "earliest"});
        java("consumer_open", json!({"name": name, "configs": configs}));
        Self { name, topic }
    }

    fn consume(&self, flags: &str) -> String {
        format!("consume {} --group {} --assign {flags}", self.topic, self.name)
    }

    fn committed(&self, partition: u32) -> Option<u64> {
        let partitions = json!([{"topic": self.topic, "partition": partition}]);
        java("consumer_committed", json!({"name": self.name, "partitions": partitions}))[0]["offset"]
            .as_u64()
    }

    fn fill_a_pipe(&self, flags: &str) -> (Running, PipeReader) {
        fill_a_pipe(command(&self.consume(flags)))
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn runs_with_a_count_add_up_to_each_record_once() {
    let group = Group::on(topic_with_sequence(3, 300, 1));
    let mut seen = Vec::new();
    for count in [7, 150, 1, 142] {
        seen.extend(numbers(run(&group.consume(&format!("--count {count}"))).quietly()));
        for partition in 0..3 {
            let printed = seen.iter().filter(|&&i| i % 3 == u64::from(partition)).count() as u64;
            assert_eq!(group.committed(partition), (printed > 0).then_some(printed));
        }
    }
    assert_eq!(sorted(seen), Vec::from_iter(0..300));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn resumes_from_java_unless_told_otherwise() {
    let group = Group::on(topic_with_sequence(1, 10, 1));
    let offsets = json!([{"topic": group.topic, "partition": 0, "offset": 6}]);
    java("consumer_commit", json!({"name": group.name, "offsets": offsets}));

    assert_eq!(run(&group.consume("--count 1 -X enable.auto.commit=false")).quietly(), ["6"]);
    assert_eq!(group.committed(0), Some(6));
    assert_eq!(run(&group.consume("--count 1 --from earliest")).quietly(), ["0"]);
    assert_eq!(group.committed(0), Some(1));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_signal_commits_and_exits_0() {
    let topic = topic_with_sequence(1, 5, 1);
    for signal in [Signal::INT, Signal::TERM] {
        let group = Group::on(topic.clone());
        let mut running = start(&group.consume(NO_PERIODIC_COMMITS));
        assert_eq!(running.stdout.nth(4).unwrap(), "4");
        running.signal(signal);
        running.wait().quietly();
        assert_eq!(group.committed(0), Some(5));
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_full_pipe_commits_only_the_lines_that_it_took() {
    const LINE: u64 = 100;
    let topic = topic_with_sequence(1, 30_000, LINE as u32 - 1);

    let signalled = Group::on(topic.clone());
    let (running, pipe) = signalled.fill_a_pipe(NO_PERIODIC_COMMITS);
    running.signal(Signal::TERM);
    running.wait().quietly();
    let printed = numbers(Lines::of(pipe));
    assert_eq!(printed, Vec::from_iter(0..signalled.committed(0).unwrap()));

    let closed = Group::on(topic.clone());
    let (running, pipe) = closed.fill_a_pipe(NO_PERIODIC_COMMITS);
    let lines = unread_bytes(&pipe) / LINE;
    drop(pipe);
    running.wait().quietly();
    assert_eq!(closed.committed(0), Some(lines));

    let periodic = Group::on(topic);
    let (_running, mut pipe) = periodic.fill_a_pipe("");
    pipe.read_exact(&mut [0; 500 * LINE as usize]).unwrap();
    eventually("a commit while the pipe is full", || {
        (periodic.committed(0) == Some(500 + unread_bytes(&pipe) / LINE)).then_some(())
    });
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_slow_reader_gets_no_line_after_the_last_commit() {
    let group = Group::on(topic_with_sequence(1, 30_000, 99));
    let (running, pipe) = group.fill_a_pipe("");
    running.signal(Signal::INT);
    let lines = BufReader::new(pipe).lines();
    let printed = lines.inspect(|_| std::thread::sleep(Duration::from_micros(200))).count();
    running.wait().quietly();
    assert_eq!(group.committed(0), Some(printed as u64));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_full_disk_fails_and_commits_nothing() {
    let group = Group::on(topic_with_sequence(1, 5, 1));
    let mut command = command(&group.consume("--count 5"));
    command.stdout(std::fs::File::options().write(true).open("/dev/full").unwrap());
    Running::start(command).wait().assert_says(1, &["standard output"]);
    assert_eq!(group.committed(0), None);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn an_unreadable_batch_fails_after_committing_the_records_before_it() {
    let group = Group::on(topic_with_sequence(1, 3, 1));
    let (records, configs) =
        (json!([{"value": bytes([b'x'; 100_000])}]), json!({"compression.type": "gzip"}));
    java("produce", json!({"topic": group.topic, "records": records, "configs": configs}));
    produce(&group.topic, json!([{"value": bytes("after")}]));
    let limit = "-X max.decompressed.bytes=10000";

    let ended = run(&group.consume(limit));
    ended.assert_says(1, &[&group.topic, "--from 0:4"]);
    assert_eq!(ended.stdout, ["0", "1", "2"]);
    assert_eq!(group.committed(0), Some(3));
    assert_eq!(run(&group.consume(&format!("{limit} --from 0:4 --count 1"))).quietly(), ["after"]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_group_with_live_members_refuses_the_commit() {
    let group = Group::on(topic_with_sequence(1, 3, 1));
    java("consumer_subscribe", json!({"name": group.name, "topics": [group.topic]}));
    java("consumer_poll", json!({"name": group.name, "count": 1}));
    for flags in ["--count 1", "-X auto.commit.interval.ms=50"] {
        run(&group.consume(flags)).assert_says(1, &["cannot commit", &group.name]);
    }
    java("consumer_close", json!({"name": group.name}));
}
