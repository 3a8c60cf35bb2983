//! The scripts and programs that tests run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A path that is given from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// A variable that `tests/run` sets, such as the address of a counterpart.
pub fn from_tests_run(variable: &str) -> String {
    match std::env::var(variable) {
        Ok(value) if !value.is_empty() => value,
        _ => panic!("this test needs a server: run tests/run, or set {variable}"),
    }
}

/// `tests/cluster/kafka`, which starts, breaks and stops clusters and runs Kafka's tools.
pub fn kafka_script() -> Command {
    let mut command = Command::new(in_repository("tests/cluster/kafka"));
    command.stdin(Stdio::null());
    command
}

/// Asks the script about the node with TLS and SASL, for example for `address ssl`.
pub fn ask_secure_cluster(question: &str) -> String {
    let cluster = from_tests_run("GRACCHUS_SECURE_CLUSTER");
    output_of(kafka_script().args(question.split(' ')).env("GRACCHUS_CLUSTER", cluster))
}

/// What a command prints. It must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Sends a signal, such as `TERM`. A machine may lack the program `kill`, but no shell does.
pub fn signal(name: &str, process_id: u32) -> bool {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("kill -s {name} {process_id}")]);
    shell.status().is_ok_and(|status| status.success())
}

/// What a class of `tests/java/flink` prints for this input.
pub fn ask_flink(class: &str, input: &str) -> String {
    let mut script = Command::new(in_repository("tests/java/flink/ask"));
    let mut java = script.arg(class).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    java.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = java.wait_with_output().unwrap();
    assert!(output.status.success(), "{class} has failed");
    String::from_utf8(output.stdout).unwrap()
}
