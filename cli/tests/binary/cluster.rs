//! `brokers`, `reassign` and `elect`.

use std::path::Path;

use gracchus_mock::{Api, Cluster, Fault, codes};
use serde_json::{Value, json};
use test_support::programs::ask_secure_cluster;
use tokio::runtime::Runtime;

use crate::kafka::{self, java, unique_name};
use crate::process::{Ended, Running, eventually, gracchus};

/// Three embedded brokers, where both partitions of `orders` are on 1 and 2, and 1 leads.
struct Brokers {
    cluster: Cluster,
    runtime: Runtime,
}

impl Brokers {
    fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let cluster = runtime.block_on(Cluster::start(3)).unwrap();
        cluster.create_topic("orders", 2);
        let brokers = Self { cluster, runtime };
        brokers.run("reassign move orders --replicas 1,2 --execute").assert_says(0, &["factor"]);
        brokers.run("elect orders").quietly();
        brokers
    }

    fn run(&self, args: &str) -> Ended {
        Running::start(gracchus(&self.cluster.bootstrap(), args)).wait()
    }

    fn apply(&self, plan: &str) -> Ended {
        let command = gracchus(&self.cluster.bootstrap(), "reassign apply - --execute");
        Running::with_input(command, plan).wait()
    }
}

fn rows(ended: &Ended) -> Vec<String> {
    ended.stdout.iter().map(|row| row.replace('\t', " ").trim_end().to_owned()).collect()
}

fn objects(lines: Vec<String>) -> Vec<Value> {
    lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_plan_acts_only_when_executed_and_prints_the_way_back() {
    let brokers = Brokers::start();
    let moves = ["orders 0 1,2 3,2", "orders 1 1,2 3,2"];
    for _ in 0..2 {
        let shown = brokers.run("reassign drain 1");
        shown.assert_says(0, &["to copy: 2", "--execute"]);
        assert_eq!(rows(&shown), moves);
    }
    let done = brokers.run("reassign drain 1 --execute");
    assert_eq!(rows(&done), moves);
    brokers.run("reassign drain 1").assert_says(0, &["no move"]);

    let way_back = done.stderr.lines().find_map(|line| line.split_once("apply -`: ")).unwrap().1;
    assert_eq!(rows(&brokers.apply(way_back)), ["orders 0 3,2 1,2", "orders 1 3,2 1,2"]);
}

#[test]
fn a_rollback_file_is_never_replaced() {
    let brokers = Brokers::start();
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(unique_name());
    let run = |args: &str| {
        let mut command = gracchus(&brokers.cluster.bootstrap(), args);
        command.arg(&file);
        Running::start(command).wait()
    };
    run("reassign move orders:0 --replicas 3,2 --rollback").assert_says(0, &[]);
    run("reassign move orders:0 --replicas 3,2 --execute --rollback").assert_says(0, &[]);
    run("reassign move orders:0 --replicas 3,1 --execute --rollback").assert_says(1, &["exists"]);
    assert_eq!(rows(&run("reassign apply")), ["orders 0 3,2 1,2"]);
    std::fs::remove_file(&file).unwrap();
}

#[test]
fn one_bad_move_is_reported_and_the_others_start() {
    let brokers = Brokers::start();
    let entry =
        |topic, partition, to| json!({"topic": topic, "partition": partition, "replicas": to});
    let entries =
        [("orders", 0, [2, 9]), ("orders", 1, [2, 3]), ("orders", 2, [2, 3]), ("no", 0, [1, 2])];
    let plan = json!({"partitions": entries.map(|(topic, number, to)| entry(topic, number, to))});
    let ended = brokers.apply(&plan.to_string());
    ended.assert_says(1, &["no broker 9", "no partition 2", "\"no\" does not exist"]);
    assert_eq!(rows(&ended), ["orders 1 1,2 2,3"]);

    brokers.apply("{").assert_says(2, &["standard input", "line 1"]);
    brokers.run("reassign drain 7").assert_says(1, &["no broker 7"]);
    brokers.run("reassign move orders --to 1").assert_says(1, &["needs 2 brokers"]);
    brokers.run("reassign log-dir orders --broker 1 --to /none").assert_says(1, &["only [\"/"]);
}

#[test]
fn a_move_under_way_is_listed_left_alone_and_cancelled() {
    let brokers = Brokers::start();
    brokers.cluster.stop_broker(3);
    brokers.runtime.block_on(async {
        let admin = gracchus::Client::connect(brokers.cluster.bootstrap()).await.unwrap().admin();
        let allow = gracchus::admin::ReplicationFactorChange::Allow;
        admin.reassign_partitions([(("orders", 0), [1, 3])], allow).await.all().unwrap();
    });
    assert_eq!(rows(&brokers.run("reassign")), ["orders 0 1,3 3 2 0 null"]);
    brokers.run("reassign move orders:0 --replicas 1,3").assert_says(0, &["moving already: 1"]);
    brokers.run("reassign move orders:0 --replicas 2,1").assert_says(1, &["reassign cancel"]);

    brokers.run("reassign cancel").assert_says(0, &["--execute"]);
    let cancelled = brokers.run("reassign cancel orders:0,1 --execute");
    cancelled.assert_says(1, &["is not moving"]);
    assert_eq!(rows(&cancelled), ["orders 0 1,3 1,2"]);
    brokers.run("reassign").assert_says(0, &["no partition is moving"]);
}

#[test]
fn elections_that_are_unclean_or_name_nothing_need_execute() {
    let brokers = Brokers::start();
    let leader = |partition| brokers.cluster.leader("orders", partition);
    brokers.cluster.move_leader("orders", 0, 2);
    assert_eq!(rows(&brokers.run("elect")), ["orders 0 2 1,2 planned"]);
    assert_eq!(leader(0), Some(2));
    assert_eq!(rows(&brokers.run("elect --execute")), ["orders 0 2 1,2 elected"]);
    assert_eq!(leader(0), Some(1));

    brokers.cluster.remove_leader("orders", 1);
    brokers.run("elect orders --unclean").assert_says(0, &["loses", "--execute"]);
    assert_eq!(leader(1), None);
    let elected = brokers.run("elect orders --unclean --execute");
    assert_eq!(rows(&elected), ["orders 0 1 1,2 not-needed", "orders 1 null 1,2 elected"]);
}

#[test]
fn features_change_only_when_executed() {
    let brokers = Brokers::start();
    let has = |row: &str| rows(&brokers.run("brokers features")).contains(&row.to_owned());
    brokers.run("brokers features downgrade group.version=0").assert_says(0, &["--execute"]);
    assert!(has("group.version 1 0 1"));
    brokers.run("brokers features downgrade group.version=0 --execute").quietly();
    assert!(has("group.version 0 0 1"));
    let upgraded = brokers.run("brokers features upgrade group.version=MAX --execute");
    assert_eq!(rows(&upgraded), ["group.version 0 1"]);
    brokers.run("brokers features upgrade group=1").assert_says(1, &["no feature"]);
}

#[test]
fn brokers_are_listed_without_the_quorum_and_none_that_runs_is_unregistered() {
    let brokers = Brokers::start();
    brokers
        .cluster
        .inject(Fault::on(Api::DescribeQuorum).error(codes::CLUSTER_AUTHORIZATION_FAILED));
    let listed = objects(brokers.run("brokers --json").quietly());
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["controller"])), [&Value::Null; 3]);
    brokers.run("brokers unregister 2").assert_says(1, &["still running"]);
    let dirs = brokers.run("brokers log-dirs 2 9");
    dirs.assert_says(1, &["no broker 9"]);
    assert!(matches!(&rows(&dirs)[..], [row] if row.starts_with("2 online 2 0 ")));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn the_controller_is_the_leader_of_the_real_quorum() {
    // A loaded machine may hold an election meanwhile.
    eventually("the controller", || {
        let leader = &java("describe_quorum", json!({}))["leader"];
        let only = |args, field: &str, value: Value| {
            let rows = objects(kafka::run(args).quietly());
            rows.iter().filter(|row| row[field] == value).map(|row| &row["id"]).eq([leader])
        };
        let agrees = only("brokers --json", "controller", json!(true));
        (agrees && only("brokers quorum --json", "role", json!("leader"))).then_some(())
    });
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_topic_is_spread_over_real_brokers_and_led_by_each() {
    let topic = unique_name();
    java("create_topic", json!({"topic": topic, "replicas": [[1, 2], [1, 2], [1, 2]]}));
    kafka::run(&format!("reassign spread {topic} --execute")).assert_says(0, &["to copy: 2"]);
    eventually("a leader on each broker", || {
        kafka::run(&format!("elect {topic}"));
        let partitions = java("describe_topic", json!({"topic": topic}));
        let partitions = partitions.as_array().unwrap();
        let is_even = |id: i32| {
            let holds = |it: &&Value| it["replicas"].as_array().unwrap().contains(&json!(id));
            partitions.iter().filter(holds).count() == 2
                && partitions.iter().any(|it| it["leader"] == id)
        };
        (1..=3).all(is_even).then_some(())
    });
    java("delete_topic", json!({"topic": topic}));
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_real_replica_moves_to_another_log_directory() {
    let (bootstrap, topic) = (ask_secure_cluster("bootstrap"), unique_name());
    let run = |args: &str| Running::start(gracchus(&bootstrap, args)).wait();
    let dirs = |flags: &str| {
        let rows = objects(run(&format!("brokers log-dirs --json {flags}")).quietly());
        Vec::from_iter(rows.iter().map(|row| row["dir"].as_str().unwrap().to_owned()))
    };
    test_support::kafka::oracle::ask_blocking(&bootstrap, "create_topic", json!({"topic": topic}));
    let home = dirs(&format!("--topic {topic}"));
    let other = dirs("").into_iter().find(|dir| !home.contains(dir)).unwrap();
    let mut command =
        gracchus(&bootstrap, &format!("reassign log-dir {topic} --broker 1 --execute"));
    command.args(["--to", &other]);
    Running::start(command).wait().assert_says(0, &[&format!("\"log_dirs\":{}", json!(home))]);
    eventually("the move", || {
        (dirs(&format!("--topic {topic}")) == [other.as_str()]).then_some(())
    });
    run(&format!("topics delete {topic}")).quietly();
}
