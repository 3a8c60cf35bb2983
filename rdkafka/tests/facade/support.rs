//! Clusters to test on.

use std::time::{Duration, Instant};

use gracchus_mock::Cluster;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use tokio::runtime::{Builder, Runtime};

/// How long anything that is bound to happen may take on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The embedded broker on a thread of its own, so that a test may block.
pub struct Embedded {
    cluster: Cluster,
    _runtime: Runtime,
}

impl Embedded {
    pub fn start(brokers: usize) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let cluster = runtime.block_on(Cluster::start(brokers)).unwrap();
        Self { cluster, _runtime: runtime }
    }

    pub fn config(&self) -> ClientConfig {
        config_for(self.cluster.bootstrap())
    }
}

impl std::ops::Deref for Embedded {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

pub fn config_for(bootstrap: impl Into<String>) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap);
    config
}

/// For a test that is marked `#[ignore = "needs Kafka: run tests/run"]`.
pub fn kafka() -> ClientConfig {
    config_for(std::env::var("KAFKA_BOOTSTRAP_SERVERS").expect("tests/run starts Kafka"))
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:016x}", fastrand::u64(..))
}

/// Creates a topic on real Kafka, and waits until each partition has a leader that answers.
pub fn new_topic(partitions: i32) -> String {
    let name = unique("facade");
    let admin: AdminClient<_> = kafka().create().unwrap();
    let topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(1));
    // Older brokers hold a single replica to the cluster's minimum too.
    let topic = topic.set("min.insync.replicas", "1");
    let created = block_on(admin.create_topics([&topic], &AdminOptions::new())).unwrap();
    assert_eq!(created, [Ok(name.clone())]);
    for partition in 0..partitions {
        let patience = Duration::from_secs(1);
        wait_until(|| admin.inner().fetch_watermarks(&name, partition, patience).is_ok());
    }
    name
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < PATIENCE, "waited for {PATIENCE:?} in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}
