//! `-F`, and what beats what.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::embedded::{Broker, TOPIC};
use crate::process::{Ended, Running, gracchus};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}", std::process::id()))
}

/// `variable` is the value of `KAFKA_BOOTSTRAP_SERVERS`.
fn run_with_path(variable: &str, args: &str, file: &Path) -> Ended {
    let mut command = gracchus(variable, args);
    command.arg("-F").arg(file);
    Running::start(command).wait()
}

fn run(variable: &str, args: &str, name: &str, content: impl AsRef<[u8]>) -> Ended {
    let file = path(name);
    fs::write(&file, content).unwrap();
    let ended = run_with_path(variable, args, &file);
    fs::remove_file(file).unwrap();
    ended
}

/// A port that takes connections and says nothing.
fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn the_flag_beats_the_setting_which_beats_the_file_which_beats_the_variable() {
    let [(_a, flag), (_b, setting), (_c, file), (_d, variable)] = [(); 4].map(|()| listener());
    let in_file = format!("bootstrap.servers={file}");
    for (flags, content, winner) in [
        (String::new(), "client.id=me", &variable),
        (String::new(), &in_file, &file),
        (format!("-X metadata.broker.list={setting}"), &in_file, &setting),
        (format!("-b {flag} -X bootstrap.servers={setting}"), &in_file, &flag),
    ] {
        let args = format!("topics --timeout 100ms {flags}");
        run(&variable, &args, "precedence", content).assert_says(1, &[winner]);
    }
}

#[test]
fn a_file_saved_on_windows_is_obeyed() {
    let (broker, (_listener, elsewhere)) = (Broker::start(1), listener());
    broker.append(TOPIC, 0, ["one", "two"]);
    let content = format!(
        "\u{feff}bootstrap.servers = {} \r\n# ours\r\n\r\ngroup.id: export\r\n",
        broker.bootstrap()
    );
    let ended = run(&elsewhere, "consume orders --assign --count 1", "windows", content);
    assert_eq!(ended.quietly(), ["one"]);
    assert_eq!(broker.commits(), [Some(1)]);
}

#[test]
fn what_was_written_is_committed_even_if_the_file_turns_the_store_off() {
    for flags in ["--count 2", "--until 0:2", "--count 2 -X auto.commit.interval.ms=0"] {
        let broker = Broker::start(1);
        broker.append(TOPIC, 0, ["one", "two", "three"]);
        let content = "defaults=librdkafka\ngroup.id=export\nenable.auto.offset.store=false";
        let ended = run(&broker.bootstrap(), &format!("consume orders {flags}"), "store", content);
        assert_eq!(ended.quietly(), ["one", "two"]);
        assert_eq!(broker.commits(), [Some(2)]);
    }
}

#[test]
fn librdkafkas_dialect_is_one_warning_until_the_defaults_are_chosen() {
    let broker = Broker::start(1);
    let run = |args| run(&broker.bootstrap(), args, "dialect", "fetch.wait.max.ms=50");
    let ended = run("consume orders --until end");
    ended.assert_says(0, &["warning: ", "fetch.wait.max.ms", "defaults=librdkafka"]);
    assert_eq!(ended.stderr.lines().count(), 1, "{}", ended.stderr);
    assert!(run("consume orders --until end -X defaults=librdkafka").quietly().is_empty());
}

#[test]
fn flinks_start_and_stop_hold_unless_a_flag_beats_them() {
    let broker = Broker::start(1);
    broker.append(TOPIC, 0, ["a", "b", "c", "d"]);
    broker.set_committed("export", TOPIC, 0, 2);
    let content = "scan.startup.mode=specific-offsets
        scan.startup.specific-offsets=partition:0,offset:1
        scan.bounded.mode=specific-offsets
        scan.bounded.specific-offsets=partition:0,offset:3";
    let run =
        |flags| run(&broker.bootstrap(), &format!("consume orders {flags}"), "flink", content);
    assert_eq!(run("").quietly(), ["b", "c"]);
    assert_eq!(run("--from earliest").quietly(), ["a", "b", "c"]);
    assert_eq!(run("--until end").quietly(), ["b", "c", "d"]);
    run("--group export").assert_says(2, &["scan.startup.mode would rewind", "--assign"]);

    let by_group = "--group export --assign -X scan.bounded.mode=group-offsets";
    assert_eq!(
        broker.read(&format!("{by_group} -X scan.startup.mode=earliest-offset")).quietly(),
        ["a", "b"]
    );
}

#[test]
fn an_unknown_key_is_one_warning_beside_the_data() {
    let broker = Broker::start(1);
    let ended = run(&broker.bootstrap(), "topics", "typo", "clinet.id=me\n");
    ended.assert_says(0, &["warning: ", "clinet.id", "client.id"]);
    assert_eq!(ended.stderr.lines().count(), 1, "{}", ended.stderr);
    assert_eq!(ended.stdout, ["orders\t1"]);
}

#[test]
fn a_file_that_cannot_be_used_is_named_without_connecting() {
    let (listener, address) = listener();
    for file in [path("missing"), env!("CARGO_TARGET_TMPDIR").into()] {
        run_with_path(&address, "topics", &file).assert_says(2, &[file.to_str().unwrap()]);
    }
    run(&address, "topics", "bad-value", "fetch.min.bytes=many")
        .assert_says(2, &["bad-value", "fetch.min.bytes"]);

    let java_store = "security.protocol=SSL\nssl.truststore.type=PKCS11\n\
        ssl.truststore.location=truststore.jks\nssl.truststore.password=hunter2\n";
    let ended = run(&address, "topics", "java-store", java_store);
    ended.assert_says(2, &["ssl.truststore.type", "PEM"]);
    assert!(!ended.stderr.contains("hunter2"), "{}", ended.stderr);

    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
