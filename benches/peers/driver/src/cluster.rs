//! The brokers, started through the script that the tests use.

use std::net::TcpStream;
use std::process::Command;

use anyhow::Result;

use crate::filler::Filler;
use crate::machine::Cores;
use crate::process::output_of;
use crate::proxy;
use crate::workloads::Route;

pub const KAFKA_VERSION: &str = "4.4.0";
const SCRIPT: &str = "../../tests/cluster/kafka";
/// The script's own flags trade speed for a quick start.
const JVM_FLAGS: &str = "-Xms1g -Xmx1g";
const BROKER_SETTINGS: &[&str] = &[
    // Kafka's defaults, which the tests shorten.
    "group.consumer.heartbeat.interval.ms=5000",
    "group.consumer.session.timeout.ms=45000",
    "group.share.session.timeout.ms=45000",
    "broker.heartbeat.interval.ms=2000",
    "broker.session.timeout.ms=9000",
    "log.cleaner.backoff.ms=15000",
    // A new share group's member gets partitions with its second heartbeat, by default after 5 s.
    "group.share.heartbeat.interval.ms=200",
    // What a producer wrote is gone before the kernel writes it out during another's turn.
    "log.segment.delete.delay.ms=0",
    "auto.create.topics.enable=false",
];

pub struct Cluster {
    pub filler: Filler,
    bootstrap: String,
    /// The bootstrap list through the proxy, if there are three nodes.
    distant_bootstrap: String,
    script: Script,
}

impl Cluster {
    pub fn start_or_reuse(nodes: u32, cores: Cores, keep: bool) -> Result<Self> {
        let script = Script { name: format!("peers-{nodes}"), stop_on_drop: !keep };
        let bootstrap = match script.kept_bootstrap()? {
            Some(bootstrap) => bootstrap,
            None => script.start(nodes, cores.broker)?,
        };
        let distant_bootstrap =
            if nodes > 1 { proxy::start(&bootstrap, cores.broker)? } else { String::new() };
        let filler = Filler::start(&bootstrap, cores)?;
        Ok(Self { filler, bootstrap, distant_bootstrap, script })
    }

    /// The bootstrap list, and the settings that a client needs to use it.
    pub fn entrance(&self, route: Route) -> Result<(String, Vec<String>)> {
        Ok(match route {
            Route::Direct => (self.bootstrap.clone(), Vec::new()),
            Route::Distant => (self.distant_bootstrap.clone(), Vec::new()),
            Route::Tls => {
                let ca = format!("ssl.ca.location={}/ca.pem", self.script.run(&["certificates"])?);
                (self.script.run(&["address", "ssl"])?, vec!["security.protocol=ssl".into(), ca])
            }
        })
    }
}

pub fn kafka_classpath() -> Result<String> {
    output_of(Command::new(SCRIPT).args(["classpath", "--version", KAFKA_VERSION]))
}

struct Script {
    name: String,
    stop_on_drop: bool,
}

impl Script {
    fn kept_bootstrap(&self) -> Result<Option<String>> {
        if !self.run(&["list"])?.lines().any(|name| name == self.name) {
            return Ok(None);
        }
        let bootstrap = self.run(&["bootstrap"])?;
        if bootstrap.split(',').all(|node| TcpStream::connect(node).is_ok()) {
            return Ok(Some(bootstrap));
        }
        self.run(&["stop"])?;
        Ok(None)
    }

    fn start(&self, nodes: u32, core: usize) -> Result<String> {
        eprintln!("Starting Kafka {KAFKA_VERSION} as '{}' on core {core}", self.name);
        let (count, core) = (nodes.to_string(), core.to_string());
        let mut args = vec!["start", "--nodes", &count, "--cpus", &core];
        // Three nodes on one core would spend the run compiling themselves.
        if nodes == 1 {
            args.extend(["--tls", "--jvm-flags", JVM_FLAGS]);
        }
        args.extend(BROKER_SETTINGS.iter().flat_map(|setting| ["--set", setting]));
        self.run(&args)
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        output_of(
            Command::new(SCRIPT)
                .args(args)
                .env("KAFKA_VERSION", KAFKA_VERSION)
                .env("GRACCHUS_CLUSTER", &self.name)
                .env("GRACCHUS_CLUSTER_PORT", "auto")
                // A container would put a proxy or a bridge between client and broker.
                .env("GRACCHUS_CLUSTER_RUNNER", "jars"),
        )
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if self.stop_on_drop
            && let Err(error) = self.run(&["stop"])
        {
            eprintln!("The cluster '{}' may still run: {error:#}", self.name);
        }
    }
}
