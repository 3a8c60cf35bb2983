//! Which runner is chosen, and what each verb does under it.

use std::fs;

use super::cluster::Cluster;
use super::sandbox::{assert_contains, complaint_of};

const DOWN: &str = "compose down --volumes --timeout 0";
const HOW_TO_USE_THE_JARS: &str = "GRACCHUS_CLUSTER_RUNNER=jars";

/// A verb, the Docker calls that it makes, and the state of node 2 afterwards.
const VERBS: &[(&str, &[&str], &str)] = &[
    ("thaw 2", &[], "running"),
    ("freeze 2", &["pause kafka-2"], "frozen"),
    ("freeze 2", &[], "frozen"),
    // It does not wait for the frozen node to serve.
    ("restart 1", &["kill --signal TERM kafka-1", "start kafka-1"], "frozen"),
    ("thaw 2", &["unpause kafka-2"], "running"),
    ("kill 2", &["kill --signal KILL kafka-2"], "stopped"),
    ("kill 2", &[], "stopped"),
    ("restart 2", &["start kafka-2"], "running"),
    ("freeze 2", &["pause kafka-2"], "frozen"),
    // A thaw before the kill would let the node act once more.
    ("kill 2", &["kill --signal KILL kafka-2"], "stopped"),
    ("restart 2", &["start kafka-2"], "running"),
    ("freeze 2", &["pause kafka-2"], "frozen"),
    ("restart 2", &["unpause kafka-2", "kill --signal TERM kafka-2", "start kafka-2"], "running"),
    ("kill 2", &["kill --signal KILL kafka-2"], "stopped"),
];

/// Gives the Docker calls of each of `VERBS`.
fn go_through_the_verbs(cluster: &Cluster) -> Vec<Vec<String>> {
    let run = |&(verb, _, state): &(&str, _, &str)| {
        cluster.run(verb);
        assert_eq!(cluster.status(), ["running", state, "running"], "after {verb}");
        cluster.docker_calls()
    };
    let calls = VERBS.iter().map(run).collect();
    for verb in ["freeze 2", "thaw 2"] {
        assert_contains(&complaint_of(&mut cluster.command(verb)), "does not run");
    }
    calls
}

#[test]
fn each_verb_makes_the_right_docker_calls() {
    let cluster = Cluster::run_by("compose");
    assert_eq!(cluster.run("start --nodes 3").split(',').count(), 3);
    let starts = ["start network", "start kafka-1", "start kafka-2", "start kafka-3"];
    assert_eq!(cluster.docker_calls(), [&[DOWN, "compose create"], &starts[..]].concat());

    let expected = Vec::from_iter(VERBS.iter().map(|(_, calls, _)| *calls));
    assert_eq!(go_through_the_verbs(&cluster), expected);

    assert_eq!(cluster.run("log 2"), "what kafka-2 wrote to standard error");
    cluster.run("stop");
    assert_eq!((cluster.docker_calls(), cluster.run("list")), (vec![DOWN.into()], String::new()));
}

#[test]
#[ignore = "needs ps: run tests/run"]
fn each_verb_leaves_the_same_state_under_the_jars() {
    let cluster = Cluster::run_by("jars");
    cluster.run("start --nodes 3");

    assert!(go_through_the_verbs(&cluster).concat().is_empty());
}

#[test]
fn one_node_needs_no_container_for_its_network() {
    let cluster = Cluster::run_by("compose");
    cluster.run("start");
    cluster.run("kill 1");

    let calls = [DOWN, "compose create", "start kafka", "kill --signal KILL kafka"];
    assert_eq!(cluster.docker_calls(), calls);
}

/// The image that `fetch` pulls, or none if it takes the jars.
fn image_chosen(prepare: impl FnOnce(&mut Cluster)) -> Option<String> {
    let mut cluster = Cluster::new();
    prepare(&mut cluster);
    cluster.run("fetch");
    let image = cluster.docker_calls().pop().map(|call| call.replace("pull ", ""));
    assert_eq!(cluster.sandbox.path(".cache/gracchus").exists(), image.is_none());
    image
}

#[test]
fn compose_is_chosen_only_where_it_can_run_the_cluster() {
    let with = |name, value| image_chosen(|cluster| cluster.environment.push((name, value)));
    assert_eq!(with("KAFKA_VERSION", "3.7.0").unwrap(), "apache/kafka:3.7.0");
    assert_eq!(with("KAFKA_VERSION", "4.0.1").unwrap(), "apache/kafka:4.0.1");
    assert!(with("DOCKER_HOST", "unix:///run/user/1000/docker.sock").is_some());
    for version in ["2.1.1", "3.5.2", "3.6.2"] {
        assert_eq!(with("KAFKA_VERSION", version), None, "{version}");
    }
    assert_eq!(with("DOCKER_HOST", "ssh://elsewhere.test"), None);
    assert_eq!(with("GRACCHUS_CLUSTER_RUNNER", "jars"), None);
    for trouble in ["no-engine", "no-compose", "podman-compose"] {
        assert_eq!(image_chosen(|cluster| cluster.sandbox.touch(trouble)), None, "{trouble}");
    }

    let beside_docker = |version: &str| {
        image_chosen(|cluster| {
            cluster.sandbox.touch("no-compose");
            cluster.sandbox.script("docker-compose", &format!("echo {version}"));
        })
    };
    assert_eq!(beside_docker("1.29.2"), None);
    assert!(beside_docker("2.26.1").is_some());
}

#[test]
fn an_image_that_is_there_is_not_pulled_again() {
    let cluster = Cluster::new();
    cluster.run("fetch");
    cluster.run("fetch");

    assert_eq!(cluster.docker_calls().len(), 1);
}

#[test]
fn a_cluster_that_compose_cannot_start_leaves_nothing_and_points_to_the_jars() {
    for (trouble, verb, cause) in [
        (Some("no-such-image"), "fetch", "manifest unknown"),
        (Some("no-such-image"), "start --nodes 3", "manifest unknown"),
        (Some("broker-crashes"), "start", "what kafka wrote to standard error"),
        (Some("no-engine"), "start", "no Docker engine answers"),
        (Some("no-compose"), "start", "Docker Compose 2 is missing"),
        (None, "start --version 3.6.2", "starts at 3.7"),
        (None, "start --secure", "no TLS or SASL"),
    ] {
        let cluster = Cluster::run_by("compose");
        trouble.into_iter().for_each(|name| cluster.sandbox.touch(name));

        let complaint = complaint_of(&mut cluster.command(verb));

        assert_contains(&complaint, cause);
        assert_contains(&complaint, HOW_TO_USE_THE_JARS);
        assert_eq!(cluster.run("list"), "", "{trouble:?}");
    }
}

#[test]
fn a_kill_fails_when_the_engine_has_gone_but_a_stop_does_not() {
    let cluster = Cluster::run_by("compose");
    cluster.run("start --nodes 3");
    cluster.sandbox.touch("no-engine");

    assert_contains(&complaint_of(&mut cluster.command("kill 1")), "cannot tell");
    cluster.run("stop");

    // The containers are still there, and the next start must not take them over.
    fs::remove_file(cluster.sandbox.path("no-engine")).unwrap();
    cluster.run("start");
}
