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
            "rack": peer.rack,
            "topics": Vec::from_iter(peer.topics.iter().map(|topic| &**topic)),
            "held": Vec::from_iter(peer.held().iter().map(|p| json!([p.topic(), p.partition()]))),
            "generation": peer.last_assigned.as_ref().map(|(_, generation)| generation),
        })
    };
    let racks = |topic: &str| {
        let names = |racks: Racks| Vec::from_iter(racks.iter().map(ToString::to_string));
        Vec::from_iter(world.racks_of(topic).into_iter().map(names))
    };
    json!({
        "racks": BTreeMap::from_iter(world.counts.keys().map(|name| (&**name, racks(name)))),
        "assignor": assignor.name(),
        "counts": BTreeMap::from_iter(world.counts.iter().map(|(name, count)| (&**name, count))),
        "members": Vec::from_iter(world.peers.iter().map(member)),
    })
}

fn has_share_without_topics((peer, share): (&Peer, &Partitions)) -> bool {
    peer.topics.is_empty() && !share.is_empty()
}

#[test]
#[ignore = "needs Kafka's jars: run tests/run"]
fn assignors_agree_with_java() {
    let assignors = [&Range as &dyn Assignor, &RoundRobin, &Sticky, &CooperativeSticky];
    let cases = worlds(300, 12, 8, 20).flat_map(|world| assignors.map(|a| (a, world.clone())));
    let cases = Vec::from_iter(cases);
    let answers = ask_java(&cases.iter().map(|(a, world)| question(*a, world)).collect());
    assert_eq!(answers.len(), cases.len());

    let (mut changed_by_racks, mut nearer_than_java) = (0, 0);
    for ((assignor, world), answer) in cases.iter().zip(answers) {
        let bytes = |peer: &Peer, field: &str| {
            Bytes::from(BASE64_STANDARD.decode(answer[&peer.id][field].as_str().unwrap()).unwrap())
        };
        for peer in &world.peers {
            // Java lists sticky topics in hash order, which for these names is alphabetical.
            assert_eq!(peer.join(*assignor).metadata, bytes(peer, "subscription"), "{peer:?}");
        }
        let told = |peer| read_assignment(&bytes(peer, "assignment"), "java").unwrap();
        let (ours, theirs) =
            (world.assign(*assignor), Vec::from_iter(world.peers.iter().map(told)));
        match assignor.name() {
            // Java sometimes gives partitions to a member that has no topics, which is no yardstick.
            "sticky" if world.peers.iter().zip(&theirs).any(has_share_without_topics) => {}
            // There are many right answers, so ours need only be as good. With unequal
            // subscriptions Java may have more that are near, but only by being less balanced.
            "sticky" => {
                let (ours, theirs) = (world.score(&ours), world.score(&theirs));
                assert!(ours <= theirs, "{ours:?} against {theirs:?} in {world:?}");
                nearer_than_java += usize::from(ours.0 == theirs.0 && ours.1 < theirs.1);
            }
            // A first round holds partitions back, and ours ends where `sticky` does.
            "cooperative-sticky" => {}
            name => {
                assert_eq!(ours, theirs, "{name} in {world:?}");
                let without_racks = World { racks: BTreeMap::new(), ..world.clone() };
                changed_by_racks += usize::from(without_racks.assign(*assignor) != theirs);
            }
        }
    }
    // Otherwise the cases would say nothing about racks.
    assert!(
        changed_by_racks > 50 && nearer_than_java > 10,
        "{changed_by_racks}, {nearer_than_java}"
    );
}
