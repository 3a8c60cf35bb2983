//! `transactions`

use gracchus_mock::{Api, Fault, Record};
use serde_json::{Value, json};

use crate::embedded::{Broker, TOPIC};
use crate::kafka::{self, java, unique_name};
use crate::process::Running;

fn objects(lines: &[String]) -> Vec<Value> {
    lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_live_transaction_is_listed_described_and_terminated() {
    let (topic, id) = (kafka::topic(2), unique_name());
    let run = |args: &str| {
        kafka::run(&format!("transactions {}", args.replace("TOPIC", &topic).replace("ID", &id)))
    };
    let rows = |args: &str| objects(&run(&format!("{args} --json")).quietly());
    let configs = json!({"transactional.id": id, "transaction.timeout.ms": 600_000});
    java("producer_open", json!({"name": id, "configs": configs}));
    java("producer_begin", json!({"name": id}));
    java("producer_send", json!({"name": id, "topic": topic, "records": [{"partition": 1}]}));
    let seen = || java("describe_transaction", json!({"transactional_id": id}));
    let Value::Object(open) = seen() else { panic!("Java gives an object") };
    let (producer, coordinator) = (&open["producer_id"], &open["coordinator"]);

    let listed = format!("{id}\tOngoing\t{producer}\t{coordinator}");
    assert!(run("").quietly().contains(&listed));
    for filter in
        [&format!("--producer-id {producer} --state ONGOING,empty"), "--matching ID --open-for 1ms"]
    {
        assert_eq!(run(filter).quietly(), [&*listed]);
    }
    assert!(run("--matching ID --open-for 1d").quietly().is_empty());
    assert_eq!(rows("describe ID")[0]["partitions"], json!([format!("{topic}:1")]));
    let partly = run("describe ID ID-typo");
    partly.assert_says(1, &["no transactional id", "-typo"]);
    assert_eq!(partly.stdout.len(), 1);
    let written = &rows("producers TOPIC")[0];
    assert_eq!([&written["producer"], &written["start_offset"]], [producer, &json!(0)]);
    assert!(rows("producers TOPIC --partition 0").is_empty());

    assert!(rows("hanging TOPIC --idle-for 1ms").is_empty());
    run("abort TOPIC --partition 1 --start-offset 0 --execute").assert_says(1, &["not hang", &id]);
    run("abort TOPIC --partition 1 --start-offset 0 --force").assert_says(0, &["--execute"]);
    run("terminate ID").assert_says(0, &["--execute"]);
    assert_eq!(seen()["state"], "Ongoing");
    assert_eq!(rows("terminate ID --execute")[0]["state"], "Empty");
    assert_eq!(seen()["state"], "Empty");
    assert_eq!(rows("producers TOPIC")[0]["start_offset"], Value::Null);
    java("producer_close", json!({"name": id}));
}

#[test]
fn a_hanging_transaction_is_found_and_aborted() {
    let broker = Broker::start(2);
    let run = |args: &str| Running::start(broker.gracchus(&format!("transactions {args}"))).wait();
    let starts = |args: &str| {
        Vec::from_iter(objects(&run(args).quietly()).iter().map(|it| it["start_offset"].clone()))
    };
    broker.append(TOPIC, 1, ["before"]);
    // No coordinator knows of these.
    let (old, recent) = (broker.begin_transaction(), broker.begin_transaction());
    let an_hour_ago = jiff::Timestamp::now().as_millisecond() - 3_600_000;
    old.append(TOPIC, 1, [Record::new("hangs").timestamp(an_hour_ago)]);
    recent.append(TOPIC, 0, [Record::new("recent").timestamp(an_hour_ago + 3_500_000)]);

    assert_eq!(starts("hanging --json"), [1]);
    assert_eq!(starts("hanging orders --broker 1 --idle-for 1s --json"), [0, 1]);
    run("hanging --broker 9").assert_says(1, &["broker 9 holds none"]);
    run("hanging typo").assert_says(1, &["typo"]);
    run("--state empty hanging").assert_says(2, &["only for listing"]);

    let abort = "abort orders --partition 1 --start-offset";
    run(&format!("{abort} 0 --execute")).assert_says(1, &["no open transaction", "offset 0"]);
    let shown = run(&format!("{abort} 1"));
    shown.assert_says(0, &["--execute"]);
    assert!(shown.stdout.len() == 1 && !broker.records(TOPIC, 1)[1].aborted);
    broker.inject(Fault::on(Api::WriteTxnMarkers).times(1).lose_reply());
    assert_eq!(starts(&format!("{abort} 1 --execute --json")), [1]);
    assert!(broker.records(TOPIC, 1)[1].aborted);
    assert_eq!(starts("hanging --idle-for 1s --json"), [0]);
}
