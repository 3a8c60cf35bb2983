//! Side by side with Java's own classes.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use test_support::programs::{in_repository, kafka_script, output_of};

use super::*;

fn ask_java(questions: &Value) -> Vec<Value> {
    let jars = output_of(kafka_script().arg("classpath").env_remove("KAFKA_VERSION"));
    let mut java = Command::new("java")
        .args(["-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"])
        .args(["-cp", &jars])
        .arg(in_repository("tests/java/src/AssignorComparison.java"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    java.stdin.take().unwrap().write_all(questions.to_string().as_bytes()).unwrap();
    let output = java.wait_with_output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

fn question(assignor: &dyn Assignor, world: &World) -> Value {
    let member = |peer: &Peer| {
        json!({
            "id": peer.id,
            "instance_id": peer.instance_id,
            "topics": Vec::from_iter(peer.topics.iter().map(|topic| &**topic)),
            "held": Vec::from_iter(peer.held().iter().map(|p| json!([p.topic(), p.partition()]))),
            "generation": peer.last_assigned.as_ref().map(|(_, generation)| generation),
        })
    };
    json!({
        "assignor": assignor.name(),
        "counts": BTreeMap::from_iter(world.counts.iter().map(|(name, count)| (&**name, count))),
        "members": Vec::from_iter(world.peers.iter().map(member)),
    })
}

#[test]
#[ignore = "needs Kafka's jars: run tests/run"]
fn assignors_agree_with_java() {
    let assignors = [&Range as &dyn Assignor, &RoundRobin, &Sticky, &CooperativeSticky];
    let cases = worlds(300, 12, 8, 20).flat_map(|world| assignors.map(|a| (a, world.clone())));
    let cases = Vec::from_iter(cases);
    let answers = ask_java(&cases.iter().map(|(a, world)| question(*a, world)).collect());
    assert_eq!(answers.len(), cases.len());

    for ((assignor, world), answer) in cases.iter().zip(answers) {
        for (peer, ours) in world.peers.iter().zip(world.assign(*assignor)) {
            let bytes =
                |field: &str| BASE64_STANDARD.decode(answer[&peer.id][field].as_str().unwrap());
            // Java lists sticky topics in hash order, which for these names is alphabetical.
            assert_eq!(peer.join(*assignor).metadata, bytes("subscription").unwrap(), "{peer:?}");
            if matches!(assignor.name(), "range" | "roundrobin") {
                let theirs = read_assignment(&bytes("assignment").unwrap().into(), "java").unwrap();
                assert_eq!(ours, theirs, "{} for {} in {world:?}", assignor.name(), peer.id);
            }
        }
    }
}
