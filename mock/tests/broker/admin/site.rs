//! A cluster of one broker, embedded or real, and the checks that are made on it.

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::Location;
use std::time::Duration;

use gracchus_mock::{Cluster, codes};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Request, StrBytes};
use test_support::programs::ask_secure_cluster;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};

use crate::support::Peer;

pub fn text(text: &str) -> StrBytes {
    text.to_owned().into()
}

pub fn ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}

pub fn numbers(ids: &[BrokerId]) -> Vec<i32> {
    ids.iter().map(|id| id.0).collect()
}

pub struct Site {
    address: String,
    pub is_real: bool,
    prefix: String,
    /// Reported together at the end, so that one run shows every difference.
    differences: RefCell<Vec<String>>,
}

impl Site {
    pub fn embedded(cluster: &Cluster) -> Self {
        Self::at(cluster.bootstrap(), false)
    }

    pub fn real() -> Self {
        Self::at(ask_secure_cluster("bootstrap"), true)
    }

    fn at(address: String, is_real: bool) -> Self {
        let prefix = format!("broker-{:016x}", fastrand::u64(..));
        Self { address, is_real, prefix, differences: RefCell::default() }
    }

    /// A name that no other test uses.
    pub fn name(&self, suffix: &str) -> StrBytes {
        format!("{}-{suffix}", self.prefix).into()
    }

    /// Kafka takes requests about tokens only from those who have logged in.
    pub fn login_address(&self) -> Option<String> {
        self.is_real.then(|| ask_secure_cluster("address sasl_plaintext"))
    }

    pub async fn connect(&self) -> Peer<TcpStream> {
        Peer(TcpStream::connect(&self.address).await.unwrap())
    }

    pub async fn call<R: Request>(&self, request: &R) -> R::Response {
        self.call_in(R::VERSIONS.max, request).await
    }

    pub async fn call_in<R: Request>(&self, version: i16, request: &R) -> R::Response {
        self.connect().await.call(request, version).await
    }

    pub async fn topic(&self, suffix: &str, partitions: i32) -> TopicName {
        let name = TopicName(self.name(suffix));
        let topic = CreatableTopic::default().with_name(name.clone()).with_replication_factor(1);
        let topics = vec![topic.with_num_partitions(partitions)];
        let created = self.call(&CreateTopicsRequest::default().with_topics(topics)).await;
        assert_eq!(created.topics[0].error_code, codes::NONE);
        let asked = describe_producers_request::TopicRequest::default().with_name(name.clone());
        let asked = vec![asked.with_partition_indexes((0..partitions).collect())];
        let request = DescribeProducersRequest::default().with_topics(asked);
        let is_served = async || {
            let mut answers = self.call(&request).await.topics.remove(0).partitions.into_iter();
            answers.all(|it| it.error_code == codes::NONE)
        };
        self.eventually(is_served, true).await;
        name
    }

    #[track_caller]
    pub fn check<T: PartialEq + Debug>(&self, case: impl Debug, actual: T, expected: T) {
        if actual != expected {
            let difference =
                format!("{}: {case:?}: {actual:?}, not {expected:?}", Location::caller());
            self.differences.borrow_mut().push(difference);
        }
    }

    /// A real broker learns of a change some time after the controller has answered.
    pub async fn eventually<T: PartialEq + Debug>(&self, look: impl AsyncFn() -> T, expected: T) {
        let deadline = Instant::now() + Duration::from_secs(if self.is_real { 30 } else { 0 });
        let mut actual = look().await;
        while actual != expected && Instant::now() < deadline {
            sleep(Duration::from_millis(20)).await;
            actual = look().await;
        }
        assert_eq!(actual, expected);
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let differences = self.differences.get_mut().join("\n");
        if std::thread::panicking() {
            eprintln!("{differences}");
        } else {
            assert!(differences.is_empty(), "{differences}");
        }
    }
}
