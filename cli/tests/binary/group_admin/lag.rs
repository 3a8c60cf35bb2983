use std::io::{BufRead, BufReader, Write};

use gracchus_mock::{Api, Fault};
use rustix::process::Signal;
use serde_json::Value;

use super::{Window, rows, run};
use crate::embedded::{Broker, GROUP, TOPIC};
use crate::process::Running;

const WATCH: &str = "lag export --watch --interval 100ms";

#[test]
fn several_groups_get_a_column_and_one_request() {
    let broker = Broker::start(1);
    broker.produce(0..300);
    (0..300).for_each(|at| broker.set_committed(&format!("g{at:03}"), TOPIC, 0, at));
    let all = run(&broker, "lag --all --json").quietly();
    assert_eq!(all.len(), 300);
    let requests = broker.requests().into_iter().map(|it| it.api());
    let requests = Vec::from_iter(requests.filter(|api| *api != Api::ApiVersions));
    assert!(requests.len() <= 8, "{requests:?}");

    let some = run(&broker, "lag g100 absent g002");
    some.assert_says(1, &["\"absent\" has no committed offsets"]);
    assert_eq!(some.stdout, rows(["g002 orders 0 2 300 298", "g100 orders 0 100 300 200"]));
}

#[test]
fn a_person_sees_owners_and_partitions_without_a_commit_while_a_pipe_gets_neither() {
    let broker = Broker::start(2);
    broker.produce(0..10);
    broker.set_committed(GROUP, TOPIC, 0, 2);
    let _member = broker.consume("-X enable.auto.commit=false");
    broker.await_members(1);
    assert_eq!(run(&broker, "lag export").quietly(), rows(["orders 0 2 5 3"]));
    assert_eq!(run(&broker, "lag export --json").quietly().len(), 1);

    run(&broker, "groups delete-offsets export orders").assert_says(1, &["orders-0: live members"]);

    let (window, members) = (Window::open(24, 120), broker.members(GROUP));
    window.start(&broker, "lag export").wait().quietly();
    let id = members[0].id();
    window.await_text(&[&format!("orders 0 2 5 3 {id}\norders 1 - 5 - {id}\n")]);

    broker.inject(Fault::on(Api::DescribeGroups).error(gracchus_mock::codes::UNKNOWN_SERVER_ERROR));
    run(&broker, "lag export --json").assert_says(0, &["some owners are unknown"]);
}

#[test]
fn watching_redraws_in_place_through_a_resize_and_an_outage_and_restores_the_screen() {
    let (broker, mut window) = (Broker::start(12), Window::open(24, 100));
    broker.produce(0..1200);
    (0..12).for_each(|at| broker.set_committed(GROUP, TOPIC, at, 100 - i64::from(at)));
    window.device.write_all(b"before\n").unwrap();
    let running = window.start(&broker, &format!("{WATCH} --timeout 1h"));
    window.await_text(&[
        "export: lag 66, write 0/s, read 0/s, not catching up",
        "orders 11 11 0 0 never",
    ]);
    broker.set_committed(GROUP, TOPIC, 11, 99);
    let text = window.await_text(&["export: lag 56", "caught up in"]);
    assert_eq!(text.matches("TOPIC").count(), 1, "{text}");

    window.resize(6, 50);
    let text = window.await_text(&["export: lag 56", "orders 10 10 ", "and 10 more"]);
    assert_eq!(text.lines().count(), 6, "{text}");

    window.resize(24, 100);
    let outage = broker.inject(Fault::on_any().disconnect());
    window.await_text(&["these figures are", "warning", "orders 10 10 "]);
    broker.set_committed(GROUP, TOPIC, 10, 100);
    outage.remove();
    window.await_text(&["export: lag 46"]);

    running.signal(Signal::INT);
    running.wait().quietly();
    assert_eq!(window.await_text(&["before"]).trim(), "before");
}

#[test]
fn watching_prints_rounds_for_a_program_and_ends_when_it_leaves() {
    let broker = Broker::start(1);
    broker.produce(0..100);
    broker.set_committed(GROUP, TOPIC, 0, 0);
    let mut running = Running::start(broker.gracchus(&format!("{WATCH} --json")));
    let mut rounds = running.stdout.by_ref().map(|line| line.parse::<Value>().unwrap());
    let first = rounds.next().unwrap();
    assert_eq!((&first["lag"], &first["read_rate"]), (&100.into(), &Value::Null));
    broker.set_committed(GROUP, TOPIC, 0, 60);
    let later = rounds.find(|round| round["lag"] == 40).unwrap();
    assert!(
        later["read_rate"].as_f64() > Some(0.0) && later["catch_up_seconds"].is_u64(),
        "{later}"
    );
    assert_eq!(later["write_rate"], 0.0);

    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = broker.gracchus(WATCH);
    command.stdout(writer);
    let running = Running::start(command);
    let line = BufReader::new(reader).lines().next().unwrap().unwrap();
    let [expected] = rows(["export orders 0 60 100 40 null null null null"]);
    assert_eq!(line.split_once('\t').unwrap().1, expected);
    running.wait().quietly();
}

#[test]
fn watching_ends_for_a_misspelt_group_and_after_an_outage_longer_than_the_timeout() {
    let broker = Broker::start(1);
    run(&broker, WATCH).assert_says(1, &["has no committed offsets"]);
    broker.inject(Fault::on(Api::OffsetFetch).disconnect());
    run(&broker, &format!("{WATCH} --timeout 1s")).assert_says(1, &["gave up"]);
}
