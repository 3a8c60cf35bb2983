//! The broker, started through the script that the tests use.

use std::net::TcpStream;
use std::process::Command;

use anyhow::Result;

use crate::process::output_of;

pub const KAFKA_VERSION: &str = "4.4.0";
const SCRIPT: &str = "../../tests/cluster/kafka";
const CLUSTER_NAME: &str = "peers";
// The script's own flags trade speed for a quick start.
const JVM_FLAGS: &str = "-Xms1g -Xmx1g";

pub struct Cluster {
    pub bootstrap: String,
    pub is_external: bool,
    stop_on_drop: bool,
}

impl Cluster {
    pub fn external(bootstrap: String) -> Self {
        Self { bootstrap, is_external: true, stop_on_drop: false }
    }

    pub fn start_or_reuse(core: usize, keep: bool) -> Result<Self> {
        let bootstrap = match kept_broker()? {
            Some(bootstrap) => bootstrap,
            None => start(core)?,
        };
        Ok(Self { bootstrap, is_external: false, stop_on_drop: !keep })
    }

    /// Whether the topics need no deleting, because their data goes with the broker.
    pub fn is_temporary(&self) -> bool {
        self.stop_on_drop
    }

    pub fn create_topic(&self, topic: &str, partitions: u32) -> Result<()> {
        let mut tool = script(&["tool", "TopicCommand", "--create", "--if-not-exists"]);
        tool.args(["--partitions", &partitions.to_string(), "--replication-factor", "1"]);
        output_of(tool.args(["--bootstrap-server", &self.bootstrap, "--topic", topic]))?;
        Ok(())
    }

    pub fn stored_records(&self, topic: &str) -> Result<u64> {
        let mut tool = script(&["tool", "GetOffsetShell"]);
        let ends = output_of(tool.args(["--bootstrap-server", &self.bootstrap, "--topic", topic]))?;
        let end = |line: &str| Ok(line.rsplit(':').next().unwrap_or_default().parse::<u64>()?);
        ends.lines().map(end).sum()
    }

    pub fn delete_topic(&self, topic: &str) -> Result<()> {
        let mut tool = script(&["tool", "TopicCommand", "--delete", "--if-exists"]);
        output_of(tool.args(["--bootstrap-server", &self.bootstrap, "--topic", topic]))?;
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.stop_on_drop
            && let Err(error) = output_of(&mut script(&["stop"]))
        {
            eprintln!("The broker may still run: {error:#}");
        }
    }
}

pub fn kafka_classpath() -> Result<String> {
    output_of(&mut script(&["classpath"]))
}

fn kept_broker() -> Result<Option<String>> {
    let clusters = output_of(&mut script(&["list"]))?;
    if !clusters.lines().any(|name| name == CLUSTER_NAME) {
        return Ok(None);
    }
    let bootstrap = output_of(&mut script(&["bootstrap"]))?;
    if TcpStream::connect(&bootstrap).is_ok() {
        return Ok(Some(bootstrap));
    }
    output_of(&mut script(&["stop"]))?;
    Ok(None)
}

fn start(core: usize) -> Result<String> {
    eprintln!("Starting Kafka {KAFKA_VERSION} on core {core}");
    let core = core.to_string();
    output_of(&mut script(&["start", "--cpus", &core, "--jvm-flags", JVM_FLAGS]))
}

fn script(args: &[&str]) -> Command {
    let mut command = Command::new(SCRIPT);
    command
        .args(args)
        .env("KAFKA_VERSION", KAFKA_VERSION)
        .env("GRACCHUS_CLUSTER", CLUSTER_NAME)
        .env("GRACCHUS_CLUSTER_PORT", "auto")
        // A container would put a proxy or a bridge between client and broker.
        .env("GRACCHUS_CLUSTER_RUNNER", "jars");
    command
}
