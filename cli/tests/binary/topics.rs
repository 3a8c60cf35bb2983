//! `topics` and `configs`, on the embedded broker and on real Kafka.

use gracchus_mock::{Api, Fault};

use crate::embedded::Broker;
use crate::kafka::{self, unique_name};
use crate::process::{Running, eventually, gracchus};

#[test]
fn a_topic_is_described_grown_configured_and_trimmed_on_the_embedded_broker() {
    describe_grow_configure_and_trim(&Broker::start(1).bootstrap());
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_topic_is_described_grown_configured_and_trimmed_on_real_kafka() {
    describe_grow_configure_and_trim(&kafka::bootstrap());
}

fn describe_grow_configure_and_trim(bootstrap: &str) {
    let topic = unique_name();
    let command = |args: &str| gracchus(bootstrap, &args.replace("TOPIC", &topic));
    let run = |args: &str| Running::start(command(args)).wait();
    let rows = |rows: &[&str]| {
        Vec::from_iter(rows.iter().map(|row| row.replace("TOPIC", &topic).replace(' ', "\t")))
    };
    let until = |args: &str, expected: &[&str]| {
        eventually(args, || (run(args).stdout == rows(expected)).then_some(()));
    };

    run("topics create TOPIC --config retention.ms=-1 --config a=b").assert_says(2, &["--set"]);
    let create =
        "topics create TOPIC --replica-assignment 1 --set retention.ms=-1 segment.ms=900000";
    run(&format!("{create} --validate-only")).quietly();
    run(create).quietly();
    run(&format!("{create} --if-not-exists")).quietly();
    Running::with_input(command("produce TOPIC -X acks=1"), "a\nb\nc\n").wait().quietly();
    until("topics describe TOPIC", &["TOPIC 0 1 1 1 0 3"]);
    assert_eq!(
        run("topics describe TOPIC --json").quietly(),
        rows(&[
            r#"{"topic":"TOPIC","partition":0,"leader":1,"replicas":[1],"isr":[1],"earliest":0,"latest":3}"#
        ])
    );
    assert_eq!(run("topics describe TOPIC --under-replicated").quietly(), rows(&[]));

    let shown = run("topics trim TOPIC --before 0:2");
    shown.assert_says(0, &["--execute"]);
    assert_eq!(shown.stdout, rows(&["TOPIC 0 0 2"]));
    run("topics trim TOPIC --before 0:4 --execute").assert_says(1, &["past the log's end"]);
    assert_eq!(run("topics trim TOPIC --before 0:1 --execute").quietly(), rows(&["TOPIC 0 0 1"]));

    let partly = run("topics describe TOPIC-misspelt TOPIC");
    partly.assert_says(1, &["-misspelt", "does not exist"]);
    assert_eq!(partly.stdout, rows(&["TOPIC 0 1 1 1 1 3"]));

    run("topics grow TOPIC --partitions 3").quietly();
    eventually("the growth", || (run("topics describe TOPIC").stdout.len() == 3).then_some(()));
    run("topics grow TOPIC --partitions 2").assert_says(1, &["cannot grow"]);

    until(
        "configs topic TOPIC --overridden",
        &["retention.ms -1 topic", "segment.ms 900000 topic"],
    );
    run("configs topic TOPIC --set segment.ms=1000 --validate-only").quietly();
    run("configs Topic TOPIC --set cleanup.policy=compact --delete retention.ms --delete segment.ms").quietly();
    until("configs topic TOPIC --overridden", &["cleanup.policy compact topic"]);
    run("configs topic TOPIC --set a=1 --delete a").assert_says(2, &["both set and deleted"]);
    run("topics trim TOPIC --before latest").assert_says(0, &["cleanup.policy"]);
    run("configs broker 99").assert_says(1, &["no broker 99"]);

    run("topics delete TOPIC-misspelt TOPIC").assert_says(1, &["-misspelt"]);
    eventually("the deletion", || (run("topics describe TOPIC").code == Some(1)).then_some(()));
    run("topics delete TOPIC --if-exists").quietly();
}

#[test]
fn a_partition_without_a_leader_is_shown_and_fails_the_command() {
    let broker = Broker::start(2);
    broker.remove_leader("orders", 1);
    let run = |args| Running::start(broker.gracchus(args)).wait();
    let all = run("topics describe orders");
    all.assert_says(1, &["orders-1 has no leader"]);
    assert_eq!(all.stdout.len(), 2);
    assert_eq!(run("topics describe --unavailable").stdout, all.stdout[1..]);
}

#[test]
fn a_creation_whose_answer_was_lost_is_not_called_failed() {
    let broker = Broker::start(1);
    broker.inject(Fault::on(Api::CreateTopics).times(1).lose_reply());
    let ended = Running::start(broker.gracchus("topics create fresh")).wait();
    ended.assert_says(1, &["tried to create", "outcome is unknown"]);
}

#[test]
fn a_config_that_is_mistyped_is_not_quoted() {
    let ended =
        Running::start(gracchus("127.0.0.1:1", "configs broker 1 --set password:hunter2")).wait();
    ended.assert_says(2, &["--set", "key=value"]);
    assert!(!ended.stderr.contains("hunter2"));
}

#[test]
fn each_of_thousands_of_failures_is_reported() {
    let names = Vec::from_iter((0..6000).map(|number| format!("{number}!")));
    let broker = Broker::start(1);
    let ended =
        Running::start(broker.gracchus(&format!("topics delete {}", names.join(" ")))).wait();
    assert_eq!((ended.code, ended.stderr.matches("cannot delete").count()), (Some(2), 6000));
}

#[test]
fn a_slip_that_kafka_would_take_is_refused_or_warned_of() {
    let broker = Broker::start(1);
    for (args, code, phrase) in [
        ("reset export orders --to 1500", 0, "PARTITION:1500"),
        ("topics trim orders --before 1500", 0, "PARTITION:1500"),
        ("topics create fresh retention.ms=1", 2, "--set"),
        ("quotas set --user <default> producer_byte_rate=1", 2, "--default-user"),
        ("quotas delete --user shop producer_byte_rat", 0, "no quota"),
        ("acls add --principal User:a --operation read --topic a,b", 2, "name of a topic"),
        ("acls add --principal User:a,User:b --operation read --topic a", 2, "repeat the flag"),
        ("acls delete --resource-type topic --topic a --execute", 2, "every name"),
        ("acls add --principal User:a --operation read --group g*", 0, "no wildcard"),
    ] {
        Running::start(broker.gracchus(args)).wait().assert_says(code, &[phrase]);
    }
    assert_eq!(Running::start(broker.gracchus("topics list")).wait().quietly(), ["orders\t1"]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_misspelt_config_that_kafka_would_take_is_warned_of() {
    for change in
        ["broker default --set log.cleaner.thread=2", "broker 1 --delete log.cleaner.thread"]
    {
        let ended = kafka::run(&format!("configs {change} --validate-only"));
        assert!(
            ended.stderr.contains("lists no config \"log.cleaner.thread\""),
            "{}",
            ended.stderr
        );
    }
}

#[test]
fn a_saved_plan_replaces_no_file() {
    let (broker, file) = (Broker::start(1), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "the way back").unwrap();
    let save = format!("reassign spread --save {}", file.path().display());
    Running::start(broker.gracchus(&save)).wait().assert_says(1, &["exists"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "the way back");
}
