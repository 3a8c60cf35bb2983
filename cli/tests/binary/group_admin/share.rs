//! `groups`, `lag`, `reset` and `configs` on share groups.

use gracchus::Client;
use gracchus::share::ShareConsumer;
use gracchus_mock::{Cluster, Versions};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Window, rows, run};
use crate::embedded::{Broker, GROUP, TOPIC};
use crate::kafka;
use crate::process::{Running, eventually, gracchus};

/// A member of `jobs`, once it has been assigned something.
fn join(runtime: &Runtime, broker: &Broker) -> ShareConsumer {
    let member = runtime.block_on(async {
        let client = Client::builder(broker.bootstrap()).connect().await.unwrap();
        client.share_consumer("jobs").subscribe([TOPIC]).unwrap()
    });
    eventually("an assignment", || (!member.handle().assignment().is_empty()).then_some(()));
    member
}

#[test]
fn a_group_is_created_moved_and_deleted() {
    let broker = Broker::start(2);
    broker.produce(0..20);
    broker.set_committed(GROUP, TOPIC, 0, 1);
    run(&broker, "reset jobs --share --to earliest").assert_says(1, &["name a TOPIC"]);
    run(&broker, "reset export --share --to latest").assert_says(1, &["leave out --share"]);
    run(&broker, "reset jobs orders --share --to latest").assert_says(0, &["--execute"]);
    assert!(run(&broker, "groups --type share").quietly().is_empty());

    let created = run(&broker, "reset jobs orders --share --to 0:4 --execute").quietly();
    assert_eq!(created, rows(["orders 0 null 4"]));
    let shifted = run(&broker, "reset jobs --shift 2 --execute");
    shifted.assert_says(0, &["orders-1: there is no start offset"]);
    assert_eq!(shifted.stdout, rows(["orders 0 4 6"]));
    assert_eq!(run(&broker, "lag jobs").quietly(), rows(["orders 0 6 10 4"]));
    let all = run(&broker, "lag --all").quietly();
    assert_eq!(all, rows(["export orders 0 1 10 9", "jobs orders 0 6 10 4"]));
    let moved = run(&broker, "reset jobs --to earliest --execute").quietly();
    assert_eq!(moved, rows(["orders 0 6 0", "orders 1 null 0"]));
    run(&broker, "configs group jobs --set share.auto.offset.reset=earliest")
        .assert_says(0, &["does not move the group", "gracchus reset jobs"]);

    run(&broker, "groups delete-offsets jobs orders:0").assert_says(1, &["whole topics"]);
    let deleted = run(&broker, "groups delete-offsets jobs refunds orders");
    deleted.assert_says(1, &["no start offset in \"refunds\""]);
    assert_eq!(deleted.stdout, rows(["orders 0 0", "orders 1 0"]));
    run(&broker, "lag jobs")
        .assert_says(1, &["no start offset", "share.auto.offset.reset=earliest"]);
    run(&broker, "lag --all").quietly();
    run(&broker, "groups delete jobs").quietly();
    run(&broker, "groups describe jobs").assert_says(1, &["there is no group"]);
}

#[test]
fn a_partition_has_several_members_and_a_lag_without_its_finished_records() {
    let (broker, runtime) = (Broker::start(1), Runtime::new().unwrap());
    broker.produce(0..10);
    let mut members = [join(&runtime, &broker), join(&runtime, &broker)];
    let mut ids = members.each_ref().map(|it| it.handle().member_id().to_owned());
    ids.sort();
    let described = run(&broker, "groups describe jobs").quietly();
    assert_eq!(
        described,
        ids.each_ref().map(|id| format!("{id}\tgracchus\t/127.0.0.1\torders-0\tnull"))
    );
    for (command, words) in [
        ("lag jobs", "`gracchus reset jobs orders --share --to earliest`"),
        ("reset jobs --to earliest --execute", "has live members"),
        ("groups delete jobs", "has live members"),
        ("groups delete-offsets jobs orders", "has live members"),
        ("groups remove-members jobs --all", "Kafka cannot remove"),
    ] {
        run(&broker, command).assert_says(1, &[words]);
    }
    let window = Window::open(24, 100);
    let watching = window.start(&broker, "lag jobs --watch --interval 100ms");
    window.await_text(&["jobs: lag unknown", "has no start offset", "2 members"]);

    run(&broker, "configs group jobs --set share.auto.offset.reset=earliest").quietly();
    let _held = runtime.block_on(async {
        let held = members[0].recv().await.unwrap().unwrap();
        for _ in 0..3 {
            members[0].recv().await.unwrap().unwrap().accept();
        }
        members[0].flush().await.unwrap();
        held
    });
    let row: Value = run(&broker, "lag jobs --json").quietly().concat().parse().unwrap();
    let expected = json!({
        "topic": TOPIC, "partition": 0, "committed": 0, "end": 10, "lag": 7, "member": ids.join(","),
    });
    assert_eq!(row, expected);
    window.await_text(&["jobs: lag 7"]);
    drop(watching);

    let window = Window::open(24, 100);
    window.start(&broker, "groups describe jobs").wait().quietly();
    window.await_text(&["share group \"jobs\" is Stable: 2 members"]);
}

#[test]
fn an_old_cluster_gives_an_upper_bound_for_the_lag_or_says_what_it_lacks() {
    let runtime = Runtime::new().unwrap();
    let [early, old] = [Versions::Kafka41, Versions::Kafka21].map(|versions| {
        let cluster = runtime.block_on(Cluster::builder().versions(versions).start()).unwrap();
        cluster.create_topic(TOPIC, 1);
        cluster.append(TOPIC, 0, ["a", "b", "c"]);
        cluster
    });
    let run = |cluster: &Cluster, args| Running::start(gracchus(&cluster.bootstrap(), args)).wait();
    let reset = "reset jobs orders --share --to 0:1 --execute";
    run(&old, reset).assert_says(1, &["gracchus brokers features upgrade share.version=1"]);
    run(&early, reset).quietly();
    let lag = run(&early, "lag jobs");
    lag.assert_says(0, &["may be too high"]);
    assert_eq!(lag.stdout, rows(["orders 0 1 3 2"]));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_group_of_javas_is_explained_reset_and_deleted() {
    let (topic, group) = (kafka::topic_with_sequence(1, 10, 1), kafka::unique_name());
    kafka::java("create_share_group", json!({"group": group, "topic": topic}));
    let run =
        |command: &str| kafka::run(&command.replace("GROUP", &group).replace("TOPIC", &topic));
    let listed = run("groups --type share").quietly();
    assert!(listed.contains(&format!("{group}\tshare\tEmpty\tshare")), "{listed:?}");
    assert!(run("groups describe GROUP").quietly().is_empty());
    run("lag GROUP").assert_says(1, &["has no start offset", "starts at the latest record"]);

    run("reset GROUP TOPIC --to 0:3 --execute").quietly();
    let javas = kafka::java("share_group_offsets", json!({"group": group}));
    assert_eq!((&javas[0]["offset"], &javas[0]["lag"]), (&json!(3), &json!(7)));
    assert_eq!(run("lag GROUP").quietly(), [format!("{topic}\t0\t3\t10\t7")]);
    assert_eq!(run("groups delete-offsets GROUP TOPIC").quietly(), [format!("{topic}\t0\t3")]);
    run("groups delete GROUP").quietly();
}
