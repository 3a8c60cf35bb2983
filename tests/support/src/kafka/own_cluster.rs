//! A three-node cluster that one test at a time may break.

use std::ops::{Deref, Range};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::{Value, json};

use super::backend::sequence_json;
use super::{RealKafka, Topic, eventually, oracle};
use crate::programs::{kafka_script, output_of};

/// Tests that wait for their turn keep the nodes running, and the last one stops them.
static NODES: Mutex<Weak<Nodes>> = Mutex::new(Weak::new());
/// Also held while the nodes stop, so that no others start before they are gone.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Debug)]
pub struct OwnCluster {
    kafka: RealKafka,
    nodes: Arc<Nodes>,
}

impl OwnCluster {
    /// Waits for its turn, then runs `test` with all three nodes up.
    pub(super) fn borrow(test: impl FnOnce(Self)) {
        // Like every other real test, these refuse to run outside a prepared environment.
        oracle::bootstrap_from_environment();
        let nodes = Nodes::shared();
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let kafka = RealKafka::at(nodes.bring_up());
        test(Self { kafka, nodes });
    }

    pub async fn kill(&self, node: i32) {
        self.nodes.killed.lock().unwrap().push(node);
        self.control("kill", node).await;
    }

    pub async fn restart(&self, node: i32) {
        self.control("restart", node).await;
        self.nodes.killed.lock().unwrap().retain(|&killed| killed != node);
    }

    pub fn port_of(&self, node: i32) -> u16 {
        let address = self.bootstrap().split(',').nth(node as usize - 1).unwrap();
        address.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// `replicas` has the nodes of each partition, the leader first.
    pub async fn placed_topic(&self, replicas: &[&[i32]], configs: Value) -> Topic {
        let topic = self.unique_topic(replicas.len() as i32);
        let fields = json!({"topic": topic.name, "replicas": replicas, "configs": configs});
        self.ask("create_topic", fields).await;
        topic
    }

    /// As `produce_sequence`, spread over the given time.
    pub async fn trickle_sequence(&self, topic: &Topic, offsets: Range<i64>, seconds: i64) {
        let mut fields = sequence_json(topic, offsets);
        fields["per_second"] = (fields["count"].as_i64().unwrap() / seconds).into();
        self.ask("produce_sequence", fields).await;
    }

    /// Returns once the group's commits are replicated to every node.
    pub async fn coordinator_of(&self, group: &str) -> i32 {
        self.ask("coordinator", json!({"group": group})).await;
        eventually("all replicas of the commits to be in sync", async || {
            let partitions =
                self.ask("describe_topic", json!({"topic": "__consumer_offsets"})).await;
            partitions.as_array().unwrap().iter().all(|partition| partition["isr"].get(2).is_some())
        })
        .await;
        self.ask("coordinator", json!({"group": group})).await.as_i64().unwrap() as i32
    }

    async fn control(&self, action: &'static str, node: i32) {
        let nodes = self.nodes.clone();
        tokio::task::spawn_blocking(move || nodes.run(&[action, &node.to_string()])).await.unwrap();
    }
}

impl Deref for OwnCluster {
    type Target = RealKafka;

    fn deref(&self) -> &RealKafka {
        &self.kafka
    }
}

#[derive(Debug)]
struct Nodes {
    name: String,
    bootstrap: Mutex<Option<String>>,
    killed: Mutex<Vec<i32>>,
}

impl Nodes {
    fn shared() -> Arc<Self> {
        let mut shared = NODES.lock().unwrap();
        shared.upgrade().unwrap_or_else(|| {
            let prefix = std::env::var("GRACCHUS_CLUSTER_PREFIX").unwrap_or_default();
            let name = format!("{prefix}faults-{}", std::process::id());
            let nodes =
                Arc::new(Self { name, bootstrap: Mutex::default(), killed: Mutex::default() });
            *shared = Arc::downgrade(&nodes);
            nodes
        })
    }

    /// Returns the bootstrap list.
    fn bring_up(&self) -> String {
        let killed = std::mem::take(&mut *self.killed.lock().unwrap());
        if !killed.is_empty() {
            let killed: Vec<_> = killed.iter().map(i32::to_string).collect();
            let killed = killed.iter().map(String::as_str);
            self.run(&["restart"].into_iter().chain(killed).collect::<Vec<_>>());
        }
        let mut bootstrap = self.bootstrap.lock().unwrap_or_else(PoisonError::into_inner);
        bootstrap.get_or_insert_with(|| self.run(&["start", "--nodes", "3"])).clone()
    }

    fn run(&self, arguments: &[&str]) -> String {
        output_of(self.command().args(arguments))
    }

    fn command(&self) -> Command {
        let mut command = kafka_script();
        command.env("GRACCHUS_CLUSTER", &self.name).env("GRACCHUS_CLUSTER_PORT", "auto");
        command
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        // This may run during a panic, where a second one would abort the process.
        if !self.command().arg("stop").status().is_ok_and(|status| status.success()) {
            eprintln!("could not stop cluster {}", self.name);
        }
    }
}

/// Runs `tests/cluster/kafka` and returns what it prints.
pub async fn run_kafka_script(arguments: &[&str]) -> String {
    let mut command = kafka_script();
    command.args(arguments);
    tokio::task::spawn_blocking(move || output_of(&mut command)).await.unwrap()
}
