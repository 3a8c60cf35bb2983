//! For tests on real Kafka, and for scenarios that run both there and on the embedded broker.

mod backend;
mod compressed_batch;
mod embedded;
mod java_consumer;
pub mod oracle;
mod own_cluster;
mod reading;
mod real_kafka;
mod records;
pub mod run;
mod share_groups;
mod topic;
mod transactional_producer;

pub use backend::Backend;
pub use java_consumer::JavaConsumer;
pub use own_cluster::{OwnCluster, run_kafka_script};
pub use reading::*;
pub use real_kafka::RealKafka;
pub use records::{CODECS, NewRecord, RecordFields};
pub use topic::{DEPTH, RECORD_BYTES, Timeline, Topic};
pub use transactional_producer::TransactionalProducer;

pub use crate::examples::built_example;
pub use crate::logs::logged_lines_with;
pub use crate::proxy::Proxy;
pub use crate::waiting::{eventually, patiently};

/// Makes tests of `async fn name(kafka: Backend)`, one for each backend.
#[macro_export]
macro_rules! scenarios {
    ($($name:ident),+ $(,)?) => {
        mod embedded {
            $(
                #[test]
                fn $name() {
                    $crate::kafka::run::on_embedded_backend(super::$name);
                }
            )+
        }

        $crate::real_tests!(on_real_backend: $($name),+);
    };
}

/// Makes tests of `async fn name(kafka: RealKafka)`.
#[macro_export]
macro_rules! real_only {
    ($($name:ident),+ $(,)?) => {
        $crate::real_tests!(on_real_kafka: $($name),+);
    };
}

/// Makes tests of `async fn name(cluster: OwnCluster)`, which may kill nodes.
#[macro_export]
macro_rules! on_own_cluster {
    ($($name:ident),+ $(,)?) => {
        $crate::real_tests!(on_own_cluster: $($name),+);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! real_tests {
    ($runner:ident: $($name:ident),+) => {
        mod real {
            $(
                #[test]
                #[ignore = "needs Kafka: run tests/run"]
                fn $name() {
                    $crate::kafka::run::$runner(super::$name);
                }
            )+
        }
    };
}
