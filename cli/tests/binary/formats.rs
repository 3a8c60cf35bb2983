//! `consume -f`, `produce -K` and `produce -H`, judged by kcat.

use std::io::Read;
use std::process::{Command, Stdio};

use gracchus_mock::Record;
use serde_json::{Value, json};

use crate::embedded::{Broker, TOPIC};
use crate::kafka::{self, bytes};
use crate::process::Running;
use crate::terminal::{Screen, on_terminal};

fn kcat(args: &str) -> Command {
    let mut command = Command::new("kcat");
    command.args(["-q", "-b", &kafka::bootstrap()]).args(args.split(' '));
    command.stdin(Stdio::null()).stderr(Stdio::piped());
    command
}

/// Starts the command, and gives a way to wait for every byte that it prints.
fn printing(mut command: Command) -> impl FnOnce() -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    command.stdout(writer);
    let running = Running::start(command);
    move || {
        running.wait().quietly();
        let mut output = Vec::new();
        reader.read_to_end(&mut output).unwrap();
        output.escape_ascii().to_string()
    }
}

fn with_format(mut command: Command, format: &str) -> Command {
    command.args(["-f", format]);
    command
}

/// The records of a topic, without the fields that differ between two copies.
fn contents(topic: &str, unlike: &[&str]) -> Vec<Value> {
    let lines = kafka::run(&format!("consume {topic} --until end --json")).quietly();
    let record = |line: &String| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        record.as_object_mut().unwrap().retain(|name, _| !unlike.contains(&name.as_str()));
        record
    };
    lines.iter().map(record).collect()
}

/// Keys, values and headers that are null, empty, repeated or awkward, and no timestamp.
fn awkward_topic() -> String {
    let topic = kafka::topic(1);
    let records = json!([
        {"key": "k", "value": "v", "headers": [["a", "1"], ["b", null], ["c", ""], ["", "x"], ["a", "2,3"]]},
        {"key": "", "value": "", "timestamp": null},
        {"key": null, "value": null, "timestamp": 1},
        {"key": "%s\\n", "value": "é\n\u{0}\u{1b}\"", "headers": [["h", null]]},
    ]);
    let produce = kafka::command(&format!("produce {topic} --json"));
    Running::with_input(produce, records.to_string()).wait().quietly();
    topic
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_format_prints_the_bytes_that_kcat_prints() {
    let topic = awkward_topic();
    kafka::produce(&topic, json!([{"key": bytes(b"\xff\0"), "value": bytes([0xfe; 300])}]));
    let formats = [
        r"%t %p %o %k %s %T %h\n",
        r"%K|%S|%R%%%%s",
        r"-é\t\r\\n\q\x41\x1B|\x9\x25o\65\0101\0x41\18\%o\",
        "%k",
    ];
    let outputs = formats.map(|format| {
        let ours = kafka::command(&format!("consume {topic} --until end"));
        [ours, kcat(&format!("-C -t {topic} -c 5"))].map(|it| printing(with_format(it, format)))
    });
    for (format, [ours, kcats]) in formats.iter().zip(outputs) {
        let expected = kcats();
        assert!(!expected.is_empty());
        assert_eq!(ours(), expected, "{format}");
    }
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn keys_and_headers_are_those_that_kcat_writes() {
    let headers = ["a=1", "null", "empty=", r"e=f=g\n", " a = 2 ", "a=3"].map(|it| ["-H", it]);
    let [ours, kcats] = [(); 2].map(|()| kafka::topic(1));
    let separators =
        [(":", ":"), ("->", "->"), (r"\t", "\t"), (r"\x1f", "\x1f"), (r"\|\r\\", r"\|\r\\")];
    for (separator, meant) in separators {
        let input = "k=v\nno key\n=v\nk=\n=\nk=v==w\n".replace('=', meant);
        let writers = [kafka::command(&format!("produce {ours}")), kcat(&format!("-P -t {kcats}"))];
        let running = writers.map(|mut writer| {
            writer.args(["-K", separator]).args(headers.as_flattened());
            Running::with_input(writer, input.as_str())
        });
        running.into_iter().for_each(|writer| _ = writer.wait().quietly());
    }
    let expected = contents(&kcats, &["topic", "timestamp"]);
    assert_eq!(expected.iter().filter(|record| record["key"] == "k").count(), 3 * separators.len());
    assert_eq!(contents(&ours, &["topic", "timestamp"]), expected);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn the_json_of_kcat_gives_a_true_copy() {
    let (source, copy) = (awkward_topic(), kafka::topic(1));
    let mut reader = kcat(&format!("-C -t {source} -c 4 -J"));
    reader.stdout(Stdio::piped());
    let lines = Running::start(reader).wait().quietly().join("\n");
    Running::with_input(kafka::command(&format!("produce {copy} --json")), lines).wait().quietly();
    let expected = contents(&source, &["topic"]);
    assert_eq!(expected.len(), 4);
    assert_eq!(contents(&copy, &["topic"]), expected);
}

#[test]
fn a_group_is_committed_whatever_the_format_prints() {
    for (format, printed) in [("%s", "abc"), (r"%s\x00", r"a\x00b\x00c\x00"), ("%k", "")] {
        let broker = Broker::start(1);
        broker.append(TOPIC, 0, ["a", "b", "c", "d"]);
        assert_eq!(printing(with_format(broker.command("--count 3"), format))(), printed);
        assert_eq!(broker.commits(), [Some(3)], "{format}");
    }
}

#[test]
fn a_terminal_obeys_the_format_and_not_the_record() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    let record = Record::new("\x1b[2J\u{202e}").key("a\nb").header("\r", "\u{9b}");
    broker.append(TOPIC, 0, [record]);
    let command = with_format(broker.reader("--until end"), r"\x1b[1m%k\t%h\n%s\n%R\n");
    Running::start(on_terminal(command, &device)).wait().quietly();
    screen.await_rows(&[r"a\nb    \r=\xc2\x9b", r"\x1b[2J\xe2\x80\xae", r"\x00\x00\x00\x07", ""]);
}

#[test]
fn no_bar_erases_a_row_that_the_format_leaves_open() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    broker.append(TOPIC, 0, ["a"]);
    let running = Running::start(on_terminal(broker.reader("--count 2 -f %s,"), &device));
    screen.await_rows(&["a,"]);
    std::thread::sleep(std::time::Duration::from_millis(400));
    broker.append(TOPIC, 0, ["b"]);
    running.wait().quietly();
    screen.await_rows(&["a,b,"]);
}
