//! Kafka's `VerifiableConsumer` and our example as processes, given the very same flags.

use std::path::{Path, PathBuf};

use test_support::kafka::built_example;
use test_support::programs::kafka_script;
use tokio::process::Command;

use super::{FETCH_WAIT_MILLIS, HEARTBEAT_MILLIS, Journal, Kind, Setup, Stop, process};
use crate::interop::events;

pub async fn run(kind: Kind, name: &str, setup: &Setup, journal: &Journal, stop: Stop) {
    let mut command = match kind {
        Kind::JavaTool => {
            let mut script = Command::from(kafka_script());
            script.args(["tool", "VerifiableConsumer"]);
            script
        }
        _ => Command::new(example_binary().await),
    };
    command.args(["--bootstrap-server", setup.kafka.bootstrap()]);
    command.args(["--topic", &setup.topic.name, "--group-id", &setup.group]);
    command.args(["--group-protocol", setup.protocol.java_group_protocol()]);
    let mut properties = format!("fetch.max.wait.ms={FETCH_WAIT_MILLIS}\n");
    if let Some(class) = setup.protocol.java_assignor() {
        command.args(["--assignment-strategy", &class]);
        command.args(["--session-timeout", &setup.session_timeout_millis.to_string()]);
        properties += &format!("heartbeat.interval.ms={HEARTBEAT_MILLIS}\n");
    }
    if kind == Kind::ExampleWithAutoCommit {
        command.arg("--enable-autocommit");
        // Short, so that a commit which ran ahead would be in place when the member is killed.
        properties += "auto.commit.interval.ms=20\n";
    }
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.properties"));
    std::fs::write(&file, properties).unwrap();
    command.arg("--command-config").arg(&file);

    let mut has_shut_down = false;
    let status = process::follow(command, stop, |line| {
        has_shut_down |= line.contains(r#""name":"shutdown_complete""#);
        journal.extend(events::parse(line));
    })
    .await;
    std::fs::remove_file(file).unwrap();
    if let Some(status) = status {
        assert!(has_shut_down, "{name} did not shut down cleanly: {status}");
        // A JVM's status names the signal even after a clean shutdown.
        assert!(status.success() || kind == Kind::JavaTool, "{name}: {status}");
    }
}

pub async fn example_binary() -> PathBuf {
    built_example("verifiable_consumer").await
}
