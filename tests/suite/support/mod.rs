//! What tests are declared with, and what they set up and observe their world with.

mod backend;
mod compressed_batch;
mod embedded;
mod examples;
mod java_consumer;
mod logs;
mod oracle;
mod own_cluster;
mod proxy;
mod reading;
mod real_kafka;
mod records;
pub mod run;
mod topic;
mod transactional_producer;
mod waiting;

pub use backend::Backend;
pub use examples::built_example;
pub use java_consumer::JavaConsumer;
pub use logs::logged_lines_with;
pub use own_cluster::{OwnCluster, kafka_script};
pub use proxy::Proxy;
pub use reading::*;
pub use real_kafka::RealKafka;
pub use records::{CODECS, NewRecord, RecordFields};
pub use topic::{DEPTH, RECORD_BYTES, Timeline, Topic};
pub use transactional_producer::TransactionalProducer;
pub use waiting::{eventually, patiently};

/// Makes tests of `async fn name(kafka: Backend)`, one for each backend.
macro_rules! scenarios {
    ($($name:ident),+ $(,)?) => {
        mod embedded {
            $(
                #[test]
                fn $name() {
                    $crate::support::run::on_embedded_backend(super::$name);
                }
            )+
        }

        real_tests!(on_real_backend: $($name),+);
    };
}

/// Makes tests of `async fn name(kafka: RealKafka)`.
macro_rules! real_only {
    ($($name:ident),+ $(,)?) => {
        real_tests!(on_real_kafka: $($name),+);
    };
}

/// Makes tests of `async fn name(cluster: OwnCluster)`, which may kill nodes.
macro_rules! on_own_cluster {
    ($($name:ident),+ $(,)?) => {
        real_tests!(on_own_cluster: $($name),+);
    };
}

macro_rules! real_tests {
    ($runner:ident: $($name:ident),+) => {
        mod real {
            $(
                #[test]
                #[ignore = "needs Kafka: run tests/run"]
                fn $name() {
                    $crate::support::run::$runner(super::$name);
                }
            )+
        }
    };
}
