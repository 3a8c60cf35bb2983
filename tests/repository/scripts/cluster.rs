//! `tests/cluster/kafka` in a sandbox, with something that answers in the brokers' stead.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use test_support::programs::{in_repository, output_of};

use super::sandbox::Sandbox;

const PROBE_BYTES: usize = 19;

pub struct Cluster {
    pub sandbox: Sandbox,
    pub environment: Vec<(&'static str, &'static str)>,
}

impl Cluster {
    /// On a machine with Docker.
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        ["docker", "java", "mvn"].into_iter().for_each(|program| sandbox.stand_in(program));
        Self { sandbox, environment: vec![("GRACCHUS_CLUSTER_PORT", "auto")] }
    }

    pub fn run_by(runner: &'static str) -> Self {
        let mut cluster = Self::new();
        cluster.environment.push(("GRACCHUS_CLUSTER_RUNNER", runner));
        if runner == "jars" {
            cluster.sandbox.lend("ps");
        }
        cluster
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.command(in_repository("tests/cluster/kafka"));
        command.args(arguments.split(' ')).envs(self.environment.clone());
        command
    }

    pub fn run(&self, arguments: &str) -> String {
        let mut command = self.command(arguments);
        if arguments.contains("start") {
            self.serving(&mut command)
        } else {
            output_of(&mut command)
        }
    }

    /// Runs a start or a restart, during which each node that runs answers the script's probes.
    pub fn serving(&self, command: &mut Command) -> String {
        // Two clusters could otherwise find the same ports to be free.
        static PORTS: Mutex<()> = Mutex::new(());
        let _ports = PORTS.lock().unwrap_or_else(PoisonError::into_inner);
        let has_ended = AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| self.answer_probes(&has_ended));
            let output = command.output().unwrap();
            has_ended.store(true, Ordering::Relaxed);
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap().trim().to_owned()
        })
    }

    /// The state of each node.
    pub fn status(&self) -> Vec<String> {
        states_in(&output_of(&mut self.command("status")))
    }

    /// The calls that have changed something since the last time, without Compose's options.
    pub fn docker_calls(&self) -> Vec<String> {
        let without_options = |call: String| match call.split_once("-default ") {
            Some((_, verb)) => format!("compose {verb}"),
            None => call,
        };
        self.sandbox.take_lines("docker-calls").into_iter().map(without_options).collect()
    }

    fn answer_probes(&self, has_ended: &AtomicBool) {
        let ask = |question| String::from_utf8(self.command(question).output().unwrap().stdout);
        let mut listeners = Vec::new();
        while !has_ended.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(20));
            if listeners.is_empty() {
                // The script names the addresses only once it has found them to be free.
                let addresses = ask("bootstrap").unwrap();
                let addresses = addresses.split_terminator([',', '\n']);
                listeners = addresses.map(|address| TcpListener::bind(address).unwrap()).collect();
                listeners.iter().for_each(|listener| listener.set_nonblocking(true).unwrap());
            }
            for (node, listener) in listeners.iter().enumerate() {
                let Ok((mut probe, _)) = listener.accept() else { continue };
                let states = states_in(&ask("status").unwrap());
                if states.get(node).is_some_and(|state| state == "running") {
                    let mut metadata = [0; 16];
                    metadata[15] = states.iter().filter(|state| *state == "running").count() as u8;
                    // A probe that has given up is made again.
                    let _ = (probe.set_nonblocking(false))
                        .and_then(|()| probe.read_exact(&mut [0; PROBE_BYTES]))
                        .and_then(|()| probe.write_all(&metadata));
                }
            }
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("stop").stderr(Stdio::null()).status();
    }
}

fn states_in(status: &str) -> Vec<String> {
    status.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}
