use std::io::{BufRead, BufReader};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::kafka::{
    bytes, command, java, numbers, produce, run, sorted, start, topic, topic_with_sequence,
    unique_name,
};
use crate::process::{Lines, Running, eventually, terminal};

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn prints_values_or_json() {
    let topic = topic(1);
    let headers = json!([["trace", bytes("a")], ["trace", null]]);
    produce(
        &topic,
        json!([
            {"timestamp": 1, "value": bytes("é\t\x1b")},
            {"timestamp": 2, "key": ""},
            {"timestamp": 3, "key": bytes("k"), "value": "/wA=", "headers": headers},
        ]),
    );
    assert_eq!(run(&format!("consume {topic} --count 2")).quietly(), ["é\t\x1b", ""]);
    assert!(run(&format!("consume {topic} --count 0")).quietly().is_empty());

    let expected = [
        r#"0,"timestamp":1,"key":null,"value":"é\t\u001b","headers":[]"#,
        r#"1,"timestamp":2,"key":"","value":null,"headers":[]"#,
        r#"2,"timestamp":3,"key":"k","value":{"base64":"/wA="},"headers":[["trace","a"],["trace",null]]"#,
    ]
    .map(|rest| format!(r#"{{"topic":"{topic}","partition":0,"offset":{rest}}}"#));
    assert_eq!(run(&format!("consume {topic} --json --count 3")).quietly(), expected);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn starts_where_it_is_told() {
    let topic = topic(2);
    let noon = 1_714_564_800_000_i64;
    let records = (0..6).map(
        |i| json!({"partition": i % 2, "timestamp": noon + i * 1000, "value": bytes(i.to_string())}),
    );
    produce(&topic, records.collect());

    for (flags, expected) in [
        ("", vec![0, 1, 2, 3, 4, 5]),
        ("--from committed", vec![0, 1, 2, 3, 4, 5]),
        ("--from 2024-05-01T14:00:03+02:00", vec![3, 4, 5]),
        ("--from 1714564804000", vec![4, 5]),
        ("--from 0:2,1:1", vec![3, 4, 5]),
        ("--from 0:2", vec![1, 3, 4, 5]),
        ("--partition 1", vec![1, 3, 5]),
        ("--partition 1 --partition 0 --from 0:3,1:2", vec![5]),
    ] {
        let lines = run(&format!("consume {topic} {flags} --count {}", expected.len())).quietly();
        assert_eq!(sorted(numbers(lines)), expected, "{flags}");
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn reads_several_topics_each_once() {
    let (first, second) = (topic_with_sequence(1, 2, 1), topic_with_sequence(2, 3, 1));
    let lines = run(&format!("consume {first} {second} {first} --count 5")).quietly();
    assert_eq!(sorted(numbers(lines)), [0, 0, 1, 1, 2]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn from_latest_prints_new_records_as_they_come() {
    let topic = topic_with_sequence(1, 3, 1);
    let mut running = start(&format!("consume {topic} --from latest"));
    std::thread::scope(|scope| {
        // Nothing tells when it has found the end, so records come until one is printed.
        let first = scope.spawn(|| running.stdout.next());
        eventually("a record", || {
            produce(&topic, json!([{"value": bytes("new")}]));
            std::thread::sleep(Duration::from_millis(100));
            first.is_finished().then_some(())
        });
        assert_eq!(first.join().unwrap().unwrap(), "new");
    });
    running.signal(Signal::INT);
    running.wait().quietly();
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn an_offset_out_of_range_resets_aloud_or_fails() {
    let topic = topic_with_sequence(1, 20, 1);
    java("delete_records", json!({"topic": topic, "partition": 0, "before": 17}));
    let args = format!("consume {topic} --from 0:2 --count 1");

    let reset = run(&args);
    reset.assert_says(0, &["warning: ", &format!("{topic}-0"), "17"]);
    assert_eq!((reset.stdout, reset.stderr.lines().count()), (vec!["17".to_owned()], 1));
    run(&format!("{args} -X auto.offset.reset=ERROR")).assert_says(1, &[&topic]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn settings_reach_the_consumer() {
    let topic = topic(1);
    let name = unique_name();
    java("producer_open", json!({"name": name, "configs": {"transactional.id": name}}));
    for (value, end) in [("aborted", "producer_abort"), ("committed", "producer_commit")] {
        java("producer_begin", json!({"name": name}));
        let records = json!([{"value": bytes(value)}]);
        java("producer_send", json!({"name": name, "topic": topic, "records": records}));
        java(end, json!({"name": name}));
    }
    java("producer_close", json!({"name": name}));

    let args = format!("consume {topic} --count 1");
    assert_eq!(run(&format!("{args} -X isolation.level=READ_COMMITTED")).quietly(), ["committed"]);
    let misspelt = run(&format!("{args} -X isolation.levle=read_committed"));
    misspelt.assert_says(0, &["isolation.levle", "isolation.level"]);
    assert_eq!(misspelt.stdout, ["aborted"]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn an_unknown_topic_or_partition_fails_before_any_output() {
    let (topic, unknown) = (topic_with_sequence(2, 2, 1), unique_name());
    for (args, phrase) in [
        (unknown.as_str(), unknown.as_str()),
        ("--partition 2", "no partition 2"),
        ("--from 0:0,7:0", "no partition 7"),
    ] {
        let ended = run(&format!("consume {topic} {args}"));
        ended.assert_says(1, &[phrase]);
        assert!(ended.stdout.is_empty());
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_pipe_that_closes_on_a_quiet_topic_ends_the_read() {
    let topic = topic_with_sequence(1, 1, 1);
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = command(&format!("consume {topic}"));
    command.stdout(writer);
    let running = Running::start(command);
    assert_eq!(BufReader::new(reader).lines().next().unwrap().unwrap(), "0");
    running.wait().quietly();
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_terminal_gets_escaped_records() {
    let topic = topic(1);
    produce(&topic, json!([{"value": bytes(b"a\x1b[2J\n\xff")}]));

    let (device, screen) = terminal();
    let mut records = command(&format!("consume {topic} --count 1"));
    records.stdout(device);
    let running = Running::start(records);
    assert_eq!(Lines::of(screen).next().unwrap().trim_end(), r"a\x1b[2J\n\xff");
    running.wait().quietly();
}
