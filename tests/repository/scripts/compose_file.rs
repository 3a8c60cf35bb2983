//! What the real Compose makes of `docker-compose.yml`. It needs no engine for that.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use test_support::programs::{in_repository, output_of};

use super::cluster::Cluster;
use super::sandbox::Sandbox;

type Settings = BTreeMap<String, String>;

/// The image turns any other variable that starts like these into a broker setting.
const KEPT_FROM_THE_SETTINGS: [&str; 2] = ["KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS"];
const AWKWARD_SETTING: &str = r#"awkward=$HOME `id` "a" 'b' \n %s"#;

/// The services, as Compose sees them after these lines of shell.
fn services_after(lines: &str) -> BTreeMap<String, Value> {
    let script = format!(
        r#"source tests/cluster/lib/docker.sh; compose=$(compose_program); path=$PATH home=$HOME
        unset KAFKA_VERSION; {lines}
        PATH=$path HOME=$home $compose config --format json"#
    );
    let mut shell = Command::new("bash");
    let model = output_of(shell.args(["-ec", &script]).current_dir(in_repository("")));
    // Compose escapes what it prints, so that it could read it again.
    let mut model: Value = serde_json::from_str(&model.replace("$$", "$")).unwrap();
    serde_json::from_value(model["services"].take()).unwrap()
}

/// Runs a service's command, up to where the image's own script takes over.
fn settings_in_container(service: &Value) -> Settings {
    let (sandbox, mount) = (Sandbox::new(), &service["volumes"][0]);
    let inside = |field: &str| mount[field].as_str().unwrap();
    let words: Vec<String> = serde_json::from_value(service["command"].clone()).unwrap();
    let [shell, flags, script] = words.try_into().unwrap();
    let script = script.replace(&format!("{}/", inside("target")), "\"$MOUNT\"/");
    let script = script.replace("/mnt/shared/config/", "");
    let script = script.strip_suffix("exec /etc/kafka/docker/run\n").unwrap();

    let environment: Settings = serde_json::from_value(service["environment"].clone()).unwrap();
    let for_kafka = environment.keys().filter(|name| name.starts_with("KAFKA_"));
    assert_eq!(Vec::from_iter(for_kafka), KEPT_FROM_THE_SETTINGS);
    let mut command = sandbox.command(shell);
    command.args([&flags, script]).envs(environment).env("MOUNT", inside("source"));
    output_of(command.current_dir(sandbox.path("")));
    parse(&fs::read_to_string(sandbox.path("server.properties")).unwrap())
}

fn parse(properties: &str) -> Settings {
    let lines = properties.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once('=').unwrap()).map(|(k, v)| (k.into(), v.into())).collect()
}

/// Gives the first port.
fn start(cluster: &Cluster, nodes: u16) -> u16 {
    let mut command = cluster.command("start --version 4.0.1 --set log.retention.ms=7 --nodes");
    command.args([&nodes.to_string(), "--set", AWKWARD_SETTING, "--jvm-flags", "-Xmx1g -Dx=y"]);
    let bootstrap = cluster.serving(&mut command);
    bootstrap.split([':', ',']).nth(1).unwrap().parse().unwrap()
}

fn assert_publishes(service: &Value, ports: impl Iterator<Item = u16>) {
    let published = service["ports"].as_array().unwrap().iter();
    let published =
        published.map(|port| json!([port["host_ip"], port["published"], port["target"]]));
    let expected = ports.map(|port| json!(["127.0.0.1", port.to_string(), port]));
    assert_eq!(Vec::from_iter(published), Vec::from_iter(expected));
}

#[test]
#[ignore = "needs Docker Compose: run tests/run"]
fn both_runners_give_each_broker_the_same_settings() {
    for (nodes, names) in [(1, &["kafka"][..]), (3, &["kafka-1", "kafka-2", "kafka-3"])] {
        let (containers, mut jars) = (Cluster::run_by("compose"), Cluster::run_by("jars"));
        let port = start(&containers, nodes);
        jars.environment.push(("GRACCHUS_CLUSTER_PORT", port.to_string().leak()));
        start(&jars, nodes);
        let environment = containers.sandbox.path("compose-environment");
        let services = services_after(&format!("source {environment:?}"));
        assert_publishes(
            services.get("network").unwrap_or(&services[names[0]]),
            port..port + nodes,
        );

        for (node, name) in (1..).zip(names) {
            let mut read = jars.sandbox.command("sh");
            read.args(["-c", &format!("cat \"$TMPDIR\"/*/default/{node}/server.properties")]);
            let mut expected = parse(&output_of(&mut read));
            // Only the files' place and the address that the clients' listener binds to differ.
            expected.insert("log.dirs".into(), "/var/lib/kafka/data".into());
            let listeners = expected.get_mut("listeners").unwrap();
            *listeners = listeners.replace("PLAINTEXT://127.0.0.1", "PLAINTEXT://0.0.0.0");

            let (service, settings) = (&services[*name], settings_in_container(&services[*name]));
            assert_eq!(settings, expected);
            assert_eq!(settings["node.id"], node.to_string());
            assert_eq!(settings["log.retention.ms"], "7");
            assert_eq!(format!("awkward={}", settings["awkward"]), AWKWARD_SETTING);
            assert_eq!(service["image"], "apache/kafka:4.0.1");
            for flags in KEPT_FROM_THE_SETTINGS {
                assert_eq!(service["environment"][flags], "-Xmx1g -Dx=y");
            }
            assert_eq!(service["network_mode"] == "service:network", nodes == 3);
        }
    }
}

#[test]
#[ignore = "needs Docker Compose: run tests/run"]
fn by_itself_the_file_gives_one_node_of_the_newest_kafka() {
    let services = services_after("");
    assert_eq!(Vec::from_iter(services.keys()), ["kafka"]);
    assert_publishes(&services["kafka"], 9092..9093);
    let settings = settings_in_container(&services["kafka"]);
    assert_eq!(settings["advertised.listeners"], "PLAINTEXT://127.0.0.1:9092");

    let cluster = Cluster::new();
    cluster.run("fetch");
    let image = services["kafka"]["image"].as_str().unwrap();
    assert_eq!(cluster.docker_calls(), [format!("pull {image}")]);
}

#[test]
#[ignore = "needs Docker Compose: run tests/run"]
fn its_profile_gives_three_nodes_in_the_place_of_the_one() {
    let services = services_after("compose+=' --profile three-nodes'");
    assert_eq!(Vec::from_iter(services.keys()), ["kafka-1", "kafka-2", "kafka-3", "network"]);
    assert_publishes(&services["network"], 9092..9095);
    let settings = settings_in_container(&services["kafka-3"]);
    assert_eq!(settings["advertised.listeners"], "PLAINTEXT://127.0.0.1:9094");
}
