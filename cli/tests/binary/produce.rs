//! `produce`, judged by what `consume` then prints.

use std::io::Write;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::embedded::{Broker, TOPIC};
use crate::kafka::{self, bytes};
use crate::process::{Ended, Running, eventually, unread_bytes};

const RECORDS: [&str; 3] = [
    r#"{"topic":"orders","partition":0,"offset":0,"timestamp":1700000000000,"key":"ké","value":{"base64":"/wA="},"headers":[["trace","a"],["trace",null]]}"#,
    r#"{"topic":"orders","partition":0,"offset":1,"timestamp":null,"key":"","value":null,"headers":[]}"#,
    r#"{"topic":"orders","partition":1,"offset":0,"timestamp":0,"key":null,"value":" a\r\n","headers":[]}"#,
];

fn produce(broker: &Broker, flags: &str, input: impl Into<Vec<u8>>) -> Ended {
    Running::with_input(broker.gracchus(&format!("produce {TOPIC} {flags}")), input).wait()
}

fn values(broker: &Broker) -> Vec<String> {
    broker.read("--until end").quietly()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

fn await_records(broker: &Broker, count: i64) {
    eventually("the records", || (broker.end_offset(TOPIC, 0) == count).then_some(()));
}

#[test]
fn each_line_is_a_value_however_the_file_was_saved() {
    for input in ["a\n\n b \n", "a\r\n\r\n b \r\n", "\u{feff}a\n\n b \n", "a\n\n b "] {
        let broker = Broker::start(1);
        assert!(produce(&broker, "", input).quietly().is_empty());
        assert_eq!(values(&broker), ["a", "", " b "], "{input:?}");
    }
}

#[test]
fn json_comes_back_as_it_went_in() {
    let untidy = format!("\u{feff} {}\t", RECORDS.join(" \r\n\r\n \t\r\n  "));
    for (input, flags) in [
        (RECORDS.join("\n") + "\n", "-X compression.type=zstd"),
        (untidy, "-X request.required.acks=1"),
    ] {
        let broker = Broker::start(2);
        produce(&broker, &format!("--json {flags}"), input).quietly();
        assert_eq!(sorted(broker.read("--until end --json").quietly()), RECORDS);
    }
}

#[test]
fn an_array_or_indented_objects_give_the_same_records() {
    let records = RECORDS.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let array = Value::from(records.to_vec());
    let saved_on_windows = format!("\u{feff}\n{array:#}\n").replace('\n', "\r\n");
    let indented = String::from_iter(records.iter().map(|record| format!("{record:#}\n")));
    for input in [array.to_string(), saved_on_windows, indented] {
        let broker = Broker::start(2);
        produce(&broker, "--json", input).quietly();
        assert_eq!(sorted(broker.read("--until end --json").quietly()), RECORDS);
    }
}

#[test]
fn an_array_may_be_longer_than_a_line_and_its_faults_are_named() {
    let broker = Broker::start(1);
    let input =
        format!(r#"[{}{{"vaule":"b"}},{{"value":"c"}},{{"val"#, r#"{"value":"a"},"#.repeat(9000));
    let phrases = ["line 1, record 9001: field \"vaule\"", "cut off", "9001 acknowledged, 2 not"];
    produce(&broker, "--json -X max.request.size=10000", input).assert_says(1, &phrases);

    let ended = produce(&broker, "--json", "[{\"value\":\"d\"},\n7,\n{\"value\":\"e\"}]");
    ended.assert_says(1, &["line 2: expected an object; the rest", "1 acknowledged, 1 not"]);
    assert_eq!(values(&broker)[8999..], ["a", "c", "d"]);
}

#[test]
fn a_whole_number_may_be_spelled_in_any_way() {
    let broker = Broker::start(2);
    let numbers = ["1", "1.0", "1e0", r#""1""#, r#"" 1.0 ""#];
    let input = numbers.map(|one| format!(r#"{{"partition":{one},"timestamp":{one}}}"#));
    produce(&broker, "--json", input.join("\n")).quietly();
    assert_eq!(broker.read(r"--until end -f %p:%T\n").quietly(), ["1:1"; 5]);
}

#[test]
fn a_timestamp_in_another_unit_is_written_as_given_with_one_warning() {
    let broker = Broker::start(1);
    let times = ["1700000000000", "1700000000", "1700000001", "1700000000000000"];
    let ended =
        produce(&broker, "--json", times.map(|at| format!(r#"{{"timestamp":{at}}}"#)).join("\n"));
    ended.assert_says(0, &["warning: line 2: ", "epoch seconds", "line 4: ", "epoch microseconds"]);
    assert_eq!(ended.stderr.lines().count(), 2);
    assert_eq!(broker.read(r"--until end -f %T\n").quietly(), times);
}

#[test]
fn a_header_name_of_any_bytes_is_kept_and_the_flag_adds_its_headers_last() {
    let broker = Broker::start(1);
    produce(&broker, "--json -H b=2", r#"{"headers":[[{"base64":"/w=="},"1"]]}"#).quietly();
    let line = broker.read("--until end --json").quietly().concat();
    assert!(line.ends_with(r#""headers":[[{"base64":"/w=="},"1"],["b","2"]]}"#), "{line}");
    produce(&broker, "--json", b"{\"payload\":\"\xff\"}").assert_says(1, &["not UTF-8", "base64"]);
}

#[test]
fn a_bad_line_is_named_and_the_others_are_sent() {
    let broker = Broker::start(1);
    broker.set_topic_config(TOPIC, "max.message.bytes", "500");
    let of_size = |size| json!({"value": "x".repeat(size)}).to_string();
    let (for_broker, for_producer, for_reader) = (of_size(700), of_size(2000), of_size(200_000));
    let lines = [
        r#"{"value":"a"}"#,
        "",
        "{oops",
        &for_broker,
        &for_producer,
        &for_reader,
        r#"{"value":"b"}"#,
    ];
    let ended = produce(&broker, "--json -X max.request.size=1000", lines.join("\n"));
    let phrases =
        ["line 3: not JSON", "line 4: ", "line 5: ", "line 6: longer", "2 acknowledged, 4 not"];
    ended.assert_says(1, &phrases);
    assert_eq!(values(&broker), ["a", "b"]);
}

#[test]
fn missing_partitions_fail_their_own_lines_without_a_wait_for_each() {
    let broker = Broker::start(1);
    let lines =
        (1..=100).chain([0]).map(|at| format!("{}\n", json!({"partition": at, "value": "a"})));
    let phrases = ["line 1: orders-1", "line 100: ", "1 acknowledged, 100 not"];
    produce(&broker, "--json", String::from_iter(lines)).assert_says(1, &phrases);
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn a_flood_of_bad_lines_is_reported_in_full() {
    let ended = produce(&Broker::start(1), "--json", "?\n".repeat(20_000));
    assert_eq!((ended.code, ended.stderr.lines().count()), (Some(1), 20_001));
}

#[test]
fn utf_16_is_refused() {
    let broker = Broker::start(1);
    produce(&broker, "", b"\xff\xfea\0\n\0").assert_says(1, &["UTF-16"]);
    assert_eq!(broker.end_offset(TOPIC, 0), 0);
}

#[test]
fn a_signal_flushes_the_complete_lines() {
    let broker = Broker::start(1);
    let (running, mut pipe) =
        Running::with_pipe(broker.gracchus("produce orders -X linger.ms=600000"));
    pipe.write_all(b"a\nb\nhalf a li").unwrap();
    eventually("the read", || (unread_bytes(&pipe) == 0).then_some(()));
    running.signal(Signal::TERM);
    running.wait().quietly();
    assert_eq!(values(&broker), ["a", "b"]);
}

#[test]
fn a_slow_pipe_is_sent_promptly_and_an_outage_ends_it() {
    let broker = Broker::start(1);
    let (running, mut pipe) = Running::with_pipe(broker.gracchus("produce orders --timeout 2s"));
    pipe.write_all(b"a\n").unwrap();
    await_records(&broker, 1);
    broker.remove_leader(TOPIC, 0);
    pipe.write_all(b"b\n").unwrap();
    running.wait().assert_says(1, &["stopped at line 2", TOPIC, "1 acknowledged, 1 not"]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn copies_what_java_wrote() {
    let (source, copy) = (kafka::topic(2), kafka::topic(2));
    let record = |i: u8| json!({"partition": i % 2, "timestamp": i, "key": bytes([i]), "value": bytes([b'\n', i])});
    kafka::produce(&source, Value::from_iter((0..=255).map(record)));
    let into = |topic| kafka::command(&format!("produce {topic} --json -X compression.type=lz4"));
    Running::with_input(into(&source), RECORDS.join("\n")).wait().quietly();

    let read = |topic| kafka::run(&format!("consume {topic} --until end --json")).quietly();
    let original = read(&source).join("\n");
    Running::with_input(into(&copy), original.as_str()).wait().quietly();
    let expected = Vec::from_iter(original.lines().map(|line| line.replace(&source, &copy)));
    assert_eq!(expected.len(), 256 + RECORDS.len());
    assert_eq!(sorted(read(&copy)), sorted(expected));
}
