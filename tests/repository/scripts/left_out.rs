//! How `tests/needs` becomes the list of tests that are left out.

use std::fs;
use std::process::Command;

use test_support::programs::{in_repository, output_of};

use super::sandbox::{Sandbox, assert_contains, complaint_of};

/// The name of a test for each line of `tests/needs`.
fn names() -> String {
    let needs = fs::read_to_string(in_repository("tests/needs")).unwrap();
    let lines = needs.lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| Some(format!("some::{}_test\n", line.split_once(' ')?.1))).collect()
}

fn left_out(machine: &Sandbox, names: &str) -> Command {
    let script = r#"cd tests/support/shell; . ./cache.sh; . ./left-out.sh; tests_left_out "$0""#;
    let mut shell = machine.command("bash");
    shell.args(["-euo", "pipefail", "-c", script, names]).current_dir(in_repository(""));
    shell
}

#[test]
fn each_test_that_cannot_run_is_named_with_what_it_lacks() {
    let machine = Sandbox::new();
    machine.script("getent", "echo '127.0.0.1 localhost'");

    let on_old_kafka = output_of(left_out(&machine, &names()).env("KAFKA_VERSION", "3.9.1"));

    assert_contains(&on_old_kafka, "some::real::a_kip_848_test needs Kafka 4.0\n");
    assert_contains(&on_old_kafka, "compose_file::_test needs Docker Compose 2");
    assert_contains(&on_old_kafka, "only_ipv6_listens_test needs localhost to name ::1\n");
    assert!(!on_old_kafka.contains("Kafka 2."), "{on_old_kafka}");

    machine.stand_in("docker");
    let on_the_newest = output_of(&mut left_out(&machine, &names()));
    assert!(
        !on_the_newest.contains("Kafka") && !on_the_newest.contains("Compose"),
        "{on_the_newest}"
    );
}

#[test]
fn a_line_that_has_outlived_its_test_is_an_error() {
    let names = names().replace("a_classic_twin", "renamed");

    let complaint = complaint_of(&mut left_out(&Sandbox::new(), &names));

    assert_contains(&complaint, "'real::a_classic_twin', which no test's name contains");
}
