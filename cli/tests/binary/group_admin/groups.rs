use gracchus_mock::{Cluster, Versions};
use rustix::process::Signal;
use serde_json::json;

use super::{Window, rows, run};
use crate::embedded::{Broker, GROUP, KIP_848, TOPIC};
use crate::process::{Running, gracchus};

#[test]
fn lists_filters_and_describes_groups_whatever_their_names() {
    let broker = Broker::start(3);
    broker.set_committed("a\tb\x1b[2J", TOPIC, 0, 0);
    let _member = broker.consume(&format!("{KIP_848} -X client.id=reader"));
    broker.await_members(1);
    let [odd, live] = rows([r"a\tb\x1b[2J classic Empty null", "export consumer Stable consumer"]);
    assert_eq!(run(&broker, "groups").quietly(), [&*odd, &*live]);
    assert_eq!(run(&broker, "groups --type Consumer,share").quietly(), [live]);
    assert_eq!(run(&broker, "groups --state empty").quietly(), [odd]);
    run(&broker, "groups --state stabel").assert_says(2, &["Stable"]);
    run(&broker, "groups --state empty delete export").assert_says(2, &["only filter the list"]);

    let described = run(&broker, "groups describe absent export --json");
    described.assert_says(1, &["there is no group \"absent\""]);
    let row: serde_json::Value = serde_json::from_str(&described.stdout.concat()).unwrap();
    assert_eq!((&row["group"], &row["client_id"]), (&json!(GROUP), &json!("reader")));
    assert_eq!(row["member"], broker.members(GROUP)[0].id());
    assert_eq!(row["partitions"], json!(["orders-0", "orders-1", "orders-2"]));

    let window = Window::open(24, 120);
    window.start(&broker, "groups describe export").wait().quietly();
    window.await_text(&["MEMBER CLIENT_ID HOST", "orders:0-2", "is Stable: 1 member, assignor"]);
}

#[test]
fn an_old_broker_also_gives_states() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let cluster = runtime.block_on(Cluster::builder().versions(Versions::Kafka21).start()).unwrap();
    cluster.create_topic(TOPIC, 1);
    cluster.set_committed(GROUP, TOPIC, 0, 0);
    let list = |args| Running::start(gracchus(&cluster.bootstrap(), args)).wait().quietly();
    assert_eq!(list("groups --state empty"), rows(["export classic Empty null"]));
    assert!(list("groups --state stable").is_empty());
}

#[test]
fn deletes_groups_and_offsets_and_goes_on_after_a_failure() {
    let broker = Broker::start(3);
    (0..3).for_each(|at| broker.set_committed(GROUP, TOPIC, at, 10 + i64::from(at)));
    let deleted = run(&broker, "groups delete-offsets export refunds orders:1,7");
    deleted.assert_says(1, &["no committed offset in \"refunds\"", "offset in orders-7"]);
    assert_eq!(deleted.stdout, rows(["orders 1 11"]));
    assert_eq!(broker.commits(), [Some(10), None, Some(12)]);
    let deleted = run(&broker, "groups delete-offsets export orders").quietly();
    assert_eq!(deleted, rows(["orders 0 10", "orders 2 12"]));

    broker.set_committed(GROUP, TOPIC, 0, 1);
    run(&broker, "groups delete absent export").assert_says(1, &["cannot delete \"absent\""]);
    assert_eq!(broker.commits(), [None; 3]);
}

#[test]
fn removes_named_members_at_once_and_all_only_with_execute() {
    let broker = Broker::start(2);
    let start = |name| broker.consume(&format!("{KIP_848} -X group.instance.id={name}"));
    let members = ["one", "two"].map(start);
    broker.await_members(2);
    for member in members {
        member.signal(Signal::KILL);
        member.wait();
    }
    let shown = run(&broker, "groups remove-members export --all");
    shown.assert_says(0, &["--execute"]);
    assert_eq!((shown.stdout.len(), broker.members(GROUP).len()), (2, 2));

    let named = run(&broker, "groups remove-members export one three");
    named.assert_says(1, &["has no member \"three\""]);
    assert!(matches!(&named.stdout[..], [row] if row.ends_with("\tone")), "{named:?}");
    assert_eq!(broker.members(GROUP)[0].instance_id(), Some("two"));
    assert_eq!(run(&broker, "groups remove-members export --all --execute").quietly().len(), 1);
    assert!(broker.members(GROUP).is_empty());
}
